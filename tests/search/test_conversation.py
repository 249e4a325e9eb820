"""What search makes of who spoke, when, and in answer to what."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from soneca import BadInput, Memory, Turn


def said(id, text, day="2026-03-02", speaker=None, role="user"):
    return Turn(
        id=id, role=role, text=text, at=datetime.fromisoformat(f"{day}T12:00:00+00:00"), speaker=speaker
    )


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture
def deploys(memory, clock):
    clock("2026-05-20T15:00:00+00:00")
    for day in ("2026-01-10", "2026-03-15", "2026-05-12", "2026-05-19"):
        memory.record(
            f"session-{day}", [said(day, "The deploy needed a second attempt", day, role="assistant")]
        )
    return memory


def test_an_answer_is_found_by_its_question_though_another_session_came_between(memory):
    memory.record("a", [said("q", "Which instrument did you learn as a child?", speaker="Ana")])
    memory.record("b", [said("noise", "The plumber comes at nine, so somebody has to be in.", speaker="Rui")])
    memory.record("a", [said("a", "The cello, for six long years at the conservatory.", speaker="Rui")])
    assert set(ids(memory.search("What instrument did Rui learn?", only="turns"))) == {"q", "a"}


@pytest.mark.parametrize(("name", "id"), [("Ana", "ana"), ("rui's", "rui"), ("Costa", "rui"), ("Bea", "bea")])
def test_the_named_speaker_comes_first(memory, name, id):
    for own, speaker in (("ana", "Ana"), ("rui", "Rui Costa"), ("bea", "Beatriz")):
        memory.record(own, [said(own, "The marathon went well and the knee held up.", speaker=speaker)])
    assert memory.search(f"How was {name} marathon?", only="turns")[0].id == id


def test_a_time_in_the_query_puts_that_time_first(deploys):
    expected = {
        "o deploy de ontem": "2026-05-19",
        "deploy da semana passada": "2026-05-12",
        "the deploy in March": "2026-03-15",
        "the deploy before the release on 3 February": "2026-01-10",
        "o que fizemos ontem?": "2026-05-19",
        "what happened in January?": "2026-01-10",
    }
    assert {query: deploys.search(query, only="turns")[0].id for query in expected} == expected


def test_time_filters_include_the_whole_of_each_end(deploys):
    def found(**period):
        return sorted(ids(deploys.search("deploy", only="turns", **period)))

    assert found(since="2026-03-15", until="2026-05-12") == ["2026-03-15", "2026-05-12"]
    assert found(on="ontem") == found(on=date(2026, 5, 19)) == ["2026-05-19"]
    assert found(on="março") == found(on="2026-03") == ["2026-03-15"]
    assert found(since=datetime(2026, 5, 12, 13, tzinfo=UTC)) == ["2026-05-19"]


@pytest.mark.parametrize(
    "period",
    [
        {"on": "soon"},
        {"on": "2026-02-31"},
        {"since": "03/04/2026"},
        {"on": "today", "since": "May"},
        {"since": "May", "until": "March"},
    ],
)
def test_a_time_that_is_unclear_is_refused(deploys, period):
    with pytest.raises(BadInput):
        deploys.search("deploy", **period)


def test_filters_alone_list_the_newest(deploys):
    assert ids(deploys.search("", only="turns", since="2026-03-01")) == [
        "2026-05-19",
        "2026-05-12",
        "2026-03-15",
    ]


def test_kind_agent_and_session_filter(memory, project):
    decision = memory.remember("Invoices are numbered by year", kind="decision")
    memory.remember("Invoices over 500 need a second signature", kind="fact")
    memory.record("abc-1", [said("mine", "The invoices looked odd", role="assistant")])
    with Memory.open(project, "codex") as codex:
        codex.record("xyz-1", [said("theirs", "The invoices looked fine", role="assistant")])
    assert ids(memory.search("invoices", kind="decision")) == [decision.id]
    assert ids(memory.search("invoices", only="turns", agent="Codex")) == ["theirs"]
    assert ids(memory.search("invoices", only="turns", session="abc")) == ["mine"]
    assert memory.search("invoices", agent="nobody") == memory.search("invoices", session="none") == []


def test_a_replaced_item_gives_way_to_its_successor(memory):
    old = memory.remember("Sessions are kept in Memcached", kind="decision")
    assert ids(memory.search("memcached")) == [old.id]
    new = memory.remember("Logins live in signed cookies", kind="decision", supersedes=old.id)
    assert ids(memory.search("memcached")) == [new.id]
    current, past = memory.search("memcached", history=True)
    assert (current.id, past.id, past.status) == (new.id, old.id, "deprecated")


def test_users_and_projects_are_apart_but_a_persons_own_items_follow_them(each_store, project, tmp_path):
    (tmp_path / "other").mkdir()
    with (
        Memory.open(project) as own,
        Memory.open(project, user="ana") as ana,
        Memory.open(tmp_path / "other") as other,
    ):
        ana.record("s", [said("private", "Are the tabs in my browser slow?")])
        local = own.remember("Makefiles here need tabs", kind="fact")
        personal = own.remember("I read diffs in separate browser tabs", kind="preference", scope="user")
        assert set(ids(own.search("tabs"))) == {local.id, personal.id}
        assert ids(other.search("tabs")) == [personal.id]
        assert ids(ana.search("tabs")) == ["private"]


def test_what_another_process_wrote_is_found_by_the_next_search(memory, soneca):
    memory.remember("Backups go to the basement rack", kind="fact")
    assert memory.search("canary") == []
    item = soneca("remember", "The canary gets five percent of traffic", "--kind", "decision", "--json").json
    assert ids(memory.search("canary")) == [item["id"]]


def test_threads_that_write_and_search_each_find_their_own(memory):
    def work(n):
        memory.record(f"s{n}", [said(f"t{n}", f"The parcel ticket{n} was sent", role="assistant")])
        return memory.search(f"parcel ticket{n}", only="turns")[0].id

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [f"t{n}" for n in range(40)]


def test_the_command_takes_the_same_filters(deploys, cli):
    assert [
        hit["id"] for hit in cli("search", "deploy", "--on", "yesterday", "--only", "turns", "--json").json
    ] == ["2026-05-19"]
    assert cli("search", "deploy", "--agent", "codex", "--json").json == []
    assert "second attempt" in cli("search", "--", "-f", "second", "attempt").out
    assert "2026-03-01" in cli("search", "deploy", "--since", "whenever").refusal
