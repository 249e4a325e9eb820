"""One SQLite file, shared by the threads of a process and by any number of processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.model.errors import Unavailable
from soneca.store import migrations

_PATIENCE = 120.0  # Seconds to wait for another writer.
_open: dict[tuple[int, Path], "Database"] = {}
_opening = threading.Lock()


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        #: For what is costly to load. A rollback empties it, since it may hold rows that never were.
        self.caches: dict[object, Any] = {}
        self._users = 0
        self._current = threading.local()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _PATIENCE, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)

    @classmethod
    def open(cls, path: Path) -> "Database":
        """The process's one handle on this file, created or migrated if need be. Close it after each open."""
        with _opening:
            database = _open.get((os.getpid(), path))
            if database is None or not path.exists():
                database = cls(path)
                try:
                    database._prepare()
                except BaseException:
                    database._engine.dispose()
                    raise
                _open[os.getpid(), path] = database
            database._users += 1
            return database

    def close(self) -> None:
        with _opening:
            self._users -= 1
            if self._users == 0:
                self._engine.dispose()
                if _open.get((os.getpid(), self.path)) is self:
                    del _open[os.getpid(), self.path]

    @contextmanager
    def transaction(self, *, write: bool, durable: bool = True) -> Iterator[Connection]:
        """A snapshot to read, or the right to write. It joins an outer one that allows as much."""
        outer, writing = getattr(self._current, "transaction", (None, False))
        if outer is not None and (writing or not write):
            yield outer
            return
        with self.connection() as connection:
            driver = driver_of(connection)
            if write:
                driver.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.begin()
            # A writer takes the lock first. One that began as a reader could not wait for it later.
            driver.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._current.transaction = connection, write
            changes = driver.total_changes
            try:
                yield connection
                connection.commit()
            except BaseException:
                if write and (connection.invalidated or driver.total_changes != changes):
                    self.caches.clear()
                raise
            finally:
                self._current.transaction = outer, writing

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection outside any transaction, on which failures of the file become clear errors."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError, sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (DBAPIError, sqlite3.DatabaseError) as error:
            raise self._failure(getattr(error, "orig", None) or error) from error

    def _prepare(self) -> None:
        try:
            private_folder(self.path.parent)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise self._failure(error) from error
        with self.connection() as connection:
            if self._is_current(connection):
                return
            _use_write_ahead_log(driver_of(connection))
        with self.transaction(write=True) as connection:
            if not self._is_current(connection):
                migrations.upgrade(connection)

    def _is_current(self, connection: Connection) -> bool:
        revision = migrations.revision_of(connection)
        if revision is not None and revision not in migrations.REVISIONS:
            raise Unavailable(
                cause=tr(
                    f"{self.path} was written by a newer Soneca.",
                    f"{self.path} foi gravado por um Soneca mais novo.",
                ),
                remedy=tr(
                    "Upgrade Soneca; the file was not changed.", "Atualize o Soneca; o arquivo não mudou."
                ),
            )
        return revision == migrations.REVISIONS[-1]

    def _failure(self, error: BaseException) -> Unavailable:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            remedy = tr(
                "Let the other Soneca process end, then try again.",
                "Espere o outro processo do Soneca terminar e tente de novo.",
            )
        elif name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            remedy = tr(
                "Run `soneca doctor --rebuild`. If it fails, move the file away and import a backup.",
                "Rode `soneca doctor --rebuild`. Se falhar, mova o arquivo e importe um backup.",
            )
        else:
            remedy = tr(
                "Check that the disk has room and the folder is writable, or set SONECA_HOME.",
                "Confira se o disco tem espaço e se a pasta é gravável, ou defina SONECA_HOME.",
            )
        return Unavailable(
            cause=tr(f"Cannot use {self.path}: {error}.", f"Não é possível usar {self.path}: {error}."),
            remedy=remedy,
        )


def driver_of(connection: Connection) -> sqlite3.Connection:
    """The `sqlite3` connection, for pragmas and for statements whose overhead would show."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def _configure(driver: sqlite3.Connection, _: object) -> None:
    driver.execute("PRAGMA journal_size_limit=33554432")


def _use_write_ahead_log(driver: sqlite3.Connection) -> None:
    """This one statement does not wait for a lock by itself."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            driver.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
