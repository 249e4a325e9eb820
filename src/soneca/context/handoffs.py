"""Work passing from one agent to another, and the project's milestones."""

from datetime import timedelta

from soneca.context import budgets, episodes
from soneca.host.locale import tr
from soneca.model.item import Item, Kind, Status
from soneca.model.layers import Handoff
from soneca.model.turn import Session
from soneca.store import items, turns
from soneca.store.transaction import Tx

_BUDGET = 400  # It opens a brief, where it must fit whole.
_RECENT = 50
_MOST_WAITING = 3
_LONGEST_TURN = timedelta(hours=1)  # A turn is recorded only when it ends.


def hand_off(tx: Tx, summary: str, to: str, reason: str, session: str | None) -> Item:
    budgets.within({"summary": summary, "reason": reason}, _BUDGET, tr("The handoff", "A passagem"))
    details = {"from": tx.signer, "to": to, "reason": reason}
    return episodes.add(tx, episodes.new_item(tx, Kind.HANDOFF, summary, session, details))


def mark(tx: Tx, milestone: str) -> Item:
    budgets.within({"text": milestone}, _BUDGET, tr("The milestone", "O marco"))
    return episodes.add(tx, episodes.new_item(tx, Kind.MILESTONE, milestone, None, {}))


def routing(tx: Tx, limit: int) -> list[Handoff]:
    return [_handoff_of(item) for item in items.where(tx, kinds=[Kind.HANDOFF], limit=limit)]


def made_in(tx: Tx, session: str) -> list[Handoff]:
    """Newest first. A tool names no session, so what the session's agent sent meanwhile counts too."""
    found = turns.session(tx, session)
    return [
        _handoff_of(item)
        for item in items.where(tx, kinds=[Kind.HANDOFF], limit=_RECENT)
        if item.status is not Status.DEPRECATED and not item.sensitive
        if item.session == session
        or (found and not item.session and item.author == found.agent and _is_during(item, found))
    ][:_MOST_WAITING]


def waiting(tx: Tx, session: str | None) -> list[Item]:
    """Those addressed to the caller, until it passes the work on or closes a session begun after them."""
    found: list[Item] = []
    for item in items.where(tx, kinds=[Kind.HANDOFF], limit=_RECENT):
        if item.details.get("to") in (tx.agent, tx.signer):
            if item.status is not Status.DEPRECATED and not (item.archived or item.sensitive):
                found.append(item)
        elif item.author == tx.signer:
            break
    own = (
        [s for s in turns.latest_sessions(tx, _RECENT) if s.agent == tx.agent and s.id != session]
        if found
        else []
    )
    closed = (
        s.started
        for s in own
        if found[-1].valid_from < s.started <= tx.now and episodes.stored(tx, Kind.SESSION, s.id)
    )
    taken = max(closed, default=None)
    return [item for item in found if taken is None or item.valid_from >= taken][:_MOST_WAITING]


def _is_during(item: Item, session: Session) -> bool:
    return session.started <= item.valid_from <= session.ended + _LONGEST_TURN


def _handoff_of(item: Item) -> Handoff:
    return Handoff(
        id=item.id,
        sender=item.author,
        to=item.details.get("to", ""),
        reason=item.details.get("reason", ""),
        summary=item.text,
        at=item.valid_from,
    )
