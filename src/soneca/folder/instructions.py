"""The block of promoted rules in CLAUDE.md and AGENTS.md. Every byte outside it stays as it is."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from soneca.folder.consolidated import may_be_written
from soneca.folder.layout import Folder
from soneca.folder.legibility import TYPED
from soneca.folder.markdown import ID, one_line, unwrapped
from soneca.folder.wording import plain
from soneca.host.files import read_bounded, text_of, write_atomic
from soneca.host.locale import tr
from soneca.host.saving import encoding_of, newline_of
from soneca.language.tokens import count_tokens
from soneca.model.item import Item, Kind, Status
from soneca.model.turn import Origin
from soneca.store import items, surveys, tombstones
from soneca.store.transaction import Tx

START, END = "<!-- soneca:regras -->", "<!-- /soneca:regras -->"
# A mention of the marker within a sentence opens nothing.
_START = re.compile(r"(?im)(?:^|(?<=\r))[ \t]{0,3}<!--\s*+soneca: ?regras\s*+-->")
_END = re.compile(r"(?i)<!--\s*+/ ?soneca: ?regras\s*+-->")
_HEADING = "## Regras aprendidas (Soneca)"
# Some clients read one file only when the other is missing, so a new file has to point to the old one.
FILES = {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Leia também CLAUDE.md.\n"}
# What is left of a file that was made for the block. "@AGENTS.md" is not here: people write that too.
_ONLY_OURS = (b"", FILES["AGENTS.md"].encode())

_Change = Callable[[Tx, list[str]], list[str]]  # from the block's lines to those that it should have


def update(folder: Folder, budget: int) -> None:
    with folder.access.read() as tx:
        rules = sorted(
            filter(_is_vouched_for, surveys.held(tx, [Kind.RULE])), key=lambda r: (-r.salience, r.id)
        )
    _rewrite(folder, lambda tx, old: _lines(tx, old, rules, budget), create=bool(rules))


def drop_retired(folder: Folder) -> None:
    """Take out the rules that no longer hold, and add nothing. Only a person can have retired one."""

    def standing(tx: Tx, old: list[str]) -> list[str]:
        known = items.by_ids(tx, (found[1] for line in old if (found := ID.search(line))))
        gone = {id for id, item in known.items() if item.status is Status.DEPRECATED}
        return [line for line in old if not gone.intersection(id for id, _ in ID.findall(line))]

    _rewrite(folder, standing, create=False)


def _rewrite(folder: Folder, change: _Change, *, create: bool) -> None:
    root, checkout = folder.access.project.root, folder.access.project.checkout
    if folder.read_only or (checkout and checkout.is_merging()):
        return
    present = [name for name in FILES if os.path.lexists(root / name)]
    for name in FILES if create else present:
        path = Path(os.path.realpath(root / name))
        if not (
            path.is_relative_to(root)
            and path.suffix.lower() == ".md"
            and (path.is_file() or name not in present)
        ):
            folder.complain(
                f"../{name}",
                tr(
                    "it leads out of the project, or is no file",
                    "leva para fora do projeto, ou não é um arquivo",
                ),
            )
            continue
        try:
            old = read_bounded(path, TYPED.size) if name in present else None
            new = _with_block(
                folder, name, FILES[name].encode() * bool(present) if old is None else old, change
            )
            if new is None or new == old:
                continue
            if new in _ONLY_OURS and not any((root / other).is_symlink() for other in FILES):
                path.unlink(missing_ok=True)
            else:
                write_atomic(path, new)
        except (OSError, UnicodeError) as error:
            folder.complain(f"../{name}", getattr(error, "strerror", None) or str(error))


def _is_vouched_for(rule: Item) -> bool:
    by_person = rule.origin is Origin.TYPED or bool(rule.details.get("reviewed"))
    return may_be_written(rule) and rule.status is Status.VALIDATED and by_person and not rule.archived


def _with_block(folder: Folder, name: str, data: bytes, change: _Change) -> bytes | None:
    mark, encoding = encoding_of(data)
    # Either way, a byte that is no text comes back as it was.
    errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
    text = data[len(mark) :].decode(encoding, errors)
    before, *opened = _START.split(text, 2)
    inside, *closed = _END.split(opened[0], 1) if opened else ("", "")
    if len(opened) > 1 or not closed:
        reason = tr("the block's markers do not pair", "os marcadores do bloco não formam par")
        folder.complain(f"../{name}", reason)
        return None
    if not folder.is_legible(f"../{name}", text_of(data)):
        return None
    listed = unwrapped(text_of(inside.encode(errors=errors)))
    old = [line for line in listed if plain(line) not in ("", plain(_HEADING))]
    with folder.access.read() as tx:
        lines = change(tx, old)
    if lines == old:
        return data
    after, gap = closed[0], newline_of(text)
    if lines:
        block = gap.join([START, _HEADING, *lines, END]).encode(encoding, "replace").decode(encoding)
        text = before + block + after if opened else text + gap * bool(text) + block + gap
    elif after in (gap, ""):  # The line breaks that came with the block go with it.
        text = before.removesuffix(gap)
    else:
        text = before + after
    return mark + text.encode(encoding, errors)


def _lines(tx: Tx, old: list[str], rules: list[Item], budget: int) -> list[str]:
    """Lines that a person or a teammate's memory put in the block stay, unless their rule was retired."""
    wanted = {rule.id: f"- {_unmarked(rule.text)} <!-- id:{rule.id} -->" for rule in rules}
    ids = {line: found[1] for line in old if (found := ID.search(line))}
    known = items.by_ids(tx, ids.values())
    # An item's words never change, so a line that differs is as a person or a formatter wants it.
    wanted |= {id: line for line, id in ids.items() if id in wanted}

    def stays(line: str) -> bool:
        if line not in ids:
            return True
        if item := known.get(ids[line]):
            return (
                item.status is Status.VALIDATED
                and item.id not in wanted
                and bool(item.details.get("offered_as_rule"))
            )
        return not tombstones.buried(tx, ID.sub("", line).strip("- "), ids[line])

    lines = list(filter(stays, old))
    room = budget - count_tokens("\n".join([START, _HEADING, *lines, END]))
    for line in wanted.values():
        if (cost := count_tokens(line) + 1) <= room:
            lines.append(line)
            room -= cost
    return sorted(lines, key=lambda line: ID.findall(line)[:1])


def _unmarked(text: str) -> str:
    """Markers are found by their bytes, so a backslash before one would not disarm it."""
    return one_line(text.replace("<!--", "&lt;!--"))
