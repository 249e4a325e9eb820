"""A database's files as bytes, while SQLite may have them open."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

_BLOCK = 8 << 20
_kept_open: dict[tuple[int, int, int, str], FileIO] = {}
_seeking = threading.Lock()


def wal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def size_of(path: Path) -> int:
    """Return a file's size, or 0 if it is missing."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@contextmanager
def opened(path: Path, mode: str = "r") -> Iterator[FileIO]:
    """Open a file and keep it open: on POSIX, closing any descriptor drops the process's locks on it."""
    if os.name != "posix":
        with FileIO(path, mode) as stream:
            yield stream
        return
    status = path.stat()
    key = os.getpid(), status.st_dev, status.st_ino, mode
    with _seeking:
        if key not in _kept_open:
            _kept_open[key] = FileIO(path, mode)
    yield _kept_open[key]


def read(stream: FileIO, offset: int, size: int) -> bytes:
    with _seeking:
        stream.seek(offset)
        return stream.read(size)


def blocks(path: Path, *, is_locked: bool) -> Iterator[bytes]:
    """Yield a file in blocks. Only the main file `is_locked`; the write-ahead log is not kept open."""
    if size := size_of(path):
        with opened(path) if is_locked else FileIO(path) as stream:
            yield from (read(stream, offset, _BLOCK) for offset in range(0, size, _BLOCK))
