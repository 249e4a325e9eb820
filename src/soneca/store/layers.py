"""The end of a long run of notes, such as the record of served packs."""

from typing import Any

import msgspec
from sqlalchemy import select

from soneca.store.schema import state
from soneca.store.transaction import Tx


def last_notes(tx: Tx, prefix: str, limit: int) -> list[Any]:
    """The values of the notes under a prefix whose names sort last, the very last first."""
    table = state.notes
    query = select(table.c.value).where(table.c.space == tx.space, table.c.name.between(prefix, prefix + "~"))
    return list(
        map(msgspec.json.decode, tx.connection.scalars(query.order_by(table.c.name.desc()).limit(limit)))
    )
