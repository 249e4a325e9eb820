from datetime import UTC, date, datetime, timedelta

import pytest

from soneca import BadInput, Memory, NotAllowed, NotFound, Turn

pytestmark = pytest.mark.usefixtures("each_store")

FRIDAYS, TUESDAYS = "Deploys happen on Fridays", "Deploys happen on Tuesdays"
REDIS, VALKEY = (
    "We use Redis for the session cache",
    "We now use Valkey for the session cache instead of Redis",
)


@pytest.fixture
def agent(project):
    with Memory.open(project, agent="codex") as opened:
        yield opened


def say(memory, *texts, session="s1", at=None):
    """A person and an assistant, in turns."""
    roles = ["user", "assistant"] * len(texts)
    memory.record(
        session, [Turn(role=role, text=text, at=at) for role, text in zip(roles, texts, strict=False)]
    )


def current(memory):
    return [item.text for item in memory.items() if item.status != "deprecated" and item.kind != "session"]


def test_a_repeat_returns_the_same_item_and_a_person_validates_an_agents_claim(memory, agent):
    claim = agent.remember(FRIDAYS, kind="decision")
    repeat = memory.remember("deploys happen on fridays.")
    assert (claim.status, repeat.id, repeat.status) == ("proposed", claim.id, "validated")


def test_superseding_makes_a_new_version_and_going_back_makes_another(memory):
    first = memory.remember(FRIDAYS, kind="decision")
    second = memory.remember(TUESDAYS, supersedes=first.id)
    third = memory.remember(FRIDAYS, supersedes=second.id)
    assert [(v.id, v.version, v.kind, v.status) for v in memory.why(second.id).versions] == [
        (first.id, 1, "decision", "deprecated"),
        (second.id, 2, "decision", "deprecated"),
        (third.id, 3, "decision", "validated"),
    ]


