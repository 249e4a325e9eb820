"""What the rest of Soneca needs from a model."""

from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from soneca.model.errors import Unavailable

#: A longer text is cut. Passages are shorter than this, unless they are mostly symbols.
MOST_TOKENS = 256


class Embedder(Hashable, Protocol):
    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        """One row of unit length for each text. `query` marks a question, as opposed to stored text."""


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """For each text, the log-odds that it answers the query."""


class ModelUnavailable(Unavailable):
    """A model cannot be fetched, read or reached. Whatever works without it should go on."""
