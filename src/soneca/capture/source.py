"""A file that is being imported: its JSON records, streamed, from where the last import stopped."""

import codecs
import json
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import cached_property
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from soneca.host.files import decode, wide_encoding
from soneca.host.locale import tr
from soneca.model.reports import Skipped
from soneca.store.cursors import Cursor

Record = dict[str, Any]

LONGEST_LINE = 48 << 20  # A line with several pasted screenshots is about 10 MB.
_START = Cursor()
_HEAD = 1 << 16
_SAMPLED_LINES = 200
_SAMPLED_RECORDS = 20
_MOST_SKIPS_LISTED = 100
_MOST_SALVAGE_TRIES = 500
_MARKED_BYTES = 1024
_CHUNK = 1 << 20
_ASIDE = r"(?:```\w*|//[^\r\n]*)"  # What is left around JSON that was pasted from a chat, or typed.
_ARRAY = re.compile(rf"(?:\s|{_ASIDE})*+\[\s*\{{")
_LAID_OUT = re.compile(rf"(?:\s|{_ASIDE})*+\{{[ \t]*[\r\n]")
_BETWEEN_RECORDS = re.compile(rf"(?:[\s\0\ufeff,\[\]]+|{_ASIDE})*+")
_SLIPS = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=(?:\s|//[^\r\n]*)*+[}\]])|//[^\r\n]*', re.DOTALL)


def _finite(number: str) -> float | None:
    """Python reads NaN and 1e999 as numbers, but they would be stored as null, and never be read again."""
    return float(number) if math.isfinite(float(number)) else None


_parse_next = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite).raw_decode


