"""Writing down what another memory sent. The team server and a laptop do it alike."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

from soneca.knowledge import admission, changes
from soneca.knowledge.findings import Draft
from soneca.model.event import Cited, Linked, Unlinked
from soneca.model.graph import Edge, Link
from soneca.model.item import Item, Scope
from soneca.store import graph, items, log
from soneca.store.tombstones import Tombstone
from soneca.store.transaction import Tx
from soneca.sync.wire import Ending, Shared, Standing


def buried_by(item: Shared, erasures: Sequence[Tombstone]) -> list[Tombstone]:
    """Return the erasures that cover an item: those made after it was recorded, however late it comes."""
    return [
        erasure
        for erasure in erasures
        if item.id in erasure.items
        or (item.recorded_at <= erasure.at and erasure.covers(item.text, by_topic=True))
    ]


def is_erased(words: str, item: Shared, erasures: Sequence[Tombstone]) -> bool:
    return any(item.recorded_at <= each.at and each.covers(words, by_topic=True) for each in erasures)


def add(
    tx: Tx, item: Shared, reason: str, erasures: Sequence[Tombstone], scope: Scope, /, **details: Any
) -> None:
    """Store a received item. Its links may name items that are still to come."""
    standing = item.standing
    details |= {"corrects": item.corrects, "severity": item.severity, **_marks(standing)}
    draft = Draft(
        kind=standing.kind,
        text=item.text,
        authority=standing.authority,
        origin=standing.origin,
        at=item.valid_from,
        salience=item.salience,
        files=tuple(file for file in item.files if not is_erased(file, item, erasures)),
        details={name: value for name, value in details.items() if value},
    )
    fields = {"id": item.id, "author": item.author, "version": item.version, "recorded_at": item.recorded_at}
    admission.insert(tx, draft, reason, scope=scope, **fields, **_fields(standing))
    links = [Link(item.id, Edge.DERIVED_FROM, id) for id in item.derived_from if id != item.id]
    if links:
        log.append(tx, Linked(tuple(links), reason=reason), subject=item.id)
    _succeed(tx, item.id, standing.superseded_by, reason)


def set_standing(tx: Tx, id: str, standing: Standing, reason: str) -> None:
    """Write a received state to an item, except for its conflicts."""
    _succeed(tx, id, standing.superseded_by if standing.has_ended else None, reason)
    attribution = {"kind": standing.kind, "authority": standing.authority, "origin": standing.origin}
    changes.change(tx, id, reason, details=_marks(standing), **attribution, **_fields(standing))
    if standing.ending == "merged_into" and standing.superseded_by:
        _pass_on_the_evidence(tx, items.as_stored(tx, id), standing.superseded_by)


def link_conflicts(tx: Tx, id: str, added: Iterable[str], removed: Iterable[str], reason: str) -> None:
    present = graph.around(tx, [id], [Edge.CONTRADICTS])
    linked, removed = {end for link in present for end in (link.source, link.target)}, set(removed)
    if new := tuple(Link(id, Edge.CONTRADICTS, other) for other in sorted(set(added) - linked - {id})):
        log.append(tx, Linked(new, reason=reason), subject=id)
    if old := tuple(link for link in present if not removed.isdisjoint((link.source, link.target))):
        log.append(tx, Unlinked(old, reason), subject=id)


def _succeed(tx: Tx, id: str, successor: str | None, reason: str) -> None:
    wanted = [Link(successor, Edge.SUPERSEDES, id)] if successor and successor != id else []
    present = graph.arriving(tx, [id], [Edge.SUPERSEDES])
    if old := tuple(link for link in present if link not in wanted):
        log.append(tx, Unlinked(old, reason), subject=id)
    if new := tuple(link for link in wanted if link not in present):
        log.append(tx, Linked(new, reason=reason), subject=id)


def _pass_on_the_evidence(tx: Tx, repeat: Item, id: str) -> None:
    kept = items.by_ids(tx, [id]).get(id)
    if kept and (spans := tuple(span for span in repeat.spans if span not in kept.spans)):
        log.append(tx, Cited(spans), subject=id)


def _fields(standing: Standing) -> dict[str, Any]:
    return {name: getattr(standing, name) for name in ("status", "pinned", "expires_at", "valid_until")}


def _marks(standing: Standing) -> dict[str, Any]:
    marks: dict[str, Any] = dict.fromkeys(get_args(Ending)) | {"reviewed": standing.reviewed or None}
    if standing.has_ended and standing.ending:
        marks[standing.ending] = standing.superseded_by if standing.ending == "merged_into" else True
    if standing.has_ended and standing.superseded_by:
        marks["replaced"] = True
    return marks
