"""Finding the record in a model's reply, so that the person never sees it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from soneca.host.spelling import bare
from soneca.knowledge.reflective.form import form
from soneca.knowledge.reflective.reading import end_of_object
from soneca.model.turn import Turn

# These keys alone could be of any JSON that the person asked for.
_ANYONES = frozenset({"metadata", "insights", "session_id", "turn_number"})
_KEY = re.compile(r"""[{,\r\n][ \t]*+["'“]?([\w\u0300-\u036f -]{1,40}+)["'”]?\s*+:\s*+(?=(["'“{\[\d]))""")
_OPENING = re.compile(r"""(```|~~~)|\{\s*+["'“]?[\w\u0300-\u036f $-]{1,40}+["'”]?\s*+:""")
_LEAD_IN = re.compile(
    r"(?:^|\n)(?:[\s#*_-]*+(?:registro|record|bloco t[eé]cnico|json|mem[oó]ria)\b[^\n.!?]{0,40})?[\s*_-]*+\Z",
    re.IGNORECASE,
)
_LONGEST_LEAD_IN = 100


def split(reply: str) -> tuple[str, str | None]:
    """The reply without any record, and the text of the last record in it."""
    kept, position, found = [], 0, None
    for start, end, body in _blocks(reply):
        if _is_a_record(body):
            lead_in = _LEAD_IN.search(reply, max(position, start - _LONGEST_LEAD_IN), start)
            kept.append(reply[position : lead_in.start() if lead_in else start])
            position, found = end, body
    if found is None:
        return reply, None
    return "\n\n".join(filter(None, map(str.strip, [*kept, reply[position:]]))), found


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
            end = end_of_object(reply, opening.start()) or len(reply)
        yield opening.start(), end, reply[opening.start() : end].strip("`~")


def _is_a_record(block: str) -> bool:
    keys = ((bare(name), opens) for name, opens in _KEY.findall(block))
    return any(name in _own_fields() or (opens in "{[" and name in _own_sections()) for name, opens in keys)


@cache
def _own_sections() -> frozenset[str]:
    return frozenset(map(bare, form()["properties"].keys() - _ANYONES))


@cache
def _own_fields() -> frozenset[str]:
    """Those of two words or more, which no other JSON is likely to have."""
    names = {name for section in form()["properties"].values() for name in section["properties"]}
    return frozenset(bare(name) for name in names - _ANYONES if "_" in name or name == "nivel")
