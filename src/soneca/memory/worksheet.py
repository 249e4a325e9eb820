"""The facade: careful reading, by the caller's own model."""

from collections.abc import Mapping
from typing import Any

from soneca.memory import arguments
from soneca.memory.base import Base
from soneca.memory.rights import Right, right_of
from soneca.model.worksheet import Marked, Worksheet


class Worksheets(Base):
    # The package is imported inside the methods: it brings in urllib, which a hook cannot pay for.

    def worksheet(self, budget: int = 4000) -> Worksheet:
        """About `budget` tokens of passages that no model has read, and the open conflicts.

        The same one is handed out until it is handed in. An empty one means that all is done.
        """
        from soneca.knowledge import worksheet

        budget = arguments.count("budget", budget, least=1)
        access = self._may(Right.READ, own=True)
        return worksheet.hand_out(access, budget, conflicts=right_of(access) >= Right.WRITE)

    def hand_in(self, sheet: str, answer: str | Mapping[str, Any]) -> Marked:
        """Take the items and verdicts that answer a worksheet. If any fails a check, nothing changes.

        An item is validated only if it restates what a person typed. The rest are proposed.
        """
        from soneca.knowledge import worksheet

        access = self._may(Right.PROPOSE)
        return worksheet.hand_in(access, str(sheet), answer, may_retire=right_of(access) >= Right.WRITE)
