"""Making a worksheet. Nothing is written until it is answered, so one that is dropped costs nothing."""

import json
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files
from typing import Any

from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.knowledge import review
from soneca.language.terms import terms
from soneca.language.text import count_tokens
from soneca.model.errors import NotFound
from soneca.model.event import Noted
from soneca.model.graph import Edge
from soneca.model.item import EPISODIC, Item, Status
from soneca.model.turn import Form, Message, Role
from soneca.model.worksheet import Worksheet
from soneca.store import events, graph, items, log, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx


class ReadMarks(StrEnum):
    """Where turns and conflicts go so that they are not handed out again. The value names their notes."""

    READ = "read/"  # a model has dealt with them
    PASSED = "passed/"  # the configured LLM was shown them and did not; an agent may still


_NOTES = "worksheet/"
_JUDGED = _NOTES + "conflicts/"
_ONLY_CONFLICTS = "conflicts"
_LONGEST_PASSAGE = {Role.USER: 4000, Role.ASSISTANT: 2000}
_LONGEST_CONTEXT = 600
_MOST_CONFLICTS = 6
_MOST_KNOWN = 15
_QUEUE = 300
_TOPIC_TERMS = 40


def unread(access: Access, agent: str | None = None) -> tuple[int, int]:
    """How many sessions have unread turns, and about how many tokens their sheets will take."""
    with access.read() as tx:
        marks = events.notes_under(tx, _NOTES + ReadMarks.READ)
        held = (session for session in turns.latest_sessions(tx) if agent in (None, session.agent))
        left = [session.turns - marks.get(session.id, {}).get("turns", 0) for session in held]
    return sum(count > 0 for count in left), sum(1500 + 100 * count for count in left if count > 0)


def hand_out(
    access: Access,
    budget: int,
    shelves: Sequence[ReadMarks] = (ReadMarks.READ,),
    *,
    conflicts: bool = True,
    agent: str | None = None,
    session: str | None = None,
) -> Worksheet:
    """The newest session first, since a cap or a person's patience may not reach the oldest."""
    with access.read() as tx:
        pairs = open_conflicts(tx, shelves) if conflicts else []
        marks = [events.notes_under(tx, _NOTES + shelf) for shelf in shelves]  # how far each session is done
        waiting = [
            each.id
            for each in turns.latest_sessions(tx)
            if agent in (None, each.agent) and session in (None, each.id)
            if all(mark.get(each.id, {}).get("turns") != each.turns for mark in marks)
        ]
        id, lines, passages, left = _ONLY_CONFLICTS, [], 0, 0
        for position, session in enumerate(waiting):
            messages = turns.of_session(tx, session)
            read = {mark.get(session, {}).get("last") for mark in marks}
            start = max((n for n, message in enumerate(messages, 1) if message.key in read), default=0)
            chosen, end = _fill(readable(tx, messages), start, len(messages), budget)
            if passages := sum(number > start for number in chosen):
                id, left = messages[end - 1].key, len(waiting) - position - (end == len(messages))
                lines = [*chosen.values(), *map(_known, _near(tx, [messages[n - 1] for n in chosen]))]
                break
    lines += [_line(conflict={"older": _side(older), "newer": _side(newer)}) for older, newer in pairs]
    return Worksheet(
        id=id,
        instructions=files(__package__).joinpath("instructions.txt").read_text(encoding="utf-8").strip(),
        material="\n".join(lines),
        passages=passages,
        conflicts=len(pairs),
        sessions_left=left,
    )


def turns_of(tx: Tx, sheet: str) -> list[Message]:
    """The sheet's session, as far as the sheet went. A sheet is named after its last turn."""
    if sheet == _ONLY_CONFLICTS:
        return []
    last = turns.by_keys(tx, [sheet]).get(sheet)
    if last is None:
        raise NotFound(
            cause=tr(f"There is no worksheet {sheet!r:.40}.", f"Não existe a folha {sheet!r:.40}."),
            remedy=tr("Ask for a new one, and give its id.", "Peça uma nova e informe o id dela."),
        )
    messages = turns.of_session(tx, last.session)
    return messages[: [message.key for message in messages].index(sheet) + 1]


def readable(tx: Tx, messages: Sequence[Message]) -> dict[int, Message]:
    """By their number in the session: what the person and their agent said, less what is sensitive."""
    cited = items.citing(tx, (message.key for message in messages))
    hidden = {span.turn for item in cited if item.sensitive for span in item.spans}
    return {
        number: message
        for number, message in enumerate(messages, 1)
        if message.role in _LONGEST_PASSAGE
        and message.form in (Form.SPEECH, Form.PLAN)
        and message.key not in hidden
    }


