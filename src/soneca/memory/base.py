"""What every area of the facade stands on."""

from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from typing import Self, TypeVar

from soneca.host.locale import tr
from soneca.memory.rights import Right, require
from soneca.model.errors import BadInput, Unavailable
from soneca.store.access import Access
from soneca.sync.settings import remotes_of

_Choice = TypeVar("_Choice", bound=StrEnum)


class Base:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the database. Everything was saved when its call returned."""
        if not self._closed:
            self._closed = True
            self._access.database.close()

    def _may(self, right: Right, *, own: bool = False) -> Access:
        """Reading takes in what the team and the org share, unless it is for work on the `own` items."""
        if self._closed:
            raise closed()
        require(self._access, right)
        access = self._access
        if right is not Right.READ or own:
            return access
        with suppress(BadInput):  # Settings that cannot be read are for `sync` and `doctor` to report.
            if not access.hosted and remotes_of(access).server:
                access = access.with_pulled()
        return replace(access, wide=True) if access.circles or access.pulled else access


def closed() -> Unavailable:
    return Unavailable(
        cause=tr("This memory is closed.", "Esta memória está fechada."),
        remedy=tr("Call Memory.open again.", "Chame Memory.open de novo."),
    )


def one_of(choices: type[_Choice], value: str) -> _Choice:
    """A kind, status or scope from its name."""
    try:
        return choices(str(value).strip().lower())
    except ValueError as error:
        what, names = choices.__name__.lower(), ", ".join(choices)
        raise BadInput(
            cause=tr(f"Unknown {what} {value!r:.40}.", f"Valor desconhecido para {what}: {value!r:.40}."),
            remedy=tr(f"Use one of: {names}.", f"Use um destes: {names}."),
        ) from error
