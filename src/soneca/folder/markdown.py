"""Markdown as people type it, cut into blocks; and stored text made safe to stand in it.

CommonMark parsers lose what is needed here: the raw lines, "•" as a bullet, and a line that is typed
straight under a list item as a block of its own.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from soneca.folder import wording
from soneca.host import accents

_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s++|(?=[^\W\d]))(.{0,1000}+)\s*$")
_BOLD_HEADING = re.compile(r"\*\*([^*:?]{1,60}):?\*\*:?\s*$|([^\W\d][\w ]{1,40}):\s*$")
_BULLET = re.compile(r"(\s*)(?:[-*+–—]|\d{1,3}[.)]|[•·▪◦‣●]\s?(?=\S)|[•·▪◦‣●])(?:\s+|$|(?<=[•·▪◦‣● ]))")
_DATED = re.compile(r"\\?\[(?:[ xX]\\?\]|\d)")  # or ticked
_RULE = re.compile(r"\s*(?:(?:[-*_]\s*){3,}|=+\s*)$")
_FENCE = re.compile(r"\s*(```|~~~)")
# Only its plain "key: value" lines are ever read, so YAML's aliases and nesting cost nothing.
_FRONT_MATTER = re.compile(
    r"\A\n*+(?:---[ \t]*\n(?=[\w-]+:)(?:(?:[\w-][\w -]*+:|[ \t]|- |# ).*\n|\n)*?(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*(?:\n|\Z)"
)
_FRONT_FIELD = re.compile(r"^([\w-][\w -]*+)[:=](.*(?:\n[ \t]*+- .*)*+)", re.MULTILINE)
# The protocol shows its templates in fences, and some agents copy the fence too.
_FENCED_FILE = re.compile(r"\A\s*+(`{3,}+)(?:markdown|md|jsonc?)? *\n((?:# |\{|//).*)\n\1\s*+\Z", re.DOTALL)
_FENCED_ENTRY = re.compile(r"(?im)^```(?:markdown|md|text)? *\n(\[agente?:.*\n(?:(?!```).*\n)*)``` *$")
# A signature as agents dress it: as a heading, in bold or code, or with a space in the name.
_DRESSED = re.compile(
    r"(?im)(?:^#{2,6} +)?(\*\*|__|[*`]|)(?<!\\)\[ *agente? *: *(\w[\w.@ -]{0,59})\]( *\[[^\]\n]{6,40}\])?\1"
)
# A terminal's colours, and what two joined files or a web page leave unseen at the start of a line.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|^[\ufeff\u200b\0]+", re.MULTILINE)
_ODD_SPACES = str.maketrans("\xa0\u202f\u2007\0", "    ")
# UTF-8 that was read in a code page and saved again, as Windows PowerShell does, shows in our own words.
_OWN_ACCENT = re.compile(r"(?:# (?:Sess|Decis|Padr)|> Mantido .{0,80} pr)([^\0-\x7f])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]")
# What would pass for one of the folder's own marks, even in a code span; or open a tag or load an image.
_MARK = rf"<!--|\*\(|_\((?={wording.REMARK})|\[\s*(?i:agente?)\s*:"
_ESCAPABLE = re.compile(rf"`(?:(?!{_MARK})[^`\n])+`|(?<!\\)(\\*)({_MARK}|<[A-Za-z/!?]|!\[|~~)")
_LONGEST_TITLE = 200
_OPENING = 2000  # characters

ID = re.compile(r"(?<!\\)<!--\s*id:\s*([a-z0-9]{8})\b([^<>]{0,400})-->", re.IGNORECASE)
FIELD = re.compile(r"[*_]{2}([^*\n]{1,40}?)(?:[:?][*_]{2}|[*_]{2}[:?])[ \t]*")
SIGNATURE = re.compile(r"(?<!\\)\[\s*agente?\s*:\s*([\w.@-]{1,60})\s*\]", re.IGNORECASE)


@dataclass
class Block:
    kind: Literal["heading", "bullet", "paragraph", "row", "aside", "front"]
    lines: list[str]  # without the bullet and its indentation
    raw: list[str] = field(default_factory=list)
    level: int = 0  # of a heading; a bullet's indentation
    adjoins: bool = False  # no blank line stands before it

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()

    @cached_property
    def has_id(self) -> bool:
        return bool(ID.search(self.lines[0]))


def blocks_in(text: str) -> list[Block]:
    text = _UNSEEN.sub("", repaired(text)).translate(_ODD_SPACES)
    text = textwrap.dedent("\n".join(map(accents.composed, text.split("\n"))))
    text = _DRESSED.sub(lambda found: f"[AGENTE:{'-'.join(found[2].split())}]{found[3] or ''}", text)
    text = _FENCED_ENTRY.sub(r"\n\1", unfenced(text))
    front = _FRONT_MATTER.match(text)
    blocks = [Block("front", [], front[0].strip("\n").split("\n"))] if front else []
    closer, blanks = "", 1
    for line in unwrapped(text[front.end() if front else 0 :]):
        last = blocks[-1] if blocks else None
        if last and closer:
            _extend(last, line, 0)
            closer = "" if closer in line else closer
        elif not line.strip():
            blanks += 1
        elif last and _continues(last, line, blanks):
            _extend(last, line, blanks)
            # Inside a bullet the indentation holds a fence, and stored text may never close its own.
            fence = _FENCE.match(line) if not line[0].isspace() else None
            closer, blanks = (fence[1] if fence and line.count(fence[1]) == 1 else ""), 0
        elif _RULE.match(line):
            if last and not blanks and last.kind == "paragraph" and _is_underlined(last, line):
                last.kind, last.level = "heading", 1 if "=" in line else 2
            blanks = 1
        else:
            blocks.append(_opened_by(line))
            blocks[-1].adjoins, blanks = not blanks, 0
            closer = _closer_of(line)
    return blocks


def fields_in(front: Block) -> Iterator[tuple[str, str]]:
    for name, value in _FRONT_FIELD.findall("\n".join(front.raw)):
        yield name, value.strip()


def unfenced(text: str) -> str:
    return _FENCED_FILE.sub(r"\2", text)


def repaired(text: str) -> str:
    """With "DecisÃµes" as "Decisões" again. The first such word decides, since a note may quote another."""
    first = _OWN_ACCENT.search(text, 0, _OPENING)
    return accents.repaired(text, accents.likeliest_misreading(text)) if first and first[1] in "Ã├" else text


def unwrapped(text: str) -> list[str]:
    """The lines, with each of Soneca's whole again. One runs from a bullet to its id."""
    lines: list[str] = []
    start = None  # of a list item that has no id yet
    for line in ID.sub(lambda found: " ".join(found[0].split()), text).split("\n"):
        if start is not None and not lines[-1].strip() and line.strip() and not ID.match(line.strip()):
            start = None
        if (bullet := _BULLET.match(line)) and (start is None or _is_next_item(lines[start], bullet)):
            start = len(lines)
        elif _HEADING.match(line) or _FENCE.match(line) or _DATED.match(line):
            start = None
        lines.append(line)
        if start is not None and ID.search(line):
            first, *rest = lines[start:]
            lines[start:] = [" ".join([first.rstrip(), *filter(None, map(str.strip, rest))])]
            start = None
    return lines


