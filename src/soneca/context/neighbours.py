"""What must be served with a statement: its rivals, and whatever newer was said on its subject.

The compiler misses some changes. Served together, dated and newest first, the model can see them itself.
A change need not share a word with the prompt, so it is looked for near the statement.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np

from soneca.context import weights
from soneca.context.found import Found, resolve
from soneca.context.lines import MOST_RIVALS, may_be_served
from soneca.context.signals import named_in
from soneca.language.passages import Trait
from soneca.language.terms import terms
from soneca.model.item import EPISODIC, Status
from soneca.model.search import Hit, Signals
from soneca.model.turn import Role
from soneca.recall import embedding
from soneca.recall.arrays import Floats, Ints, Mask, best, unit
from soneca.recall.catalog import KINDS, NOBODY, Catalog, opened
from soneca.recall.keywords import postings_of
from soneca.recall.meaning import Meaning
from soneca.recall.texts import hit_of, passages_at
from soneca.recall.vectors import MISSING
from soneca.store import index, items
from soneca.store.access import Access
from soneca.store.transaction import Tx

_LONGEST_STATEMENT, _LONGEST_CLAIM = 240, 180  # characters
_STATEMENTS, _TERMS, _TRIED = 8, 12, 6
# Nearness is in standard deviations of the cosine, plus the share of the statement's words that recur.
_WORDS_WITH_VECTORS, _WORDS_ALONE = 2.0, 11.0
# The prompt's best match may bring three that are fairly near; the others, two that are very near.
_FOR_THE_BEST, _FOR_THE_REST = (3, 2.0), (2, 3.2)
_AS_GOOD, _WORTH_IT = 0.8, 0.2  # of the best score
_RARE, _RARE_NAME = 10, 1.0  # turns and items that hold a name, and what sharing it adds to the words
_PRIOR_ENTRIES = 20  # Among three notes, a word that is in all of them is not yet a common word.


def company(
    access: Access, tx: Tx, ranked: Sequence[Found], meaning: weights.Meaning | None
) -> dict[str, list[Found]]:
    """For each of the best statements, by its id, those that it must not be served without."""
    top = max((entry.hit.score for entry in ranked), default=0.0)
    # A longer item makes several claims, and is near to everything.
    single = (entry for entry in ranked if is_statement(entry) and len(entry.text) <= _LONGEST_CLAIM)
    statements = [entry for entry in single if entry.hit.score >= _WORTH_IT * top][:_STATEMENTS]
    limits = [_FOR_THE_BEST if entry.hit.score >= _AS_GOOD * top else _FOR_THE_REST for entry in statements]
    near = _nearest(access, statements, [bar for _, bar in limits], meaning) if statements else []
    by_hit = {id: entry for entry in ranked for id in entry.matched}
    new = {id: hit for hits in near for hit in hits if (id := hit.key or hit.id) not in by_hit}
    by_hit |= {id: entry for entry in resolve(tx, list(new.values())) for id in entry.matched}
    together = _rivals(tx, ranked)
    for entry, hits, (most, _) in zip(statements, near, limits, strict=True):
        others = {other.id: other for hit in hits if (other := by_hit.get(hit.key or hit.id))}
        newer = [other for other in others.values() if is_statement(other) and _is_news(other, entry)]
        together.setdefault(entry.id, []).extend(newer[:most])
    return together


def is_statement(entry: Found) -> bool:
    """An item, or a person's turn that is as short as one and that the compiler may have missed."""
    if entry.item:
        return entry.item.kind not in EPISODIC and entry.item.status is not Status.DEPRECATED
    turn = entry.turn
    return bool(
        turn and turn.role is Role.USER and len(turn.text) <= _LONGEST_STATEMENT and "?" not in turn.text
    )


def _is_news(other: Found, entry: Found) -> bool:
    return other.id != entry.id and other.time >= entry.time and _turns_of(other).isdisjoint(_turns_of(entry))


def _turns_of(entry: Found) -> set[str]:
    return {span.turn for span in entry.item.spans} if entry.item else {entry.id}


