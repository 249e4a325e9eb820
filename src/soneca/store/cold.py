"""Cold storage: old payloads, compressed where they lie. The index is untouched, so they are still found."""

from datetime import datetime

from sqlalchemy import bindparam, select, update

from soneca.store import cursors, frozen
from soneca.store.schema import events, micros
from soneca.store.transaction import Tx

_CURSOR = "sleep/cold"
_PAGE = 1000
_REWRITE = (
    update(events)
    .where(events.c.space == bindparam("in_space"), events.c.seq == bindparam("at_seq"))
    .values(payload=bindparam("packed"))
)


def compress(tx: Tx, recorded_by: datetime) -> int | None:
    """Compress a page of the events recorded by then, and return how many. None when there are no more."""
    after = cursors.get(tx, _CURSOR).offset
    query = select(events.c.seq, events.c.at, events.c.payload).where(
        events.c.space == tx.space, events.c.seq > after
    )
    reached, rows, limit = after, [], micros(recorded_by)
    with tx.connection.execute(query.order_by(events.c.seq).limit(_PAGE)) as page:
        for seq, at, payload in page:
            if limit < at <= micros(tx.now):  # One from the future would hold up all that follow.
                break
            reached = seq
            if payload and len(packed := frozen.pack(payload)) < len(payload):
                rows.append({"in_space": tx.space, "at_seq": seq, "packed": packed})
    if reached == after:
        return None
    if rows:
        tx.connection.execute(_REWRITE, rows)
    cursors.put(tx, _CURSOR, cursors.Cursor(offset=reached))
    return len(rows)
