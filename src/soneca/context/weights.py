"""The fitted weights, which `benchmarks/fit_depth.py` writes, and the linear models that they make."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import exp
from operator import mul
from typing import Any

from soneca.context.signals import Signals


@dataclass(frozen=True)
class Meaning:
    """A prompt's vector, and the name of the embedder that made it."""

    model: str
    vector: Sequence[float]


def chances(question: str, signals: Signals, meaning: Meaning | None = None) -> list[float]:
    """The probability of each answer. Without the embedder that was fitted, the wording alone decides."""
    heads = _load(question)
    head = heads.get(meaning.model if meaning else "", heads["words"])
    scores = list(head["bias"])
    for name, value in signals.items():
        if value and name in head["signals"]:
            scores = [
                score + value * weight for score, weight in zip(scores, head["signals"][name], strict=True)
            ]
    if meaning and "vector" in head:
        scores = [
            score + sum(map(mul, meaning.vector, row))
            for score, row in zip(scores, head["vector"], strict=True)
        ]
    odds = [exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]


@cache
def _load(question: str) -> Mapping[str, Any]:
    heads: Mapping[str, Any] = json.loads(files(__package__).joinpath(f"{question}.json").read_bytes())
    return heads
