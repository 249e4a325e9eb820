"""Items: the short statements that a memory holds to be true, or once did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from soneca.model.turn import Origin


class Kind(StrEnum):
    FACT = "fact"
    DECISION = "decision"
    PREFERENCE = "preference"
    PATTERN = "pattern"
    TROUBLESHOOT = "troubleshoot"
    CODEINDEX = "codeindex"
    PROCEDURE = "procedure"
    DEFINITION = "definition"
    TASK = "task"
    CORRECTION = "correction"
    RULE = "rule"
    SESSION = "session"
    CHECKPOINT = "checkpoint"
    HANDOFF = "handoff"
    MILESTONE = "milestone"
    REFLECTION = "reflection"


EPISODIC = frozenset({Kind.SESSION, Kind.CHECKPOINT, Kind.HANDOFF, Kind.MILESTONE, Kind.REFLECTION})
PROCEDURAL = frozenset({Kind.PATTERN, Kind.TROUBLESHOOT, Kind.PROCEDURE, Kind.CORRECTION, Kind.RULE})


class Status(StrEnum):
    PROPOSED = "proposed"
    VALIDATED = "validated"
    DISPUTED = "disputed"
    DEPRECATED = "deprecated"


CURRENT = (Status.PROPOSED, Status.VALIDATED, Status.DISPUTED)


class Scope(StrEnum):
    USER = "user"
    PROJECT = "project"
    TEAM = "team"
    ORG = "org"


class Authority(StrEnum):
    """Who vouches for an item, weakest first. A weaker source never retires a stronger one."""

    AGENT = "agent"
    OUTCOME = "outcome"
    PERSON = "person"

    @property
    def rank(self) -> int:
        return list(Authority).index(self)


@dataclass(frozen=True)
class Span:
    """A stretch of one turn, which is named by its key."""

    turn: str
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.turn == other.turn and self.start < other.end and other.start < self.end


@dataclass(frozen=True, kw_only=True)
class Item:
    """One remembered statement. Its text never changes: an edit is a new item that supersedes it."""

    id: str
    kind: Kind
    text: str
    status: Status
    author: str
    origin: Origin
    authority: Authority
    recorded_at: datetime
    valid_from: datetime
    valid_until: datetime | None = None
    expires_at: datetime | None = None
    scope: Scope = Scope.PROJECT
    salience: float = 0.5
    version: int = 1
    pinned: bool = False
    archived: bool = False
    sensitive: bool = False
    uses: int = 0
    last_used_at: datetime | None = None
    session: str | None = None
    branch: str | None = None
    commit: str | None = None
    forked_at: str | None = None  # the commit where its branch left the main one, until it is merged
    replaced_on_branch: tuple[str, ...] = ()  # items of unmerged branches that replace it there
    files: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # other words that it is found by, such as its entities' aliases
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)  # JSON, particular to the kind
    spans: tuple[Span, ...] = ()
    # Read from the graph whenever the item is loaded.
    sources: tuple[str, ...] = ()  # ids of the turns that the spans point into
    conflicts: tuple[str, ...] = ()  # current items that may say otherwise
    superseded_by: str | None = None
    unmerged: bool = False  # learned on a branch that this checkout lacks, so here it is only proposed
    # Filled in only by `remember`, so that the caller can say which one it replaces.
    neighbours: tuple[str, ...] = field(default=(), compare=False)

    @property
    def type(self) -> str:
        """Semantic, episodic or procedural."""
        if self.kind in EPISODIC:
            return "episodic"
        return "procedural" if self.kind in PROCEDURAL else "semantic"
