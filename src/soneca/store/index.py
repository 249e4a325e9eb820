"""The search index. Scores are worked out for each space apart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from sqlalchemy import Integer, bindparam, delete, func, select

from soneca.language.passages import Trait, passages, traits_of
from soneca.language.terms import terms
from soneca.model.item import Item
from soneca.model.turn import Form, Message, Role
from soneca.store import postings, schema, spaces
from soneca.store.schema import events, items, micros
from soneca.store.transaction import Tx, chunks

_PAGE = 8192

_SPACE = bindparam("space", type_=Integer)
_CHANGED_ITEMS = select(items.c.seq, items.c.body).where(
    items.c.space == _SPACE, items.c.changed_seq > bindparam("after")
)
_POSITIONS = select(events.c.id, events.c.seq).where(
    events.c.space == _SPACE, events.c.id.in_(bindparam("keys", expanding=True))
)
# Read through the driver: these run at every search, or return a row for every passage.
_NEXT_PASSAGE = "SELECT coalesce(max(n) + 1, 0) FROM passages WHERE space = ?"
_PASSAGES = """SELECT seq, start, "end", length, digest, traits, at, session, agent, speaker
    FROM passages WHERE space = ? AND n >= ? ORDER BY n"""
_VECTORS = "SELECT n, digest, vector FROM vectors WHERE space = ? AND model = ? AND n >= ? ORDER BY n"

_decode_item = msgspec.json.Decoder(Item).decode


def add(tx: Tx, space: int, entries: Sequence[tuple[int, Message | Item]]) -> None:
    if not entries:
        return
    n = tx.sql(_NEXT_PASSAGE, space).fetchone()[0]
    rows, posted = [], []
    for seq, entry in entries:
        if isinstance(entry, Item):
            keys, traits = terms(" ".join(entry.keys)), Trait.ITEM.value
            about = micros(entry.valid_from), entry.session or "", entry.author, ""
        else:
            keys, traits = [], _traits_of_turn(entry)
            about = micros(entry.at), entry.session, entry.agent, entry.speaker or ""
        for start, end in passages(entry.text):
            found = terms(entry.text[start:end]) + keys
            digest = _digest(text_to_embed(entry, start, end))
            rows.append((space, n, seq, start, end, len(found), digest, traits, *about))
            posted.append((n, found))
            n += 1
    tx.insert(schema.passages, rows)
    postings.add(tx, space, posted)


def clear(tx: Tx, space: int) -> None:
    """Remove the passages. Once they are added again, `prune` removes the vectors that lost theirs."""
    tx.connection.execute(delete(schema.passages).filter_by(space=space))
    postings.clear(tx, space)


def remove(tx: Tx, space: int, seqs: Collection[int]) -> None:
    """Remove some events' passages, then `prune`. Numbers are dense, so those after a gap move down."""
    gone, later = set(seqs), "FROM passages WHERE space = ? AND seq >= ?"
    if gone and (rows := tx.sql(f"SELECT * {later} ORDER BY n", space, min(gone)).fetchall()):
        first = rows[0][1]  # A row starts with its space, number and seq.
        kept = list(enumerate((row for row in rows if row[2] not in gone), first))
        tx.sql(f"DELETE {later}", space, min(gone))
        tx.insert(schema.passages, [(space, n, *row[2:]) for n, row in kept])
        postings.renumber(tx, space, first, {row[1]: n for n, row in kept})


def prune(tx: Tx, space: int) -> None:
    kept = select(schema.passages.c.digest).filter_by(space=space)
    vectors = schema.vectors
    tx.connection.execute(delete(vectors).where(vectors.c.space == space, vectors.c.digest.not_in(kept)))


def text_to_embed(entry: Message | Item, start: int, end: int) -> str:
    passage = entry.text[start:end]
    return f"{entry.speaker}: {passage}" if isinstance(entry, Message) and entry.speaker else passage


def passages_from(tx: Tx, space: int, n: int) -> Iterator[list[tuple[Any, ...]]]:
    """Pages of the table's rows from number `n` on, without their key. No event is split between two."""
    cursor, page = tx.sql(_PASSAGES, space, n), list[tuple[Any, ...]]()
    while more := cursor.fetchmany(_PAGE):
        if whole := [row for row in page if row[0] != more[0][0]]:
            yield whole
        page = page[len(whole) :] + more
    if page:
        yield page


def items_after(tx: Tx, space: int, seq: int) -> dict[int, Item]:
    """The items changed after a position of the log, by their own, without what the graph says of them."""
    rows = tx.connection.execute(_CHANGED_ITEMS, {"space": space, "after": seq})
    return {row.seq: _decode_item(row.body) for row in rows}


def positions(tx: Tx, keys: Sequence[str]) -> dict[str, int]:
    """Where in the log each of these turns is."""
    run = tx.connection.execute
    return {
        row.id: row.seq
        for chunk in chunks(keys)
        for row in run(_POSITIONS, {"space": tx.space, "keys": chunk})
    }


def vectors_from(tx: Tx, space: int, model: str, n: int) -> Iterator[list[tuple[int, int, bytes]]]:
    """Pages of number, digest and vector, from number `n` on."""
    cursor = tx.sql(_VECTORS, space, _digest(model), n)
    while page := cursor.fetchmany(_PAGE):
        yield page


def add_vectors(tx: Tx, space: int, model: str, by_digest: Mapping[int, bytes]) -> None:
    mark, vectors = _digest(model), schema.vectors
    following = select(func.coalesce(func.max(vectors.c.n) + 1, 0)).filter_by(space=space, model=mark)
    first = tx.connection.scalar(following) or 0
    tx.insert(vectors, [(space, mark, n, *pair) for n, pair in enumerate(by_digest.items(), first)])


def drop_vectors(tx: Tx, space: int, *, but: str) -> None:
    """Remove the vectors of every other model."""
    vectors, mark = schema.vectors, _digest(but)
    others = (vectors.c.model < mark, vectors.c.model > mark)  # Unlike `!=`, these use the index.
    if sum(
        tx.connection.execute(delete(vectors).where(vectors.c.space == space, o)).rowcount for o in others
    ):
        spaces.renew(tx, space)


def _traits_of_turn(message: Message) -> int:
    traits = traits_of(message.text)
    if message.role is Role.USER:
        traits |= Trait.BY_USER.value
    if message.role in (Role.SYSTEM, Role.TOOL) or message.form in (Form.SUMMARY, Form.SUBAGENT):
        traits |= Trait.SECOND_HAND.value
    return traits


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
