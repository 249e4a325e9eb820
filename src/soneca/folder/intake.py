"""Turns one entry of a file into events, and recognises a text that an editor has saved again."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

from soneca.folder import markdown
from soneca.folder.entries import FileEntry
from soneca.folder.layout import Folder, digest
from soneca.folder.markdown import squashed
from soneca.host import clock
from soneca.host.environment import PERSON, SYSTEM
from soneca.host.locale import tr
from soneca.judges.findings import Draft
from soneca.knowledge import admission, changes
from soneca.model.item import Authority, Item, Kind, Span, Status
from soneca.model.turn import Message, Origin
from soneca.store import filters, items
from soneca.store.transaction import Tx

_LIST_MARK = re.compile(r"^[ \t]*+(?:[-*+•]|\d{1,3}[.)])[ \t]", re.MULTILINE)
_ESCAPE_OR_AUTOLINK = re.compile(r"\\([*_\[\]<>#+!|&~-])|<((?:https?://|[\w.+-]++@)[^\s<>]++)>")
_LONE_DASH = re.compile(r"(?<!\S)[-–—]++(?!\S)|-{3,}")
_PADDED = re.compile(r" ?([*|]) ?")  # A table's cells, and what a linter takes for emphasis.
_ALIKE = str.maketrans(
    {
        "“": '"',
        "”": '"',
        "‘": "'",
        "’": "'",
        "—": "--",
        "–": "--",
        "…": "...",
        "→": "->",
        "_": "*",
        "\u200b": "",
    }
)
_MOST_WRAPS, _LONGEST_WRAPPED = 60, 4000  # of one line; letters


def is_resaved(typed: str, stored: str) -> bool:
    return typed == stored or squashed(typed) == squashed(stored) or bare(typed) in _spellings(stored)


def hashes(texts: Iterable[str]) -> tuple[str, ...]:
    """What to keep of some texts, to know them again with `is_among`."""
    return tuple({digest(spelling) for text in texts for spelling in _spellings(text)})


def is_among(text: str, kept: set[str]) -> bool:
    return bool(kept) and digest(bare(text)) in kept


def _spellings(text: str) -> set[str]:
    """The `bare` forms that a text may come back in. A narrow encoding turns what it lacks into "?"."""
    text = unicodedata.normalize("NFC", text)
    narrow = (text.encode(name, "replace").decode(name) for name in ("cp1252", "latin-1", "ascii"))
    return set(map(bare, {text, *narrow}))


def bare(text: str) -> str:
    """Without what formatters and autocorrection change: wrapping, list marks, escapes, quotes and dashes."""
    text = _ESCAPE_OR_AUTOLINK.sub(r"\1\2", _LIST_MARK.sub("", text))
    text = squashed(_LONE_DASH.sub("-", text).translate(_ALIKE))
    return re.sub(r"\?+", "?", _PADDED.sub(r"\1", text))


def line_hash(line: str) -> str:
    """Blind to all but letters and digits."""
    return _hash(_letters(line) or line.strip())


def line_hashes(text: str) -> tuple[str, ...]:
    """Of each line, and of each paragraph, whose lines a formatter may join."""
    paragraphs = (part for part in text.split("\n\n") if "\n" in part and not part.startswith("#"))
    return tuple(dict.fromkeys(map(line_hash, (*text.split("\n"), *paragraphs))))


def typed_lines(text: str, drawn: set[str]) -> Iterator[str]:
    """What is new in a note that Soneca drew, under the sections that give it meaning."""
    lines = text.split("\n")
    letters = list(map(_letters, lines))
    position = 0
    while position < len(lines):
        line, taken = lines[position], 1
        if line.strip() in ("", "---") or markdown.is_section(line.lstrip("# ")):
            yield line
        elif not letters[position]:
            yield "" if line_hash(line) in drawn else line.removeprefix(">")
        elif wrapped := _drawn_from(letters[position : position + _MOST_WRAPS], drawn):
            taken = wrapped
            yield ""
        else:
            yield line.removeprefix(">")
        position += taken


def _drawn_from(letters: list[str], drawn: set[str]) -> int:
    """How many of these lines make one that was drawn, if any do."""
    for count, joined in enumerate(accumulate(letters), 1):
        if count > 1 and len(joined) > _LONGEST_WRAPPED:
            break
        if _hash(joined) in drawn:
            return count
    return 0


def _letters(line: str) -> str:
    legible = squashed(line).casefold().encode("cp1252", "ignore").decode("cp1252")
    return "".join(filter(str.isalnum, legible))


def _hash(text: str) -> str:
    return digest(text)[:8]


_SALIENCE = {Authority.PERSON: 0.7, Authority.AGENT: 0.5}


def is_allowed(folder: Folder, name: str, agent: str | None) -> bool:
    if agent is None or folder.may_write(agent):
        return True
    reason = tr(
        f"what {agent} signed was not read, since it has no right to write",
        f"o que {agent} assinou não foi lido, pois ele não tem o direito de escrever",
    )
    folder.complain(name, reason, unusable=False)
    return False


def says(entry: FileEntry, item: Item) -> bool:
    """Whether the line is still the item's text."""
    return is_resaved(entry.text, item.text)


