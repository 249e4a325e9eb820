"""What every area of the facade stands on."""

from contextlib import suppress
from dataclasses import replace
from typing import Self

from soneca.host.locale import tr
from soneca.memory.rights import Right, require
from soneca.model.errors import BadInput, Unavailable
from soneca.store.access import Access
from soneca.sync.settings import remotes_of


class Base:
    def __init__(self, access: Access | None = None) -> None:
        if not isinstance(access, Access):
            raise BadInput(
                cause=tr(
                    "A Memory is not made by calling its class.", "Não se cria uma Memory chamando a classe."
                ),
                remedy=tr("Call Memory.open(folder).", "Chame Memory.open(pasta)."),
            )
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
