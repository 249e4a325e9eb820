"""Stores, compresses and finds reflective records. Each is a sensitive item in the reflective space."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import fmean

import msgspec

from soneca.host.clock import aware
from soneca.host.locale import tr
from soneca.knowledge import changes
from soneca.knowledge.reflective import format, prompting
from soneca.knowledge.reflective.anonymity import People
from soneca.language.terms import fold, terms
from soneca.model.errors import NotFound
from soneca.model.event import ItemAdded
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.reflection import Flag, Pattern, Reflection, Reply, Sections, Sighting
from soneca.model.search import Hit, Query
from soneca.search import indexing
from soneca.search.engine import search
from soneca.search.settings import SearchSettings
from soneca.store import items, log, reflective, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

LONG_SESSION = 20  # turns
_RECENT = 10  # turns, whose records stay whole
_DEEP = ("sistema", "essencia")

#: Any of these makes a record worth keeping.
_LASTING = (
    *format.OWN_WORDS,
    "padroes.padrao_principal",
    "padroes.descricao",
    "padroes.frequencia_historica",
    "movimento.recursos_disponiveis",
)
#: What a kept record is found by, and its pattern's course is drawn from.
_BEARINGS = (
    "metadata",
    "estado_emocional.emocao_primaria",
    "estado_emocional.intensidade",
    "contexto.dominio_vida",
    "movimento.direcao_observada",
    "continuidade.temas_emergentes",
)
_KEPT_FOR = {
    Flag.SIGNIFICANT_INSIGHT: ("insights", "notas_processuais.observacoes_clinicas"),
    Flag.PATTERN_DETECTED: ("padroes",),
    Flag.TURNING_POINT: ("contexto", "movimento", "insights", "continuidade"),
}


def _is_due(reflection: Reflection, turn: int) -> bool:
    """What concerns someone's safety stays whole."""
    is_exempt = reflection.compressed or reflection.crisis or reflection.follow_up
    return turn > LONG_SESSION and reflection.turn <= turn - _RECENT and not is_exempt


