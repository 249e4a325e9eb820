"""Everyday words of both languages, grouped by meaning, so that two wordings can be compared.

In the text files beside this one, `[role]` or `[role slot]` opens a section. A meaning ends at `;` or at
the end of its line, and lists its English words, then `|`, then its Portuguese ones. `_` joins a phrase,
and `!` marks a word that means something else in the other language.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from soneca.language.terms import Language, terms

LONGEST_PHRASE = 3
_FILES = ("choices.txt", "verbs.txt", "topics.txt")
_LANGUAGES: tuple[Language, ...] = ("en", "pt")
_SHORTEST_ROOT = 4
# The index's stemmer joins too much for this use: "sister" with "sistema", "part" with "party".
_VERB_ENDING = re.compile(r"(?:ing|ed|[aei]mos|[ae]m|[aei]r|[aei]ndo|[ai]d[oa]s?|ou|ei|es|[aeos])$")


class Role(StrEnum):
    FILLER = "filler"
    LINK = "link"  # a verb that only joins subject and value: "is", "uses"
    ONE = "one"  # a verb that takes one value at a time: "lives in"
    MANY = "many"  # a verb that takes several: "likes"
    FRAME = "frame"  # a noun that says little alone: "service"
    TOPIC = "topic"
    SCOPE = "scope"  # says where a statement holds: "staging", "my sister"
    VALUE = "value"  # excludes the other values of its slot: "Monday"


VERBS = frozenset({Role.LINK, Role.ONE, Role.MANY})


@dataclass(frozen=True)
class Meaning:
    role: Role
    slot: str
    heads: tuple[str, ...]  # the first word of each language

    @property
    def key(self) -> str:
        return self.heads[0]


@dataclass(frozen=True)
class Vocabulary:
    words: Mapping[str, Meaning]  # of its own language first, since people mix the two
    native: frozenset[str]
    verb_roots: Mapping[str, Meaning]

    def meaning_of(self, word: str) -> Meaning | None:
        """Of the word as it is listed, or in the plural, or in another tense."""
        return (
            self.words.get(word) or self.words.get(word.removesuffix("s")) or self.verb_roots.get(_root(word))
        )


def stem_of(word: str) -> str:
    return next(reversed(terms(word)), word)


@cache
def vocabulary(language: Language) -> Vocabulary:
    native: dict[str, Meaning] = {}
    foreign: dict[str, Meaning] = {}
    for meaning, its_language, word in _entries():
        if its_language == language:
            native.setdefault(word.removesuffix("!"), meaning)
        elif not word.endswith("!"):
            foreign.setdefault(word, meaning)
    roots = {
        root: meaning
        for word, meaning in native.items()
        if meaning.role in (Role.ONE, Role.MANY) and len(root := _root(word)) >= _SHORTEST_ROOT
    }
    return Vocabulary(foreign | native, frozenset(native), roots)


@cache
def neighbours() -> Mapping[str, frozenset[str]]:
    """For a meaning's key, those that go with it closely enough to stand in for it: "drive" and "car"."""
    near: dict[str, frozenset[str]] = {}
    for line in _lines("neighbours.txt"):
        keys = _words(line)
        for key in keys:
            near[key] = near.get(key, frozenset()).union(keys) - {key}
    return near


@cache
def _entries() -> list[tuple[Meaning, Language, str]]:
    entries: list[tuple[Meaning, Language, str]] = []
    role, slot = "", ""
    for line in _lines(*_FILES):
        if line.startswith("["):
            role, _, slot = line.strip("[]").partition(" ")
            continue
        for group in line.split(";"):
            sides = [_words(side) for side in group.split("|")]
            meaning = Meaning(Role(role), slot, tuple(side[0].removesuffix("!") for side in sides if side))
            for language, side in zip(_LANGUAGES, sides, strict=False):
                entries += ((meaning, language, word) for word in side)
    return entries


def _lines(*files: str) -> Iterator[str]:
    for file in files:
        yield from (Path(__file__).with_suffix("") / file).read_text(encoding="utf-8").splitlines()


def _words(listed: str) -> list[str]:
    return [word.replace("_", " ") for word in listed.split()]


def _root(word: str) -> str:
    return _VERB_ENDING.sub("", word)
