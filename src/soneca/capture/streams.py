"""A stream of any encoding and line end, read as clean UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader, RawIOBase
from typing import IO, Any

from soneca.host.files import decode_narrow, wide_encoding

_CHUNK = 1 << 18
_LONGEST_HELD = 4096
_UNFINISHED = bytes([*range(0x80, 0x100), ord("\r")])  # What may go on in the next chunk.
_NOT_ASCII = re.compile(r"[^\0-\x7f\ufeff]+")
#: What Windows PowerShell takes UTF-8 for: the first in `Get-Content`, the others in `program > file`.
_CODE_PAGES = ("cp1252", "cp850", "cp437")
#: Windows reads the five bytes that its code page leaves out as control characters.
_CP1252 = codecs.charmap_build("".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256)))


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


def stream_of(chunks: Iterator[bytes]) -> IO[bytes]:
    return BufferedReader(_Chunks(chunks), _CHUNK)


def as_utf8(stream: IO[bytes], head: bytes, misread_as: str | None) -> IO[bytes]:
    """With every line ending as `\\n`. `head` is how the file starts."""
    chunks = chunks_of(stream)
    if encoding := wide_encoding(head):
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    texts = (decode_narrow(chunk).replace("\r\n", "\n").replace("\r", "\n") for chunk in _whole(chunks))
    return stream_of((repaired(text, misread_as) if misread_as else text).encode() for text in texts)


def misreading_of(head: bytes, text: str) -> str | None:
    """The code page that a tool of Windows took this file's UTF-8 for, so that "não" became "nÃ£o".

    People also quote such words, so all the accents must be garbled, in a file that bears a mark of Windows.
    """
    if not (b"\r\n" in head or head.startswith(codecs.BOM_UTF8) or wide_encoding(head)):
        return None
    runs = {found[0] for found in _NOT_ASCII.finditer(text) if found.end() < len(text)}
    return next((page for page in _CODE_PAGES if runs and all(_restored(run, page) for run in runs)), None)


def repaired(text: str, misread_as: str) -> str:
    return _NOT_ASCII.sub(lambda found: _restored(found[0], misread_as) or found[0], text)


def _restored(run: str, page: str) -> str | None:
    try:
        return (
            codecs.charmap_encode(run, "strict", _CP1252)[0] if page == "cp1252" else run.encode(page)
        ).decode()
    except UnicodeError:
        return None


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
