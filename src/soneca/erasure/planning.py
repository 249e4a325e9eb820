"""Deciding what an erasure removes from a memory. Nothing is written here.

Turns, tool calls and items go whole. What was derived from them, such as a summary, a reason or a note, loses only
the sentences that name the topic or quote them.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace as changed

from msgspec.structs import replace

from soneca.erasure.request import Request, inside
from soneca.knowledge.reflective.anonymity import People
from soneca.language.terms import STOP_WORDS
from soneca.language.topics import Phrase, Topic, phrases_for, sentences_of, words_of
from soneca.model.event import Cited, ItemAdded, Linked, Noted, Payload
from soneca.model.item import Item, Kind, Span
from soneca.model.turn import Message, ToolCall, ToolResult
from soneca.store import events, tombstones
from soneca.store.events import Logged
from soneca.store.scrubbing import DIGESTS, PRIVACY_NOTES, Scrubber
from soneca.store.transaction import Tx

Place = tuple[int, int]

_UNMISTAKABLE = 8  # letters, from which a topic is also sought inside longer words
_QUOTE_WORDS, _FEWEST_QUOTE_WORDS = 7, 4
_QUOTED_SENTENCES, _MOST_QUOTED_TURNS = 6, 1000
_SHORTEST_TELLING_WORD = 3


class Plan:
    """`changes` has, by space and position in its log, what is left of each payload that is touched."""

    def __init__(self, tx: Tx, spaces: tuple[int, ...], request: Request) -> None:
        self.spaces = spaces
        self.salt = os.urandom(16).hex()
        self.changes: dict[Place, Payload | None] = {}
        self.turns: dict[str, Message] = {}
        self.calls: dict[str, ToolCall] = {}
        self.items: dict[str, Item] = {}
        self.all_turns = 0
        self.vocabulary: set[str] = set()
        self.closed_sessions: set[str] = set()  # whose name goes
        #: By session, the words that only its erased turns had.
        self.orphans: dict[str, set[Phrase]] = {}
        self.quotes: set[Phrase] = set()
        self._tx, self._request = inside(tx, spaces[0]), request
        self._said: list[tuple[Place, Message | ToolCall]] = []
        self._derived: list[Logged] = []
        self._held: dict[str, Item] = {}
        self._name_notes: set[str] = set()

        self._read()
        self.topic = Topic(self._phrases())
        self._scrubber = Scrubber(self.topic, self.salt)
        self._choose_turns()
        self._choose_items()
        if self.changes or self.items:
            self._find_traces()
        self._trim_the_rest()

    def _read(self) -> None:
        chunks: set[str] = set()
        for page in (page for space in self.spaces for page in events.pages(self._tx, space)):
            for entry in page:
                payload = entry.event.payload
                if isinstance(payload, Message | ToolCall):
                    self._said.append(((entry.space, entry.seq), payload))
                elif payload is not None:
                    self._derived.append(entry)
                if isinstance(payload, ItemAdded):
                    self._held[payload.item.id] = payload.item
                elif isinstance(payload, Cited) and (item := self._held.get(entry.event.subject or "")):
                    self._held[item.id] = changed(item, spans=item.spans + payload.spans)
                if self._request.topics:
                    chunks.update(_words_in(payload).split())
        self.vocabulary = set(words_of(" ".join(chunks)))
        self.all_turns = sum(isinstance(payload, Message) for _, payload in self._said)

    def _phrases(self) -> set[Phrase]:
        phrases = self._request.phrases
        long = [phrase[0] for phrase in phrases if len(phrase) == 1 and len(phrase[0]) >= _UNMISTAKABLE]
        phrases |= {(word,) for part in long for word in self.vocabulary if part in word}
        people = People(self._tx)
        for stand_in, notes in filter(None, map(people.known_as, self._request.topics)):
            phrases |= phrases_for(stand_in)
            self._name_notes.update(notes)
        return phrases

    def _choose_turns(self) -> None:
        request = self._request
        named = (self._held[id] for id in request.item_ids & self._held.keys())
        keys = request.turn_keys | {span.turn for item in named for span in item.spans}
        for place, said in self._said:
            is_closed = request.everything or said.session == request.session
            left = None if is_closed or said.key in keys else self._scrubber.payload(said)
            if left is not said and left != said:
                self.changes[place] = left
            if left is None and isinstance(said, Message):
                self.turns[said.key] = said
            elif left is None and isinstance(said, ToolCall):
                self.calls[said.key] = said
            if is_closed or self._scrubber.name(said.session) != said.session:
                self.closed_sessions.add(said.session)

    def _choose_items(self) -> None:
        request = self._request
        self.items = {id: item for id, item in self._held.items() if request.everything or self._goes(item)}
        # The lesson of a correction quotes both sides of it.
        sources = {
            link.source
            for entry in self._derived
            if isinstance(entry.event.payload, Linked)
            for link in entry.event.payload.links
            if link.target in self.items
        }
        for id, item in self._held.items():
            corrected = item.details.get("corrects")
            if item.kind is Kind.CORRECTION and corrected and (corrected in self.items or id in sources):
                self.items[id] = item

    def _goes(self, item: Item) -> bool:
        session = self._request.session
        if item.id in self._request.item_ids or (item.kind not in DIGESTS and self.topic.is_in(item.text)):
            return True
        if session is not None and item.session == session and (item.kind in DIGESTS or not item.spans):
            return True
        return bool(item.spans) and item.kind not in DIGESTS and all(map(self._is_meant, item.spans))

    def _is_meant(self, span: Span) -> bool:
        """A long turn may be erased for one sentence, and have taught something else in another."""
        turn = self.turns.get(span.turn)
        if turn is None:
            return False
        if turn.key in self._request.turn_keys or turn.session == self._request.session:
            return True
        return self.topic.is_in(turn.text[span.start : span.end]) or self.topic.is_in(turn.speaker or "")

    def _find_traces(self) -> None:
        """What only the erased said. Wherever else that stands, it is a copy."""
        if self._request.everything:
            return
        kept = [said for place, said in self._said if self.changes.get(place, said) is not None]
        survivors = [
            item for id, item in self._held.items() if id not in self.items and item.kind not in DIGESTS
        ]
        quotes = {
            words_of(item.text)[:_QUOTE_WORDS] for item in self.items.values() if item.kind not in DIGESTS
        }
        for turn in list(self.turns.values())[-_MOST_QUOTED_TURNS:]:
            quotes.update(_openings(turn.text))
        sought = Topic(quotes)
        texts = [*map(_words_in, kept), *(item.text for item in survivors)]
        self.quotes = set(sought.phrases).difference(*map(sought.found_in, texts))

        erased, still_said = defaultdict(list), defaultdict(list)
        for gone in (*self.turns.values(), *self.calls.values()):
            erased[gone.session].append(_words_in(gone))
        for item in self.items.values():
            if item.session and item.kind not in DIGESTS:
                erased[item.session].append(item.text)
        for session, text in zip((each.session for each in (*kept, *survivors)), texts, strict=True):
            if session in erased:
                still_said[session].append(text)
        for session, gone_texts in erased.items():
            words = _vocabulary(gone_texts) - _vocabulary(still_said[session]) - STOP_WORDS
            self.orphans[session] = {(word,) for word in words if len(word) >= _SHORTEST_TELLING_WORD}

    def _trim_the_rest(self) -> None:
        phrases = self.topic.phrases | self.quotes
        usual = Scrubber(Topic(phrases), self.salt, self._scrubber)
        for entry in self._derived:
            payload, subject = entry.event.payload, entry.event.subject or ""
            assert payload is not None
            left = None if subject in self.items or self._is_bound(payload) else usual.payload(payload)
            about = self._held.get(subject)
            if left and about and about.kind in DIGESTS and self.orphans.get(about.session or ""):
                left = Scrubber(Topic(self.orphans[about.session or ""]), self.salt, usual).payload(left)
            if left is None and isinstance(payload, ItemAdded):
                self.items[payload.item.id] = payload.item
            if (left := left and self._without_the_erased(left)) != payload:
                self.changes[entry.space, entry.seq] = left

    def _is_bound(self, payload: Payload) -> bool:
        """Whether it is part of something that goes."""
        if isinstance(payload, ToolResult):
            return payload.call in self.calls or self._request.everything
        if not isinstance(payload, Noted) or payload.name.startswith(tombstones.ERASED):
            return False
        about, session = payload.name.partition("/")[2], self._request.session
        if self._request.everything or payload.name in self._name_notes or about in self.items:
            return True
        made_in = payload.value.get("session") if isinstance(payload.value, dict) else None
        return (
            session is not None and session in (about, made_in) and not payload.name.startswith(PRIVACY_NOTES)
        )

    def _without_the_erased(self, payload: Payload) -> Payload:
        match payload:
            case ItemAdded():
                return replace(payload, item=changed(payload.item, spans=self._left_of(payload.item.spans)))
            case Cited():
                return Cited(self._left_of(payload.spans))
            case Linked():
                links = (
                    k for k in payload.links if not self._is_gone(k.source) and not self._is_gone(k.target)
                )
                nodes = (node for node in payload.nodes if not self._is_gone(node.id))
                return replace(payload, links=tuple(links), nodes=tuple(nodes))
        return payload

    def _left_of(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        return tuple(span for span in spans if span.turn not in self.turns)

    def _is_gone(self, id: str) -> bool:
        return id in self.items or (id.split(":")[1] if id.startswith("span:") else id) in self.turns

    def counters(self) -> Iterator[Noted]:
        """Notes that say how many of a session's turns were read. Left as they are, new turns would be skipped."""
        lost = Counter(turn.session for turn in self.turns.values())
        latest = {
            note.name: note.value for entry in self._derived if isinstance(note := entry.event.payload, Noted)
        }
        for name, value in latest.items():
            session = name.partition("/")[2]
            is_kept = not self._request.everything and session != self._request.session
            if type(value) is int and session in lost and is_kept:
                yield Noted(self._scrubber.note_name(name), max(0, value - lost[session]))


def _words_in(payload: Payload | None) -> str:
    match payload:
        case Message():
            return payload.text
        case ToolCall():
            return " ".join(
                (payload.command, *payload.read, *payload.changed, *(text for text, _ in payload.todos))
            )
        case ToolResult():
            return payload.error
        case ItemAdded():
            return payload.item.text
    return ""


def _openings(text: str) -> Iterator[Phrase]:
    """A copy is often clipped, so a sentence is known by how it starts."""
    sentences = [each for line in text.splitlines()[:_QUOTED_SENTENCES] for each in sentences_of(line)]
    for sentence in sentences[:_QUOTED_SENTENCES]:
        if len(words := words_of(sentence[:200])) >= _FEWEST_QUOTE_WORDS:
            yield words[:_QUOTE_WORDS]


def _vocabulary(texts: Iterable[str]) -> set[str]:
    return {word for chunk in set(" ".join(texts).split()) for word in words_of(chunk)}
