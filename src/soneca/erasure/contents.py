"""A file's bytes without a topic: Markdown, JSON, plain text, and archives of them."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from soneca.erasure.orders import Traces
from soneca.folder.layout import digest
from soneca.host.files import text_of
from soneca.host.saving import saved_as
from soneca.language.topics import Topic

_ENTRY = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s)")
_ONE_PIECE = re.compile(r"\s*[#>|{\[]")
_NOTE_NAME = re.compile(r"(?<![\w-])[\w-]++\.md")
_DEEPEST = 3


class Unreadable(Exception):
    """A file cannot be checked for the topic."""


class Cleaner:
    def __init__(self, traces: Traces) -> None:
        self.topic = Topic(traces.phrases)
        self._traces = traces
        self._with_tags = Topic(traces.phrases | traces.tags)

    def is_gone(self, name: str) -> bool:
        return PurePosixPath(name).name in self._traces.notes_gone

    def renamed(self, name: str) -> str:
        return f"apagado-{digest(name)}{PurePosixPath(name).suffix}" if self.topic.is_in(name) else name

    def cleaned(
        self, name: str, data: bytes, stays: Callable[[str], bool] | None = None, depth: int = 0
    ) -> bytes:
        """Return the bytes without the topic, unchanged if they lack it.

        `stays` protects kept items' lines.
        """
        try:
            if data.startswith((b"PK\x03\x04", b"\x1f\x8b")) and depth < _DEEPEST:
                return self._zip(data, depth) if data[0] == ord("P") else self._gzip(name, data, depth)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
            raise Unreadable from error
        text = text_of(data)
        if "\0" in text:
            if self.topic.is_in(text.replace("\0", " ")):
                raise Unreadable
            return data
        if text.lstrip().startswith(("{", "[")) and (left := self._json_text(text)) is not None:
            return saved_as(data, left)
        if depth:
            text = self._without_derived_words(PurePosixPath(name).name, text)
        return saved_as(data, without(self.topic, text, stays))

    def _without_derived_words(self, name: str, text: str) -> str:
        """Remove a note's erased tags from a backup's file. Files in use are rendered again."""
        in_notes = self._traces.in_notes
        if name in in_notes:
            return without(Topic(in_notes[name]), text)

        def tells_of_it(line: str) -> bool:
            notes = set(_NOTE_NAME.findall(line))
            return any(self.is_gone(note) or Topic(in_notes.get(note, ())).is_in(line) for note in notes)

        return "\n".join(line for line in text.split("\n") if not (".md" in line and tells_of_it(line)))

    def _zip(self, data: bytes, depth: int) -> bytes:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            old = [(member.filename, archive.read(member)) for member in archive.infolist()]
        new = [
            ("/".join(map(self.renamed, name.split("/"))), self.cleaned(name, content, None, depth + 1))
            for name, content in old
            if not self.is_gone(name)
        ]
        if new == old:
            return data
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in new:
                archive.writestr(name, content)
        return packed.getvalue()

    def _gzip(self, name: str, data: bytes, depth: int) -> bytes:
        old = gzip.decompress(data)
        new = self.cleaned(name.removesuffix(".gz"), old, None, depth + 1)
        return data if new == old else gzip.compress(new)

    def _json_text(self, text: str) -> str | None:
        """One document or one to a line, whose escapes could hide the topic. None if it is not JSON."""
        for documents, indent in ([text], 2), (text.split("\n"), None):
            try:
                old = [json.loads(document) for document in documents if document.strip()]
                new = [self._json(value) for value in old]
            except (ValueError, RecursionError):
                continue
            dumped = (json.dumps(value, indent=indent, ensure_ascii=False) + "\n" for value in new)
            return text if new == old else "".join(dumped)
        return None

    def _json(self, value: Any) -> Any:
        holds = self._with_tags.is_in
        if isinstance(value, dict):
            return {key: self._json(inner) for key, inner in value.items() if not holds(key)}
        if isinstance(value, list):
            return [self._json(inner) for inner in value if not (isinstance(inner, str) and holds(inner))]
        return self._with_tags.taken_out_of(value) if isinstance(value, str) else value


def without(topic: Topic, text: str, stays: Callable[[str], bool] | None = None) -> str:
    """Remove a topic from Markdown. An entry, heading or quotation goes whole; prose loses sentences."""
    if not topic.is_in(text):
        return text
    kept = []
    for block in _blocks(text):
        if not topic.is_in(block) or (stays and stays(block)):
            kept.append(block)
        elif not (_ENTRY.match(block) or _ONE_PIECE.match(block)) and (rest := topic.taken_out_of(block)):
            kept.append(rest)
    return "\n".join(kept)


def _blocks(text: str) -> list[str]:
    """An entry with the lines that continue it, a paragraph, or else a single line."""
    blocks: list[list[str]] = []
    for line in text.split("\n"):
        first = blocks[-1][0] if blocks else ""
        if not (line.strip() and first.strip()) or _ENTRY.match(line):
            continues = False
        elif _ENTRY.match(first):
            continues = line[0].isspace()
        else:
            continues = not (_ONE_PIECE.match(first) or _ONE_PIECE.match(line))
        if continues:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return ["\n".join(block) for block in blocks]
