"""What may leave a memory, and in which form. A laptop, the team server and the bridge all ask here."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import get_args

import msgspec

from soneca.model.event import Linked, Noted, Unlinked
from soneca.model.graph import Edge
from soneca.model.item import EPISODIC, Authority, Item, Kind, Scope, Status
from soneca.model.turn import Origin
from soneca.store import graph, items, notes, tombstones
from soneca.store.syncing import Happening
from soneca.store.tombstones import Tombstone
from soneca.store.transaction import Tx
from soneca.sync.wire import ID, LONGEST_NAME, MOST_LINKS, Ending, Erasure, Shared, Standing

#: Summaries and handoffs retell a conversation, so they stay where its turns stay.
LOCAL_KINDS = EPISODIC - {Kind.MILESTONE}


def confined(tx: Tx) -> Tx:
    """Restrict a transaction to the project's own space, with no branch checked out."""
    return replace(tx, personal=tx.space, shared=(), checkout=None)


def is_private(item: Item) -> bool:
    return item.scope is Scope.USER or item.sensitive or item.kind is Kind.REFLECTION


def may_leave(item: Item) -> bool:
    """Whether an item may be shared. One that waits for an approval or a merge may not yet."""
    waits = item.forked_at is not None or bool(item.details.get("suggested"))
    return not (is_private(item) or item.kind in LOCAL_KINDS or waits)


def current(tx: Tx) -> list[Item]:
    """Return the current items that may be shared, oldest first."""
    held = items.where(tx, statuses=set(Status) - {Status.DEPRECATED})
    return items.with_sources(tx, [item for item in reversed(held) if may_leave(item)])


def stored(tx: Tx, ids: Iterable[str]) -> dict[str, Item]:
    """Load items by id without applying expiry, which each machine works out for itself."""
    return {
        id: items.as_stored(tx, id) if item.expires_at else item for id, item in items.by_ids(tx, ids).items()
    }


def touched(happenings: Iterable[Happening]) -> list[str]:
    """The items that these events are about. A conflict is about both of its sides."""
    ids: list[str] = []
    for _, subject, payload in happenings:
        ids += filter(None, [subject])
        if isinstance(payload, Linked | Unlinked):
            conflicts = (link for link in payload.links if link.edge is Edge.CONTRADICTS)
            ids += (id for link in conflicts for id in (link.source, link.target))
    return list(dict.fromkeys(ids))


def standing_of(tx: Tx, item: Item) -> Standing:
    has_ended = item.status is Status.DEPRECATED
    links = graph.around(tx, [item.id], [Edge.CONTRADICTS])
    conflicts = _leaving(tx, {id for link in links for id in (link.source, link.target)} - {item.id})
    return Standing(
        status=item.status,
        authority=item.authority,
        origin=item.origin,
        kind=item.kind,
        pinned=item.pinned,
        reviewed=bool(item.details.get("reviewed")),
        expires_at=item.expires_at,
        valid_until=item.valid_until if has_ended else None,
        ending=next((name for name in get_args(Ending) if has_ended and item.details.get(name)), None),
        superseded_by=item.superseded_by if _leaving(tx, filter(None, [item.superseded_by])) else None,
        conflicts=conflicts,
    )


def standing_by_id(tx: Tx, id: str) -> Standing:
    return standing_of(tx, stored(tx, [id])[id])


def shared(tx: Tx, item: Item) -> Shared | None:
    """Convert an item for sending. None if the other side would refuse it, as from a hand-made export."""
    sources = (link.target for link in graph.leaving(tx, [item.id], [Edge.DERIVED_FROM]))
    inside = (
        file for file in item.files if not PureWindowsPath(file).anchor and not file.startswith(("..", "~"))
    )
    made = Shared(
        id=item.id,
        text=item.text,
        author=item.author[:LONGEST_NAME],
        recorded_at=item.recorded_at,
        valid_from=item.valid_from,
        standing=standing_of(tx, item),
        version=item.version,
        salience=item.salience,
        files=tuple(file for file in inside if 0 < len(file) <= LONGEST_NAME)[:MOST_LINKS],
        derived_from=_leaving(tx, (id for id in sources if ":" not in id)),
        corrects=item.details.get("corrects"),
        severity=item.details.get("severity"),
    )
    try:
        return msgspec.json.decode(msgspec.json.encode(made), type=Shared)
    except msgspec.ValidationError:
        return None


def as_an_agents(standing: Standing) -> Standing:
    """Lower a new item's state to what an agent's authority allows."""
    return msgspec.structs.replace(
        standing,
        status=Status.PROPOSED if standing.status is Status.VALIDATED else standing.status,
        authority=Authority.AGENT,
        origin=Origin.AGENT if standing.origin is Origin.TYPED else standing.origin,
        reviewed=False,
    )


def heir(tx: Tx, id: str | None) -> Item | None:
    """Return the item if it is current, or else its current successor."""
    item = stored(tx, filter(None, [id])).get(id or "")
    return items.successor(tx, item) if item and item.status is Status.DEPRECATED else item


def erasures(tx: Tx) -> list[Tombstone]:
    return [msgspec.convert(value, Tombstone) for value in notes.under(tx, tombstones.ERASED).values()]


def erasures_in(happenings: Iterable[Happening]) -> list[Tombstone]:
    return [
        msgspec.convert(note.value, Tombstone)
        for _, _, note in happenings
        if isinstance(note, Noted) and note.name.startswith(tombstones.ERASED) and note.value
    ]


def erasure_of(tombstone: Tombstone, ids: Iterable[str], turns: Iterable[str]) -> Erasure:
    """Convert a tombstone for sending, without the hashes of turns that may never have been shared."""
    return Erasure(
        id=tombstone.id,
        at=tombstone.at,
        salt=tombstone.salt,
        phrases=tuple(sorted(tombstone.phrases)),
        items=tuple(sorted(filter(ID.match, ids))),
        turns=tuple(sorted(filter(ID.match, turns))),
        taken_back=tombstone.taken_back,
    )


def tombstone_of(erasure: Erasure) -> Tombstone:
    return Tombstone(
        id=erasure.id,
        at=erasure.at,
        salt=erasure.salt,
        phrases=frozenset(erasure.phrases),
        items=frozenset(erasure.items),
        turns=frozenset(erasure.turns),
        taken_back=erasure.taken_back,
    )


def _leaving(tx: Tx, ids: Iterable[str]) -> tuple[str, ...]:
    held = items.by_ids(tx, filter(ID.match, ids))
    return tuple(sorted(id for id, item in held.items() if may_leave(item)))[:MOST_LINKS]