def test_bad_input_is_refused_and_changes_nothing(memory):
    first = memory.remember(FRIDAYS)
    second = memory.remember(TUESDAYS, supersedes=first.id)
    log = list(memory.export())
    for error, cause, call in [
        (BadInput, "empty", lambda: memory.remember(" \n")),
        (BadInput, "kind", lambda: memory.remember("x", kind="rumour")),
        (NotFound, "no item", lambda: memory.remember("x", supersedes="nowhere")),
        (BadInput, "cycle", lambda: memory.remember(TUESDAYS, supersedes=second.id)),
        (BadInput, second.id, lambda: memory.remember("Deploys happen daily", supersedes=first.id)),
        (BadInput, "time to live", lambda: memory.remember("x", ttl=timedelta(0))),
        (NotFound, "no item", lambda: memory.correct("nowhere", "x")),
        (BadInput, "retired", lambda: memory.settle(first.id, "accept")),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert list(memory.export()) == log


def test_remember_names_the_near_items(memory):
    near = memory.remember("The staging database is backed up nightly")
    memory.remember("Ovens heat at five")
    assert memory.remember("The staging database has 20 GB").neighbours == (near.id,)


@pytest.mark.parametrize("named", [True, False])
def test_an_agent_disputes_a_persons_item_and_the_person_settles_it(memory, agent, named):
    held = memory.remember(REDIS)
    claim = agent.remember(VALKEY, supersedes=held.id if named else None)
    assert (claim.status, claim.conflicts, memory.get(held.id).status) == (
        "disputed",
        (held.id,),
        "validated",
    )
    (question,) = memory.review()
    assert (question.matter, question.item.id, question.rivals[0].id) == ("dispute", claim.id, held.id)
    with pytest.raises(NotAllowed):
        agent.settle(claim.id, "accept")
    assert memory.settle(claim.id, "accept").status == "validated"
    assert (memory.get(held.id).superseded_by, memory.review()) == (claim.id, [])


@pytest.mark.parametrize(("flags", "left"), [(["--reject"], [REDIS]), (["--both"], [VALKEY, REDIS])])
def test_a_dispute_is_settled_by_flags(memory, agent, cli, flags, left):
    memory.remember(REDIS)
    claim = agent.remember(VALKEY)
    assert claim.id in cli("review").out
    assert cli("review", *flags, claim.id).code == 0
    assert [(item.text, item.conflicts) for item in memory.items(status="validated")] == [
        (text, ()) for text in left
    ]
    assert cli("review", "--json").json == []


def test_a_question_that_nobody_answers_lapses(memory, agent, clock):
    clock("2026-03-01T09:00:00Z")
    claim = agent.remember(FRIDAYS)
    assert [question.item.id for question in memory.review()] == [claim.id]
    clock("2026-03-16T09:00:00Z")
    assert (memory.review(), memory.get(claim.id).status) == ([], "proposed")


def test_a_correction_keeps_the_mistake_with_its_evaluation(memory, cli):
    old = memory.remember(FRIDAYS, kind="decision")
    new = cli("correct", old.id, TUESDAYS, "--reason", "misheard", "--severity", "high", "--json").json
    (lesson,) = memory.items(kind="correction")
    assert lesson.text == f"Assumed: {FRIDAYS} (wrong). Validated: {TUESDAYS}"
    (evaluation,) = memory.why(old.id).evaluations
    assert (evaluation.label, evaluation.details["reason"], evaluation.details["severity"]) == (
        "incorrect",
        "misheard",
        "high",
    )
    edges = {
        link.edge for link in memory.graph(old.id).links if (link.source, link.target) == (new["id"], old.id)
    }
    assert edges == {"CONTRADICTS", "SUPERSEDES"}
    memory.remember("Deploys happen daily", supersedes=new["id"])
    assert current(memory) == ["Deploys happen daily"]


def test_a_correction_in_chat_marks_the_wrong_reply_wherever_it_is_served(memory):
    say(
        memory,
        "which port is it?",
        "The billing service listens on port 8080.",
        "No, that's wrong. The billing service listens on port 9090.",
    )
    (item,) = memory.items(kind="correction")
    assert "8080" in item.details["wrong"]
    hit = next(hit for hit in memory.search("8080", only="turns") if hit.author == "assistant")
    assert "9090" in hit.text
    kinds = {node.type for node in memory.graph(item.id, radius=4).nodes}
    assert kinds >= {"MemoryItem", "Claim", "Evaluation", "Span", "Message", "Turn", "Session", "Scope"}


def test_an_entity_is_reached_by_its_alias(memory):
    item = memory.remember("Orders are kept in PostgreSQL")
    assert item.id in {node.id for node in memory.graph("postgres").nodes}


def test_why_quotes_the_words_that_were_said(memory, cli):
    say(memory, "Thanks. From now on, always use pnpm in this repo.")
    (item,) = memory.items()
    assert "always use pnpm in this repo" in memory.why(item.id).evidence[0].text
    assert "always use pnpm in this repo" in cli("why", item.id).out.partition("Evidence")[2]


@pytest.mark.parametrize("words", ["Forget that.", "esquece isso"])
def test_forget_that_retires_what_was_just_said_and_a_sleep_does_not_bring_it_back(memory, words):
    kept = memory.remember(FRIDAYS)
    say(memory, "Always use tabs in the Python files.", "Understood.")
    say(memory, words)
    memory.sleep()
    assert current(memory) == [kept.text]


def test_an_agent_that_repeats_the_memory_adds_nothing(memory):
    item = memory.remember("We decided to use PostgreSQL for orders because of transactions", kind="decision")
    say(memory, "which database was it?", "We decided to use PostgreSQL for orders because of transactions.")
    memory.sleep()
    after = memory.get(item.id)
    assert (current(memory), after.sources, after.salience) == ([item.text], (), item.salience)


def test_old_history_that_arrives_late_does_not_retire_what_is_newer(memory):
    say(memory, VALKEY, session="april", at=datetime(2026, 4, 1, tzinfo=UTC))
    say(memory, REDIS, session="march", at=datetime(2026, 3, 1, tzinfo=UTC))
    memory.sleep()
    (held,) = current(memory)
    assert "Valkey" in held


def test_an_excerpt_carries_what_replaced_its_claim(memory, cli):
    say(memory, "what is in use?", "Deploys happen on Fridays, after lunch.")
    old = memory.remember(FRIDAYS)
    middle = memory.remember("Deploys happen on Mondays", supersedes=old.id)
    memory.remember("We ship on Tuesdays", supersedes=middle.id)
    hit = memory.search("after lunch", only="turns")[0]
    assert "We ship on Tuesdays" in hit.text
    assert "We ship on Tuesdays" in cli("show", hit.id).out
    assert all("Tuesdays" in hit.text for hit in memory.search("Fridays") if "Fridays" in hit.text)


def test_the_turn_that_made_the_change_is_not_called_outdated(memory):
    say(memory, REDIS, session="one")
    say(memory, VALKEY, session="two")
    memory.sleep()
    texts = {hit.session: hit.text for hit in memory.search("Redis", only="turns")}
    assert texts["two"] == VALKEY
    assert "Valkey" in texts["one"]


def test_an_excerpt_that_never_became_an_item_still_carries_the_change(memory, clock):
    clock("2026-03-01T12:00:00Z")
    said = ["For the queue I set up RabbitMQ with a dead letter exchange.", "Is RabbitMQ hard to learn?"]
    memory.record("one", [Turn(role="assistant", text=text) for text in said])
    clock("2026-04-01T12:00:00Z")
    change = memory.remember("We replaced RabbitMQ with SQS for the queue.")
    noted = f"{said[0]} [changed on 2026-04-01: {change.text}]"
    assert {hit.text for hit in memory.search("RabbitMQ", only="turns")} == {noted, said[1]}


def test_a_malformed_day_or_severity_is_refused(memory):
    item = memory.remember(FRIDAYS)
    with pytest.raises(BadInput, match="not a date"):
        memory.items(as_of="March")
    with pytest.raises(BadInput, match="severity"):
        memory.correct(item.id, TUESDAYS, severity="huge")
    assert memory.get(item.id).status == "validated"


def test_what_was_held_on_a_past_day(memory, clock, cli):
    clock("2026-03-01T12:00:00Z")
    old = memory.remember(FRIDAYS)
    clock("2026-04-01T12:00:00Z")
    memory.remember(TUESDAYS, supersedes=old.id)
    assert memory.items(as_of=date(2026, 2, 1)) == []
    assert [(i["text"], i["status"]) for i in cli("list", "--as-of", "2026-03-15", "--json").json] == [
        (FRIDAYS, "validated")
    ]
    assert [item["text"] for item in cli("list", "--json").json] == [TUESDAYS]


def test_an_item_ends_with_its_time_to_live_even_with_no_sleep(memory, clock):
    clock("2026-03-01T12:00:00Z")
    item = memory.remember("The freeze is on", ttl=timedelta(days=2))
    clock("2026-03-04T12:00:00Z")
    assert (memory.items(status="validated"), memory.get(item.id).status) == ([], "deprecated")


def test_thumbs_move_salience_and_only_a_persons_move_status(memory, agent):
    claim, other = agent.remember(FRIDAYS), agent.remember("Ovens heat at five")
    liked = agent.feedback(claim.id, True)
    assert (liked.status, liked.salience > claim.salience) == ("proposed", True)
    checked = memory.feedback(claim.id, True, check="make smoke")
    assert (checked.status, checked.authority, memory.why(claim.id).outcomes) == (
        "validated",
        "outcome",
        ("make smoke",),
    )
    assert memory.feedback(claim.id, False).status == "disputed"
    assert memory.feedback(other.id, False).status == "deprecated"


def test_an_agent_cannot_unpin_a_persons_item(memory, agent):
    item = memory.remember(FRIDAYS, pinned=True)
    with pytest.raises(NotAllowed):
        agent.pin(item.id, False)
    assert not memory.pin(item.id, False).pinned


def test_a_task_closes_when_the_person_says_it_is_done(memory):
    task = memory.remember("I still need to file the taxes by Friday (2027-01-08)", kind="task")
    say(memory, "I already filed the taxes.")
    memory.sleep()
    assert memory.get(task.id).details["done"]


def test_manual_capture_stores_turns_and_makes_no_item(memory, configure):
    configure('[capture]\nmode = "manual"')
    say(memory, "Always use pnpm in this repo.")
    memory.sleep()
    assert (memory.status().turns, current(memory)) == (1, [])


def test_a_suggestion_retires_nothing_until_it_is_approved(memory, configure):
    configure('[capture]\nmode = "suggest"')
    old = memory.remember(REDIS)
    say(memory, VALKEY)
    (suggested,) = memory.items(status="proposed")
    assert memory.get(old.id).status == "validated"
    memory.settle(suggested.id, "accept")
    assert memory.get(old.id).superseded_by == suggested.id
