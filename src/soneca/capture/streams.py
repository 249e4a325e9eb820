"""A stream of any encoding and line end, read as clean UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader, RawIOBase
from typing import IO, Any

from soneca.host.accents import repaired
from soneca.host.files import decode_narrow, wide_encoding

_CHUNK = 1 << 18
_LONGEST_HELD = 4096
_UNFINISHED = bytes([*range(0x80, 0x100), ord("\r")])  # What may go on in the next chunk.


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def stream_of(chunks: Iterator[bytes]) -> IO[bytes]:
    return BufferedReader(_Chunks(chunks), _CHUNK)


def as_utf8(stream: IO[bytes], head: bytes, misread_as: str | None) -> IO[bytes]:
    """Recode a stream as UTF-8 with Unix line ends. `head` is how the file starts."""
    chunks = chunks_of(stream)
    if encoding := wide_encoding(head):
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    texts = (decode_narrow(chunk).replace("\r\n", "\n").replace("\r", "\n") for chunk in _whole(chunks))
    return stream_of(repaired(text, misread_as).encode() for text in texts)


def _whole(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut again, so that neither a character nor a line end is split."""
    held = b""
    for chunk in chunks:
        data = held + chunk
        cut = len(data.rstrip(_UNFINISHED))
        if len(data) - cut > _LONGEST_HELD:
            cut = next(
                (n for n in range(len(data) - 1, len(data) - 5, -1) if data[n] >> 6 != 0b10), len(data)
            )
        yield data[:cut]
        held = data[cut:]
    yield held


class _Chunks(RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
