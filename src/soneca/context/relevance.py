"""When to speak, and which hits bear on the prompt. Silence beats noise."""

from collections.abc import Sequence

from soneca.context.signals import Signals
from soneca.context.weights import Meaning
from soneca.model.search import Hit


def chance_of_helping(signals: Signals, hits: Sequence[Hit], meaning: Meaning | None) -> float:
    return hits[0].score if hits else 0.0
