"""Reads a SQLite database's files as bytes, and rows out of their pages when SQLite refuses them.

SQLite stops at the first bad page, and Python's `sqlite3` lacks its recovery extension. Here a bad page
costs only the rows that were on it.
"""

import os
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any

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


PAGE = 4096  # SQLite's default, which Soneca never changes.
HEADER = 100
MAGIC = b"SQLite format 3\0"

_TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 5, 10, 13
_MOST_LOCAL = {_TABLE_LEAF: PAGE - 35, _INDEX_LEAF: (PAGE - 12) * 64 // 255 - 23}
_LEAST_LOCAL = (PAGE - 12) * 32 // 255 - 23
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_REAL, _FIRST_STRING = 7, 12
_WAL_HEADER, _FRAME_HEADER = 32, 24
_WAL_BYTE_ORDERS = {b"\x37\x7f\x06\x82": "<", b"\x37\x7f\x06\x83": ">"}
_UNREADABLE = (ValueError, IndexError, struct.error)

#: A row id, which stands for an INTEGER PRIMARY KEY, and the values in the order of the columns.
Row = tuple[int, list[Any]]
ReadBytes = Callable[[int, int], bytes]  # offset, size


class PageReader:
    def __init__(self, read: ReadBytes, size: int, read_wal: ReadBytes | None = None) -> None:
        self._read, self._read_wal = read, read_wal
        self._frames, count = _committed(read_wal) if read_wal else ({}, 0)
        self._count = count or -(-size // PAGE)
        #: Pages and rows that could not be read so far.
        self.faults = 0

    def under(self, root: int) -> Iterator[Row]:
        """The rows of the table with this root page."""
        waiting, seen = [root], set()
        while waiting:
            number = waiting.pop()
            page, start = self._page(number), HEADER if number == 1 else 0
            if number in seen or page[start] not in (_TABLE_BRANCH, _TABLE_LEAF):
                self.faults += 1
            elif page[start] == _TABLE_LEAF:
                yield from self._rows(page, start)
            else:
                children = [start + 8, *reversed(_cells(page, start, 12))]
                waiting += [int.from_bytes(page[at : at + 4]) for at in children]
            seen.add(number)

    def loose(self, *, of_indexes: bool = False) -> Iterator[Row]:
        """The rows on every leaf in use, whatever their table. A free page may hold what has expired."""
        free, kind = self._free(), _INDEX_LEAF if of_indexes else _TABLE_LEAF
        for number in range(2, self._count + 1):
            if number not in free and (page := self._page(number))[0] == kind:
                yield from self._rows(page, 0)

    def _page(self, number: int) -> bytes:
        """Return a page, with zeros where the file has nothing."""
        if self._read_wal and number in self._frames:
            return self._read_wal(self._frames[number], PAGE)
        found = self._read((number - 1) * PAGE, PAGE) if 0 < number <= self._count else b""
        return found.ljust(PAGE, b"\0")

    def _free(self) -> set[int]:
        first, free = self._page(1), set[int]()
        trunk = int.from_bytes(first[32:36]) if first.startswith(MAGIC) else 0
        while trunk and trunk not in free:
            free.add(trunk)
            trunk, count, *leaves = struct.unpack(f">{PAGE // 4}I", self._page(trunk))
            free.update(leaves[:count] if count <= len(leaves) else ())
        return free

    def _rows(self, page: bytes, start: int) -> Iterator[Row]:
        for at in _cells(page, start, 8):
            try:
                yield self._row(page, at, page[start])
            except _UNREADABLE:
                self.faults += 1

    def _row(self, page: bytes, at: int, kind: int) -> Row:
        size, at = _varint(page, at)
        rowid, at = _varint(page, at) if kind == _TABLE_LEAF else (0, at)
        if size > self._count * PAGE:
            raise ValueError(size)
        local = size if size <= _MOST_LOCAL[kind] else _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE - 4)
        local = local if local <= _MOST_LOCAL[kind] else _LEAST_LOCAL
        record, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(record) < size:  # The rest is on a chain of overflow pages.
            overflow = self._page(int.from_bytes(following))
            record += overflow[4:]
            following = overflow[:4]
        return rowid, _values(bytes(record[:size]))


def _cells(page: bytes, start: int, header: int) -> tuple[int, ...]:
    count = min(int.from_bytes(page[start + 3 : start + 5]), (PAGE - start - header) // 2)
    return struct.unpack_from(f">{count}H", page, start + header)


def _values(record: bytes) -> list[Any]:
    end, at = _varint(record, 0)
    values: list[Any] = []
    data = end
    while at < end:
        kind, at = _varint(record, at)
        if kind >= _FIRST_STRING:
            size = (kind - _FIRST_STRING) // 2
            values.append(record[data : data + size].decode() if kind % 2 else record[data : data + size])
        elif size := _INTEGER_BYTES.get(kind, 0):
            values.append(int.from_bytes(record[data : data + size], signed=True))
        elif kind == _REAL:
            size = 8
            values += struct.unpack_from(">d", record, data)
        elif kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        else:
            raise ValueError(kind)
        data += size
    if data != len(record):
        raise ValueError(data)
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing starts."""
    value = 0
    for position in range(at, at + 8):
        value = value << 7 | data[position] & 0x7F
        if data[position] < 0x80:
            return value, position + 1
    return value << 8 | data[at + 8], at + 9


def _committed(read: ReadBytes) -> tuple[dict[int, int], int]:
    """Where in the write-ahead log each page's last committed version is, and the number of pages then."""
    committed: dict[int, int] = {}
    pending: dict[int, int] = {}
    count, header = 0, read(0, _WAL_HEADER)
    with suppress(KeyError, struct.error):  # It is no log, or it ends here.
        order, at = _WAL_BYTE_ORDERS[header[:4]], _WAL_HEADER
        sums = _checksum(header[:24], order, (0, 0))
        while frame := read(at, _FRAME_HEADER + PAGE):
            number, pages, salt, *expected = struct.unpack_from(">II8sII", frame)
            sums = _checksum(frame[:8] + frame[_FRAME_HEADER:], order, sums)
            if salt != header[16:24] or sums != tuple(expected):
                break
            pending[number] = at + _FRAME_HEADER
            if pages:  # Only a transaction's last frame has this.
                committed.update(pending)
                count, pending = pages, {}
            at += len(frame)
    return committed, count


def _checksum(data: bytes, order: str, sums: tuple[int, int]) -> tuple[int, int]:
    first, second = sums
    for a, b in struct.iter_unpack(f"{order}II", data):
        first = (first + a + second) & 0xFFFFFFFF
        second = (second + b + first) & 0xFFFFFFFF
    return first, second
