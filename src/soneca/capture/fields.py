"""Reading the fields of records whose shape nobody promises."""

from functools import lru_cache
from typing import Any

from soneca.host.spelling import bare
from soneca.language.secrets import redact
from soneca.language.terms import fold

Record = dict[str, Any]

_LONGEST_NAME = 40
_LONGEST_COMMAND = 400
_ERROR_HEAD = 400
_ERROR_TAIL = 400


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def table_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables_of(value: Any) -> list[dict[str, Any]]:
    return [inner for inner in value if isinstance(inner, dict)] if isinstance(value, list) else []


def loosely(record: Record) -> Record:
    """Normalise field names: `Session ID` and `session_id` become `sessionid`. The first value wins."""
    fields: Record = {}
    for name, value in record.items():
        if fields.get(loose := _loose(name[:_LONGEST_NAME])) in (None, ""):
            fields[loose] = value
    return fields


def keyword_of(value: Any) -> str:
    """A role or a type, whatever its letter case and accents."""
    return fold(value[:_LONGEST_NAME]).strip().rstrip(".:") if isinstance(value, str) else ""


def first_of(record: Record, *names: str) -> Any:
    """The first of these fields that has a value."""
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def relative(path: str, folder: str) -> str:
    """A path as the project knows it, so that it is the same in every checkout."""
    path, prefix = path.replace("\\", "/"), folder.replace("\\", "/").rstrip("/") + "/"
    return path[len(prefix) :] if folder and path.lower().startswith(prefix.lower()) else path


def brief_command(command: str) -> str:
    return _ends_of(command.strip(), _LONGEST_COMMAND, 0)


def brief_error(output: str) -> str:
    return _ends_of(output.strip(), _ERROR_HEAD, _ERROR_TAIL)


@lru_cache(maxsize=1000)
def _loose(name: str) -> str:
    """Normalise a name, except `_id` and `$type`, which are a database's or a serialiser's own."""
    return name if name.startswith(("_", "$")) else bare(name)


def _ends_of(text: str, head: int, tail: int) -> str:
    """Keep a text's head and tail. Secrets go first, since half of one would not be recognised."""
    text = redact(text) if len(text) > head + tail else text
    if len(text) <= head + tail:
        return text
    first = text[: head + 1].rsplit(None, 1)
    last = text[len(text) - tail :].split(None, 1)
    return " … ".join([first[0] if len(first) == 2 else "", last[1] if len(last) == 2 else ""]).strip()
