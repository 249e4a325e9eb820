"""What someone asked to have erased."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from soneca.host.locale import tr
from soneca.knowledge.sharing import COPY
from soneca.language.topics import Phrase, phrases_for
from soneca.model.errors import BadInput, NotAllowed, NotFound
from soneca.store import items, notes, reflective, spaces, turns
from soneca.store.access import Access
from soneca.store.gate import storable
from soneca.store.tombstones import Tombstone
from soneca.store.transaction import Tx

_LONGEST_TOPIC = 1000


@dataclass
class Request:
    spaces: list[spaces.Space]
    topics: list[str] = field(default_factory=list)
    item_ids: set[str] = field(default_factory=set)
    turn_keys: set[str] = field(default_factory=set)
    session: str | None = None
    everything: bool = False
    inherited: Tombstone | None = None  # of an erasure that was decided in another memory

    def spares(self, said_at: datetime) -> bool:
        """Whether something was said after an inherited erasure, and so is kept."""
        return self.inherited is not None and said_at > self.inherited.at

    @property
    def is_taken_back(self) -> bool:
        return self.inherited is not None and self.inherited.taken_back

    @property
    def phrases(self) -> set[Phrase]:
        return {phrase for topic in self.topics for phrase in phrases_for(topic)}


@dataclass(frozen=True, kw_only=True)
class Wish:
    """The caller's arguments. Each of `also` is an id, or else one more topic."""

    topic: str | None = None
    id: str | None = None
    session: str | None = None
    user: str | None = None
    also: Iterable[str] = ()


def request_for(access: Access, tx: Tx, wish: Wish | Tombstone) -> Request:
    if isinstance(wish, Tombstone):
        return _inherited(access, tx, wish)
    given = [each for each in (wish.topic, wish.id, wish.session, wish.user) if each is not None]
    if len(given) != 1 or not isinstance(given[0], str) or not given[0].strip():
        raise _nothing_named()
    owners = [_space_of(access, tx, wish.user)] if wish.user else access.reach(tx)
    # End users choose their own session names, so the same name may be another person's session.
    owners = [space for space in owners if space.id in tx.spaces] if wish.session else owners
    if wish.topic or wish.id:
        owners += [spaces.get(tx, space) for _, space in access.circles]
        owners += [] if access.user else spaces.pulled(tx, access.project.key)
    request = Request(owners + [inner for space in owners if (inner := reflective.beside(tx, space))])
    request.everything = wish.user is not None
    request.session = wish.session and storable(wish.session)
    if wish.topic:
        request.topics.append(_checked(wish.topic))
    if wish.id and not _add_id(tx, request, storable(wish.id)):
        raise NotFound(
            cause=tr(
                f"There is no item or turn {wish.id!r:.40}.", f"Não existe o item ou turno {wish.id!r:.40}."
            ),
            remedy=tr("Give a whole id, from `soneca search`.", "Dê um id inteiro, de `soneca search`."),
        )
    for each in [wish.also] if isinstance(wish.also, str) else wish.also:
        if not _add_id(tx, request, _checked(each)):
            request.topics.append(_checked(each))
    return request


def inside(tx: Tx, space: int) -> Tx:
    """The same transaction, confined to one space."""
    return replace(tx, space=space, personal=space)


def _inherited(access: Access, tx: Tx, tombstone: Tombstone) -> Request:
    """Build the request for a remote erasure: no personal or end-user space; team and org if allowed."""
    wider = [space for _, space in access.circles] if access.hosted and not tombstone.taken_back else []
    copies = (notes.get(inside(tx, space), COPY + id) for space in wider for id in tombstone.items)
    return Request(
        [spaces.get(tx, space) for space in (tx.space, *wider)] + spaces.pulled(tx, access.project.key),
        item_ids={*tombstone.items, *filter(None, copies)},
        turn_keys=set(tombstone.turns),
        inherited=tombstone,
    )


def _add_id(tx: Tx, request: Request, id: str) -> bool:
    id = id.strip().strip("[]#")
    if any(items.by_ids(inside(tx, space.id), [id.lower()]) for space in request.spaces):
        copies = (notes.get(inside(tx, space.id), COPY + id.lower()) for space in request.spaces)
        request.item_ids.update([id.lower()], filter(None, copies))
        return True
    keys = {turn.key for turn in turns.by_id(tx, id) if turn.id == id} or set(turns.by_keys(tx, [id]))
    if len(keys) > 1:
        raise BadInput(
            cause=tr(f"Several sessions have a turn {id!r:.40}.", f"Várias sessões têm um turno {id!r:.40}."),
            remedy=tr(
                "Give the turn's `key`, from `soneca search --json`.",
                "Dê a `key` do turno, de `soneca search --json`.",
            ),
        )
    request.turn_keys |= keys
    return bool(keys)


def _space_of(access: Access, tx: Tx, user: str) -> spaces.Space:
    if access.user not in (None, user):
        raise NotAllowed(
            cause=tr("One end user cannot erase another.", "Um usuário final não pode apagar outro."),
            remedy=tr("Open the memory with no `user`.", "Abra a memória sem `user`."),
        )
    if space := spaces.named(tx.connection, access.project.key, storable(user)):
        return space
    raise NotFound(
        cause=tr(
            "This project has no end user of that name.", "Este projeto não tem usuário final com esse nome."
        ),
        remedy=tr("Check the spelling: capitals count.", "Confira a grafia: maiúsculas contam."),
    )


def _checked(topic: object) -> str:
    if not isinstance(topic, str) or len(topic) > _LONGEST_TOPIC or not phrases_for(storable(topic)):
        raise _nothing_named()
    return storable(topic).strip()


def _nothing_named() -> BadInput:
    return BadInput(
        cause=tr(
            "The topic is empty, or is not one thing to erase.",
            "O tópico está vazio, ou não é uma só coisa a apagar.",
        ),
        remedy=tr(
            "Name a topic in a few words, or else one id, session or end user.",
            "Diga um tópico em poucas palavras, ou então um id, uma sessão ou um usuário final.",
        ),
    )
