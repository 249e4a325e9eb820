"""What a model is given to read, what it answers, and what came of it."""

from dataclasses import dataclass
from typing import Literal

#: A rule needs a person's review, and the other kinds are Soneca's own records.
ProposedKind = Literal[
    "decision", "preference", "pattern", "procedure", "fact", "definition",
    "troubleshoot", "correction", "codeindex", "task", "milestone",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Worksheet:
    """Passages of one session that no model has read, and conflicts that none has judged."""

    id: str  # to hand in with the answer
    instructions: str
    material: str  # JSON Lines, so that no stored text can leave its place
    passages: int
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
    evidence: list[Citation]  # First, so that a model finds the words before it concludes from them.
    kind: ProposedKind
    text: str
    replaces: str | None = None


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
    notice: str = ""  # why a configured LLM stopped early, or what it got wrong


@dataclass(frozen=True, kw_only=True)
class Spending:
    """The configured LLM's day, over all of this user's projects."""

    model: str
    tokens_today: int
    daily_tokens: int
    notice: str = ""  # why it last stopped early
