"""What the routes of the resident process share: open memories, the worker, and its own address."""

import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from soneca.host import paths, resident
from soneca.host.project import Project
from soneca.host.resident import Resident
from soneca.memory import Memory
from soneca.server.resident_worker import Worker


class Residence:
    def __init__(self, address: Resident, idle_seconds: float | None) -> None:
        self.address = address
        self.worker = Worker(self.memory)
        self.stopping = False
        self.last_used = time.monotonic()
        self._idle_seconds = idle_seconds
        self._open: dict[tuple[str, Path, str, str | None], Memory] = {}
        self._opening = threading.Lock()
        self._database: int | None = None

    def memory(self, project: Project, agent: str, user: str | None = None) -> Memory:
        """Return a cached memory, which keeps what search has loaded. Do not close it."""
        key = project.key, project.root, agent, user
        if key not in self._open:
            with self._opening:
                if key not in self._open:
                    self._open[key] = Memory.open(project.root, agent, user=user)
                    with suppress(OSError):  # On PostgreSQL there is no such file.
                        self._database = self._database or paths.database_path().stat().st_ino
        return self._open[key]

    def should_exit(self) -> bool:
        """Whether one that started on demand is idle, was upgraded, or had its files taken away."""
        if self._idle_seconds is None:
            return False
        try:
            (paths.data_dir() / resident.ADDRESS_FILE).stat()
            moved = self._database is not None and self._database != paths.database_path().stat().st_ino
            if moved or resident.build() != self.address.build:
                return True
        except OSError:
            return True
        return self.worker.is_idle and time.monotonic() - self.last_used > self._idle_seconds

    def close(self, seconds: float) -> None:
        if self.worker.stop(seconds):
            for memory in self._open.values():
                with suppress(OSError):
                    memory.close()


def residence_of(request: Request) -> Residence:
    residence: Residence = request.app.state.residence
    return residence


async def owner_only(request: Request) -> None:
    """A dependency for routes that take only the token of the private file."""
    given = request.headers.get("authorization", "")
    if not secrets.compare_digest(given.encode(), f"Bearer {residence_of(request).address.token}".encode()):
        raise HTTPException(401, headers={"WWW-Authenticate": "Bearer"})


class Presence:
    """Middleware: any request counts as a use, and the owner's is answered with the proof."""

    def __init__(self, app: ASGIApp, residence: Residence) -> None:
        self._app = app
        self._residence = residence

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = self._residence.address
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        is_owner = secrets.compare_digest(given, f"Bearer {address.token}".encode())

        async def prove(message: Message) -> None:
            self._residence.last_used = time.monotonic()
            if is_owner and message["type"] == "http.response.start":
                proof = resident.PROOF_HEADER.encode(), address.proof.encode()
                message["headers"] = [*message.get("headers", ()), proof]
            await send(message)

        await self._app(scope, receive, prove)
