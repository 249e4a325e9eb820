"""What the always-on layers and the record of served packs read."""

from typing import Any

import msgspec
from sqlalchemy import select

from soneca.model.item import Item
from soneca.store import items
from soneca.store.schema import state
from soneca.store.transaction import Tx


def pinned(tx: Tx) -> list[Item]:
    return items.where(tx, pinned=True)


def last_notes(tx: Tx, prefix: str, limit: int) -> list[Any]:
    """The values of the notes under a prefix whose names sort last, the very last first."""
    table = state.notes
    query = select(table.c.value).where(table.c.space == tx.space, table.c.name.between(prefix, prefix + "~"))
    return list(
        map(msgspec.json.decode, tx.connection.scalars(query.order_by(table.c.name.desc()).limit(limit)))
    )
