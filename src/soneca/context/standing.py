"""The signals that come from the memory: what it holds on a prompt's subject, and whether that changed."""

from collections.abc import Sequence
from itertools import chain, combinations, islice

from soneca.context.found import Found
from soneca.context.signals import Signals, affirmed, named_in
from soneca.knowledge.provenance import entity_id
from soneca.language.date_words import MONTH_NAMES, WEEKDAYS
from soneca.language.terms import terms
from soneca.model.graph import Edge
from soneca.model.item import EPISODIC, Item, Status
from soneca.store import graph, items
from soneca.store.transaction import Tx

_MOST_ENTITIES = 6
_CENTRAL = 10  # An entity that so many items are about is as central as any.
_NEARBY = 12
_READ = 500  # of the items about one entity. With more, it is far from nothing.
_SHARE_OF_CLAIM = 0.5
_CALENDAR = frozenset(terms(" ".join((*WEEKDAYS, *MONTH_NAMES))))


def items_by_entity(tx: Tx, prompt: str) -> dict[str, list[str]]:
    """For each entity that the prompt names and the graph knows, the ids of the items about it."""
    named = list(dict.fromkeys(entity_id(entity.name) for entity in named_in(prompt)))[:_MOST_ENTITIES]
    return {entity: ids for entity in named if (ids := graph.sources(tx, entity, Edge.APPLIES_TO, _READ))}


def graph_signals(about: dict[str, list[str]]) -> Signals:
    """Two known entities that no item joins are a relation that the prompt asks the model to work out."""
    pairs = combinations(about.values(), 2)
    apart = [max(len(one), len(other)) < _READ and set(one).isdisjoint(other) for one, other in pairs]
    return {
        "entities": min(1.0, sum(map(len, about.values())) / _CENTRAL),
        "entity_distance": sum(apart) / len(apart) if apart else 0.0,
    }


def nearby(tx: Tx, about: dict[str, list[str]], hops: int) -> list[Item]:
    """The current items within some steps of the prompt's entities: the nearest, then the most salient."""
    reached: dict[str, Item] = {}
    seen, ids = set(about), [id for listed in about.values() for id in listed[-_NEARBY:]]
    for hop in range(1, hops + 1):
        held = (item for item in items.by_ids(tx, ids).values() if item.status is Status.VALIDATED)
        step = sorted((item for item in held if not item.archived), key=lambda item: -item.salience)
        reached |= {item.id: item for item in step[: _NEARBY // hop**2]}
        if hop < hops:
            links = graph.leaving(tx, reached, [Edge.APPLIES_TO])
            further = {link.target for link in links if link.target.startswith("entity:")} - seen
            seen |= further
            beyond = (graph.sources(tx, entity, Edge.APPLIES_TO, _NEARBY) for entity in sorted(further))
            ids = list(islice((id for id in chain.from_iterable(beyond) if id not in reached), _NEARBY))
    return list(reached.values())


def history_signals(prompt: str, bearing: Sequence[Found]) -> Signals:
    said = set(terms(prompt))
    claims = [entry for entry in bearing if entry.item and entry.item.kind not in EPISODIC]
    disputed = [entry.text for entry in claims if entry.item and entry.item.status is Status.DISPUTED]
    return {
        "touches_retired": float(any(touched(said, e) or _repeats_its_mistake(said, e) for e in claims)),
        "touches_disputed": float(any(_is_about(said, set(terms(text))) for text in disputed)),
        "contradicted_before": float(any(e.retired or (e.item and e.item.conflicts) for e in claims[:3])),
    }


def touched(said: set[str], entry: Found) -> Item | None:
    """The retired claim that the prompt takes up. Asking about its subject is not taking it up."""
    claims = (old for old in entry.retired if old.kind not in EPISODIC and not old.details.get("done"))
    return next((old for old in claims if _takes_up(said, old.text, entry.text)), None)


def _repeats_its_mistake(said: set[str], entry: Found) -> bool:
    """What an assistant got wrong in a chat never was an item, and is kept only in its correction."""
    wrong = entry.item.details.get("wrong") if entry.item else None
    return bool(wrong and _takes_up(said, wrong, entry.text))


def _takes_up(said: set[str], old: str, new: str) -> bool:
    was = set(terms(old))
    if old == new:  # Nothing replaced it.
        return _is_about(said, was)
    # "Postgres, no longer MySQL" names the old value only to rule it out.
    now = set(terms(affirmed(new)))
    if gone := _values(old) - now:
        return bool(said & gone)
    return bool(said & (was - now)) and _is_about(said, was)


def _is_about(said: set[str], claim: set[str]) -> bool:
    return len(said & claim) >= max(min(2, len(claim)), _SHARE_OF_CLAIM * min(len(claim), len(said)), 1)


def _values(text: str) -> set[str]:
    """The terms of a claim that another version of it would change: names, numbers and days."""
    named = {term for entity in named_in(text) for term in terms(text[entity.start : entity.end])}
    return named | {term for term in terms(text) if term in _CALENDAR or any(map(str.isdigit, term))}
