"""The facade: search, and the vectors behind it."""

from typing import Literal

from soneca.knowledge import stale
from soneca.language.periods import When, period_of
from soneca.memory import arguments
from soneca.memory.arguments import one_of
from soneca.memory.base import Base
from soneca.memory.rights import Right
from soneca.memory.sync import with_graphiti
from soneca.model.item import Kind
from soneca.model.reports import Progress
from soneca.model.search import Download, Hit, IndexReport, Query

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
        query, limit = arguments.text("query", query), arguments.count("limit", limit, least=0)
        if only is not None:
            arguments.require_among("only", only, ("turns", "items"))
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

        most = None if most is None else arguments.count("most", most, least=0)
        return indexing.index(self._may(Right.READ), most, progress)

    def download_plan(self) -> Download:
        """What `index` would download, and how much memory the embedder takes."""
        from soneca.recall import download

        return download.plan(self._may(Right.READ).settings)
