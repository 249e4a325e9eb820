"""Reads of one page at a time, for people who leaf through a memory."""

from collections.abc import Collection, Iterable
from datetime import datetime

from soneca.model.browsing import Worker
from soneca.model.graph import Edge
from soneca.model.item import EPISODIC, Kind, Status
from soneca.model.turn import Message, Session
from soneca.store import events, turns
from soneca.store.events import Logged
from soneca.store.schema import micros, moment
from soneca.store.transaction import Tx

_EPISODES = ",".join(f"'{kind}'" for kind in sorted(EPISODIC))
_MOST_MARKS = 50
_UNSURE = "(branched OR expires_at IS NOT NULL)"
_APPLIES = f"edge = '{Edge.APPLIES_TO}'"


def item_ids(
    tx: Tx,
    limit: int,
    offset: int,
    *,
    statuses: Collection[Status],
    kind: Kind | None,
    flag: str | None,
    before: datetime | None,
) -> list[tuple[str, bool]]:
    """Return a page of ids, newest first, each with whether the item must be loaded to check it.

    `flag` is "pinned" or "archived". With no `kind`, episodes are left out.
    """
    doubt = f"({_UNSURE} OR status = '{Status.DEPRECATED}')" if before else _UNSURE
    conditions = [f"kind = '{kind}'" if kind else f"kind NOT IN ({_EPISODES})"]
    if statuses:
        listed = ",".join(f"'{status}'" for status in statuses)
        conditions.append(f"(status IN ({listed}) OR {doubt})")
    if flag:
        conditions.append("pinned" if flag == "pinned" else "archived")
    if before:
        conditions.append(f"valid_from < {micros(before)}")
    query = f"""SELECT id, {doubt} FROM items WHERE space IN ({_spaces(tx)}) AND {" AND ".join(conditions)}
        ORDER BY valid_from DESC, seq DESC LIMIT ? OFFSET ?"""
    return [(id, bool(unsure)) for id, unsure in tx.sql(query, limit, offset).fetchall()]


def item_count(tx: Tx) -> int:
    return int(tx.sql(f"SELECT count(*) FROM items WHERE space IN ({_spaces(tx)})").fetchone()[0])


def marks_between(tx: Tx, start: datetime | None, end: datetime | None) -> list[str]:
    query = f"""SELECT id FROM items WHERE space = ? AND kind IN ('{Kind.HANDOFF}', '{Kind.MILESTONE}')
        AND valid_from > ? AND valid_from <= ? ORDER BY valid_from DESC LIMIT {_MOST_MARKS}"""
    bounds = micros(start) if start else -(1 << 62), micros(end) if end else 1 << 62
    return [id for (id,) in tx.sql(query, tx.space, *bounds).fetchall()]


def items_of_sessions(tx: Tx, sessions: Iterable[str]) -> list[tuple[str, str, Kind]]:
    """Session, id and kind."""
    query = "SELECT session, id, kind FROM items WHERE space = ? AND session IN ({keys})"
    return [(session, id, Kind(kind)) for session, id, kind in tx.among(query, sessions, tx.space)]


def sessions(tx: Tx, agent: str | None, limit: int, offset: int) -> list[Session]:
    chosen = ("AND agent = ?", agent) if agent else ("",)
    query = f"SELECT id FROM sessions WHERE space = ? {chosen[0]} ORDER BY ended DESC, id LIMIT ? OFFSET ?"
    rows = tx.sql(query, tx.space, *chosen[1:], limit, offset).fetchall()
    return [found for (id,) in rows if (found := turns.session(tx, id))]


def workers(tx: Tx) -> list[Worker]:
    query = """SELECT agent, count(*), sum(turns), max(ended) FROM sessions WHERE space = ?
        GROUP BY agent ORDER BY 4 DESC"""
    rows = tx.sql(query, tx.space).fetchall()
    return [Worker(agent, count, int(said), moment(last)) for agent, count, said, last in rows]


def turns_from(tx: Tx, session: str, limit: int, offset: int) -> list[Message]:
    query = "SELECT seq FROM turns WHERE space = ? AND session = ? ORDER BY seq LIMIT ? OFFSET ?"
    return _turns_at(tx, [seq for (seq,) in tx.sql(query, tx.space, session, limit, offset).fetchall()])


def place_of(tx: Tx, turn: Message) -> int:
    """How many turns of its session come before it."""
    query = """SELECT count(*) FROM turns WHERE space = ? AND session = ?
        AND seq < (SELECT seq FROM events WHERE space = ? AND id = ?)"""
    return int(tx.sql(query, tx.space, turn.session, tx.space, turn.key).fetchone()[0])


def turns_named(tx: Tx, ids: Iterable[str]) -> list[Message]:
    """Return the turns with these ids. An id that several sessions use, such as "t1", is left out."""
    query = "SELECT min(seq) FROM turns WHERE space = ? AND id IN ({keys}) GROUP BY id HAVING count(*) = 1"
    return _turns_at(tx, [seq for (seq,) in tx.among(query, ids, tx.space)])


def batch_size(tx: Tx, batch: str) -> int:
    query = f"SELECT count(*) FROM events WHERE space IN ({_spaces(tx)}) AND batch = ?"
    return int(tx.sql(query, batch).fetchone()[0])


def batch_page(tx: Tx, batch: str, limit: int, offset: int) -> list[Logged]:
    query = f"""SELECT space, seq FROM events WHERE space IN ({_spaces(tx)}) AND batch = ?
        ORDER BY space, seq LIMIT ? OFFSET ?"""
    places = tx.sql(query, batch, limit, offset).fetchall()
    stretches = {space: [seq for own, seq in places if own == space] for space, _ in places}
    return [
        entry
        for space, seqs in stretches.items()
        for entry in events.in_stretch(tx, batch, space, seqs[0], seqs[-1])
    ]


def busiest_entities(tx: Tx, limit: int, offset: int) -> list[tuple[str, int]]:
    """Ids, each with the number of items that apply to it."""
    query = f"""SELECT target, count(*) FROM links WHERE space IN ({_spaces(tx)})
        AND target > 'entity:' AND target < 'entity;' AND {_APPLIES}
        GROUP BY target ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?"""
    return [(id, count) for id, count in tx.sql(query, limit, offset).fetchall()]


def applying_to(tx: Tx, entity: str, limit: int, offset: int) -> list[str]:
    """The ids of an entity's items, newest first."""
    query = f"""SELECT id FROM links CROSS JOIN items WHERE links.space IN ({_spaces(tx)}) AND target = ?
        AND {_APPLIES} AND items.space = links.space AND id = source
        ORDER BY valid_from DESC, seq DESC LIMIT ? OFFSET ?"""
    return [id for (id,) in tx.sql(query, entity, limit, offset).fetchall()]


def _turns_at(tx: Tx, seqs: list[int]) -> list[Message]:
    found = events.at_positions(tx, tx.space, seqs)
    return [turn for seq in seqs if isinstance(turn := found.get(seq), Message)]


def _spaces(tx: Tx) -> str:
    return ",".join(map(str, tx.spaces))
