"""Drawing the folder from the store: when a sleep ends, at `init`, and at a turn's end."""

from dataclasses import replace

from soneca.context.desk import Desk
from soneca.folder import inbox, instructions, metrics, reading, rendering, sessions, state
from soneca.folder.json_files import Json, iso
from soneca.folder.layout import SESSIONS, STATE, Folder
from soneca.host.files import remove_drafts
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.sleep import FolderReport, Stage
from soneca.sleep import consolidation, forgetting, records, reports, scoring, triggers
from soneca.sleep.records import Record
from soneca.sleep.settings import SleepSettings
from soneca.store import leases, ledger, turns
from soneca.store.recovery import backups


def set_up(folder: Folder, *, share: bool) -> FolderReport:
    access = replace(folder.access, batch=f"read-{changes.new_id()}")
    reading.recognise(folder)
    rendering.lay_out(folder, share=share)
    reading.read_back(folder.under(access))
    draw(folder)
    checkout = access.project.checkout
    if share and checkout and checkout.run("check-ignore", "--", str(folder.path / "INDEX.md")):
        reason = tr(
            "another .gitignore hides it from git; remove that line",
            "outro .gitignore a esconde do git; tire essa linha",
        )
        folder.complain("", reason, unusable=False)
    with access.read() as tx:
        found = reports.changes_in(tx, access.batch or "", typed=True)
    backups.take_if_due(access.database)
    return FolderReport(
        folder=str(folder.path), shared=folder.shared, changes=tuple(found), problems=folder.problems
    )


def tidy(folder: Folder) -> None:
    """Clear away the half-written files of processes that were killed."""
    remove_drafts(folder.path, "**/.*")
    for name in instructions.FILES:
        remove_drafts(folder.path.parent, f".{name}")


def draw(folder: Folder) -> None:
    """Every file, from the store as it stands. The folder must have been read back."""
    rendering.lay_out(folder)
    rendering.render(folder)
    forgetting.render(folder)
    metrics.write_metrics(folder)
    metrics.write_history(folder, lambda: past(folder))
    if not folder.exists(STATE):
        write_triggers(folder)


def write_note(folder: Folder, id: str) -> str | None:
    access = folder.access
    with access.read() as tx:
        session, note = turns.session(tx, id), ledger.of_session(tx, id)
    if session is None or not folder.is_usable(""):
        return None
    reading.recognise(folder)
    rendering.lay_out(folder)
    if note:
        inbox.read_notes(folder, only=note.file)
    with access.read() as tx:
        desk = Desk.of(tx, id)
        score, tags = scoring.Scorer(tx).session(desk, session.recorded_at), scoring.tags_of(desk)
    with access.write(durable=False) as tx:
        note = consolidation.note_of(tx, folder, session)
        if session.last_seq > note.seq:
            note = ledger.put(tx, note, stage=Stage.WHOLE, score=score, tags=tags, due=None)
    sessions.draw(folder, [note])
    metrics.write_metrics(folder)
    drop_retired(folder)
    return str(folder.path / path) if (path := sessions.found_at(folder, note.file)) else None


def drop_retired(folder: Folder) -> None:
    """Agents read these files as current, so what was retired cannot wait for a sleep to leave them."""
    with folder.access.read() as tx:
        is_asleep = leases.get(tx) is not None  # That sleep draws them, and two writers would cross.
    if folder.exists(SESSIONS) and not is_asleep and not state.foreign_lock(folder):
        rendering.drop_retired(folder)
        instructions.drop_retired(folder)


def write_rules(folder: Folder) -> None:
    instructions.update(folder, folder.access.settings.section(SleepSettings).rules_budget)


def write_triggers(folder: Folder) -> None:
    configured = folder.access.settings.section(SleepSettings).thresholds
    _, hours = state.thresholds(folder, configured)
    with folder.access.read() as tx:
        following = triggers.next_check(tx, hours)
    state.write_thresholds(folder, configured, following)


def past(folder: Folder) -> list[Json]:
    with folder.access.read() as tx:
        return [in_history(record) for record in reversed(records.newest(tx, None))]


def in_history(record: Record) -> Json:
    return {
        "data": iso(record.at),
        "agente": record.agent,
        "sessoes_processadas": len(record.sessions),
        "memorias_consolidadas": sum(session.learned for session in record.sessions),
        "memorias_esquecidas": record.forgotten,
        "duracao_segundos": record.seconds,
        "backup": record.backup,
    }
