"""The record of what was served, and what follows from serving it."""

import logging

import msgspec

from soneca.host.locale import tr
from soneca.knowledge import requests, uses
from soneca.model.errors import Unavailable
from soneca.model.event import Noted
from soneca.model.item import Span
from soneca.model.pack import Pack, Served
from soneca.model.turn import key_of
from soneca.store import log, notes, spaces
from soneca.store.access import Access
from soneca.store.database import Busy

NOTE = "served/"
_SEARCHED = 2000  # records, when those of one session are asked for
_MOST_LEFT_OUT = 5

_log = logging.getLogger("soneca.context")


def record(
    access: Access,
    pack: Pack,
    prompt: str | None,
    session: str | None,
    used: list[str] | None = None,
    spans: tuple[Span, ...] = (),
) -> None:
    """`prompt` is None for a brief. `used` are the items that were served because they match the prompt."""
    try:
        with access.write(durable=False, patient=False) as tx:
            entry = Served(
                at=tx.now,
                agent=tx.agent,
                session=session,
                prompt="" if prompt is None else digest(access, prompt),
                depth=pack.depth,
                intent=pack.intent,
                tokens=pack.tokens,
                sources=pack.sources,
                matched=tuple(used or ()),
                spans=spans,
                needs=pack.needs,
                signals=pack.signals,
                left_out=pack.left_out[:_MOST_LEFT_OUT],
            )
            log.append(tx, Noted(f"{NOTE}{spaces.get(tx, tx.space).head:012}", msgspec.to_builtins(entry)))
            if used:
                uses.served(access, used, session)
            if session and prompt is not None:
                requests.expect(access, session, pack.update_request)
    except Unavailable as error:  # A full disk or a busy store must not cost the model its context.
        level = logging.INFO if isinstance(error, Busy) else logging.WARNING
        _log.log(level, "%s %s", tr("Served, but not recorded.", "Servido, mas não registrado."), error)


def digest(access: Access, prompt: str) -> str:
    return key_of(access.project.key, prompt)[:12]


def latest(access: Access, limit: int, session: str | None) -> list[Served]:
    with access.read() as tx:
        found = notes.last_under(tx, NOTE, _SEARCHED if session else limit)
    entries = (msgspec.json.decode(body, type=Served) for body in found)
    return [entry for entry in entries if session in (None, entry.session)][:limit]
