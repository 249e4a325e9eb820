"""What each session was given since its last compaction. Ids only, in a file that hooks append to."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path

from soneca.host import clock, hooklog
from soneca.host.files import private_folder

_KEPT = 45 * 86400  # Seconds. The clients keep a session for 30 days.


@dataclass
class Given:
    ids: set[str] = field(default_factory=set)
    compacted: datetime | None = None
    owed: bool = False  # the session started, and its brief has not reached it
    started: float = 0.0  # when its start hook last began
    offset: int = 0  # how far its transcript was searched for a compaction


class Receipts:
    def __init__(self, project: str, session: str) -> None:
        name = blake2b(session.encode(errors="replace"), digest_size=10).hexdigest()
        self.file = _folder(project) / name

    def read(self) -> Given:
        given = Given()
        with suppress(OSError):
            for line in self.file.read_bytes().splitlines():
                with suppress(ValueError, TypeError, AttributeError):  # A line that a full disk cut short.
                    _apply(given, json.loads(line))
        return given

    def note(self, **facts: object) -> None:
        """Append facts, ignoring errors: losing one costs only a repeated line of context."""
        with suppress(OSError), self.ready().open("a", encoding="utf-8") as stream:
            stream.write(line_of(**facts))

    def note_compaction(self) -> None:
        self.note(compacted=clock.now().timestamp(), owed=True, started=0.0)

    def ready(self) -> Path:
        with suppress(OSError):
            private_folder(self.file.parent)
        return self.file


def line_of(**facts: object) -> str:
    return f"\n{json.dumps(facts)}"


def prune(project: str) -> None:
    for file in _folder(project).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT:
                file.unlink()


def _folder(project: str) -> Path:
    return hooklog.folder_of(project) / "sessions"


def _apply(given: Given, facts: dict[str, object]) -> None:
    if isinstance(when := facts.get("compacted"), float):
        given.ids, given.compacted = set(), datetime.fromtimestamp(when, UTC)
    if isinstance(ids := facts.get("ids"), list):
        given.ids.update(map(str, ids))
    if isinstance(offset := facts.get("offset"), int):
        given.offset = offset
    if isinstance(started := facts.get("started"), float):
        given.started = started
    given.owed = bool(facts.get("owed", given.owed))
