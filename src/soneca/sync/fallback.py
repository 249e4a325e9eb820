"""Writes that a remote has not confirmed, oldest first, in a private JSON Lines file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import msgspec
from filelock import FileLock, Timeout

from soneca.host import paths
from soneca.host.files import decode, private_folder, write_atomic
from soneca.host.locale import tr
from soneca.model.errors import Locked

_Line = TypeVar("_Line")


class Fallback(Generic[_Line]):
    """Writes that a remote has not confirmed, in a private JSON Lines file. They must be redacted first."""

    def __init__(self, name: str, line: Any) -> None:
        self.path = paths.data_dir() / "fallback" / f"{name}.jsonl"
        self._decoder: msgspec.json.Decoder[_Line] = msgspec.json.Decoder(line)

    @contextmanager
    def locked(self, seconds: float) -> Iterator[None]:
        """Hold this to change the file, and while it drains, so that the order is kept."""
        lock = FileLock(private_folder(self.path.parent) / f"{self.path.stem}.lock", mode=0o600)
        try:
            lock.acquire(timeout=seconds)
        except Timeout as error:
            raise Locked(
                cause=tr("Another sync is running.", "Outra sincronização está em andamento."),
                remedy=tr("Try again when it ends.", "Tente de novo quando ela terminar."),
            ) from error
        try:
            yield
        finally:
            lock.release()

    def read(self) -> list[_Line]:
        """Return the queue, oldest first, skipping lines that a crash or an editor damaged."""
        try:
            text = decode(self.path.read_bytes())  # At any size, since its writes were acknowledged.
        except FileNotFoundError:
            return []
        lines = []
        for line in text.split("\n"):
            with suppress(msgspec.DecodeError, RecursionError):
                lines.append(self._decoder.decode(line))
        return lines

    def append(self, lines: Iterable[_Line]) -> None:
        with open(self.path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            # The empty line ends one that was torn.
            stream.write(b"\n" * bool(stream.tell()) + _encoded(lines))
            stream.flush()
            os.fsync(stream.fileno())

    def keep(self, lines: Iterable[_Line]) -> None:
        """Replace the queue. An empty one has no file."""
        if content := _encoded(lines):
            write_atomic(self.path, content, private=True)
        else:
            self.path.unlink(missing_ok=True)


def _encoded(lines: Iterable[Any]) -> bytes:
    return msgspec.json.Encoder().encode_lines(lines)
