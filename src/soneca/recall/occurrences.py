"""Where each term occurs in one space, kept between searches.

Reading a common term from the store is most of a search in a large memory, so after a write only
the new passages are read. A rare term is cheaper to read again.
"""

import numpy as np
from numpy.typing import NDArray

from soneca.store import postings
from soneca.store.transaction import Tx

_KEPT_TERMS = 4096
_COMMON = 256  # occurrences
_FEW_PASSAGES = 2000


class Occurrences:
    def __init__(self, space: int) -> None:
        self._space = space
        self._kept: dict[str, NDArray[np.int32]] = {}

    def of(self, tx: Tx, term: str, *, keep: bool) -> NDArray[np.int32]:
        """The store's number for the passage of each occurrence, in order."""
        if (found := self._kept.get(term)) is None:
            found = np.fromstring(postings.of(tx, self._space, term), np.int32, sep=",")
            if keep and len(self._kept) >= _KEPT_TERMS:
                self._forget_the_rare()
            if keep and len(self._kept) < _KEPT_TERMS:
                self._kept[term] = found
        return found

    def follow(self, tx: Tx, new: range) -> None:
        """Take in the passages that were added since the last call."""
        if len(new) > _FEW_PASSAGES:
            self._kept = {}
        elif new:
            self._forget_the_rare()
            for term, numbers in postings.since(tx, self._space, new.start, self._kept.keys()).items():
                self._kept[term] = np.append(self._kept[term], np.array(numbers, np.int32))

    def _forget_the_rare(self) -> None:
        self._kept = {term: found for term, found in self._kept.items() if len(found) >= _COMMON}
