"""An erasure that has been decided, written to a private file so that a crash cannot leave it half done."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from soneca.erasure import UNFINISHED
from soneca.host.files import private_folder, write_atomic
from soneca.host.home import in_data_folder
from soneca.language.topics import Phrase
from soneca.model.event import Noted, Payload
from soneca.store.database import Database
from soneca.store.tombstones import Tombstone


class Rewrite(msgspec.Struct, frozen=True):
    """What happens to one space."""

    space: int
    tombstone: Tombstone
    payloads: dict[int, Payload | None]
    notes: Sequence[Noted] = ()
    closed_sessions: frozenset[str] = frozenset()
    forgets_its_user: bool = False
    orphans: dict[str, frozenset[Phrase]] = {}  # by session, the words that only its erased turns had


class Traces(msgspec.Struct, frozen=True):
    """What goes from the files."""

    phrases: frozenset[Phrase] = frozenset()
    notes_gone: frozenset[str] = frozenset()  # file names
    in_notes: dict[str, frozenset[Phrase]] = {}  # more words, for the copies of one session's note
    tags: frozenset[Phrase] = frozenset()


class Order(msgspec.Struct, frozen=True, kw_only=True):
    """A decided erasure, saved so that a crash cannot leave it half done.

    With only an id and a database, all that is left to do is to compact it.
    """

    id: str
    database: str
    project: str = ""
    root: str = ""
    has_folder: bool = False  # an end user has none
    rewrites: Sequence[Rewrite] = ()
    traces: Traces = Traces()

    def save(self) -> None:
        write_atomic(private_folder(folder()) / f"{self.id}.json", msgspec.json.encode(self), private=True)

    def drop(self) -> None:
        (folder() / f"{self.id}.json").unlink(missing_ok=True)


def folder() -> Path:
    return Path(in_data_folder(UNFINISHED))


def unfinished(database: Database) -> Iterator[Order]:
    for file in sorted(folder().glob("*.tmp")):  # A crash while one was being saved, before any change.
        file.unlink(missing_ok=True)
    for file in sorted(folder().glob("*.json")):
        with suppress(FileNotFoundError):
            order = msgspec.json.decode(file.read_bytes(), type=Order)
            if order.database == database.name:
                yield order
