"""The first schema."""

from alembic import op
from sqlalchemy import MetaData, Text

from soneca.store.schema import complete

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
    copy = MetaData(naming_convention=complete().naming_convention)
    for table in complete().tables.values():
        for column in table.to_metadata(copy).c:
            if type(column.type) is Text:
                column.type = TEXT
    copy.create_all(op.get_bind())
    for statement in POSTINGS[op.get_bind().dialect.name]:
        op.get_bind().exec_driver_sql(statement)
