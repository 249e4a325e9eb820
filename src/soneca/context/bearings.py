"""The lines that no search finds: what holds whatever the subject, and where the work stands."""

from collections.abc import Iterator
from dataclasses import replace

from soneca.context import episodes, lines
from soneca.context.desk import Desk
from soneca.context.frame import Line
from soneca.context.signals import says
from soneca.model.item import Kind, Status
from soneca.model.pack import Block, Plan
from soneca.store import items, turns
from soneca.store.transaction import Tx

_TURNS_READ, _SESSIONS_TRIED = 60, 5


def principles(tx: Tx, most: int) -> Iterator[Line]:
    """What holds whatever the subject."""
    if most:
        kinds = [Kind.RULE, Kind.PREFERENCE]
        held = items.where(tx, kinds=kinds, statuses=[Status.VALIDATED], archived=False, limit=10 * most)
        settled = (item for item in held if lines.may_be_served(item) and not item.conflicts)
        yield from map(lines.item_line, sorted(settled, key=lambda item: -item.salience)[:most])


def whereabouts(tx: Tx, prompt: str, session: str | None, plan: Plan, *, speaking: bool) -> Iterator[Line]:
    """The goal and the last checkpoint. They place other lines, and stand alone only when asked for."""
    if says("asks_where_we_stand", prompt):
        yield from _where_we_stopped(tx, session)
    elif speaking and session:
        checkpoints = episodes.stored(tx, Kind.CHECKPOINT, session) if plan.checkpoint else []
        yield from (episodes.episode_line(tx, item) for item in checkpoints[:1])
        intent = Desk.of(tx, session, _TURNS_READ).intent() if plan.lines.get(Block.GOAL) else None
        if intent and intent.text not in prompt:
            yield lines.said_line(intent, Block.GOAL, Block.GOAL)


def _where_we_stopped(tx: Tx, session: str | None) -> Iterator[Line]:
    for other in turns.latest_sessions(tx, _SESSIONS_TRIED):
        kind = Kind.CHECKPOINT if other.id == session else Kind.SESSION
        if summaries := episodes.stored(tx, kind, other.id):
            yield replace(episodes.episode_line(tx, summaries[0]), quota="")
            break
        if other.id != session and (intent := Desk.of(tx, other.id, _TURNS_READ).intent()):
            yield lines.said_line(intent, Block.EPISODES)
            break
    tasks = items.where(tx, kinds=[Kind.TASK], statuses=[Status.VALIDATED], archived=False, limit=10)
    yield from (lines.item_line(task) for task in tasks if lines.may_be_served(task))
