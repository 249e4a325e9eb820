"""A throwaway copy of the database, in which a dry run does the real work."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from soneca.store.access import Access
from soneca.store.database import driver_of
from soneca.store.sqlite import ScratchDatabase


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
    with closing(ScratchDatabase(access.database.name)) as copy:
        with access.database.connection() as connection:
            driver_of(connection).backup(copy.driver)
        yield replace(access, database=copy)
