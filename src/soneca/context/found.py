"""What a search finds for a prompt, with everything that the memory knows about each hit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from soneca.context.lines import may_be_served
from soneca.model.item import Item, Span, Status
from soneca.model.search import Hit
from soneca.model.turn import Message, Role
from soneca.store import items, turns
from soneca.store.items import successor
from soneca.store.transaction import Tx

#: An item says all that a passage does when it rests on this much of it.
_COVERS = 0.6


@dataclass
class Found:
    """A current item, a retired one that nothing replaced, or a passage of a turn."""

    hit: Hit
    item: Item | None = None
    turn: Message | None = None
    matched: list[str] = field(default_factory=list)  # the ids or keys of the hits that led to it
    retired: list[Item] = field(default_factory=list)  # those that matched, and that `item` replaced

    @property
    def id(self) -> str:
        return self.item.id if self.item else self.hit.key

    @property
    def text(self) -> str:
        return self.item.text if self.item else self.hit.text

    @property
    def turn_keys(self) -> set[str]:
        return {span.turn for span in self.item.spans} if self.item else {self.id}

    @property
    def time(self) -> float:
        return (self.item.valid_from if self.item else self.hit.at).timestamp()


def resolve(tx: Tx, hits: Sequence[Hit]) -> list[Found]:
    """Best first. What is retired gives way to its successor, and a passage to the item that says it all."""
    keys, ids = [hit.key for hit in hits if hit.key], [hit.id for hit in hits if hit.kind]
    stored, said = items.by_ids(tx, ids) if ids else {}, turns.by_keys(tx, keys) if keys else {}
    citing: dict[str, list[Item]] = {}
    for item in items.citing(tx, keys) if keys else ():
        for key in {span.turn for span in item.spans}:
            citing.setdefault(key, []).append(item)
    found: dict[str, Found] = {}
    for hit in hits:
        about = citing.get(hit.key, [])
        if any(item.sensitive for item in about):
            continue
        if standing_for := _covering(hit, about) if hit.key else [stored[hit.id]] if hit.id in stored else []:
            for item in standing_for:
                _add(tx, found, hit, item)
        elif hit.key in said and said[hit.key].role is not Role.SYSTEM:
            found[hit.key] = Found(hit, turn=said[hit.key], matched=[hit.key])
    return list(found.values())


def _covering(hit: Hit, citing: list[Item]) -> list[Item]:
    here = Span(hit.key, hit.start, hit.end)
    resting = [item for item in citing if any(span.overlaps(here) for span in item.spans)]
    spans = {span for item in resting for span in item.spans if span.overlaps(here)}
    cited = sum(min(span.end, hit.end) - max(span.start, hit.start) for span in spans)
    length = hit.end - hit.start
    return resting if min(cited, sum(len(item.text) for item in resting)) >= _COVERS * length else []


def _add(tx: Tx, found: dict[str, Found], hit: Hit, item: Item) -> None:
    # The lesson of a correction only repeats what the corrected item says of itself.
    if corrected := item.details.get("corrects"):
        item = items.by_ids(tx, [corrected]).get(corrected, item)
    current = (successor(tx, item) if item.status is Status.DEPRECATED else None) or item
    if may_be_served(current):
        entry = found.setdefault(current.id, Found(hit, item=current))
        entry.matched.append(hit.key or hit.id)
        # What was undone or forgotten was taken out, not found wrong.
        was_held = not (item.details.get("undone") or item.details.get("forgotten"))
        if (
            item.status is Status.DEPRECATED
            and was_held
            and may_be_served(item)
            and item not in entry.retired
        ):
            entry.retired.append(item)
