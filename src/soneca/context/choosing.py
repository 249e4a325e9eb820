"""From what was found to the lines of a pack, the most useful first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from soneca.context import episodes, lines, neighbours, standing
from soneca.context.excerpts import narrowed_to
from soneca.context.found import Found
from soneca.context.frame import Line
from soneca.context.weights import Meaning
from soneca.host.locale import tr
from soneca.knowledge import stale
from soneca.language.terms import terms
from soneca.language.tokens import clip
from soneca.model.item import EPISODIC, Item, Span, Status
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
_WHOLE_EXCERPTS = 2


@dataclass(frozen=True)
class Chooser:
    access: Access
    tx: Tx
    prompt: str
    plan: Plan
    meaning: Meaning | None

    def lines(self, bearing: Sequence[Found], about: dict[str, list[str]]) -> Iterator[Line]:
        """Corrections lead, newest first, so they are the last to go when the budget is short."""
        ranked = sorted(bearing, key=lambda entry: -self._worth(entry))
        together = neighbours.company(self.access, self.tx, ranked, self.meaning) if ranked else {}
        everything = {entry.id: entry for entry in (*chain(*together.values()), *ranked)}
        alone = self._excerpts([entry for entry in everything.values() if entry.turn])
        alone |= {id: line for id, e in everything.items() if e.item and (line := self._item(e, e.item))}
        for entry in reversed(ranked):
            # Under "Earlier", a later turn would read as what the item had replaced.
            later = [e.id for e in together.get(entry.id, ()) if e.turn and e.id in alone]
            if entry.item and entry.id in alone:
                alone |= {id: replace(alone[id], block=alone[entry.id].block) for id in later}
        drawn = [
            replace(alone[id], requires=tuple(alone[e.id] for e in together.get(id, ()) if e.id in alone))
            for id in (entry.id for entry in ranked)
            if id in alone
        ]
        yield from sorted(
            (line for line in drawn if line.block == Block.CORRECTIONS), key=lambda line: -line.order
        )
        yield from (line for line in drawn if line.block != Block.CORRECTIONS)
        if self.plan.evidence:
            yield from self._evidence([entry.item for entry in ranked if entry.item][: self.plan.evidence])
        for item in standing.nearby(self.tx, about, self.plan.hops) if about else ():
            is_plain = not (item.conflicts or item.id in everything or "corrects" in item.details)
            if is_plain and lines.may_be_served(item):
                yield lines.item_line(item)

    def _worth(self, entry: Found) -> float:
        if entry.item is None:
            return entry.hit.score
        worth = _SUMMARY_WORTH if entry.item.kind in EPISODIC else _WORTH[entry.item.status]
        return entry.hit.score * worth * (_PREFERRED if entry.item.kind in self.plan.prefer else 1)

    def _item(self, entry: Found, item: Item) -> Line | None:
        if item.status is Status.DEPRECATED:
            is_news = entry.retired and (self.plan.retired or item.details.get("done"))
            return lines.ended_line(item) if is_news and item.kind not in EPISODIC else None
        if item.status is Status.PROPOSED and not self.plan.unconfirmed:
            return None
        if item.kind in EPISODIC:
            return episodes.episode_line(self.tx, item)
        if not (self.plan.retired and entry.retired):
            return lines.item_line(item)
        return lines.item_line(
            item, replaced=standing.touched(set(terms(self.prompt)), entry) or entry.retired[0]
        )

    def _excerpts(self, entries: Sequence[Found]) -> dict[str, Line]:
        """What replaced a claim is quoted in the same line, so that neither can be cut from the other."""
        said, best = set(terms(self.prompt)), sorted(entry.hit.score for entry in entries)[-_WHOLE_EXCERPTS:]
        cut = [e.hit if e.hit.score >= best[0] else narrowed_to(said, e.hit) for e in entries]
        hits = stale.annotate(self.access, cut) if cut else []
        quoted = [id for hit in hits for id in hit.replaced_by]
        barred = (
            {id for id, item in items.by_ids(self.tx, quoted).items() if not lines.may_be_served(item)}
            if quoted
            else set()
        )
        made = {}
        for entry, hit in zip(entries, hits, strict=True):
            if entry.turn and barred.isdisjoint(hit.replaced_by):
                line = lines.turn_line(entry.turn, hit.text, Block.EPISODES, quota=EXCERPTS)
                span = Span(hit.key, hit.start, hit.end)
                made[entry.id] = replace(line, sources=(*line.sources, *hit.replaced_by), span=span)
        return made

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
