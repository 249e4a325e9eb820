"""Yields the JSON objects in a text of any length, one in memory at a time, and past any damage.

A streaming parser stops at the first fault. Here the standard one is given a window that grows until it holds
a whole record, so a fault costs that record only.
"""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from soneca.capture import limits
from soneca.capture.fields import Record
from soneca.host import jsonc
from soneca.host.locale import tr

_CHUNK = 1 << 20
_SMALLEST_WINDOW = 256
_LOOKAHEAD = 4096
_LONGEST_LITERAL = 12  # Two `\u` escapes. A fault this near a window's end may be only the cut.
_MOST_TRIES_IN_A_LINE = 500

#: What stands around records: blanks, an array's marks, what a crash or DOS left, comments and code fences.
_GAP = r"[\s\0\x1a\x1e\ufeff,\[\]]++|```\w*+|//[^\r\n]*+|/\*.{0,4000}?\*/"
_ONE_GAP = re.compile(_GAP, re.DOTALL)
_GAPS = re.compile(rf"(?:{_GAP})*+", re.DOTALL)
_OPEN_LINE = re.compile(r"\{(?:[^\r\n]*[\[{,])?[ \t]*(?://[^\r\n]*)?[\r\n]")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_OPENING = re.compile(rf'\{{\s*("\w+")\s*:(?:\s*(?:{_STRING}|[\w.+-]+)\s*,\s*("\w+"))?')
_ANY_OBJECT = re.compile(r'(?=\{")')
_ANY_STRING = re.compile(f"{_STRING}?", re.DOTALL)


def _finite(number: str) -> float | None:
    """Parse a number, or None for NaN and 1e999, which would be stored as null and never read again."""
    return float(number) if math.isfinite(float(number)) else None


_parse = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite).raw_decode


def is_document(head: str) -> bool:
    """Whether a file that starts so is an array, or has records of several lines."""
    gap = _GAPS.match(head)
    start = gap.end() if gap else 0
    return head.startswith("{", start) and ("[" in head[:start] or bool(_OPEN_LINE.match(head, start)))


def has_too_many_values(text: str) -> bool:
    """Whether a record exceeds the limit. Counted without parsing, which would take the memory."""
    count = sum(map(text.count, ",[{")) if len(text) > limits.VALUES else 0
    if count <= limits.VALUES:
        return False
    for number, string in enumerate(_ANY_STRING.finditer(text)):
        count -= sum(text.count(mark, *string.span()) for mark in ",[{")
        if count <= limits.VALUES or number > limits.VALUES:
            break
    return count > limits.VALUES


class JsonScanner:
    """Gives each record, or the reason why there is none, while `line` is where that starts."""

    def __init__(self, text: str, line: int, read: Callable[[int], str] | None = None) -> None:
        """`text` is one line, unless there is more to `read`."""
        self.line = line
        self._text = text
        self._position = 0
        self._read = read
        self._is_line = read is None
        self._window = _SMALLEST_WINDOW
        self._margin: str | None = ""  # of the records, if they start their lines

    def __iter__(self) -> Iterator[Record | str]:
        tries, is_torn = 0, False
        while self._pass_gap() and tries < _MOST_TRIES_IN_A_LINE:
            found, length = self._record()
            end = self._position + length
            # Inside a torn record there are whole objects too, but a comma or a bracket follows them.
            if isinstance(found, dict) and not (is_torn and self._text.startswith((",", "}", "]"), end)):
                yield found
                self._advance(end)
                is_torn = False
                continue
            if not is_torn and isinstance(found, str):
                yield found
            if length:
                self._advance(end)
            elif not self._is_line:
                self._find(self._next_record())
            elif found == _damaged():
                self._find(_ANY_OBJECT)
            else:
                return
            tries, is_torn = tries + self._is_line, self._is_line

    def _record(self) -> tuple[Record | str, int]:
        """What starts here and its length, which is zero if it cannot be parsed."""
        size = self._window
        while True:
            self._fill(size)
            piece = self._text[self._position : self._position + size]
            if has_too_many_values(piece):
                return limits.too_many_values(), 0
            try:
                value, length = _parse_leniently(piece)
            except RecursionError:
                return limits.too_deep(), 0
            except ValueError as error:
                if len(piece) < size or not _is_cut(error):
                    return _damaged(), 0
                if size >= limits.RECORD:
                    return limits.record_too_long(), 0
            else:
                self._window = min(max(2 * length, _SMALLEST_WINDOW), _CHUNK)
                return value if isinstance(value, dict) else tr(
                    "not a JSON object", "não é um objeto JSON"
                ), length
            del piece  # It may be hundreds of megabytes.
            size = min(size * (8 if size < _CHUNK // 4 else 2), limits.RECORD)

    def _next_record(self) -> re.Pattern[str]:
        """What tells the next record from the objects inside this one: its margin, or else its first keys."""
        if self._margin is not None:
            return re.compile(rf"\n{self._margin}(?=\{{)")
        opening = _OPENING.match(self._text, self._position, self._position + _LOOKAHEAD)
        first, second = opening.groups() if opening else ('"', None)
        rest = rf"\s*:\s*(?:{_STRING}|[\w.+-]+)\s*,\s*{second}" if second else ""
        return re.compile(rf"(?=\{{\s*{first}{rest})")

    def _pass_gap(self) -> bool:
        """Returns whether anything follows."""
        before = ""
        while self._fill(_LOOKAHEAD) and (gap := _ONE_GAP.match(self._text, self._position)):
            before = (before + gap[0])[-_LOOKAHEAD:]
            self._advance(gap.end())
        if before:
            _, line_end, margin = before.rpartition("\n")
            self._margin = margin if line_end and not margin.strip(" \t") else None
        return self._position < len(self._text)

    def _find(self, pattern: re.Pattern[str]) -> None:
        """Go on to the end of the next match, or of the text."""
        while not (found := pattern.search(self._text, self._position + 1)) and self._read:
            self._advance(max(self._position, len(self._text) - _LOOKAHEAD))
            self._fill(2 * _LOOKAHEAD)
        self._advance(found.end() if found else len(self._text))

    def _fill(self, size: int) -> bool:
        """Have so many characters at hand, or all that are left. Returns whether there is any."""
        while self._read and (lacking := size - len(self._text) + self._position) > 0:
            more = self._read(max(lacking, _CHUNK))
            self._text, self._position = self._text[self._position :] + more, 0
            self._read = self._read if more else None
        return self._position < len(self._text)

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position


def _parse_leniently(piece: str) -> tuple[Any, int]:
    try:
        return _parse(piece)
    except json.JSONDecodeError as error:
        if not piece.startswith(("/", ",", "}", "]"), error.pos):
            raise
    return _parse(jsonc.as_strict(piece))


def _is_cut(error: ValueError) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated string")
        or error.doc.startswith("/*", error.pos)
        or error.pos >= len(error.doc) - _LONGEST_LITERAL
    )


def _damaged() -> str:
    return tr("not JSON, or only half written", "não é JSON, ou foi gravada pela metade")
