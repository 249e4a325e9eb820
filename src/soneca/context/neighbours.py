"""What must be served with a statement: its rivals, and whatever newer was said on its subject.

The compiler misses some changes. Served together, dated and newest first, the model can see them itself.
A change need not share a word with the prompt, so it is looked for near the statement.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from soneca.context.found import Found, resolve
from soneca.context.nearness import LONGEST_STATEMENT, Nearness
from soneca.context.rivals import rivals_of
from soneca.context.weights import Meaning
from soneca.model.item import EPISODIC, Status
from soneca.model.turn import Role
from soneca.recall.catalog import opened
from soneca.store.access import Access
from soneca.store.transaction import Tx


class _Reach(NamedTuple):
    most: int  # newer statements
    bar: float  # of nearness


_LONGEST_CLAIM = 180  # characters
_STATEMENTS, _FOLLOWED = 8, 3
# The prompt's best match may bring three that are fairly near; the others, two that are very near.
_FOR_THE_BEST, _FOR_THE_REST = _Reach(3, 2.0), _Reach(2, 3.2)
_FOR_THE_BROUGHT = _Reach(1, 4.0)  # One of those may bring one more, if it can hardly be about anything else.
_AS_GOOD, _WORTH_IT = 0.8, 0.2  # of the best score


def company(
    access: Access, tx: Tx, ranked: Sequence[Found], meaning: Meaning | None
) -> dict[str, list[Found]]:
    """For each of the best statements, by its id, those that it must not be served without."""
    together = _rivals(tx, ranked)
    top = max((entry.hit.score for entry in ranked), default=0.0)
    statements = [e for e in ranked if _is_one_claim(e) and e.hit.score >= _WORTH_IT * top][:_STATEMENTS]
    if not statements:
        return together
    with opened(access) as (reading, catalog):
        nearness = Nearness(access, reading, catalog, meaning)
        reaches = [(e, _FOR_THE_BEST if e.hit.score >= _AS_GOOD * top else _FOR_THE_REST) for e in statements]
        newer = _newer(tx, nearness, ranked, reaches)
        # What is brought along may itself have changed since, in words still further from the prompt's.
        brought = {other.id: other for others in newer.values() for other in others if other.id not in newer}
        further = [entry for entry in brought.values() if _is_one_claim(entry)][:_FOLLOWED]
        newer |= _newer(tx, nearness, ranked, [(entry, _FOR_THE_BROUGHT) for entry in further])
    for entry in statements:
        next_ones = (later for other in newer[entry.id] for later in newer.get(other.id, ())[:1])
        together[entry.id] += {e.id: e for e in (*newer[entry.id], *next_ones) if e.id != entry.id}.values()
    return together


def _newer(
    tx: Tx, nearness: Nearness, ranked: Sequence[Found], reaches: Sequence[tuple[Found, _Reach]]
) -> dict[str, list[Found]]:
    near = [nearness.later_than(entry, reach.bar) for entry, reach in reaches]
    by_hit = {id: entry for entry in ranked for id in entry.matched}
    new = {id: hit for hits in near for hit in hits if (id := hit.key or hit.id) not in by_hit}
    by_hit |= {id: entry for entry in resolve(tx, list(new.values())) for id in entry.matched}
    newer = {}
    for (entry, reach), hits in zip(reaches, near, strict=True):
        others = {other.id: other for hit in hits if (other := by_hit.get(hit.key or hit.id))}
        news = [other for other in others.values() if _is_statement(other) and _is_news(other, entry)]
        newer[entry.id] = news[: reach.most]
    return newer


def _is_one_claim(entry: Found) -> bool:
    """A longer item makes several claims, and is near to everything."""
    return _is_statement(entry) and len(entry.text) <= _LONGEST_CLAIM


def _is_statement(entry: Found) -> bool:
    """An item, or a person's turn that is as short as one and that the compiler may have missed."""
    if entry.item:
        return entry.item.kind not in EPISODIC and entry.item.status is not Status.DEPRECATED
    turn = entry.turn
    return bool(
        turn and turn.role is Role.USER and len(turn.text) <= LONGEST_STATEMENT and "?" not in turn.text
    )


def _is_news(other: Found, entry: Found) -> bool:
    return other.id != entry.id and other.time >= entry.time and other.turn_keys.isdisjoint(entry.turn_keys)


def _rivals(tx: Tx, ranked: Sequence[Found]) -> dict[str, list[Found]]:
    rivals = rivals_of(tx, [entry.item for entry in ranked if entry.item])
    return {e.id: [replace(e, item=item, retired=[]) for item in rivals.get(e.id, ())] for e in ranked}
