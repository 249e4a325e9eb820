"""The small classifier over a comparison's features. `benchmarks/fit_relation.py` fits its weights."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

WEIGHTS = Path(__file__).with_name("weights.json")


class Odds(NamedTuple):
    independent: float
    replaces: float
    same: float


@dataclass(frozen=True)
class Network:
    """One hidden layer, in plain Python: importing numpy would cost more than a thousand verdicts."""

    hidden: Mapping[str, Sequence[float]]  # a row for each feature, and one named "bias"
    output: Sequence[Sequence[float]]  # a row for each field of `Odds`, with its bias last

    def odds(self, features: Mapping[str, float]) -> Odds:
        rows = [self.hidden["bias"]]
        for name, value in features.items():
            if row := self.hidden.get(name):
                rows.append(row if value == 1 else [value * weight for weight in row])
        units = [*(max(0.0, sum(column)) for column in zip(*rows, strict=True)), 1.0]
        scores = [math.exp(sum(map(float.__mul__, units, row))) for row in self.output]
        return Odds(*(score / sum(scores) for score in scores))


@cache
def network() -> Network:
    return Network(**json.loads(WEIGHTS.read_text(encoding="utf-8")))
