"""Reading and changing a JSON file of `ciclo/`. Keys that someone added stay, and a broken file is left."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from soneca.folder.layout import HISTORY, METRICS, STATE, Folder
from soneca.folder.markdown import unfenced
from soneca.host import jsonc
from soneca.host.files import text_of
from soneca.host.locale import tr
from soneca.host.nesting import is_too_deep, too_deep
from soneca.host.spelling import bare

Json = dict[str, Any]

_TYPOGRAPHY = str.maketrans("“”\xa0", '"" ')


def read(folder: Folder, name: str) -> Json:
    return _parsed(folder, name, folder.read(name)) or {}


def update(folder: Folder, name: str, change: Callable[[Json], Json]) -> Json | None:
    data = folder.read(name)
    if (old := _parsed(folder, name, data)) is None:
        return None
    new = change(old)
    if not (data and _has_comments(text_of(data))) or folder.keep_original(name, data):
        folder.write(name, json.dumps(new, indent=2, ensure_ascii=False) + "\n", data)
    return new


def check(folder: Folder) -> None:
    for name in (STATE, METRICS, HISTORY):
        read(folder, name)


def spelled_as(known: Mapping[str, object], value: object) -> Json:
    """An object with "Início" or "timeoutMinutos" spelled as `known` has them. Empty for anything else."""
    if not isinstance(value, dict):
        return {}
    names = {bare(key): key for key in known}
    return {names.get(bare(key)) or key: each for key, each in value.items()}


def number_in(value: object) -> float | None:
    """A number over zero, even in quotes, with a decimal comma or before its unit."""
    with suppress(ValueError, IndexError):
        if 0 < (number := float(str(value).split()[0].replace(",", "."))) < float("inf"):
            return number
    return None


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _has_comments(text: str) -> bool:
    return "/" in re.sub(r'"(?:[^"\\]|\\.)*+"?', "", text)


def _parsed(folder: Folder, name: str, data: bytes | None) -> Json | None:
    value: object
    try:
        value = _loads(unfenced(text_of(data)).strip() or "{}")
    except ValueError as error:
        value = error
    if isinstance(value, dict):
        return value
    detail = f" ({value})" if isinstance(value, ValueError) else ""
    reason = tr(
        f"it is not a JSON object{detail}; mend or delete it",
        f"não é um objeto JSON{detail}; corrija ou apague",
    )
    folder.complain(name, reason)
    return None


def _loads(text: str) -> object:
    try:
        value = _leniently(text)
    except RecursionError:
        raise too_deep() from None
    if is_too_deep(value):
        raise too_deep()
    return value


def _leniently(text: str) -> object:
    for loads in (json.loads, jsonc.loads):
        with suppress(ValueError):
            return loads(text)
    return jsonc.loads(text.translate(_TYPOGRAPHY))