def _rivals(tx: Tx, ranked: Sequence[Found]) -> dict[str, list[Found]]:
    known = {entry.id: entry.item for entry in ranked if entry.item}
    if missing := [id for item in known.values() for id in item.conflicts if id not in known]:
        known |= items.by_ids(tx, missing)
    together = {}
    for entry in ranked:
        rivals = [known[id] for id in (entry.item.conflicts if entry.item else ()) if id in known]
        newest = sorted(filter(may_be_served, rivals), key=lambda item: item.valid_from, reverse=True)
        together[entry.id] = [replace(entry, item=item, retired=[]) for item in newest[:MOST_RIVALS]]
    return together


def _nearest(
    access: Access, statements: Sequence[Found], bars: Sequence[float], meaning: weights.Meaning | None
) -> list[list[Hit]]:
    with opened(access) as (tx, catalog):
        seqs = index.positions(tx, [key for entry in statements for key in _turns_of(entry)])
        eligible = _statements(catalog)
        near: list[list[Hit]] = []
        holders: dict[str, Ints] = {}
        for entry, bar in zip(statements, bars, strict=True):
            own = (
                catalog.entry_at(tx.space, seqs[entry.id])
                if entry.id in seqs
                else catalog.item_entries.get(entry.id, NOBODY)
            )
            allowed = eligible & (catalog.entries.at >= int(entry.time))
            itself = [
                own,
                *(catalog.entry_at(tx.space, seqs[key]) for key in _turns_of(entry) if key in seqs),
            ]
            allowed[[each for each in itself if each != NOBODY]] = False
            if not allowed.any():
                near.append([])
                continue
            nearness = _nearness(access, tx, catalog, entry, own, meaning, holders)
            chosen = best(np.where(allowed & (nearness >= bar), nearness, np.float32(-np.inf)), _TRIED)
            passages = passages_at(tx, catalog, catalog.entries.first[chosen]).values() if len(chosen) else ()
            near.append([hit_of(passage, entry.hit.score, Signals()) for passage in passages])
        return near


def _statements(catalog: Catalog) -> Mask:
    entries = catalog.entries
    stated = entries.traits & (Trait.BY_USER | Trait.ASKS | Trait.SECOND_HAND) == Trait.BY_USER
    claims = ~np.isin(entries.kind, [KINDS[kind] for kind in EPISODIC])
    eligible: Mask = np.where(
        entries.is_item, claims, stated & (entries.size <= np.log1p(_LONGEST_STATEMENT))
    )
    return eligible


def _nearness(
    access: Access,
    tx: Tx,
    catalog: Catalog,
    entry: Found,
    own: int,
    meaning: weights.Meaning | None,
    holders: dict[str, Ints],
) -> Floats:
    wanted = list(dict.fromkeys(terms(entry.text)))[:_TERMS]
    words, whole = np.zeros(len(catalog), np.float32), 0.0
    for term in wanted:
        if term not in holders:
            holders[term] = catalog.passages.entry[postings_of(tx, catalog, {term: 1.0}).places]
        rarity = log((len(catalog) + _PRIOR_ENTRIES) / (len(holders[term]) + 1))
        words[holders[term]] += max(rarity, 0.0)
        whole += max(rarity, 0.0)
    words /= max(whole, 1.0)
    # "From Vim to Zed" has one word of "I program in Vim", perhaps in another language, and it is the one.
    names = {term for entity in named_in(entry.text) for term in terms(entry.text[entity.start : entity.end])}
    if rare := [holders[term] for term in names.intersection(wanted) if len(holders[term]) <= _RARE]:
        words[np.unique(np.concatenate(rare))] += _RARE_NAME
    embedder = embedding.embedder_of(access) if meaning and own != NOBODY else None
    if meaning and embedder:
        vectors = catalog.vectors(tx, meaning.model)
        row = vectors.rows[catalog.entries.first[[own]]]
        if row[0] != MISSING and vectors.at(row).shape[1] == len(meaning.vector):
            # Between the statement and the prompt, which often names the subject that both leave unsaid.
            between = unit(2 * vectors.at(row)[0] + np.array(meaning.vector, np.float32))
            near = Meaning(catalog, vectors, between, embedding.background(embedder))
            return np.where(
                near.embedded, near.of_entries + _WORDS_WITH_VECTORS * words, _WORDS_ALONE * words
            )
    return np.float32(_WORDS_ALONE) * words
