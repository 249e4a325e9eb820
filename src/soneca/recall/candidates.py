"""The hundred or so turns and items that are worth ranking."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from soneca.language.dates import DateMention
from soneca.model.search import Query
from soneca.recall.arrays import TINY, Floats, Ints, Mask, best
from soneca.recall.catalog import KINDS, NOBODY, Catalog
from soneca.recall.keywords import Keywords
from soneca.recall.meaning import Meaning
from soneca.recall.question import Question
from soneca.store import index
from soneca.store.transaction import Tx

_SEEDS = 80
_ITEM_SEEDS = 15  # Items are short and few, and would be crowded out.
_SEEDS_WITH_NEIGHBOURS = 16
_MEANING, _SPEAKER, _SIZE = 1 / 3, 0.5, 0.1  # Beside the best keyword match, which counts 1.
_DAY = 86_400
# People tell of a thing for some days after it, and of a plan only shortly before.
_DAYS_AFTER, _DAYS_BEFORE = 7, 2


@dataclass(frozen=True)
class Candidates:
    """What was found, and all that was worked out on the way."""

    catalog: Catalog
    question: Question
    keywords: Keywords
    meaning: Meaning | None
    entries: Ints
    passages: Ints  # the best of each


def allowed(tx: Tx, catalog: Catalog, query: Query) -> Mask:
    """The entries that pass the query's filters. Those that are no longer true are dealt with later."""
    entries = catalog.entries
    mask = np.ones(len(catalog), bool) if query.sensitive else ~entries.sensitive
    if query.only:
        mask &= entries.is_item == (query.only == "items")
    if query.kind:
        mask &= entries.kind == KINDS[query.kind]
    for kind in query.without:
        mask &= entries.kind != KINDS[kind]
    if query.since:
        mask &= entries.at >= int(query.since.timestamp())
    if query.until:
        mask &= entries.at < query.until.timestamp()
    if query.agent:
        mask &= entries.agent == catalog.agents.get(query.agent, NOBODY)
    if query.session:
        # Commands show the start of a session's id, so that is enough.
        starting = [code for name, code in catalog.sessions.items() if name.startswith(query.session)]
        mask &= np.isin(entries.session, catalog.sessions.get(query.session, starting))
    skipped = [catalog.entry_at(tx.space, seq) for seq in index.positions(tx, query.skip).values()]
    skipped += (catalog.item_entries.get(id, NOBODY) for id in query.skip)
    mask[[entry for entry in skipped if entry != NOBODY]] = False
    return mask


def gather(
    catalog: Catalog, question: Question, keywords: Keywords, meaning: Meaning | None, mask: Mask, limit: int
) -> Candidates:
    entries = catalog.entries
    matched = keywords.of_entries * mask
    top = matched.max(initial=0) + np.float32(TINY)
    promise, has_reason = matched / top, matched > 0
    if meaning:
        promise += np.float32(_MEANING) * meaning.of_entries
        has_reason |= meaning.embedded
    if question.dates:
        near = nearness(question.dates, entries.at)
        promise += near
        has_reason |= near > 1 / np.e
    for speaker in question.speakers:
        promise += np.float32(_SPEAKER) * (entries.speaker == speaker)
    promise += np.float32(_SIZE) * np.clip(entries.size - np.float32(catalog.usual_size), -2, 2)
    eligible = np.where(mask & has_reason, promise, np.float32(-np.inf))

    seeds = best(eligible, max(_SEEDS, 2 * limit))
    items = np.flatnonzero(entries.is_item)
    neighbours = catalog.around(seeds[:_SEEDS_WITH_NEIGHBOURS], 2).ravel()
    neighbours = neighbours[(neighbours != NOBODY) & mask[neighbours]]
    chosen = np.unique(np.concatenate((seeds, items[best(eligible[items], _ITEM_SEEDS)], neighbours)))

    passages = entries.first[chosen]
    for place in np.flatnonzero(entries.count[chosen] > 1):
        own = slice(passages[place], passages[place] + entries.count[chosen[place]])
        scores = keywords.of_passages[own] / top
        if meaning:
            scores = scores + _MEANING * meaning.standard(meaning.of_passages[own])
        passages[place] += scores.argmax()
    return Candidates(catalog, question, keywords, meaning, chosen, passages)


def nearness(dates: tuple[DateMention, ...], moments: Ints) -> Floats:
    """1 inside any of the periods, and falling away outside them."""
    days = np.full(len(moments), np.inf, np.float32)
    for since, until in {(_seconds(date.since), _seconds(date.until)) for date in dates}:
        early = (since - moments).astype(np.float32) / (_DAY * _DAYS_BEFORE)
        late = (moments - until).astype(np.float32) / (_DAY * _DAYS_AFTER)
        days = np.minimum(days, np.maximum(early, late))
    return np.exp(-np.clip(days, 0, 30))


def within(dates: tuple[DateMention, ...], moments: Ints) -> Mask:
    """Whether each moment is in a period that the query asks for, "before" and "since" considered."""
    inside, bounded = np.zeros(len(moments), bool), None
    for date in dates:
        is_later, is_earlier = moments >= _seconds(date.since), moments < _seconds(date.until)
        if date.bound is None:
            inside |= is_later & is_earlier
        else:
            side = is_later if date.bound in ("after", "since") else is_earlier
            bounded = side if bounded is None else bounded & side
    return inside if bounded is None else inside | bounded


def _seconds(moment: datetime) -> int:
    return int(moment.timestamp())
