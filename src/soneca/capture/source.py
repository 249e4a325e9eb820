"""A file that is being imported: its JSON records, streamed, from where the last import stopped."""

import codecs
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import msgspec

from soneca.capture import limits, scanning, streams
from soneca.capture.fields import Record
from soneca.host import accents, files
from soneca.host.locale import tr
from soneca.model.reports import Skipped
from soneca.model.turn import key_of
from soneca.store.cursors import Cursor

_START = Cursor()
_HEAD = 1 << 16
_SAMPLED_RECORDS = 20
_MOST_SKIPS_SAMPLED = 200
_MOST_SKIPS_LISTED = 100
_MARKED_BYTES = 1024
_CHUNK = 1 << 20
_OPENS_A_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*[\[{]\s*")


class Packed(NamedTuple):
    """A file inside an archive, or the content of a compressed one. It can only be read from its start."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    modified: datetime | None = None


class Source:
    def __init__(
        self,
        path: Path,
        cursor: Cursor = _START,
        *,
        packed: Packed | None = None,
        roots: Callable[[], list[Path]] = list,
    ) -> None:
        self.path = path
        self.packed = packed
        self.roots = roots  # the project's folders, for a file that holds the sessions of many projects
        name = PurePosixPath(packed.name).name if packed else path.name
        self.name = files.decode_narrow(os.fsencode(name))
        self.modified = (packed and packed.modified) or datetime.fromtimestamp(path.stat().st_mtime, UTC)
        self.skipped: list[Skipped] = []
        self.skipped_lines = 0
        self.warnings: dict[str, Skipped] = {}
        #: For a turn's key, the other one that it has in a memory where the first release imported it.
        self.former_keys: dict[str, str] = {}
        self.line = 0  # of the record in hand
        self.bytes_read = 0
        #: Set by a reader while it is amid records that only make sense together. No import resumes there.
        self.is_mid_group = False
        with self._open() as stream:
            self.head = stream.read(_HEAD)
            if cursor.offset and (packed or _mark(stream, cursor.offset) != cursor.mark):
                cursor = _START
        self._done = cursor.offset, cursor.line
        self._unusable = 0  # lines in a row
        self._byte_limit = float("inf")  # bytes
        self.head_text = files.text_of(self.head)
        self._misread_as = accents.misreading_of(self.head, self.head_text)
        if self._misread_as:
            self.head_text = accents.repaired(self.head_text, self._misread_as)
            self.warn("accents", _repaired(self._misread_as))

    def __str__(self) -> str:
        return f"{self.path}:{self.packed.name}" if self.packed else str(self.path)

    @property
    def is_binary(self) -> bool:
        """Whether the file is binary. Zeros that a crash left around a transcript's records do not count."""
        text = self.head_text.strip("\0")
        return b"\0" in self.head if not text else "\0" in text[:200] and not text.startswith(("{", "["))

    @property
    def sample(self) -> list[Record]:
        """The first records, by which a format is recognised."""
        return self._sampled[0]

    @property
    def first_fault(self) -> Skipped | None:
        """The first unusable line among those sampled."""
        return self._sampled[1]

    @cached_property
    def _sampled(self) -> tuple[list[Record], Skipped | None]:
        probe = Source(self.path, packed=self.packed)
        probe._byte_limit = limits.SEARCHED
        found: list[Record] = []
        for each in () if self.is_binary else probe._scanned():
            if isinstance(each, str):
                probe.skip(each)
            else:
                found.append(each)
            is_enough = len(found) >= _SAMPLED_RECORDS or (found and probe.bytes_read > limits.RECORD)
            if is_enough or probe.skipped_lines > _MOST_SKIPS_SAMPLED:
                break
        return found, next(iter(probe.skipped), None)

    def text(self, limit: int) -> str | None:
        """All of it, with every line ending as `\\n`; or None if it has more bytes than `limit`."""
        with self._open() as stream:
            data = stream.read(limit + 1)
        if len(data) > limit:
            return None
        return accents.repaired(files.text_of(data), self._misread_as)

    def lines(self) -> Iterator[str]:
        """Yield each line, for a format that is not JSON."""
        self.line, self._done = 0, (0, 0)
        with self._open_as_utf8() as stream:
            for line in self._lines_of(stream):
                if isinstance(line, str):
                    self.skip(line)
                else:
                    yield line.decode()

    def records(self) -> Iterator[Record]:
        """Each record that was not read before. Those of a last, unfinished line come again next time."""
        return self.usable(self._scanned())

    def usable(self, scanned: Iterable[Record | str]) -> Iterator[Record]:
        """The records among these. A text is the reason why a line gave none."""
        for found in scanned:
            skipped = self.skipped_lines
            if isinstance(found, str):
                self.skip(found)
            else:
                yield found
            if self.skipped_lines == skipped:
                self._unusable = 0
            elif self._gives_up():
                return

    def from_the_start(self) -> Iterator[Record]:
        """Every record, for a format in which a later one cannot be understood alone."""
        self._done = 0, 0
        return self.records()

    def cursor(self) -> Cursor:
        """Where to go on from, once all that was handed out is stored."""
        if self.packed:
            return _START
        with self._open() as stream:
            return Cursor(*self._done, _mark(stream, self._done[0]))

    def key_of(self, *parts: str) -> str:
        """A turn's key, which is the same however its accents were saved."""
        same = tuple(map(accents.composed, parts))
        key = key_of(*same)
        if same != parts:
            self.former_keys[key] = key_of(*parts)
        return key

    def take_former_keys(self) -> dict[str, str]:
        """Return and clear the former keys of the turns read since the last call."""
        taken, self.former_keys = self.former_keys, {}
        return taken

    def skip(self, reason: str) -> None:
        """Report the record in hand as unusable."""
        self.skipped_lines += 1
        self._unusable += 1
        if len(self.skipped) < _MOST_SKIPS_LISTED:
            self.skipped.append(Skipped(str(self), self.line, reason))

    def warn(self, about: str, doubt: str) -> None:
        """Report a guess that had to be made, once for each thing that it is `about`."""
        self.warnings.setdefault(about, Skipped(str(self), self.line or None, doubt))

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return self.packed.open() if self.packed else self.path.open("rb")

    @contextmanager
    def _open_as_utf8(self) -> Iterator[IO[bytes]]:
        with self._open() as stream:
            yield streams.as_utf8(stream, self.head, self._misread_as)

    def _scanned(self) -> Iterator[Record | str]:
        """Each record, or the reason why a line has none."""
        if scanning.is_document(self.head_text):
            self.line = 1
            with self._open_as_utf8() as stream:
                yield from self._in_document("", stream)
            return
        has_lone_cr = b"\r" in self.head and b"\n" not in self.head
        is_recoded = bool(files.wide_encoding(self.head) or self._misread_as or has_lone_cr)
        if not is_recoded:
            self.bytes_read, self.line = self._done
        with self._open_as_utf8() if is_recoded else self._open() as stream:
            if self.bytes_read:
                stream.seek(self.bytes_read)
            for line in self._lines_of(stream):
                if isinstance(line, str):
                    yield line
                elif _OPENS_A_DOCUMENT.fullmatch(line) and line.endswith(b"\n"):
                    yield from self._in_document(line.decode(), streams.as_utf8(stream, b"", None))
                    return
                else:
                    yield from _in_line(line)
                    if line.endswith(b"\n") and not (is_recoded or self.is_mid_group or self.packed):
                        self._done = self.bytes_read, self.line

    def _lines_of(self, stream: IO[bytes]) -> Iterator[bytes | str]:
        """Each line, or the reason why it is left out."""
        while self.bytes_read < self._byte_limit and (line := stream.readline(limits.RECORD)):
            self.line += 1
            self.bytes_read += len(line)
            self._unusable += line.isspace()
            if self._gives_up():
                return
            if len(line) < limits.RECORD or line.endswith(b"\n"):
                yield line
                continue
            yield limits.record_too_long()
            while self.bytes_read < self._byte_limit and (line := stream.readline(_CHUNK)):
                self.bytes_read += len(line)
                if line.endswith(b"\n"):
                    break

    def _in_document(self, start: str, stream: IO[bytes]) -> Iterator[Record | str]:
        """Scan a JSON document in chunks, since a chat export is one line of up to a gigabyte."""
        text = TextIOWrapper(stream, "utf-8", newline="")

        def read(size: int) -> str:
            more = text.read(size) if self.bytes_read < self._byte_limit else ""
            self.bytes_read += len(more)
            return more

        scanner = scanning.Scanner(start, self.line, read)
        for found in scanner:
            self.line = scanner.line
            yield found

    def _gives_up(self) -> bool:
        if self._unusable < limits.UNUSABLE_LINES:
            return False
        self.skipped.append(Skipped(str(self), self.line, limits.nothing_usable()))
        return True


def _in_line(line: bytes) -> Iterator[Record | str]:
    if len(line) <= limits.VALUES or sum(map(line.count, b",[{")) <= limits.VALUES:
        try:
            record = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8))
            if isinstance(record, dict):
                yield record
                return
        except (ValueError, msgspec.DecodeError):
            pass
        except RecursionError:
            yield limits.too_deep()
            return
    # PowerShell's `>>` appends UTF-16, whose line end is a byte longer.
    is_wide = line.endswith(b"\0\n")
    yield from scanning.Scanner(
        files.text_of(line.lstrip(b"\0") + b"\0") if is_wide else files.decode_narrow(line), 0
    )


def _mark(stream: IO[bytes], offset: int) -> str:
    stream.seek(0)
    first = stream.read(min(offset, _MARKED_BYTES))
    stream.seek(max(0, offset - _MARKED_BYTES))
    return f"{zlib.crc32(first):x}-{zlib.crc32(stream.read(min(offset, _MARKED_BYTES))):x}"


def _repaired(page: str) -> str:
    return tr(
        f"its accents were garbled by a program that read it as {page}, and were repaired",
        f"os acentos foram estragados por um programa que o leu como {page}, e foram consertados",
    )