def escaped(text: str) -> str:
    """Stored text that cannot leave its list item: lines after the first are indented."""
    text = unicodedata.normalize("NFC", text)  # As the reader will, which may make a backtick.
    text = _CONTROLS.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n")).strip()
    text = _ESCAPABLE.sub(lambda found: f"{found[1] * 2}\\{found[2]}" if found[2] else found[0], text)
    return "\n".join(f"  {line}".rstrip() for line in text.split("\n"))[2:]


def unescaped(text: str) -> str:
    return _ESCAPABLE.sub(
        lambda found: "\\" * (len(found[1]) // 2) + found[2] if found[2] else found[0], text
    )


def one_line(text: str) -> str:
    return escaped(" ".join(text.split()))


def squashed(text: str) -> str:
    """What is left of a text whatever editor saved it."""
    return " ".join(_CONTROLS.sub(" ", unicodedata.normalize("NFC", text)).split())


def rows_of(header: Block, row: Block) -> Iterator[str]:
    """A table's row as "heading: value" pairs."""
    for name, value in zip(*(block.text.strip("|").split("|") for block in (header, row)), strict=False):
        if value.strip():
            yield f"{name.strip()}: {value.strip()}"


def _is_next_item(opening: str, bullet: re.Match[str]) -> bool:
    """Or else the wrap fell just before a dash."""
    outer = _BULLET.match(opening)
    is_inside = outer and len(bullet[1]) > len(outer[1]) and _DATED.match(opening, outer.end())
    return not is_inside or bool(_DATED.match(bullet.string, bullet.end()))


def _opened_by(line: str) -> Block:
    bare = line.strip()
    if heading := _HEADING.match(line):
        return Block(
            "heading", [re.sub(r"(?:^|\s)#+$", "", heading[2].strip()).strip("* ")], [line], len(heading[1])
        )
    if bullet := _BULLET.match(line):
        return Block("bullet", [line[bullet.end() :]], [line], len(bullet[1].expandtabs(4)))
    if (bold := _BOLD_HEADING.match(bare)) and wording.is_section(name := bold[1] or bold[2]):
        return Block("heading", [name], [line], 3)
    if bare.startswith((">", "<!--")):
        return Block("aside", [bare], [line])
    return Block("row" if bare.startswith("|") else "paragraph", [bare], [line])


def _closer_of(line: str) -> str:
    if line.lstrip().startswith("<!--") and "-->" not in line:
        return "-->"
    fence = _FENCE.match(line)
    return fence[1] if fence and line.count(fence[1]) == 1 else ""


def _continues(last: Block, line: str, blanks: int) -> bool:
    if last.kind == "aside":
        return not blanks and line.lstrip().startswith(">") and last.raw[0].lstrip().startswith(">")
    if last.kind not in ("bullet", "paragraph"):
        return False
    indent = len(wide := line.expandtabs(4)) - len(wide.lstrip())
    if last.kind == "bullet" and indent > last.level and not ID.search(line):
        return True
    if last.has_id or SIGNATURE.match(line.lstrip()):
        return False
    is_announced = last.kind == "paragraph" and last.lines[-1].endswith(":")
    if _FENCE.match(line) or (is_announced and _BULLET.match(line)):
        return True
    if wording.is_field(line[:40]) or wording.is_field(last.lines[0][:40]):
        return False
    if blanks or _RULE.match(line) or FIELD.match(line.lstrip()) or _opened_by(line).kind != "paragraph":
        return False
    return last.kind == "paragraph" or line.lstrip()[0].islower()


def _extend(block: Block, line: str, blanks: int) -> None:
    margin = block.level + 2 if block.kind == "bullet" else 0
    line = "  " + line[1:] if margin and line.startswith("\t") else line
    cut = min(margin, len(line) - len(line.lstrip(" ")))
    block.lines += [*[""] * blanks, line[cut:].rstrip()]
    block.raw += [*[""] * blanks, line]


def _is_underlined(block: Block, line: str) -> bool:
    """People also put "---" straight under a sentence, to part it from the next."""
    title, length = block.lines[0], len(line.strip())
    if len(block.lines) > 1 or len(title) > _LONGEST_TITLE:
        return False
    is_fitted = length > 3 and abs(length - len(title)) <= 2 and not title.endswith(".")
    is_named = wording.kind_under(title) and len(title.split()) <= 4
    return bool("=" in line or is_fitted or is_named or wording.is_section(title))
