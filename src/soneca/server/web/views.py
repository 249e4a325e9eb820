"""The page's views: home, the brief, search, review, graph, items, erasure, sessions, sleeps and packs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from datetime import date, datetime
from typing import Any, Literal

from soneca.context.brief import NEW_LINES, headings
from soneca.context.focus import FIELDS
from soneca.host import clock
from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.model.browsing import Spoken
from soneca.model.errors import BadInput, NotFound
from soneca.model.item import CURRENT, Kind, Status
from soneca.model.layers import Identity
from soneca.model.search import Hit
from soneca.model.sleep import Change, Effect
from soneca.server.web.pages import PAGE_SIZE, PageRouter, Redirect, RequestFields, View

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

knowledge_router = PageRouter()


@knowledge_router.page("GET", "/", "activity")
def home(memory: Memory, asked: RequestFields) -> View:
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


@knowledge_router.page("GET", "/brief", "brief_entries")
def brief(memory: Memory, asked: RequestFields) -> View:
    layers = {"identity": memory.identity(), "focus": memory.focus()}
    return View("brief", entries=memory.brief_entries(), headings=headings(), open_blocks=NEW_LINES, **layers)


@knowledge_router.page("POST", "/brief/line", "correct")
def write_brief_line(memory: Memory, asked: RequestFields) -> Redirect:
    if id := asked.text("id"):
        return Redirect("/brief", memory.remember(asked.text("text"), supersedes=id), done="saved")
    block = asked.text("block")
    kind, scope = NEW_LINES.get(block, NEW_LINES["pinned"])
    added = memory.remember(asked.text("text"), kind, scope=scope, pinned=block == "pinned")
    return Redirect("/brief", added, done="saved")


@knowledge_router.page("POST", "/brief/identity", "set_identity")
def set_identity(memory: Memory, asked: RequestFields) -> Redirect:
    typed = {field.name: asked.text(field.name) for field in fields(Identity)}
    return Redirect("/brief", memory.set_identity(**typed), done="saved")


@knowledge_router.page("POST", "/brief/focus", "set_focus")
def set_focus(memory: Memory, asked: RequestFields) -> Redirect:
    return Redirect("/brief", memory.set_focus(**{name: asked.text(name) for name in FIELDS}), done="saved")


@knowledge_router.page("GET", "/search", "search")
def search(memory: Memory, asked: RequestFields) -> View:
    query, kind, status, as_of = asked.text("q"), asked.text("kind"), asked.text("status"), _parse_day(asked)
    offset, agents = asked.offset(), [worker.agent for worker in memory.activity(0).agents]
    shown = {
        "kinds": [each for each in Kind if each is not Kind.REFLECTION],
        "agents": agents,
        "as_of": as_of,
    }
    if not query:
        statuses = () if status == "all" else (status,) if status in tuple(Status) else CURRENT
        found = memory.browse(
            statuses, kind or None, only=_FLAGS.get(status), as_of=as_of, limit=PAGE_SIZE + 1, offset=offset
        )
        return View("search", items=found[:PAGE_SIZE], hits=(), more=len(found) > PAGE_SIZE, **shown)
    hits = memory.search(
        query,
        min(offset + PAGE_SIZE + 1, _MOST_HITS),
        _SOURCES.get(asked.text("only")),
        until=as_of,
        kind=kind or None,
        agent=asked.text("agent") or None,
        history=status == "all",
    )
    page = [
        hit
        for hit in hits[offset : offset + PAGE_SIZE]
        if status == "all" or _was_current_on(memory, hit, as_of)
    ]
    return View("search", items=(), hits=page, more=len(hits) > offset + PAGE_SIZE, **shown)


@knowledge_router.page("GET", "/review", "review")
def review(memory: Memory, asked: RequestFields) -> View:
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


@knowledge_router.page("POST", "/review", "settle")
def settle(memory: Memory, asked: RequestFields) -> Redirect:
    verdict, _, id = asked.text("verdict").partition(" ")
    if verdict not in _VERDICTS:
        raise BadInput(
            cause=tr("No verdict was given.", "Nenhum veredito foi dado."),
            remedy=tr("Use one of the buttons.", "Use um dos botões."),
        )
    item = memory.settle(id, _VERDICTS[verdict])
    undoable = " ".join([*asked.text("undo").split(), item.id][-_QUESTIONS:])
    return Redirect(
        "/review", item, done=verdict, undo=undoable, at=asked.text("at"), page=asked.text("page")
    )


@knowledge_router.page("POST", "/review/undo", "unsettle")
def unsettle(memory: Memory, asked: RequestFields) -> Redirect:
    earlier, _, id = asked.text("undo").rpartition(" ")
    item = memory.unsettle(id)
    return Redirect("/review", item, done="unsettled", undo=earlier, at=item.id, page=asked.text("page"))


@knowledge_router.page("POST", "/review/share", "settle_share")
def settle_share(memory: Memory, asked: RequestFields) -> Redirect:
    share = memory.settle_share(asked.text("id"), asked.text("verdict") == "accept")
    return Redirect("/review", share, done=share.state)


@knowledge_router.page("GET", "/graph", "surroundings")
def graph(memory: Memory, asked: RequestFields) -> View:
    problem = None
    if name := asked.text("name"):
        try:
            return View("graph", graph=memory.surroundings(name, _NEIGHBOURS, asked.offset(_NEIGHBOURS)))
        except NotFound as error:
            problem = error
    entities = memory.entities(_ENTITIES + 1, asked.offset(_ENTITIES))
    return View("entities", entities=entities[:_ENTITIES], more=len(entities) > _ENTITIES, problem=problem)


def _was_current_on(memory: Memory, hit: Hit, day: date | None) -> bool:
    """Whether a hit was current on a day, since a search up to it also finds what was retired by then."""
    ended = memory.get(hit.id).valid_until if day and hit.status is Status.DEPRECATED else None
    return not (day and ended and clock.local(ended).date() <= day)


def _parse_day(asked: RequestFields) -> date | None:
    given = asked.text("as_of")
    try:
        return date.fromisoformat(given) if given else None
    except ValueError as error:
        raise BadInput(
            cause=tr(f"{given!r:.40} is not a day.", f"{given!r:.40} não é um dia."),
            remedy=tr("Write it as 2026-03-01.", "Escreva como 2026-03-01."),
        ) from error


_CITED, _TURNS_AROUND = 6, 3

items_router = PageRouter()


@items_router.page("GET", "/items/{id}", "why")
def item(memory: Memory, asked: RequestFields) -> View:
    try:
        why = memory.why(asked.text("id"))
    except NotFound as error:
        remedy = tr(
            "It may have been erased or forgotten. Search for what it said.",
            "Ele pode ter sido apagado ou esquecido. Busque pelo que ele dizia.",
        )
        raise NotFound(error.cause, remedy) from error
    cited = list(dict.fromkeys(span.turn for span in why.item.spans))[asked.offset(_CITED) :]
    return View("item", why=why, exchanges=_exchanges(memory, cited[:_CITED]), more=len(cited) > _CITED)


def _exchanges(memory: Memory, keys: list[str]) -> list[list[Spoken]]:
    """These turns with their neighbours, in runs of consecutive ones, oldest first."""
    placed: dict[tuple[datetime, str, int], Spoken] = {}
    for key in keys:
        with suppress(NotFound):  # The turn expired, or belongs to another project.
            found = memory.conversation(around=key, limit=_TURNS_AROUND)
            for place, spoken in enumerate(found.turns, found.offset):
                placed[found.session.started, found.session.id, place] = spoken
    runs: list[list[Spoken]] = []
    for started, session, place in sorted(placed):
        if (started, session, place - 1) not in placed:
            runs.append([])
        runs[-1].append(placed[started, session, place])
    return runs


@items_router.page("POST", "/items/{id}/correct", "correct")
def correct(memory: Memory, asked: RequestFields) -> Redirect:
    new = memory.correct(asked.text("id"), asked.text("text"), reason=asked.text("reason"))
    return Redirect(f"/items/{new.id}", new, done="corrected")


@items_router.page("POST", "/items/{id}/pin", "pin")
def pin(memory: Memory, asked: RequestFields) -> Redirect:
    changed = memory.pin(asked.text("id"), asked.text("on") == "1")
    return Redirect(_page_of(asked), changed, done="pinned" if changed.pinned else "unpinned")


@items_router.page("POST", "/items/{id}/archive", "archive")
def archive(memory: Memory, asked: RequestFields) -> Redirect:
    changed = memory.archive(asked.text("id"), asked.text("on") == "1")
    return Redirect(_page_of(asked), changed, done="archived" if changed.archived else "unarchived")


def _page_of(asked: RequestFields) -> str:
    """The page that the form stood on."""
    return "/brief" if asked.text("from") == "brief" else f"/items/{asked.text('id')}"


@items_router.page("POST", "/items/{id}/share", "share")
def share(memory: Memory, asked: RequestFields) -> Redirect:
    offered = memory.share(asked.text("id"), "org" if asked.text("scope") == "org" else "team")
    return Redirect(f"/items/{offered.item.id}", offered, done=offered.state)


@items_router.page("GET", "/erase", "preview_erasure")
def erase_form(memory: Memory, asked: RequestFields) -> View:
    return View("erase", preview=None)


# A form and not a link, so that the topic does not stay in the browser's history.
@items_router.page("POST", "/erase/preview", "preview_erasure")
def preview_erasure(memory: Memory, asked: RequestFields) -> View:
    return View("erase", preview=memory.preview_erasure(**_erasure_request(asked)))


@items_router.page("POST", "/erase", "erase")
def erase(memory: Memory, asked: RequestFields) -> View:
    return View("receipt", receipt=memory.erase(**_erasure_request(asked), force=asked.text("force") == "1"))


def _erasure_request(asked: RequestFields) -> dict[str, Any]:
    return {name: asked.text(name) or None for name in ("topic", "id", "session")} | {
        "also": asked.all("also")
    }


_SLEEPS, _PACKS, _PREVIEWED = 10, 10, 50
_WITH_ANOTHER = (Effect.MERGED, Effect.RETIRED, Effect.CONFLICT, Effect.LINKED)
_BUDGET, _LARGEST_BUDGET = 1000, 8000

history_router = PageRouter()


@history_router.page("GET", "/sessions", "timeline")
def sessions(memory: Memory, asked: RequestFields) -> View:
    timeline = memory.timeline(asked.text("agent") or None, limit=PAGE_SIZE, offset=asked.offset())
    entries = [
        *((sitting.session.ended, sitting, None) for sitting in timeline.sittings),
        *((mark.valid_from, None, mark) for mark in timeline.marks),
    ]
    return View(
        "sessions",
        timeline=timeline,
        entries=sorted(entries, key=lambda entry: entry[0], reverse=True),
        agents=sorted(worker.agent for worker in memory.activity(0).agents),
    )


@history_router.page("GET", "/conversation", "conversation")
def conversation(memory: Memory, asked: RequestFields) -> View:
    session, offset = asked.text("session"), asked.offset()
    if key := asked.text("turn"):
        place = memory.conversation(around=key, limit=1)
        session, offset = place.session.id, place.offset - place.offset % PAGE_SIZE
    found = memory.conversation(session, limit=PAGE_SIZE, offset=offset)
    return View("conversation", conversation=found, page=offset // PAGE_SIZE + 1, size=PAGE_SIZE)


@history_router.page("GET", "/sleep", "diary")
def diary(memory: Memory, asked: RequestFields) -> View:
    nights = memory.diary(_SLEEPS + 1, asked.offset(_SLEEPS))
    return View("diary", nights=nights[:_SLEEPS], more=len(nights) > _SLEEPS, due=memory.sleep_due())


@history_router.page("GET", "/sleep/{number}", "night")
def sleep_report(memory: Memory, asked: RequestFields) -> View:
    found = memory.night(asked.number("number", 0), asked.page - 1)
    return View("night", night=found, others=_related_items(memory, found.changes))


@history_router.page("POST", "/sleep/preview", "sleep")
def preview_sleep(memory: Memory, asked: RequestFields) -> View:
    report, offset = memory.sleep(dry_run=True), asked.offset(_PREVIEWED)
    changes = report.changes[offset : offset + _PREVIEWED]
    more = len(report.changes) > offset + _PREVIEWED
    return View("preview", report=report, changes=changes, more=more, others=_related_items(memory, changes))


@history_router.page("POST", "/sleep", "sleep")
def sleep(memory: Memory, asked: RequestFields) -> Redirect:
    report = memory.sleep()
    return Redirect(f"/sleep/{report.number}", report, done="slept")


@history_router.page("POST", "/sleep/{number}/undo", "undo_sleep")
def undo_sleep(memory: Memory, asked: RequestFields) -> Redirect:
    # A form that is sent twice, or from an old tab, must not take back another sleep.
    if not memory.night(number := asked.number("number", 0)).is_next_to_undo:
        raise BadInput(
            cause=tr(
                f"Sleep {number} is not the next to undo.", f"O sono {number} não é o próximo a desfazer."
            ),
            remedy=tr(
                "Sleeps are undone newest first. See the diary.", "Desfaça do mais novo ao mais antigo."
            ),
        )
    return Redirect(f"/sleep/{number}", memory.undo_sleep(), done="undone")


@history_router.page("GET", "/packs", "inspect")
def packs(memory: Memory, asked: RequestFields) -> View:
    found = memory.inspect(_PACKS + 1, asked.offset(_PACKS))
    return View("packs", inspections=found[:_PACKS], more=len(found) > _PACKS, budget=_BUDGET)


@history_router.page("POST", "/packs", "preview_context")
def preview_pack(memory: Memory, asked: RequestFields) -> View:
    budget = min(asked.number("budget", _BUDGET), _LARGEST_BUDGET)
    pack = memory.preview_context(asked.text("prompt"), budget=budget)
    named = memory.look_up([*pack.sources, *(each.id for each in pack.left_out)])
    return View("trial", pack=pack, named=named, budget=budget)


def _related_items(memory: Memory, changes: Sequence[Change]) -> dict[str, Hit]:
    """What took an item's place, or was set beside it."""
    ids = (id for change in changes if change.action in _WITH_ANOTHER for id in change.evidence[:1])
    return {hit.id: hit for hit in memory.look_up(ids) if hit.kind}
