"""Why an item is held, and what was held on a past day."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.event import Cited, Event, ItemAdded, ItemChanged, Linked, Unlinked
from soneca.model.graph import Edge, NodeType
from soneca.model.item import Item, Status
from soneca.model.knowledge import Quote, Step, Why
from soneca.store import events, graph, items, turns
from soneca.store.transaction import Tx

_BOOKKEEPING = {"uses", "last_used_at", "version"}
_MOST_VERSIONS = 100


def why(tx: Tx, id: str) -> Why:
    item = items.get(tx, id)
    logged = [entry.event for entry in events.about(tx, item.id)]
    nodes = [node for event in logged if isinstance(event.payload, Linked) for node in event.payload.nodes]
    said = turns.by_keys(tx, (span.turn for span in item.spans))
    return Why(
        item=item,
        evidence=tuple(
            Quote(
                turn=turn.id,
                session=turn.session,
                at=turn.at,
                author=turn.speaker or turn.role,
                text=turn.text[span.start : span.end],
                start=span.start,
                end=span.end,
            )
            for span in item.spans
            if (turn := said.get(span.turn))
        ),
        documents=tuple(dict.fromkeys(node.label for node in nodes if node.type is NodeType.EVIDENCE)),
        outcomes=tuple(dict.fromkeys(node.label for node in nodes if node.type is NodeType.OUTCOME)),
        evaluations=tuple(node for node in nodes if node.type is NodeType.EVALUATION),
        versions=tuple(versions(tx, item)),
        conflicts=tuple(items.by_ids(tx, item.conflicts).values()),
        history=tuple(step for event in logged for step in _steps(event)),
    )


def versions(tx: Tx, item: Item) -> list[Item]:
    found = {item.id, *filter(None, [item.superseded_by])}
    fresh = set(found)
    while fresh and len(found) < _MOST_VERSIONS:
        fresh = {
            id for link in graph.around(tx, fresh, [Edge.SUPERSEDES]) for id in (link.source, link.target)
        } - found
        found |= fresh
    return sorted(items.by_ids(tx, found).values(), key=lambda version: (version.version, version.valid_from))


def as_of(found: Iterable[Item], moment: datetime) -> list[Item]:
    """Those that were held just before a moment. One that has since been retired shows its status of then."""
    return [
        replace(item, status=changes.status_by(item.authority)) if item.status is Status.DEPRECATED else item
        for item in found
        if item.valid_from < moment and (item.valid_until is None or moment <= item.valid_until)
    ]


def _steps(event: Event) -> Iterator[Step]:
    def step(what: str, reason: str = "") -> Step:
        return Step(at=event.at, agent=event.agent, origin=event.origin, what=what, reason=reason)

    match payload := event.payload:
        case ItemAdded():
            yield step(tr("recorded as ", "registrado como ") + payload.item.status, payload.reason)
        case Cited():
            yield step(tr("gained evidence", "ganhou evidência"))
        case ItemChanged():
            shown = {name: value for name, value in payload.after.items() if name not in _BOOKKEEPING}
            plain = [
                f"{name}: {payload.before.get(name)} -> {value}"
                for name, value in shown.items()
                if name not in ("details", "valid_until")
            ]
            if shown:
                yield step(", ".join(plain) or tr("noted", "anotado"), payload.reason)
        case Linked() | Unlinked() if payload.reason:
            prefix = tr("no longer: ", "não mais: ") if isinstance(payload, Unlinked) else ""
            yield from (
                step(f"{prefix}{link.source} {link.edge} {link.target}", payload.reason)
                for link in payload.links
            )
