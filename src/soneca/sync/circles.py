"""A laptop's copy of what its project's team and org share: a space for each, which only a pull writes."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from soneca.model.item import Scope
from soneca.model.turn import key_of
from soneca.store import cursors, items, spaces, syncing
from soneca.store.access import Access
from soneca.store.cursors import Cursor
from soneca.sync import adopting, arriving, sharing
from soneca.sync.serving import Eraser
from soneca.sync.wire import Circle, Erasure, Page, Pull, Verdict

_PULLED = "sync/pulled"
_CIRCLES: tuple[Circle, ...] = ("team", "org")


class Circles:
    def __init__(self, access: Access) -> None:
        self._access = access
        self.received = self.erased = 0

    def pull(self, heads: Mapping[Circle, str], ask: Callable[[Pull], Page], erase: Eraser) -> None:
        """Update the copies. `heads` marks the end of each log that the project reads; others are dropped."""
        for circle in _CIRCLES:
            if circle in heads:
                self._pull(circle, heads[circle], ask, erase)
            else:
                self._drop(circle)

    def drop(self) -> None:
        """Delete the copies. With no server to update them, they would be served for ever as current."""
        for circle in _CIRCLES:
            self._drop(circle)

    def _pull(self, circle: Circle, head: str, ask: Callable[[Pull], Page], erase: Eraser) -> None:
        (space,) = spaces.all_named(self._access.database, [(self._name_of(circle), spaces.OWNER)])
        copy = self._access.inside(space.id)
        with copy.read() as tx:
            position = cursors.get(tx, _PULLED)
        while position.mark != head:
            page = ask(Pull(position.offset, position.mark, circle))
            if page.restarted:  # Another team, or the server's backup. The page starts from the beginning.
                self._drop(circle)
                position = Cursor()
            for erasure in page.erasures:
                self._erase(copy, erasure, erase)
            self._take(copy, Scope(circle), page)
            if not page.more or page.position <= position.offset:
                return
            position = Cursor(page.position, 0, page.mark)

    def _take(self, copy: Access, scope: Scope, page: Page) -> None:
        with self._access.write() as project, copy.write() as whole:
            erasures, tx = sharing.erasures(sharing.confined(project)), sharing.confined(whole)
            wanted = [item for item in page.items if not arriving.buried_by(item, erasures)]
            self.received += adopting.take(tx, wanted, tx.now, scope)[0]
            cursors.put(tx, _PULLED, Cursor(page.position, 0, page.mark))

    def _erase(self, copy: Access, erasure: Erasure, erase: Eraser) -> None:
        """Erase only the copied items: another project's topic says nothing about this one's history."""
        with copy.read() as tx:
            held = tuple(items.by_ids(tx, erasure.items))
        if held:
            id = key_of(erasure.id, *held)
            with self._access.write() as tx:
                part = replace(erasure, id=id, at=min(erasure.at, tx.now), phrases=(), items=held, turns=())
                syncing.deliver(tx, id, Verdict.APPLIED.value)
            erase(sharing.tombstone_of(part))
            self.erased += 1

    def _drop(self, circle: Circle) -> None:
        with self._access.read() as tx:
            space = spaces.named(tx.connection, self._name_of(circle), spaces.OWNER)
        if space and space.head:
            with self._access.inside(space.id).write() as tx:
                syncing.forget_the_copy(tx)

    def _name_of(self, circle: Circle) -> str:
        return spaces.pulled_name(self._access.project.key, circle)
