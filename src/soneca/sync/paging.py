"""The team server's side of a pull: a page of what has changed."""

from collections.abc import Iterator
from typing import cast

from msgspec import structs

from soneca.model.item import Scope
from soneca.model.turn import key_of
from soneca.store import spaces, syncing
from soneca.store.access import Access
from soneca.store.transaction import Tx
from soneca.sync import sharing
from soneca.sync.wire import Circle, Page, Pull

_EVENTS_IN_A_PAGE = 500


def page(access: Access, pull: Pull) -> Page:
    """Return a page of changed items and erasures. Turns stay on the server."""
    if pull.circle is None:
        return structs.replace(_page(access, pull), circles=dict(_ends_of_circles(access)))
    if space := dict(access.circles).get(Scope(pull.circle)):
        return _page(access.inside(space), pull)
    return Page(position=0, mark="", restarted=True)


def _ends_of_circles(access: Access) -> Iterator[tuple[Circle, str]]:
    for scope, space in access.circles:
        with access.inside(space).read() as tx:
            yield cast("Circle", scope.value), _mark(tx, spaces.get(tx, space).head)


def _page(access: Access, pull: Pull) -> Page:
    with access.read() as whole:
        tx = sharing.confined(whole)
        restarted = _mark(tx, pull.after) != pull.mark
        head = spaces.get(tx, tx.space).head
        happened = syncing.happenings(
            tx, 0 if restarted else pull.after, head, turns=False, limit=_EVENTS_IN_A_PAGE
        )
        position = happened[-1].seq if len(happened) == _EVENTS_IN_A_PAGE else head
        ids = sharing.touched(happened)
        held = sharing.stored(tx, ids)
        leaving = (held[id] for id in ids if id in held and sharing.may_leave(held[id]))
        return Page(
            position=position,
            mark=_mark(tx, position),
            more=position < head,
            restarted=restarted,
            items=tuple(filter(None, (sharing.shared(tx, item) for item in leaving))),
            erasures=tuple(
                sharing.erasure_of(each, each.items, each.turns) for each in sharing.erasures_in(happened)
            ),
        )


def _mark(tx: Tx, position: int) -> str:
    return key_of(syncing.id_at(tx, position)) if position else ""
