"""The lease that lets one sleep at a time work on a space."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, select

from soneca.store.schema import leases, micros, moment
from soneca.store.transaction import Tx


class Lease(NamedTuple):
    token: str
    agent: str
    host: str
    renewed: datetime


def get(tx: Tx) -> Lease | None:
    row = tx.connection.execute(select(leases).filter_by(space=tx.space)).first()
    return Lease(row.token, row.agent, row.host, moment(row.renewed)) if row else None


def put(tx: Tx, lease: Lease) -> None:
    tx.insert(leases, [(tx.space, lease.token, lease.agent, lease.host, micros(lease.renewed))], replace=True)


def release(tx: Tx, token: str) -> None:
    tx.connection.execute(delete(leases).filter_by(space=tx.space, token=token))
