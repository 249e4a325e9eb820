"""What the log does not take: the erased, the paused, and excluded sessions and paths."""

import re
from collections.abc import Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path

import msgspec

from soneca.language.topics import Topic
from soneca.model.event import Event, Noted, Payload
from soneca.model.turn import Message, ToolCall, ToolResult
from soneca.store import events, notes, tombstones
from soneca.store.scrubbing import PRIVACY_NOTES
from soneca.store.transaction import Tx

RULES = PRIVACY_NOTES + "rules"
_NOTES = "SELECT space, name, value FROM notes WHERE space IN (?, ?) AND name BETWEEN ? AND ?"
_BETWEEN_ARGUMENTS = re.compile(r"""[\s"'=<>|;&()]+""")
_DEEPEST = 40


class Rules(msgspec.Struct, frozen=True, omit_defaults=True):
    #: Ended pauses are kept, since a transcript that is read later holds what was said during them.
    pauses: tuple[tuple[datetime, datetime | None], ...] = ()
    paths: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()

    @property
    def is_paused(self) -> bool:
        return bool(self.pauses) and self.pauses[-1][1] is None

    @property
    def note(self) -> Noted:
        return Noted(RULES, msgspec.to_builtins(self))

    def mentions(self, topic: Topic) -> bool:
        return any(map(topic.is_in, (*self.paths, *self.sessions)))

    def excludes(self, captured: Message | ToolCall) -> bool:
        return captured.session in self.sessions or any(
            start <= captured.at and (end is None or captured.at < end) for start, end in self.pauses
        )


def rules_of(tx: Tx, *, personal: bool) -> Rules:
    return msgspec.convert(notes.get(tx, RULES, personal=personal) or {}, Rules)


class Screen:
    """Filters one batch of events for erasures, pauses and exclusions. New items cost no query."""

    def __init__(self, tx: Tx, space: int, offered: Sequence[Event], *, live: bool) -> None:
        self._tx, self._live = tx, live
        self._rules: list[Rules] = []
        self._tombstones: list[tombstones.Tombstone] = []
        self._calls: set[str] = set()
        earliest = min((tombstones.time_of(e, e.payload) for e in offered if e.payload), default=tx.now)
        if earliest < tx.now or any(isinstance(e.payload, Message | ToolCall | ToolResult) for e in offered):
            is_doubtful = any(tombstones.may_be_older(event.payload) for event in offered)
            first = tombstones.ERASED if is_doubtful else tombstones.name_from(earliest)
            for where, name, value in tx.sql(_NOTES, space, tx.personal, first, RULES):
                if name == RULES:
                    self._rules.append(msgspec.json.decode(value, type=Rules))
                elif where == space and name.startswith(tombstones.ERASED):
                    self._tombstones.append(tombstones.decode(value))
        self._paths = [pattern for rules in self._rules for pattern in rules.paths]
        self._is_all_excluded = bool(
            self._paths and tx.root and _is_under(tx.root.as_posix(), self._absolute_patterns())
        )

    def apply(self, event: Event, payload: Payload) -> Payload | None:
        if not (self._rules or self._tombstones):
            return payload
        left: Payload | None = None if self._excludes(payload) else payload
        for tombstone in self._tombstones:
            left = left and tombstone.let_through(event, left, live=self._live)
        if isinstance(left, ToolCall):
            self._calls.add(left.key)
        return left

    def _excludes(self, payload: Payload) -> bool:
        if isinstance(payload, ToolResult):  # It has no time or session, and follows its call.
            return payload.call not in self._calls and not events.with_ids(self._tx, [payload.call])
        if not isinstance(payload, Message | ToolCall):
            return False
        if self._is_all_excluded or any(rules.excludes(payload) for rules in self._rules):
            return True
        if not (self._paths and isinstance(payload, ToolCall)):
            return False
        touched = *payload.read, *payload.changed, *_BETWEEN_ARGUMENTS.split(payload.command)
        root = self._tx.root or Path()
        return any(
            _is_under(path, self._paths) or _is_under((root / path).as_posix(), self._absolute_patterns())
            for path in filter(None, touched)
        )

    def _absolute_patterns(self) -> list[str]:
        return [pattern for pattern in self._paths if Path(pattern).is_absolute()]


def _is_under(path: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern fits the path or a folder on its way. A relative one may start at any depth."""
    steps = path.replace("\\", "/").lower().split("/")[:_DEEPEST]
    folders = list(accumulate(steps, lambda folder, step: f"{folder}/{step}"))
    return any(
        fnmatchcase(folder, pattern) or fnmatchcase(folder, f"*/{pattern}")
        for pattern in map(str.lower, patterns)
        for folder in folders
    )