def _compressed(reflection: Reflection) -> Sections | None:
    """Without process details, hypotheses and metrics. None if nothing lasts and it was not to be saved."""
    record = reflection.record
    lasting = [*_LASTING, *(path for flag in reflection.flags for path in _KEPT_FOR.get(flag, ()))]
    if format.value_at(record, "insights.nivel") in _DEEP:
        lasting.append("insights")
    if format.parted(record, lasting)[0]:
        return format.parted(record, [*lasting, *_BEARINGS])[0]
    if {Flag.SAVE_MEMORY, Flag.TURNING_POINT}.isdisjoint(reflection.flags):
        return None
    return (
        format.parted(record, [*_BEARINGS, "contexto.gatilho_identificado", "insights.conteudo"])[0] or record
    )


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
    session = session or format.value_at(record, "metadata.session_id") or None
    written = format.value_at(record, "metadata.timestamp")
    follow_up = format.value_at(record, "seguranca.followup_necessario")
    with access.read() as tx:
        recorded = turns.session(tx, session) if session else None
    with reflective.ensure_access(access).write() as tx:
        observed, interpreted = format.parted(People(tx, access.user).hide_in(record), format.OBSERVED)
        earlier = _stored(tx, session) if session else []
        turn = format.value_at(record, "metadata.turn_number")
        new = Reflection(
            id=changes.new_id(),
            at=aware(datetime.fromisoformat(written)) if written else tx.now,
            session=session,
            turn=max(recorded.turns if recorded else 0, len(earlier) + 1) if turn is None else turn,
            observed=observed,
            interpreted=interpreted,
            flags=flags,
            missing=tuple(
                p for flag in flags for p in format.CALLED_FOR[flag] if not format.value_at(record, p)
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
            if _is_due(old, new.turn):
                _compress(tx, old)
        return new


def take(access: Access, reply: str, flags: tuple[Flag, ...], session: str | None, private: bool) -> Reply:
    """A key that the model made up does not lose the valid fields, and no slip loses those of a crisis."""
    text, block = prompting.split(reply)
    if block is None:
        return Reply(text)
    try:
        return Reply(text, add(access, format.checked(prompting.replied(block)), flags, session, private))
    except format.InvalidRecord as error:
        is_kept = error.rest and (error.only_extras or _is_a_crisis(error.rest, flags))
        return Reply(
            text, add(access, error.rest, flags, session, private) if is_kept else None, error.problems
        )


def _stored(tx: Tx, session: str | None = None) -> list[Reflection]:
    """Newest first."""
    found = items.of_session(tx, session) if session else items.where(tx, statuses=[Status.VALIDATED])
    return [_reflection_of(item) for item in found if item.status is Status.VALIDATED]


def close_follow_up(access: Access, id: str) -> None:
    inner = reflective.find_access(access)
    with (inner or access).write() as tx:
        if inner is None or not items.by_ids(tx, [id]):
            raise NotFound(
                cause=tr(f"There is no reflection {id!r:.40}.", f"Não existe a reflexão {id!r:.40}."),
                remedy=tr("Take the id from `follow_ups()`.", "Pegue o id em `follow_ups()`."),
            )
        changes.change(tx, id, tr("followed up", "acompanhado"), details={"follow_up": False})


def _reflection_of(item: Item) -> Reflection:
    return msgspec.convert(
        {**item.details, "id": item.id, "at": item.valid_from, "session": item.session}, Reflection
    )


def _is_a_crisis(record: Sections, flags: tuple[Flag, ...]) -> bool:
    return Flag.CRISIS_PROTOCOL in flags or any(format.value_at(record, p) in v for p, v in _CRISIS.items())


def _passes_the_gate(record: Sections, flags: tuple[Flag, ...]) -> bool:
    """Only `saveMemory` vouches for a record that leaves its intensity or openness out."""
    intensity = format.value_at(record, "estado_emocional.intensidade")
    openness = format.value_at(record, "contexto.nivel_abertura")
    is_measured = intensity is not None and openness is not None
    return (is_measured or Flag.SAVE_MEMORY in flags) and prompting.admits(
        prompting.built_in(), intensity, openness, flags
    )


def _store(tx: Tx, reflection: Reflection) -> Reflection:
    details = msgspec.json.decode(msgspec.json.encode(reflection))
    searched = format.parted(reflection.record, (*format.REFERENCES, *format.NOT_SEARCHED))[1]
    item = Item(
        id=details.pop("id"),
        kind=Kind.REFLECTION,
        text="\n".join(dict.fromkeys(format.texts_in(searched))) or Kind.REFLECTION.value,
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
    return _reflection_of(items.get(tx, item.id))


def _compress(tx: Tx, old: Reflection) -> None:
    """An item's text never changes, so the short form is a new item."""
    kept = _compressed(old)
    if kept == old.record:
        return
    changes.retire(tx, items.get(tx, old.id), tr("compressed", "comprimido"))
    if kept:
        observed, interpreted = format.parted(kept, format.OBSERVED)
        _store(
            tx, replace(old, id=changes.new_id(), observed=observed, interpreted=interpreted, compressed=True)
        )


_CANDIDATES = 200
_CLOSE_IN_MEANING = 0.25  # The score from which a record counts without sharing a word.


@dataclass(frozen=True, kw_only=True)
class Filters:
    theme: str | None = None
    emotion: str | None = None
    domain: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def keep(self, reflection: Reflection) -> bool:
        record = reflection.record
        return (
            _mentions(format.texts_at(record, format.THEMES), self.theme)
            and _mentions(format.texts_at(record, format.EMOTIONS), self.emotion)
            and self.domain in (None, format.value_at(record, "contexto.dominio_vida"))
            and (self.since is None or reflection.at >= self.since)
            and (self.until is None or reflection.at < self.until)
        )


def everything(access: Access) -> list[Reflection]:
    """Newest first."""
    if (inner := reflective.find_access(access)) is None:
        return []
    with inner.read() as tx:
        return _stored(tx)


def find(access: Access, text: str, filters: Filters, *, keywords_only: bool = False) -> list[Reflection]:
    """Best first, or with no words newest first. A name finds the records that hold its stand-in."""
    inner = reflective.find_access(access)
    if inner is None or not text.strip():
        return list(filter(filters.keep, everything(access)))
    with inner.read() as tx:
        asked = People(tx).replace_known(text, any_case=True).replace("[pessoa-", "[pessoa")
    # These texts are embedded on this machine or not at all.
    keywords_only = keywords_only or bool(access.settings.section(SearchSettings).embedder_url)
    if not keywords_only:
        indexing.index(inner, fetch=False)
    query = Query(
        text=asked,
        limit=_CANDIDATES,
        since=filters.since,
        until=filters.until,
        sensitive=True,
        keywords_only=keywords_only,
    )
    ids = [hit.id for hit in search(inner, query) if _bears(hit)]
    with inner.read() as tx:
        found = items.by_ids(tx, ids)
    return list(filter(filters.keep, (_reflection_of(found[id]) for id in ids if id in found)))


def patterns(reflections: Iterable[Reflection], least_sessions: int) -> list[Pattern]:
    """The most persistent first. Names that differ only in case, accents, endings or order are one."""
    groups: dict[frozenset[str], list[Reflection]] = {}
    for reflection in sorted(reflections, key=lambda each: (each.at, each.turn)):
        if name := format.value_at(reflection.record, "padroes.padrao_principal"):
            words = terms(name.replace("_", " ").replace("-", " ")) or [fold(name)]
            groups.setdefault(frozenset(words), []).append(reflection)
    found = [pattern for group in groups.values() if (pattern := _pattern(group)).sessions >= least_sessions]
    return sorted(found, key=lambda pattern: (-pattern.sessions, -len(pattern.course)))


def _pattern(group: list[Reflection]) -> Pattern:
    course = tuple(
        Sighting(
            reflection=each.id,
            at=each.at,
            session=each.session,
            intensity=format.value_at(each.record, "estado_emocional.intensidade"),
            direction=format.value_at(each.record, "movimento.direcao_observada"),
            evolution=format.value_at(each.record, "continuidade.evolucao_observada"),
            turning_point=Flag.TURNING_POINT in each.flags,
        )
        for each in group
    )
    sessions: dict[object, list[int]] = {}
    for sighting in course:
        felt = sessions.setdefault(sighting.session or sighting.at.date(), [])
        felt += [] if sighting.intensity is None else [sighting.intensity]
    means = [fmean(felt) for felt in sessions.values() if felt]
    return Pattern(
        name=group[-1].record["padroes"]["padrao_principal"],
        sessions=len(sessions),
        course=course,
        intensity_change=round(means[-1] - means[0], 1) if len(means) > 1 else None,
    )


def _bears(hit: Hit) -> bool:
    return hit.signals.coverage > 0 or hit.score >= _CLOSE_IN_MEANING


def _mentions(texts: Collection[str], wanted: str | None) -> bool:
    if not wanted:
        return True
    words = set(terms(wanted))
    return any(words <= set(terms(text)) if words else fold(text) == fold(wanted) for text in texts)
