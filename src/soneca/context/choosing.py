"""From what was found to the lines of a pack, the most useful first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from soneca.context import episodes, lines, standing
from soneca.context.found import Found
from soneca.context.frame import Line
from soneca.context.neighbours import Neighbours
from soneca.host.locale import tr
from soneca.knowledge import stale
from soneca.language.terms import terms
from soneca.language.tokens import clip
from soneca.model.item import EPISODIC, Item, Kind, Status
from soneca.model.pack import Block, Plan
from soneca.store import items, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

EXCERPTS, EVIDENCE = "excerpts", "evidence"

_PREFERRED = 1.3
# Items come first: one is a conclusion, and costs a third of a passage.
_WORTH = {Status.VALIDATED: 2.0, Status.DISPUTED: 1.5, Status.PROPOSED: 1.3, Status.DEPRECATED: 1.0}
_SUMMARY_WORTH = 0.7
_EVIDENCE_TOKENS = 70


@dataclass(frozen=True)
class Chooser:
    access: Access
    tx: Tx
    prompt: str
    plan: Plan
    neighbours: Neighbours

    def lines(self, bearing: Sequence[Found]) -> Iterator[Line]:
        drawn = [(entry, line) for entry in bearing if (line := self._with_company(entry))]
        corrections = [line for _, line in drawn if line.block == Block.CORRECTIONS]
        yield from sorted(corrections, key=lambda line: -line.order)
        drawn.sort(key=lambda pair: -self._worth(pair[0]))
        yield from (line for _, line in drawn if line.block != Block.CORRECTIONS)
        yield from self._evidence([entry.item for entry, _ in drawn if entry.item][: self.plan.evidence])

    def _worth(self, entry: Found) -> float:
        if entry.item is None:
            return entry.hit.score
        worth = _SUMMARY_WORTH if entry.item.kind in EPISODIC else _WORTH[entry.item.status]
        return entry.hit.score * worth * (_PREFERRED if entry.item.kind in self.plan.prefer else 1)

    def _with_company(self, entry: Found) -> Line | None:
        line = self._line(entry)
        company = (self._line(other) for other in self.neighbours.of(entry)) if line else ()
        return replace(line, requires=(*line.requires, *filter(None, company))) if line else None

    def _line(self, entry: Found) -> Line | None:
        if entry.turn:
            return self._excerpt(entry)
        item = entry.item
        assert item, "what is found is an item or a turn"
        old = standing.touched(set(terms(self.prompt)), entry) if entry.retired else None
        if item.status is Status.DEPRECATED:
            is_news = self.plan.retired or item.details.get("done")
            return lines.ended_line(item) if is_news and item.kind not in EPISODIC else None
        if item.kind in EPISODIC:
            return episodes.episode_line(self.tx, item)
        return lines.item_line(
            item, replaced=old or next(iter(entry.retired), None) if self.plan.retired else None
        )

    def _excerpt(self, entry: Found) -> Line | None:
        """What replaced its claim is quoted in the same line, so that neither can be cut from the other."""
        assert entry.turn
        (hit,) = stale.annotate(self.access, [entry.hit])
        successors = items.by_ids(self.tx, hit.replaced_by).values()
        if not all(map(lines.may_be_served, successors)):
            return None
        line = lines.turn_line(entry.turn, hit.text, Block.EPISODES, quota=EXCERPTS)
        return replace(line, sources=(*line.sources, *hit.replaced_by))

    def _evidence(self, best: Sequence[Item]) -> Iterator[Line]:
        """The words that an item rests on, where they say more than it does."""
        spans = [
            (item, span) for item in best if item.status is not Status.DEPRECATED for span in item.spans[:2]
        ]
        said = turns.by_keys(self.tx, (span.turn for _, span in spans))
        for item, span in spans:
            turn = said.get(span.turn)
            words = turn.text[span.start : span.end] if turn else ""
            if turn and not set(terms(words)) <= set(terms(item.text)):
                label = tr(f"evidence for {item.id}, ", f"evidência de {item.id}, ")
                line = lines.turn_line(
                    turn, clip(words, _EVIDENCE_TOKENS), Block.EPISODES, label=label, quota=EVIDENCE
                )
                yield replace(line, requires=(lines.item_line(item),))


def principles(tx: Tx, most: int) -> Iterator[Line]:
    """What holds whatever the subject."""
    if most:
        kinds = [Kind.RULE, Kind.PREFERENCE]
        held = items.where(tx, kinds=kinds, statuses=[Status.VALIDATED], archived=False, limit=10 * most)
        settled = (item for item in held if lines.may_be_served(item) and not item.conflicts)
        yield from map(lines.item_line, sorted(settled, key=lambda item: -item.salience)[:most])
