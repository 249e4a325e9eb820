"""What a model has without being told: its own session, and its instruction files."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from soneca.language.terms import fold
from soneca.model.item import EPISODIC, Item, Kind
from soneca.store import items, spaces, turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_TURNS = 500
_ITEMS = 2000
_STATEMENTS = [kind for kind in Kind if kind not in EPISODIC]
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?;:])\s|<!--|-->")
#: A shorter text must be a whole sentence: "use npm" is part of "never use npm".
_FOUND_ANYWHERE = 6  # words


def held(access: Access, session: str | None, since: datetime | None, instructions: str) -> set[str]:
    """Ids of items, and ids and keys of turns. A compaction at `since` took away what was said before."""
    with access.read() as tx:
        ids = set(_in_instructions(access, tx, instructions)) if instructions.strip() else set()
        if session:
            said = [t for t in turns.of_session(tx, session, last=_TURNS) if since is None or t.at >= since]
            ids.update(name for turn in said for name in (turn.id, turn.key))
            ids.update(items.learned_in(tx, session, since) if said else ())
    return ids


def _in_instructions(access: Access, tx: Tx, instructions: str) -> Iterable[str]:
    """Only the items that changed since the last prompt are read again."""
    now = {space: spaces.get(tx, space) for space in tx.spaces}
    stamp = instructions, [space.generation for space in now.values()]
    key = __name__, tx.spaces, access.agent, access.project.root
    old_stamp, heads, ids = access.database.caches.get(key, (None, {}, frozenset()))
    if old_stamp == stamp:
        unread = [item for space in now for item in items.changed_after(tx, space, heads[space])]
    else:
        unread, ids = items.where(tx, kinds=_STATEMENTS, limit=_ITEMS), frozenset()
    ids |= {item.id for item in unread if _is_written(item, instructions)}
    access.database.caches[key] = stamp, {id: space.head for id, space in now.items()}, ids
    return frozenset(ids)


def _is_written(item: Item, instructions: str) -> bool:
    whole, sentences = _read(instructions)
    words = _words(item.text)
    if words in sentences:
        return True
    return words.count(" ") + 1 >= _FOUND_ANYWHERE and f" {words} " in whole


@lru_cache(8)
def _read(instructions: str) -> tuple[str, frozenset[str]]:
    pieces = [*_SENTENCE_END.split(instructions), *instructions.splitlines()]
    return f" {_words(instructions)} ", frozenset(filter(None, map(_words, pieces)))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(fold(text)))
