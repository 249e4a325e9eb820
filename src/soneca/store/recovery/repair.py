"""Repairing the SQLite file: a new database is built apart, then written over the old in one transaction.

So a repair that is killed, or runs out of room, loses nothing more, and the processes that have the file
open see one more write and go on.
"""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from io import FileIO
from pathlib import Path

from soneca.host import clock
from soneca.host.environment import SYSTEM
from soneca.host.locale import tr
from soneca.model.errors import Unavailable
from soneca.model.reports import Repair
from soneca.model.turn import Origin
from soneca.store import health, log, migrations
from soneca.store.access import open_database
from soneca.store.database import Damaged, Database, busy_remedy, configured_location, driver_of
from soneca.store.recovery import backups, raw, salvage
from soneca.store.recovery.raw import HEADER, MAGIC, PAGE, PageReader
from soneca.store.recovery.salvage import Salvage
from soneca.store.sqlite import PATIENCE, ScratchDatabase, disk_remedy, is_damage
from soneca.store.transaction import Tx

_TRIES = 3
_FREE_LIST = slice(32, 40)


class _ConcurrentWrite(Exception):
    """Someone wrote between the salvage and the copy."""


def if_damaged() -> Repair | None:
    """Repair the user's SQLite file, unless it is sound."""
    if not isinstance(path := configured_location(), Path):
        return None
    try:
        with closing(open_database(path)) as database:
            health.examine(database)
    except Damaged:
        report = _repair(path)
    else:
        return None
    with closing(open_database(path)) as database:
        backups.take_if_due(database, anyway=True)
    return report


def _repair(path: Path) -> Repair:
    try:
        for _ in range(_TRIES):
            try:
                return _attempt(path)
            except _ConcurrentWrite:
                continue
    except (OSError, sqlite3.Error) as error:
        cause = tr(f"Cannot repair {path}: {error}.", f"Não é possível consertar {path}: {error}.")
        raise Unavailable(cause, disk_remedy()) from error
    raise Unavailable(tr(f"{path} keeps changing.", f"{path} não para de mudar."), busy_remedy())


def _attempt(path: Path) -> Repair:
    with _lock_file(path) as (old, header), closing(ScratchDatabase(str(path))) as new:
        stamp = _stamp(path)
        with ExitStack() as files:
            damaged = Salvage(_pages_of(files, path, live=True))
            copies = [Salvage(_pages_of(files, backup.file, live=False)) for backup in backups.of(path)]
            if (revision := damaged.revision) and revision.isdecimal():
                migrations.require_known(revision, str(path))
            aside = backups.set_aside(path, header) if header or stamp else None
            report = _build(new, damaged, copies, aside)

        is_checked = False

        def unless_overtaken(status: int, *_: int) -> None:
            nonlocal is_checked
            if not is_checked and status == sqlite3.SQLITE_OK:  # The first step has the lock again.
                is_checked = True
                if _stamp(path) != stamp:
                    raise _ConcurrentWrite

        old.rollback()  # SQLite copies into no connection that is in a transaction.
        new.driver.backup(old, pages=1, progress=unless_overtaken)
        old.execute("PRAGMA busy_timeout=0")
        old.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return report


def _build(database: Database, damaged: Salvage, copies: list[Salvage], aside: Path | None) -> Repair:
    now = clock.now()
    with database.transaction(write=True) as connection:
        migrations.upgrade(connection)
        new = driver_of(connection)
        salvaged, restored = salvage.merge_logs(new, damaged, copies)
        tables = salvage.merge_other_tables(new, damaged, copies)
        unnamed = salvage.adopt_orphan_events(new)
        gaps = salvage.close_gaps(new, now)
        is_complete = "spaces" in damaged.whole
        if not is_complete:
            salvage.reserve_lost_ids(new)
        # A backup's generation may be one under which a running process has cached other rows.
        new.execute("UPDATE spaces SET generation = abs(random() % 1000000000)")
        for (space,) in new.execute("SELECT id FROM spaces").fetchall():
            log.rebuild(Tx(connection, space, space, SYSTEM, Origin.AGENT, now, None, None), space)
    return Repair(
        salvaged=salvaged,
        restored=restored,
        lost=tuple(gaps),
        may_lack_newest=not (is_complete or "events" in damaged.whole),
        tables=tuple(tables),
        unnamed=tuple(unnamed),
        set_aside=str(aside) if aside else None,
    )


@contextmanager
def _lock_file(path: Path) -> Iterator[tuple[sqlite3.Connection, bytes]]:
    """The sole right to write to the file, and its header as it was found."""
    if not path.exists():
        path.touch(mode=0o600)
    with raw.opened(path, "r+") as stream:
        header = raw.read(stream, 0, HEADER)
        # Given an empty file, SQLite would delete the write-ahead log, which may be all that is left.
        if not (header and (driver := _locked(path))):
            stream.seek(0)
            stream.write(_header_in_place_of(header))
            driver = _locked(path)
    if driver is None:
        raise sqlite3.DatabaseError(tr("SQLite does not open it", "o SQLite não o abre"))
    with closing(driver):
        yield driver, header


def _locked(path: Path) -> sqlite3.Connection | None:
    """Connect with the write lock held, or return None if SQLite refuses the file's header."""
    driver = sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)
    try:
        driver.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        driver.close()
        if is_damage(error):
            return None
        raise
    return driver


def _header_in_place_of(old: bytes) -> bytes:
    """Build a valid header for a write-ahead-log database whose size is that of its file."""
    free_list = old[_FREE_LIST] if old.startswith(MAGIC) else b""
    cookie = os.urandom(3)  # No running process may take the schema that it has cached for the current one.
    page_format, schema_format, utf8 = (2, 2, 0, 64, 32, 32), 4, 1
    fields = MAGIC, PAGE, *page_format, free_list, cookie, schema_format, utf8
    return struct.pack(">16sH6B8x8sx3sI8xI40x", *fields)


def _pages_of(files: ExitStack, path: Path, *, live: bool) -> PageReader:
    stream, wal = files.enter_context(raw.opened(path) if live else FileIO(path)), raw.wal_of(path)
    read_wal = partial(raw.read, files.enter_context(FileIO(wal))) if raw.size_of(wal) else None
    return PageReader(partial(raw.read, stream), raw.size_of(path), read_wal)


def _stamp(path: Path) -> tuple[int, int] | None:
    """Return the write-ahead log's size and time, which every write changes."""
    wal = raw.wal_of(path)
    return (size, wal.stat().st_mtime_ns) if (size := raw.size_of(wal)) else None
