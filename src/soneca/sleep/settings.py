"""The `[sleep]` table."""

from typing import Annotated, ClassVar

from msgspec import Meta

from soneca.host.settings import Section

_Positive = Annotated[int, Meta(ge=1, le=100_000)]


class SleepSettings(Section, frozen=True):
    table: ClassVar[str] = "sleep"
    # Not the retention, or a cloned repository could have turns deleted.
    shared: ClassVar[tuple[str, ...]] = ("auto", "sessions", "hours", "rules_budget")

    auto: bool = True  # or else a sleep that is due is only suggested
    sessions: _Positive = 10
    hours: _Positive = 24
    backups: _Positive = 10
    rules_budget: _Positive = 600  # tokens, in CLAUDE.md and in AGENTS.md
    retention_days: _Positive | None = None  # of raw turns

    @property
    def thresholds(self) -> tuple[int, int]:
        return self.sessions, self.hours
