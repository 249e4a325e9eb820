"""Everyday words of both languages, grouped by meaning, so that two wordings can be compared.

In the text files beside this one, `[role]` or `[role slot]` opens a section. A meaning ends at `;` or at
the end of its line, and lists its English words, then `|`, then its Portuguese ones. `_` joins a phrase.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from soneca.language.terms import Language, terms

LONGEST_PHRASE = 3
_FILES = ("choices.txt", "verbs.txt", "topics.txt")
_SHORTEST_STEM = 4


class Role(StrEnum):
    FILLER = "filler"
    LINK = "link"  # a verb that only joins subject and value: "is", "uses"
    ONE = "one"  # a verb that takes one value at a time: "lives in"
    MANY = "many"  # a verb that takes several: "likes"
    FRAME = "frame"  # a noun that says little alone: "service"
    TOPIC = "topic"
    SCOPE = "scope"  # says where a statement holds: "staging", "my sister"
    VALUE = "value"  # excludes the other values of its slot: "Monday"


@dataclass(frozen=True)
class Meaning:
    role: Role
    slot: str
    words: tuple[str, ...]  # the first stands for them all
    heads: tuple[str, ...]  # the first of each language


@dataclass(frozen=True)
class Vocabulary:
    by_word: Mapping[str, Meaning]
    by_stem: Mapping[str, Meaning]
    languages: Mapping[str, Language]

    def meaning_of(self, word: str) -> Meaning | None:
        return self.by_word.get(word) or self.by_stem.get(stem_of(word))


def stem_of(word: str) -> str:
    return next(reversed(terms(word)), word)


@cache
def vocabulary() -> Vocabulary:
    by_word: dict[str, Meaning] = {}
    by_stem: dict[str, Meaning] = {}
    languages: dict[str, Language] = {}
    for role, slot, english, portuguese in _lines():
        meaning = Meaning(role, slot, (*english, *portuguese), (*english[:1], *portuguese[:1]))
        languages |= dict.fromkeys(portuguese, "pt")
        for word in meaning.words:
            by_word.setdefault(word, meaning)
            inflects = role in (Role.ONE, Role.MANY, Role.FRAME, Role.TOPIC) and word.isalpha()
            if inflects and len(stem := stem_of(word)) >= _SHORTEST_STEM:
                by_stem.setdefault(stem, meaning)
    return Vocabulary(by_word, by_stem, languages)


def _lines() -> Iterator[tuple[Role, str, list[str], list[str]]]:
    role, slot = "", ""
    for file in _FILES:
        for line in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                role, _, slot = line.strip("[]").partition(" ")
                continue
            for group in line.split(";"):
                english, _, portuguese = group.partition("|")
                yield Role(role), slot, _words(english), _words(portuguese)


def _words(listed: str) -> list[str]:
    return [word.replace("_", " ") for word in listed.split()]
