"""Storing records. Each is a sensitive item in the reflective space."""

from dataclasses import replace
from datetime import datetime

import msgspec

from soneca.host.clock import aware
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.knowledge.reflective import compression, fields, modules, reading, replies, validation
from soneca.knowledge.reflective.anonymity import People
from soneca.model.errors import NotFound
from soneca.model.event import ItemAdded
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.reflection import Flag, Reflection, Reply, Sections
from soneca.store import items, log, reflective, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_CRISIS = {
    "metadata.registro_tipo": ("crise",),
    "seguranca.nivel_risco": ("laranja", "vermelho"),
    "seguranca.protocolo_ativado": ("crise",),
}


def add(
    access: Access, record: Sections, flags: tuple[Flag, ...], session: str | None, private: bool
) -> Reflection | None:
    """None if the gate stays shut. The same record, given again in its session, is stored once."""
    crisis = _is_a_crisis(record, flags)
    if not (crisis or _passes_the_gate(record, flags)):
        return None
    session = session or fields.value_at(record, "metadata.session_id") or None
    written = fields.value_at(record, "metadata.timestamp")
    follow_up = fields.value_at(record, "seguranca.followup_necessario")
    with access.read() as tx:
        recorded = turns.session(tx, session) if session else None
    with reflective.entered(access).write() as tx:
        observed, interpreted = fields.parted(People(tx, access.user).hide_in(record), fields.OBSERVED)
        earlier = stored(tx, session) if session else []
        turn = fields.value_at(record, "metadata.turn_number")
        new = Reflection(
            id=changes.new_id(),
            at=aware(datetime.fromisoformat(written)) if written else tx.now,
            session=session,
            turn=max(recorded.turns if recorded else 0, len(earlier) + 1) if turn is None else turn,
            observed=observed,
            interpreted=interpreted,
            flags=flags,
            missing=tuple(
                p for flag in flags for p in fields.CALLED_FOR[flag] if not fields.value_at(record, p)
            ),
            crisis=crisis,
            private=private,
            follow_up=crisis if follow_up is None else follow_up,
        )
        for old in earlier:
            if (old.record, old.flags, old.private) == (new.record, flags, private):
                return old
        new = _store(tx, new)
        for old in earlier:
            if compression.is_due(old, new.turn):
                _compress(tx, old)
        return new


def take(access: Access, reply: str, flags: tuple[Flag, ...], session: str | None, private: bool) -> Reply:
    """A key that the model made up does not lose the valid fields, and no slip loses those of a crisis."""
    text, block = replies.split(reply)
    if block is None:
        return Reply(text)
    try:
        return Reply(text, add(access, validation.checked(reading.replied(block)), flags, session, private))
    except validation.InvalidRecord as error:
        is_kept = error.rest and (error.only_extras or _is_a_crisis(error.rest, flags))
        return Reply(
            text, add(access, error.rest, flags, session, private) if is_kept else None, error.problems
        )


def stored(tx: Tx, session: str | None = None) -> list[Reflection]:
    """Newest first."""
    found = items.of_session(tx, session) if session else items.where(tx, statuses=[Status.VALIDATED])
    return [reflection_of(item) for item in found if item.status is Status.VALIDATED]


def close_follow_up(access: Access, id: str) -> None:
    inner = reflective.existing(access)
    with (inner or access).write() as tx:
        if inner is None or not items.by_ids(tx, [id]):
            raise NotFound(
                cause=tr(f"There is no reflection {id!r:.40}.", f"Não existe a reflexão {id!r:.40}."),
                remedy=tr("Take the id from `follow_ups()`.", "Pegue o id em `follow_ups()`."),
            )
        changes.change(tx, id, tr("followed up", "acompanhado"), details={"follow_up": False})


def reflection_of(item: Item) -> Reflection:
    return msgspec.convert(
        {**item.details, "id": item.id, "at": item.valid_from, "session": item.session}, Reflection
    )


def _is_a_crisis(record: Sections, flags: tuple[Flag, ...]) -> bool:
    return Flag.CRISIS_PROTOCOL in flags or any(fields.value_at(record, p) in v for p, v in _CRISIS.items())


def _passes_the_gate(record: Sections, flags: tuple[Flag, ...]) -> bool:
    """Only `saveMemory` vouches for a record that leaves its intensity or openness out."""
    intensity = fields.value_at(record, "estado_emocional.intensidade")
    openness = fields.value_at(record, "contexto.nivel_abertura")
    is_measured = intensity is not None and openness is not None
    return (is_measured or Flag.SAVE_MEMORY in flags) and modules.admits(
        modules.built_in(), intensity, openness, flags
    )


def _store(tx: Tx, reflection: Reflection) -> Reflection:
    details = msgspec.json.decode(msgspec.json.encode(reflection))
    searched = fields.parted(reflection.record, (*fields.REFERENCES, *fields.NOT_SEARCHED))[1]
    item = Item(
        id=details.pop("id"),
        kind=Kind.REFLECTION,
        text="\n".join(dict.fromkeys(fields.texts_in(searched))) or Kind.REFLECTION.value,
        status=Status.VALIDATED,
        author=tx.agent,
        origin=tx.origin,
        authority=Authority.AGENT,
        recorded_at=tx.now,
        valid_from=reflection.at,
        scope=Scope.USER,
        sensitive=True,
        session=reflection.session,
        details={name: value for name, value in details.items() if name not in ("at", "session")},
    )
    log.append(tx, ItemAdded(item))
    return reflection_of(items.get(tx, item.id))


def _compress(tx: Tx, old: Reflection) -> None:
    """An item's text never changes, so the short form is a new item."""
    kept = compression.compressed(old)
    if kept == old.record:
        return
    changes.retire(tx, items.get(tx, old.id), tr("compressed", "comprimido"))
    if kept:
        observed, interpreted = fields.parted(kept, fields.OBSERVED)
        _store(
            tx, replace(old, id=changes.new_id(), observed=observed, interpreted=interpreted, compressed=True)
        )
