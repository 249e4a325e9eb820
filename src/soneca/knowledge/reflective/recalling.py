"""Finding records, and following a pattern from one session to the next."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from soneca.knowledge.reflective import fields
from soneca.knowledge.reflective.anonymity import People
from soneca.knowledge.reflective.keeping import reflection_of, stored
from soneca.language.terms import fold, terms
from soneca.model.reflection import Flag, Pattern, Reflection, Sighting
from soneca.model.search import Hit, Query
from soneca.recall import indexing
from soneca.recall.search import search
from soneca.recall.settings import SearchSettings
from soneca.store import items, reflective
from soneca.store.access import Access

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
            _mentions(fields.texts_at(record, fields.THEMES), self.theme)
            and _mentions(fields.texts_at(record, fields.EMOTIONS), self.emotion)
            and self.domain in (None, fields.value_at(record, "contexto.dominio_vida"))
            and (self.since is None or reflection.at >= self.since)
            and (self.until is None or reflection.at < self.until)
        )


def everything(access: Access) -> list[Reflection]:
    """Newest first."""
    if (inner := reflective.existing(access)) is None:
        return []
    with inner.read() as tx:
        return stored(tx)


def find(access: Access, text: str, filters: Filters, *, keywords_only: bool = False) -> list[Reflection]:
    """Best first, or with no words newest first. A name finds the records that hold its stand-in."""
    inner = reflective.existing(access)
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
    return list(filter(filters.keep, (reflection_of(found[id]) for id in ids if id in found)))


def patterns(reflections: Iterable[Reflection], least_sessions: int) -> list[Pattern]:
    """The most persistent first. Names that differ only in case, accents, endings or order are one."""
    groups: dict[frozenset[str], list[Reflection]] = {}
    for reflection in sorted(reflections, key=lambda each: (each.at, each.turn)):
        if name := fields.value_at(reflection.record, "padroes.padrao_principal"):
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
            intensity=fields.value_at(each.record, "estado_emocional.intensidade"),
            direction=fields.value_at(each.record, "movimento.direcao_observada"),
            evolution=fields.value_at(each.record, "continuidade.evolucao_observada"),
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
