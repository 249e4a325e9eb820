"""Reading the fields of records whose shape nobody promises."""

from typing import Any

from soneca.language.secrets import redact
from soneca.language.times import time_of as time_of

_LONGEST_COMMAND = 400
_ERROR_HEAD = 400
_ERROR_TAIL = 400


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def table_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def tables_of(value: Any) -> list[dict[str, Any]]:
    return [inner for inner in value if isinstance(inner, dict)] if isinstance(value, list) else []


def relative(path: str, folder: str) -> str:
    """A path as the project knows it, so that it is the same in every checkout."""
    path, prefix = path.replace("\\", "/"), folder.replace("\\", "/").rstrip("/") + "/"
    return path[len(prefix) :] if folder and path.lower().startswith(prefix.lower()) else path


def brief_command(command: str) -> str:
    return _ends_of(command.strip(), _LONGEST_COMMAND, 0)


def brief_error(output: str) -> str:
    return _ends_of(output.strip(), _ERROR_HEAD, _ERROR_TAIL)


def _ends_of(text: str, head: int, tail: int) -> str:
    """Secrets go before the cut, since half of one would no longer be recognised."""
    text = redact(text) if len(text) > head + tail else text
    if len(text) <= head + tail:
        return text
    first = text[: head + 1].rsplit(None, 1)
    last = text[len(text) - tail :].split(None, 1)
    return " … ".join([first[0] if len(first) == 2 else "", last[1] if len(last) == 2 else ""]).strip()
