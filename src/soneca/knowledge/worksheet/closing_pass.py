"""The last sheet: the items and requests of the sessions just read, beside what was held before."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple

from soneca.host.clock import day
from soneca.judges.drafting import Sentence, sentences_of
from soneca.knowledge.worksheet import material
from soneca.language.terms import terms
from soneca.language.text import count_tokens, on_one_line
from soneca.model.event import Noted
from soneca.model.item import CURRENT, Item, Span, Status, details_of
from soneca.model.turn import Session, key_of
from soneca.store import events, items, log, turns
from soneca.store.transaction import Tx

SHEET = "closing-"
# Notes by session. They hold no words, so erasing a turn leaves nothing of it here.
_REQUESTS = "requested/"  # the spans of the person's requests about process
_CLOSED = "closed/"  # False while it waits for a closing pass
# A habit shows only across sessions. Later passes wait for more, since each shows the profile again.
_FEWEST_SESSIONS, _MOST_WAITING = 2, 5
_LONGEST_REQUEST = 200
_NEWEST = 500


def await_closing(tx: Tx, session: str, requests: Iterable[Span]) -> None:
    known = [Span(*span) for span in events.get_note(tx, _REQUESTS + session) or ()]
    if (spans := list(dict.fromkeys((*known, *requests)))) != known:
        log.append(tx, Noted(_REQUESTS + session, [list(astuple(span)) for span in spans]))
    log.append(tx, Noted(_CLOSED + session, False))


def requests(tx: Tx) -> dict[str, Sentence]:
    """By their ids on a sheet, oldest first."""
    spans = [Span(*span) for noted in events.notes_under(tx, _REQUESTS).values() for span in noted]
    found = sorted(sentences_at(tx, spans), key=lambda said: said.message.at)
    return {"r" + key_of(said.message.key, str(said.start))[:6]: said for said in found}


def sentences_at(tx: Tx, spans: Sequence[Span]) -> list[Sentence]:
    """The speaker's own prose at each span, without what is pasted inside it. None of a hidden turn."""
    said = turns.by_keys(tx, (span.turn for span in spans))
    shown = {turn.key: turn for turn in material.readable(tx, list(said.values())).values()}
    prose = {key: sentences_of(turn) for key, turn in shown.items()}
    return [
        Sentence(shown[span.turn], span.start, span.end, text)
        for span in spans
        if (text := " ".join(each.text for each in prose.get(span.turn, ()) if each.span.overlaps(span)))
    ]


def close(tx: Tx, sheet: str) -> bool:
    """Mark the sessions that a closing sheet covered. False if its name fits no session."""
    marks = events.notes_under(tx, _CLOSED)
    ordered = [session.id for session in _in_order(tx) if session.id in marks]
    last = next((place for place, id in enumerate(ordered, 1) if _name(id) == sheet), 0)
    log.append(tx, *(Noted(_CLOSED + id, True) for id in ordered[:last] if not marks[id]))
    return bool(last)


def next_sheet(tx: Tx, budget: int, agent: str | None) -> tuple[str, list[str]] | None:
    """The name and the lines of a pass that is due: `budget` tokens of news, and as much from before."""
    marks, sessions = events.notes_under(tx, _CLOSED), _in_order(tx)
    waiting = [session.id for session in sessions if marks.get(session.id) is False]
    if len(waiting) < max(_FEWEST_SESSIONS, min(len(marks) - len(waiting), _MOST_WAITING)):
        return None
    numbers = {each.id: n for n, each in enumerate(sessions, 1) if agent in (None, each.agent)}
    asked = {id: said for id, said in requests(tx).items() if said.message.session in numbers}

    def request_line(id: str) -> str:
        said = asked[id]
        text = on_one_line(said.text, _LONGEST_REQUEST)
        return material.line(request=id, session=numbers[said.message.session], text=text)

    new: list[Item] = []
    shown: list[str] = []
    room, covered = budget, 0
    # It never leaves behind so few sessions that no pass would be due for them.
    while covered < len(waiting) and (room > 0 or len(waiting) - covered < _MOST_WAITING):
        own = [item for item in items.of_session(tx, waiting[covered]) if _is_open(item)]
        made = [id for id, said in asked.items() if said.message.session == waiting[covered]]
        room -= sum(map(count_tokens, (*map(_item_line, own), *map(request_line, made))))
        new, shown, covered = new + own, shown + made, covered + 1
    if not (new or shown):
        return None
    held = {item.id: item for item in (*new, *_from_before(tx, new, budget // 2))}
    cited = {span for item in held.values() if material.is_about_the_person(item) for span in item.spans}
    room = budget // 2
    for id, said in reversed(asked.items()):
        if room > 0 and id not in shown and said.span not in cited and marks.get(said.message.session):
            room -= count_tokens(request_line(id))
            shown.append(id)
    lines = [_item_line(item) for item in sorted(held.values(), key=lambda item: item.valid_from)]
    return _name(waiting[covered - 1]), lines + [request_line(id) for id in asked if id in shown]


def _from_before(tx: Tx, new: Sequence[Item], budget: int) -> list[Item]:
    """The profile and the ways of working, and then the older items most like the new ones."""
    latest = max((item.valid_from for item in new), default=tx.now)
    personal = filter(material.is_about_the_person, items.where(tx, statuses=CURRENT, limit=_NEWEST))
    alike = (other for item in new for other in items.sharing_terms(tx, terms(item.text), 3))
    ids = {item.id for item in new}
    older = (item for item in (*personal, *alike) if item.id not in ids and item.valid_from <= latest)
    return material.within(budget, filter(_is_open, older))


def _is_open(item: Item) -> bool:
    return item.status is not Status.DEPRECATED and material.may_be_shown(item)


def _item_line(item: Item) -> str:
    label = details_of(item).label
    about = label if label in ("me", "health", "other", "like") else None
    return material.item_line(item, as_draft=material.is_draft(item), day=day(item.valid_from), about=about)


def _in_order(tx: Tx) -> list[Session]:
    return turns.latest_sessions(tx)[::-1]


def _name(session: str) -> str:
    return SHEET + key_of(session)
