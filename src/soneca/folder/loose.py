"""Other Markdown files in the folder, such as an older APRENDIZADOS.md. What they gain is read."""

from dataclasses import replace
from pathlib import PurePosixPath

from soneca.context.scratch import SCRATCH_FILE
from soneca.folder import entries, intake, likeness, wording
from soneca.folder.entries import Entry
from soneca.folder.layout import CONSOLIDATED, INDEX, PROTOCOL, SESSIONS, Folder, digest
from soneca.host.locale import tr
from soneca.host.saving import is_namesake
from soneca.model.turn import Origin
from soneca.store import items, renderings
from soneca.store.renderings import Base
from soneca.store.transaction import Tx

_NOT_MEMORIES = (INDEX, PROTOCOL, SCRATCH_FILE, "README.md", "config.toml.txt")
_OPENING = 100  # letters that tell a copy from another file


def read_back(folder: Folder) -> None:
    _name_strays(folder)
    others = {folder.where(name) for name in (*_NOT_MEMORIES, *wording.FILES)}
    # A merge tool leaves each side's version beside the file.
    for place in ("",) if folder.is_merging else ("", CONSOLIDATED):
        for file, stamp in sorted(folder.files_in(place).items()):
            name = f"{place}/{file}".lstrip("/")
            if folder.where(name) in others or not folder.is_prose(name):
                continue
            with folder.access.read() as tx:
                base = renderings.get(tx, f"./{name}") or Base()
            if base.stamp != stamp and (text := folder.text(name)) and not _is_a_copy(folder, text):
                _read(folder, name, text, stamp, set(base.parts))


def _is_a_copy(folder: Folder, text: str) -> bool:
    """Of a file that holds no memories, as a sync leaves an "INDEX (conflicted copy).md"."""
    originals = (folder.text(name) for name in _NOT_MEMORIES)
    return any(_opening(original) == _opening(text) for original in originals if original)


def _opening(text: str) -> str:
    return wording.plain(text[: 4 * _OPENING])[:_OPENING]


def _read(folder: Folder, name: str, text: str, stamp: str, seen: set[str]) -> None:
    access, found = replace(folder.access, origin=Origin.FILE), entries.parse(text).entries
    kind = wording.kind_under(PurePosixPath(name).stem)
    for entry in found:
        is_seen = likeness.is_among(entry.text, seen) or digest(entry.key) in seen
        if not is_seen and intake.is_allowed(folder, name, entry.agent):
            with access.write(durable=False) as tx:
                if not (intake.is_known(tx, entry) or _is_a_copied_line(tx, entry)):
                    intake.add(tx, replace(entry, kind=entry.kind or kind), name)
    with access.write() as tx:
        renderings.put(tx, f"./{name}", Base(stamp=stamp, parts=likeness.hashes(e.text for e in found)))


def _is_a_copied_line(tx: Tx, entry: Entry) -> bool:
    item = items.by_ids(tx, [entry.id]).get(entry.id) if entry.id else None
    return item is not None and intake.says(entry, item)


def _name_strays(folder: Folder) -> None:
    """A `sessões/` beside `sessoes/` would otherwise go unread in silence."""
    for path in folder.path.iterdir() if folder.path.is_dir() else ():
        for place in (SESSIONS, CONSOLIDATED):
            if is_namesake(path.name, place) and not path.samefile(folder.where(place)):
                reason = tr(
                    f"it is not read; move its files to {place}/",
                    f"não é lida; mova os arquivos para {place}/",
                )
                folder.complain(path.name, reason)
