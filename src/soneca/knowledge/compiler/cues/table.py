"""A table of cue phrases that costs little to load."""

from collections.abc import Iterator
from functools import cache, cached_property

from soneca.language.cues import Match, Phrases, Words
from soneca.language.terms import fold

_NOT_WORDS = frozenset({"^", "$", "...", "_"})

_Entry = tuple[str, list[list[str]]]  # a phrase, and for each word that it requires, the choices


class Table:
    """Phrases as `Phrases` reads them, one to a line or separated by " / ".

    Compiling every phrase would take longer than an import of thirty sessions, so one is compiled only
    when a text holds all the words that it requires. Hence each must require one whole word.
    """

    def __init__(self, *, en: str = "", pt: str = "") -> None:
        self._source = f"{en}\n{pt}"

    @cached_property
    def _by_word(self) -> dict[str, list[_Entry]]:
        index: dict[str, list[_Entry]] = {}
        for phrase in filter(str.strip, fold(self._source).replace(" / ", "\n").splitlines()):
            required = [
                part.split("|")
                for part in phrase.split()
                if part not in _NOT_WORDS and part[0] != "[" and "*" not in part
            ]
            # A long word is a rare one.
            for word in max(required, key=lambda choices: len(choices[0])):
                index.setdefault(word, []).append((phrase, required))
        return index

    def _matches(self, words: Words) -> Iterator[Match]:
        present = set(words.words)
        for word in self._by_word.keys() & present:
            for phrase, required in self._by_word[word]:
                if not any(map(present.isdisjoint, required)):
                    yield from _compiled(phrase).matches(words)

    def find(self, words: Words) -> Match | None:
        """The first occurrence that is not negated, and of those that start together, the longest."""
        found = [match for match in self._matches(words) if not match.negated]
        return min(found, key=lambda match: (match.first, -match.stop)) if found else None

    def occurs(self, words: Words) -> bool:
        """Whether any phrase is there at all, negated or not."""
        return next(self._matches(words), None) is not None


@cache
def _compiled(phrase: str) -> Phrases:
    return Phrases(en=(phrase,))
