"""Queries for sync and Graphiti: what each remote is known to hold. All stay in the caller's own space."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Table, delete, or_, select, update

from soneca.model.event import Payload
from soneca.store import events, schema
from soneca.store.log import rebuild
from soneca.store.recovery import backups
from soneca.store.schema import agreements, deliveries, episodes, from_micros, micros
from soneca.store.transaction import Tx, chunks

_log = schema.events.c


class SyncedState(NamedTuple):
    ours: bytes | None = None
    theirs: bytes | None = None


class MirroredEpisode(NamedTuple):
    uuid: str | None
    sent_at: datetime


class LogChange(NamedTuple):
    seq: int
    subject: str | None
    payload: Payload


def log_changes(tx: Tx, after: int, until: int, *, turns: bool, limit: int | None = None) -> list[LogChange]:
    """The events about items, the notes and perhaps the turns, in a stretch of the log."""
    wanted = or_(_log.subject.is_not(None), _log.type.in_(["noted", "message"] if turns else ["noted"]))
    query = select(_log.seq, _log.subject, _log.payload).where(
        _log.space == tx.space, _log.seq > after, _log.seq <= until, _log.payload.is_not(None), wanted
    )
    rows = tx.connection.execute(query.order_by(_log.seq).limit(limit))
    return [LogChange(seq, subject, events.decode_payload(payload)) for seq, subject, payload in rows]


def id_at(tx: Tx, seq: int) -> str:
    """The id of the event at a position, which tells one log from another. Empty if there is none."""
    return tx.connection.scalar(select(_log.id).filter_by(space=tx.space, seq=seq)) or ""


def added_by(tx: Tx, item: str) -> str | None:
    """Return who added an item, even one that was erased since."""
    query = select(_log.agent).filter_by(space=tx.space, subject=item).order_by(_log.seq).limit(1)
    return tx.connection.scalars(query).first()


def added_after(tx: Tx, ids: Iterable[str], seq: int) -> set[str]:
    items = schema.items.c
    query = select(items.id).where(items.space == tx.space, items.seq > seq)
    return {id for chunk in chunks(ids) for id in tx.connection.scalars(query.where(items.id.in_(chunk)))}


def synced_states(tx: Tx, ids: Iterable[str]) -> dict[str, SyncedState]:
    query = select(agreements).where(agreements.c.space == tx.space)
    return {
        row.item: SyncedState(row.ours, row.theirs)
        for chunk in chunks(ids)
        for row in tx.connection.execute(query.where(agreements.c.item.in_(chunk)))
    }


def put_synced_state(tx: Tx, item: str, agreement: SyncedState) -> None:
    tx.insert(agreements, [(tx.space, item, *agreement)], replace=True)


def mark_sent(tx: Tx, ids: Iterable[str]) -> None:
    """Record that the server may hold these items from now on, even if its answer is lost."""
    tx.insert(agreements, [(tx.space, id, None, None) for id in ids])


def mark_unsent(tx: Tx, *, everything: bool) -> None:
    """Count as unsent what the server did not take, or else all."""
    values = {"ours": None, "theirs": None} if everything else {"ours": agreements.c.theirs}
    tx.connection.execute(update(agreements).filter_by(space=tx.space).values(values))
    tx.connection.execute(update(deliveries).filter_by(space=tx.space).values(outcome=""))


def clear_server_state(tx: Tx) -> None:
    _clear(tx, agreements)
    _clear(tx, deliveries)


def clear_pulled_space(tx: Tx) -> None:
    """Empty a space that only copies one of the server's, so that it can be pulled again from the start."""
    clear_server_state(tx)
    backups.discard(tx.connection)
    _clear(tx, schema.cursors)
    _clear(tx, schema.events)
    tx.connection.execute(update(schema.spaces).filter_by(id=tx.space).values(head=0))
    rebuild(tx, tx.space)


def delivered(tx: Tx, ids: Iterable[str]) -> dict[str, str]:
    """The outcome of each, which is empty for one that is still owed."""
    query = select(deliveries.c.id, deliveries.c.outcome).where(deliveries.c.space == tx.space)
    return {
        id: outcome
        for chunk in chunks(ids)
        for id, outcome in tx.connection.execute(query.where(deliveries.c.id.in_(chunk)))
    }


def mark_pending(tx: Tx, ids: Iterable[str]) -> None:
    tx.insert(deliveries, [(tx.space, id, "") for id in ids])


def mark_delivered(tx: Tx, id: str, outcome: str) -> None:
    tx.insert(deliveries, [(tx.space, id, outcome)], replace=True)


def mirrored(tx: Tx) -> dict[str, MirroredEpisode]:
    rows = tx.connection.execute(select(episodes).filter_by(space=tx.space))
    return {row.item: MirroredEpisode(row.uuid, from_micros(row.sent_at)) for row in rows}


def mirrored_as(tx: Tx, uuids: Iterable[str]) -> dict[str, str]:
    """Item ids, by their episodes."""
    query = select(episodes.c.uuid, episodes.c.item).where(episodes.c.space == tx.space)
    return {
        uuid: item
        for chunk in chunks(uuids)
        for uuid, item in tx.connection.execute(query.where(episodes.c.uuid.in_(chunk)))
    }


def put_mirrored(tx: Tx, sent: Mapping[str, MirroredEpisode]) -> None:
    rows = [(tx.space, item, episode.uuid, micros(episode.sent_at)) for item, episode in sent.items()]
    tx.insert(episodes, rows, replace=True)


def clear_mirrored(tx: Tx) -> None:
    _clear(tx, episodes)


def _clear(tx: Tx, table: Table) -> None:
    tx.connection.execute(delete(table).filter_by(space=tx.space))
