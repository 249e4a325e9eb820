"""Working memory: what a session is busy with, for as long as it lasts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from soneca.context import episodes, handoffs
from soneca.context.budgets import WORKING, within
from soneca.context.desk import Desk
from soneca.context.frame import Line, quoted
from soneca.context.lines import name, said_line, turn_line
from soneca.host.files import read_text
from soneca.host.locale import tr
from soneca.knowledge import compiler, learning
from soneca.knowledge.findings import Draft
from soneca.language.tokens import clip, count_tokens
from soneca.model.event import Noted
from soneca.model.item import Authority, Kind
from soneca.model.layers import WorkingMemory
from soneca.model.turn import Message, Origin, Role, key_of
from soneca.store import log, notes, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

SCRATCH_FILE = "session-scratch.md"

_SCRATCH, _CLEARED = "scratch/", "scratch-file-cleared"
# The parts of the budget. Intent, tool calls and the labels around them have the rest.
_SCRATCH_TOKENS, _PLAN_TOKENS, _TODO_TOKENS, _FILE_TOKENS = (
    int(WORKING * share) for share in (0.35, 0.15, 0.15, 0.1)
)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f]")
_LONGEST_LINE = 100  # tokens
_DELEGATION_TOKENS = 25
_LARGEST_FILE = 1 << 20
_RECENT_TURNS = 2000
_SIGNALS = (Kind.DECISION, Kind.TROUBLESHOOT, Kind.PATTERN)


class Note(NamedTuple):
    text: str
    in_file: bool


def jot(access: Access, session: str, text: str) -> None:
    """The newest notes push out the oldest, which stay in the log."""
    within({tr("note", "nota"): text}, _SCRATCH_TOKENS, tr("A scratch note", "Uma nota de rascunho"))
    with access.write() as tx:
        kept = [note for note in notes.get(tx, _SCRATCH + session) or () if note != text]
        log.append(tx, Noted(_SCRATCH + session, _newest([*kept, text], _SCRATCH_TOKENS)))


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
        log.append(tx, Noted(_CLEARED, [*(notes.get(tx, _CLEARED) or ()), *read][-_RECENT_TURNS:]))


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


def working_memory(access: Access, tx: Tx, session: str) -> WorkingMemory:
    return _read(access, tx, Desk.of(tx, session, _RECENT_TURNS))


def lines(access: Access, tx: Tx, session: str, block: str) -> Iterator[Line]:
    """For the brief, the most useful first."""
    desk = Desk.of(tx, session, _RECENT_TURNS)
    held = _read(access, tx, desk)
    if held.summary:
        yield episodes.episode_line(tx, episodes.stored(tx, Kind.SESSION, session)[0], block)
        return
    if intent := desk.intent():
        yield replace(said_line(intent, block), order=1)
    rows = [(tr("to do", "a fazer"), text) for text, done in held.todos if not done]
    rows += [(f"{tr('handed to', 'passado a')} {name(each.to)}", each.summary) for each in held.delegations]
    rows += [(tr("files", "arquivos"), ", ".join(held.files))] if held.files else []
    rows += [(tr("scratch", "rascunho"), text) for text in reversed(held.scratch)]
    rows += [(tr("ran", "rodou"), call) for call in reversed(held.tool_calls)]
    rows += [(tr("done", "feito"), text) for text, done in held.todos if done]
    for position, (label, text) in enumerate(rows):
        yield Line(
            id=f"working {position}", block=block, text=f"{label}: {quoted(text)}", sources=("working",)
        )
    if plan := desk.plan():
        yield replace(turn_line(plan, held.plan, block, label=tr("plan, ", "plano, ")), id="plan", order=-1)


def _read(access: Access, tx: Tx, desk: Desk) -> WorkingMemory:
    scratch, found = scratch_of(access, tx, desk.session), turns.session(tx, desk.session)
    closed = next(iter(episodes.stored(tx, Kind.SESSION, desk.session)), None)
    if closed and not scratch and closed.details.get("turns") == (found.turns if found else 0):
        return WorkingMemory(session=desk.session, summary=episodes.as_of_now(tx, closed))
    intent, plan = desk.intent(), desk.plan()
    todos = {clip(text, _LONGEST_LINE): done for text, done in desk.todos()}
    fitting = _newest(sorted(todos, key=todos.__getitem__)[::-1], _TODO_TOKENS)
    return WorkingMemory(
        session=desk.session,
        intent=intent.text if intent else "",
        files=tuple(_newest(desk.files()[::-1], _FILE_TOKENS)[::-1]),
        tool_calls=tuple(desk.last_calls()),
        plan=_outline(plan.text) if plan else "",
        todos=tuple((text, done) for text, done in todos.items() if text in fitting),
        scratch=tuple(_newest([note.text for note in scratch], _SCRATCH_TOKENS)),
        delegations=tuple(
            replace(
                each,
                summary=clip(each.summary, _DELEGATION_TOKENS),
                reason=clip(each.reason, _DELEGATION_TOKENS),
            )
            for each in handoffs.made_in(tx, desk.session)
        ),
    )


def _outline(plan: str) -> str:
    """A long plan by its headings and numbered steps."""
    if count_tokens(plan) > _PLAN_TOKENS:
        rows = [row.strip() for row in plan.splitlines()]
        plan = "\n".join(row for row in rows if row.startswith("#") or row[:1].isdigit()) or plan
    return clip(plan, _PLAN_TOKENS)


def _newest(texts: list[str], tokens: int) -> list[str]:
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
        yield from dict.fromkeys(clip(row, _LONGEST_LINE) for row in bare if row)
