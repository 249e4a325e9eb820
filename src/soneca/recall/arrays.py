"""The kinds of array that recall works with."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

TINY = 1e-9


def best(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores above minus infinity, highest first. Later ones win a tie."""
    floor = -np.inf
    if len(scores) > count:
        # The best of a sample bound the best of all, and comparing is far cheaper than partitioning.
        sample = scores[:: max(1, len(scores) // (count * 32))]
        floor = np.partition(sample, -count)[-count]
    above = np.flatnonzero(scores >= floor if floor > -np.inf else scores > floor)[::-1]
    return above[np.argsort(-scores[above], kind="stable")[:count]]


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + np.float32(TINY))
    return scaled