def add(
    tx: Tx, entry: FileEntry, name: str, *, replaces: Item | None = None, turn: Message | None = None
) -> bool:
    """Something that was typed, reconciled as any statement is. False if no current item has its words."""
    if filters.is_erased(tx, entry.text):
        return True
    draft = _draft(tx, entry)
    if replaces:
        draft = replace(draft, kind=_no_rule(replaces.kind), at=max(tx.now, replaces.valid_from))
        draft = replace(draft, salience=entry.salience or replaces.salience)
    if turn:
        draft = replace(draft, spans=(Span(turn.key, 0, len(turn.text)),), session=turn.session)
    admitted = admission.admit(
        tx, draft, supersedes=replaces, reason=_written_in(tx, name), author=_author(entry)
    )
    if admitted and entry.checked and admitted.item.kind is Kind.TASK and not turn:
        tick(tx, admitted.item, name)
    return bool(admitted and admitted.created and admitted.item.status is not Status.DEPRECATED)


def recover(tx: Tx, entry: FileEntry, name: str, *, branch: str | None = None) -> bool:
    """A line that another memory wrote. It keeps its id, and says itself what it replaces."""
    if entry.id is None or filters.is_erased(tx, entry.text, entry.id):
        return False
    draft = replace(_draft(tx, entry), branch=branch)
    if entry.status is Status.PROPOSED:
        draft = replace(draft, authority=Authority.AGENT)
    if entry.replaces:
        draft = replace(draft, details={**draft.details, "replaces": list(entry.replaces)})
    admission.insert(
        tx, draft, _written_in(tx, name), id=entry.id, status=entry.status, author=_author(entry)
    )
    return True


def tick(tx: Tx, task: Item, name: str) -> None:
    changes.retire(tx, task, tr(f"ticked in {name}", f"marcada como feita em {name}"), done=True)


def _draft(tx: Tx, entry: FileEntry) -> Draft:
    authority = Authority.PERSON if entry.agent in (None, PERSON) else Authority.AGENT
    details: dict[str, Any] = {"section": entry.section} if entry.section else {}
    if entry.kind is Kind.RULE:
        details["offered_as_rule"] = True
    # A date with no hour must not put today's line before what was said earlier today.
    is_past = entry.at is not None and entry.at < tx.now and clock.day(entry.at) != clock.day(tx.now)
    return Draft(
        kind=_no_rule(entry.kind or Kind.FACT),
        text=entry.text,
        authority=authority,
        origin=tx.origin,
        at=entry.at if entry.at and is_past else tx.now,
        salience=_SALIENCE[authority] if entry.salience is None else entry.salience,
        details=details,
    )


def _no_rule(kind: Kind) -> Kind:
    """Anyone may have written the file, so nothing in it is a rule before a review."""
    return Kind.PATTERN if kind is Kind.RULE else kind


def _author(entry: FileEntry) -> str:
    return "unknown" if entry.agent == SYSTEM else entry.agent or PERSON


def _written_in(tx: Tx, name: str) -> str:
    if tx.origin is Origin.GIT:
        return tr(f"arrived by git in {name}", f"chegou pelo git em {name}")
    return tr(f"written in {name}", f"escrito em {name}")


def is_known(tx: Tx, entry: FileEntry) -> bool:
    """Whether any item, retired or not, has these words."""
    return bool(items.worded_as(tx, entry.text))
