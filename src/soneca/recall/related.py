"""Candidates from the graph: the items that cite a hit, dispute it or took its place."""

from dataclasses import replace

from soneca.model.item import EPISODIC, Item, Span, Status
from soneca.model.search import Hit
from soneca.recall.arrays import Mask
from soneca.recall.catalog import Catalog
from soneca.recall.texts import hit_of_item
from soneca.store import items
from soneca.store.transaction import Tx

# The share of a hit's score that passes along each link. A successor gets all of it.
_TO_CITING_ITEM, _TO_RIVAL = 0.5, 0.8


def with_related(tx: Tx, catalog: Catalog, hits: list[Hit], mask: Mask, *, history: bool) -> list[Hit]:
    """The hits and the linked items that `mask` allows, best first. Only `history` keeps retired items."""
    if not (mask & catalog.entries.is_item).any():
        return hits
    # Loaded again, since an item's status depends on the day and on the branch that is checked out.
    whole = items.by_ids(tx, (hit.id for hit in hits if hit.kind))
    citing = [
        item for item in items.citing(tx, (hit.key for hit in hits if hit.key)) if item.kind not in EPISODIC
    ]
    merged: dict[str, Hit] = {}
    links: list[tuple[Item | None, Hit, float]] = []
    for hit in hits:
        if hit.key:
            merged[hit.key], here = hit, Span(hit.key, hit.start, hit.end)
            quoted = (item for item in citing if any(span.overlaps(here) for span in item.spans))
            links += ((_current(tx, item), hit, _TO_CITING_ITEM) for item in quoted)
        elif item := whole.get(hit.id):
            if history or item.status is not Status.DEPRECATED:
                merged[hit.id] = replace(hit, status=item.status)
            links.append((_current(tx, item), hit, 1))
            links += ((rival, hit, _TO_RIVAL) for rival in items.by_ids(tx, item.conflicts).values())
    for linked, hit, share in links:
        if linked and linked.id in catalog.item_entries and mask[catalog.item_entries[linked.id]]:
            known = merged.get(linked.id) or hit_of_item(linked, 0, hit.signals)
            merged[linked.id] = replace(known, score=max(known.score, hit.score * share))
    return sorted(merged.values(), key=lambda hit: (-hit.score, hit.status is Status.DEPRECATED))


def _current(tx: Tx, item: Item) -> Item | None:
    return items.successor(tx, item) if item.status is Status.DEPRECATED else item
