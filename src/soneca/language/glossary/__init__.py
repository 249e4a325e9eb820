"""Well-known names, and what each is in both languages.

In the text files beside this one, `[type] label, label` opens a category of things that usually exclude
one another. Its names follow, apart by commas, with aliases after `=`. A spelling that ends in `?` is also
an English word; one that ends in `!` is too common a word to be a name unless it is capitalised.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from soneca.language.terms import fold

_FILES = ("software.txt", "world.txt")


@dataclass
class Entry:
    name: str
    type: str
    spellings: list[str] = field(default_factory=list)
    categories: list[tuple[str, ...]] = field(default_factory=list)  # each as its labels, English first


@dataclass(frozen=True)
class Glossary:
    entries: Mapping[str, Entry]  # by folded spelling
    english_words: frozenset[str]
    common_words: frozenset[str]
    openers: frozenset[str]  # the first words of longer names


@cache
def glossary() -> Glossary:
    entries: dict[str, Entry] = {}
    marked: dict[str, set[str]] = {"?": set(), "!": set()}
    for file in _FILES:
        type_, labels = "", tuple[str, ...]()
        for line in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines():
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
    entries: dict[str, Entry],
    marked: dict[str, set[str]],
) -> None:
    name = names[0].rstrip("?!")
    entry = entries.get(fold(name)) or Entry(name, type_)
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
