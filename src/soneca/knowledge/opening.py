"""Opening the item or turn that a hit or a pack named."""

from soneca.host.locale import tr
from soneca.knowledge import stale, uses
from soneca.model.errors import NotAllowed, NotFound
from soneca.model.item import Item
from soneca.model.search import Hit
from soneca.model.turn import Message
from soneca.store import items, turns
from soneca.store.access import Access


def whole(access: Access, id: str) -> Item | Message:
    """Opening an item counts as a use of it."""
    with access.read() as tx:
        try:
            item = items.get(tx, id)
        except NotFound:
            found = list(turns.by_keys(tx, [id]).values()) or (turns.by_id(tx, id) if id else [])
            if found and len({turn.id for turn in found}) == 1:
                return max(found, key=lambda turn: turn.at)
            raise
    uses.served(access, [item.id])
    return item


def excerpt(access: Access, id: str, start: int, length: int) -> Hit:
    """For a model: with a note if it is stale, and refused if it is sensitive."""
    found = whole(access, id)
    if isinstance(found, Item):
        hidden = found.sensitive
        hit = Hit(
            id=found.id,
            session=found.session,
            text=found.text,
            score=1,
            at=found.valid_from,
            author=found.author,
            kind=found.kind,
            status=found.status,
        )
    else:
        with access.read() as tx:
            hidden = any(item.sensitive for item in items.citing(tx, [found.key]))
        start = min(start, len(found.text))
        text = found.text[start : start + length]
        hit = Hit(
            id=found.id,
            session=found.session,
            text=text,
            score=1,
            at=found.at,
            author=found.speaker or found.role.value,
            key=found.key,
            start=start,
            end=start + len(text),
        )
    if hidden:
        raise NotAllowed(
            cause=tr(f"{id!r:.40} is sensitive.", f"{id!r:.40} é sensível."),
            remedy=tr("A person can see it with `soneca show`.", "Uma pessoa pode vê-lo com `soneca show`."),
        )
    return stale.annotate(access, [hit])[0]
