"""A process that has searched all along ranks as one that has just started."""

import pytest

from soneca import Memory, Turn

QUERIES = ("invoice", "invoice parcel 7", "courier")


def chatter(first, count):
    return [
        Turn(id=str(n), role="assistant", text=f"Parcel {n % 50} has an invoice{', one invoice' * (n % 3)}.")
        for n in range(first, first + count)
    ]


def ranking(memory):
    return [[(hit.id, pytest.approx(hit.score, abs=1e-4)) for hit in memory.search(q)] for q in QUERIES]


def test_what_is_written_between_searches_ranks_as_after_a_restart(each_store, project, clock):
    clock("2026-03-02T10:00:00+00:00")
    with Memory.open(project) as memory:
        memory.record("first", chatter(0, 300))
        before = ranking(memory)
        for n in range(3):
            said = "The courier lost the invoice, and the invoice of that invoice."
            memory.record(f"later {n}", [*chatter(300 + 5 * n, 4), Turn(role="assistant", text=said)])
            kept_up = ranking(memory)
    with Memory.open(project) as restarted:
        assert [[(hit.id, hit.score) for hit in restarted.search(q)] for q in QUERIES] == kept_up
    assert (before[2], len(kept_up[2]) >= 3) == ([], True)


def test_a_turn_whose_passages_straddle_two_pages_is_one_hit(project, monkeypatch):
    monkeypatch.setattr("soneca.store.index._PAGE", 4)
    long = " ".join(f"Step {n} of the rollout was checked against the ledger." for n in range(120))
    with Memory.open(project) as memory:
        memory.record("s", [*chatter(0, 3), Turn(id="long", role="assistant", text=long), *chatter(3, 3)])
        assert [hit.id for hit in memory.search("rollout ledger")].count("long") == 1
