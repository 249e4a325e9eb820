"""Finding people's names in a text: by a list of first names, by roles and by capitals."""

import re
from collections.abc import Iterator

from soneca.knowledge.reflective.people_words import COMPANY, DOINGS, NEVER_NAMES, PARTICLES, PLACING, ROLES
from soneca.language.glossary import glossary
from soneca.language.terms import STOP_WORDS, fold

_SHORTEST_TITLE = 3  # words
WORD = re.compile(r"\[[^\]\n]{1,30}\]|[^\W\d_]+")
_SENTENCE_BREAK = re.compile(r"[.!?:;\n\"“'(/—–>•…«‘]")


def names_in(text: str, is_label: bool) -> Iterator[list[str]]:
    """The words of each name. In a label, such as a pattern's name, a capital alone says nothing."""
    words = list(WORD.finditer(text))
    is_label = is_label or _is_a_title([word[0] for word in words])
    position = 0
    while position < len(words):
        if _starts_a_name(text, words, position, is_label):
            name = [words[position][0]]
            while following := _next_part(text, words, position):
                position = following
                name.append(words[position][0])
            yield name
        position += 1


def _is_a_title(words: list[str]) -> bool:
    """In "Fear of Failing at Work", a capital says nothing."""
    telling = [word for word in words if fold(word) not in STOP_WORDS]
    return len(telling) >= _SHORTEST_TITLE and all(word[0].isupper() for word in telling)


def _starts_a_name(text: str, words: list[re.Match[str]], position: int, is_label: bool) -> bool:
    word = words[position]
    if is_first_name(word[0]):
        return not _is_inside_a_place(words, position)
    if not _could_be_a_name(word[0]):
        return False
    before = [fold(other[0]) for other in words[max(0, position - 2) : position]]
    gap = text[words[position - 1].end() : word.start()] if position else "\n"
    if (
        before
        and before[-1] in ROLES
        and (gap in (" ", ", ", " (") or (gap == ". " and len(before[-1]) <= 3))
    ):
        return True
    entry = glossary().entries.get(fold(word[0]))
    if (entry and entry.type != "person") or _is_inside_a_place(words, position):
        return False
    if position + 1 < len(words) and fold(words[position + 1][0]) in DOINGS:
        return True
    if _SENTENCE_BREAK.search(gap):
        return False
    return bool(entry or COMPANY.intersection(before) or not (is_label or before[-1] in PLACING))


def _next_part(text: str, words: list[re.Match[str]], position: int) -> int | None:
    """Where a name goes on: "Carla Mendes", "Maria da Silva"."""
    for following in range(position + 1, min(position + 3, len(words))):
        if text[words[following - 1].end() : words[following].start()] not in (" ", "-"):
            return None
        if _could_be_a_name(words[following][0]):
            return following
        if words[following][0] not in PARTICLES:
            return None
    return None


def _could_be_a_name(word: str) -> bool:
    return word[0].isupper() and not word.isupper() and fold(word) not in NEVER_NAMES


def is_first_name(word: str) -> bool:
    known, folded = glossary(), fold(word)
    entry = known.entries.get(folded)
    is_a_word = folded in known.common_words or folded in known.english_words or folded in NEVER_NAMES
    return entry is not None and entry.type == "person" and not is_a_word


def _is_inside_a_place(words: list[re.Match[str]], position: int) -> bool:
    """As "Paulo" is in "São Paulo"."""
    spans = ((first, first + size) for size in (2, 3) for first in range(position - size + 1, position + 1))
    names = (" ".join(fold(word[0]) for word in words[first:stop]) for first, stop in spans if first >= 0)
    return any(" " in name and name in glossary().entries for name in names)
