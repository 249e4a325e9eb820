"""One model's vectors for the passages of a catalog, as int8 rows that are scanned whole.

A scan of 100,000 takes a few milliseconds, so an approximate index would add nothing but misses.
"""

import numpy as np
from numpy.typing import NDArray

from soneca.host.locale import tr
from soneca.language.models import ModelUnavailable
from soneca.recall.arrays import Columns, Floats, Ints, with_room
from soneca.store import index
from soneca.store.database import damaged
from soneca.store.transaction import Tx

MISSING = -1


def quantise(rows: Floats) -> NDArray[np.int8]:
    """No scale is kept, since only the direction counts."""
    return np.asarray(np.rint(rows * (127 / np.abs(rows).max(axis=-1, keepdims=True))), np.int8)


class _Rows(Columns):
    of_passage: Ints


class Vectors:
    def __init__(self, model: str) -> None:
        self.model = model
        self.count = 0
        self._rows = _Rows()
        self._matrix = np.zeros((0, 0), np.int8)
        self._scales: Floats = np.zeros(0, np.float32)
        self._row_of: dict[int, int] = {}  # by digest
        self._waiting: dict[int, list[int]] = {}  # passages, by digest
        self._next: dict[int, int] = {}  # the number to read from, in each space

    @property
    def rows(self) -> Ints:
        """The row of each passage, or `MISSING`."""
        return self._rows.of_passage

    @property
    def waiting(self) -> int:
        """How many distinct texts have no vector."""
        return len(self._waiting)

    @property
    def pending(self) -> Ints:
        return np.flatnonzero(self.rows == MISSING)

    def refresh(self, tx: Tx, digests: Ints) -> None:
        for space in tx.spaces:
            for page in index.vectors_from(tx, space, self.model, self._next.get(space, 0)):
                self._append([row[1] for row in page], [row[2] for row in page], expected=len(digests))
                self._next[space] = page[-1][0] + 1
        known = len(self.rows)
        if len(digests) > known:
            rows = [self._row_of.get(digest, MISSING) for digest in digests[known:].tolist()]
            self._rows.extend(len(rows), of_passage=rows)
            for passage in (known + np.flatnonzero(self.rows[known:] == MISSING)).tolist():
                self._waiting.setdefault(int(digests[passage]), []).append(passage)

    def check(self, vector: Floats) -> None:
        """An endpoint can come to serve another model under the same name."""
        if self.count and len(vector) != self._matrix.shape[1]:
            raise ModelUnavailable(
                cause=tr(
                    f"{self.model} now gives vectors of another size than those that are stored.",
                    f"{self.model} agora gera vetores de tamanho diferente dos que estão guardados.",
                ),
                remedy=tr(
                    "Set `search.embedder` to the name of the model that is really served.",
                    "Defina `search.embedder` com o nome do modelo que é de fato servido.",
                ),
            )

    def cosines(self, vector: Floats) -> Floats:
        """With the vector of each row."""
        import simsimd

        query = quantise(vector[None])
        products = simsimd.cdist(query, self._matrix[: self.count], metric="dot", out_dtype="float32")
        cosines: Floats = np.asarray(products)[0] * self._scales[: self.count]
        return cosines / np.linalg.norm(query.astype(np.float32))

    def at(self, rows: Ints) -> Floats:
        return self._matrix[rows] * self._scales[rows, None]

    def _append(self, digests: list[int], blobs: list[bytes], expected: int) -> None:
        if set(map(len, blobs)) != {self._matrix.shape[1] if self.count else len(blobs[0])}:
            fault = tr("its vectors differ in size", "seus vetores diferem em tamanho")
            raise damaged(tr("The index", "O índice"), fault)
        new = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1)
        end = self.count + len(new)
        # Room for all at once, since growing would hold two copies for a moment.
        self._matrix = with_room(self._matrix if self.count else new[:0], self.count, max(end, expected))
        self._scales = with_room(self._scales, self.count, end)
        self._matrix[self.count : end] = new
        floats = new.astype(np.float32)
        self._scales[self.count : end] = 1 / np.sqrt(np.einsum("ij,ij->i", floats, floats))
        for row, digest in enumerate(digests, self.count):
            self._row_of[digest] = row
            if digest in self._waiting:
                self.rows[self._waiting.pop(digest)] = row
        self.count = end
