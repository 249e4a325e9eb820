"""Where a dry run does the real work, and leaves no trace."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from sqlalchemy import StaticPool, create_engine

from soneca.store.access import Access
from soneca.store.database import Database, driver_of
from soneca.store.sqlite import SQLite


class _Copy(SQLite):
    def __init__(self, original: Database, driver: sqlite3.Connection) -> None:
        engine = create_engine("sqlite://", creator=lambda: driver, poolclass=StaticPool)
        Database.__init__(self, original.location, original.name, engine)


@contextmanager
def copy_of(access: Access) -> Iterator[Access]:
    if access.database.path is None:  # A server's database cannot be copied, so the work is rolled back.
        with access.write() as tx:
            savepoint = tx.connection.begin_nested()
            try:
                yield access
            finally:
                savepoint.rollback()
                access.database.caches.clear()
        return
    # With no name, SQLite spills to a file that it has already unlinked, so a kill leaves no copy behind.
    with closing(sqlite3.connect("", isolation_level=None)) as driver:
        with access.database.connection() as connection:
            driver_of(connection).backup(driver)
        yield replace(access, database=_Copy(access.database, driver))
