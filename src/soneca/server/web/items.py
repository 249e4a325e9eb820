"""One item, and what a person does to it; and erasing."""

from typing import Any

from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.model.errors import NotFound
from soneca.server.web.pages import Asked, Go, Pages, View

_EXCHANGES, _TURNS_AROUND = 3, 3

router = Pages()


@router.page("GET", "/items/{id}", "why")
def item(memory: Memory, asked: Asked) -> View:
    try:
        why = memory.why(asked.text("id"))
    except NotFound as error:
        remedy = tr(
            "It may have been erased or forgotten. Search for what it said.",
            "Ele pode ter sido apagado ou esquecido. Busque pelo que ele dizia.",
        )
        raise NotFound(error.cause, remedy) from error
    cited = list(dict.fromkeys(span.turn for span in why.item.spans))[asked.offset(_EXCHANGES) :]
    exchanges, shown = [], set[str]()
    for key in cited[:_EXCHANGES]:
        if key in shown:
            continue
        try:
            exchange = memory.conversation(around=key, limit=_TURNS_AROUND)
        except NotFound:  # The turn expired, or belongs to another project.
            continue
        turns = [spoken for spoken in exchange.turns if spoken.turn.key not in shown]
        exchanges.append((exchange.session, key, turns))
        shown.update(spoken.turn.key for spoken in turns)
    return View("item", why=why, exchanges=exchanges, more=len(cited) > _EXCHANGES)


@router.page("POST", "/items/{id}/correct", "correct")
def correct(memory: Memory, asked: Asked) -> Go:
    new = memory.correct(asked.text("id"), asked.text("text"), reason=asked.text("reason"))
    return Go(f"/items/{new.id}", new, done="corrected")


@router.page("POST", "/items/{id}/pin", "pin")
def pin(memory: Memory, asked: Asked) -> Go:
    changed = memory.pin(asked.text("id"), asked.text("on") == "1")
    return Go(f"/items/{changed.id}", changed, done="pinned" if changed.pinned else "unpinned")


@router.page("POST", "/items/{id}/archive", "archive")
def archive(memory: Memory, asked: Asked) -> Go:
    changed = memory.archive(asked.text("id"), asked.text("on") == "1")
    return Go(f"/items/{changed.id}", changed, done="archived" if changed.archived else "unarchived")


@router.page("POST", "/items/{id}/share", "share")
def share(memory: Memory, asked: Asked) -> Go:
    offered = memory.share(asked.text("id"), "org" if asked.text("scope") == "org" else "team")
    return Go(f"/items/{offered.item.id}", offered, done=offered.state)


@router.page("GET", "/erase", "preview_erasure")
def ask_what(memory: Memory, asked: Asked) -> View:
    return View("erase", preview=None)


# A form and not a link, so that the topic does not stay in the browser's history.
@router.page("POST", "/erase/preview", "preview_erasure")
def preview(memory: Memory, asked: Asked) -> View:
    return View("erase", preview=memory.preview_erasure(**_wish(asked)))


@router.page("POST", "/erase", "erase")
def erase(memory: Memory, asked: Asked) -> View:
    return View("receipt", receipt=memory.erase(**_wish(asked), force=asked.text("force") == "1"))


def _wish(asked: Asked) -> dict[str, Any]:
    return {name: asked.text(name) or None for name in ("topic", "id", "session")} | {
        "also": asked.all("also")
    }
