"""Files that both people and Soneca write: reading past what a tool did to one, and saving it in kind."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from soneca.host.files import decode, wide_encoding

# Windows PowerShell's `>>` appends UTF-16 to a file of any encoding.
_WIDE_LINE = re.compile(
    rb"(?:\xff\xfe)?(?:\r\0\n\0|(?:[^\0]\0){2}(?:[^\n].|\n[^\0])*+(?:\n\0|.?\Z))", re.DOTALL
)
# And every other shell appends UTF-8, after the last line end of a file that PowerShell began.
_NARROW_TAIL = re.compile(rb"(?<=\n\0)[^\0]+\n\Z")
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_FENCED = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)


def text_of(data: bytes | None) -> str:
    """With every line ending as `\\n`, and without the zeros that a crash leaves at the end."""
    return _decoded(data or b"").rstrip("\0\x1a").replace("\r\n", "\n").replace("\r", "\n")


def saved_as(original: bytes, text: str) -> bytes:
    """New text in the line ends of the file that it replaces, and in its encoding if that can hold it."""
    if text == text_of(original):
        return original
    mark, encoding = encoding_of(original)
    text = text.replace("\n", newline_of(_decoded(original)))
    try:
        return mark + text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """A file's byte-order mark, and the encoding of what follows it."""
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"):
        if data.startswith(mark := "\ufeff".encode(encoding)):
            return mark, encoding
    is_cp1252 = not data.isascii() and data.decode("cp1252", "replace") == decode(data)
    return b"", wide_encoding(data) or ("cp1252" if is_cp1252 else "utf-8")


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"


def has_conflict_markers(text: str) -> bool:
    """In a code fence they are an example."""
    return bool(_CONFLICT.search(text) and _CONFLICT.search(_FENCED.sub("", text)))


def spelled_on_disk(path: Path) -> Path:
    """The path, or if nothing is there, its neighbour that differs only in letter case or accents."""
    if os.path.lexists(path):
        return path
    with suppress(OSError):
        return min(
            (other for other in path.parent.iterdir() if is_namesake(other.name, path.name)), default=path
        )
    return path


def is_namesake(one: str, other: str) -> bool:
    bare = (re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)) for name in (one, other))
    return len({name.casefold() for name in bare}) == 1


def _decoded(data: bytes) -> str:
    if b"\0" not in data:
        return decode(data)
    if wide_encoding(data):
        tail = _NARROW_TAIL.search(data, max(0, data.rfind(b"\0") - 1))
        return decode(data[: tail.start()]) + decode(tail[0]) if tail else decode(data)
    pieces, position = [], 0
    for line in _WIDE_LINE.finditer(data):
        pieces += [decode(data[position : line.start()]), line[0].decode("utf-16-le", "replace")]
        position = line.end()
    return "".join([*pieces, decode(data[position:])])
