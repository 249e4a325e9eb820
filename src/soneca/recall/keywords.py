"""BM25 of passages, turns, windows of turns and sessions, all from the same postings."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from soneca.recall.arrays import TINY, Floats, Ints
from soneca.recall.catalog import Catalog
from soneca.store import postings
from soneca.store.transaction import Tx

_SATURATION = 1.2
_LENGTH_PULL = 0.75
_PASSAGE_LENGTH_PULL = 0.5  # Lower, since a short passage is more often a remark than a dense answer.
_PRIOR_ENTRIES = 20  # Among three notes, a word that is in all of them is not yet a common word.


class Postings(NamedTuple):
    """Where one term is, in order, and how often."""

    places: Ints
    counts: Floats


def postings_of(tx: Tx, catalog: Catalog, counted: Mapping[str, float]) -> Postings:
    """The passages that hold any of these terms, each occurrence counting as its term's weight."""
    places, weights = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
    for space, progress in catalog.spaces.items():
        for term, weight in counted.items() if len(progress.passages) else ():
            if found := postings.of(tx, space, term):
                places.append(progress.passages[np.fromstring(found, np.int64, sep=",")])
                weights.append(np.full(len(places[-1]), weight, np.float32))
    passages, counts = np.concatenate(places), np.concatenate(weights)
    order = np.argsort(passages, kind="stable") if len(places) > 2 else slice(None)
    return _merged(passages[order], counts[order])


class Keywords:
    def __init__(self, catalog: Catalog, postings: list[Postings]) -> None:
        self._catalog = catalog
        self._postings = [_merged(catalog.passages.entry[p.places], p.counts) for p in postings]
        spread = np.array([np.minimum(p.counts, 1).sum() for p in self._postings], np.float32)
        self.rarity = _rarity(spread, len(catalog))
        #: The weight of the whole query, and of the part of it that the memory has ever seen.
        self.whole = float(self.rarity.sum()) + TINY
        self.known = float(self.rarity[spread > 0].sum()) + TINY
        self.of_passages = np.zeros(len(catalog.passages.entry), np.float32)
        for places, counts in postings:
            lengths = catalog.passages.terms[places] / catalog.usual_passage_terms
            rarity = _rarity(np.minimum(counts, 1).sum(), len(self.of_passages))
            self.of_passages[places] += rarity * _saturated(counts, lengths, _PASSAGE_LENGTH_PULL)
        self.of_entries = catalog.best_of_passages(self.of_passages)

    def counts(self, entries: Ints) -> tuple[Floats, Floats]:
        """For each term and entry: how often it occurs there, and one over how many held it up to there."""
        counts = np.zeros((len(self._postings), *entries.shape), np.float32)
        freshness = np.zeros_like(counts)
        for row, (places, found) in enumerate(self._postings):
            if len(places):
                at = np.minimum(np.searchsorted(places, entries), len(places) - 1)
                holds = places[at] == entries
                counts[row], freshness[row] = found[at] * holds, holds / (at + 1)
        return counts, freshness

    def bm25(self, counts: Floats, lengths: Floats) -> Floats:
        """Of stretches of text, given their counts of each term and their lengths over the usual one."""
        return self.rarity @ _saturated(counts, lengths, _LENGTH_PULL)

    def coverage(self, counts: Floats) -> Floats:
        return self.rarity @ np.minimum(counts, 1) / self.known

    def of_sessions(self) -> Floats:
        entries, sizes = self._catalog.entries, self._catalog.session_terms
        scores, lengths = np.zeros(len(sizes), np.float32), sizes / (sizes.mean() + TINY)
        for places, found in self._postings:
            counts = np.bincount(entries.session[places], found * ~entries.is_item[places], len(sizes))
            rarity = _rarity(np.minimum(counts, 1).sum(), len(sizes), prior=0)
            scores += rarity * _saturated(counts, lengths, _LENGTH_PULL)
        return scores


def _merged(places: Ints, counts: Floats) -> Postings:
    opens = np.ones(len(places), bool)
    opens[1:] = places[1:] != places[:-1]
    return Postings(places[opens], np.bincount(opens.cumsum() - 1, counts).astype(np.float32))


def _rarity(spread: Floats, among: int, prior: int = _PRIOR_ENTRIES) -> Floats:
    return np.log((among + prior + 1) / (spread + 0.5), dtype=np.float32)


def _saturated(counts: Floats, lengths: Floats, pull: float) -> Floats:
    return counts * (_SATURATION + 1) / (counts + _SATURATION * (1 - pull + pull * lengths))
