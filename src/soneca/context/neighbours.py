"""What must be served with a statement: its rivals, and whatever newer was said on its subject.

The compiler misses some changes. Served together, dated and newest first, the model can see them itself.
"""

from collections.abc import Sequence
from dataclasses import replace

from soneca.context.found import Found
from soneca.context.lines import may_be_served
from soneca.language.terms import terms
from soneca.model.item import EPISODIC, Status
from soneca.model.turn import Role
from soneca.store import items
from soneca.store.transaction import Tx

_LONGEST_STATEMENT = 320
_SHARED = 0.4
_MOST = 2


class Neighbours:
    def __init__(self, tx: Tx, pool: Sequence[Found]) -> None:
        self._tx = tx
        self._pool = {entry.id: entry for entry in pool}
        self._terms = {entry.id: set(terms(entry.text)) for entry in pool if is_statement(entry)}

    def of(self, entry: Found) -> list[Found]:
        own = self._terms.get(entry.id, set())
        near = {
            id: len(own & other) / min(len(own), len(other))
            for id, other in self._terms.items()
            if own & other and id != entry.id and self._pool[id].time >= entry.time
        }
        newer = sorted((id for id in near if near[id] >= _SHARED), key=lambda id: -near[id])[:_MOST]
        return [*self._rivals(entry), *(self._pool[id] for id in newer)]

    def _rivals(self, entry: Found) -> list[Found]:
        ids = entry.item.conflicts if entry.item else ()
        for rival in items.by_ids(self._tx, (id for id in ids if id not in self._pool)).values():
            if may_be_served(rival):
                self._pool[rival.id] = replace(entry, item=rival, retired=[])
        return [self._pool[id] for id in ids if id in self._pool]


def is_statement(entry: Found) -> bool:
    """An item, or a person's turn that is as short as one and may have been missed."""
    if entry.item:
        return entry.item.kind not in EPISODIC and entry.item.status is not Status.DEPRECATED
    turn = entry.turn
    return bool(
        turn
        and turn.role is Role.USER
        and len(turn.text) <= _LONGEST_STATEMENT
        and not turn.text.endswith("?")
    )
