"""What cannot be rebuilt: the log, and the spaces that it is divided into."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

projects = Table(
    "projects",
    metadata,
    Column("key", Text, primary_key=True),
    Column("root", Text, nullable=False),  # where it was last opened
)

spaces = Table(
    "spaces",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", Text, nullable=False),  # empty for what follows the person to every project
    Column("user", Text, nullable=False),  # an end user; empty for the owner
    Column("head", BigInteger, nullable=False),  # the last event's `seq`
    Column("generation", Integer, nullable=False),  # raised when compiled rows go, to end caches
    Column("terms_version", Integer, nullable=False),
    Index("spaces_by_name", "project", "user", unique=True),
)

events = Table(
    "events",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("agent", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("subject", Text),
    Column("batch", Text),
    Column("payload", LargeBinary),  # JSON; null once erased
    Index("events_by_id", "space", "id", unique=True),
    # The migration leaves nulls out of these two. Saying so here would load every dialect at each start.
    Index("events_by_subject", "space", "subject", "seq"),
    Index("events_by_batch", "space", "batch", "seq"),
)

cursors = Table(
    "cursors",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("source", Text, primary_key=True),  # a hash of the path
    Column("offset", BigInteger, nullable=False),
    Column("line", BigInteger, nullable=False),
    Column("mark", Text, nullable=False),
)
