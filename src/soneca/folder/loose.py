"""Other Markdown files in the folder, such as an older APRENDIZADOS.md. What they gain is read."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from soneca.context.working import SCRATCH_FILE
from soneca.folder import entries, intake, likeness, wording
from soneca.folder.entries import Entry
from soneca.folder.layout import CONSOLIDATED, INDEX, PROTOCOL, SESSIONS, Folder, digest
from soneca.host.locale import tr
from soneca.host.saving import is_namesake
from soneca.model.turn import Origin
from soneca.store import items, renderings
from soneca.store.renderings import Base
from soneca.store.transaction import Tx

_STEMS = (PurePosixPath(name).stem for name in (INDEX, PROTOCOL, SCRATCH_FILE, "README.md", "LEIAME.md"))
# With the copies that a file manager or a sync makes of them: "INDEX (1).md", "INDEX.sync-conflict-….md".
_NOT_MEMORIES = re.compile(rf"(?i)(?:c[oó]p\w+ (?:of|de) )?(?:{'|'.join(_STEMS)})(?![^\W_])|config\.toml")


def read_back(folder: Folder) -> None:
    _name_strays(folder)
    consolidated = {folder.where(name) for name in wording.FILES}
    # A merge tool leaves each side's version beside the file.
    for place in ("",) if folder.is_merging else ("", CONSOLIDATED):
        for file, stamp in sorted(folder.files_in(place).items()):
            name = f"{place}/{file}".lstrip("/")
            if _NOT_MEMORIES.match(file) or folder.where(name) in consolidated or not folder.is_prose(name):
                continue
            with folder.access.read() as tx:
                base = renderings.get(tx, f"./{name}") or Base()
            if base.stamp != stamp and (text := folder.text(name)) is not None:
                _read(folder, name, text, stamp, set(base.parts))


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
