"""Text files as people save them, and writes that a crash cannot tear."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# UTF-32 first, since its little-endian mark starts as UTF-16's does.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SNIFFED = 400
_PRIVATE_FILE = 0o600
_PRIVATE_FOLDER = 0o700


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, if a file that starts so is in one of them, as PowerShell's `>` leaves it."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:_SNIFFED:2], head[1:_SNIFFED:2]
    if odd and odd.count(0) > len(odd) * 0.8 and 0 not in even:
        return "utf-16-le"
    if odd and even.count(0) > len(even) * 0.8 and 0 not in odd:
        return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """UTF-8, with any byte that does not fit read as Windows-1252; or UTF-16 or UTF-32."""
    if encoding := wide_encoding(data):
        return data.decode(encoding, "replace")
    return data.removeprefix(codecs.BOM_UTF8).decode("utf-8", "soneca-cp1252")


def read_text(path: Path) -> str:
    """The text of a file, whatever its encoding, with every line ending as `\\n`."""
    return decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")


def write_atomic(path: Path, data: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as stream:
        stream.write(data)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A reader sees the old file or the new one. The file keeps its permissions unless it is `private`."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    mode = _PRIVATE_FILE if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if not private and path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def private_folder(path: Path) -> Path:
    path.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
    return path


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("soneca-cp1252", _as_cp1252)
