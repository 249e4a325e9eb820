"""The facade: what goes in, and what comes out whole."""

import os
from collections.abc import Iterable, Iterator

from soneca.capture import export, formats, importing, recording
from soneca.host.caller import PERSON
from soneca.knowledge import claims, learning
from soneca.memory import arguments
from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.memory.sleep import after_retiring
from soneca.model.reports import ImportReport, Progress
from soneca.model.turn import Message, Session, Turn
from soneca.store import turns as stored
from soneca.store.recovery import backups


class Capture(Base):
    def record(self, session: str, turns: Iterable[Turn]) -> int:
        """Store a session's turns, all or none, and return how many were new.

        What a person states or corrects in so many words takes effect now; the rest waits for a sleep.
        """
        access = self._may(Right.PROPOSE)
        offered = arguments.turns(turns)
        if access.reflective:
            from soneca.knowledge.reflective.replies import without_records

            offered = without_records(offered)
        with access.write():
            added = recording.record(access, session, offered)
            learning.from_new_events(access, added)
        if added and learning.has_retired(access, added[0].seq):
            after_retiring(access)
        return len(added)

    def ingest(self, *paths: str | os.PathLike[str], progress: Progress | None = None) -> ImportReport:
        """Import files or folders in any known format; with no path, the project's history on this machine.

        What is already stored is not added again, and a file that has grown is read from where it ended.
        """
        access = self._may(Right.PROPOSE)
        chosen = arguments.paths(paths) or formats.history_of(access.project)
        start = learning.position(access)
        report = importing.ingest(access, chosen, learning.from_new_events, progress, claims.take)
        if learning.has_retired(access, start):
            after_retiring(access)
        backups.take_if_due(access.database)
        return report

    def export(self) -> Iterator[str]:
        """The whole log as JSON Lines, without line ends. `ingest` reads it back.

        Reflective records are in it for a reflective memory, and when a person exports one end user.
        """
        access = self._may(Right.READ)
        is_owner = access.agent == PERSON and not access.hosted
        return export.lines(access, access.reflective or (is_owner and access.user is not None))

    def sessions(self, limit: int = 50, offset: int = 0) -> list[Session]:
        """Newest first."""
        with self._may(Right.READ).read() as tx:
            return stored.latest_sessions(tx, limit, offset)

    def turns(self, session: str) -> list[Message]:
        """A session's turns as they are stored, in order."""
        with self._may(Right.READ).read() as tx:
            return stored.of_session(tx, str(session))
