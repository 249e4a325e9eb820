"""What this machine keeps about a remote, outside the database: its token, and how the last contact went."""

from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from soneca.host import clock, paths
from soneca.host.files import private_folder, write_atomic
from soneca.model.errors import SonecaError
from soneca.model.sync import RemoteName
from soneca.model.turn import key_of

_MOST_NOTICES = 20


class Health(msgspec.Struct, frozen=True, omit_defaults=True):
    tried_at: datetime | None = None
    reached_at: datetime | None = None
    down_since: datetime | None = None
    problem: str = ""
    is_stalled: bool = False
    search_failed_at: datetime | None = None
    search_problem: str = ""
    notices: tuple[str, ...] = ()


class Contact:
    """A remote's token and health. Files are named by address, so a token never goes to another one."""

    def __init__(self, project: str, name: RemoteName, url: str) -> None:
        self._stem = f"{project}.{name}.{key_of(url)}"

    def token(self) -> str:
        try:
            return self._file("token").read_text("ascii").strip()
        except (OSError, ValueError):
            return ""

    def keep_token(self, token: str) -> None:
        self._write("token", token.encode())

    def health(self) -> Health:
        try:
            return msgspec.json.decode(self._file("json").read_bytes(), type=Health)
        except (OSError, msgspec.DecodeError):
            return Health()

    def reached(self) -> None:
        now = clock.now()
        self._keep(Health(tried_at=now, reached_at=now, notices=self.health().notices))

    def failed(self, error: SonecaError, *, is_stalled: bool) -> None:
        now, before = clock.now(), self.health()
        since = before.down_since or now
        self._keep(replace(before, tried_at=now, down_since=since, problem=str(error), is_stalled=is_stalled))

    def searched(self, error: SonecaError | None) -> None:
        before = self.health()
        if error or before.search_failed_at:
            self._keep(
                replace(before, search_failed_at=error and clock.now(), search_problem=str(error or ""))
            )

    def notify(self, notices: list[str]) -> None:
        before = self.health()
        self._keep(
            replace(before, notices=tuple(dict.fromkeys((*before.notices, *notices)))[-_MOST_NOTICES:])
        )

    def noticed(self) -> None:
        self._keep(replace(self.health(), notices=()))

    def forget(self) -> None:
        for suffix in ("token", "json"):
            self._file(suffix).unlink(missing_ok=True)

    def _keep(self, health: Health) -> None:
        self._write("json", msgspec.json.encode(health))

    def _write(self, suffix: str, content: bytes) -> None:
        private_folder(self._file(suffix).parent)
        write_atomic(self._file(suffix), content, private=True)

    def _file(self, suffix: str) -> Path:
        return paths.data_dir() / "sync" / f"{self._stem}.{suffix}"
