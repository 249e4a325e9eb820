"""Graphiti's part of a search. It is asked beside the local search, and waited for only so long."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import stale
from soneca.language.secrets import redact
from soneca.language.terms import terms
from soneca.model.errors import SonecaError
from soneca.model.item import Kind, Status
from soneca.model.search import Hit, Query, Signals
from soneca.recall.texts import hit_of_item
from soneca.store import gate, items, syncing
from soneca.store.access import Access
from soneca.sync import sharing
from soneca.sync.contact import Contact
from soneca.sync.graphiti.client import Fact, Graphiti, group_of
from soneca.sync.settings import Remotes, SyncSettings

_REST = timedelta(minutes=1)  # After a failure, so that only one search in a while waits in vain.
_MOST_FACTS, _LONGEST_QUERY, _LONGEST_FACT = 20, 1000, 1000
#: Graphiti gives no score, and always some facts. These are not fitted: one that has all of the query's terms
#: stands among the good local hits, and one that has none stands last.
_LEAST, _FOR_COVERAGE, _EACH_RANK = 0.1, 0.5, 0.9


class Asking:
    def __init__(self, access: Access, remotes: Remotes, query: Query) -> None:
        self._access, self._query = access, query
        self._contact = Contact(access.project.key, "graphiti", remotes.graphiti)
        seconds = access.settings.section(SyncSettings).search_timeout
        self._until = time.monotonic() + seconds
        self._answers: list[Future[list[Fact]]] = []
        health = self._contact.health()
        failed_at = health.search_failed_at or (
            None if health.is_stalled else health.down_since and health.tried_at
        )
        if seconds and not (failed_at and abs(clock.now() - failed_at) < _REST):
            with suppress(SonecaError):  # `status` and `doctor` tell of a wrong address.
                self._graphiti = Graphiti(remotes.graphiti, seconds)
                # Apart, since a fact does not say which group it is from.
                self._answers = [self._ask(g) for g in ([group_of(access.project.key)], remotes.groups) if g]

    def merged(self, hits: list[Hit]) -> list[Hit]:
        own, others = (*self._facts(), [], [])[:2]
        if not (own or others):
            return hits
        found = {hit.id for hit in hits} | {items.fingerprint(hit.text) for hit in hits}
        for hit in (*self._items_behind(own), *self._as_hits(others)):
            names = {hit.id, items.fingerprint(hit.text)}
            if found.isdisjoint(names):
                found |= names
                # The local order stays, since a conflict's other side follows it whatever its score.
                place = next((n for n, other in enumerate(hits) if other.score < hit.score), len(hits))
                hits = [*hits[:place], hit, *hits[place:]]
        return hits[: self._query.limit]

    def _ask(self, groups: Sequence[str]) -> Future[list[Fact]]:
        answer: Future[list[Fact]] = Future()
        text = redact(gate.storable(self._query.text))[:_LONGEST_QUERY]

        def ask() -> None:
            try:
                answer.set_result(self._graphiti.search(text, groups, _MOST_FACTS))
            except SonecaError as error:
                answer.set_exception(error)

        # A daemon, since a name lookup has no time-out and must not hold up the end of a command.
        threading.Thread(target=ask, name="soneca-graphiti", daemon=True).start()
        return answer

    def _facts(self) -> list[list[Fact]]:
        if not self._answers:
            return []
        problem: SonecaError | None = None
        found = []
        try:
            found = [answer.result(max(0, self._until - time.monotonic())) for answer in self._answers]
        except TimeoutError:
            problem = self._graphiti.failure(
                tr("a search took too long", "uma busca demorou demais"),
                tr("Raise search_timeout under [sync].", "Aumente search_timeout em [sync]."),
            )
        except SonecaError as error:
            problem = error
        with suppress(OSError):
            self._contact.searched(problem)
        now = clock.now()
        return [[fact for fact in facts if _holds(fact, now)] for facts in found]

    def _items_behind(self, facts: list[Fact]) -> list[Hit]:
        """Return as hits the current items that facts of our own group retell."""
        with self._access.read() as tx:
            ids = syncing.mirrored_as(tx, (uuid for fact in facts for uuid in fact.episodes or ()))
            held = items.by_ids(tx, ids.values())
            hits = [
                hit_of_item(each, self._score(fact, rank), Signals())
                for rank, fact in enumerate(facts)
                for uuid in fact.episodes or ()
                if (item := held.get(ids.get(uuid, ""))) and item.status is not Status.DEPRECATED
                for each in (item, *items.by_ids(tx, item.conflicts).values())
                if not each.sensitive
            ]
        return stale.annotate(self._access, hits)

    def _as_hits(self, facts: list[Fact]) -> list[Hit]:
        """Return other groups' facts as proposed hits, checked for erasures and corrections."""
        with self._access.read() as tx:
            erasures = sharing.erasures(tx) if facts else []
        now = clock.now()
        hits = [
            Hit(
                id=f"graphiti:{gate.storable(fact.uuid)[:64]}",
                session=None,
                text=text,
                score=self._score(fact, rank),
                at=_aware(fact.valid_at or fact.created_at or now),
                author="graphiti",
            )
            for rank, fact in enumerate(facts)
            if (text := redact(gate.storable(fact.fact))[:_LONGEST_FACT].strip())
            if not any(erasure.covers(text, by_topic=True) for erasure in erasures)
        ]
        return [
            replace(hit, kind=Kind.FACT, status=Status.PROPOSED) for hit in stale.annotate(self._access, hits)
        ]

    def _score(self, fact: Fact, rank: int) -> float:
        asked = set(terms(self._query.text))
        coverage = len(asked.intersection(terms(fact.fact[:_LONGEST_FACT]))) / max(1, len(asked))
        return round((_LEAST + _FOR_COVERAGE * coverage) * _EACH_RANK**rank, 4)


def _holds(fact: Fact, now: datetime) -> bool:
    return fact.expired_at is None and (fact.invalid_at is None or _aware(fact.invalid_at) > now)


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
