"""The facade: erasing, keeping things from being captured, and the way to reflective records."""

from typing import TYPE_CHECKING

from soneca.host.locale import tr
from soneca.memory.base import Base
from soneca.model.errors import NotAllowed

if TYPE_CHECKING:
    from soneca.memory.reflections import Reflections


class Privacy(Base):
    @property
    def reflections(self) -> "Reflections":
        """The records of a well-being assistant, in a memory that was opened with `reflective=True`."""
        if not self._access.reflective:
            raise NotAllowed(
                cause=tr("Reflective records are off.", "Os registros reflexivos estão desligados."),
                remedy=tr("Pass reflective=True to Memory.open.", "Passe reflective=True a Memory.open."),
            )
        from soneca.memory.reflections import Reflections

        return Reflections(self._may)
