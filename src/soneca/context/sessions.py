"""A session's checkpoints, its summary, and its closing."""

from soneca.context import episodes, summaries, window
from soneca.context.desk import Desk
from soneca.context.scratch import clear, keep_decisions, scratch_of
from soneca.knowledge import learning
from soneca.language.tokens import clip
from soneca.model.event import Noted
from soneca.model.item import Item, Kind, Status
from soneca.model.layers import Summary
from soneca.store import items, log, notes, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_CHECKED = "window/"
_TODOS_NAMED, _TODO_TOKENS = 3, 100
_SCRATCH_NAMED = 2


def close_session(access: Access, session: str) -> Item | None:
    """Compile the session, sum it up in one item and clear its desk. None if it holds nothing to tell.

    Closing it again changes nothing, unless it went on meanwhile: then the new summary replaces the old.
    """
    with access.read() as tx:
        scratch = scratch_of(access, tx, session)
        if turns.session(tx, session) is None and not scratch:
            return None
    learning.compile_session(access, session)
    keep_decisions(access, session, scratch)
    with access.write() as tx:
        desk = Desk.of(tx, session)
        old = next(iter(episodes.stored(tx, Kind.SESSION, session)), None)
        jotted = [*(old.details.get("scratch", ()) if old else ()), *(note.text for note in scratch)]
        jotted = jotted[-_SCRATCH_NAMED:]
        found = turns.session(tx, session)
        facts = {
            "scratch": jotted,
            "turns": found.turns if found else 0,
            "agent": found.agent if found else tx.agent,
        }
        new = episodes.summarise(tx, Kind.SESSION, desk, [*_undone(desk), *jotted], **facts)
        if len(chapters := desk.chapters()) > 1:
            _checkpoints(tx, session, chapters)
        clear(tx, session, scratch)
        return episodes.keep(tx, new, old) if new else None


def checkpoint(access: Access, session: str) -> Item | None:
    """Bring the checkpoint of each chapter up to date, and return the newest."""
    learning.compile_session(access, session)
    with access.write() as tx:
        return _checkpoints(tx, session, Desk.of(tx, session).chapters())


def window_of(access: Access, session: str, budget: int) -> list[window.ChatMessage]:
    """What leaves the window is compiled first, so that its decisions are in long-term memory."""
    with access.read() as tx:
        desk = Desk.of(tx, session)
        start, covered = window.first_kept(desk.turns, budget), notes.get(tx, _CHECKED + session) or 0
    if start > covered:
        checkpoint(access, session)
        with access.write() as tx:
            log.append(tx, Noted(_CHECKED + session, start))
            desk = Desk.of(tx, session)
    return window.messages(desk, budget)


def summary(access: Access, session: str | None) -> Summary:
    """Of one session, or else of all that is validated in the memory."""
    with access.read() as tx:
        if session is None:
            held = items.where(tx, kinds=summaries.SUMMARISED, statuses=[Status.VALIDATED], archived=False)
            return summaries.structured(items.with_sources(tx, [item for item in held if not item.sensitive]))
        desk = Desk.of(tx, session)
        current = items.with_sources(tx, desk.current())
    intent = desk.intent()
    return summaries.structured(current, intent.text if intent else "", desk.files())


def _checkpoints(tx: Tx, session: str, chapters: list[Desk]) -> Item | None:
    known = {item.details.get("chapter"): item for item in episodes.stored(tx, Kind.CHECKPOINT, session)}
    newest = None
    for number, chapter in enumerate(chapters, 1):
        old = known.get(number)
        if old and number < len(chapters) and old.details["turns"] == len(chapter.turns):
            newest = old
        elif new := episodes.summarise(
            tx, Kind.CHECKPOINT, chapter, _undone(chapter), chapter=number, turns=len(chapter.turns)
        ):
            newest = episodes.keep(tx, new, old)
    return newest


def _undone(desk: Desk) -> list[str]:
    undone = [text for text, done in desk.todos() if not done]
    return [clip(text, _TODO_TOKENS) for text in undone[:_TODOS_NAMED]]
