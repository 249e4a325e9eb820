"""One item, and what a person does to it; and erasing."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.model.browsing import Spoken
from soneca.model.errors import NotFound
from soneca.server.web.pages import Asked, Go, Pages, View

_CITED, _TURNS_AROUND = 6, 3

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
