"""What a model is given to read, what it answers, and what came of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

#: A rule needs a person's review, and the other kinds are Soneca's own records.
ProposedKind = Literal[
    "decision", "preference", "pattern", "procedure", "fact", "definition",
    "troubleshoot", "correction", "codeindex", "task", "milestone",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Worksheet:
    """A session that no model has read, or the closing pass; and conflicts that none has judged."""

    id: str  # to hand in with the answer
    instructions: str
    material: str  # JSON Lines, so that no stored text can leave its place
    passages: int  # in the closing pass, its items and requests
    conflicts: int
    sessions_left: int  # with unread turns, after this sheet

    @property
    def is_empty(self) -> bool:
        return not (self.passages or self.conflicts)


@dataclass(frozen=True)
class Citation:
    passage: int
    quote: str


@dataclass(frozen=True)
class Proposal:
    """A new item. The lists of ids name items, and in `cites` also requests."""

    evidence: list[Citation]  # First, so that a model finds the words before it concludes from them.
    kind: ProposedKind
    text: str
    about: Literal["me", "health", "other", "like"] | None = None  # its part in the person's profile
    scope: Literal["project", "user"] | None = None
    cites: list[str] = field(default_factory=list)  # their evidence is its own too
    merges: list[str] = field(default_factory=list)  # likewise, and it takes their place
    replaces: list[str] = field(default_factory=list)  # it makes them untrue
    files: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    """What is to become of a stored item."""

    item: str
    action: Literal["keep", "drop", "confirm", "done"]
    evidence: list[Citation] = field(default_factory=list)
    reason: str = ""


@dataclass(frozen=True)
class SessionSummary:
    asked: str
    outcome: str = ""
    left: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Ruling:
    older: str
    newer: str
    verdict: Literal["replaces", "same", "independent", "unsure"]
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Marked:
    """What the answers to one or more worksheets changed."""

    added: tuple[str, ...] = ()  # ids of items
    retired: tuple[str, ...] = ()
    already_known: int = 0
    settled: int = 0  # conflicts
    notice: str = ""  # each refused entry with its cause, or why a reader stopped early


@dataclass(frozen=True, kw_only=True)
class Spending:
    """A reader's day, over all of this user's projects."""

    model: str
    tokens_today: int
    daily_tokens: int
    notice: str = ""  # why it last stopped early
    resting_until: datetime | None = None  # after a quota or login error
