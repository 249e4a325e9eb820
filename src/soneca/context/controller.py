"""The depth controller: from a prompt's signals to its needs, depth and intent. It fetches nothing."""

from dataclasses import dataclass

from soneca.context.signals import Signals
from soneca.context.weights import Meaning, chances
from soneca.model.pack import Intent, Needs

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
class Reading:
    depth: int
    intent: Intent
    needs: Needs
    contests: bool  # the person disputes something, as opposed to merely touching on a retired claim


def decide(signals: Signals, meaning: Meaning | None = None) -> Reading:
    odds = chances("depth", signals, meaning)
    for name, (level, pull) in _PULLS.items():
        odds[level] *= 1 + pull * signals.get(name, 0)
    if not (signals.get("strong_exploration") or signals.get("conditional")):
        odds[EXPLORATION] *= _UNCUED_BY_MEANING if meaning else _UNCUED_BY_WORDS
    shares = [round(each / sum(odds), 3) for each in odds]
    worded = odds.index(max(odds))
    touches = bool(signals.get("touches_retired") or signals.get("touches_disputed"))
    return Reading(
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


def update_request(reading: Reading, signals: Signals) -> tuple[str, ...]:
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
