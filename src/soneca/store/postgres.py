"""The PostgreSQL store: connecting, and rewriting tables after an erasure.

A plain VACUUM locks no one out, but leaves a deleted row's bytes in its page. So it takes VACUUM FULL.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar

from msgspec import Meta
from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, InvalidatePoolError, OperationalError

from soneca.host import clock
from soneca.host.locale import tr
from soneca.host.settings import Section, Settings
from soneca.model.errors import BadInput, Unavailable
from soneca.store import schema
from soneca.store.database import SHORT_WAIT_MS, Database

_KEPT_CONNECTIONS = 10
_MORE_CONNECTIONS = 30
_CONNECT_SECONDS = 5


class PostgreSQL(Database):
    def __init__(self, location: str) -> None:
        try:
            url = make_url(location)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
            raise BadInput(
                cause=tr("The database URL is not PostgreSQL's.", "A URL do banco não é de PostgreSQL."),
                remedy=tr(
                    "Write it as postgresql://user@host/database, or leave it out for SQLite.",
                    "Escreva como postgresql://usuario@host/banco, ou omita-a para usar SQLite.",
                ),
            )
        try:
            engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={
                    "connect_timeout": url.query.get("connect_timeout", _CONNECT_SECONDS),
                    "client_encoding": "utf8",
                },
                pool_size=_KEPT_CONNECTIONS,
                max_overflow=_MORE_CONNECTIONS,
                hide_parameters=True,
            )
        except ImportError as error:
            raise Unavailable(
                cause=tr(
                    "PostgreSQL's driver is not installed.", "O driver do PostgreSQL não está instalado."
                ),
                remedy=tr(
                    "Install Soneca with the `postgres` extra.", "Instale o Soneca com o extra `postgres`."
                ),
            ) from error
        super().__init__(location, url.set(query={}).render_as_string(hide_password=True), engine)
        # A crash or a failover may undo writes that were not durable, and their positions are used again.
        event.listen(engine, "invalidate", lambda *_: self.caches.clear())
        event.listen(engine, "checkout", _ping)

    def _begin(self, connection: Connection, *, write: bool, durable: bool, patient: bool) -> None:
        # A writer reads what is committed, so after waiting for its lock it sees the writer before it.
        statements = ["BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"]
        if write and not durable:
            statements.append("SET LOCAL synchronous_commit = off")
        if not patient:
            statements.append(f"SET LOCAL lock_timeout = {SHORT_WAIT_MS}")
        _send(connection.connection.driver_connection, "; ".join(statements))

    def _remedy_for(self, error: BaseException) -> str | None:
        import psycopg

        faults = psycopg.OperationalError, psycopg.InterfaceError, psycopg.errors.InsufficientPrivilege
        if not isinstance(error, (*faults, psycopg.errors.ReadOnlySqlTransaction)):
            return None
        return tr(
            "Check that PostgreSQL is running and that the URL's user may write there, then try again.",
            "Confira se o PostgreSQL está no ar e se o usuário da URL pode gravar nele, e tente de novo.",
        )


def _ping(driver: Any, *_: object) -> None:
    """Test a pooled connection, so that after a restart the pool reconnects and no request fails."""
    try:
        _send(driver, "")
    except driver.OperationalError as error:
        raise InvalidatePoolError from error


def _send(driver: Any, statements: str) -> None:
    """Send straight to libpq. Through cursors, opening three transactions was a fifth of a search's CPU."""
    if problem := driver.pgconn.exec_(statements.encode()).error_message:
        raise driver.OperationalError(problem.decode(errors="replace"))


#: They hold ids, hashes and an operator's names. The audit trail, often the largest table, is one of them.
_TABLES_WITHOUT_TEXT = {
    "audit",
    "tenants",
    "circles",
    "chores",
    "cursors",
    "agreements",
    "deliveries",
    "episodes",
}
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


def is_rewrite_postponed() -> bool:
    hours = Settings().section(PostgreSQLSettings).rewrite_hours
    return bool(hours) and clock.local(clock.now()).hour not in hours


def rewrite_tables(connection: Connection, patience: float) -> bool:
    """Run VACUUM FULL. Return False outside `rewrite_hours`, or if an older transaction stays open."""
    if is_rewrite_postponed():
        return False
    connection = connection.execution_options(isolation_level="AUTOCOMMIT")
    names = sorted({*schema.metadata.tables, "postings"} - _TABLES_WITHOUT_TEXT)
    connection.exec_driver_sql(f"ANALYZE {', '.join(names)}")
    now = connection.exec_driver_sql("SELECT mod(txid_current(), 4294967296)::text").scalar()
    # The rewrite would copy every deleted row that such a transaction can still see.
    if not _retry_for(patience, lambda: not connection.exec_driver_sql(_OLDER_TRANSACTION, (now,)).first()):
        return False
    connection.exec_driver_sql(f"SET lock_timeout = {_LOCK_WAIT}")
    try:
        return all(
            _retry_for(patience, partial(_rewrite, connection, name)) for name in (*names, _STATISTICS)
        )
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


def _retry_for(seconds: float, succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(_PAUSE)
    return True
