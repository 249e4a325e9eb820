"""What was last read or written in each checkout's folder: the base of the three-way comparison.

It holds ids and short hashes, and no one's words.
"""

from pathlib import Path

import msgspec
from sqlalchemy import delete, update

from soneca.store.schema import renderings
from soneca.store.transaction import Tx

_ONE = "SELECT body FROM renderings WHERE space = ? AND checkout = ? AND name = ?"
_STAMPS = "SELECT name, stamp FROM renderings WHERE space = ? AND checkout = ?"
_CHECKOUTS = "SELECT DISTINCT checkout FROM renderings WHERE space = ?"


class RenderedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    stamp: str = ""  # tells whether the file has changed since
    revision: int = 0  # of a session's note; for `consolidado`, how far in the log it was drawn
    parts: tuple[str, ...] = ()  # what it held: ids of items, or hashes of blocks
    wanted: str = ""  # a hash of what the store had for it, which a file from git may differ from
    commit: str | None = None
    has_asides: bool = False  # text that is no memory, and is carried along


_decode = msgspec.json.Decoder(RenderedFile).decode


def get(tx: Tx, name: str) -> RenderedFile | None:
    row = tx.sql(_ONE, tx.space, checkout_of(tx), name).fetchone()
    return _decode(row[0]) if row else None


def put(tx: Tx, name: str, base: RenderedFile) -> None:
    row = tx.space, checkout_of(tx), name, base.stamp, base.revision, msgspec.json.encode(base)
    tx.insert(renderings, [row], replace=True)


def drop(tx: Tx, name: str | None = None) -> None:
    """Forget one file, or the whole folder."""
    here = delete(renderings).filter_by(space=tx.space, checkout=checkout_of(tx))
    tx.connection.execute(here.filter_by(name=name) if name else here)


def stamps(tx: Tx) -> dict[str, str]:
    return dict(tx.sql(_STAMPS, tx.space, checkout_of(tx)).fetchall())


def checkouts(tx: Tx) -> list[Path]:
    """Every checkout in which this memory was rendered."""
    return [Path(checkout) for (checkout,) in tx.sql(_CHECKOUTS, tx.space)]


def move_checkout(tx: Tx, old: Path) -> None:
    """The checkout that was at `old` is this one, renamed."""
    moved = update(renderings).filter_by(space=tx.space, checkout=str(old))
    tx.connection.execute(moved.values(checkout=checkout_of(tx)))


def checkout_of(tx: Tx) -> str:
    return str(tx.root).encode(errors="replace").decode()
