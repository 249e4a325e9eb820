"""A record as people, programs and models spell it, put in the format's own spelling.

Only what leaves no doubt is changed. Anything else is passed on as it came, for `validation` to refuse.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from math import isnan
from numbers import Real
from typing import Any
from uuid import UUID

from soneca.host.spelling import bare
from soneca.knowledge.reflective.form import Part, form
from soneca.language.terms import fold
from soneca.language.times import time_of
from soneca.store.gate import storable

#: Stands for a field that was given twice, with different values.
TWICE = object()

_NOTHING = frozenset({"", "-", "null", "none", "nan", "undefined", "n/a", "nulo"})
_UNFILLED = re.compile(r"\{\{[^{}]*\}\}")
_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d{1,20})?|[.,]\d{1,20}) ?(?:(%)|/ ?(\d{1,3}))?", re.ASCII)
_BETWEEN_CHOICES = re.compile(r"[,;]")
_TRUTH = dict.fromkeys(("true", "yes", "sim", "verdadeiro", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "nao", "falso", "0"), False)
_NOT_DATA = ("$schema",)


def respelled(record: Any) -> Any:
    """It goes no deeper than the format does, so no nesting in the record can make it slow."""
    record = _only(record)
    if isinstance(record, Mapping) and len(record) == 1:
        ((name, inner),) = record.items()
        if bare(name) not in map(bare, form()["properties"]) and isinstance(_only(inner), Mapping):
            record = inner  # It came wrapped, as in {"registro": {...}}.
    return _section(record, form())


def gathered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """As `dict`, except that a repeated key does not quietly take the place of the first."""
    found: dict[str, Any] = {}
    for name, value in pairs:
        earlier = found.get(name)
        if earlier is None:
            found[name] = value
        elif value is not None and earlier != value:
            found[name] = TWICE
    return found


def _value(value: Any, part: Part) -> Any:
    if _is_left_out(value, part):
        return None
    match part["type"]:
        case "object":
            return _section(value, part)
        case "array":
            return _list(value, part)
        case "integer" | "number":
            return _number(value, part)
        case "boolean":
            return _truth(value)
    return _choice(_only(value), part["enum"]) if "enum" in part else _text(value)


def _is_left_out(value: Any, part: Part) -> bool:
    """In free text, "none" may be what the person said."""
    if isinstance(value, str):
        is_free = part["type"] == "string" and "enum" not in part
        return bool(_UNFILLED.fullmatch(value)) or (not is_free and value.strip().lower() in _NOTHING)
    if isinstance(value, list | tuple):
        return not value and part["type"] != "array"
    return value is None or (isinstance(value, float) and isnan(value))


def _section(value: Any, part: Part) -> Any:
    value, known = _only(value), part["properties"]
    if not isinstance(value, Mapping):
        return value
    names = {bare(name): name for name in known}
    given = ((names.get(bare(key), storable(str(key))), inner) for key, inner in value.items())
    return gathered(
        (name, _field(name, inner, known[name]) if name in known else inner)
        for name, inner in given
        if name not in _NOT_DATA
    )


def _field(name: str, value: Any, part: Part) -> Any:
    return _timestamp(value) if name == "timestamp" else _value(value, part)


def _list(value: Any, part: Part) -> Any:
    each = part["items"]
    if isinstance(value, str) and "enum" in each:
        value = _BETWEEN_CHOICES.split(value)
    entries = [value] if isinstance(value, str | Mapping) else value
    if not isinstance(entries, list | tuple | set | frozenset):
        return value
    if len(entries) > part["maxItems"]:
        return list(entries)
    if each["type"] == "object":
        entries = [
            {"descricao": e} if isinstance(e, str) and not _is_left_out(e, each) else e for e in entries
        ]
    return [entry for entry in (_value(entry, each) for entry in entries) if entry is not None]


def _number(value: Any, part: Part) -> Any:
    number, is_whole = value, part["type"] == "integer"
    if isinstance(value, str) and (written := _NUMBER.fullmatch(value.strip())):
        digits, percent, out_of = written.groups()
        if (percent and is_whole) or (out_of and int(out_of) != part["maximum"]):
            return value
        number = Decimal(digits.replace(",", ".")) / (100 if percent else 1)
    if isinstance(number, bool) or not isinstance(number, Real | Decimal):
        return value
    try:
        number = float(number)
    except (OverflowError, ValueError):
        return value
    return int(number) if is_whole and number.is_integer() else number


def _truth(value: Any) -> Any:
    if isinstance(value, str):
        return _TRUTH.get(fold(value).strip(), value)
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else value


def _choice(value: Any, choices: list[str]) -> Any:
    """Whatever its gender and number: "médio" is `media`. No two choices of a field differ only in those."""
    if not isinstance(value, str):
        return value
    return next((choice for choice in choices if _stem(choice) == _stem(value)), value)


def _stem(choice: str) -> str:
    return re.sub(r"[ao]?s?$", "", bare(choice))


def _text(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = " / ".join(value)
    elif isinstance(value, UUID) or (type(value) is int and value.bit_length() <= 128):
        value = str(value)
    return unicodedata.normalize("NFC", storable(value)) if isinstance(value, str) else value


def _timestamp(value: Any) -> Any:
    """ISO 8601 stays as it was written."""
    if isinstance(value, date):
        return value.isoformat()
    if _is_left_out(value, {"type": "time"}):
        return None
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return value
    moment = None if isinstance(value, bool) else time_of(value)
    return moment.isoformat() if moment else value


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
