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
from soneca.knowledge.relation.wording import CHANGES, CUES, Cue
from soneca.language.cues import Words
from soneca.language.passages import Trait
from soneca.language.stand_ins import with_stand_ins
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
_STATEMENTS, _FOLLOWED, _TERMS, _READ, _TRIED = 8, 3, 12, 12, 6
# Nearness is in standard deviations of the cosine, plus the share of the statement's words that recur.
_WORDS_WITH_VECTORS, _WORDS_ALONE = 2.0, 11.0
# The prompt's best match may bring three that are fairly near; the others, two that are very near.
_FOR_THE_BEST, _FOR_THE_REST = (3, 2.0), (2, 3.2)
_FOR_THE_BROUGHT = (1, 4.0)  # One of those may bring one more, if it can hardly be about anything else.
_TELLS_OF_CHANGE = 1.2  # added to the nearness of what shares a word and says "now", "moved" or the like
_SAME_SORT = 0.15  # what naming a rival tool adds to the words
_AS_GOOD, _WORTH_IT = 0.8, 0.2  # of the best score
_RARE, _RARE_NAME = 10, 1.0  # turns and items that hold a name, and what sharing it adds to the words
_PRIOR_ENTRIES = 20  # Among three notes, a word that is in all of them is not yet a common word.
_LIGHT = frozenset(terms("use make get always never sempre nunca fazer"))  # They tell of no subject.


def company(
    access: Access, tx: Tx, ranked: Sequence[Found], meaning: weights.Meaning | None
) -> dict[str, list[Found]]:
    """For each of the best statements, by its id, those that it must not be served without."""
    top = max((entry.hit.score for entry in ranked), default=0.0)
    statements = [e for e in ranked if _is_one_claim(e) and e.hit.score >= _WORTH_IT * top][:_STATEMENTS]
    limits = [_FOR_THE_BEST if entry.hit.score >= _AS_GOOD * top else _FOR_THE_REST for entry in statements]
    newer = _newer(access, tx, ranked, statements, limits, meaning)
    # What is brought along may itself have changed since, in words still further from the prompt's.
    brought = {other.id: other for others in newer.values() for other in others if other.id not in newer}
    further = [entry for entry in brought.values() if _is_one_claim(entry)][:_FOLLOWED]
    newer |= _newer(access, tx, ranked, further, [_FOR_THE_BROUGHT] * len(further), meaning)
    together = _rivals(tx, ranked)
    for entry in statements:
        next_ones = (later for other in newer[entry.id] for later in newer.get(other.id, ())[:1])
        together[entry.id] += {e.id: e for e in (*newer[entry.id], *next_ones) if e.id != entry.id}.values()
    return together


def _newer(
    access: Access,
    tx: Tx,
    ranked: Sequence[Found],
    statements: Sequence[Found],
    limits: Sequence[tuple[int, float]],
    meaning: weights.Meaning | None,
) -> dict[str, list[Found]]:
    near = _nearest(access, statements, [bar for _, bar in limits], meaning) if statements else []
    by_hit = {id: entry for entry in ranked for id in entry.matched}
    new = {id: hit for hits in near for hit in hits if (id := hit.key or hit.id) not in by_hit}
    by_hit |= {id: entry for entry in resolve(tx, list(new.values())) for id in entry.matched}
    newer = {}
    for entry, hits, (most, _) in zip(statements, near, limits, strict=True):
        others = {other.id: other for hit in hits if (other := by_hit.get(hit.key or hit.id))}
        newer[entry.id] = [e for e in others.values() if is_statement(e) and _is_news(e, entry)][:most]
    return newer


def _is_one_claim(entry: Found) -> bool:
    """A longer item makes several claims, and is near to everything."""
    return is_statement(entry) and len(entry.text) <= _LONGEST_CLAIM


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
            words = _shared_words(tx, catalog, entry.text, holders)
            margins = _nearness(access, tx, catalog, words, own, meaning) - bar
            leeway = np.float32(_TELLS_OF_CHANGE) * (words > 0)
            near.append(_reaching(tx, catalog, np.where(allowed, margins, -np.inf), leeway, entry.hit.score))
        return near


def _reaching(tx: Tx, catalog: Catalog, margins: Floats, leeway: Floats, score: float) -> list[Hit]:
    """Those that reach the bar, the nearest first. One that tells of a change gets its `leeway`."""
    chosen = best(np.where(margins + leeway >= 0, margins, np.float32(-np.inf)), _READ)
    passages = passages_at(tx, catalog, catalog.entries.first[chosen]) if len(chosen) else {}
    reaching = []
    for number, passage in passages.items():
        hit, entry = hit_of(passage, score, Signals()), catalog.passages.entry[number]
        margin = margins[entry] + leeway[entry] * _tells_of_change(hit.text)
        if margin >= 0:
            reaching.append((margin, hit))
    return [hit for _, hit in sorted(reaching, key=lambda pair: -pair[0])[:_TRIED]]


def _tells_of_change(text: str) -> bool:
    words = Words(text)
    return any(CUES[cue].find(words) for cue in CHANGES - {Cue.NEW})


def _statements(catalog: Catalog) -> Mask:
    entries = catalog.entries
    stated = entries.traits & (Trait.BY_USER | Trait.ASKS | Trait.SECOND_HAND) == Trait.BY_USER
    claims = ~np.isin(entries.kind, [KINDS[kind] for kind in EPISODIC])
    eligible: Mask = np.where(
        entries.is_item, claims, stated & (entries.size <= np.log1p(_LONGEST_STATEMENT))
    )
    return eligible


def _shared_words(tx: Tx, catalog: Catalog, text: str, holders: dict[str, Ints]) -> Floats:
    """How much of a statement recurs in each entry, rare words counting for more."""
    wanted = [term for term in dict.fromkeys(terms(text)) if term not in _LIGHT][:_TERMS]
    words, whole = np.zeros(len(catalog), np.float32), 0.0
    for term in wanted:
        if term not in holders:
            holders[term] = catalog.passages.entry[postings_of(tx, catalog, {term: 1.0}).places]
        rarity = log((len(catalog) + _PRIOR_ENTRIES) / (len(holders[term]) + 1))
        words[holders[term]] += max(rarity, 0.0)
        whole += max(rarity, 0.0)
    words /= max(whole, 1.0)
    # "From Vim to Zed" has one word of "I program in Vim", perhaps in another language, and it is the one.
    names = {term for entity in named_in(text) for term in terms(text[entity.start : entity.end])}
    if rare := [holders[term] for term in names.intersection(wanted) if len(holders[term]) <= _RARE]:
        words[np.unique(np.concatenate(rare))] += _RARE_NAME
    # "We moved to Vitest" has no word of "the tests use Jest", but names another tool of that sort.
    sorts = (labels[0] for entity in named_in(text) for labels in entity.categories)
    for sort in dict.fromkeys(sorts):
        if (key := f"any {sort}") not in holders:
            tools = {tool: 1.0 for counted in with_stand_ins(terms(sort)).values() for tool in counted}
            holders[key] = catalog.passages.entry[postings_of(tx, catalog, tools).places]
        words[holders[key]] += _SAME_SORT
    return words


def _nearness(
    access: Access, tx: Tx, catalog: Catalog, words: Floats, own: int, meaning: weights.Meaning | None
) -> Floats:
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
