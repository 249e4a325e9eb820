"""The searches behind a pack, and the sifting of their hits."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from soneca.context import relevance
from soneca.context.found import Found, resolve
from soneca.context.signals import Signals, gist, says
from soneca.context.weights import Meaning
from soneca.host.locale import tr
from soneca.language.dates import find_dates
from soneca.language.terms import terms
from soneca.model.item import Kind
from soneca.model.pack import LeftOut
from soneca.model.search import Hit, Query
from soneca.model.turn import Message
from soneca.recall.related import hit_of_item
from soneca.recall.search import search
from soneca.store import items
from soneca.store.access import Access
from soneca.store.transaction import Tx

HITS = 12

_SHARE_OF_BEST = 0.2
_ELLIPTICAL = 3  # terms
_CLEARLY_HELPS, _OF_THAT_TIME = 0.3, 0.15
_CORRECTIONS_TRIED = 10
_NAMED_IN_SILENCE = 3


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
        if signals["recalls"] and (then := self._at_the_time(prompt)):
            return then
        if says("asks_where_we_stand", prompt) and len(set(terms(prompt))) <= _ELLIPTICAL:
            return Finds()
        hits = search(
            self.access, Query(text=prompt, limit=HITS, history=True, keywords_only=self.keywords_only)
        )
        unseen = [hit for hit in hits if hit.key not in self.in_sight]
        chance = relevance.chance_of_helping(prompt, signals, unseen, meaning)
        if chance < relevance.bar(unseen):
            reason = tr(f"unlikely to help ({chance:.0%})", f"dificilmente ajuda ({chance:.0%})")
            return Finds(chance, left_out=[LeftOut(hit.id, reason) for hit in unseen[:_NAMED_IN_SILENCE]])
        floor = _SHARE_OF_BEST * unseen[0].score
        if len(hits) == HITS and hits[-1].score >= floor:
            hits += self._corrections(prompt, hits)
        return self._sift(chance, hits, floor)

    def for_last_exchange(self, prompt: str, before: Sequence[Message]) -> Finds | None:
        """A bare "why?" or "that is wrong" names no subject: it is in the turns before."""
        if len(set(terms(prompt))) > _ELLIPTICAL:
            return None
        text = "\n".join([*(gist(turn.text)[:300] for turn in before[-2:]), prompt])
        hits = search(self.access, Query(text=text, only="items", history=True, keywords_only=True))
        return self._sift(hits[0].score, hits, _CLEARLY_HELPS) if hits else None

    def _at_the_time(self, prompt: str) -> Finds | None:
        """Whoever asks about a day wants what was said on it, however few words that shares with them."""
        periods = [date for date in find_dates(prompt, self.tx.now, past=True) if date.bound is None]
        if not periods:
            return None
        since, until = periods[0].since, periods[0].until
        query = Query(
            text=prompt, limit=HITS, since=since, until=until, history=True, keywords_only=self.keywords_only
        )
        hits = [hit for hit in search(self.access, query) if hit.key not in self.in_sight]
        return self._sift(hits[0].score, hits, 0.0) if hits and hits[0].score >= _OF_THAT_TIME else None

    def _corrections(self, prompt: str, hits: Sequence[Hit]) -> list[Hit]:
        """More is relevant than one search returns, and the newest corrections must not be among the rest."""
        said = set(terms(prompt))
        enough = max(1, min(len(said.intersection(terms(hit.text))) for hit in hits) - 1)
        newest = items.where(self.tx, kinds=[Kind.CORRECTION], limit=_CORRECTIONS_TRIED)
        fitting = (
            item for item in newest if len(said.intersection(terms(item.text))) >= max(enough, len(said) / 3)
        )
        return [hit_of_item(item, hits[-1].score, hits[-1].signals) for item in fitting]

    def _sift(self, chance: float, hits: Sequence[Hit], floor: float) -> Finds:
        left_out = [
            LeftOut(hit.id, tr("it is among the recent turns", "está entre os turnos recentes"))
            if hit.key in self.in_sight
            else LeftOut(hit.id, tr("far below the best match", "muito abaixo do melhor resultado"))
            for hit in hits
            if hit.key in self.in_sight or hit.score < floor
        ]
        bearing = [hit for hit in hits if hit.key not in self.in_sight and hit.score >= floor]
        return Finds(chance, resolve(self.tx, bearing), left_out)
