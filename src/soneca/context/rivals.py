"""Items that conflict are always shown together."""

from collections.abc import Sequence

from soneca.context.lines import MOST_RIVALS, may_be_served
from soneca.model.item import Item
from soneca.store import items
from soneca.store.transaction import Tx


def rivals_of(tx: Tx, chosen: Sequence[Item]) -> dict[str, list[Item]]:
    """For each item, by its id, the newest of those that conflict with it."""
    known = {item.id: item for item in chosen}
    if missing := [id for item in chosen for id in item.conflicts if id not in known]:
        known |= items.by_ids(tx, missing)
    rivals = {}
    for item in chosen:
        others = (known[id] for id in item.conflicts if id in known and may_be_served(known[id]))
        rivals[item.id] = sorted(others, key=lambda other: other.valid_from, reverse=True)[:MOST_RIVALS]
    return rivals
