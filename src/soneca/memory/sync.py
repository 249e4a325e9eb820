"""The facade: the team server and Graphiti. These methods name addresses, so no server offers them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from soneca.host.caller import SYSTEM
from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.memory.sleep import folder_of
from soneca.model.errors import SonecaError
from soneca.model.item import Item
from soneca.model.privacy import Receipt
from soneca.model.reports import Check
from soneca.model.search import Hit, Query
from soneca.model.sync import Remote, SyncReport
from soneca.store.access import Access
from soneca.store.tombstones import Tombstone
from soneca.sync.settings import has_remotes, remotes_of


class Sync(Base):
    # The rest of `soneca.sync` is imported inside the methods: most memories have no remote.

    def use_server(self, url: str | None, token: str | None = None, *, turns: bool | None = None) -> None:
        """Share this project's items through a team server, or with None stop. `turns` sends those too."""
        from soneca.sync import remotes

        remotes.use_server(self._may(Right.ADMINISTER), url, token, turns)

    def use_graphiti(self, url: str | None, *, groups: Iterable[str] | None = None) -> None:
        """Mirror this project's items to Graphiti, or with None stop. Searches also read `groups` there."""
        from soneca.sync import remotes

        remotes.use_graphiti(self._may(Right.ADMINISTER), url, groups)

    def shareable(self) -> Sequence[Item]:
        """The current items that a remote gets."""
        from soneca.sync import sharing

        with self._may(Right.READ).read() as tx:
            return sharing.current(sharing.confined(tx))

    def sync(self, wait: float = 0) -> SyncReport:
        """Exchange changes with each remote. One that is down raises nothing: see the report's `remotes`.

        Graphiti stores in its own time. For up to `wait` seconds, wait for it to confirm all.
        """
        from soneca.sync import remotes

        access = self._may(Right.WRITE)
        return remotes.sync(access, partial(erase_as, access), wait)

    def sync_if_due(self) -> bool:
        """For background work. Whether a remote that is up is still owed something."""
        access = self._may(Right.WRITE)
        if not has_remotes(access):
            return False
        from soneca.sync import remotes

        return remotes.sync_if_due(access, partial(erase_as, access))

    def spool(self) -> None:
        """While a remote is down, write what it is owed to its fallback. No request is made."""
        with suppress(SonecaError, OSError):  # It is all in the log, where the next sync finds it.
            if has_remotes(access := self._may(Right.READ)):
                from soneca.sync import remotes

                remotes.spool(access)


def erase_as(access: Access, tombstone: Tombstone) -> None:
    """Carry out an erasure that was decided elsewhere, and whose right was checked on the team server."""
    from soneca.erasure.erasing import erase
    from soneca.sleep import lease

    access = replace(access, agent=SYSTEM)
    with lease.held(access, folder_of(access)):
        erase(access, tombstone, folder_of, force=True)


def passed_on(access: Access, receipt: Receipt) -> Receipt:
    if not has_remotes(access):
        return receipt
    from soneca.sync import remotes

    return remotes.pass_on(access, receipt, partial(erase_as, access))


def with_graphiti(access: Access, query: Query) -> Callable[[list[Hit]], list[Hit]]:
    """Start asking Graphiti. What this returns adds its answer to the local hits."""
    is_filtered = (
        query.since or query.until or query.kind or query.agent or query.session or query.only == "turns"
    )
    remotes = remotes_of(access)
    if not remotes.graphiti or is_filtered or not (query.limit and query.text.strip()):
        return list
    from soneca.sync.graphiti.facts import Asking

    return Asking(access, remotes, query).merged


def remotes_in(access: Access) -> tuple[Remote, ...]:
    """A token's holder is not told the server's addresses."""
    if access.token or not has_remotes(access):
        return ()
    from soneca.sync import remotes

    return remotes.standing(access)


def checks_of_remotes(access: Access) -> list[Check]:
    if not has_remotes(access):
        return []
    from soneca.sync import remotes

    return list(remotes.checks(access))
