"""Taking content out of the log, and then out of the database's files."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec
from sqlalchemy import bindparam, delete, select, update

from soneca.model.event import ItemAdded, Payload
from soneca.model.turn import Message
from soneca.store import index, log, schema, spaces, vacuuming
from soneca.store.database import Database, driver_of, is_sqlite
from soneca.store.events import decode_payload
from soneca.store.recovery import backups, raw
from soneca.store.transaction import Tx, chunks

_PAYLOADS = "SELECT seq, subject, payload FROM events WHERE space = ? AND payload IS NOT NULL ORDER BY seq"
_REWRITE = (
    update(schema.events)
    .where(schema.events.c.space == bindparam("in_space"), schema.events.c.seq == bindparam("at_seq"))
    .values(payload=bindparam("left"))
)
_OVERLAP = 256


def payloads(tx: Tx, space: int) -> Iterator[tuple[int, str, Payload]]:
    """Position, subject and payload of all that is not erased. Whole events take five times as long."""
    for seq, subject, stored in tx.sql(_PAYLOADS, space):
        yield seq, subject or "", decode_payload(stored)


def rewrite(tx: Tx, space: int, left: Mapping[int, Payload | None]) -> None:
    """Replace payloads and compile the state again. Envelopes stay, so the same events are known later."""
    backups.discard(tx.connection)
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
        theirs = schema.ledger.c.space == space, schema.ledger.c.session.in_(chunk)
        files = select(schema.ledger.c.file).where(*theirs)
        tx.connection.execute(
            delete(schema.renderings).where(
                schema.renderings.c.space == space, schema.renderings.c.name.in_(files)
            )
        )
        tx.connection.execute(delete(schema.ledger).where(*theirs))


def compact(database: Database, patience: float) -> bool:
    """Write the files anew, without what was deleted. False if a reader still holds on to the old pages."""
    if not _vacuum(database, patience):
        return False
    with database.transaction(write=True) as connection:  # One made meanwhile has the old pages too.
        backups.discard(connection)
    backups.take_if_due(database)
    return True


def _vacuum(database: Database, patience: float) -> bool:
    with database.connection() as connection:
        if not is_sqlite(connection):
            return vacuuming.rewrite_tables(connection, patience)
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
    for path in (database.path, raw.wal_of(database.path)) if database.path else ():
        tail = b""
        for block in raw.blocks(path, is_locked=path == database.path):
            size, block = size + len(block), tail + block.lower()
            matches += sum(block.count(needle) - tail.count(needle) for needle in needles)
            tail = block[-_OVERLAP:]
    return size, matches
