"""The search index. Its postings differ between the databases, so only the migrations describe them."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from soneca.store.schema import metadata

passages = Table(
    "passages",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("n", Integer, primary_key=True),  # dense in each space
    Column("seq", BigInteger, nullable=False),
    Column("start", Integer, nullable=False),
    Column("end", Integer, nullable=False),
    Column("length", Integer, nullable=False),  # in terms
    Column("digest", BigInteger, nullable=False),  # of the text that is embedded
    Column("traits", Integer, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("session", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("speaker", Text, nullable=False),
    sqlite_with_rowid=False,
)

# A vector belongs to a text and not to a passage. So it outlives a rebuild, a text that is repeated is
# embedded once, and a text that was changed or erased cannot keep its old vector.
vectors = Table(
    "vectors",
    metadata,
    Column("space", Integer, primary_key=True),
    Column("model", BigInteger, primary_key=True),  # a digest of its name
    Column("n", Integer, primary_key=True),  # in order of arrival
    Column("digest", BigInteger, nullable=False),
    Column("vector", LargeBinary, nullable=False),  # int8
    Index("vectors_by_digest", "space", "model", "digest", unique=True),
)
