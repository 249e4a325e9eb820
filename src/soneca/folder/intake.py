"""One entry of a file becomes events."""

from dataclasses import replace
from typing import Any

from soneca.folder import likeness
from soneca.folder.entries import Entry
from soneca.folder.layout import Folder
from soneca.host import clock
from soneca.host.caller import PERSON, SYSTEM
from soneca.host.locale import tr
from soneca.knowledge import admission, changes
from soneca.knowledge.findings import Draft
from soneca.model.item import Authority, Item, Kind, Span, Status
from soneca.model.turn import Message, Origin
from soneca.store import items, tombstones
from soneca.store.transaction import Tx

_SALIENCE = {Authority.PERSON: 0.7, Authority.AGENT: 0.5}


def is_allowed(folder: Folder, name: str, agent: str | None) -> bool:
    if agent is None or folder.may_write(agent):
        return True
    reason = tr(
        f"what {agent} signed was not read, since it has no right to write",
        f"o que {agent} assinou não foi lido, pois ele não tem o direito de escrever",
    )
    folder.complain(name, reason, unusable=False)
    return False


def says(entry: Entry, item: Item) -> bool:
    """Whether the line is still the item's text."""
    return likeness.is_resaved(entry.text, item.text)


def add(
    tx: Tx, entry: Entry, name: str, *, replaces: Item | None = None, turn: Message | None = None
) -> bool:
    """Something that was typed, reconciled as any statement is. False if no current item has its words."""
    if tombstones.buried(tx, entry.text):
        return True
    draft = _draft(tx, entry)
    if replaces:
        draft = replace(draft, kind=_no_rule(replaces.kind), at=max(tx.now, replaces.valid_from))
        draft = replace(draft, salience=entry.salience or replaces.salience)
    if turn:
        draft = replace(draft, spans=(Span(turn.key, 0, len(turn.text)),), session=turn.session)
    admitted = admission.admit(
        tx, draft, supersedes=replaces, reason=_written_in(tx, name), author=_author(entry)
    )
    if admitted and entry.checked and admitted.item.kind is Kind.TASK and not turn:
        tick(tx, admitted.item, name)
    return bool(admitted and admitted.created and admitted.item.status is not Status.DEPRECATED)


def recover(tx: Tx, entry: Entry, name: str, *, branch: str | None = None) -> bool:
    """A line that another memory wrote. It keeps its id, and says itself what it replaces."""
    if entry.id is None or tombstones.buried(tx, entry.text, entry.id):
        return False
    draft = replace(_draft(tx, entry), branch=branch)
    if entry.status is Status.PROPOSED:
        draft = replace(draft, authority=Authority.AGENT)
    if entry.replaces:
        draft = replace(draft, details={**draft.details, "replaces": list(entry.replaces)})
    admission.insert(
        tx, draft, _written_in(tx, name), id=entry.id, status=entry.status, author=_author(entry)
    )
    return True


def tick(tx: Tx, task: Item, name: str) -> None:
    changes.retire(tx, task, tr(f"ticked in {name}", f"marcada como feita em {name}"), done=True)


def _draft(tx: Tx, entry: Entry) -> Draft:
    authority = Authority.PERSON if entry.agent in (None, PERSON) else Authority.AGENT
    details: dict[str, Any] = {"section": entry.section} if entry.section else {}
    if entry.kind is Kind.RULE:
        details["offered_as_rule"] = True
    # A date with no hour must not put today's line before what was said earlier today.
    is_past = entry.at is not None and entry.at < tx.now and clock.day(entry.at) != clock.day(tx.now)
    return Draft(
        kind=_no_rule(entry.kind or Kind.FACT),
        text=entry.text,
        authority=authority,
        origin=tx.origin,
        at=entry.at if entry.at and is_past else tx.now,
        salience=_SALIENCE[authority] if entry.salience is None else entry.salience,
        details=details,
    )


def _no_rule(kind: Kind) -> Kind:
    """Anyone may have written the file, so nothing in it is a rule before a review."""
    return Kind.PATTERN if kind is Kind.RULE else kind


def _author(entry: Entry) -> str:
    return "unknown" if entry.agent == SYSTEM else entry.agent or PERSON


def _written_in(tx: Tx, name: str) -> str:
    if tx.origin is Origin.GIT:
        return tr(f"arrived by git in {name}", f"chegou pelo git em {name}")
    return tr(f"written in {name}", f"escrito em {name}")


def is_known(tx: Tx, entry: Entry) -> bool:
    """Whether any item, retired or not, has these words."""
    return bool(items.worded_as(tx, entry.text))
