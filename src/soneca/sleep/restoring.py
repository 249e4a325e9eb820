"""Bringing back a forgotten item or note, or what a backup holds."""

from dataclasses import replace
from pathlib import PureWindowsPath

from soneca.folder import backups
from soneca.folder.layout import Folder
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.errors import BadInput, NotFound
from soneca.model.item import Item, Status
from soneca.model.sleep import Change, Effect, Restorable, Stage
from soneca.sleep import decay, forgetting, records, reports
from soneca.store import items, ledger
from soneca.store.access import Access
from soneca.store.ledger import Note
from soneca.store.transaction import Tx


def restorable(access: Access, folder: Folder | None) -> list[Restorable]:
    with access.read() as tx:
        until = forgetting.deadlines(tx)
        lost = [
            i
            for i in items.by_ids(tx, until).values()
            if i.kind not in forgetting.SUMMARIES and until[i.id] > tx.now
        ]
        notes = [note for note in ledger.in_stages(tx, [Stage.FORGOTTEN]) if note.due and note.due > tx.now]
    return [
        *(
            Restorable(item.id, "item", item.text, until[item.id])
            for item in lost
            if item.details.get("forgotten")
        ),
        *(Restorable(note.file, "note", ", ".join(note.tags), note.due) for note in notes),
        *(Restorable(file, "backup") for file in reversed(backups.listed(folder) if folder else [])),
    ]


def restore(access: Access, folder: Folder | None, name: str) -> list[Change]:
    """The name is an item's id, a session's id, or the name or path of a note or a backup."""
    file, reason = PureWindowsPath(name).name, tr("restored", "restaurado")
    access = replace(access, batch=f"restore-{changes.new_id()}")
    moved = []
    if folder and (backup := file.removesuffix(".zip") + ".zip") in backups.listed(folder):
        backups.restore(folder.under(access), backup)
    else:
        with access.write() as tx:
            note = ledger.of_file(tx, file) or ledger.of_file(tx, f"{file}.md") or ledger.of_session(tx, name)
            if note:
                _restore_note(tx, note, reason)
                moved.append(Change(Effect.RESTORED, note.file, "", reason))
            else:
                _restore_item(tx, _item_named(tx, file), reason)
    with access.read() as tx:
        return moved + reports.changes_in(tx, access.batch or "", typed=True)


def _item_named(tx: Tx, name: str) -> Item:
    try:
        return items.get(tx, name.removeprefix("memoria_").removesuffix(".md"))
    except NotFound as error:
        raise NotFound(
            cause=tr(
                f"Nothing called {name[:60]!r} can be restored.", f"Não há {name[:60]!r} para restaurar."
            ),
            remedy=tr("Run `soneca restore` to see what can.", "Rode `soneca restore` para ver o que há."),
        ) from error


def _restore_note(tx: Tx, note: Note, reason: str) -> None:
    if note.stage is Stage.DELETED and note.typed:
        raise NotFound(
            cause=tr(
                f"{note.file} was deleted: {forgetting.why_deleted()}.",
                f"{note.file} foi apagada: {forgetting.why_deleted()}.",
            ),
            remedy=tr(
                "`soneca search` still finds what it said.", "`soneca search` ainda acha o que ela dizia."
            ),
        )
    ledger.put(tx, note, stage=Stage.WHOLE, since=tx.now, due=tx.now + decay.FIRST_STEP)
    for summary in items.of_session(tx, note.session, forgetting.SUMMARIES):
        if summary.details.get("forgotten"):
            forgetting.remember_again(tx, summary, reason)


def _restore_item(tx: Tx, item: Item, reason: str) -> None:
    if item.details.get("forgotten") or item.details.get("undone"):
        forgetting.remember_again(tx, item, reason)
        records.spare(tx, [item.id])
    elif item.archived and item.status is not Status.DEPRECATED:
        changes.change(tx, item.id, reason, archived=False, last_used_at=tx.now)
    else:
        raise BadInput(
            cause=tr(
                f"{item.id} was not forgotten or archived; it is {item.status}.",
                f"{item.id} não foi esquecido nem arquivado; está {item.status}.",
            ),
            remedy=tr(
                "To bring back what was retired, remember it again.",
                "Para trazer de volta o que foi retirado, registre-o de novo.",
            ),
        )
