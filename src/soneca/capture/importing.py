"""Importing files and folders, a batch at a time, so that memory stays flat and a crash loses nothing."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from soneca.capture import archives, chat_exports, export, formats
from soneca.capture.claims import Claim
from soneca.capture.places import roots_of
from soneca.capture.source import Packed, Source
from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotFound
from soneca.model.reports import ImportReport, Progress, Skipped
from soneca.model.turn import Message, key_of
from soneca.store import cursors, log
from soneca.store.access import Access
from soneca.store.events import Logged

#: Called inside the transaction that stored these new events. It returns how many items it added.
Listener = Callable[[Access, Sequence[Logged]], int]
#: The same for the claims that new turns make.
Claimant = Callable[[Access, Sequence[Claim]], int]

_T = TypeVar("_T")
_BATCH_EVENTS = 2000
_BATCH_BYTES = 4 << 20
_IGNORED_FOLDERS = frozenset({".git", ".memoria", "node_modules", ".venv", "__pycache__", "tool-results"})


class Destination(Protocol):
    def cursor(self, file: Path) -> cursors.Cursor: ...

    def roots(self) -> list[Path]: ...

    def keep(self, source: Source, batch: Sequence[Any], is_export: bool) -> Counter[str]:
        """All or nothing. It counts the new events by type."""


@dataclass(frozen=True)
class Store:
    """The destination that is on this machine."""

    access: Access
    listener: Listener
    claimant: Claimant | None

    def cursor(self, file: Path) -> cursors.Cursor:
        with self.access.read() as tx:
            return cursors.get(tx, _cursor_name(file))

    def roots(self) -> list[Path]:
        return roots_of(self.access.project)

    def keep(self, source: Source, batch: Sequence[Any], is_export: bool) -> Counter[str]:
        with self.access.write() as tx:
            added = counted(export.replay(self.access, batch)) if is_export else self.append(batch)
            cursors.put(tx, _cursor_name(source.path), source.cursor())
        return added

    def append(self, batch: Sequence[Any]) -> Counter[str]:
        with self.access.write() as tx:
            added = log.append(tx, *(payload for payload in batch if not isinstance(payload, Claim)))
            learned = self.listener(self.access, added)
            new = {logged.event.id for logged in added}
            claims = [claim for claim in batch if isinstance(claim, Claim) and claim.turn in new]
            if claims and self.claimant:
                learned += self.claimant(self.access, claims)
        return counted(added) + Counter(item_added=learned)


def counted(added: Iterable[Logged]) -> Counter[str]:
    return Counter(logged.event.type for logged in added if logged.event.payload)


def ingest(
    access: Access,
    paths: Sequence[Path],
    listener: Listener,
    progress: Progress | None,
    claimant: Claimant | None = None,
) -> ImportReport:
    return read_into(Store(access, listener, claimant), paths, progress)


def read_into(destination: Destination, paths: Sequence[Path], progress: Progress | None) -> ImportReport:
    """One bad file does not stop the others. If no file at all can be read, that is an error."""
    files = [file for path in paths for file in _files_in(path)]
    run = _Run(destination, progress, sum(map(_size_of, files)))
    for file in files:
        run.take(file)
    if run.failed and not run.counts["files"]:
        others = len(run.failed) - 1
        more = tr(f" ({others} more files failed.)", f" (Mais {others} arquivos falharam.)") if others else ""
        raise BadInput(cause=f"{run.failed[0].file}: {run.failed[0].reason}", remedy=more)
    return ImportReport(
        files=run.counts["files"],
        turns=run.counts["message"],
        tool_calls=run.counts["tool_call"],
        items=run.counts["item_added"],
        already_known=run.counts["offered"] - run.counts["message"],
        skipped=tuple(run.skipped),
        skipped_lines=run.counts["skipped"],
        failed=tuple(run.failed),
    )


class _Run:
    def __init__(self, destination: Destination, progress: Progress | None, total: int) -> None:
        self.counts: Counter[str] = Counter()
        self.skipped: list[Skipped] = []
        self.failed: list[Skipped] = []
        self._destination = destination
        self._progress = progress or (lambda done, total: None)
        self._total = total
        self._done = 0

    def take(self, file: Path) -> None:
        try:
            self._read(file)
            self.counts["files"] += 1
        except BadInput as error:
            self.failed.append(Skipped(str(file), None, str(error)))
        except OSError as error:
            remedy = tr("Check that it can be read.", "Confira se ele pode ser lido.")
            self.failed.append(Skipped(str(file), None, f"{error.strerror or error}. {remedy}"))
        self._done += _size_of(file)
        self._progress(self._done, self._total)

    def _read(self, file: Path) -> None:
        with archives.contents(file) as packed:
            if packed is None:
                start = self._destination.cursor(file)
                self._store(Source(file, start, roots=self._destination.roots), start)
            else:
                for member in _worth_reading(file, packed):
                    self._store(Source(file, packed=member), cursors.Cursor())

    def _store(self, source: Source, start: cursors.Cursor) -> None:
        reader = formats.reader_for(source)
        if reader is None:
            raise _unknown(source)
        is_export, size = reader is export, _size_of(source.path)
        captured: Iterable[Any] = reader.read(source)
        for batch in _batches(captured, source):
            if not batch and source.cursor() == start:
                continue
            self.counts.update(self._destination.keep(source, batch, is_export))
            payloads = (entry.event.payload for entry in batch) if is_export else batch
            self.counts["offered"] += sum(isinstance(payload, Message) for payload in payloads)
            self._progress(self._done + min(source.bytes_read, size), self._total)
        self.skipped += source.skipped
        self.counts["skipped"] += source.skipped_lines


def _cursor_name(file: Path) -> str:
    return key_of(str(file.resolve()))


def _worth_reading(file: Path, members: list[Packed]) -> list[Packed]:
    """Beside its conversations, a chat export holds account data and uploads, which are not speech."""
    if len(members) == 1:
        return members
    known, chats = [], []
    for member in members:
        reader = formats.reader_for(Source(file, packed=member))
        known += [member] if reader else []
        chats += [member] if reader is chat_exports else []
    if not known:
        raise BadInput(
            cause=tr(
                "Nothing in the archive is in a known format.",
                "Nada no arquivo compactado está em um formato conhecido.",
            ),
            remedy=_see_the_formats(),
        )
    return chats or known


def _batches(captured: Iterable[_T], source: Source) -> Iterator[list[_T]]:
    """Never none: the last batch, even if empty, carries the cursor past the file's end."""
    batch: list[_T] = []
    start = None
    for payload in captured:
        batch.append(payload)
        start = source.bytes_read if start is None else start
        is_full = len(batch) >= _BATCH_EVENTS or source.bytes_read - start >= _BATCH_BYTES
        if is_full and not isinstance(payload, Claim):  # Its turn comes next.
            yield batch
            batch, start = [], None
    yield batch


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise NotFound(
            cause=tr(f"There is no file or folder {path}.", f"Não existe o arquivo ou a pasta {path}."),
            remedy=tr("Check the path.", "Confira o caminho."),
        )
    files: list[Path] = []
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(set(inner) - _IGNORED_FOLDERS)
        files += filter(Path.is_file, (Path(folder, name) for name in sorted(names) if name[0] != "."))
    if not files:
        raise BadInput(
            cause=tr(f"The folder {path} has no files.", f"A pasta {path} não tem arquivos."),
            remedy=tr(
                "Name a transcript, or a folder of them.", "Indique uma conversa, ou uma pasta de conversas."
            ),
        )
    return files


def _size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _unknown(source: Source) -> BadInput:
    if not source.head_text.strip():
        cause = tr("The file is empty.", "O arquivo está vazio.")
    elif "\0" in source.head_text:
        cause = tr("The file is binary.", "O arquivo é binário.")
    else:
        cause = tr("The file is in no known format.", "O arquivo não está em um formato conhecido.")
    return BadInput(cause=cause, remedy=_see_the_formats())


def _see_the_formats() -> str:
    return tr(
        "Give a transcript, an export or Markdown notes; `soneca import --help` lists the formats.",
        "Indique uma conversa, uma exportação ou notas Markdown; `soneca import --help` lista os formatos.",
    )
