"""Taking back a verdict of the review, by compensating events."""

import os
from dataclasses import replace

from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotFound
from soneca.model.event import Event, Linked, Noted, Unlinked
from soneca.sleep import reports, undo
from soneca.store import events, items, log
from soneca.store.access import Access
from soneca.store.transaction import Tx

_VERDICT, _UNDO = "review-", "undo-"


def for_a_verdict(access: Access) -> Access:
    """What is done through the result is undone together."""
    return replace(access, batch=_VERDICT + os.urandom(4).hex())


def unsettle(access: Access, id: str) -> None:
    with access.write() as reading:
        id = items.get(reading, id).id
        verdicts = [event.batch for event in _standing(reading, id) if _is_verdict(event)]
        if not verdicts or not (batch := verdicts[-1]):
            raise NotFound(
                cause=tr(f"{id} has no verdict to undo.", f"{id} não tem veredito a desfazer."),
                remedy=tr(
                    "It may be undone already; see its history.", "Veja no histórico se já foi desfeito."
                ),
            )
        logged = [entry.event for entry in events.in_batch(reading, batch)]
        for subject in {event.subject for event in logged if event.subject}:
            _require_untouched(reading, subject, batch)
        with replace(access, batch=_UNDO + batch).write() as tx:
            for event in reversed(logged):
                _compensate(tx, event, tr("the review was undone", "a revisão foi desfeita"))


def _is_verdict(event: Event) -> bool:
    return (event.batch or "").startswith(_VERDICT)


def _standing(tx: Tx, id: str) -> list[Event]:
    """An item's history, less the verdicts that were undone and their undoing."""
    history = [entry.event for entry in events.about(tx, id)]
    undoings = {event.batch for event in history if event.batch and event.batch.startswith(_UNDO + _VERDICT)}
    void = undoings | {batch.removeprefix(_UNDO) for batch in undoings}
    return [event for event in history if event.batch not in void]


def _require_untouched(tx: Tx, id: str, batch: str) -> None:
    """Otherwise the loser could come back beside a later correction."""
    for event in reversed(_standing(tx, id)):
        if event.batch == batch:
            return
        if "status" in getattr(event.payload, "after", ()):
            raise BadInput(
                cause=tr(f"{id} has changed since that verdict.", f"{id} mudou depois desse veredito."),
                remedy=tr("Correct the current item instead.", "Corrija o item atual."),
            )


def _compensate(tx: Tx, event: Event, reason: str) -> None:
    if event.subject and not items.by_ids(tx, [event.subject]):  # Erased since.
        return
    match event.payload:
        case Linked(links=links):
            log.append(tx, Unlinked(links, reason), subject=event.subject)
        case Unlinked(links=links):
            log.append(tx, Linked(links, reason=reason), subject=event.subject)
        case Noted(name=name, value=dict(value)) if name.startswith(reports.FLAGGED):
            log.append(tx, Noted(name, value | {"at": tx.now.isoformat()}))
        case _:
            undo.compensate(tx, event, reason)
