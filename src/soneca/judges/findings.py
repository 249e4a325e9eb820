"""What a judge concludes from turns, and from comparing two statements."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from soneca.model.item import Authority, Kind, Scope, Span
from soneca.model.turn import Origin

LONGEST_ITEM = 300
MOST_SOURCES = 6

Severity = Literal["low", "medium", "high"]


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """The wrong claim or action that a draft corrects."""

    text: str  # short, and readable alone
    reason: str  # how it came to light: the person's words, the failed check, the revert
    severity: Severity = "medium"
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A statement worth keeping. Reconciling makes it a new item, or more evidence for an old one."""

    kind: Kind
    text: str
    authority: Authority
    origin: Origin
    at: datetime  # when it was said
    spans: tuple[Span, ...] = ()
    session: str | None = None
    branch: str | None = None
    scope: Scope = Scope.PROJECT
    salience: float = 0.5
    files: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # other words that it should be found by
    documents: tuple[str, ...] = ()  # files and addresses that were consulted
    outcome: str | None = None  # the command that failed and later passed
    mistake: Mistake | None = None
    is_doubtful: bool = False  # it is kept only if it repeats an item or very likely changes one
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True)
class Retraction:
    """A person's "forget that". It names a topic, or else points at the turns just before it."""

    said: Span
    at: datetime
    topic: str = ""
    turns: tuple[str, ...] = ()  # keys, the likeliest first


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A report that something is done, which closes the open task that it matches."""

    text: str
    said: Span
    at: datetime
    authority: Authority
    deed: str = ""  # a verb that the task must hold, where nothing else says "done"


Finding = Draft | Retraction | Completion


class Relation(StrEnum):
    SAME = "same"
    REPLACES = "replaces"
    CONFLICTS = "conflicts"  # it may replace or repeat the old one: keep both, and show them together
    INDEPENDENT = "independent"


@dataclass(frozen=True)
class Comparison:
    """How a new statement stands to an old one."""

    relation: Relation
    confidence: float  # from 0 to 1; for CONFLICTS, that the two are not independent
    reason: str
