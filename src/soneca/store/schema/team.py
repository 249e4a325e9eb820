"""What a server adds: its tenants, their tokens, the audit trail and the work that is due."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

tenants = Table(
    "tenants",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("org", Text),
    Column("team", Text),
)

circles = Table(  # teams and orgs
    "circles",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("reviewed", Boolean, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("at", BigInteger, primary_key=True),
    Column("nonce", BigInteger, primary_key=True),  # so that servers need not agree on a sequence
    Column("who", Text, nullable=False),
    Column("deed", Text, nullable=False),
    Column("ids", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

chores = Table(
    "chores",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("personal", Integer, primary_key=True),
    Column("due", BigInteger, nullable=False),
    Column("asked", BigInteger, nullable=False),  # how many times
    Index("chores_by_due", "due"),
)
