import pytest
from bedtime import approve, current, day, done, read, say, work_around

from soneca import Memory, NotFound


@pytest.fixture
def arrive(memory, tmp_path):
    """Bring in an item that another memory made, which nothing has compared with those here."""

    def bring(text, kind="decision"):
        folder = tmp_path / f"other{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        with Memory.open(folder) as other:
            item = other.remember(text, kind)
            (folder / "log.jsonl").write_text("\n".join(other.export()), encoding="utf-8")
        memory.ingest(folder / "log.jsonl")
        return item

    return bring


def test_a_repeat_is_merged_and_undo_brings_it_back(memory, arrive, clock):
    clock(day(0))
    first = memory.remember("We use PostgreSQL for the orders database", "decision")
    clock(day(1))
    repeat = arrive("We use Postgres for the orders database")
    (merged,) = done(memory.sleep(), "merged")
    assert (merged.id, merged.evidence) == (repeat.id, (first.id,))
    assert current(memory) == [first.text]

    assert repeat.id in [change.id for change in done(memory.undo_sleep(), "restored")]
    assert memory.get(repeat.id).status == "validated"
    assert memory.sleep().changes == ()
    assert len(current(memory)) == 2


def test_undo_does_not_revive_a_repeat_of_what_was_replaced_since(memory, arrive, clock):
    clock(day(0))
    first = memory.remember("We use PostgreSQL for the orders database", "decision")
    clock(day(1))
    arrive("We use Postgres for the orders database")
    memory.sleep()
    new = memory.remember("Orders are kept in DynamoDB", supersedes=first.id)
    memory.undo_sleep()
    assert current(memory) == [new.text]


def test_a_contradiction_is_found_and_both_sides_stay(project, memory, arrive):
    one = memory.remember("The staging API runs on port 8080", "fact")
    other = arrive("The staging API runs on port 9090", "fact")
    (conflict,) = done(memory.sleep(), "conflict")
    assert {conflict.id, *conflict.evidence} == {one.id, other.id}
    assert memory.get(one.id).conflicts == (other.id,)
    assert f"em conflito com {other.id}" in read(project, "consolidado/CONTEXTO.md")
    memory.undo_sleep()
    memory.sleep()
    assert memory.get(one.id).conflicts == ()


def test_a_pair_that_a_person_kept_is_not_set_against_itself_again(memory):
    memory.remember("The staging API runs on port 8080", "fact")
    other = memory.remember("The staging API runs on port 9090", "fact")
    memory.settle(other.id, "both")
    assert not done(memory.sleep(), "conflict")


def test_related_items_are_linked_with_the_reason(memory, clock):
    clock(day(0))
    first = memory.remember("Background jobs go through a RabbitMQ queue", "decision")
    memory.remember("The logo is teal", "fact")
    clock(day(1))
    second = memory.remember("Purge the RabbitMQ queue with `make purge` before load tests", "procedure")
    (link,) = done(memory.sleep(), "linked")
    assert (link.id, link.evidence) == (second.id, (first.id,))
    assert "RabbitMQ" in link.reason
    assert any((k.source, k.target) == (second.id, first.id) for k in memory.graph(first.id).links)


def test_a_problem_that_comes_back_is_noted(project, memory, clock):
    causes = ["the pool is too small", "a client leaked"]
    for n, cause in enumerate(causes):
        clock(day(n))
        work_around(memory, f"s{n}", f"Error: Redis connection timeout, {cause}")
        report = memory.sleep()
    (recurring,) = done(report, "recurring")
    (earlier,) = (item for item in memory.items(kind="troubleshoot") if item.id != recurring.id)
    assert "2 times" in recurring.reason
    assert earlier.id in recurring.evidence
    assert "recorrente" in read(project, "consolidado/PROBLEMAS.md")


def test_the_same_fix_told_in_the_same_words_recurs_too(memory):
    for session in "abc":
        work_around(memory, session)
    (recurring,) = done(memory.sleep(), "recurring")
    assert "3 times" in recurring.reason
    assert all({turn.id for turn in memory.turns(s)} & set(recurring.evidence) for s in "abc")


PLAN = "Use Meilisearch for the catalogue search instead of Elasticsearch."


def test_undo_takes_back_what_a_sleep_added_and_retired_and_keeps_what_came_since(project, memory, clock):
    clock(day(0))
    old = memory.remember("We use Elasticsearch for the catalogue search", "decision")
    clock(day(1))
    approve(memory, "s", PLAN)
    report = memory.sleep()
    assert [change.id for change in done(report, "retired")] == [old.id]
    since = memory.remember("Invoices are numbered by year", "decision")
    say(memory, "later", "Please tidy the changelog for the spring release")
    memory.undo_sleep()
    assert current(memory) == sorted([old.text, since.text])
    assert "Meilisearch" not in read(project, "consolidado/DECISOES.md")
    assert "no longer" not in " ".join(hit.text for hit in memory.search("Meilisearch", only="turns"))
    assert [scored.session for scored in memory.sleep().sessions] == ["later"]
    assert current(memory) == sorted([old.text, since.text])
    memory.rebuild()
    assert current(memory) == sorted([old.text, since.text])


def test_undo_leaves_what_a_person_has_since_built_on(memory, clock):
    clock(day(0))
    old = memory.remember("We use Elasticsearch for the catalogue search", "decision")
    clock(day(1))
    approve(memory, "s", PLAN)
    (added,) = done(memory.sleep(), "added")
    memory.pin(added.id)
    memory.undo_sleep()
    assert (memory.get(added.id).status, memory.get(old.id).status) == ("validated", "deprecated")


def test_undo_skips_idle_sleeps_and_then_has_nothing_left(memory, cli):
    approve(memory, "s", PLAN)
    (added,) = done(memory.sleep(), "added")
    memory.sleep()
    assert "Sleep 1 was undone" in cli("sleep", "--undo").out
    with pytest.raises(NotFound):
        memory.undo_sleep()
    memory.restore(added.id)
    assert memory.get(added.id).status == "validated"
