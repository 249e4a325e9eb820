"""The always-on layers, a session's working memory, and what is left of both afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from soneca.model.item import Item


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Who the user is. It follows them to every project."""

    role: str = ""
    stack: str = ""
    timezone: str = ""
    style: str = ""
    team: str = ""


@dataclass(frozen=True, kw_only=True)
class Focus:
    """Where the work stands now."""

    project: str = ""
    focus: str = ""
    blockers: str = ""
    last_decision: str = ""
    next_step: str = ""
    manual: tuple[str, ...] = ()  # fields that were set by hand, which no session changes
    suggested: Mapping[str, str] = field(default_factory=dict, hash=False)  # waiting for approval


@dataclass(frozen=True, kw_only=True)
class BriefEntry:
    """One line of the brief, or one that it has no room for."""

    block: str  # handoff, user, pinned, ways, project, work, decided or open
    id: str  # of the item to correct, pin or archive; empty if the line has none
    text: str
    shown: bool


@dataclass(frozen=True, kw_only=True)
class Handoff:
    """One agent passing the work to another."""

    id: str
    sender: str
    to: str
    reason: str
    summary: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class WorkingMemory:
    """What is on a session's desk. Once the session is closed, only `summary` is left."""

    session: str
    intent: str = ""
    files: tuple[str, ...] = ()  # the most recent first
    tool_calls: tuple[str, ...] = ()  # the last five, oldest first
    plan: str = ""
    todos: tuple[tuple[str, bool], ...] = ()  # text, and whether it is done
    scratch: tuple[str, ...] = ()
    delegations: tuple[Handoff, ...] = ()  # the work that it passed on, newest first
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A view of current items by what they are for. The items stay the source of truth."""

    intent: str = ""
    files: tuple[str, ...] = ()
    facts: tuple[Item, ...] = ()
    decisions: tuple[Item, ...] = ()
    open_tasks: tuple[Item, ...] = ()
    corrections: tuple[Item, ...] = ()
    preferences: tuple[Item, ...] = ()
    glossary: tuple[Item, ...] = ()
    text: str = ""  # all of the above, as Markdown
