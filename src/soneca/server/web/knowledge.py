"""The views of what is known: home, search, review and the graph."""

from datetime import date
from typing import Literal

from soneca.host import clock
from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.model.errors import BadInput, NotFound
from soneca.model.item import CURRENT, Kind, Status
from soneca.model.search import Hit
from soneca.server.web.pages import PAGE, Asked, Go, Pages, View

_LATEST, _MOST_QUESTIONS, _QUESTIONS = 6, 20, 10
_ENTITIES, _NEIGHBOURS = 60, 8
_MOST_HITS = 200
_FLAGS: dict[str, Literal["pinned", "archived"]] = {"pinned": "pinned", "archived": "archived"}
_SOURCES: dict[str, Literal["items", "turns"]] = {"items": "items", "turns": "turns"}
_VERDICTS: dict[str, Literal["accept", "reject", "both"]] = {
    "accept": "accept",
    "reject": "reject",
    "both": "both",
}

router = Pages()


@router.page("GET", "/", "activity")
def home(memory: Memory, asked: Asked) -> View:
    return View(
        "home",
        focus=memory.focus(),
        latest=memory.browse(CURRENT, limit=_LATEST),
        questions=memory.review(_MOST_QUESTIONS + 1),
        most_questions=_MOST_QUESTIONS,
        activity=memory.activity(),
        nights=memory.diary(1),
        due=memory.sleep_due(),
    )


@router.page("GET", "/search", "search")
def search(memory: Memory, asked: Asked) -> View:
    query, kind, status, as_of = asked.text("q"), asked.text("kind"), asked.text("status"), _day(asked)
    offset, agents = asked.offset(), [worker.agent for worker in memory.activity(0).agents]
    shown = {
        "kinds": [each for each in Kind if each is not Kind.REFLECTION],
        "agents": agents,
        "as_of": as_of,
    }
    if not query:
        statuses = () if status == "all" else (status,) if status in tuple(Status) else CURRENT
        found = memory.browse(
            statuses, kind or None, only=_FLAGS.get(status), as_of=as_of, limit=PAGE + 1, offset=offset
        )
        return View("search", items=found[:PAGE], hits=(), more=len(found) > PAGE, **shown)
    hits = memory.search(
        query,
        min(offset + PAGE + 1, _MOST_HITS),
        _SOURCES.get(asked.text("only")),
        until=as_of,
        kind=kind or None,
        agent=asked.text("agent") or None,
        history=status == "all",
    )
    page = [hit for hit in hits[offset : offset + PAGE] if status == "all" or _held_on(memory, hit, as_of)]
    return View("search", items=(), hits=page, more=len(hits) > offset + PAGE, **shown)


@router.page("GET", "/review", "review")
def review(memory: Memory, asked: Asked) -> View:
    offset = asked.offset(_QUESTIONS)
    questions = memory.review(offset + _QUESTIONS + 1)[offset:]
    undoable = asked.text("undo").split()
    return View(
        "review",
        questions=questions[:_QUESTIONS],
        more=len(questions) > _QUESTIONS,
        shares=memory.shares()[:_QUESTIONS],
        undoable=undoable,
        settled=memory.look_up(undoable[-1:]),
    )


@router.page("POST", "/review", "settle")
def settle(memory: Memory, asked: Asked) -> Go:
    verdict, _, id = asked.text("verdict").partition(" ")
    if verdict not in _VERDICTS:
        raise BadInput(
            cause=tr("No verdict was given.", "Nenhum veredito foi dado."),
            remedy=tr("Use one of the buttons.", "Use um dos botões."),
        )
    item = memory.settle(id, _VERDICTS[verdict])
    undoable = " ".join([*asked.text("undo").split(), item.id][-_QUESTIONS:])
    return Go("/review", item, done=verdict, undo=undoable, at=asked.text("at"), page=asked.text("page"))


@router.page("POST", "/review/undo", "unsettle")
def unsettle(memory: Memory, asked: Asked) -> Go:
    earlier, _, id = asked.text("undo").rpartition(" ")
    item = memory.unsettle(id)
    return Go("/review", item, done="unsettled", undo=earlier, at=item.id, page=asked.text("page"))


@router.page("POST", "/review/share", "settle_share")
def settle_share(memory: Memory, asked: Asked) -> Go:
    share = memory.settle_share(asked.text("id"), asked.text("verdict") == "accept")
    return Go("/review", share, done=share.state)


@router.page("GET", "/graph", "surroundings")
def graph(memory: Memory, asked: Asked) -> View:
    problem = None
    if name := asked.text("name"):
        try:
            return View("graph", graph=memory.surroundings(name, _NEIGHBOURS, asked.offset(_NEIGHBOURS)))
        except NotFound as error:
            problem = error
    entities = memory.entities(_ENTITIES + 1, asked.offset(_ENTITIES))
    return View("entities", entities=entities[:_ENTITIES], more=len(entities) > _ENTITIES, problem=problem)


def _held_on(memory: Memory, hit: Hit, day: date | None) -> bool:
    """Whether a hit was current on a day, since a search up to it also finds what was retired by then."""
    ended = memory.get(hit.id).valid_until if day and hit.status is Status.DEPRECATED else None
    return not (day and ended and clock.local(ended).date() <= day)


def _day(asked: Asked) -> date | None:
    given = asked.text("as_of")
    try:
        return date.fromisoformat(given) if given else None
    except ValueError as error:
        raise BadInput(
            cause=tr(f"{given!r:.40} is not a day.", f"{given!r:.40} não é um dia."),
            remedy=tr("Write it as 2026-03-01.", "Escreva como 2026-03-01."),
        ) from error
