"""Reading the log."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import select

from soneca.host.locale import tr
from soneca.model.event import Event, Payload
from soneca.model.turn import Origin
from soneca.store import frozen
from soneca.store.database import damaged
from soneca.store.schema import events, moment
from soneca.store.transaction import Tx

_PAGE = 1000
_BY_SEQ = "SELECT seq, payload FROM events WHERE space = ? AND payload IS NOT NULL AND seq IN ({keys})"
_BY_ID = "SELECT id, payload FROM events WHERE space = ? AND payload IS NOT NULL AND id IN ({keys})"
_KNOWN = "SELECT id FROM events WHERE space = ? AND id IN ({keys})"

_decode = msgspec.json.Decoder(Payload).decode


def decode_payload(stored: bytes) -> Payload:
    try:
        payload: Payload = _decode(frozen.unpack(stored))
    except (msgspec.DecodeError, zlib.error, UnicodeDecodeError, TypeError) as error:
        raise damaged(
            tr("The log", "O log"), tr("an event cannot be read", "um evento é ilegível")
        ) from error
    return payload


class Logged(NamedTuple):
    """An event in its place."""

    space: int
    seq: int
    event: Event


def pages(tx: Tx, space: int, after: int = 0) -> Iterator[list[Logged]]:
    """The log of a space from a position on, in order, without holding it all."""
    while True:
        query = select(events).where(events.c.space == space, events.c.seq > after)
        page = [_logged(row) for row in tx.connection.execute(query.order_by(events.c.seq).limit(_PAGE))]
        if not page:
            return
        yield page
        after = page[-1].seq


def about(tx: Tx, item: str) -> list[Logged]:
    """An item's history, oldest first."""
    return _where(tx, events.c.subject == item)


def in_batch(tx: Tx, batch: str) -> list[Logged]:
    return _where(tx, events.c.batch == batch)


def in_stretch(tx: Tx, batch: str, space: int, first: int, last: int) -> list[Logged]:
    """The events of a batch between two positions of one space's log."""
    return _where(
        tx, (events.c.batch == batch) & (events.c.space == space) & events.c.seq.between(first, last)
    )


def at_positions(tx: Tx, space: int, seqs: Iterable[int]) -> dict[int, Payload]:
    """Payloads by `seq`. Erased ones are left out."""
    return {seq: decode_payload(payload) for seq, payload in tx.among(_BY_SEQ, seqs, space)}


def with_ids(tx: Tx, ids: Iterable[str]) -> dict[str, Payload]:
    """Payloads by event id, in the caller's own space. Erased ones are left out."""
    return {id: decode_payload(payload) for id, payload in tx.among(_BY_ID, ids, tx.space)}


def known(tx: Tx, space: int, ids: Iterable[str]) -> set[str]:
    """Those of the ids that the log has, erased or not."""
    return {id for (id,) in tx.among(_KNOWN, ids, space)}


def _where(tx: Tx, condition: Any) -> list[Logged]:
    return [
        _logged(row)
        for space in tx.spaces
        for row in tx.connection.execute(
            select(events).where(events.c.space == space, condition).order_by(events.c.seq)
        )
    ]


def _logged(row: Sequence[Any]) -> Logged:
    space, seq, id, type, version, at, agent, origin, subject, batch, payload = row
    event = Event(
        id=id,
        type=type,
        version=version,
        at=moment(at),
        agent=agent,
        origin=Origin(origin),
        subject=subject,
        batch=batch,
        payload=None if payload is None else decode_payload(payload),
    )
    return Logged(space, seq, event)
