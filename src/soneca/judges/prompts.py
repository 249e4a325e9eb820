"""Judges a prompt: its depth and intent, what it is for, and whether what a search found would help it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import log
from statistics import fmean

from soneca.judges.signals import PromptEmbedding, Signals, chances, named_in, read_grammar, read_signals
from soneca.language.terms import terms
from soneca.model.item import Status
from soneca.model.pack import Intent, Needs
from soneca.model.search import Hit
from soneca.model.turn import Role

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
    """What the coming turns are likely to hold. Where it is a decision, the rules take "use X for Y"."""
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


_SURELY_OBJECTS = 0.9


@lru_cache(1024)
def objects_to(reply: str, answer: str) -> bool:
    """Whether a person's answer disputes the reply before it."""
    signals = read_signals(answer, [("assistant", reply)])
    reading = decide_depth(signals | read_grammar(answer))
    return reading.contests and (reading.needs.repair >= _SURELY_OBJECTS or "strong_repair" in signals)


#: What a prompt is for: a question put to the memory, a request that anyone could make, or work in hand.
QUESTION, GENERAL, WORK = range(3)

_LEADERS, _RUNNERS_UP, _READ = 3, 5, 12  # hits
_LONG = 200  # characters
_BAR_ASKED, _BAR_UNASKED = 0.5, 0.38
_HARDLY_WORK, _SURELY_ANSWERED = 0.12, 0.7
# As a memory grows, something in it matches every prompt. So an order must also stand out among the last.
_FEWEST_ORDERS, _ONE_IN, _HIGHEST_BAR = 40, 8, 0.6


@dataclass(frozen=True)
class Matches:
    """What a search found for a prompt, best first."""

    new: Sequence[Hit]
    known: Sequence[Hit]  # what the model already has: its own session, the brief and earlier packs


@dataclass(frozen=True)
class Verdict:
    chance: float  # that what is new helps
    speaks: bool
    is_answer: bool = True  # to a question, as opposed to a remark on an order


def wording(prompt: str) -> Signals:
    """What the prompt's purpose is read from, beside its vector."""
    return read_signals(prompt, []) | read_grammar(prompt)


def evidence(
    prompt: str, signals: Signals, matches: Matches, purpose: Sequence[float], follows_up: float
) -> Signals:
    """How well the best new hits match. Of the wording there are only a few figures, none of them a word."""
    hits, said = matches.new[:_READ], set(terms(prompt))
    held = [set(terms(hit.text)) for hit in hits[:_RUNNERS_UP]]
    leaders = [(hit, own) for hit, own in zip(hits[:_LEADERS], held, strict=False) if own]
    named = [set(terms(prompt[entity.start : entity.end])) for entity in named_in(prompt)]
    new, known = (sum(hit.score for hit in each) for each in (matches.new, matches.known))
    shared = max((len(said & own) for _, own in leaders), default=0)
    long = fmean(len(hit.text) > _LONG for hit in hits)
    figures = {
        "best_score": _log_odds(hits[0].score),
        # Work goes on from what the agent has. A question is owed the rest of its answer.
        "known_share": (1 - purpose[QUESTION]) * known / (known + new) if known else 0.0,
        "best_coverage": max(hit.signals.coverage for hit in hits[:_LEADERS]),
        "best_cosine": max(hit.signals.cosine or 0.0 for hit in hits),
        "shared_terms": log(1 + shared),
        "terms": log(1 + len(said)),
        "share_of_item": max(
            (len(said & own) / len(own) for hit, own in leaders if hit.status is Status.VALIDATED), default=0
        ),
        "share_of_prompt": (1 - long) * shared / max(1, len(said)),
        "names_foreign": float(any(name.isdisjoint(set().union(*held)) for name in named)),
        "orders_with_item": purpose[WORK]
        * any(name <= own for hit, own in leaders if hit.status is Status.VALIDATED for name in named),
        "names_speaker": float(any(_names_speaker(said, hit) for hit in hits)),
        "for_anyone": _log_odds(purpose[GENERAL]),
        "for_the_memory": purpose[QUESTION],
        "first_person": max(signals["mine"], signals["ours"]),
        "follows_up": follows_up,
        # Work in hand, named in few words, is whatever the last turns were about.
        "leans_on_session": purpose[WORK] * ("first_turn" not in signals) / max(1, len(said)),
        "recalls": signals["recalls"],
        "general": signals["general"],
        "long": long,
    }
    # Among long passages a shared word is chance, and among short notes it is evidence.
    return figures | {f"long {name}": long * figures[name] for name in ("shared_terms", "for_anyone")}


def _names_speaker(said: set[str], hit: Hit) -> bool:
    is_named = hit.kind is None and hit.author not in tuple(Role)
    return is_named and not said.isdisjoint(terms(hit.author))


def chance_of_following_up(prompt: str, signals: Signals, meaning: PromptEmbedding | None) -> float:
    return chances("depth", signals | read_grammar(prompt), meaning)[CONTINUITY]


def judge_matches(
    prompt: str,
    signals: Signals,
    matches: Matches,
    meaning: PromptEmbedding | None,
    earlier: Sequence[float] | None,
) -> Verdict:
    """`earlier` is None if the memory was asked. For a hook, it is the chances of the last orders."""
    if not matches.new:
        return Verdict(0.0, False)
    purpose = chances("purpose", wording(prompt), meaning)
    figures = evidence(prompt, signals, matches, purpose, chance_of_following_up(prompt, signals, meaning))
    measured = meaning if figures["best_cosine"] else None
    asked = chances("relevance", figures, measured)[1]
    return verdict_of(purpose, asked, chances("unasked", figures, measured)[1], earlier)


def verdict_of(
    purpose: Sequence[float], asked: float, unasked: float, earlier: Sequence[float] | None
) -> Verdict:
    """A question gets its answer, whoever it was put to. An order gets a remark only if that is likely."""
    is_question = purpose[WORK] <= _HARDLY_WORK and purpose[QUESTION] > purpose[GENERAL]
    if earlier is None or (is_question and asked >= _SURELY_ANSWERED):
        return Verdict(asked, asked >= _BAR_ASKED)
    usual = sorted(earlier)[-len(earlier) // _ONE_IN] if len(earlier) >= _FEWEST_ORDERS else 0.0
    bar = max(_BAR_UNASKED, min(usual, _HIGHEST_BAR))
    return Verdict(unasked, asked >= _BAR_ASKED and unasked >= bar, is_answer=False)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.999)
    return log(chance / (1 - chance))
