"""What is compiled from the log, and can be compiled again. A turn's text stays in its event."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

sessions = Table(
    "sessions",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("started", BigInteger, nullable=False),
    Column("ended", BigInteger, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("last_seq", BigInteger, nullable=False),
    Column("recorded_at", BigInteger, nullable=False),
    Index("sessions_by_seq", "space", "last_seq"),
    Index("sessions_by_end", "space", "ended"),
)

turns = Table(
    "turns",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("session", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    Index("turns_by_id", "space", "id"),
    sqlite_with_rowid=False,
)

calls = Table(
    "calls",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("session", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

items = Table(
    "items",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),  # of the event that added it
    Column("changed_seq", BigInteger, nullable=False),  # of the last event that changed it
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("session", Text),
    Column("valid_from", BigInteger, nullable=False),
    Column("touched_at", BigInteger, nullable=False),  # its last use, or else when it was recorded
    Column("expires_at", BigInteger),
    Column("branched", Boolean, nullable=False),  # its status depends on the branch
    Column("ending", Boolean, nullable=False),  # excerpts of it may need a note
    Column("fingerprint", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("items_by_seq", "space", "seq"),
    Index("items_by_change", "space", "changed_seq"),
    Index("items_by_kind", "space", "kind", "valid_from"),
    Index("items_by_status", "space", "status"),
    Index("items_by_session", "space", "session"),
    Index("items_by_touch", "space", "archived", "touched_at"),
    Index("items_by_expiry", "space", "expires_at"),
    Index("items_by_pin", "space", "pinned"),
    Index("items_by_branched", "space", "branched"),
    Index("items_by_fingerprint", "space", "fingerprint"),
)

item_terms = Table(
    "item_terms",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("term", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

citations = Table(
    "citations",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("turn", Text, primary_key=True),
    Column("item", Text, primary_key=True),
    sqlite_with_rowid=False,
)

item_files = Table(
    "item_files",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("file", Text, primary_key=True),
    Column("item", Text, primary_key=True),
    Column("seen", Boolean, nullable=False),  # it was in the checkout when the item was learned
    sqlite_with_rowid=False,
)

nodes = Table(
    "nodes",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("type", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("nodes_by_type", "space", "type"),
)

links = Table(
    "links",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("edge", Text, primary_key=True),
    Column("target", Text, primary_key=True),
    Index("links_by_target", "space", "target", "edge"),
    sqlite_with_rowid=False,
)

notes = Table(
    "notes",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

COMPILED = (sessions, turns, calls, items, item_terms, citations, item_files, nodes, links, notes)
