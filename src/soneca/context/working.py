"""Working memory: what a session is busy with, for as long as it lasts."""

from collections.abc import Iterator
from dataclasses import replace

from soneca.context import episodes, handoffs
from soneca.context.budgets import WORKING
from soneca.context.desk import Desk
from soneca.context.frame import Line, quoted
from soneca.context.lines import name, said_line, turn_line
from soneca.context.scratch import LONGEST_LINE, SCRATCH_TOKENS, newest, scratch_of
from soneca.host.locale import tr
from soneca.language.tokens import clip, count_tokens
from soneca.model.item import Kind
from soneca.model.layers import WorkingMemory
from soneca.store import turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

# The parts of the budget, beside the scratch. Intent, tool calls and their labels have the rest.
_PLAN_TOKENS, _TODO_TOKENS, _FILE_TOKENS = (int(WORKING * share) for share in (0.15, 0.15, 0.1))
_DELEGATION_TOKENS = 25
_RECENT_TURNS = 2000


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
    todos = {clip(text, LONGEST_LINE): done for text, done in desk.todos()}
    fitting = newest(sorted(todos, key=todos.__getitem__)[::-1], _TODO_TOKENS)
    return WorkingMemory(
        session=desk.session,
        intent=intent.text if intent else "",
        files=tuple(newest(desk.files()[::-1], _FILE_TOKENS)[::-1]),
        tool_calls=tuple(desk.last_calls()),
        plan=_outline(plan.text) if plan else "",
        todos=tuple((text, done) for text, done in todos.items() if text in fitting),
        scratch=tuple(newest([note.text for note in scratch], SCRATCH_TOKENS)),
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
