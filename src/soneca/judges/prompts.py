"""Judges a prompt: its depth and intent, and whether what a search found would help it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from statistics import fmean, median

from soneca.judges.signals import PromptEmbedding, Signals, chances, named_in, read_grammar
from soneca.language.terms import terms
from soneca.model.item import EPISODIC, Status
from soneca.model.pack import Intent, Needs
from soneca.model.search import Hit

DIRECT, CONTINUITY, CONCEPTUAL, REPAIR, EXPLORATION = range(5)

# What the memory knows about the subject multiplies the odds of a depth. No labelled case comes with a
# stored graph, so these are set by judgement: enough to settle a close call, never to overturn a clear one.
_PULLS = {
    "was_choosing": (CONTINUITY, 3.0),
    "risk": (CONCEPTUAL, 0.3),
    "entities": (CONCEPTUAL, 0.3),
    "entity_distance": (CONCEPTUAL, 2.0),
    "contradicted_before": (REPAIR, 1.0),
}
# With no cue of exploring, a long request can still look like musing. D4 would cost it its evidence.
_UNCUED_BY_WORDS, _UNCUED_BY_MEANING = 0.15, 0.4
_SURELY_CONTESTS = 0.6  # The depth leans to D3, which is cheap; a false correction in the memory is not.


@dataclass(frozen=True, kw_only=True)
class DepthDecision:
    depth: int
    intent: Intent
    needs: Needs
    contests: bool  # the person disputes something, as opposed to merely touching on a retired claim


def decide_depth(signals: Signals, meaning: PromptEmbedding | None = None) -> DepthDecision:
    odds = chances("depth", signals, meaning)
    for name, (level, pull) in _PULLS.items():
        odds[level] *= 1 + pull * signals.get(name, 0)
    if not (signals.get("strong_exploration") or signals.get("conditional")):
        odds[EXPLORATION] *= _UNCUED_BY_MEANING if meaning else _UNCUED_BY_WORDS
    shares = [round(each / sum(odds), 3) for each in odds]
    worded = odds.index(max(odds))
    touches = bool(signals.get("touches_retired") or signals.get("touches_disputed"))
    return DepthDecision(
        depth=REPAIR if touches else worded,
        intent=_intent(worded, signals),
        contests=worded == REPAIR and (shares[REPAIR] >= _SURELY_CONTESTS or "strong_repair" in signals),
        needs=Needs(
            continuity=shares[CONTINUITY],
            depth=shares[CONCEPTUAL],
            repair=1.0 if touches else shares[REPAIR],
            exploration=shares[EXPLORATION],
        ),
    )


def update_request(reading: DepthDecision, signals: Signals) -> tuple[str, ...]:
    """What the coming turns are likely to hold, so that the compiler takes a plain wording for it."""
    expected = {
        "correction": reading.contests,
        "decision": (reading.intent is Intent.DECISION_MAKING and not signals["recalls"])
        or (signals.get("was_choosing") and not signals["question"] and not reading.contests),
        "task": signals["defers"] and not signals["asks"],
        "preference": signals["prefers"],
        "procedure": reading.intent is Intent.EXECUTION and signals["asks_how"] and signals["ours"],
    }
    return tuple(kind for kind, likely in expected.items() if likely)


def _intent(depth: int, signals: Signals) -> Intent:
    if depth == REPAIR:
        return Intent.ERROR_CORRECTION
    if depth == EXPLORATION:
        return Intent.NEW_TOPIC
    if signals["decides"] and (depth == CONCEPTUAL or signals["ours"]):
        return Intent.DECISION_MAKING
    if signals["asks_how"] and not (signals["relates"] or signals["recalls"] or signals["digs"]):
        return Intent.EXECUTION
    if depth == CONCEPTUAL:
        return Intent.DEEPENING
    if signals["orders"] and not (depth == CONTINUITY and (signals["anaphora"] or signals["resumes"])):
        return Intent.EXECUTION
    return Intent.FOLLOW_UP if depth == CONTINUITY else Intent.NEW_TOPIC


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


def chance_of_helping(
    prompt: str, signals: Signals, hits: Sequence[Hit], meaning: PromptEmbedding | None
) -> float:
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


def threshold_to_speak(hits: Sequence[Hit]) -> float:
    return _BAR_FOR_STATEMENTS + (_BAR_FOR_PASSAGES - _BAR_FOR_STATEMENTS) * share_of_passages(hits)


def share_of_passages(hits: Sequence[Hit]) -> float:
    return fmean(len(hit.text) > _LONG for hit in hits) if hits else 0.0


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.999)
    return log(chance / (1 - chance))
