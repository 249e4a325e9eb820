"""The one gate that every payload passes on its way to the disk. No secret gets through it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from soneca.language.secrets import moved, redact, secrets_in, without
from soneca.model.event import Payload
from soneca.model.turn import Message, ToolCall, ToolResult
from soneca.store.events import decode_payload

_P = TypeVar("_P", bound=Payload)
_encode = msgspec.json.Encoder().encode

# What events and callers find each other by. A chat's number may well pass for a CPF.
_NAMES = frozenset({"id", "name", "session", "turn", "links", "spans", "sources"})


def admit(payload: _P) -> tuple[_P, bytes]:
    """The payload as it may be stored, and its JSON."""
    payload = cast("_P", _without_secrets(payload))
    try:
        encoded = _encode(payload)
        if b"\\u0000" not in encoded:
            return payload, encoded
    except UnicodeEncodeError:
        pass
    encoded = _encode(_with_each_text(msgspec.to_builtins(payload), storable, frozenset()))
    return cast("_P", decode_payload(encoded)), encoded


def storable(text: str) -> str:
    """Replace lone surrogates and NULs, which UTF-8 and PostgreSQL refuse. Offsets do not move."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def _without_secrets(payload: Payload) -> Payload:
    """Redact a payload. Turns and tool calls, the common ones, skip the generic walk of fields."""
    match payload:
        case Message():
            return _message(payload)
        case ToolCall():
            todos = tuple((redact(text), done) for text, done in payload.todos)
            read, changed = (tuple(map(redact, paths)) for paths in (payload.read, payload.changed))
            return replace(payload, command=redact(payload.command), read=read, changed=changed, todos=todos)
        case ToolResult():
            return replace(payload, error=redact(payload.error))
    plain = msgspec.to_builtins(payload)
    had_secrets = False

    def clean(text: str) -> str:
        nonlocal had_secrets
        redacted = redact(storable(text))
        had_secrets |= redacted != text
        return redacted

    cleaned = _with_each_text(plain, clean, _NAMES)
    return cast("Payload", msgspec.convert(cleaned, Payload)) if had_secrets else payload


def _message(message: Message) -> Message:
    if message.speaker and (speaker := redact(message.speaker)) != message.speaker:
        message = replace(message, speaker=speaker)
    if not (secrets := secrets_in(message.text)):
        return message
    offsets = moved((offset for stretch in message.pasted for offset in stretch), secrets)
    pasted = tuple(
        (start, end) for start, end in zip(offsets[::2], offsets[1::2], strict=True) if start < end
    )
    return replace(message, text=without(message.text, secrets), pasted=pasted)


def _with_each_text(value: Any, change: Callable[[str], str], but: frozenset[str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            storable(key) if isinstance(key, str) else key: (
                inner if key in but else _with_each_text(inner, change, but)
            )
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_each_text(inner, change, but) for inner in value]
    return value
