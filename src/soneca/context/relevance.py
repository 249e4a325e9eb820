"""When to speak, and which hits bear on the prompt. Silence beats noise."""

from collections.abc import Sequence
from math import log
from statistics import fmean, median

from soneca.context.signals import Signals, named_in, read_grammar
from soneca.context.weights import Meaning, chances
from soneca.language.terms import terms
from soneca.model.item import EPISODIC, Status
from soneca.model.search import Hit

_LEADERS, _RUNNERS_UP = 3, 5
_LONG = 200  # characters
_MOST_OF = 0.6
# The chance of helping from which to speak. A statement costs a line, and a passage ten times as much.
_BAR_FOR_STATEMENTS, _BAR_FOR_PASSAGES = 0.25, 0.75
_OF_THE_PROMPT = """
    general social routine ours mine recalls decides asks_why asks_how orders orders_new question
    elliptical indefinite length brings_material
"""


def evidence(prompt: str, signals: Signals, hits: Sequence[Hit]) -> Signals:
    """How well the best hits match, beside what kind of prompt it is."""
    said = set(terms(prompt))
    held = [set(terms(hit.text)) for hit in hits[:_RUNNERS_UP]]
    shared = max(len(said & own) for own in held[:_LEADERS])
    named = [set(terms(prompt[entity.start : entity.end])) for entity in named_in(prompt)]
    settled = [
        len(said & own) / len(own)
        for hit, own in zip(hits[:_LEADERS], held, strict=False)
        if own and hit.status is Status.VALIDATED and hit.kind not in EPISODIC
    ]
    anywhere = set().union(*held)
    # The factors bring each figure near the range of the cues, since the fit penalises all weights alike.
    figures = {name: signals[name] for name in _OF_THE_PROMPT.split()} | {
        "best_score": _log_odds(hits[0].score) / 2,
        "mean_score": 3 * fmean(hit.score for hit in hits[:_RUNNERS_UP]),
        "best_bm25": 2 * max(hit.signals.bm25 for hit in hits[:_LEADERS]),
        "best_coverage": 2 * max(hit.signals.coverage for hit in hits[:_LEADERS]),
        "joint_coverage": 2 * len(said & anywhere) / max(1, len(said)),
        "shared_terms": log(1 + shared),
        "terms": log(1 + len(said)),
        "settled_share": 2 * max(settled, default=0.0),
        "names_shared": float(any(name <= held[0] for name in named)),
        "names_foreign": float(any(name.isdisjoint(anywhere) for name in named)),
        "few_hits": float(len(hits) <= _RUNNERS_UP),
    }
    if cosines := [hit.signals.cosine for hit in hits if hit.signals.cosine is not None]:
        figures["best_cosine"] = 10 * (max(cosines) - 0.7)
        figures["cosine_lead"] = 10 * (max(cosines) - median(cosines)) * (len(cosines) > _RUNNERS_UP)
    # Among long passages a shared word is chance, and among short notes it is evidence.
    long = share_of_passages(hits)
    return figures | {"long": long} | {f"long {name}": long * value for name, value in figures.items()}


def chance_of_helping(prompt: str, signals: Signals, hits: Sequence[Hit], meaning: Meaning | None) -> float:
    if not hits or signals["routine"]:
        return 0.0
    figures = evidence(prompt, signals, hits) | read_grammar(prompt)
    return chances("relevance", figures, meaning if hits[0].signals.cosine is not None else None)[1]


def is_plainly_about(prompt: str, signals: Signals, hit: Hit) -> bool:
    """Whether a short statement shares enough with the prompt to be served whatever the fitted odds.

    Those fall when many notes match alike, or on wordings unlike the cases they were fitted on.
    """
    if signals["general"] or not (hit.kind or len(hit.text) <= _LONG):
        return False
    said, own = set(terms(prompt)), set(terms(hit.text))
    shared = len(said & own)
    if hit.kind and 0 < shared == len(said):
        return True
    return shared >= 2 and (
        shared >= _MOST_OF * len(said) or (hit.kind is not None and shared >= len(own) / 2)
    )


def bar(hits: Sequence[Hit]) -> float:
    return _BAR_FOR_STATEMENTS + (_BAR_FOR_PASSAGES - _BAR_FOR_STATEMENTS) * share_of_passages(hits)


def share_of_passages(hits: Sequence[Hit]) -> float:
    return fmean(len(hit.text) > _LONG for hit in hits) if hits else 0.0


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.999)
    return log(chance / (1 - chance))
