"""Finding the record in a model's reply, so that the person never sees it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import json_repair

from soneca.model.reflection_record import Record
from soneca.model.turn import Turn

# `metadata` and `insights` alone could open any JSON that the person asked for.
_OWN_KEYS = {*Record.model_fields, "registro_tipo", "integracao_necessaria", "nivel"} - {
    "metadata",
    "insights",
}
_KEY = re.compile(rf"""[{{,\s]["'“]?(?:{"|".join(sorted(_OWN_KEYS))})["'”]?\s*:\s*["'“{{]""")
_OPENING = re.compile(r"""(```|~~~)|\{\s*["'“]?\w+["'”]?\s*:""")
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[{}]')
_LEAD_IN = re.compile(
    r"(?:^|\n)(?:[\s#*_-]*+(?:registro|record|bloco t[eé]cnico|json|mem[oó]ria)\b[^\n.!?]{0,40})?[\s*_-]*+\Z",
    re.IGNORECASE,
)
_LONGEST_LEAD_IN = 100


def split(reply: str) -> tuple[str, Any]:
    """The reply without any record, and the last record in it as JSON, or None."""
    kept, position, found = [], 0, None
    for start, end, body in _blocks(reply):
        if _KEY.search(body):
            lead_in = _LEAD_IN.search(reply, max(position, start - _LONGEST_LEAD_IN), start)
            kept.append(reply[position : lead_in.start() if lead_in else start])
            position, found = end, body
    if found is None:
        return reply, None
    return "\n\n".join(filter(None, map(str.strip, [*kept, reply[position:]]))), _parsed(found)


def without_records(turns: Iterable[Turn]) -> list[Turn]:
    """A reply that is recorded whole must not carry its record into the ordinary memory."""
    return [
        replace(turn, text=split(turn.text)[0])
        if isinstance(turn, Turn) and isinstance(turn.text, str)
        else turn
        for turn in turns
    ]


def _blocks(reply: str) -> Iterator[tuple[int, int, str]]:
    """Fenced blocks and bare objects. One that was cut off runs to the end."""
    end = 0
    while opening := _OPENING.search(reply, end):
        if fence := opening[1]:
            closing = reply.find(fence, opening.end())
            end = len(reply) if closing < 0 else closing + len(fence)
        else:
            end = _end_of_object(reply, opening.start())
        yield opening.start(), end, reply[opening.start() : end].strip("`~")


def _end_of_object(reply: str, start: int) -> int:
    depth = 0
    for token in _BRACE_OR_STRING.finditer(reply, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return len(reply)


def _parsed(body: str) -> Any:
    try:
        value = json_repair.loads(body[max(0, body.find("{")) :])
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, dict) and len(value) == 1 and not value.keys() & Record.model_fields.keys():
        return next(iter(value.values())) or {}  # It came wrapped, as in {"registro": {...}}.
    return value
