"""The facade: how a memory stands, and keeping it sound."""

from pathlib import Path

from soneca.capture import exclusions, linking
from soneca.memory.base import Base
from soneca.memory.privacy import checks_of_erasure
from soneca.memory.rights import Right
from soneca.memory.sleep import checks_of_folder
from soneca.memory.sync import checks_of_remotes, remotes_in
from soneca.model.item import Kind, Status
from soneca.model.reports import Check, Overview
from soneca.store import health, items, log, turns
from soneca.store.recovery import backups


class Upkeep(Base):
    def status(self) -> Overview:
        """Where the memory is, and how many sessions, turns and items it holds."""
        from soneca.knowledge.worksheet import spending

        access = self._may(Right.READ)
        with access.read() as tx:
            sessions, said = turns.counts(tx)
            counts = items.counts(tx)
        return Overview(
            project=access.project.name,
            root=str(access.project.root),
            database=access.database.name,
            sessions=sessions,
            turns=said,
            items=counts.total(),
            statuses={
                status.value: sum(n for (_, s), n in counts.items() if s is status) for _, status in counts
            },
            available=sum(
                n
                for (kind, status), n in counts.items()
                if status is not Status.DEPRECATED and kind not in (Kind.SESSION, Kind.CHECKPOINT)
            ),
            paused=exclusions.current(access).paused,
            llm=spending(access),
            remotes=remotes_in(access),
        )

    def doctor(self) -> list[Check]:
        """Check everything that can go wrong. Nothing is changed."""
        from soneca.memory import settings

        access = self._may(Right.READ)
        of_the_store = health.checks(access)
        if not all(check.ok for check in of_the_store):  # The other checks read it.
            return of_the_store
        of_the_rest = checks_of_remotes(access) + checks_of_folder(access) + checks_of_erasure()
        return of_the_store + settings.checks(access.settings) + of_the_rest

    def rebuild(self) -> int:
        """Compile the state and the keyword index again from the log. Returns the number of events."""
        access = self._may(Right.CONSOLIDATE)
        with access.write() as tx:
            replayed = sum(log.rebuild(tx, space.id) for space in access.reach(tx))
        backups.take_if_due(access.database)
        return replayed

    def link(self, other: str | Path | None = None) -> Overview:
        """From now on, share the memory of another checkout. What this one held is added to it.

        `other` is a folder or a project's name. Without it, the one known checkout of this repository.
        """
        self._access = linking.link(self._may(Right.ADMINISTER), other)
        return self.status()
