"""A session's scratch notes: those that are jotted down, and those of `session-scratch.md`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from soneca.context.budgets import WORKING, within
from soneca.host.files import read_text
from soneca.host.locale import tr
from soneca.knowledge import compiler, learning
from soneca.knowledge.findings import Draft
from soneca.language.tokens import clip, count_tokens
from soneca.model.event import Noted
from soneca.model.item import Authority, Kind
from soneca.model.turn import Message, Origin, Role, key_of
from soneca.store import log, notes, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

SCRATCH_FILE = "session-scratch.md"
SCRATCH_TOKENS = int(WORKING * 0.35)
LONGEST_LINE = 100  # tokens

_SCRATCH, _CLEARED = "scratch/", "scratch-file-cleared"
_MOST_CLEARED = 2000  # lines of the file
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f]")
_LARGEST_FILE = 1 << 20
_SIGNALS = (Kind.DECISION, Kind.TROUBLESHOOT, Kind.PATTERN)


class Note(NamedTuple):
    text: str
    in_file: bool


def jot(access: Access, session: str, text: str) -> None:
    """The newest notes push out the oldest, which stay in the log."""
    within({tr("note", "nota"): text}, SCRATCH_TOKENS, tr("A scratch note", "Uma nota de rascunho"))
    with access.write() as tx:
        kept = [note for note in notes.get(tx, _SCRATCH + session) or () if note != text]
        log.append(tx, Noted(_SCRATCH + session, newest([*kept, text], SCRATCH_TOKENS)))


def scratch_of(access: Access, tx: Tx, session: str) -> list[Note]:
    """Oldest first. The file names no session, so it belongs to the latest."""
    jotted = [Note(text, False) for text in notes.get(tx, _SCRATCH + session) or ()]
    written = [] if access.user else list(_file_lines(access))
    if not written or (turns.session(tx, session) and turns.latest_sessions(tx, 1)[0].id != session):
        return jotted
    cleared = set(notes.get(tx, _CLEARED) or ())
    return [Note(text, True) for text in written if key_of(text) not in cleared] + jotted


def clear(tx: Tx, session: str, scratch: Sequence[Note]) -> None:
    """The file is its writer's, and is left as it is: its lines are only marked as read."""
    if any(not note.in_file for note in scratch):
        log.append(tx, Noted(_SCRATCH + session, None))
    if read := [key_of(note.text) for note in scratch if note.in_file]:
        log.append(tx, Noted(_CLEARED, [*(notes.get(tx, _CLEARED) or ()), *read][-_MOST_CLEARED:]))


def keep_decisions(access: Access, session: str, scratch: Sequence[Note]) -> None:
    """An attempt that became a decision outlives the scratch, as a proposal. The rest is noise."""
    if not scratch or access.settings.section(learning.CaptureSettings).mode == "manual":
        return
    with access.write() as tx:
        for note in scratch:
            key, origin = key_of(note.text), Origin.FILE if note.in_file else Origin.AGENT
            # The compiler reads statements only in a person's turn, so the note is put to it as one.
            said = Message(
                key=key,
                id=key,
                session=session,
                role=Role.USER,
                text=note.text,
                at=tx.now,
                origin=Origin.TYPED,
                agent=tx.agent,
            )
            drafts = [
                replace(found, spans=(), authority=Authority.AGENT, origin=origin)
                for found in compiler.explicit([said], 0)
                if isinstance(found, Draft) and found.kind in _SIGNALS
            ]
            learning.take(access, drafts, tx.agent)


def newest(texts: list[str], tokens: int) -> list[str]:
    """As many whole texts from the end as fit."""
    for position in range(len(texts) - 1, -1, -1):
        tokens -= count_tokens(texts[position])
        if tokens < 0:
            return texts[position + 1 :]
    return texts


def _file_lines(access: Access) -> Iterator[str]:
    for folder in (access.project.root, access.project.folder):
        file = folder / SCRATCH_FILE
        try:
            # A link in a cloned repository could point at any file of the user's.
            if (
                file.is_symlink()
                or folder.is_symlink()
                or not file.is_file()
                or file.stat().st_size > _LARGEST_FILE
            ):
                continue
            rows = read_text(file).splitlines()
        except OSError:
            continue
        bare = (
            " ".join(_CONTROLS.sub(" ", row).split()).lstrip("-*+ ")
            for row in rows
            if not row.startswith("#")
        )
        yield from dict.fromkeys(clip(row, LONGEST_LINE) for row in bare if row)
