"""Well-known names, what each is in both languages, and the terms that count for a query's own.

In the text files beside this one, `[type] label, label` opens a category of things that usually exclude
one another. Its names follow, apart by commas, with aliases after `=`. A spelling that ends in `?` is also
an English word; one that ends in `!` is too common a word to be a name unless it is capitalised.

`translations.txt` lists everyday and software words as `português/sinônimo=english/synonym`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from soneca.language.terms import fold, terms

_FILES = ("software.txt", "world.txt")


@dataclass
class GlossaryEntry:
    name: str
    type: str
    spellings: list[str] = field(default_factory=list)
    categories: list[tuple[str, ...]] = field(default_factory=list)  # each as its labels, English first


@dataclass(frozen=True)
class Glossary:
    entries: Mapping[str, GlossaryEntry]  # by folded spelling
    english_words: frozenset[str]
    common_words: frozenset[str]
    openers: frozenset[str]  # the first words of longer names


@cache
def glossary() -> Glossary:
    entries: dict[str, GlossaryEntry] = {}
    marked: dict[str, set[str]] = {"?": set(), "!": set()}
    for file in _FILES:
        type_, labels = "", tuple[str, ...]()
        for line in (Path(__file__).with_suffix("") / file).read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                type_, _, rest = line[1:].partition("]")
                labels = tuple(rest.strip().split(", ")) if rest else ()
                continue
            for names in line.split(", "):
                _add(names.split("="), type_, labels, entries, marked)
    openers = frozenset(spelling.partition(" ")[0] for spelling in entries if " " in spelling)
    return Glossary(entries, frozenset(marked["?"]), frozenset(marked["!"]), openers)


def _add(
    names: list[str],
    type_: str,
    labels: tuple[str, ...],
    entries: dict[str, GlossaryEntry],
    marked: dict[str, set[str]],
) -> None:
    name = names[0].rstrip("?!")
    entry = entries.get(fold(name)) or GlossaryEntry(name, type_)
    if labels:
        entry.categories.append(labels)
    for written in names:
        spelling = written.rstrip("?!")
        folded = fold(spelling)
        if folded not in entries:
            entries[folded] = entry
            entry.spellings.append(spelling)
        if spelling != written:
            marked[written[-1]].add(folded)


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
