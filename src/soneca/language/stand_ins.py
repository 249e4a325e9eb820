"""Terms that count for a query's own: translations, aliases, and the names of a kind of thing.

`translations.txt` lists everyday and software words as `português/sinônimo=english/synonym`.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from soneca.language.glossary import glossary
from soneca.language.terms import fold, terms

# What an occurrence counts for: "PostgreSQL" for "postgres", "file" for "arquivo", "Redis" for "cache".
_ALIAS, _TRANSLATION, _EXAMPLE = 0.9, 0.7, 0.5
_LONGEST_PHRASE = 3

_Table = dict[tuple[str, ...], dict[str, float]]


def with_stand_ins(wanted: Sequence[str]) -> dict[str, dict[str, float]]:
    """For each term, all that count for it and how much, itself included."""
    counted, table = {term: {term: 1.0} for term in wanted}, _table()
    for first in range(len(wanted)):
        for stop in range(first + 1, min(first + _LONGEST_PHRASE, len(wanted)) + 1):
            phrase = tuple(wanted[first:stop])
            for stand_in, weight in table.get(phrase, {}).items():
                for term in phrase if stand_in not in counted else ():
                    counted[term].setdefault(stand_in, weight)
    return counted


@cache
def _table() -> _Table:
    table: _Table = {}
    for line in Path(__file__).with_name("translations.txt").read_text(encoding="utf-8").split():
        portuguese, english = (terms(side.replace("/", " ")) for side in line.split("="))
        for words, others in ((portuguese, english), (english, portuguese)):
            for word in words:
                table.setdefault((word,), {}).update(dict.fromkeys(others, _TRANSLATION))
    known = glossary()
    everyday = known.english_words | known.common_words
    for spelling, entry in known.entries.items():
        if spelling in everyday or " " in spelling or not (own := terms(spelling)):
            continue
        for label in (label for category in entry.categories for label in category):
            table.setdefault(tuple(terms(label)), {})[own[-1]] = _EXAMPLE
        for alias in entry.spellings:
            if fold(alias) != spelling and fold(alias) not in everyday:
                table.setdefault(tuple(terms(alias)), {})[own[-1]] = _ALIAS
    return table
