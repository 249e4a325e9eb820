"""The facade: opening what a search found, for a model to read."""

from soneca.host.locale import tr
from soneca.knowledge import stale
from soneca.memory.knowledge import Knowledge
from soneca.memory.rights import Right
from soneca.model.errors import NotAllowed
from soneca.model.item import Item
from soneca.model.search import Hit
from soneca.store import items


class Excerpts(Knowledge):
    def excerpt(self, id: str, start: int = 0, length: int = 8000) -> Hit:
        """As `show`, but with a note at the end if the text is stale, and nothing sensitive.

        Of a turn, at most `length` characters from `start`.
        """
        access, found = self._may(Right.READ), self.show(id)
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
            start = min(max(start, 0), len(found.text))
            text = found.text[start : start + max(length, 0)]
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
                remedy=tr(
                    "A person can see it with `soneca show`.", "Uma pessoa pode vê-lo com `soneca show`."
                ),
            )
        return stale.annotate(access, [hit])[0]