class Packed(NamedTuple):
    """A file inside an archive, or the content of a compressed one. It can only be read from its start."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]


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
        self.name = Path(packed.name).name if packed else path.name
        self.modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        self.skipped: list[Skipped] = []
        self.skipped_lines = 0
        self.line = 0  # of the record in hand
        self.bytes_read = 0
        #: Set by a reader while it is amid records that only make sense together. No import resumes there.
        self.amid = False
        with self._open() as stream:
            self.head = stream.read(_HEAD)
            if cursor.offset and (packed or _mark(stream, cursor.offset) != cursor.mark):
                cursor = _START
        self._done = cursor.offset, cursor.line

    @cached_property
    def head_text(self) -> str:
        return decode(self.head)

    @cached_property
    def sample(self) -> list[Record]:
        """The first records, by which a format is recognised."""
        probe = Source(self.path, packed=self.packed)
        found: list[Record] = []
        if "\0" in self.head_text.strip("\0")[:200]:
            return found
        for records, _ in islice(probe._stretches(), _SAMPLED_LINES):
            found += islice(records, _SAMPLED_RECORDS)
            if len(found) >= _SAMPLED_RECORDS:
                break
        return found

    def text(self, limit: int) -> str | None:
        """All of it, with every line ending as `\\n`; or None if it has more bytes than `limit`."""
        with self._open() as stream:
            data = stream.read(limit + 1)
        return re.sub(r"\r\n?", "\n", decode(data)) if len(data) <= limit else None

    def records(self) -> Iterator[Record]:
        """Each record that was not read before. Those of a last, unfinished line come again next time."""
        for records, finished in self._stretches():
            first = self.line
            yield from records
            if finished and not (self.amid or self.packed):
                self._done = self.bytes_read, first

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

    def skip(self, reason: str) -> None:
        """Report the record in hand as unusable."""
        self.skipped_lines += 1
        if len(self.skipped) < _MOST_SKIPS_LISTED:
            where = f"{self.path}:{self.packed.name}" if self.packed else str(self.path)
            self.skipped.append(Skipped(where, self.line, reason))

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return self.packed.open() if self.packed else self.path.open("rb")

    def _stretches(self) -> Iterator[tuple[Iterator[Record], bool]]:
        """The records of each line or document, and whether an import may resume after them."""
        if _ARRAY.match(self.head_text):
            yield self._elements(), False
        elif _LAID_OUT.match(self.head_text) and (text := self.text(LONGEST_LINE)):
            self.line, self.bytes_read = 1, len(text)
            yield self._salvage(text), False
        else:
            recoded = wide_encoding(self.head) or (b"\r" in self.head and b"\n" not in self.head)
            for line, finished in self._recoded_lines() if recoded else self._plain_lines():
                yield self._records_in(line), finished

    def _plain_lines(self) -> Iterator[tuple[bytes, bool]]:
        self.bytes_read, self.line = self._done
        with self._open() as stream:
            if self.bytes_read:
                stream.seek(self.bytes_read)
            while line := stream.readline(LONGEST_LINE):
                self.line += 1
                self.bytes_read += len(line)
                if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                    self.skip(tr("the line is longer than 48 MB", "a linha tem mais de 48 MB"))
                    while not line.endswith(b"\n") and (line := stream.readline(_CHUNK)):
                        self.bytes_read += len(line)
                    line = line[-1:]
                yield line, line.endswith(b"\n")

    def _recoded_lines(self) -> Iterator[tuple[bytes, bool]]:
        with self._open() as raw, self._as_text(raw) as stream:
            while line := stream.readline(LONGEST_LINE):
                self.line += 1
                self.bytes_read += len(line)
                yield line.encode(errors="replace"), False

    def _as_text(self, raw: IO[bytes]) -> IO[str]:
        encoding = wide_encoding(self.head)
        return TextIOWrapper(raw, encoding or "utf-8-sig", "replace" if encoding else "soneca-cp1252")

    def _elements(self) -> Iterator[Record]:
        """The objects of an array, one in memory at a time: a chat export is one line of up to a gigabyte."""
        self.line, text, position = 1, "", 0
        with self._open() as raw, self._as_text(raw) as stream:
            while True:
                start = _after_gap(text, position)
                self.line += text.count("\n", position, start)
                try:
                    record, position = _parse_next(text, start)
                except (ValueError, RecursionError):
                    text, position = text[start:], 0
                    more = stream.read(max(_CHUNK, len(text))) if len(text) < LONGEST_LINE else ""
                    if not more:
                        yield from self._salvage(text)
                        if not (more := stream.read(_CHUNK)):
                            return
                        text = ""
                    text += more
                    self.bytes_read += len(more)
                    continue
                if isinstance(record, dict):
                    yield record
                else:
                    self.skip(tr("not a JSON object", "não é um objeto JSON"))
                self.line += text.count("\n", start, position)

    def _records_in(self, line: bytes) -> Iterator[Record]:
        try:
            record = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8))
            if isinstance(record, dict):
                yield record
                return
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
        yield from self._salvage(line.decode("utf-8", "soneca-cp1252"))

    def _salvage(self, text: str) -> Iterator[Record]:
        """The whole records in a text that holds several, or holds a torn one before a whole one."""
        position, counted, tries, torn = _after_gap(text, 0), 0, 0, False
        while 0 <= position < len(text) and tries < _MOST_SALVAGE_TRIES:
            self.line += text.count("\n", counted, position)
            counted = position
            try:
                record, end = _parse_next(text, position)
            except (ValueError, RecursionError):
                record, end = None, position
                if not torn and (mended := _mended(text, position)):
                    text, record, end = mended
            # Inside a torn record there are whole objects too, but a comma or a bracket follows them.
            if isinstance(record, dict) and not (torn and text[end : end + 1] in {",", "}", "]"}):
                yield record
                position, torn = _after_gap(text, end), False
                continue
            if not torn:
                self.skip(tr("not JSON, or only half written", "não é JSON, ou foi gravada pela metade"))
            position, tries, torn = text.find('{"', max(end, position + 1)), tries + 1, True


def _mended(text: str, position: int) -> tuple[str, Any, int] | None:
    """The text without trailing commas and comments, if the record at `position` can then be read."""
    text = text[:position] + _SLIPS.sub(lambda found: found[1] or "", text[position:])
    try:
        return text, *_parse_next(text, position)
    except (ValueError, RecursionError):
        return None


def first_of(record: Record, *names: str) -> Any:
    """The first of these fields that has a value, in any case: .NET and Go write `Role` and `Content`."""
    spellings = (spelling for name in names for spelling in (name, name[0].upper() + name[1:], name.upper()))
    return next((record[name] for name in spellings if record.get(name) not in (None, "")), None)


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position


def _mark(stream: IO[bytes], offset: int) -> str:
    stream.seek(0)
    first = stream.read(min(offset, _MARKED_BYTES))
    stream.seek(max(0, offset - _MARKED_BYTES))
    return f"{zlib.crc32(first):x}-{zlib.crc32(stream.read(min(offset, _MARKED_BYTES))):x}"
