"""The facade: sleep, and the `.memoria/` folder."""

from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.sleep import cycle


class Sleep(Base):
    def sleep(self) -> None:
        """Consolidate the sessions that have new turns."""
        cycle.sleep(self._may(Right.CONSOLIDATE))
