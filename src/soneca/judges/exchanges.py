"""Cuts a session into exchanges, and writes each as the tokens that the extractor reads and is trained on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from soneca.language.models.encoder import SEPARATOR, START, WordTokenizer
from soneca.model.turn import Form, Message, Role

_BREAK, _GAP = "¶", "…"
_WORD = re.compile(r"\S+|\n\s*")
_NOT_PROSE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|^[ \t]*\|[^\n]*", re.M | re.S)
_LONGEST_WORD = 8  # tokens
_CHARACTERS_READ = 6000  # at each end of a turn
# Tokens read from the start and from the end of each turn. They bound the cost of an exchange.
_OF_EARLIER, _OF_REPORT, _OF_ANSWER, _OF_PROMPT = (32, 0), (176, 64), (48, 64), (160, 64)


class Label(StrEnum):
    """What a stretch of words is, as `training/LABELS.md` defines. In the order of the model's outputs."""

    NOTHING = "nothing"
    ME = "me"
    HEALTH = "health"
    OTHER = "other"
    FACT = "fact"
    LIKE = "like"
    RULE = "rule"
    DECISION = "decision"
    TASK = "task"
    FIX_FACT = "fix-fact"
    ASK = "ask"
    FORGET = "forget"
    ACCEPTED = "accepted"
    CAUSE = "cause"
    FINDING = "finding"
    TOPIC = "topic"


OF_THE_ASSISTANT = frozenset({Label.ACCEPTED, Label.CAUSE, Label.FINDING})


class Exchange(NamedTuple):
    """A person's turn, the assistant's last turn before it, and the person's turn before that."""

    earlier: Message | None  # only context: its statements belong to the exchange before
    answer: Message | None
    prompt: Message | None  # None if nobody has replied to the answer


class Word(NamedTuple):
    turn: Message
    start: int
    end: int
    token: int  # the place of its first token
    stretch: int  # the same for words with nothing left out between them


@dataclass
class Window:
    ids: list[int] = field(default_factory=lambda: [START])
    words: list[Word] = field(default_factory=list)


def exchanges_in(messages: Sequence[Message]) -> Iterator[Exchange]:
    """Of the assistant's turns in a row only the last counts. The others narrate work under way."""
    earlier = answer = None
    for message in messages:
        if message.form is Form.SPEECH and message.role is Role.ASSISTANT:
            answer = message
        elif message.form is Form.SPEECH and message.role is Role.USER:
            yield Exchange(earlier, answer, message)
            earlier, answer = message, None
    if answer:
        yield Exchange(earlier, answer, None)


def window_of(exchange: Exchange, tokenize: WordTokenizer, *, at_work: bool = True) -> Window:
    """More is read of an agent `at_work` with tools, since its report may hold a finding."""
    window = Window()
    limits = _OF_EARLIER, _OF_REPORT if at_work else _OF_ANSWER, _OF_PROMPT
    for turn, (head, tail), mark in zip(exchange, limits, "BAU", strict=True):
        if turn:
            window.ids += tokenize([mark])[0]
            _add_turn(window, turn, tokenize, head, tail)
            window.ids.append(SEPARATOR)
    return window


def _add_turn(window: Window, turn: Message, tokenize: WordTokenizer, head: int, tail: int) -> None:
    pieces = list(_pieces(turn))
    tokens = [ids[:_LONGEST_WORD] for ids in tokenize([text for text, _, _ in pieces])]
    total, before, stretch = sum(map(len, tokens)), 0, len(window.ids)
    for (text, start, end), ids in zip(pieces, tokens, strict=True):
        is_read = before < head or before >= total - tail
        before += len(ids)
        if text == _GAP or not is_read:
            if stretch < len(window.ids) or not window.words:
                window.ids += tokenize([_GAP])[0]
            stretch = len(window.ids)
        elif ids:
            if text != _BREAK:
                window.words.append(Word(turn, start, end, len(window.ids), stretch))
            window.ids += ids


def _pieces(turn: Message) -> Iterator[tuple[str, int, int]]:
    """Words without Markdown's marks, and line breaks. Code, tables and pasted text are one gap each."""
    text = turn.text
    hidden = [*turn.pasted, *(found.span() for found in _NOT_PROSE.finditer(text)), (len(text), len(text))]
    if len(text) > 2 * _CHARACTERS_READ:
        hidden.append((_CHARACTERS_READ, len(text) - _CHARACTERS_READ))
    position = 0
    for start, end in sorted(hidden):
        for word in _WORD.finditer(text, position, start):
            if bare := _BREAK if word[0][0] == "\n" else word[0].replace("**", "").replace("`", "")[:80]:
                yield bare, *word.span()
        if end > max(start, position):
            yield _GAP, start, end
        position = max(position, end)
