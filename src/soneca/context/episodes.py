"""Items that tell what happened: a session, a chapter of one, a handoff or a milestone."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from datetime import datetime
from typing import Any

from soneca.context import summaries
from soneca.context.desk import Desk
from soneca.context.frame import Line, quoted
from soneca.context.lines import item_line, name, stamp
from soneca.host.caller import SYSTEM
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.model.event import ItemAdded
from soneca.model.item import Authority, Item, Kind, Span, Status
from soneca.model.pack import Block
from soneca.model.turn import Origin
from soneca.store import items, log
from soneca.store.transaction import Tx

_FILES_KEPT = 30
_SALIENCE = 0.3


def new_item(tx: Tx, kind: Kind, text: str, session: str | None, details: Mapping[str, Any]) -> Item:
    """It makes no claim that another could repeat or replace, so it is never reconciled."""
    by_person = tx.origin is Origin.TYPED
    return Item(
        id=changes.new_id(),
        kind=kind,
        text=text,
        status=Status.VALIDATED if by_person else Status.PROPOSED,
        author=tx.signer,
        origin=tx.origin,
        authority=Authority.PERSON if by_person else Authority.AGENT,
        recorded_at=tx.now,
        valid_from=tx.now,
        session=session,
        details=details,
    )


def add(tx: Tx, item: Item) -> Item:
    log.append(tx, ItemAdded(item))
    return items.get(tx, item.id)


def summarise(tx: Tx, kind: Kind, desk: Desk, left: Sequence[str], **details: Any) -> Item | None:
    """The summary of a desk, not yet stored. None if nothing happened there."""
    intent, files = desk.intent(), desk.files()[:_FILES_KEPT]
    named = summaries.named_in_digest(desk.current())
    if not (intent or files or named or left):
        return None
    parts = {"intent": intent.text if intent else "", "topics": desk.topics(), "left": list(left)}
    details |= {"intent_at": list(astuple(intent.span))} if intent else {}
    details |= parts | {"items": [item.id for item in named]}
    item = new_item(tx, kind, _text(details, named, files), desk.session, details)
    ended: datetime = desk.turns[-1].at if desk.turns else tx.now
    return replace(
        item,
        status=Status.PROPOSED,
        author=SYSTEM,
        origin=Origin.AGENT,
        authority=Authority.AGENT,
        valid_from=ended,
        salience=_SALIENCE,
        files=tuple(files),
    )


def keep(tx: Tx, new: Item, old: Item | None) -> Item:
    """Store a summary in the place of the last one of the same turns, unless it says nothing new."""
    if old and old.text == new.text:
        changes.change(tx, old.id, tr("more turns", "mais turnos"), details=new.details)
        return items.get(tx, old.id)
    new = add(tx, new)
    if old:
        changes.supersede(tx, old, new, tr("summarised again", "resumido de novo"))
    return items.get(tx, new.id)


def stored(tx: Tx, kind: Kind, session: str) -> list[Item]:
    """Newest first."""
    return [item for item in items.of_session(tx, session, [kind]) if item.status is not Status.DEPRECATED]


def as_of_now(tx: Tx, item: Item, *, settled_only: bool = False) -> str:
    """A summary written again from those of its items that still hold, since its own text cannot change."""
    if "items" not in item.details:
        return item.text
    details, found = dict(item.details), items.by_ids(tx, item.details["items"])
    if "intent_at" in details:
        said = Span(*details["intent_at"])
        resting = (each for each in items.citing(tx, [said.turn]) if any(map(said.overlaps, each.spans)))
        if not all(_holds(each) or each.details.get("done") for each in resting):
            details |= {"intent": "", "topics": []}
    named = [found[id] for id in details["items"] if id in found and _holds(found[id])]
    named = [each for each in named if each.status is Status.VALIDATED or not settled_only]
    return _text(details, named, item.files)


def _holds(item: Item) -> bool:
    return item.status is not Status.DEPRECATED and not item.sensitive


def episode_line(tx: Tx, item: Item, block: str = Block.EPISODES) -> Line:
    if item.kind is Kind.HANDOFF and "to" in item.details:
        label = f"{name(item.author)} → {name(item.details['to'])}"
        label += f" ({quoted(item.details['reason'])})" if item.details["reason"] else ""
    elif item.kind in (Kind.SESSION, Kind.CHECKPOINT):
        label = tr("summary", "resumo")
    else:
        return item_line(item, block)
    said = quoted(as_of_now(tx, item, settled_only=True).replace("\n", " | "))
    return replace(item_line(item, block), text=f"{stamp(item.id, item.valid_from)} {label}: {said}")


def _text(details: Mapping[str, Any], named: Sequence[Item], files: Sequence[str]) -> str:
    return summaries.digest(
        intent=details["intent"], topics=details["topics"], named=named, files=files, left=details["left"]
    )
