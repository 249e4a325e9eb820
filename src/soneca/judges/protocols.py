"""One interface for each of the three judgements. A judge only proposes; `knowledge` checks and stores."""

from collections.abc import Sequence
from typing import Protocol

from soneca.judges.findings import Comparison, Finding
from soneca.judges.prompts import Matches, Verdict
from soneca.judges.signals import PromptEmbedding, Signals
from soneca.model.turn import Action, Message


class Extractor(Protocol):
    def __call__(
        self, messages: Sequence[Message], actions: Sequence[Action], first_new: int
    ) -> list[Finding]:
        """What lasts of a session, where it involves a turn from `first_new` on."""


class Comparer(Protocol):
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
        """For each earlier and later statement, what the later does to the earlier."""


class PromptJudge(Protocol):
    def __call__(
        self,
        prompt: str,
        signals: Signals,
        matches: Matches,
        meaning: PromptEmbedding | None,
        earlier: Sequence[float] | None,
    ) -> Verdict:
        """Whether what a search found helps with the prompt."""
