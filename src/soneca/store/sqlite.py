"""The default store: one SQLite file with a write-ahead log."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.store.database import IMPATIENCE, Database, busy, driver_of

_PATIENCE = 120.0  # Seconds to wait for another writer.


class SQLite(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _PATIENCE, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(path, str(path), engine)
        self.path = path
        try:
            private_folder(path.parent)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise self._failure(error, _check_the_disk()) from error

    def _begin(self, connection: Connection, *, write: bool, durable: bool, patient: bool) -> None:
        driver = driver_of(connection)
        driver.execute(f"PRAGMA busy_timeout={int(_PATIENCE * 1000) if patient else IMPATIENCE}")
        if write:
            driver.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
        # A writer takes the lock first. One that began as a reader could not wait for it later.
        driver.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def _set_up(self, connection: Connection) -> None:
        deadline = time.monotonic() + _PATIENCE
        while True:  # This one statement does not wait for a lock by itself.
            try:
                driver_of(connection).execute("PRAGMA journal_mode=WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _remedy_for(self, error: BaseException) -> str | None:
        if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
            return None
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return busy()
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return tr(
                "Run `soneca doctor --rebuild`. If it fails, move the file away and import a backup.",
                "Rode `soneca doctor --rebuild`. Se falhar, mova o arquivo e importe um backup.",
            )
        return _check_the_disk()


def _configure(driver: sqlite3.Connection, _: object) -> None:
    driver.execute("PRAGMA journal_size_limit=33554432")


def _check_the_disk() -> str:
    return tr(
        "Check that the disk has room and the folder is writable, or set SONECA_HOME.",
        "Confira se o disco tem espaço e se a pasta é gravável, ou defina SONECA_HOME.",
    )