def shelve(tx: Tx, messages: Sequence[Message], shelf: ReadMarks) -> None:
    """Note how far a session is done. An old sheet that is handed in again does not turn that back."""
    if messages:
        name = _NOTES + shelf + messages[-1].session
        last = (events.get_note(tx, name) or {}).get("last")
        if last in {message.key for message in messages} or not turns.by_keys(tx, [last or ""]):
            log.append(tx, Noted(name, {"last": messages[-1].key, "turns": len(messages)}))


def open_conflicts(tx: Tx, shelves: Sequence[ReadMarks]) -> list[tuple[Item, Item]]:
    """The most pressing pairs that are on none of the shelves, the older item first."""
    judged = {pair for shelf in shelves for pair in events.notes_under(tx, _JUDGED + shelf)}
    pairs = (_in_order(tx, asked.item, rival) for asked in review.queue(tx, _QUEUE) for rival in asked.rivals)
    return [
        (older, newer)
        for older, newer in pairs
        if _pair(older, newer) not in judged and may_be_shown(older) and may_be_shown(newer)
    ][:_MOST_CONFLICTS]


def shelve_conflict(tx: Tx, one: Item, other: Item, shelf: ReadMarks) -> None:
    log.append(tx, Noted(_JUDGED + shelf + _pair(one, other), True))


def may_be_shown(item: Item) -> bool:
    return not item.sensitive and item.kind not in EPISODIC


def _in_order(tx: Tx, one: Item, other: Item) -> tuple[Item, Item]:
    """Of two that were said at one moment, the newer is the one that was found to contradict the other."""
    if one.valid_from != other.valid_from:
        return (one, other) if one.valid_from < other.valid_from else (other, one)
    contradicting = {link.source for link in graph.incoming(tx, [one.id], [Edge.CONTRADICTS])}
    return (one, other) if other.id in contradicting else (other, one)


def _pair(one: Item, other: Item) -> str:
    return "/".join(sorted((one.id, other.id)))


def _fill(said: dict[int, Message], start: int, total: int, budget: int) -> tuple[dict[int, str], int]:
    """The lines that fit, by passage number, and the number of the last turn that they cover."""
    # "Yes, do that" may answer the last passage of the sheet before.
    before = [number for number in said if number <= start][-1:]
    chosen = {
        number: _passage(number, said[number], _LONGEST_CONTEXT, already_read=True) for number in before
    }
    for number, message in said.items():
        if number > start:
            line = _passage(number, message, _LONGEST_PASSAGE[message.role])
            budget -= count_tokens(line)
            if budget < 0 and len(chosen) > len(before):
                return chosen, number - 1
            chosen[number] = line
    return chosen, total


def _passage(number: int, message: Message, longest: int, **marks: bool) -> str:
    text = message.text
    for start, end in reversed(message.pasted):
        last = start + len(text[start:end].rstrip())
        text = f"{text[:start]}[pasted]{text[last:]}"
    if len(text) > longest:
        text = f"{text[: longest * 2 // 3]} […] {text[-longest // 3 :]}"
    by = "approved plan" if message.form is Form.PLAN else message.speaker or message.role.value
    return _line(passage=number, by=by, day=day(message.at), **marks, text=text)


def _near(tx: Tx, messages: Sequence[Message]) -> list[Item]:
    """What these turns already gave, retired or not, and then the current items on their topics."""
    cited = items.citing(tx, (message.key for message in messages))
    topic = Counter(term for message in messages for term in set(terms(message.text[:_LONGEST_CONTEXT])))
    alike = items.sharing_terms(tx, [term for term, _ in topic.most_common(_TOPIC_TERMS)], _MOST_KNOWN)
    found = {
        item.id: item for item in (*cited, *(item for item in alike if item.status is not Status.DEPRECATED))
    }
    return [item for item in found.values() if may_be_shown(item)][:_MOST_KNOWN]


def _known(item: Item) -> str:
    status = "no longer true" if item.status is Status.DEPRECATED else item.status.value
    return _line(known=item.id, status=status, text=item.text[:_LONGEST_CONTEXT])


def _side(item: Item) -> dict[str, str]:
    return {
        "id": item.id,
        "by": item.authority.value,
        "day": day(item.valid_from),
        "text": item.text[:_LONGEST_CONTEXT],
    }


def _line(**fields: Any) -> str:
    # Some readers end a line at these three too.
    return json.dumps(fields, ensure_ascii=False).translate(
        {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    )
