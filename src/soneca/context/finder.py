"""The searches behind a pack, and the sifting of their hits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from soneca.context import relevance
from soneca.context.found import Found, resolve
from soneca.context.signals import Signals, gist, named_in, says
from soneca.context.weights import Meaning
from soneca.host.locale import tr
from soneca.language.dates import find_dates
from soneca.language.terms import terms
from soneca.model.item import Item, Kind, Status
from soneca.model.pack import LeftOut
from soneca.model.search import Hit, Query
from soneca.model.search import Signals as Measures
from soneca.model.turn import Message
from soneca.recall.search import search
from soneca.recall.texts import hit_of_item
from soneca.store import items
from soneca.store.access import Access
from soneca.store.transaction import Tx

_HITS = 12
_SHARE_OF_BEST = 0.2
_FAINT = 0.05  # Below it, a fifth of the best would let in anything.
# A long reply matches by chance as often as not, so the ranker is less sure of the order among them.
_SHARE_AMONG_PASSAGES = 0.05
_CLOSE_BEHIND = 4
_ELLIPTICAL = 3  # terms
_CLEARLY_HELPS, _OF_THAT_TIME = 0.3, 0.15
_CORRECTIONS_TRIED = 10
_RIVALS_TRIED, _MOST_RIVALS = 8, 2
_NAMED_IN_SILENCE = 3
_DECISIONS_TRIED, _DEBATED = 3, 2
_A_DEBATE = timedelta(hours=2)


@dataclass(frozen=True)
class Finds:
    chance: float = 0.0  # that anything stored helps
    bearing: Sequence[Found] = ()
    left_out: Sequence[LeftOut] = ()


@dataclass(frozen=True)
class Finder:
    access: Access
    tx: Tx
    in_sight: Collection[str]  # keys of the turns that the model has
    keywords_only: bool

    def for_prompt(self, prompt: str, signals: Signals, meaning: Meaning | None) -> Finds:
        if signals["routine"]:
            return Finds()
        revisits = says("revisits", prompt)
        if (signals["recalls"] or revisits) and (then := self._at_the_time(prompt, revisits)):
            return then
        if says("asks_where_we_stand", prompt) and len(set(terms(prompt))) <= _ELLIPTICAL:
            return Finds()
        hits = search(self.access, query_for(prompt, keywords_only=self.keywords_only))
        unseen = [hit for hit in hits if hit.key not in self.in_sight]
        chance = relevance.chance_of_helping(prompt, signals, unseen, meaning)
        plain = {hit.key or hit.id for hit in unseen if relevance.is_plainly_about(prompt, signals, hit)}
        chosen = self._chosen_instead(prompt, signals)
        if chance >= relevance.bar(unseen):
            floor = _floor(unseen)
        elif plain or chosen:
            floor = 1.0
        else:
            reason = tr(f"unlikely to help ({chance:.0%})", f"dificilmente ajuda ({chance:.0%})")
            return Finds(chance, left_out=[LeftOut(hit.id, reason) for hit in unseen[:_NAMED_IN_SILENCE]])
        if len(hits) == _HITS and unseen and relevance.share_of_passages(unseen) < 0.5:
            if hits[-1].score >= floor or (hits[-1].key or hits[-1].id) in plain:
                chosen += self._corrections(prompt, hits)
            if floor < 1:
                # In other words than the prompt's, a change ranks just behind the old claim but scores low.
                chosen += (hit for hit in unseen[1:_CLOSE_BEHIND] if hit.at > unseen[0].at)
        plain |= {hit.key or hit.id for hit in chosen}
        return self._sift(chance, hits + chosen, floor, plain)

    def for_last_exchange(self, prompt: str, before: Sequence[Message]) -> Finds | None:
        """A bare "why?" or "that is wrong" names no subject: it is in the turns before."""
        if len(set(terms(prompt))) > _ELLIPTICAL:
            return None
        text = "\n".join([*(gist(turn.text)[:300] for turn in before[-2:]), prompt])
        hits = search(self.access, Query(text=text, only="items", history=True, keywords_only=True))
        return self._sift(hits[0].score, hits, _CLEARLY_HELPS) if hits else None

    def with_the_debate(self, finds: Finds) -> Finds:
        """An item says what was chosen. Why is in the turns before it, in words other than the prompt's."""
        best = next((e for e in finds.bearing[:_DECISIONS_TRIED] if _was_argued(e.item)), None)
        if best is None or best.item is None:
            return finds
        until = best.item.valid_from + timedelta(seconds=1)
        query = Query(
            text=best.item.text,
            limit=_DEBATED,
            only="turns",
            session=best.item.session,
            since=until - _A_DEBATE,
            until=until,
            skip=(*self.in_sight, *(id for entry in finds.bearing for id in entry.matched)),
            keywords_only=True,
        )
        hits = [hit for hit in search(self.access, query) if hit.signals.coverage]
        # Behind all that the prompt itself found, so that they take only the room that is left.
        weakest = min(entry.hit.score for entry in finds.bearing)
        said = resolve(self.tx, [replace(hit, score=weakest * hit.score) for hit in hits])
        return replace(finds, bearing=[*finds.bearing, *(entry for entry in said if entry.turn)])

    def _at_the_time(self, prompt: str, whatever_was_said: bool) -> Finds | None:
        """Whoever asks about a day wants what was said on it, however few words that shares with them."""
        periods = [date for date in find_dates(prompt, self.tx.now, past=True) if date.bound is None]
        if not periods:
            return None
        since, until = periods[0].since, periods[0].until
        query = Query(
            text=prompt, limit=_HITS, since=since, until=until, history=True, keywords_only=self.keywords_only
        )
        found = search(self.access, query)
        if whatever_was_said and not any(hit.score >= _OF_THAT_TIME for hit in found):
            found = search(self.access, replace(query, text=""))
        hits = [hit for hit in found if hit.key not in self.in_sight and hit.kind is not Kind.CHECKPOINT]
        return self._sift(hits[0].score, hits, 0.0) if hits and hits[0].score >= _OF_THAT_TIME else None

    def _chosen_instead(self, prompt: str, signals: Signals) -> list[Hit]:
        """A move to MongoDB shares no word with "we chose Postgres", yet would reopen that decision."""
        if signals["general"] or not (signals["ours"] or signals["decides"] or signals["orders"]):
            return []
        wanted = _sorts_of_tool(prompt)
        if not wanted:
            return []
        settled = (
            item
            for item in items.sharing_terms(self.tx, terms(" ".join(wanted)), _RIVALS_TRIED)
            if item.status is Status.VALIDATED and item.kind in (Kind.DECISION, Kind.RULE, Kind.PREFERENCE)
        )
        rivals = [
            item
            for item in settled
            if any(
                sort in wanted and names != wanted[sort] for sort, names in _sorts_of_tool(item.text).items()
            )
        ]
        return [hit_of_item(item, _CLEARLY_HELPS, Measures()) for item in rivals[:_MOST_RIVALS]]

    def _corrections(self, prompt: str, hits: Sequence[Hit]) -> list[Hit]:
        """More is relevant than one search returns, and the newest corrections must not be among the rest."""
        said = set(terms(prompt))
        enough = max(1, min(len(said.intersection(terms(hit.text))) for hit in hits) - 1)
        newest = items.where(self.tx, kinds=[Kind.CORRECTION], limit=_CORRECTIONS_TRIED)
        fitting = (
            item for item in newest if len(said.intersection(terms(item.text))) >= max(enough, len(said) / 3)
        )
        return [hit_of_item(item, hits[-1].score, hits[-1].signals) for item in fitting]

    def _sift(self, chance: float, hits: Sequence[Hit], floor: float, exempt: Collection[str] = ()) -> Finds:
        bearing, left_out = [], []
        for hit in hits:
            if hit.key in self.in_sight:
                left_out.append(
                    LeftOut(hit.id, tr("among the recent turns", "está entre os turnos recentes"))
                )
            elif hit.score < floor and (hit.key or hit.id) not in exempt:
                left_out.append(LeftOut(hit.id, tr("too weak a match", "tem pouco a ver")))
            else:
                bearing.append(hit)
        return Finds(chance, resolve(self.tx, bearing), left_out)


def query_for(prompt: str, *, keywords_only: bool) -> Query:
    """A summary matches a little of everything, and repeats statements without what came after them."""
    without = (Kind.SESSION, Kind.CHECKPOINT)
    return Query(text=prompt, limit=_HITS, without=without, history=True, keywords_only=keywords_only)


def _was_argued(item: Item | None) -> bool:
    return bool(item and item.kind is Kind.DECISION and item.session and item.status is not Status.DEPRECATED)


def _floor(hits: Sequence[Hit]) -> float:
    best = hits[0].score
    if relevance.share_of_passages(hits) > 0.5:
        return _SHARE_AMONG_PASSAGES * best
    return max(_SHARE_OF_BEST * best, min(_FAINT, best / 2))


def _sorts_of_tool(text: str) -> dict[str, set[str]]:
    """The tools that a text names, by their sort: {"database": {"MongoDB"}}."""
    sorts: dict[str, set[str]] = {}
    for entity in named_in(text):
        for labels in entity.categories:
            sorts.setdefault(labels[0], set()).add(entity.name)
    return sorts
