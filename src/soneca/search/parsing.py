"""Parses a query for whom it names, when it means and which words it looks for. None of it is syntax."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from soneca.language.dates import DateMention, find_dates
from soneca.language.glossary import with_stand_ins
from soneca.language.terms import STOP_WORDS, fold, terms

_HEAD, _TAIL = 1200, 400  # Characters. What is asked about a long paste stands before it or after it.
_MOST_TERMS = 64
_SHORTEST_NICKNAME = 3
_WORD = re.compile(r"([^\W\d_]+)(?:['’]s\b)?")
_WHOLE_WORD = re.compile(rf"(?<![\w./@-]){_WORD.pattern}(?![\w/@-]|\.\w)")
_ROLES = frozenset({"user", "usuario", "assistant", "assistente", "agent", "agente", "system", "bot", "code"})

_GENERAL = frozenset(
    terms(
        """happen work talk discuss say do done make decide change thing stuff summary summarise summarize
        recap conversation session tell remind aconteceu trabalhamos trabalhei falamos conversamos
        discutimos fizemos decidimos mudou coisa gente resumo resume conversa sessão rolou lembra
        day back show take chat said discussion transcript dia volta mostra papo dito feito discussão"""
    )
)


@dataclass(frozen=True)
class ParsedQuery:
    text: str  # as it is embedded
    terms: Mapping[str, Mapping[str, float]]  # each with the terms that count for it, itself included
    speakers: tuple[int, ...]  # in the order that it names them
    dates: tuple[DateMention, ...]

    @property
    def is_only_about_time(self) -> bool:
        """As "what did we do yesterday?", which anything from that time helps to answer."""
        return bool(self.dates) and not self.terms


def shorten(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]}\n{text[-_TAIL:]}"


def parse_query(text: str, speakers: Mapping[str, int], now: datetime, latest: datetime) -> ParsedQuery:
    """`latest` is the time of the newest turn: "in March" may also mean the March before that."""
    text = shorten(text)
    dates = find_dates(text, now, past=True)
    if dates and latest < now:
        dates += (date for date in find_dates(text, latest, past=True) if not date.relative)
    # A speaker's name says who spoke. As a word, it finds the turns where the other one says hello.
    named, spans = _speakers_in(text, speakers)
    subject = _without(text, spans)
    # A turn that said "yesterday" meant another day.
    wanted = terms(_without(text, spans + [(date.start, date.end) for date in dates if date.relative]))
    if dates and _GENERAL.issuperset(terms(_without(text, spans + [(d.start, d.end) for d in dates]))):
        wanted = []
    if not wanted and not dates:
        subject, wanted = text, terms(text)
    distinct = list(dict.fromkeys(wanted))
    if len(distinct) > _MOST_TERMS:
        distinct = distinct[: _MOST_TERMS // 2] + distinct[-_MOST_TERMS // 2 :]
    return ParsedQuery(subject or text, with_stand_ins(distinct), named, tuple(dates))


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(text[position:start].rstrip(" "))
        position = max(position, end)
    return "".join((*kept, text[position:])).strip()


def _speakers_in(text: str, speakers: Mapping[str, int]) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
    parts: dict[str, list[int]] = {}
    for name, code in speakers.items():
        for part in _parts_of(name):
            parts.setdefault(part, []).append(code)
    named, spans = [], []
    for match in _WHOLE_WORD.finditer(text) if parts else ():
        word, is_capitalised = fold(match[1]), match[1][0].isupper()
        if word in STOP_WORDS and not (is_capitalised and match.start()):  # Will, or "will"?
            continue
        if word in parts:
            named += parts[word]
            spans.append(match.span())
        elif is_capitalised and match.start() and len(word) >= _SHORTEST_NICKNAME:
            named += (code for part in parts if part.startswith(word) for code in parts[part])
    return tuple(dict.fromkeys(named)), spans


@lru_cache(4096)
def _parts_of(name: str) -> tuple[str, ...]:
    words = [fold(word) for word in _WORD.findall(name)]
    particles = STOP_WORDS if len(words) > 1 else ()
    return tuple(word for word in words if len(word) > 1 and word not in _ROLES and word not in particles)
