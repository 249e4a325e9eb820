"""The kinds of array that recall works with."""

from inspect import get_annotations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

TINY = 1e-9

_TYPES = {Ints: np.int64, Floats: np.float32, Mask: np.bool_}


class Columns:
    """Arrays of one length, one for each annotation. They keep spare room, so growing costs what is added."""

    def __init__(self) -> None:
        self._length = 0
        self._room: dict[str, NDArray[Any]] = {
            name: np.zeros(0, _TYPES[kind]) for name, kind in get_annotations(type(self)).items()
        }
        vars(self).update(self._room)

    def __len__(self) -> int:
        return self._length

    def extend(self, count: int, /, **values: Any) -> None:
        """Add rows. A column that is not named gets zeros."""
        start, self._length = self._length, self._length + count
        for name, room in self._room.items():
            self._room[name] = room = with_room(room, start, self._length)
            room[start : self._length] = values.get(name, 0)
            setattr(self, name, room[: self._length])


def with_room(array: NDArray[Any], used: int, needed: int) -> NDArray[Any]:
    """The array, or a longer one with the same first rows. Pages take no memory until they are written."""
    if needed <= len(array):
        return array
    grown = np.empty((needed + needed // 2, *array.shape[1:]), array.dtype)
    grown[:used] = array[:used]
    return grown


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
