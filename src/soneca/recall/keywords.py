"""BM25 of passages, turns and windows of turns, all from the same postings."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from soneca.recall.arrays import TINY, Floats, Ints
from soneca.recall.catalog import Catalog
from soneca.store.transaction import Tx

_SATURATION = 1.2
_LENGTH_PULL = 0.75
_PASSAGE_LENGTH_PULL = 0.5  # Lower, since a short passage is more often a remark than a dense answer.
_PRIOR_ENTRIES = 20  # Among three notes, a word that is in all of them is not yet a common word.


class Postings(NamedTuple):
    """Where one term is, in order, and how often."""

    places: Ints
    counts: Floats


_NOWHERE = Postings(np.zeros(0, np.int64), np.zeros(0, np.float32))


def postings_of(tx: Tx, catalog: Catalog, counted: Mapping[str, float]) -> Postings:
    """The passages that hold any of these terms, each occurrence counting as its term's weight."""
    parts = [
        (found, weight) for term, weight in counted.items() if len(found := catalog.occurrences(tx, term))
    ]
    if not parts:
        return _NOWHERE
    passages = np.concatenate([places for places, _ in parts])
    counts = np.repeat([weight for _, weight in parts], [len(places) for places, _ in parts])
    order = np.argsort(passages, kind="stable") if len(parts) > 1 else slice(None)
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
        places = np.concatenate([_NOWHERE.places, *(p.places for p in postings)])
        counts = np.concatenate([_NOWHERE.counts, *(p.counts for p in postings)])
        term = np.repeat(np.arange(len(postings)), np.array([len(p.places) for p in postings], np.int64))
        lengths, among = catalog.passages.terms, len(catalog.passages.terms)
        rarity = _rarity(np.bincount(term, np.minimum(counts, 1)).astype(np.float32), among)
        scores = rarity[term] * _saturated(
            counts, lengths[places] / catalog.usual_passage_terms, _PASSAGE_LENGTH_PULL
        )
        self.of_passages = np.bincount(places, scores, among).astype(np.float32)
        self.of_entries = catalog.best_of_passages(self.of_passages)

    def counts(self, entries: Ints) -> Floats:
        """For each term, how often it occurs in each of the entries."""
        counts = np.zeros((len(self._postings), *entries.shape), np.float32)
        spread = np.zeros(len(self._catalog) + 1, np.float32)  # The last place is for `NOBODY`.
        for row, (places, found) in enumerate(self._postings):
            spread[places] = found
            counts[row] = spread[entries]
            spread[places] = 0
        return counts

    def bm25(self, counts: Floats, lengths: Floats) -> Floats:
        """Of stretches of text, given their counts of each term and their lengths over the usual one."""
        return self.rarity @ _saturated(counts, lengths, _LENGTH_PULL)

    def coverage(self, counts: Floats) -> Floats:
        return self.rarity @ np.minimum(counts, 1) / self.known


def _merged(places: Ints, counts: Floats) -> Postings:
    opens = np.ones(len(places), bool)
    opens[1:] = places[1:] != places[:-1]
    return Postings(places[opens], np.bincount(opens.cumsum() - 1, counts).astype(np.float32))


def _rarity(spread: Floats, among: int) -> Floats:
    return np.log((among + _PRIOR_ENTRIES + 1) / (spread + 0.5), dtype=np.float32)


def _saturated(counts: Floats, lengths: Floats, pull: float) -> Floats:
    return counts * (_SATURATION + 1) / (counts + _SATURATION * (1 - pull + pull * lengths))
