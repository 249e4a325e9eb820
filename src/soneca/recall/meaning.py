"""How near each passage is to the query in meaning, on a scale that does not depend on the embedder."""

import numpy as np

from soneca.recall.arrays import Floats, Ints, unit
from soneca.recall.catalog import Catalog
from soneca.recall.vectors import MISSING, Vectors

_SAMPLE = 4096  # Enough to know the mean and the spread.


class Meaning:
    """`background` holds the vectors of unrelated sentences, which steady the scale of a small memory."""

    def __init__(self, catalog: Catalog, vectors: Vectors, query: Floats, background: Floats) -> None:
        self._vectors, self._query = vectors, query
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

    def standard(self, cosines: Floats) -> Floats:
        return np.asarray((cosines - self._mean) / self._spread * (cosines > -1), np.float32)

    def absolute(self, passages: Ints) -> Floats:
        """The cosine once what all texts share is taken out: near 0 if unrelated, whatever else is stored."""
        rows = self._vectors.rows[passages]
        cosines = unit(self._vectors.at(rows) - self._origin) @ unit(self._query - self._origin)
        return np.where(rows == MISSING, np.float32(0), cosines)
