"""Files that both people and Soneca write: reading past what a tool did to one, and saving it in kind."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from soneca.host.files import decode, decode_parts, text_of, wide_encoding

_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_FENCED = re.compile(r"^(```|~~~).*?^\1", re.MULTILINE | re.DOTALL)


def saved_as(original: bytes, text: str) -> bytes:
    """New text in the line ends of the file that it replaces, and in its encoding if that can hold it."""
    if text == text_of(original):
        return original
    mark, encoding = encoding_of(original)
    text = text.replace("\n", newline_of(decode_parts(original)))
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
    """Whether the text has merge conflict markers outside code fences."""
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
