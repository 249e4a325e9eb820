"""Writing the log. An event and its effect on the state are committed together."""

import os
from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import delete

from soneca.model.event import PAYLOAD_VERSION, Event, ItemAdded, Payload, type_of
from soneca.model.item import Scope
from soneca.model.turn import Message, ToolCall, ToolResult, result_key
from soneca.store import events, gate, index, items, schema, spaces, state
from soneca.store.database import lock
from soneca.store.events import Logged
from soneca.store.schema import COMPILED, micros
from soneca.store.transaction import Tx
from soneca.store.withholding import Screen


def append(
    tx: Tx, *payloads: Payload, subject: str | None = None, personal: bool = False, live: bool = False
) -> list[Logged]:
    """Log the payloads and return those that were new, as they were stored.

    What is about an item, its `subject`, goes to that item's space. `personal` is for a note that
    follows the user to every project. `live` turns are being said now, whatever time they carry.
    """
    space = tx.personal if personal else tx.space
    if payloads and isinstance(payloads[0], ItemAdded):
        subject = payloads[0].item.id
        space = tx.personal if payloads[0].item.scope is Scope.USER else tx.space
    elif subject is not None:
        space = items.space_of(tx, subject)
    return append_events(tx, space, [_envelope(tx, payload, subject) for payload in payloads], live=live)


def append_events(tx: Tx, space: int, offered: Sequence[Event], *, live: bool = False) -> list[Logged]:
    """Log whole events, such as those of an export. One whose id is known changes nothing.

    Nor does one that was erased, or that a pause or an exclusion keeps out.
    """
    lock(tx.connection, space)
    seen = events.known(tx, space, (event.id for event in offered))
    new: list[tuple[Event, bytes | None]] = []
    capture_filter = Screen(tx, space, [event for event in offered if event.id not in seen], live=live)
    for event in offered:
        if event.id in seen:
            continue
        seen.add(event.id)
        if event.payload is None:
            new.append((event, None))
            continue
        admitted, encoded = gate.admit(event.payload)
        if (payload := capture_filter.apply(event, admitted)) is not None:
            encoded = encoded if payload is admitted else gate.admit(payload)[1]
            new.append((event if payload is event.payload else replace(event, payload=payload), encoded))
    if not new:
        return []
    first = spaces.reserve(tx, space, len(new))
    rows = [
        (
            space,
            seq,
            e.id,
            e.type,
            e.version,
            micros(e.at),
            e.agent,
            e.origin.value,
            e.subject,
            e.batch,
            encoded,
        )
        for seq, (e, encoded) in enumerate(new, first)
    ]
    tx.insert(schema.events, rows)
    logged = [Logged(space, seq, event) for seq, (event, _) in enumerate(new, first)]
    state.apply(tx, space, logged)
    return logged


def rebuild(tx: Tx, space: int, index_from: int = 0) -> int:
    """Compile a space's state again from its log, and return the number of events.

    With `index_from`, the caller has left in the index exactly the passages of the events before it.
    """
    lock(tx.connection, space)
    for table in COMPILED:
        tx.connection.execute(delete(table).where(table.c.space == space))
    if not index_from:
        index.clear(tx, space)
    spaces.renew(tx, space)
    count = 0
    for page in events.pages(tx, space):
        state.apply(tx, space, page, index_from)
        count += len(page)
    index.prune(tx, space)
    return count


def _envelope(tx: Tx, payload: Payload, subject: str | None) -> Event:
    agent, origin = tx.signer, tx.origin
    if isinstance(payload, Message):
        id, agent, origin = payload.key, payload.agent, payload.origin
    elif isinstance(payload, ToolCall):
        id = payload.key
    elif isinstance(payload, ToolResult):
        id = result_key(payload.call)
    else:
        id = os.urandom(10).hex()
    return Event(
        id=id,
        type=type_of(payload),
        version=PAYLOAD_VERSION,
        at=tx.now,
        agent=agent,
        origin=origin,
        subject=subject,
        batch=tx.batch,
        payload=payload,
    )
