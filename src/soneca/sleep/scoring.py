"""The score of a session or an item, and its thresholds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from soneca.context.session import SessionView
from soneca.folder import entries
from soneca.folder.consolidated import may_be_written
from soneca.judges.findings import Draft
from soneca.language.entities import EntityType, entities_in
from soneca.model.graph import Edge
from soneca.model.item import Item, Kind, Status
from soneca.model.turn import Role
from soneca.store import graph, items, queries
from soneca.store.transaction import Tx

CONSOLIDATE, REVIEW, FORGET = 0.6, 0.4, 0.3

_RECENCY, _RELEVANCE, _FREQUENCY = 0.3, 0.5, 0.2
_HOURLY_DECAY = 0.995
_FILES, _DECISION, _PROBLEM, _REFERENCE = 0.3, 0.4, 0.3, 0.1
_MOST_TAGS = 6
_TAG_WEIGHTS = {EntityType.FILE: 0.0, EntityType.NAME: 0.34, EntityType.SYMBOL: 0.5}
_SKIMMED = 2000  # characters of a turn


class Scorer:
    """Scores at one moment. Counting `all_uses` reads every item, so give it if it is known."""

    def __init__(self, tx: Tx, all_uses: int | None = None) -> None:
        self._tx, self._all_uses = tx, all_uses

    def session(self, desk: SessionView, since: datetime, drafts: Sequence[Draft] = ()) -> float:
        """`drafts` are what it teaches and is not yet stored."""
        kinds = {each.kind for each in desk.learned} | {draft.kind for draft in drafts}
        kinds |= entries.kinds_in(desk.turns)
        names_files = bool(desk.files()) or any(_names_a_file(turn.text) for turn in desk.turns)
        later = [item for item in referrers(self._tx, desk.learned) if item.session != desk.session]
        return self._score(since, names_files, kinds, len(later), sum(item.uses for item in desk.learned))

    def item(self, item: Item) -> float:
        references = len(referrers(self._tx, [item]))
        return self._score(item.recorded_at, bool(item.files), {item.kind}, references, item.uses)

    def _score(
        self, since: datetime, names_files: bool, kinds: set[Kind], references: int, uses: int
    ) -> float:
        recency: float = _HOURLY_DECAY ** max(0, (self._tx.now - since) / timedelta(hours=1))
        # Summed, not averaged: a mean could hardly reach the 0.6 needed to consolidate.
        factors = (
            _FILES * names_files
            + _DECISION * (Kind.DECISION in kinds)
            + _PROBLEM * (Kind.TROUBLESHOOT in kinds)
        )
        relevance = min(1.0, factors + _REFERENCE * references)
        return round(_RECENCY * recency + _RELEVANCE * relevance + _FREQUENCY * self._frequency(uses), 2)

    def _frequency(self, uses: int) -> float:
        if not uses:
            return 0
        if self._all_uses is None:
            self._all_uses = queries.total_uses(self._tx)
        return uses / max(uses, self._all_uses)


def referrers(tx: Tx, referred: Iterable[Item]) -> list[Item]:
    """The current items that mention any of these, or are derived from one."""
    links = graph.incoming(tx, (item.id for item in referred), (Edge.MENTIONS, Edge.DERIVED_FROM))
    found = items.by_ids(tx, (link.source for link in links)).values()
    return [item for item in found if item.status is not Status.DEPRECATED]


def tags_of(desk: SessionView) -> tuple[str, ...]:
    """Its note's own, or else what its items and its person named most. A capitalised word has to recur."""
    if typed := entries.tags_in(desk.turns):
        return tuple(typed)
    asked = (s.text for turn in desk.turns if turn.role is Role.USER for s in desk.sentences(turn))
    named: dict[str, float] = defaultdict(float)
    for text in (*(item.text for item in desk.learned if may_be_written(item)), *asked):
        for entity in entities_in(text):
            named[" ".join(entity.name.split())] += _TAG_WEIGHTS.get(entity.type, 1.0)
    return tuple(
        name for name in sorted(named, key=lambda name: -named[name])[:_MOST_TAGS] if named[name] >= 1
    )


def _names_a_file(text: str) -> bool:
    return any(entity.type is EntityType.FILE for entity in entities_in(text[:_SKIMMED]))
