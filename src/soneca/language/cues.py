"""One matcher for every table of cue phrases, blind to case, accents and chat spelling."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain

from soneca.language.chat_spelling import SPELLED_OUT
from soneca.language.terms import fold

_TOKEN = re.compile(r"\w+(?:['’./:-]\w+)*|[?!,;:.()→]|[-=]>|\n")
_NEGATIONS = frozenset({"not", "never", "nao", "nunca", "nem", "jamais", "without", "sem", "neither", "nor"})
_NEGATION_REACH = 3
_GAP = r"(?:[^ ]+ ){0,5}?"


@lru_cache(maxsize=50_000)
def _spell_out(token: str) -> tuple[str, ...]:
    folded = fold(token.replace("’", "'"))
    return tuple(SPELLED_OUT.get(folded, folded).split()) or (".",)


class Words:
    """A text as folded words and punctuation marks, each with its offsets in the original."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = list(chain.from_iterable(map(_spell_out, _TOKEN.findall(text))))
        self.present = frozenset(self.words)
        self.line = f" {' '.join(self.words)} "

    @cached_property
    def offsets(self) -> list[tuple[int, int]]:
        return [token.span() for token in _TOKEN.finditer(self.text) for _ in _spell_out(token[0])]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(word) + 1 for word in self.words), initial=1))

    def match_at(self, start: int, end: int) -> "Match":
        """The words between two positions in `line`."""
        first, stop = bisect_left(self._starts, start), bisect_left(self._starts, end)
        return Match(first, stop, self.offsets[first][0], self.offsets[stop - 1][1], self._negated(first))

    def _negated(self, position: int) -> bool:
        for word in reversed(self.words[max(0, position - _NEGATION_REACH) : position]):
            if not word[0].isalnum():
                return False
            if word in _NEGATIONS:
                return True
        return False


@dataclass(frozen=True)
class Match:
    first: int  # the match is `words[first:stop]`
    stop: int
    start: int  # and `text[start:end]`
    end: int
    negated: bool  # a negation stands just before it, in the same clause


@dataclass(frozen=True)
class Phrases:
    """Cue phrases in both languages, which are always tried together, since people mix them.

    Write them spelled out ("do not", "não", "você"). In a phrase, `a|b` is either word, `decid*` is any
    ending, `[the]` is optional, `_` is any one word, `...` is up to five words, and `^` and `$` are
    the ends of the text.
    """

    en: tuple[str, ...] = ()
    pt: tuple[str, ...] = ()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.en + self.pt, key=lambda phrase: -len(phrase.split()))
        return re.compile(f"(?<= )(?:{'|'.join(map(_compile, longest_first))})")

    def matches(self, words: Words) -> Iterator[Match]:
        """Every occurrence, negated or not."""
        for found in self._pattern.finditer(words.line):
            yield words.match_at(*found.span())

    def find(self, words: Words) -> Match | None:
        """The first occurrence that is not negated."""
        return next((match for match in self.matches(words) if not match.negated), None)

    def occurs(self, words: Words) -> bool:
        """Whether any phrase is there at all, negated or not."""
        return self._pattern.search(words.line) is not None


def _compile(phrase: str) -> str:
    special = {"^": "(?<=^ )", "$": "(?:[.!?] )*$", "...": _GAP, "_": "[^ ]+ "}
    return "".join(special.get(part) or _compile_word(part) for part in phrase.split())


def _compile_word(part: str) -> str:
    choices = [
        re.escape(fold(choice[:-1])) + "[^ ]*"
        if choice.endswith("*")
        else re.escape(" ".join(_spell_out(choice)))
        for choice in part.strip("[]").split("|")
    ]
    return f"(?:(?:{'|'.join(choices)}) ){'?' if part.startswith('[') else ''}"
