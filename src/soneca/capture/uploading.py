"""Importing into a server. The files are read where they are, so the server opens none."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from soneca.capture.claims import Claim
from soneca.capture.export import Entry
from soneca.capture.places import roots_of
from soneca.capture.source import Source
from soneca.host import project
from soneca.model.turn import Message
from soneca.store.cursors import Cursor

_LARGEST_REQUEST = 2 << 20  # Bytes; well under a server's default limit.

Added = dict[str, int]


class Upload:
    """A destination of an import. It keeps no cursor: the server recognises what it already has."""

    def __init__(
        self, store: Callable[[list[Any], list[Claim]], Added], replay: Callable[[list[Entry]], Added]
    ) -> None:
        self._store = store
        self._replay = replay

    def cursor(self, file: Path) -> Cursor:
        return Cursor()

    def roots(self) -> list[Path]:
        here = project.find(Path.cwd())
        return roots_of(here) if here else [Path.cwd()]

    def keep(self, source: Source, batch: Sequence[Any], is_export: bool) -> Counter[str]:
        # The server cannot be asked which keys it has, so a turn goes under the one that it always had.
        if former := source.take_former_keys():
            batch = [_under(former, each) for each in batch]
        claims = [each for each in batch if isinstance(each, Claim)]
        return self._send([each for each in batch if not isinstance(each, Claim)], claims, is_export)

    def _send(self, batch: list[Any], claims: list[Claim], is_export: bool) -> Counter[str]:
        if len(batch) > 1 and _size_of(batch) > _LARGEST_REQUEST:
            half = len(batch) // 2
            return self._send(batch[:half], claims, is_export) + self._send(batch[half:], claims, is_export)
        if is_export:
            return Counter(self._replay(batch))
        keys = {getattr(payload, "key", None) for payload in batch}
        return Counter(self._store(batch, [claim for claim in claims if claim.turn in keys]))


def _under(keys: dict[str, str], captured: Any) -> Any:
    if isinstance(captured, Claim):
        return replace(captured, turn=keys.get(captured.turn, captured.turn))
    if isinstance(captured, Message) and (key := keys.get(captured.key)):
        return msgspec.structs.replace(
            captured, key=key, id=key if captured.id == captured.key else captured.id
        )
    return captured


def _size_of(batch: list[Any]) -> int:
    return len(str(msgspec.to_builtins(batch)))
