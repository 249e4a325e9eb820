"""How near each passage is to the query in meaning, on a scale that does not depend on the embedder."""

import numpy as np

from soneca.recall.arrays import Floats, Ints, unit
from soneca.recall.catalog import Catalog
from soneca.recall.vectors import MISSING, Vectors

_SAMPLE = 4096  # Enough to know the mean and the spread.


class Meaning:
    """`background` holds the vectors of unrelated sentences, which steady the scale of a small memory."""

    def __init__(self, catalog: Catalog, vectors: Vectors, query: Floats, background: Floats) -> None:
        self._catalog, self._vectors, self._query = catalog, vectors, query
        by_row = vectors.cosines(query)
        # The last place is the one that `MISSING` points to.
        self.of_passages = np.append(by_row, np.float32(-1))[vectors.rows]
        self.cosines = catalog.best_of_passages(self.of_passages)
        self.embedded = self.cosines > -1
        sample = self.cosines[:: 1 + len(catalog) // _SAMPLE]
        sample = np.concatenate((sample[sample > -1], background @ query))
        self._mean, self._spread = sample.mean(), max(sample.std(), np.float32(1e-3))
        #: In standard deviations above the usual; 0 for an entry that has no vector yet.
        self.of_entries = self.standard(self.cosines)
        self._origin = background.mean(axis=0)
        self._centre = (vectors.total + background.sum(axis=0)) / (vectors.count + len(background))

    def standard(self, cosines: Floats) -> Floats:
        return (cosines - self._mean) / self._spread * (cosines > -1)

    def signals(self, entries: Ints, passages: Ints, promise: Floats) -> dict[str, Floats]:
        """Of the candidates, given the best passage of each and how promising it looked at first."""
        rows = self._vectors.rows[passages]
        vectors = np.where((rows == MISSING)[:, None], self._centre, self._vectors.at(rows))
        # Every text shares much of its vector with every other. What is left tells them apart.
        centred = unit(vectors - self._centre)
        leaders = np.argsort(-promise, kind="stable")[:5]
        agreement = centred @ unit(np.exp(2 * (promise[leaders] - promise.max())) @ centred[leaders])
        return {
            "meaning_absolute": unit(vectors - self._origin) @ unit(self._query - self._origin),
            "meaning_centred": _standard(centred @ unit(self._query - self._centre)),
            "meaning_agreement": _standard(agreement),
            "meaning_typical": _standard(vectors @ self._centre),
            "meaning_opening": self.standard(self.of_passages[self._catalog.entries.first[entries]]),
        }


def _standard(values: Floats) -> Floats:
    standard: Floats = (values - values.mean()) / (values.std() + 0.01)
    return standard
