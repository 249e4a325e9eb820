"""A table of cue phrases that costs little to load."""

from functools import cache, cached_property

from soneca.language.cues import Match, Phrases, Words
from soneca.language.terms import fold

_NOT_WORDS = frozenset({"^", "$", "...", "_"})

# A phrase, the choices for each word that it requires, and whether the first of them opens the text.
_Entry = tuple[str, list[list[str]], bool]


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
            opens = phrase.split()[:2] == ["^", "|".join(required[0])]
            # A long word is a rare one.
            for word in max(required, key=lambda choices: len(choices[0])):
                index.setdefault(word, []).append((phrase, required, opens))
        return index

    @cached_property
    def _anchors(self) -> frozenset[str]:
        return frozenset(self._by_word)

    def _candidates(self, words: Words) -> list[Phrases]:
        present = words.present
        return [
            _compiled(phrase)
            for anchor in self._anchors & present
            for phrase, required, opens in self._by_word[anchor]
            if (not opens or words.words[0] in required[0]) and not any(map(present.isdisjoint, required))
        ]

    def find(self, words: Words) -> Match | None:
        """The first occurrence that is not negated, and of those that start together, the longest."""
        if self._anchors.isdisjoint(words.present):
            return None
        found = [match for phrase in self._candidates(words) if (match := phrase.find(words))]
        return min(found, key=lambda match: (match.first, -match.stop)) if found else None

    def occurs(self, words: Words) -> bool:
        """Whether any phrase is there at all, negated or not."""
        if self._anchors.isdisjoint(words.present):
            return False
        return any(phrase.occurs(words) for phrase in self._candidates(words))


@cache
def _compiled(phrase: str) -> Phrases:
    return Phrases(en=(phrase,))
