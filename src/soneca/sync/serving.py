"""The team server's side of a push: each change, turn and erasure, as far as the token allows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from msgspec import structs

from soneca.knowledge import learning
from soneca.knowledge.sharing import COPY
from soneca.model.event import PAYLOAD_VERSION, Event, type_of
from soneca.model.item import Authority, Item
from soneca.model.turn import Message, Origin, key_of
from soneca.store import gate, log, notes, syncing, turns
from soneca.store.access import Access
from soneca.store.tombstones import Tombstone
from soneca.store.transaction import Tx
from soneca.sync import sharing
from soneca.sync.merging import REPLICA, Merge, Powers
from soneca.sync.wire import Change, Entry, Erasure, Outcome, Push, Pushed, Said, Verdict

#: Carries out an erasure that was decided elsewhere. It lives above this package.
Eraser = Callable[[Tombstone], object]


def take(access: Access, push: Push, powers: Powers, erase: Eraser) -> Pushed:
    """Apply a push in order. An entry that was applied before gets the same verdict, and changes nothing."""
    access = replace(access, agent=access.token.name) if access.token else access
    verdicts: list[Verdict] = []
    for is_erasure, group in groupby(push.entries, lambda entry: isinstance(entry, Erasure)):
        entries = list(group)
        if is_erasure:
            verdicts += [_erase(access, e, powers, erase) for e in entries if isinstance(e, Erasure)]
        else:
            verdicts += _write(access, push.replica, entries, powers)
    with access.read() as whole:
        tx = sharing.confined(whole)
        held = sharing.stored(tx, (entry.item.id for entry in push.entries if isinstance(entry, Change)))
        outcomes = []
        for entry, verdict in zip(push.entries, verdicts, strict=True):
            item = held.get(entry.item.id) if isinstance(entry, Change) else None
            standing = sharing.standing_of(tx, item) if item and sharing.may_leave(item) else None
            outcomes.append(Outcome(entry.id, verdict, standing))
    return Pushed(tuple(outcomes))


def _write(access: Access, replica: str, entries: Sequence[Entry], powers: Powers) -> list[Verdict]:
    if not powers.propose:
        return [Verdict.REFUSED] * len(entries)
    verdicts = []
    with access.write() as whole:
        tx = sharing.confined(whole)
        erasures = sharing.erasures(tx)
        for entry in entries:
            if isinstance(entry, Said):
                verdicts.append(_record(tx, entry, powers))
            elif isinstance(entry, Change):
                name = f"{replica}/{entry.id}"
                if known := syncing.delivered(tx, [name]):
                    verdicts.append(Verdict(known[name]))
                else:
                    verdicts.append(Merge(tx, entry, powers, erasures).run(replica))
                    syncing.deliver(tx, name, verdicts[-1].value)
        # The laptop has compiled them. Doing so again would bring back what it has rejected since.
        for name in {gate.storable(entry.session) for entry in entries if isinstance(entry, Said)}:
            if session := turns.session(tx, name):
                learning.keep(access, name, [], session.turns)
    return verdicts


def _record(tx: Tx, said: Said, powers: Powers) -> Verdict:
    is_an_agents = said.origin is Origin.TYPED and powers.authority is not Authority.PERSON
    message = Message(
        key=said.id,
        id=said.id,
        session=said.session,
        role=said.role,
        text=said.text,
        at=min(said.at, tx.now),
        origin=Origin.AGENT if is_an_agents else said.origin,
        agent=said.agent,
        speaker=said.speaker,
        form=said.form,
        member=tx.member,
    )
    event = Event(
        id=said.id,
        type=type_of(message),
        version=PAYLOAD_VERSION,
        at=tx.now,
        agent=tx.agent,
        origin=message.origin,
        payload=message,
    )
    log.append_events(tx, tx.space, [event])
    return Verdict.APPLIED if turns.by_keys(tx, [said.id]) else Verdict.ERASED


def _erase(access: Access, erasure: Erasure, powers: Powers, erase: Eraser) -> Verdict:
    """Apply a pushed erasure. Without that right, a token that may write erases only what it added."""
    with access.read() as whole:
        tx = sharing.confined(whole)
        done = {tombstone.id for tombstone in sharing.erasures(tx)}
        if erasure.id in done:
            return Verdict.APPLIED
        if not powers.write:
            return Verdict.REFUSED
        verdict = Verdict.APPLIED
        if not powers.erase:
            has_gone_up = _is_held_above(access, erasure)
            erasure, is_all = _own_part(tx, erasure, powers)
            verdict = Verdict.APPLIED if is_all and not has_gone_up else Verdict.LIMITED
        erasure = structs.replace(erasure, at=min(erasure.at, tx.now))
    if erasure.id not in done and (erasure.items or erasure.turns or erasure.phrases):
        erase(sharing.tombstone_of(erasure))
    return verdict


def _is_held_above(access: Access, erasure: Erasure) -> bool:
    """Whether the team or the org has one of its items, or a copy of one."""
    for _, space in access.circles:
        with access.inside(space).read() as wider:
            copies = filter(None, (notes.get(wider, COPY + id) for id in erasure.items))
            if sharing.stored(wider, (*erasure.items, *copies)):
                return True
    return False


def _own_part(tx: Tx, erasure: Erasure, powers: Powers) -> tuple[Erasure, bool]:
    """Narrow an erasure to what the token added. The id is new, so a stronger token can send the whole."""
    held, said = sharing.stored(tx, erasure.items), turns.by_keys(tx, erasure.turns)
    ids = tuple(id for id, item in held.items() if _is_its_own(tx, item, powers))
    keys = tuple(key for key, turn in said.items() if turn.member == tx.member)
    cited = tuple(span.turn for id in ids for span in held[id].spans)
    part = structs.replace(
        erasure, id=key_of(erasure.id, tx.agent), phrases=(), items=ids, turns=keys + cited, taken_back=True
    )
    topic = sharing.tombstone_of(erasure)
    others = (item for item in sharing.current(tx) if item.id not in ids and item.recorded_at <= erasure.at)
    is_named_elsewhere = any(topic.covers(item.text, by_topic=True) for item in others)
    return part, (len(ids), len(keys)) == (len(held), len(said)) and not is_named_elsewhere


def _is_its_own(tx: Tx, item: Item, powers: Powers) -> bool:
    """Whether the token added an item. Under a name like `user` it may be the owner's, unless pushed."""
    if syncing.added_by(tx, item.id) != tx.agent or (powers.has_a_namesake and REPLICA not in item.details):
        return False
    cited = turns.by_keys(tx, (span.turn for span in item.spans))  # They go with it.
    is_all_its_words = all(turn.member == tx.member for turn in cited.values())
    return is_all_its_words and item.authority.rank <= powers.authority.rank
