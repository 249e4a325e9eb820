"""From a request to a preview, or to the order that is carried out."""

import os

from msgspec.structs import replace

from soneca.erasure.near import near
from soneca.erasure.orders import Order, Rewrite, Traces
from soneca.erasure.planning import Plan
from soneca.erasure.request import Request, Wish, request_for
from soneca.language.cutting import on_one_line
from soneca.language.topics import Phrase, Topic, hashed, words_of
from soneca.model.privacy import Amounts, Found, Preview
from soneca.model.turn import key_of
from soneca.store import ledger
from soneca.store.access import Access
from soneca.store.tombstones import Tombstone, wording
from soneca.store.transaction import Tx

BROAD_TURNS, _BROAD_SHARE = 100, 5
_EXAMPLES, _EXAMPLE_LENGTH = 10, 120
_DISTINCTIVE_NAME = 16


def plans_for(tx: Tx, request: Request) -> list[Plan]:
    """Plan each space; the person's own two together, since an item in one may cite the other's turn."""
    ids = [space.id for space in request.spaces]
    own = tuple(id for id in ids if id in tx.spaces)
    return [Plan(tx, group, request) for group in [own, *((id,) for id in ids if id not in own)] if group]


def amounts_of(plans: list[Plan]) -> Amounts:
    return Amounts(
        turns=sum(len(plan.turns) for plan in plans),
        items=sum(len(plan.items) for plan in plans),
        tool_calls=sum(len(plan.calls) for plan in plans),
        trimmed=sum(left is not None for plan in plans for left in plan.changes.values()),
    )


def needs_force(request: Request, plans: list[Plan]) -> bool:
    turns, all_turns = amounts_of(plans).turns, sum(plan.all_turns for plan in plans)
    return bool(request.topics) and turns > BROAD_TURNS and turns * _BROAD_SHARE > all_turns


def preview(access: Access, wish: Wish) -> Preview:
    """Show what would be erased. End users' turns and reflective records are counted, never quoted."""
    with access.read() as tx:
        request = request_for(access, tx, wish)
        plans = plans_for(tx, request)
    own = plans[0] if access.space in plans[0].spaces else None
    examples = [] if own is None else [
        *(_found(item.id, item.kind, item.text) for item in list(own.items.values())[-_EXAMPLES:]),
        *(_found(turn.key, "turn", turn.text) for turn in list(own.turns.values())[-_EXAMPLES:]),
    ]  # fmt: skip
    words, hits = near(access, wish.topic, own.topic, own.vocabulary) if own and wish.topic else ([], [])
    gone = {*own.turns, *own.items} if own else set()
    others = (_found(hit.key or hit.id, hit.kind or "turn", hit.text) for hit in hits)
    return Preview(
        amounts=amounts_of(plans),
        examples=tuple(examples),
        near_words=tuple(words),
        near=tuple(found for found in others if found.id not in gone),
        needs_force=needs_force(request, plans),
    )


def order_for(access: Access, tx: Tx, request: Request, plans: list[Plan]) -> Order:
    id = os.urandom(6).hex()
    has_folder = access.user is None and access.space in plans[0].spaces
    # What follows the person to other projects is left unmarked unless it lost something.
    rewrites = [
        _rewrite(tx, id, request, plan, space)
        for plan in plans
        for space in plan.spaces
        if space == request.spaces[0].id
        or request.everything
        or any(where == space for where, _ in plan.changes)
    ]
    return Order(
        id=id,
        database=access.database.name,
        project=access.project.key,
        root=str(access.project.root),
        has_folder=has_folder,
        rewrites=rewrites,
        traces=_traces(tx, request, plans[0]) if has_folder else Traces(plans[0].topic.phrases),
    )


def _rewrite(tx: Tx, id: str, request: Request, plan: Plan, space: int) -> Rewrite:
    salt = plan.salt
    wordings = {wording(salt, item.text) for item in plan.items.values()}
    wordings.update(
        wording(salt, turn.text, None if plan.topic.is_in(turn.text) else turn.at)
        for turn in plan.turns.values()
    )
    tombstone = Tombstone(
        id=id,
        at=tx.now,
        salt=salt,
        phrases=frozenset(hashed(phrase, salt) for phrase in plan.topic.phrases),
        wordings=frozenset(wordings),
        sessions=frozenset([key_of(salt, request.session)] if request.session else []),
        everything=request.everything,
        items=frozenset(request.item_ids | plan.items.keys()),
        turns=frozenset(request.turn_keys | plan.turns.keys()),
        taken_back=request.is_taken_back,
    )
    if inherited := request.inherited:  # Under the same name, so that it is not passed back.
        tombstone = replace(tombstone, id=inherited.id, at=inherited.at, phrases=inherited.phrases)
    return Rewrite(
        space,
        tombstone,
        {seq: left for (where, seq), left in plan.changes.items() if where == space},
        list(plan.counters()) if space == plan.spaces[0] else [],
        frozenset(plan.closed_sessions),
        request.everything,
        {session: frozenset(words) for session, words in plan.orphans.items()},
    )


def _traces(tx: Tx, request: Request, plan: Plan) -> Traces:
    phrases: set[Phrase] = {*plan.topic.phrases, *plan.quotes, *(("id", id) for id in plan.items)}
    if request.session and len(request.session) >= _DISTINCTIVE_NAME:
        phrases.add(words_of(request.session))
    closed = filter(None, (ledger.of_session(tx, session) for session in plan.closed_sessions))
    touched = [(note, words) for s, words in plan.orphans.items() if (note := ledger.of_session(tx, s))]
    tags = (tag for note, words in touched for tag in filter(Topic(words).is_in, note.tags))
    return Traces(
        frozenset(phrases),
        frozenset(note.file for note in closed if not note.typed or note.session == request.session),
        {note.file: frozenset(words) for note, words in touched if not note.typed},
        frozenset(map(words_of, tags)),
    )


def _found(id: str, kind: str, text: str) -> Found:
    return Found(id, str(kind), on_one_line(text, _EXAMPLE_LENGTH))
