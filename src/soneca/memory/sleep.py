"""The facade: sleep, and the `.memoria/` folder. Both load only when used, since every hook imports this."""

from dataclasses import replace

from soneca.folder.layout import Folder
from soneca.host.caller import PERSON
from soneca.host.locale import tr
from soneca.memory.agents import Agents
from soneca.memory.rights import Right, right_of
from soneca.model.errors import BadInput
from soneca.model.reports import Check, Progress
from soneca.model.sleep import Change, FolderReport, Restorable, SleepReport, Trigger
from soneca.store.access import Access


class Sleep(Agents):
    def sleep(self, *, dry_run: bool = False, progress: Progress | None = None) -> SleepReport:
        """Consolidate, connect, promote, decay and back up. Raises `Locked` if another holds the lock.

        A dry run gives the same report and changes nothing. Only a sleep that a person ordered, directly
        or in a prompt, writes CLAUDE.md and AGENTS.md.
        """
        from soneca.sleep import cycle, triggers

        access = self._may(Right.READ, own=True)
        if not dry_run:
            self.catch_up()
        by_person = access.agent == PERSON or triggers.was_asked(access)
        self._may(Right.PROPOSE if by_person else Right.CONSOLIDATE)
        if dry_run:
            return cycle.preview(access, folder_of(access), progress=progress)
        return cycle.sleep(access, folder_of(access), by_person=by_person, progress=progress)

    def undo_sleep(self) -> SleepReport:
        """Take back the last sleep that changed anything. What was recorded since stays."""
        from soneca.sleep import redrawing, undo

        access = self._may(Right.CONSOLIDATE)
        with redrawing.around(access, folder_of(access)):
            return undo.undo(access)

    def sleeps(self, limit: int = 10, offset: int = 0) -> list[SleepReport]:
        """The reports of past sleeps, newest first."""
        from soneca.sleep import records, reports

        with self._may(Right.READ, own=True).read() as tx:
            return [reports.report(tx, record) for record in records.newest(tx, limit, offset)]

    def sleep_due(self, prompt: str = "") -> Trigger | None:
        """Why a sleep should start now, if it should."""
        from soneca.sleep import triggers

        access = self._may(Right.READ, own=True)
        return triggers.due(access, folder_of(access), str(prompt))

    def restorable(self) -> list[Restorable]:
        """The forgotten items and notes that can still be brought back, and the backups."""
        from soneca.sleep import restoring

        access = self._may(Right.READ, own=True)
        return restoring.restorable(access, folder_of(access))

    def restore(self, name: str) -> list[Change]:
        """Bring back an item that was forgotten, archived or undone, a session's note, or a backup."""
        from soneca.sleep import redrawing, restoring

        name = str(name).strip()
        access = self._may(Right.WRITE)
        if not name.isalnum() and not name.endswith(".md"):  # A backup brings back what a person retired.
            self._may(Right.CONSOLIDATE)
        with redrawing.around(access, folder := folder_of(access)):
            return restoring.restore(access, folder, name)

    def set_up_folder(self, *, share: bool = False) -> FolderReport:
        """Lay out `.memoria/`, or adopt the one there. `share` opens the consolidated files to git."""
        from soneca.sleep import waking

        access = self._may(Right.CONSOLIDATE if share else Right.PROPOSE)
        if (folder := folder_of(access)) is None:
            raise BadInput(
                cause=tr("This memory has no folder.", "Esta memória não tem pasta."),
                remedy=tr(
                    "Open the project on this machine, with no `user`.",
                    "Abra o projeto nesta máquina, sem `user`.",
                ),
            )
        return waking.set_up(folder, share=share)

    def write_note(self, session: str) -> str | None:
        """Bring a session's note up to date, as at a turn's end, and return its path if it has one."""
        from soneca.sleep import waking

        folder = folder_of(self._may(Right.PROPOSE))
        return waking.write_note(folder, str(session)) if folder else None


def folder_of(access: Access) -> Folder | None:
    """An end user's memory never reaches a file, and a server may not have the project at all."""
    if access.user or access.hosted or not access.project.root.is_dir():
        return None
    return Folder(access, lambda agent: right_of(replace(access, agent=agent)) >= Right.PROPOSE)


def checks_of_folder(access: Access) -> list[Check]:
    from soneca.folder import health

    return health.checks(folder) if (folder := folder_of(access)) else []


def after_review(access: Access) -> None:
    from soneca.sleep import redrawing

    redrawing.after_review(access, folder_of(access))


def after_retiring(access: Access) -> None:
    from soneca.sleep import waking

    if folder := folder_of(access):
        waking.drop_retired(folder)
