"""The one gate that every payload passes on its way to the disk."""

from typing import Any, TypeVar, cast

import msgspec

from soneca.model.event import Payload
from soneca.store.events import decode_payload
from soneca.store.transaction import Tx

_P = TypeVar("_P", bound=Payload)
_encode = msgspec.json.Encoder().encode


def admit(tx: Tx, payload: _P) -> tuple[_P, bytes]:
    """The payload as it may be stored, and its JSON."""
    try:
        encoded = _encode(payload)
        if b"\\u0000" not in encoded:
            return payload, encoded
    except UnicodeEncodeError:
        pass
    encoded = _encode(_mended(msgspec.to_builtins(payload)))
    return cast("_P", decode_payload(encoded)), encoded


def storable(text: str) -> str:
    """UTF-8 has no lone surrogates and PostgreSQL no NUL. Offsets stay as they were."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(inner) for key, inner in value.items()}
    return [_mended(inner) for inner in value] if isinstance(value, list | tuple) else value
