"""Small named JSON values, such as the focus. Append a `Noted` event to change one."""

from typing import Any

import msgspec
from sqlalchemy import bindparam, delete, select

from soneca.store.schema import notes
from soneca.store.transaction import Tx

_IN_SPACE = notes.c.space == bindparam("space")
_ONE = "SELECT value FROM notes WHERE space = ? AND name = ?"


def put(tx: Tx, space: int, name: str, value: Any) -> None:
    if value is None:
        tx.connection.execute(delete(notes).filter_by(space=space, name=name))
    else:
        tx.insert(notes, [(space, name, msgspec.json.encode(value))], replace=True)


def get(tx: Tx, name: str, *, personal: bool = False) -> Any:
    """The value, or None."""
    row = tx.sql(_ONE, tx.personal if personal else tx.space, name).fetchone()
    return msgspec.json.decode(row[0]) if row else None


def under(tx: Tx, prefix: str, *, personal: bool = False) -> dict[str, Any]:
    """The values whose names start with the prefix, by the rest of the name and in its order."""
    query = select(notes.c.name, notes.c.value).where(
        _IN_SPACE, notes.c.name.between(prefix, prefix + "\U0010ffff")
    )
    rows = tx.connection.execute(
        query.order_by(notes.c.name), {"space": tx.personal if personal else tx.space}
    )
    return {name.removeprefix(prefix): msgspec.json.decode(value) for name, value in rows}


def last_under(tx: Tx, prefix: str, limit: int | None, offset: int = 0) -> list[bytes]:
    """The JSON of the notes under a prefix, last name first: the end of a long run, such as of packs."""
    query = select(notes.c.value).where(notes.c.space == tx.space, notes.c.name.between(prefix, prefix + "~"))
    return list(tx.connection.scalars(query.order_by(notes.c.name.desc()).limit(limit).offset(offset)))
