"""Taking a sleep back, by compensating events. What was said or done since it stays."""

from dataclasses import replace
from typing import Any

import msgspec

from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.errors import NotFound, Unavailable
from soneca.model.event import Cited, Event, ItemAdded, ItemChanged, Linked, Noted, Unlinked
from soneca.model.graph import Edge
from soneca.model.item import Status
from soneca.model.sleep import Change, Effect, SleepReport, Stage
from soneca.sleep import forgetting, records, reports
from soneca.sleep.records import Record
from soneca.store import events, items, ledger, log, notes
from soneca.store.access import Access
from soneca.store.browsing import batch_size
from soneca.store.transaction import Tx

_OF_A_USE = frozenset({"uses", "last_used_at", "archived"})
_AT_ONCE = 200  # events


def undo(access: Access) -> SleepReport:
    """The last sleep that changed anything and was not yet undone. Run again after a kill, it goes on."""
    with access.read() as tx:
        record = last(tx)
        logged = [entry.event for entry in events.in_batch(tx, record.batch)]
        standing, did = _standing(tx, logged), reports.changes_in(tx, record.batch)
    access = replace(access, batch=f"undo-{record.name}")
    reason = tr(f"sleep {record.number} was undone", f"o sono {record.number} foi desfeito")
    newest_first = [event for event in reversed(logged) if event.subject not in standing]
    for start in range(0, len(newest_first), _AT_ONCE):
        with access.write(durable=False) as tx:
            for event in newest_first[start : start + _AT_ONCE]:
                compensate(tx, event, reason)
    with access.write() as tx:
        records.spare(tx, [c.id for c in did if c.action in (Effect.ARCHIVED, Effect.FORGOTTEN)])
        back = [_taken_back(change) for change in did if change.id not in standing] + _move_notes_back(
            tx, record, reason
        )
        records.save(tx, msgspec.structs.replace(record, undone=True))
    return SleepReport(
        number=record.number, at=record.at, agent=record.agent, seconds=0, changes=tuple(back), undone=True
    )


def last(tx: Tx) -> Record:
    if records.unfinished(tx):
        raise Unavailable(
            cause=tr("The last sleep was interrupted.", "O último sono foi interrompido."),
            remedy=tr(
                "Run `soneca sleep` to finish it, then undo it.",
                "Rode `soneca sleep` para terminá-lo, e então desfaça.",
            ),
        )
    for record in records.backwards(tx):
        if not record.undone and (record.steps or record.sessions or batch_size(tx, record.batch)):
            return record
    raise NotFound(
        cause=tr("No sleep is left to undo.", "Não há sono a desfazer."),
        remedy=tr("`soneca sleep --history` lists them.", "`soneca sleep --history` lista os sonos."),
    )


def _standing(tx: Tx, logged: list[Event]) -> set[str]:
    """The items to leave alone: new ones that someone has since acted on, and what these replaced."""
    payloads = [event.payload for event in logged]
    added = {payload.item.id for payload in payloads if isinstance(payload, ItemAdded)}
    replaced = [
        link for p in payloads if isinstance(p, Linked) for link in p.links if link.edge is Edge.SUPERSEDES
    ]
    batch = logged[0].batch if logged else None
    standing = {id for id in added if _acted_on_since(tx, id, batch)}
    # Bringing back a repeat of what has since been retired would serve it as current.
    ended = {
        item.id
        for item in items.by_ids(tx, (link.source for link in replaced)).values()
        if item.status is Status.DEPRECATED and _acted_on_since(tx, item.id, batch)
    }
    for link in reversed(replaced):
        if link.source in standing | ended:
            standing.add(link.target)
    return standing


def _acted_on_since(tx: Tx, id: str, batch: str | None) -> bool:
    history = [entry.event for entry in events.about(tx, id)]
    start = next((position for position, event in enumerate(history) if event.batch == batch), 0)
    return any(
        not (event.batch or "").startswith(("sleep-", "undo-"))
        and (
            isinstance(event.payload, Cited)
            or (isinstance(event.payload, ItemChanged) and set(event.payload.after) - _OF_A_USE)
        )
        for event in history[start:]
    )


def compensate(tx: Tx, event: Event, reason: str) -> None:
    id = event.subject or ""
    if id and not items.by_ids(tx, [id]):  # Erased or deleted since.
        return
    match event.payload:
        case ItemAdded(item=item):
            # Held for no time at all, so that saying it again makes a new item.
            changes.change(
                tx,
                id,
                reason,
                status=Status.DEPRECATED,
                valid_until=item.valid_from,
                details={"undone": True},
            )
        case ItemChanged() as change:
            _revert(tx, id, change, reason)
        case Cited(spans=spans):
            changes.change(
                tx, id, reason, spans=tuple(s for s in items.as_stored(tx, id).spans if s not in spans)
            )
        case Linked(links=links, nodes=()):
            log.append(tx, Unlinked(links, reason), subject=id)
        case Noted(name=name, value=value) if value and notes.get(tx, name) == value:
            if name.startswith(forgetting.NOTED):
                log.append(tx, Noted(name, None))
            elif name.startswith(reports.FLAGGED):  # The reason stays, so that it is not asked again.
                log.append(tx, Noted(name, value | {"at": None}))


def _revert(tx: Tx, id: str, change: ItemChanged, reason: str) -> None:
    """Only the fields that still hold what the sleep put there."""
    now: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(items.as_stored(tx, id)))
    back = {name: old for name, old in change.before.items() if now[name] == change.after[name]}
    if "details" in change.before:
        before, after, held = change.before["details"], change.after["details"], now["details"]
        merged = held | {key: before.get(key) for key in {*before, *after} if held.get(key) == after.get(key)}
        back["details"] = {key: value for key, value in merged.items() if value is not None}
    if back := {name: value for name, value in back.items() if now[name] != value}:
        log.append(tx, ItemChanged({name: now[name] for name in back}, back, reason), subject=id)


def _move_notes_back(tx: Tx, record: Record, reason: str) -> list[Change]:
    moved = []
    for step in record.steps:
        note = ledger.of_file(tx, step.file)
        if note and note.stage is step.after and step.after is not Stage.DELETED:
            ledger.put(tx, note, stage=step.before, due=tx.now + records.SPARED_FOR)
            moved.append(Change(Effect.RESTORED, step.file, "", reason))
    return moved


def _taken_back(change: Change) -> Change:
    was_ended = change.action in (Effect.MERGED, Effect.RETIRED, Effect.ARCHIVED, Effect.FORGOTTEN)
    reason = tr(f"no longer {change.action}", f"desfeito: {change.action}")
    return replace(change, action=Effect.RESTORED if was_ended else Effect.WITHDRAWN, reason=reason)
