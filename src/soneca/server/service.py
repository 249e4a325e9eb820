"""What the routes that take a token share. None of it is state: any server can answer any request."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache

from fastapi import Request

from soneca.host.locale import tr
from soneca.model.errors import Unavailable
from soneca.model.team import Audited, Deed, Tenant, Token
from soneca.server.lanes import Lanes
from soneca.server.rates import Rates
from soneca.server.refusals import log
from soneca.server.settings import ServerSettings
from soneca.store import audit, chores, hosting
from soneca.store.access import Access
from soneca.store.database import Database

_QUIET = timedelta(seconds=2)  # Between a write and its background work, so that a burst is one chore.
_MOST_UNWRITTEN = _MOST_REMEMBERED = 10_000


class Service:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.rates = Rates(settings)
        self.scheduler = Lanes()
        self._database: Database | None = None
        self._opening = threading.Lock()
        self._remembered = lru_cache(_MOST_REMEMBERED)(hosting.for_token)
        self._unwritten: deque[tuple[int, Audited]] = deque()

    @property
    def database(self) -> Database:
        """Opened at the first need, so that a server may start before its database does."""
        if self._database is None:
            with self._opening:
                self._database = self._database or Database.open()
        return self._database

    def access_for(self, tenant: Tenant, token: Token, user: str | None) -> Access:
        """Return a token's access. It is cached unless it is an end user's, whose space can be taken away."""
        if user:
            return hosting.for_token(self.database, tenant, token, user)
        return self._remembered(self.database, tenant, token, None)

    @property
    def is_open(self) -> bool:
        return self._database is not None

    def close(self) -> None:
        if self._database:
            with suppress(Unavailable):
                self.write_waiting()
            self._database.close()
            self._database = None

    @contextmanager
    def hide_db_errors(self) -> Iterator[None]:
        """Log where the database is and how it failed, and tell the caller neither."""
        try:
            yield
        except Unavailable as error:
            if self._database and self._database.name not in error.cause:
                raise
            log.warning("%s", error)
            raise Unavailable(
                cause=tr(
                    "The server's database does not answer.", "O banco de dados do servidor não responde."
                ),
                remedy=tr("Try again shortly.", "Tente de novo em instantes."),
            ) from error

    def write_audit(self, tenant: int, access: Access, entry: Audited) -> None:
        """Add to the audit trail before answering, and after a write ask for the background work.

        SQLite has one writer, and a read does not wait for a long import: its line is written after it.
        """
        wrote = entry.deed is not Deed.READ and entry.outcome == "ok"
        try:
            with self.database.transaction(
                write=True, durable=wrote, patient=wrote, space=None
            ) as connection:
                audit.add(connection, tenant, entry)
                if wrote:
                    chores.ask(connection, access.space, access.personal, entry.at + _QUIET)
        except Unavailable:
            if len(self._unwritten) >= _MOST_UNWRITTEN:
                raise
            self._unwritten.append((tenant, entry))

    def write_waiting(self) -> None:
        if waiting := list(self._unwritten):
            with self.database.transaction(write=True, patient=False, space=None) as connection:
                for tenant, entry in waiting:
                    audit.add(connection, tenant, entry)
            for _ in waiting:
                self._unwritten.popleft()


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service
