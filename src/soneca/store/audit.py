"""The audit trail. Its rows take no space's lock, so a read never waits for a writer."""

import secrets
from datetime import datetime

import msgspec
from sqlalchemy import Connection, delete, insert, select

from soneca.model.team import Audited, Deed
from soneca.store.schema import audit, micros

_PRUNED_AT_ONCE = 5000  # SQLite's other writers wait meanwhile.
_ADD = insert(audit)
_decode = msgspec.json.Decoder(Audited).decode


def add(connection: Connection, tenant: int, entry: Audited) -> None:
    row = {
        "space": tenant,
        "at": micros(entry.at),
        "nonce": secrets.randbits(63),
        "who": entry.who,
        "deed": entry.deed.value,
        "ids": f" {' '.join(entry.ids)} ",
        "body": msgspec.json.encode(entry),
    }
    connection.execute(_ADD, row)


def prune(connection: Connection, tenant: int, before: datetime) -> bool:
    """Delete the oldest lines from before a moment. Whether more of them may be left."""
    old = audit.c.space == tenant, audit.c.at < micros(before)
    last = connection.scalar(
        select(audit.c.at).where(*old).order_by(audit.c.at).offset(_PRUNED_AT_ONCE).limit(1)
    )
    connection.execute(delete(audit).where(*old, *([] if last is None else [audit.c.at <= last])))
    return last is not None


def latest(
    connection: Connection,
    tenant: int,
    limit: int,
    *,
    before: datetime | None,
    who: str | None,
    deed: Deed | None,
    id: str | None,
) -> list[Audited]:
    query = select(audit.c.body).filter_by(space=tenant).order_by(audit.c.at.desc()).limit(limit)
    if before:
        query = query.where(audit.c.at < micros(before))
    if who:
        query = query.where(audit.c.who == who)
    if deed:
        query = query.where(audit.c.deed == deed.value)
    if id:
        query = query.where(audit.c.ids.contains(f" {id} ", autoescape=True))
    return [_decode(body) for body in connection.scalars(query)]
