"""Taking content out of the log, and then out of the database's files."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
from sqlalchemy import bindparam, delete, select, update

from soneca.model.event import ItemAdded, Payload
from soneca.model.turn import Message
from soneca.store import index, log, schema, spaces
from soneca.store.database import Database, driver_of, is_sqlite
from soneca.store.events import decode_payload
from soneca.store.schema.log import events
from soneca.store.schema.sleep import ledger, renderings
from soneca.store.transaction import Tx, chunks

_PAYLOADS = "SELECT seq, subject, payload FROM events WHERE space = ? AND payload IS NOT NULL ORDER BY seq"
_REWRITE = (
    update(events)
    .where(events.c.space == bindparam("in_space"), events.c.seq == bindparam("at_seq"))
    .values(payload=bindparam("left"))
)
_BLOCK, _OVERLAP = 8 << 20, 256
_kept_open: dict[tuple[int, int], int] = {}


def payloads(tx: Tx, space: int) -> Iterator[tuple[int, str, Payload]]:
    """Position, subject and payload of all that is not erased. Whole events take five times as long."""
    for seq, subject, stored in tx.sql(_PAYLOADS, space):
        yield seq, subject or "", decode_payload(stored)


def rewrite(tx: Tx, space: int, left: Mapping[int, Payload | None]) -> None:
    """Replace payloads and compile the state again. Envelopes stay, so the same events are known later."""
    if not left:
        return
    rows = [
        {"in_space": space, "at_seq": seq, "left": None if payload is None else msgspec.json.encode(payload)}
        for seq, payload in left.items()
    ]
    tx.connection.execute(_REWRITE, rows)
    # Finding terms is most of a rebuild, so the index is kept up to the first text that changed.
    end = spaces.get(tx, space).head + 1
    first = min((seq for seq in left if isinstance(left[seq], Message | ItemAdded)), default=end)
    index.remove(tx, space, {*(seq for seq in left if left[seq] is None), *range(first, end)})
    log.rebuild(tx, space, first)


def forget_notes(tx: Tx, space: int, sessions: Collection[str]) -> None:
    """Drop sleep's bookkeeping of these sessions, which names them and their files."""
    for chunk in chunks(sessions):
        theirs = ledger.c.space == space, ledger.c.session.in_(chunk)
        files = select(ledger.c.file).where(*theirs)
        tx.connection.execute(
            delete(renderings).where(renderings.c.space == space, renderings.c.name.in_(files))
        )
        tx.connection.execute(delete(ledger).where(*theirs))


def compact(database: Database, patience: float) -> bool:
    """Write the files anew, without what was deleted. False if a reader still holds on to the old pages."""
    with database.connection() as connection:
        if not is_sqlite(connection):
            connection = connection.execution_options(isolation_level="AUTOCOMMIT")
            names = ", ".join({*schema.complete().tables, "postings"})
            connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {names}")
            return True
        driver = driver_of(connection)
        (usual,) = driver.execute("PRAGMA busy_timeout").fetchone()

        def empty_the_log() -> bool:
            driver.execute(f"PRAGMA busy_timeout={int(patience * 1000)}")
            try:
                return not driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                driver.execute(f"PRAGMA busy_timeout={usual}")

        if not empty_the_log():
            return False
        # FTS5 only marks a term as deleted, until its segments are merged.
        driver.execute("INSERT INTO postings (postings) VALUES ('optimize')")
        driver.execute("VACUUM")
        return empty_the_log()


def scan(database: Database, needles: Iterable[bytes]) -> tuple[int, int]:
    """How many bytes the database's files have, and how often the lower-case needles are in them."""
    size = matches = 0
    needles = [needle[:_OVERLAP] for needle in needles]
    for path in (database.path, Path(f"{database.path}-wal")) if database.path else ():
        tail = b""
        for block in _blocks(path, is_locked=path == database.path):
            size, block = size + len(block), tail + block.lower()
            matches += sum(block.count(needle) - tail.count(needle) for needle in needles)
            tail = block[-_OVERLAP:]
    return size, matches


def _blocks(path: Path, *, is_locked: bool) -> Iterator[bytes]:
    if not path.exists():
        return
    if not is_locked or sys.platform == "win32":
        with path.open("rb") as stream:
            yield from iter(lambda: stream.read(_BLOCK), b"")
        return
    # Closing any descriptor of a file drops every lock that the process has on it, SQLite's included.
    status = path.stat()
    if (identity := (status.st_dev, status.st_ino)) not in _kept_open:
        _kept_open[identity] = os.open(path, os.O_RDONLY)
    for offset in range(0, status.st_size, _BLOCK):
        yield os.pread(_kept_open[identity], _BLOCK, offset)
