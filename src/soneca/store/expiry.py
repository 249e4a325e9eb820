"""Deleting what has expired. The state ends as a rebuild would leave it, at a small part of the cost."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import Table, delete, select, update

from soneca.model.event import Linked
from soneca.model.graph import Edge, NodeType
from soneca.model.turn import ToolCall, result_key
from soneca.store import events, graph, index, ledger, schema, spaces
from soneca.store.recovery import backups
from soneca.store.schema import micros
from soneca.store.transaction import Tx, chunks

#: Other items may stand on these too.
_COMMON = (NodeType.ENTITY, NodeType.SCOPE, NodeType.SPAN, NodeType.EVIDENCE)


def remove(tx: Tx, item_ids: Collection[str], session_ids: Collection[str]) -> int:
    """Remove items with their events, and sessions' turns and tool calls. Returns how many turns."""
    said, others = _remove_sessions(tx, session_ids)
    _blank(tx, [*said, *others, *_remove_items(tx, item_ids)])
    return len(said)


def _remove_items(tx: Tx, ids: Collection[str]) -> list[int]:
    history = [entry for id in ids for entry in events.about(tx, id) if entry.space == tx.space]
    pieces = [entry.event.payload for entry in history if isinstance(entry.event.payload, Linked)]
    own = {*ids, *(node.id for piece in pieces for node in piece.nodes if node.type not in _COMMON)}
    links = (
        link
        for piece in pieces
        for link in piece.links
        if link.edge is not Edge.MENTIONS or link.source in own
    )
    graph.remove(tx, tx.space, links)
    seqs = [entry.seq for entry in history]
    _delete(tx, schema.nodes, "id", own)
    _delete(tx, schema.items, "id", ids)
    _delete(tx, schema.citations, "item", ids)
    _delete(tx, schema.item_files, "item", ids)
    _delete(tx, schema.item_terms, "seq", seqs)
    return seqs


def sessions_recorded_by(tx: Tx, moment: datetime) -> list[str]:
    old = schema.sessions.c.recorded_at <= micros(moment)
    return list(tx.connection.scalars(select(schema.sessions.c.id).filter_by(space=tx.space).where(old)))


def _remove_sessions(tx: Tx, ids: Collection[str]) -> tuple[list[int], list[int]]:
    ledger.touch(tx, ids)
    said, called = (_values(tx, table, "seq", "session", ids) for table in (schema.turns, schema.calls))
    calls = events.at_positions(tx, tx.space, called).values()
    keys = [result_key(call.key) for call in calls if isinstance(call, ToolCall)]
    _delete(tx, schema.turns, "session", ids)
    _delete(tx, schema.calls, "session", ids)
    _delete(tx, schema.sessions, "id", ids)
    return said, [*called, *_values(tx, schema.events, "seq", "id", keys)]


def _blank(tx: Tx, seqs: Collection[int]) -> None:
    """Delete payloads. The envelopes stay, so that importing the same turns again adds nothing."""
    if seqs:
        backups.discard(tx.connection)
    for chunk in chunks(seqs):
        chosen = update(schema.events).where(
            schema.events.c.space == tx.space, schema.events.c.seq.in_(chunk)
        )
        tx.connection.execute(chosen.values(payload=None))
    index.remove(tx, tx.space, seqs)
    index.prune(tx, tx.space)
    spaces.renew(tx, tx.space)


def _values(tx: Tx, table: Table, wanted: str, column: str, among: Iterable[object]) -> list[int]:
    query = select(table.c[wanted]).where(table.c.space == tx.space)
    return [
        v for chunk in chunks(among) for v in tx.connection.scalars(query.where(table.c[column].in_(chunk)))
    ]


def _delete(tx: Tx, table: Table, column: str, among: Iterable[object]) -> None:
    for chunk in chunks(among):
        tx.connection.execute(delete(table).where(table.c.space == tx.space, table.c[column].in_(chunk)))
