"""What lately passed between a memory and its agents."""

from dataclasses import dataclass, field
from datetime import datetime

from soneca.model.item import Item


@dataclass(frozen=True, kw_only=True)
class Injection:
    at: datetime
    agent: str
    session: str | None
    is_brief: bool
    tokens: int
    quoted: dict[str, str] = field(hash=False)  # the text of each item and turn, by id; less what was erased


@dataclass(frozen=True)
class Recent:
    """Oldest first."""

    injected: tuple[Injection, ...]
    learned: tuple[Item, ...]
