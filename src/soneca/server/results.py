"""What is noted of a result, and what is kept out of it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace

from soneca.model.agents import Injection
from soneca.model.item import Item
from soneca.model.layers import Handoff
from soneca.model.pack import Pack
from soneca.model.privacy import Receipt
from soneca.model.reflection import Reflection
from soneca.model.reports import Overview
from soneca.model.search import Hit
from soneca.model.sleep import Change
from soneca.model.turn import Message

_OUR_ID = re.compile("[a-z2-7]{8}|[0-9a-f]{20}")


def ids_in(value: object) -> Iterator[str]:
    """Yield the ids of the items, turns and receipts in a result."""
    match value:
        case Item() | Handoff() | Reflection() | Receipt() | Change():
            yield value.id
        case Hit():
            yield value.key or value.id
        case Message():
            yield value.key
        case Pack():
            yield from value.sources
        case Injection():
            yield from value.quoted
        case list() | tuple():
            for inner in value:
                yield from ids_in(inner)
        case _ if is_dataclass(value):
            yield from ids_in([getattr(value, field.name) for field in fields(value)])


def named_in(arguments: Mapping[str, object]) -> list[str]:
    """Return the ids in a call's arguments, which its result may lack. A turn's own id may be any text."""
    given = (str(arguments.get(name)).lower() for name in ("id", "supersedes"))
    return list(filter(_OUR_ID.fullmatch, given))


def confined(value: object) -> object:
    """Remove the server's paths, and any count that other tenants' words could change."""
    match value:
        case Overview():
            return replace(value, root="", database="server")
        case Receipt():
            return replace(value, files=(), scanned_bytes=0, elsewhere=0)
    return value
