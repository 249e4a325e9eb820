"""What lies on a session's desk: its turns, tool calls and items, and what they say of the work."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from soneca.context.signals import gist, says
from soneca.language.entities import EntityType, entities_in
from soneca.language.terms import terms
from soneca.language.tokens import clip, count_tokens
from soneca.model.item import EPISODIC, Item, Kind, Span, Status
from soneca.model.turn import Action, Form, Message, Role
from soneca.store import items, turns
from soneca.store.transaction import Tx

LAST_CALLS = 5

SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s|$)|$)", re.MULTILINE)
_TITLE = re.compile(r"^#+ +(?:Plan[o]?: *)?(\S.{8,})", re.MULTILINE)
_SENTENCE_TOKENS = 60
_TURNS_TRIED, _LATER, _PLAN_TITLE = 3, 5, 16.0
_READ_OF_A_TURN = 3000  # characters
_FEWEST_TERMS, _ENOUGH_TERMS = 3, 8
_TOPICS = 5
_PAUSE = timedelta(minutes=45)
_SHORTEST_CHAPTER = 4  # turns
_LONGEST_CHAPTER = 3200  # tokens


@dataclass(frozen=True)
class Said:
    """One sentence of a turn."""

    text: str
    turn: Message
    span: Span


@dataclass(frozen=True)
class Desk:
    """A whole session, or one stretch of it."""

    session: str
    turns: Sequence[Message]
    actions: Sequence[Action]
    learned: Sequence[Item]  # newest first, whatever became of them

    @classmethod
    def of(cls, tx: Tx, session: str, last: int | None = None) -> "Desk":
        limit = {"last": last} if last else {}
        said = [turn for turn in turns.of_session(tx, session, **limit) if turn.form is not Form.SUBAGENT]
        # A statement that repeats an older item adds evidence to it, and is this session's too.
        found = {item.id: item for item in items.of_session(tx, session)}
        found |= {item.id: item for item in items.citing(tx, (turn.key for turn in said))}
        learned = [item for item in found.values() if item.sensitive or item.kind not in EPISODIC]
        learned.sort(key=lambda item: item.valid_from, reverse=True)
        return cls(session, said, turns.actions(tx, session, **limit), learned)

    def part(self, start: int, stop: int) -> "Desk":
        """The turns from `start` up to `stop`, with the calls made and the items learned among them."""
        kept = self.turns[start:stop]
        keys = {turn.key for turn in kept}

        def within(at: datetime) -> bool:
            return (start == 0 or at >= kept[0].at) and (stop >= len(self.turns) or at < self.turns[stop].at)

        learned = [
            item
            for item in self.learned
            if (
                keys.intersection(span.turn for span in item.spans) if item.spans else within(item.valid_from)
            )
        ]
        return replace(
            self, turns=kept, actions=[a for a in self.actions if within(a.call.at)], learned=learned
        )

    def chapters(self) -> list["Desk"]:
        """Stretches on one subject. More turns never move a break that is already there."""
        starts, size = [0], 0
        for position, turn in enumerate(self.turns):
            if position - starts[-1] >= _SHORTEST_CHAPTER and _opens_chapter(
                turn, self.turns[position - 1], size
            ):
                starts.append(position)
                size = 0
            size += count_tokens(turn.text[: _LONGEST_CHAPTER * 5])
        return [
            self.part(start, stop) for start, stop in zip(starts, [*starts[1:], len(self.turns)], strict=True)
        ]

    def current(self) -> list[Item]:
        held = (item for item in self.learned if item.status is not Status.DEPRECATED)
        return [item for item in held if not (item.sensitive or item.details.get("suggested"))]

    def intent(self) -> Said | None:
        """The request that set the work going: the most telling sentence of the first turns that have one."""
        best: list[tuple[float, Said]] = []
        for turn in self.turns:
            if turn.form is Form.PLAN and (title := _TITLE.search(turn.text, 0, _READ_OF_A_TURN)):
                rated = [
                    (
                        _PLAN_TITLE,
                        Said(clip(title[1], _SENTENCE_TOKENS), turn, Span(turn.key, *title.span(1))),
                    )
                ]
            elif turn.role is Role.USER and turn.form is Form.SPEECH:
                rated = [(rating, said) for said in self.sentences(turn) if (rating := _telling(said.text))]
            else:
                continue
            if rated:
                rating, said = max(rated, key=lambda pair: pair[0])
                best.append((rating - _LATER * len(best), said))
            if len(best) == _TURNS_TRIED:
                break
        return max(best, key=lambda pair: pair[0])[1] if best else None

    def sentences(self, turn: Message) -> Iterator[Said]:
        """Those that may be repeated elsewhere: not pasted, private, retired, or a standing preference."""
        barred = list(turn.pasted)
        for item in self.learned:
            spans = [(span.start, span.end) for span in item.spans if span.turn == turn.key]
            if spans and item.sensitive:
                return
            is_retired = item.status is Status.DEPRECATED and not item.details.get("done")
            if is_retired or item.unmerged or item.archived or item.kind in (Kind.PREFERENCE, Kind.RULE):
                barred += spans
        for found in SENTENCE.finditer(turn.text, 0, _READ_OF_A_TURN):
            if not any(start < found.end() and found.start() < end for start, end in barred):
                text = clip(" ".join(found[0].lstrip("#*->• ").split()), _SENTENCE_TOKENS)
                yield Said(text, turn, Span(turn.key, *found.span()))

    def files(self) -> list[str]:
        """Those changed, then those only read, each with the most recent first."""
        calls = [action.call for action in reversed(self.actions) if not action.result or action.result.ok]
        changed = [file for call in calls for file in call.changed]
        return list(dict.fromkeys(changed + [file for call in calls for file in call.read]))

    def last_calls(self) -> list[str]:
        return [describe(action) for action in self.actions[-LAST_CALLS:]]

    def todos(self) -> tuple[tuple[str, bool], ...]:
        return next((action.call.todos for action in reversed(self.actions) if action.call.todos), ())

    def plan(self) -> Message | None:
        return next((turn for turn in reversed(self.turns) if turn.form is Form.PLAN), None)

    def topics(self) -> list[str]:
        """The things that the person named most often."""
        entities = [
            entity
            for turn in self.turns
            if turn.role is Role.USER and turn.form is Form.SPEECH
            for said in self.sentences(turn)
            for entity in entities_in(said.text)
            if entity.type not in (EntityType.FILE, EntityType.NAME) and "://" not in entity.name
        ]
        return [name for name, _ in Counter(entity.name for entity in entities).most_common(_TOPICS)]


def describe(action: Action) -> str:
    call = action.call
    what = call.command or ", ".join(call.changed or call.read)
    failed = " → ✗" if action.result and not action.result.ok else ""
    return clip(" ".join(f"{call.tool} {what}".split()), _SENTENCE_TOKENS) + failed


def _telling(sentence: str) -> float:
    count = len(set(terms(sentence)))
    wants = says("orders", sentence) or says("wants", sentence)
    if (
        count < _FEWEST_TERMS
        or sentence.endswith(":")
        or (says("social", sentence) and count < 5 and not wants)
    ):
        return 0
    return min(count, _ENOUGH_TERMS) + 5 * wants + 2 * sentence.endswith("?")


def _opens_chapter(turn: Message, before: Message, size: int) -> bool:
    if turn.form is Form.SUMMARY:
        return True
    return turn.role is Role.USER and (
        size >= _LONGEST_CHAPTER or turn.at - before.at >= _PAUSE or says("changes_subject", gist(turn.text))
    )
