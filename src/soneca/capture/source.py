"""A file that is being imported: its JSON records, streamed, from where the last import stopped."""

import codecs
import json
import re
import zlib
from collections.abc import Iterator
from functools import cached_property
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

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
_MOST_SKIPS_LISTED = 100
_MOST_SALVAGE_TRIES = 500
_MARKED_BYTES = 1024
_LAID_OUT = re.compile(r"\s*(?:\[\s*\{|\{[ \t]*[\r\n])")
_BETWEEN_RECORDS = re.compile(r"[\s\0\ufeff,\[\]]*")
_parse_next = json.JSONDecoder(strict=False).raw_decode


class Source:
    def __init__(self, path: Path, cursor: Cursor = _START) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.skipped: list[Skipped] = []
        self.skipped_lines = 0
        self.line = 0  # of the record in hand
        self.bytes_read = 0
        with path.open("rb") as stream:
            self.head = stream.read(_HEAD)
            if cursor.offset and _mark(stream, cursor.offset) != cursor.mark:
                cursor = _START
        self._done = cursor.offset, cursor.line

    @cached_property
    def head_text(self) -> str:
        return decode(self.head)

    @cached_property
    def sample(self) -> list[Record]:
        """The first records, by which a format is recognised."""
        probe = Source(self.path)
        found: list[Record] = []
        for line, _ in islice(probe._lines(), _SAMPLED_LINES):
            found += probe._records_in(line)
            if len(found) >= 20:
                break
        return found[:_SAMPLED_LINES]

    def records(self) -> Iterator[Record]:
        """Each record that was not read before. Those of a last, unfinished line come again next time."""
        for line, finished in self._lines():
            first = self.line
            yield from self._records_in(line)
            if finished:
                self._done = self.bytes_read, first

    def from_the_start(self) -> Iterator[Record]:
        """Every record, for a format in which a later one cannot be understood alone."""
        self._done = 0, 0
        return self.records()

    def cursor(self) -> Cursor:
        """Where to go on from, once all that was handed out is stored."""
        with self.path.open("rb") as stream:
            return Cursor(*self._done, _mark(stream, self._done[0]))

    def skip(self, reason: str) -> None:
        """Report the record in hand as unusable."""
        self.skipped_lines += 1
        if len(self.skipped) < _MOST_SKIPS_LISTED:
            self.skipped.append(Skipped(str(self.path), self.line, reason))

    def _lines(self) -> Iterator[tuple[bytes, bool]]:
        """Lines as UTF-8, and whether an import may resume after each."""
        if _LAID_OUT.match(self.head_text) and self.size <= LONGEST_LINE:
            self.line, self.bytes_read = 1, self.size
            yield decode(self.path.read_bytes()).encode(errors="replace"), False
        elif wide_encoding(self.head) or (b"\r" in self.head and b"\n" not in self.head):
            yield from self._recoded_lines()
        else:
            yield from self._plain_lines()

    def _plain_lines(self) -> Iterator[tuple[bytes, bool]]:
        self.bytes_read, self.line = self._done
        with self.path.open("rb", buffering=1 << 20) as stream:
            stream.seek(self.bytes_read)
            while line := stream.readline(LONGEST_LINE):
                self.line += 1
                if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                    self.skip(tr("the line is longer than 48 MB", "a linha tem mais de 48 MB"))
                    while (line := stream.readline(1 << 20)) and not line.endswith(b"\n"):
                        pass
                    line = line[-1:].strip(b"}")
                self.bytes_read = stream.tell()
                yield line, line.endswith(b"\n")

    def _recoded_lines(self) -> Iterator[tuple[bytes, bool]]:
        encoding = wide_encoding(self.head)
        errors = "replace" if encoding else "soneca-cp1252"
        with self.path.open("rb") as raw, TextIOWrapper(raw, encoding or "utf-8-sig", errors) as stream:
            while line := stream.readline(LONGEST_LINE):
                self.line += 1
                self.bytes_read = raw.tell()
                yield line.encode(errors="replace"), False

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
            # Inside a torn record there are whole objects too, but a comma or a bracket follows them.
            if isinstance(record, dict) and not (torn and text[end : end + 1] in {",", "}", "]"}):
                yield record
                position, torn = _after_gap(text, end), False
                continue
            if not torn:
                self.skip(tr("not JSON, or only half written", "não é JSON, ou foi gravada pela metade"))
            position, tries, torn = text.find('{"', max(end, position + 1)), tries + 1, True


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position


def _mark(stream: BinaryIO, offset: int) -> str:
    stream.seek(0)
    first = stream.read(min(offset, _MARKED_BYTES))
    stream.seek(max(0, offset - _MARKED_BYTES))
    return f"{zlib.crc32(first):x}-{zlib.crc32(stream.read(min(offset, _MARKED_BYTES))):x}"
