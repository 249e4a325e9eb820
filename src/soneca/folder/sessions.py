"""Bringing a checkout's session notes in line with the ledger."""

from collections.abc import Sequence
from itertools import islice

from soneca.folder import notes
from soneca.folder.layout import FORGOTTEN, OLD_SESSIONS, SESSIONS, Folder
from soneca.folder.likeness import line_hashes
from soneca.host.files import text_of
from soneca.host.saving import saved_as
from soneca.model.sleep import Stage
from soneca.store import renderings
from soneca.store.ledger import Note
from soneca.store.renderings import Base

_PLACES = {Stage.ARCHIVED: OLD_SESSIONS, Stage.FORGOTTEN: FORGOTTEN}
_AT_ONCE = 50


def path_of(note: Note) -> str:
    return f"{_PLACES.get(note.stage, SESSIONS)}/{note.file}"


def found_at(folder: Folder, file: str) -> str | None:
    paths = (f"{place}/{file}" for place in (SESSIONS, OLD_SESSIONS, FORGOTTEN))
    return next((path for path in paths if folder.exists(path)), None)


def draw(folder: Folder, behind: Sequence[Note]) -> None:
    """A note that was edited and not yet read back is left for the next time."""
    remaining = iter(behind)
    while group := list(islice(remaining, _AT_ONCE)):
        with folder.access.read() as tx:
            bases = [renderings.get(tx, note.file) for note in group]
            texts = [None if n.typed or n.stage is Stage.DELETED else notes.draw(tx, n) for n in group]
        # The new lines are recorded first, or after a kill they would pass for typed ones.
        with folder.access.write(durable=False) as tx:
            for note, text in zip(group, texts, strict=True):
                if text:
                    old = renderings.get(tx, note.file) or Base(revision=-1)
                    parts = tuple({*old.parts, *line_hashes(text)})
                    renderings.put(tx, note.file, Base(stamp=old.stamp, revision=old.revision, parts=parts))
        done = [_place(folder, *each) for each in zip(group, bases, texts, strict=True)]
        with folder.access.write(durable=False) as tx:
            for note, base in zip(group, done, strict=True):
                if base and note.stage is Stage.DELETED:
                    renderings.drop(tx, note.file)
                elif base:
                    renderings.put(tx, note.file, base)


def _place(folder: Folder, note: Note, base: Base | None, text: str | None) -> Base | None:
    now, path = found_at(folder, note.file), path_of(note)
    data = folder.read(now) if now else None
    if now and (data is None or base is None or folder.stamp(now) != base.stamp):
        return None
    if note.stage is Stage.DELETED or (text is None and not (note.typed and now)):
        if now:
            folder.remove(now)
        return Base(revision=note.revision)
    if now and now != path and not folder.move(now, path):
        return None
    if text is not None:
        content, parts = text.encode(errors="replace"), line_hashes(text)
    else:
        content, parts = saved_as(data or b"", notes.stamped(text_of(data), note)), base.parts if base else ()
    if not folder.write(path, content, data):
        return None
    return Base(stamp=folder.stamp(path), revision=note.revision, parts=parts)
