"""Wide reads for sleep and the folder. Items come as stored, since completing them is what costs."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import func, or_, select

from soneca.model.graph import Edge, Link
from soneca.model.item import Item, Kind, Status
from soneca.store import items, schema
from soneca.store.schema import micros
from soneca.store.transaction import Tx

_decode = msgspec.json.Decoder(Item).decode
_ITEM = schema.items.c
_CURRENT = _ITEM.status != Status.DEPRECATED.value
_UNSURE = or_(_ITEM.branched, _ITEM.expires_at.is_not(None))  # It may end with no event.


class _Uses(msgspec.Struct):
    uses: int = 0


def held(tx: Tx, kinds: Collection[Kind], spaces: Collection[int] = ()) -> list[Item]:
    """The items that hold in this checkout now; by default, only the project's."""
    chosen = _ITEM.space.in_(spaces or [tx.space]), _CURRENT, _ITEM.kind.in_([kind.value for kind in kinds])
    ids = tx.connection.scalars(select(_ITEM.id).where(*chosen, _UNSURE)).all()
    here = [i for i in items.by_ids(tx, ids).values() if i.status is not Status.DEPRECATED and not i.unmerged]
    return _stored(tx, *chosen, ~_UNSURE) + here


def unsure(tx: Tx) -> list[Item]:
    """The project's items whose status depends on the branch or the clock, as they are here and now."""
    ids = tx.connection.scalars(select(_ITEM.id).where(_ITEM.space == tx.space, _CURRENT, _UNSURE)).all()
    return list(items.by_ids(tx, ids).values())


def branched(tx: Tx) -> list[Item]:
    return _stored(tx, _ITEM.space == tx.space, _ITEM.branched.is_(True))


def idle(tx: Tx, since: datetime) -> list[Item]:
    """Current items, not yet archived, that were last used or recorded by then."""
    unarchived = _ITEM.archived.is_(False), _ITEM.touched_at <= micros(since)
    return _stored(tx, _ITEM.space.in_(tx.spaces), *unarchived, _CURRENT)


def unconfirmed(tx: Tx, since: datetime, not_before: datetime | None) -> list[Item]:
    """The project's proposed and disputed items that were last used or recorded between the two times."""
    doubted = _ITEM.status.in_([Status.PROPOSED.value, Status.DISPUTED.value])
    touched = _ITEM.touched_at.between(micros(not_before) if not_before else 0, micros(since))
    return _stored(tx, _ITEM.space == tx.space, doubted, touched)


def added_after(tx: Tx, space: int, seq: int) -> dict[str, str | None]:
    """The ids of the items added after a position of the log, each with the batch that added it."""
    event = schema.events.c
    query = select(event.subject, event.batch).where(
        event.space == space, event.seq > seq, event.type == "item_added"
    )
    return dict(tx.connection.execute(query).all())


def total_uses(tx: Tx) -> int:
    decode = msgspec.json.Decoder(_Uses).decode
    touched = select(_ITEM.body).where(_ITEM.space.in_(tx.spaces), _ITEM.changed_seq > _ITEM.seq)
    return sum(decode(body).uses for body in tx.connection.scalars(touched))


def archived(tx: Tx) -> int:
    query = select(func.count()).where(_ITEM.space == tx.space, _ITEM.archived.is_(True), _CURRENT)
    return tx.connection.scalar(query) or 0


def links(tx: Tx, edges: Collection[Edge]) -> list[Link]:
    link = schema.links.c
    query = select(link.source, link.edge, link.target).where(
        link.space == tx.space, link.edge.in_([edge.value for edge in edges])
    )
    return [Link(source, Edge(edge), target) for source, edge, target in tx.connection.execute(query)]


def _stored(tx: Tx, *conditions: Any) -> list[Item]:
    return [_decode(body) for body in tx.connection.scalars(select(_ITEM.body).where(*conditions)).all()]
