"""What is asked of a search, and what it finds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from soneca.model.item import Kind, Status


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str
    limit: int = 10
    only: Literal["turns", "items"] | None = None
    deep: bool = False
    since: datetime | None = None
    until: datetime | None = None  # not included
    kind: Kind | None = None
    agent: str | None = None
    session: str | None = None


@dataclass(frozen=True, kw_only=True)
class Hit:
    """One turn or one item. For a long turn, `text` is the passage that matched."""

    id: str
    session: str | None
    text: str
    score: float  # from 0 to 1, comparable across queries
    at: datetime
    author: str  # the speaker or role of a turn; the author of an item
    kind: Kind | None = None  # None for a turn
    status: Status | None = None
    key: str = ""  # a turn's key, with the offsets of the passage
    start: int = 0
    end: int = 0
