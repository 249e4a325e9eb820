"""How far each transcript has been read. Losing a cursor only costs reading the file again."""

from typing import NamedTuple

from sqlalchemy import select

from soneca.store.schema import cursors
from soneca.store.transaction import Tx


class Cursor(NamedTuple):
    offset: int = 0
    line: int = 0
    mark: str = ""  # a hash of what was read, to notice a file that was rewritten


def get(tx: Tx, source: str) -> Cursor:
    query = select(cursors.c.offset, cursors.c.line, cursors.c.mark).filter_by(space=tx.space, source=source)
    return Cursor(*tx.connection.execute(query).first() or ())


def put(tx: Tx, source: str, cursor: Cursor) -> None:
    tx.insert(cursors, [(tx.space, source, *cursor)], replace=True)
