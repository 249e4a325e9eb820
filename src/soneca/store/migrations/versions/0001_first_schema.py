"""The first schema."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, Text, text

revision = "0001"
down_revision = None

# Keys compare byte by byte in both databases, whatever PostgreSQL's locale.
TEXT = Text().with_variant(Text(collation="C"), "postgresql")

POSTINGS = {
    # Terms arrive ready-made, so the tokenizer must only split at spaces.
    "sqlite": (
        """CREATE VIRTUAL TABLE postings USING fts5(
            terms, columnsize=0, tokenize="ascii tokenchars '-./:@_+#'")""",
        "CREATE VIRTUAL TABLE occurrences USING fts5vocab(postings, instance)",
    ),
    "postgresql": (
        """CREATE TABLE postings (space integer, term text COLLATE "C", n integer, count integer NOT NULL,
            PRIMARY KEY (space, term, n) INCLUDE (count))""",
    ),
}


def upgrade() -> None:
    _create_log()
    _create_state()
    _create_index()
    _create_sleep()
    _create_sync()
    _create_team()
    for statement in POSTINGS[op.get_bind().dialect.name]:
        op.get_bind().exec_driver_sql(statement)


def _create_log() -> None:
    op.create_table(
        "projects",
        Column("key", TEXT, primary_key=True),
        Column("root", TEXT, nullable=False),
    )
    op.create_table(
        "spaces",
        Column("id", Integer, primary_key=True),
        Column("project", TEXT, nullable=False),
        Column("user", TEXT, nullable=False),
        Column("head", BigInteger, nullable=False),
        Column("generation", Integer, nullable=False),
        Column("terms_version", Integer, nullable=False),
    )
    op.create_index("spaces_by_name", "spaces", ["project", "user"], unique=True)
    op.create_table(
        "events",
        Column("space", Integer, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("id", TEXT, nullable=False),
        Column("type", TEXT, nullable=False),
        Column("version", Integer, nullable=False),
        Column("at", BigInteger, nullable=False),
        Column("agent", TEXT, nullable=False),
        Column("origin", TEXT, nullable=False),
        Column("subject", TEXT),
        Column("batch", TEXT),
        Column("payload", LargeBinary),
    )
    op.create_index(
        "events_by_batch",
        "events",
        ["space", "batch", "seq"],
        sqlite_where=text("batch IS NOT NULL"),
        postgresql_where=text("batch IS NOT NULL"),
    )
    op.create_index("events_by_id", "events", ["space", "id"], unique=True)
    op.create_index(
        "events_by_subject",
        "events",
        ["space", "subject", "seq"],
        sqlite_where=text("subject IS NOT NULL"),
        postgresql_where=text("subject IS NOT NULL"),
    )
    op.create_table(
        "cursors",
        Column("space", Integer, primary_key=True),
        Column("source", TEXT, primary_key=True),
        Column("offset", BigInteger, nullable=False),
        Column("line", BigInteger, nullable=False),
        Column("mark", TEXT, nullable=False),
    )


def _create_state() -> None:
    op.create_table(
        "sessions",
        Column("space", Integer, primary_key=True),
        Column("id", TEXT, primary_key=True),
        Column("agent", TEXT, nullable=False),
        Column("started", BigInteger, nullable=False),
        Column("ended", BigInteger, nullable=False),
        Column("turns", Integer, nullable=False),
        Column("last_seq", BigInteger, nullable=False),
        Column("recorded_at", BigInteger, nullable=False),
    )
    op.create_index("sessions_by_end", "sessions", ["space", "ended"])
    op.create_index("sessions_by_seq", "sessions", ["space", "last_seq"])
    op.create_table(
        "turns",
        Column("space", Integer, primary_key=True),
        Column("session", TEXT, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("id", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("turns_by_id", "turns", ["space", "id"])
    op.create_table(
        "calls",
        Column("space", Integer, primary_key=True),
        Column("session", TEXT, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "items",
        Column("space", Integer, primary_key=True),
        Column("id", TEXT, primary_key=True),
        Column("seq", BigInteger, nullable=False),
        Column("changed_seq", BigInteger, nullable=False),
        Column("kind", TEXT, nullable=False),
        Column("status", TEXT, nullable=False),
        Column("archived", Boolean, nullable=False),
        Column("pinned", Boolean, nullable=False),
        Column("session", TEXT),
        Column("valid_from", BigInteger, nullable=False),
        Column("touched_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger),
        Column("branched", Boolean, nullable=False),
        Column("ending", Boolean, nullable=False),
        Column("fingerprint", TEXT, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_index("items_by_branched", "items", ["space", "branched"])
    op.create_index("items_by_change", "items", ["space", "changed_seq"])
    op.create_index("items_by_expiry", "items", ["space", "expires_at"])
    op.create_index("items_by_fingerprint", "items", ["space", "fingerprint"])
    op.create_index("items_by_kind", "items", ["space", "kind", "valid_from"])
    op.create_index("items_by_pin", "items", ["space", "pinned"])
    op.create_index("items_by_seq", "items", ["space", "seq"])
    op.create_index("items_by_session", "items", ["space", "session"])
    op.create_index("items_by_status", "items", ["space", "status"])
    op.create_index("items_by_touch", "items", ["space", "archived", "touched_at"])
    op.create_table(
        "item_terms",
        Column("space", Integer, primary_key=True),
        Column("term", TEXT, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "citations",
        Column("space", Integer, primary_key=True),
        Column("turn", TEXT, primary_key=True),
        Column("item", TEXT, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "item_files",
        Column("space", Integer, primary_key=True),
        Column("file", TEXT, primary_key=True),
        Column("item", TEXT, primary_key=True),
        Column("seen", Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "nodes",
        Column("space", Integer, primary_key=True),
        Column("id", TEXT, primary_key=True),
        Column("type", TEXT, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_index("nodes_by_type", "nodes", ["space", "type"])
    op.create_table(
        "links",
        Column("space", Integer, primary_key=True),
        Column("source", TEXT, primary_key=True),
        Column("edge", TEXT, primary_key=True),
        Column("target", TEXT, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("links_by_target", "links", ["space", "target", "edge"])
    op.create_table(
        "notes",
        Column("space", Integer, primary_key=True),
        Column("name", TEXT, primary_key=True),
        Column("value", LargeBinary, nullable=False),
    )


def _create_index() -> None:
    op.create_table(
        "passages",
        Column("space", Integer, primary_key=True),
        Column("n", Integer, primary_key=True),
        Column("seq", BigInteger, nullable=False),
        Column("start", Integer, nullable=False),
        Column("end", Integer, nullable=False),
        Column("length", Integer, nullable=False),
        Column("digest", BigInteger, nullable=False),
        Column("traits", Integer, nullable=False),
        Column("at", BigInteger, nullable=False),
        Column("session", TEXT, nullable=False),
        Column("agent", TEXT, nullable=False),
        Column("speaker", TEXT, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "vectors",
        Column("space", Integer, primary_key=True),
        Column("model", BigInteger, primary_key=True),
        Column("n", Integer, primary_key=True),
        Column("digest", BigInteger, nullable=False),
        Column("vector", LargeBinary, nullable=False),
    )
    op.create_index("vectors_by_digest", "vectors", ["space", "model", "digest"], unique=True)


def _create_sleep() -> None:
    op.create_table(
        "leases",
        Column("space", Integer, primary_key=True),
        Column("token", TEXT, nullable=False),
        Column("agent", TEXT, nullable=False),
        Column("host", TEXT, nullable=False),
        Column("renewed", BigInteger, nullable=False),
    )
    op.create_table(
        "ledger",
        Column("space", Integer, primary_key=True),
        Column("session", TEXT, primary_key=True),
        Column("file", TEXT, nullable=False),
        Column("typed", Boolean, nullable=False),
        Column("stage", TEXT, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("seq", BigInteger, nullable=False),
        Column("score", Float, nullable=False),
        Column("tags", TEXT, nullable=False),
        Column("since", BigInteger),
        Column("due", BigInteger),
        Column("slept", BigInteger),
    )
    op.create_index("ledger_by_due", "ledger", ["space", "due"])
    op.create_index("ledger_by_file", "ledger", ["space", "file"])
    op.create_table(
        "renderings",
        Column("space", Integer, primary_key=True),
        Column("checkout", TEXT, primary_key=True),
        Column("name", TEXT, primary_key=True),
        Column("stamp", TEXT, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )


def _create_sync() -> None:
    op.create_table(
        "agreements",
        Column("space", Integer, primary_key=True),
        Column("item", TEXT, primary_key=True),
        Column("ours", LargeBinary),
        Column("theirs", LargeBinary),
    )
    op.create_table(
        "deliveries",
        Column("space", Integer, primary_key=True),
        Column("id", TEXT, primary_key=True),
        Column("outcome", TEXT, nullable=False),
    )
    op.create_table(
        "episodes",
        Column("space", Integer, primary_key=True),
        Column("item", TEXT, primary_key=True),
        Column("uuid", TEXT),
        Column("sent_at", BigInteger, nullable=False),
    )


def _create_team() -> None:
    op.create_table(
        "tenants",
        Column("space", Integer, primary_key=True),
        Column("key", TEXT, nullable=False),
        Column("name", TEXT, nullable=False),
        Column("org", TEXT),
        Column("team", TEXT),
    )
    op.create_table(
        "circles",
        Column("space", Integer, primary_key=True),
        Column("reviewed", Boolean, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("space", Integer, primary_key=True),
        Column("digest", TEXT, primary_key=True),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "audit",
        Column("space", Integer, primary_key=True),
        Column("at", BigInteger, primary_key=True),
        Column("nonce", BigInteger, primary_key=True),
        Column("who", TEXT, nullable=False),
        Column("deed", TEXT, nullable=False),
        Column("ids", TEXT, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "chores",
        Column("space", Integer, primary_key=True),
        Column("personal", Integer, primary_key=True),
        Column("due", BigInteger, nullable=False),
        Column("asked", BigInteger, nullable=False),
    )
    op.create_index("chores_by_due", "chores", ["due"])
