"""The words behind a catalog's numbers, and the hits that are made of them."""

from typing import NamedTuple

from soneca.model.item import Item
from soneca.model.search import Hit, Signals
from soneca.model.turn import Message
from soneca.recall.arrays import Ints
from soneca.recall.catalog import Catalog
from soneca.store import events
from soneca.store.transaction import Tx


class Passage(NamedTuple):
    source: Message | Item
    start: int
    end: int


def passages_at(tx: Tx, catalog: Catalog, numbers: Ints) -> dict[int, Passage]:
    """By number, in the order given. One that this snapshot cannot see is left out."""
    owners = catalog.passages.entry[numbers]
    seqs = catalog.entries.seq[owners]
    turns = events.at_positions(tx, tx.space, seqs[~catalog.entries.is_item[owners]].tolist())
    found = {}
    for number, entry, seq in zip(numbers.tolist(), owners.tolist(), seqs.tolist(), strict=True):
        source = catalog.items.get(entry) or turns.get(seq)
        if isinstance(source, Message | Item):
            found[number] = Passage(
                source, int(catalog.passages.start[number]), int(catalog.passages.end[number])
            )
    return found


def hit_of(passage: Passage, score: float, signals: Signals) -> Hit:
    source, start, end = passage
    if isinstance(source, Item):
        return hit_of_item(source, score, signals)
    return Hit(
        id=source.id,
        session=source.session,
        text=source.text[start:end],
        score=score,
        at=source.at,
        author=source.speaker or source.role.value,
        key=source.key,
        start=start,
        end=end,
        signals=signals,
    )


def hit_of_item(item: Item, score: float, signals: Signals) -> Hit:
    return Hit(
        id=item.id,
        session=item.session,
        text=item.text,
        score=score,
        at=item.valid_from,
        author=item.author,
        kind=item.kind,
        status=item.status,
        signals=signals,
    )
