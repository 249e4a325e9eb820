"""Knowing a text again after an editor, a formatter or a narrower encoding has been through it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate

from soneca.folder import wording
from soneca.folder.layout import digest
from soneca.folder.markdown import squashed

_LIST_MARK = re.compile(r"^[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]", re.MULTILINE)
_ESCAPE_OR_AUTOLINK = re.compile(r"\\([*_\[\]<>#+!|&~-])|<((?:https?://|[\w.+-]++@)[^\s<>]++)>")
_LONE_DASH = re.compile(r"(?<!\S)[-–—]++(?!\S)|-{3,}")
_PADDED = re.compile(r" ?([*|]) ?")  # A table's cells, and what a linter takes for emphasis.
_ALIKE = str.maketrans(
    {
        "“": '"',
        "”": '"',
        "‘": "'",
        "’": "'",
        "—": "--",
        "–": "--",
        "…": "...",
        "→": "->",
        "_": "*",
        "\u200b": "",
    }
)
_MOST_WRAPS, _LONGEST_WRAPPED = 60, 4000  # of one line; letters


def is_resaved(typed: str, stored: str) -> bool:
    return typed == stored or squashed(typed) == squashed(stored) or bare(typed) in _spellings(stored)


def hashes(texts: Iterable[str]) -> tuple[str, ...]:
    """What to keep of some texts, to know them again with `is_among`."""
    return tuple({digest(spelling) for text in texts for spelling in _spellings(text)})


def is_among(text: str, kept: set[str]) -> bool:
    return bool(kept) and digest(bare(text)) in kept


def _spellings(text: str) -> set[str]:
    """The `bare` forms that a text may come back in. A narrow encoding turns what it lacks into "?"."""
    text = unicodedata.normalize("NFC", text)
    narrow = (text.encode(name, "replace").decode(name) for name in ("cp1252", "latin-1", "ascii"))
    return set(map(bare, {text, *narrow}))


def bare(text: str) -> str:
    """Without what formatters and autocorrection change: wrapping, list marks, escapes, quotes and dashes."""
    text = _ESCAPE_OR_AUTOLINK.sub(r"\1\2", _LIST_MARK.sub("", text))
    text = squashed(_LONE_DASH.sub("-", text).translate(_ALIKE))
    return re.sub(r"\?+", "?", _PADDED.sub(r"\1", text))


def line_hash(line: str) -> str:
    """Blind to all but letters and digits."""
    return _hash(_letters(line) or line.strip())


def line_hashes(text: str) -> tuple[str, ...]:
    """Of each line, and of each paragraph, whose lines a formatter may join."""
    paragraphs = (part for part in text.split("\n\n") if "\n" in part and not part.startswith("#"))
    return tuple(dict.fromkeys(map(line_hash, (*text.split("\n"), *paragraphs))))


def typed_lines(text: str, drawn: set[str]) -> Iterator[str]:
    """What is new in a note that Soneca drew, under the sections that give it meaning."""
    lines = text.split("\n")
    letters = list(map(_letters, lines))
    position = 0
    while position < len(lines):
        line, taken = lines[position], 1
        if line.strip() in ("", "---") or wording.is_section(line.lstrip("# ")):
            yield line
        elif not letters[position]:
            yield "" if line_hash(line) in drawn else line.removeprefix(">")
        elif wrapped := _drawn_from(letters[position : position + _MOST_WRAPS], drawn):
            taken = wrapped
            yield ""
        else:
            yield line.removeprefix(">")
        position += taken


def _drawn_from(letters: list[str], drawn: set[str]) -> int:
    """How many of these lines make one that was drawn, if any do."""
    for count, joined in enumerate(accumulate(letters), 1):
        if count > 1 and len(joined) > _LONGEST_WRAPPED:
            break
        if _hash(joined) in drawn:
            return count
    return 0


def _letters(line: str) -> str:
    legible = squashed(line).casefold().encode("cp1252", "ignore").decode("cp1252")
    return "".join(filter(str.isalnum, legible))


def _hash(text: str) -> str:
    return digest(text)[:8]
