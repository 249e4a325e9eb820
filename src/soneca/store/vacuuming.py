"""Writing PostgreSQL's tables anew after an erasure, while holding other tenants up as little as possible.

A plain VACUUM locks no one out, but leaves a deleted row's bytes in its page. So it takes VACUUM FULL.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, ClassVar

from msgspec import Meta
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from soneca.host import clock
from soneca.host.settings import Section, Settings
from soneca.store import schema

#: They hold ids, hashes and an operator's names. The audit trail, often the largest table, is one of them.
_WORDLESS = {"audit", "tenants", "circles", "chores", "cursors", "agreements", "deliveries", "episodes"}
_STATISTICS = "pg_catalog.pg_statistic"  # The planner keeps samples of each column there.
_LOCK_WAIT = 200  # Milliseconds. While a rewrite waits for a table, every later query waits behind it.
_LOCK_NOT_AVAILABLE = "55P03"
_PAUSE = 0.1  # seconds
_OLDER_TRANSACTION = """SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND pid != pg_backend_pid() AND usesysid IS NOT NULL
    AND greatest(age(backend_xmin), age(backend_xid)) > age(%s::xid) LIMIT 1"""


class PostgreSQLSettings(Section, frozen=True):
    table: ClassVar[str] = "postgresql"

    rewrite_hours: tuple[Annotated[int, Meta(ge=0, le=23)], ...] = ()  # in local time; none means at once


def is_put_off() -> bool:
    hours = Settings().section(PostgreSQLSettings).rewrite_hours
    return bool(hours) and clock.local(clock.now()).hour not in hours


def rewrite_tables(connection: Connection, patience: float) -> bool:
    """Run VACUUM FULL. Return False outside `rewrite_hours`, or if an older transaction stays open."""
    if is_put_off():
        return False
    connection = connection.execution_options(isolation_level="AUTOCOMMIT")
    names = sorted({*schema.metadata.tables, "postings"} - _WORDLESS)
    connection.exec_driver_sql(f"ANALYZE {', '.join(names)}")
    now = connection.exec_driver_sql("SELECT mod(txid_current(), 4294967296)::text").scalar()
    # The rewrite would copy every deleted row that such a transaction can still see.
    if not _within(patience, lambda: not connection.exec_driver_sql(_OLDER_TRANSACTION, (now,)).first()):
        return False
    connection.exec_driver_sql(f"SET lock_timeout = {_LOCK_WAIT}")
    try:
        return all(_within(patience, partial(_rewrite, connection, name)) for name in (*names, _STATISTICS))
    finally:
        if not connection.invalidated:
            connection.exec_driver_sql("RESET lock_timeout")


def _rewrite(connection: Connection, table: str) -> bool:
    try:
        connection.exec_driver_sql(f"VACUUM FULL {table}")
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", "") != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True


def _within(seconds: float, succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE)
    return True
