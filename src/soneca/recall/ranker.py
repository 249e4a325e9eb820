"""A small network that orders candidates, and a calibration that turns its scores into chances.

Both are data, in `weights.json`, which `benchmarks/fit_recall.py` writes.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from soneca.recall.arrays import TINY, Floats
from soneca.recall.features import Features

WEIGHTS = Path(__file__).with_name("weights.json")

Inputs = dict[str, float | Floats]  # one number for the whole search, or one for each candidate

_FURTHEST = 5  # Standard deviations. A memory unlike those it was fitted on must not throw the network.
_LEADERS = 5
_ABSOLUTE = ("coverage", "passage_absolute", "meaning_absolute", "meaning")
_OF_THE_QUERY = ("query_known", "query_terms", "query_matched", "query_hits", "memory_size")


@dataclass(frozen=True)
class Ranker:
    features: list[str]
    mean: Floats
    spread: Floats
    hidden: Floats  # a row for each feature
    bias: Floats
    output: Floats
    direct: Floats  # from the features straight to the score
    calibration: Mapping[str, float]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Ranker":
        arrays: dict[str, Any] = {
            name: np.array(data[name], np.float32)
            for name in ("mean", "spread", "hidden", "bias", "output", "direct")
        }
        return cls(features=data["features"], calibration=data["calibration"], **arrays)

    def inputs(self, features: Features) -> Floats:
        table = np.array([features[name] for name in self.features]).T
        return np.clip((table - self.mean) / self.spread, -_FURTHEST, _FURTHEST)

    def scores(self, features: Features) -> Floats:
        """They order one query's candidates, and mean nothing beside another's."""
        inputs = self.inputs(features)
        return np.maximum(inputs @ self.hidden + self.bias, 0) @ self.output + inputs @ self.direct

    def log_odds(self, features: Features) -> Floats:
        """That each candidate helps."""
        return weighed(self.calibration, calibration_inputs(self.scores(features), features))


@dataclass(frozen=True)
class Weights:
    keywords: Ranker  # for candidates with no vector
    hybrid: Ranker
    deep: Mapping[str, float]  # blends the first log-odds with the cross-encoder's


@cache
def shipped() -> Weights:
    data = json.loads(WEIGHTS.read_bytes())
    return Weights(Ranker.from_json(data["keywords"]), Ranker.from_json(data["hybrid"]), data["deep"])


def calibration_inputs(scores: Floats, features: Features) -> Inputs:
    """Only the score differs between candidates, so calibrating keeps their order.

    The rest says whether the memory holds anything on the query at all: some candidate always comes first.
    """
    leaders = np.argsort(-scores)[:_LEADERS]
    top = float(scores[leaders[0]])
    of_all = {
        "best_score": top,
        "rivals": math.log(np.exp(scores - top).sum()),
        **{name: float(features[name][0]) for name in _OF_THE_QUERY},
        **{f"best_{name}": float(features[name][leaders].max()) for name in _ABSOLUTE if name in features},
    }
    # In a small memory the best of a few stands out whatever is asked, so the same signs count otherwise.
    smallness = math.exp(-of_all["memory_size"] / 3)
    return {"one": 1.0, **of_all, **{f"small_{n}": v * smallness for n, v in of_all.items()}, "score": scores}


def deep_inputs(chances: Floats, cross_scores: Floats) -> Inputs:
    first = np.log(chances + TINY) - np.log(1 - chances + TINY)
    return {
        "one": 1.0,
        "best_first": float(first.max()),
        "best_cross": float(cross_scores.max()),
        "usual_cross": float(cross_scores.mean()),
        "first": first,
        "cross": cross_scores,
    }


def weighed(weights: Mapping[str, float], inputs: Inputs) -> Floats:
    return np.asarray(sum(weight * inputs[name] for name, weight in weights.items()), np.float32)


def chance(log_odds: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))
    return chances
