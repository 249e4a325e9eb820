"""Sleep's bookkeeping. Losing it costs only work: sessions are slept on again, which adds nothing."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

leases = Table(
    "leases",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("token", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("renewed", BigInteger, nullable=False),
)

ledger = Table(
    "ledger",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("session", Text, primary_key=True),
    Column("file", Text, nullable=False),
    Column("typed", Boolean, nullable=False),
    Column("stage", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("score", Float, nullable=False),
    Column("tags", Text, nullable=False),
    Column("since", BigInteger),
    Column("due", BigInteger),
    Column("slept", BigInteger),
    Index("ledger_by_file", "space", "file"),
    Index("ledger_by_due", "space", "due"),
)

renderings = Table(
    "renderings",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("checkout", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("body", LargeBinary, nullable=False),
)
