"""Which of two statements is the later, once the clock has gone back between them."""

from dataclasses import replace
from datetime import timedelta

from soneca.knowledge import reconciling
from soneca.knowledge.reconciling import Match
from soneca.knowledge.relation import Relation
from soneca.model.item import Item
from soneca.store import events, index
from soneca.store.transaction import Tx

_JUST_SAID = timedelta(days=2)  # It may have waited for a sleep. Anything older is imported history.
_INSTANT = timedelta(microseconds=1)


def among_its_rivals(tx: Tx, new: Item) -> tuple[Item, list[Match]]:
    """The item and its matches. It is dated just after any earlier rival whose date is still to come."""
    near = reconciling.matches(tx, new)
    if not timedelta(0) <= tx.now - new.valid_from <= _JUST_SAID:
        return new, near
    ahead = {m.item.id: m.item for m in near if m.item.valid_from > tx.now and _follows(tx, new, m.item)}
    if not ahead:
        return new, near
    later = replace(new, valid_from=max(item.valid_from for item in ahead.values()) + _INSTANT)
    again = reconciling.matches(tx, later)  # A verdict depends on which came first.
    has_a_rival = any(m.item.id in ahead and m.verdict.relation is not Relation.INDEPENDENT for m in again)
    return (later, again) if has_a_rival else (new, near)


def _follows(tx: Tx, new: Item, stored: Item) -> bool:
    """By where in the log each was first said."""
    if not new.spans:
        return True
    places = index.positions(tx, [item.spans[0].turn for item in (new, stored) if item.spans])
    if stored.spans:
        theirs = places.get(stored.spans[0].turn, 0)
    else:
        theirs = next((entry.seq for entry in events.about(tx, stored.id) if entry.space == tx.space), 0)
    return places.get(new.spans[0].turn, 0) > theirs
