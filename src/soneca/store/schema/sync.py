"""What remotes are known to hold. There are no one's words here, and losing it only costs sending again."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

agreements = Table(
    "agreements",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("ours", LargeBinary),  # its standing here at the last exchange; null until one is confirmed
    Column("theirs", LargeBinary),  # and on the team server, which may have taken less
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("id", Text, primary_key=True),  # of a change, a turn or an erasure
    Column("outcome", Text, nullable=False),  # empty while it is owed
)

episodes = Table(
    "episodes",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("uuid", Text),  # Graphiti's, once it shows there; empty after it was withdrawn
    Column("sent_at", BigInteger, nullable=False),
)
