"""Tokens. A secret is 256 random bits, so a plain digest is as hard to undo as a slow one."""

import re
import secrets
from hashlib import sha256

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from soneca.model.team import Tenant, Token
from soneca.store import spaces
from soneca.store.schema import tenants, tokens
from soneca.store.transaction import Tx

# It names its tenant, so that a proxy can route by it once there are several databases.
_SECRET = re.compile(r"soneca_([0-9]{1,9})_[0-9a-f]{64}")
_BY_DIGEST = (
    select(tokens.c.body, tenants)
    .join_from(tokens, tenants, tokens.c.space == tenants.c.space)
    .where(tokens.c.space == bindparam("space"), tokens.c.digest == bindparam("digest"))
)

_decode = msgspec.json.Decoder(Token).decode


def add(connection: Connection, space: int, token: Token) -> str:
    """Store a token and return its secret, which cannot be read again."""
    secret = f"soneca_{space}_{secrets.token_hex(32)}"
    row = {"space": space, "digest": _digest(secret), "body": msgspec.json.encode(token)}
    connection.execute(insert(tokens).values(row))
    return secret


def is_well_formed(secret: str) -> bool:
    return _SECRET.fullmatch(secret) is not None


def find(connection: Connection, secret: str) -> tuple[Tenant, Token] | None:
    """Return the tenant and the token of a secret, even if it is revoked or expired."""
    if not (shape := _SECRET.fullmatch(secret)):
        return None
    row = connection.execute(_BY_DIGEST, {"space": int(shape[1]), "digest": _digest(secret)}).first()
    if row is None:
        return None
    fields = row._asdict()
    token = _decode(fields.pop("body"))
    return Tenant(**fields), token


def of_tenant(connection: Connection, space: int) -> list[Token]:
    bodies = connection.scalars(select(tokens.c.body).filter_by(space=space))
    return sorted(map(_decode, bodies), key=lambda token: token.created_at)


def put(connection: Connection, space: int, token: Token) -> None:
    """Change the token that has this one's id."""
    for digest, body in connection.execute(
        select(tokens.c.digest, tokens.c.body).filter_by(space=space)
    ).all():
        if _decode(body).id == token.id:
            row = update(tokens).filter_by(space=space, digest=digest)
            connection.execute(row.values(body=msgspec.json.encode(token)))


def forget_user(tx: Tx, space: int) -> None:
    """Delete an erased end user's tokens, since they hold the name."""
    theirs = spaces.get(tx, space)
    if owner := spaces.named(tx.connection, theirs.project, spaces.OWNER):
        rows = tx.connection.execute(select(tokens.c.digest, tokens.c.body).filter_by(space=owner.id)).all()
        gone = [digest for digest, body in rows if _decode(body).user == theirs.user]
        tx.connection.execute(delete(tokens).filter_by(space=owner.id).where(tokens.c.digest.in_(gone)))


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
