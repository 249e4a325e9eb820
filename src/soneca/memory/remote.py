"""The facade over HTTP. Its methods are made from the list of what a server offers."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import msgspec

from soneca.capture import formats, importing, uploading
from soneca.capture.recording import name_of
from soneca.host import project
from soneca.host.locale import tr
from soneca.host.transport import Transport
from soneca.knowledge.reflective import reading, validation
from soneca.memory import Memory, offers
from soneca.memory import arguments as checked
from soneca.memory.base import closed
from soneca.memory.privacy import reflections_are_off
from soneca.memory.reflections import Reflections
from soneca.memory.wire import malformed
from soneca.model.errors import NotAllowed
from soneca.model.privacy import Exclusions
from soneca.model.reports import ImportReport, Progress
from soneca.model.turn import Turn


class RemoteMemory(Memory):
    def __init__(self, transport: Transport, reflective: bool) -> None:
        self._transport = transport
        self._reflective = reflective
        self._closed = False

    def close(self) -> None:
        self._closed = True
        self._transport.close()

    def record(self, session: str, turns: Iterable[Turn]) -> int:
        offered = checked.turns(turns)
        added: int = self._call("record", session, list(map(recognisable, offered)))
        return added

    def ingest(self, *paths: str | os.PathLike[str], progress: Progress | None = None) -> ImportReport:
        """The files are read here, and what they say is sent a batch at a time."""
        chosen = checked.paths(paths) or formats.history_of(project.require(Path.cwd()))
        return importing.read_into(uploading.Upload(self.store_captured, self.replay), chosen, progress)

    def export(self) -> Iterator[str]:
        return self._line().lines(offers.PREFIX + "export")

    def exclude(self, *paths: str, sessions: Iterable[str] = (), everywhere: bool = False) -> Exclusions:
        now: Exclusions = self._call("exclude", *_at_home(paths), sessions=sessions, everywhere=everywhere)
        return now

    def include(self, *paths: str, sessions: Iterable[str] = ()) -> Exclusions:
        now: Exclusions = self._call("include", *_at_home(paths), sessions=sessions)
        return now

    @property
    def reflections(self) -> Reflections:
        if not self._reflective:
            raise reflections_are_off()
        return _RemoteReflections(self._call)

    def _call(self, name: str, /, *arguments: Any, **named: Any) -> Any:
        signature, transport = offers.signature_of(name), self._line()
        body = signature.encode_call(arguments, named)
        answer = transport.post(offers.PREFIX + name, body, repeatable=offers.OFFERED[name].repeatable)
        try:
            return signature.decode_result(answer)
        except msgspec.DecodeError as error:
            raise transport.not_soneca(str(error)) from error

    def _line(self) -> Transport:
        if self._closed:
            raise closed()
        return self._transport


class _RemoteReflections(Reflections):
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def add(self, record: Mapping[str, Any] | str | bytes, *arguments: Any, **named: Any) -> Any:
        """Checked here first, so that a file in any encoding, or a date, travels as plain JSON."""
        return self._call("reflections/add", validation.checked(reading.saved(record)), *arguments, **named)


def recognisable(turn: Turn) -> Turn:
    """With an id, a turn that is sent again after a lost answer is stored once."""
    if not isinstance(turn, Turn):
        raise malformed(TypeError(f"{turn!r:.80} is not a Turn"))
    return replace(turn, id=os.urandom(10).hex()) if turn.id is None and turn.at is None else turn


def _at_home(paths: Iterable[str]) -> list[str]:
    """A `~` is the caller's home, which the server does not know."""
    return [os.path.expanduser(name_of(path, "path").strip()) for path in paths]  # noqa: PTH111 - patterns.


def _sent(name: str) -> Callable[..., Any]:
    @wraps(offers.method_of(name))
    def method(self: RemoteMemory | _RemoteReflections, /, *arguments: Any, **named: Any) -> Any:
        return self._call(name, *arguments, **named)

    return method


def _refused(name: str) -> Callable[..., Any]:
    def method(*_: Any, **__: Any) -> Any:
        raise NotAllowed(
            cause=tr(f"A server does not offer `{name}`.", f"Um servidor não oferece `{name}`."),
            remedy=tr(
                "Do it on that machine, with Memory.open.", "Faça isso naquela máquina, com Memory.open."
            ),
        )

    return method


def _complete() -> None:
    for name in offers.OFFERED:
        area, _, method = name.rpartition("/")
        client = _RemoteReflections if area else RemoteMemory
        if method not in vars(client):
            setattr(client, method, _sent(name))
    for name in offers.LOCAL:
        setattr(RemoteMemory, name, _refused(name))


_complete()
