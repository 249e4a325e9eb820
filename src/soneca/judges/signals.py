"""Reads a prompt into named figures from 0 to 1, and applies the linear models fitted on them."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from math import exp, log
from operator import mul
from typing import Any, NamedTuple

from soneca.language.cues import Phrases, Words
from soneca.language.entities import Entity, entities_in
from soneca.language.terms import STOP_WORDS, language_of, terms

Signals = dict[str, float]

_HEAD, _TAIL = 700, 300
_LONG_PROMPT = 30  # words
_QUOTED = re.compile(r"```.*?(?:```|\Z)|\"[^\"\n]{12,}\"|“[^”\n]{12,}”", re.DOTALL)
_CODE = re.compile(r"[{};=]|\w\(|\b[A-Z]{4,} .*\b[A-Z]{4,}\b|\w+Error\b")
_VALUE = re.compile(r"\d+")


class _Cue(NamedTuple):
    phrases: Phrases
    strong: str | None
    unless: str | None
    signal: bool


def says(cue: str, text: str) -> bool:
    """Whether the text holds a phrase from one table of `cues.toml`."""
    return _cues()[cue].phrases.occurs(Words(text))


def affirmed(statement: str) -> str:
    """A statement without what it rules out or leaves behind."""
    words = Words(statement)
    for match in reversed(list(_cues()["rules_out"].phrases.matches(words))):
        statement = statement[: match.start] + statement[match.end :]
    return statement


@lru_cache(64)
def named_in(text: str) -> tuple[Entity, ...]:
    """Several steps ask this of the same prompt."""
    return tuple(entities_in(text))


def truncate_prompt(prompt: str) -> str:
    """A long prompt is mostly pasted matter; the request stands before it or after it."""
    prompt = prompt.strip()
    return prompt if len(prompt) <= _HEAD + _TAIL else f"{prompt[:_HEAD]}\n{prompt[-_TAIL:]}"


def read_signals(prompt: str, recent: Sequence[tuple[str, str]]) -> Signals:
    """`recent` is the role and text of the session's last turns, oldest first."""
    return _read_alone(prompt) | _against(prompt, recent)


@lru_cache(8)
def _read_alone(prompt: str) -> Signals:
    # Cues inside quoted text or code are not the speaker's own.
    words = Words(_QUOTED.sub(" ", prompt))
    signals = {name: float(cue.phrases.occurs(words)) for name, cue in _cues().items() if cue.signal}
    signals |= {name: 0.0 for name, cue in _cues().items() if cue.unless and signals[cue.unless]}
    signals |= {f"strong_{cue.strong}": 1.0 for name, cue in _cues().items() if cue.strong and signals[name]}
    if "a" in words.words and language_of(prompt) == "en":  # In Portuguese it is the definite article.
        signals["indefinite"] = 1.0
    return signals | _shape(prompt, words, signals)


def read_grammar(prompt: str) -> Signals:
    """The prompt's function words and the first of them. They show its mood, whatever its subject."""
    words = Words(_QUOTED.sub(" ", prompt)).words
    opening = {f"^{word}": 1.0 for word in words[:1] if word in STOP_WORDS}
    return opening | {f"_{word}": 1.0 for word in words if word in STOP_WORDS}


@cache
def _cues() -> dict[str, _Cue]:
    tables = tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8"))
    return {
        name: _Cue(
            Phrases(en=tuple(table["en"]), pt=tuple(table["pt"])),
            table.get("strong"),
            table.get("unless"),
            table.get("signal", True),
        )
        for name, table in tables.items()
    }


@cache
def _routine_terms() -> frozenset[str]:
    return frozenset(terms(files(__package__).joinpath("routine.txt").read_text("utf-8")))


def _shape(prompt: str, words: Words, cues: Signals) -> Signals:
    length = len(prompt.split())
    asks = "?" in words.words or cues["asks"] or cues["asks_why"]
    inquires = cues["asks_how"] or cues["decides"] or (asks and not (cues["orders"] or cues["social"]))
    return {
        "length": min(1.0, log(1 + length) / log(1 + _LONG_PROMPT)),
        "elliptical": float(length <= 4),
        "question": float(asks),
        "statement": float(not asks and not cues["orders"] and length > 2),
        "brings_material": float(bool(_QUOTED.search(prompt) or _CODE.search(prompt))),
        "routine": float(not inquires and set(terms(prompt)) <= _routine_terms()),
        "why_ours": cues["asks_why"] * max(cues["ours"], cues["mine"], cues["anaphora"], cues["recalls"]),
        "orders_new": cues["orders"] * cues["indefinite"] * (1 - cues["anaphora"]),
    }


def _against(prompt: str, recent: Sequence[tuple[str, str]]) -> Signals:
    if not recent:
        return {"first_turn": 1.0, "novelty": 1.0}
    said = set(terms(prompt))
    before = {term for _, text in recent for term in terms(truncate_prompt(text))}
    reply = next((truncate_prompt(text) for role, text in reversed(recent) if role == "assistant"), "")
    request = next((truncate_prompt(text) for role, text in reversed(recent) if role == "user"), "")
    answered = "?" in request or says("asks", request[:20])
    numbers, given = set(_VALUE.findall(prompt)), set(_VALUE.findall(reply))
    return {
        "novelty": len(said - before) / len(said) if said else 0.0,
        "echoes": float(bool(said & before)),
        "was_asked": float(reply.rstrip().endswith("?")),
        "was_answered": float(answered and not reply.rstrip().endswith("?")),
        "was_choosing": float(says("decides", request) and not says("recalls", request)),
        "other_number": float(bool(given and numbers - given)),
    }


@dataclass(frozen=True)
class PromptEmbedding:
    """A prompt's vector, and the name of the embedder that made it."""

    model: str
    vector: Sequence[float]


def chances(question: str, signals: Signals, meaning: PromptEmbedding | None = None) -> list[float]:
    """The probability of each answer. Without the embedder that was fitted, the wording alone decides."""
    heads = _load(question)
    head = heads.get(meaning.model if meaning else "", heads["words"])
    return chances_by(head, signals, meaning.vector if meaning else None)


def chances_by(head: Mapping[str, Any], signals: Signals, vector: Sequence[float] | None) -> list[float]:
    scores = list(head["bias"])
    for name, value in signals.items():
        if value and name in head["signals"]:
            scores = [
                score + value * weight for score, weight in zip(scores, head["signals"][name], strict=True)
            ]
    if vector is not None and "vector" in head:
        scores = [
            score + sum(map(mul, vector, row)) for score, row in zip(scores, head["vector"], strict=True)
        ]
    odds = [exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]


@cache
def _load(question: str) -> Mapping[str, Any]:
    heads: Mapping[str, Any] = json.loads(files(__package__).joinpath(f"{question}.json").read_bytes())
    return heads
