"""The chat window: a session as messages for a model. The log keeps every turn, whatever is sent."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from soneca.context import summaries
from soneca.context.desk import LAST_CALLS, Desk
from soneca.context.frame import Limits, Line, fit, quoted
from soneca.context.lines import claim, said_line
from soneca.host.locale import tr
from soneca.language.tokens import clip, count_tokens
from soneca.model.item import Kind
from soneca.model.turn import Message, Role

ChatMessage = dict[str, str]

COMPRESS_AT = 0.8
# Compressing to well under the trigger leaves the start of the window unchanged for many turns, which
# is what lets a provider's prompt cache work.
KEEP = 0.4
_SUMMARY = 0.2
_OVERHEAD = 4  # what a chat format spends on each message
_RECENT_FILES = 10


def first_kept(turns: Sequence[Message], budget: int) -> int:
    """Where the verbatim turns start. Replaying the session gives the same cuts each time, with no state."""
    spent = list(accumulate((_cost(turn.text, budget) for turn in turns), initial=0))
    start = 0
    for stop in range(1, len(turns) + 1):
        if spent[stop] - spent[start] > budget * (COMPRESS_AT - (_SUMMARY if start else 0)):
            share = {place: (spent[stop] - spent[place]) / max(budget, 1) for place in range(start, stop)}
            # It opens on a person's turn, as some chat APIs demand, unless one exchange alone is too long.
            requests = [place for place in share if turns[place].role is Role.USER]
            fitting = [place for place in requests if share[place] <= KEEP]
            fitting += [place for place in requests[-1:] if share[place] <= COMPRESS_AT - _SUMMARY]
            start = [*fitting, *(place for place in share if share[place] <= KEEP), stop - 1][0]
    return start


def messages(desk: Desk, budget: int) -> list[ChatMessage]:
    standing = [turn for turn in desk.turns if turn.role is Role.SYSTEM][-1:]
    start = first_kept(desk.turns, budget)
    if start == 0:
        return _verbatim(desk.turns, budget)
    # The builder's own instructions are not history, and are never summarised.
    opening = _verbatim([turn for turn in standing if turn not in desk.turns[start:]], int(budget * _SUMMARY))
    room = budget - _total(opening)
    recent = _verbatim(desk.turns[start:], int(room * (1 - _SUMMARY)))
    room -= _total(recent) + _OVERHEAD
    lines = list(_summary_lines(desk, start))
    # Intent, decisions and calls may take all the room left; the rest must keep it under the trigger.
    usual = min(room, int(budget * _SUMMARY))
    vital = [line for line in lines if line.block in ("goal", "decisions", "calls")]
    needed = count_tokens(fit(vital, _headings(), Limits(tokens=room)).text)
    summary = fit(lines, _headings(), Limits(tokens=max(usual, needed))).text
    return [*opening, *([{"role": "system", "content": summary}] if summary else []), *recent]


def _verbatim(turns: Sequence[Message], budget: int) -> list[ChatMessage]:
    """Only a turn that is by itself larger than the window is cut."""
    sent: list[ChatMessage] = []
    for turn in reversed(turns):
        # A tool message needs the id of its call, which a recorded turn does not have.
        role, text = (
            ("user", f"[tool] {turn.text}") if turn.role is Role.TOOL else (turn.role.value, turn.text)
        )
        if content := _ends(text, budget - _OVERHEAD):
            sent.append({"role": role, "content": content})
            budget -= count_tokens(content) + _OVERHEAD
    return sent[::-1]


def _ends(text: str, tokens: int) -> str:
    """The text, or else its start and its end: the question often follows what was pasted."""
    if clip(text, tokens) == text:
        return text
    head, tail = clip(text, tokens // 2), clip(text[::-1], tokens // 3)[::-1]
    both = f"{head}\n{tail}".strip()
    return both if count_tokens(both) <= tokens else head


def _summary_lines(desk: Desk, start: int) -> Iterator[Line]:
    """The most useful first."""
    earlier = desk.part(0, start)
    if intent := desk.intent():
        yield said_line(intent, "goal")
    first = (Kind.DECISION, Kind.CORRECTION, Kind.TASK)
    learned = [
        Line(
            id=item.id, block=summaries.section_of(item), text=claim(item), order=item.valid_from.timestamp()
        )
        for item in sorted(earlier.current(), key=lambda item: (*first, item.kind).index(item.kind))
    ]
    yield from (line for line in learned if line.block == "decisions")
    for order, call in reversed(list(enumerate(desk.last_calls() or _tool_turns(earlier)))):
        yield Line(id=f"call {order}", block="calls", text=quoted(call), order=order)
    if files := desk.files()[:_RECENT_FILES]:
        yield Line(id="files", block="files", text=quoted(", ".join(files)))
    yield from (line for line in learned if line.block != "decisions")
    for chapter in reversed(earlier.chapters()):
        if about := chapter.intent():
            yield said_line(about, "chapters")


def _tool_turns(desk: Desk) -> list[str]:
    return [clip(turn.text, 60) for turn in desk.turns if turn.role is Role.TOOL][-LAST_CALLS:]


def _headings() -> dict[str, str]:
    return {
        "goal": tr("Goal of this conversation", "Objetivo desta conversa"),
        "chapters": tr("Earlier in it", "Antes, nela"),
        **summaries.headings(),
        "files": tr("Recent files", "Arquivos recentes"),
        "calls": tr("Last tool calls", "Últimas chamadas de ferramenta"),
    }


def _cost(text: str, budget: int) -> int:
    return count_tokens(text[: budget * 14]) + _OVERHEAD


def _total(sent: Sequence[ChatMessage]) -> int:
    return sum(count_tokens(message["content"]) + _OVERHEAD for message in sent)
