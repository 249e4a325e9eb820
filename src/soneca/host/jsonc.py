"""Edits of JSON with comments that leave every other byte in place. Removing undoes adding."""

import json
import re
from typing import Any, NamedTuple

from soneca.host.files import newline_of

Place = tuple[str | int, ...]

# The first group is what stays. A string or a comment that is never closed stays too, for `json` to refuse.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(
    rf'\A\ufeff|((?:[^"/]++|{_STRING}|/\*(?!.*?\*/).*|/(?![/*]))++)|//[^\r\n]*|/\*.*?\*/', re.DOTALL
)
_LAST_COMMA = re.compile(rf'((?:[^",]++|{_STRING}|,(?!\s*+[\]}}]))++)|,', re.DOTALL)
_BLANKS = " \t\r\n"  # Any other space can only be in a comment, and must stay there.
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[\r\n]([ \t]+)\"")
_parse_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas. Raises `ValueError`."""
    return json.loads(as_strict(text))


def add(text: str, place: Place, key: str | None, value: object) -> str:
    """Append to the object at a place, or with no `key` to the array."""
    strict = as_strict(text)
    opening = _find(strict, place)
    members, closing = _members(strict, opening)
    if members and not re.search(r"[\r\n]", text[opening:closing]):
        lead, written = " ", json.dumps(value, ensure_ascii=False)
    else:
        unit = found[1] if (found := _INDENT.search(text)) else "  "
        lead = newline_of(text) + (
            _margin(text, members[-1].start) if members else _margin(text, opening) + unit
        )
        written = json.dumps(value, ensure_ascii=False, indent=unit).replace("\n", lead)
    new = lead + ("" if key is None else f"{json.dumps(key)}: ") + written
    if not members:
        return text[: opening + 1] + new + newline_of(text) + _margin(text, opening) + text[opening + 1 :]
    last, after = members[-1].end, len(text[:closing].rstrip(_BLANKS))
    if "," in _blank(_COMMENT, text)[last:closing]:
        return f"{text[:after]}{new},{text[after:]}"
    return f"{text[:last]},{text[last:after]}{new}{text[after:]}"


def replace(text: str, place: Place, value: object) -> str:
    strict = as_strict(text)
    start = _find(strict, place)
    end = _parse_at(strict, start)[1]
    unit = found[1] if "\n" in text[start:end] and (found := _INDENT.search(text)) else None
    written = json.dumps(value, ensure_ascii=False, indent=unit)
    return text[:start] + written.replace("\n", newline_of(text) + _margin(text, start)) + text[end:]


def remove(text: str, place: Place) -> str:
    strict, bare = as_strict(text), _blank(_COMMENT, text)
    opening = _find(strict, place[:-1])
    members, closing = _members(strict, opening)
    position = max(n for n, member in enumerate(members) if member.key == place[-1])
    member = members[position]
    start, end = len(text[: member.start].rstrip(_BLANKS)), member.end
    following = members[position + 1].start if position + 1 < len(members) else closing
    if (comma := bare.find(",", end, following)) >= 0:
        head, tail = text[:start], text[end:comma] + text[comma + 1 :]
    elif position:
        comma = bare.rindex(",", members[position - 1].end, member.start)
        head, tail = text[:comma] + text[comma + 1 : start], text[end:]
    else:
        head, tail = text[:start], text[end:]
        if start == opening + 1:
            tail = tail.removeprefix(newline_of(text) + _margin(text, opening))
    if bare[start - 1] != text[start - 1] and not tail.startswith(("\r", "\n")):
        head += newline_of(text)  # What follows must not join a comment's line.
    return head + tail


def as_strict(text: str) -> str:
    """Plain JSON with everything at the same offset."""
    return _blank(_LAST_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or " " * len(found[0]), text)


def _find(strict: str, place: Place) -> int:
    position = _skip(strict, 0)
    for key in place:
        # Of a repeated key the last counts, as it does for the clients.
        position = [member for member in _members(strict, position)[0] if member.key == key][-1].value
    return position


def _members(strict: str, opening: int) -> tuple[list[_Member], int]:
    """Return the members of the object or array that opens here, and where it closes."""
    members: list[_Member] = []
    position = _skip(strict, opening + 1)
    while strict[position] not in "]}":
        key, value = len(members), position
        if strict[opening] == "{":
            key, after = _parse_at(strict, position)
            value = _skip(strict, after)
        end = _parse_at(strict, value)[1]
        members.append(_Member(key, position, value, end))
        position = _skip(strict, end)
    return members, position


def _skip(strict: str, position: int) -> int:
    gap = _GAP.match(strict, position)
    return gap.end() if gap else position


def _margin(text: str, position: int) -> str:
    line = text[max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
