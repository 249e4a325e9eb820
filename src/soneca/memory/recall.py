"""The facade: search, and the vectors behind it."""

from datetime import date, datetime
from typing import Literal

from soneca.host import clock
from soneca.host.locale import tr
from soneca.knowledge import stale
from soneca.language.dates import parse_day
from soneca.memory.base import Base, one_of
from soneca.memory.rights import Right
from soneca.memory.sync import with_graphiti
from soneca.model.errors import BadInput
from soneca.model.item import Kind
from soneca.model.reports import Progress
from soneca.model.search import Download, Hit, IndexReport, Query

When = str | date | datetime

_MOST_HITS = 10_000


class Recall(Base):
    # numpy is imported inside the methods: a hook that only records a turn cannot pay for it.

    def search(
        self,
        query: str,
        limit: int = 10,
        only: Literal["turns", "items"] | None = None,
        deep: bool = False,
        *,
        since: When | None = None,
        until: When | None = None,
        on: When | None = None,
        kind: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        history: bool = False,
        keywords_only: bool = False,
    ) -> list[Hit]:
        """The turns and items that best match, best first. No query is read as search syntax.

        A time is a moment, or a period such as "2026-03-01", "ontem" or "March", which is included whole.
        An item that no longer holds gives way to its successor, unless `history`, `until` or `on` is set.
        `deep` adds a cross-encoder, which is fetched on first use and takes some tenths of a second.
        """
        from soneca.recall.background import snapshot
        from soneca.recall.search import search

        access = self._may(Right.READ)
        _check(query, limit, only)
        start, end = period_of(since, until, on)
        asked = Query(
            text=query,
            limit=min(limit, _MOST_HITS),
            only=only,
            deep=deep,
            since=start,
            until=end,
            kind=one_of(Kind, kind) if kind else None,
            agent=str(agent).strip().lower() if agent else None,
            session=str(session) if session else None,
            history=history or end is not None,
            keywords_only=keywords_only,
        )
        merged = with_graphiti(access, asked)
        with snapshot(access, keywords_only=keywords_only or not query.strip()):  # One for both.
            hits = stale.annotate(access, search(access, asked))
        return merged(hits)

    def index(self, most: int | None = None, progress: Progress | None = None) -> IndexReport:
        """Embed what is pending, or only the newest `most` passages, fetching the model if need be.

        If the model cannot be had, the report says why, and search goes on by keywords.
        """
        from soneca.recall import indexing

        if most is not None and not (isinstance(most, int) and most >= 0):
            raise _not_a_count("most", most)
        return indexing.index(self._may(Right.READ), most, progress)

    def download_plan(self) -> Download:
        """What `index` would download, and how much memory the embedder takes."""
        from soneca.recall import indexing

        return indexing.download_plan(self._may(Right.READ).settings)


def _check(query: object, limit: object, only: object) -> None:
    if not isinstance(query, str):
        raise BadInput(
            cause=tr(f"The query is not text: {query!r:.40}.", f"A consulta não é texto: {query!r:.40}."),
            remedy=tr("Pass a string.", "Passe uma string."),
        )
    if not isinstance(limit, int) or limit < 0:
        raise _not_a_count("limit", limit)
    if only not in (None, "turns", "items"):
        raise BadInput(
            cause=tr(
                f"Unknown value for only: {only!r:.40}.", f"Valor desconhecido para only: {only!r:.40}."
            ),
            remedy=tr('Use "turns" or "items".', 'Use "turns" ou "items".'),
        )


def _not_a_count(name: str, value: object) -> BadInput:
    return BadInput(
        cause=tr(f"{name} cannot be {value!r:.40}.", f"{name} não pode ser {value!r:.40}."),
        remedy=tr("Give a whole number, 0 or more.", "Informe um número inteiro, 0 ou maior."),
    )


def period_of(
    since: When | None, until: When | None, on: When | None
) -> tuple[datetime | None, datetime | None]:
    if on and (since or until):
        raise BadInput(
            cause=tr(
                "`on` was given with `since` or `until`.", "`on` foi dado junto com `since` ou `until`."
            ),
            remedy=tr("Give either one day or a range.", "Informe ou um dia ou um intervalo."),
        )
    if on:
        return _span(on.date() if isinstance(on, datetime) else on)
    start, end = _span(since)[0] if since else None, _span(until)[1] if until else None
    if start and end and start > end:
        raise BadInput(
            cause=tr("The period ends before it starts.", "O período termina antes de começar."),
            remedy=tr("Swap `since` and `until`.", "Troque `since` e `until`."),
        )
    return start, end


def _span(when: When) -> tuple[datetime, datetime]:
    text = str(when).strip()
    if ":" in text:
        try:
            moment = clock.aware(datetime.fromisoformat(text))
            return moment, moment
        except (ValueError, OverflowError):
            pass  # The refusal below says how to write it.
    day = parse_day(text, clock.now())
    return day.since, day.until
