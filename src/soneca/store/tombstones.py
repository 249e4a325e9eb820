"""What an erasure leaves behind, so that nothing brings the erased back: ids, and salted hashes.

An erasure leaves a tombstone: the ids of the emptied events, and salted hashes. It is a note in the log, so
it outlives a rebuild and travels with an export. It binds only what was said before the erasure.
"""

from datetime import datetime
from functools import cached_property

import msgspec
from sqlalchemy import select

from soneca.language.topics import Phrase, Topic
from soneca.model.event import Event, Noted, Payload
from soneca.model.turn import Message, Origin, ToolCall, key_of
from soneca.store import items, schema
from soneca.store.schema import micros, notes
from soneca.store.scrubbing import PRIVACY_NOTES, Scrubber
from soneca.store.transaction import Tx

ERASED = PRIVACY_NOTES + "erased/"
_DISTINCTIVE = 40  # characters


class Tombstone(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    id: str
    at: datetime
    salt: str
    phrases: frozenset[Phrase] = frozenset()  # the topic
    wordings: frozenset[str] = frozenset()  # of the turns and items, in case they return under other ids
    sessions: frozenset[str] = frozenset()
    everything: bool = False
    items: frozenset[str] = frozenset()  # ids and keys, for the other memories that hold them
    turns: frozenset[str] = frozenset()
    taken_back: bool = False  # by its author, with no right over others: no turn goes but those named

    @property
    def note(self) -> Noted:
        return Noted(name_from(self.at) + self.id, msgspec.to_builtins(self))

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(Topic(self.phrases, self.salt), self.salt)

    def let_through(self, event: Event, payload: Payload, *, live: bool) -> Payload | None:
        """What is left of a payload. A `live` turn is held back only if it repeats an erased one."""
        is_later = time_of(event, payload) >= self.at
        if isinstance(payload, Noted) and payload.name.startswith(ERASED):
            return payload
        if isinstance(payload, Message) and (not is_later or may_be_older(payload)):
            wordings = wording(self.salt, payload.text), wording(self.salt, payload.text, payload.at)
            if not self.wordings.isdisjoint(wordings):
                return None
        if live or is_later:
            return payload
        if self.everything or (
            isinstance(payload, Message | ToolCall) and key_of(self.salt, payload.session) in self.sessions
        ):
            return None
        return self._scrubber.payload(payload)

    def covers(self, text: str, *, by_topic: bool) -> bool:
        return wording(self.salt, text) in self.wordings or (by_topic and self._scrubber.topic.is_in(text))


def name_from(moment: datetime) -> str:
    """Return a note name's prefix. Names sort by time, so a new turn skips the old erasures."""
    return f"{ERASED}{max(0, micros(moment)):020}"


def time_of(event: Event, payload: Payload) -> datetime:
    return payload.at if isinstance(payload, Message | ToolCall) else event.at


def may_be_older(payload: Payload | None) -> bool:
    """Whether a turn may be older than its date. A file's date is renewed by a copy or a download."""
    return isinstance(payload, Message) and payload.origin is Origin.FILE


def wording(salt: str, text: str, at: datetime | None = None) -> str:
    """Hash a text. With `at`, a short one such as "ok" matches only that one turn."""
    moment = str(micros(at)) if at and len(text) < _DISTINCTIVE else ""
    return key_of(salt, items.fingerprint(text), moment)


def decode(stored: bytes) -> Tombstone:
    return msgspec.json.decode(stored, type=Tombstone)


def stands(tx: Tx, space: int, tombstone: Tombstone) -> bool:
    query = select(notes.c.name).filter_by(space=space, name=tombstone.note.name)
    return tx.connection.scalar(query) is not None


def buried(tx: Tx, text: str, id: str | None = None) -> bool:
    """Whether a line of a file is something erased: by its id, by its wording, or from git by its topic."""
    if id and not items.by_ids(tx, [id]):
        about = select(schema.events.c.seq).where(
            schema.events.c.space.in_(tx.spaces), schema.events.c.subject == id
        )
        if tx.connection.scalar(about.limit(1)) is not None:
            return True
    query = select(notes.c.value).where(
        notes.c.space.in_(tx.spaces), notes.c.name.between(ERASED, ERASED + "~")
    )
    by_topic = tx.origin is Origin.GIT
    return any(decode(value).covers(text, by_topic=by_topic) for value in tx.connection.scalars(query).all())
