"""Markdown notes, a turn for each section; and Claude Code's memory files, each of which makes one claim."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soneca.capture import claude_code, limits
from soneca.capture.fields import first_of, normalize_fields, table_of, text_of
from soneca.capture.messages import Claim, build_message
from soneca.capture.source import DateReader, SourceFile
from soneca.host.files import compose_accents
from soneca.language.secrets import redact
from soneca.language.terms import STOP_WORDS, fold
from soneca.model.item import Kind
from soneca.model.turn import Message, Origin, Role

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LONGEST_FRONT_MATTER = 1 << 16
_SNIFFED = 8000
_LONGEST_TURN = 2000
_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
_DATE_FIELDS = ("date", "created", "createdat", "data", "criadoem")
_MEMORY_KINDS = {"user": Kind.FACT, "feedback": Kind.PREFERENCE, "project": Kind.FACT, "reference": Kind.FACT}
_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*\n|#[^\n]*\n)*+\w[\w -]*:.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_NOT_A_NOTE = re.compile(r"\s*(?:\{(?![{%#])|\[\s*(?:\{|\]\s*\Z)|#!|PK\x03|SQLite format)")
_FIELD = re.compile(r"^[ \t]*(\w+):[ \t]+(.+)$", re.MULTILINE)
#: What Soneca itself wrote into an instruction file.
_OWN_BLOCK = re.compile(
    r"<!-- soneca:(\w+) -->(?:(?!<!-- soneca:\1 ).)*?<!-- (?:soneca:end|/soneca:\1) -->", re.DOTALL
)
_INDEX_ENTRY = re.compile(r"^[-*] \[[^\]\n]*\]\([^()/\n]+\.md\).*\n?", re.MULTILINE)
_MARK_OF_A_FILE = re.compile("^\ufeff+|\ufeff(?=#)", re.MULTILINE)
_ONLY_COMMENTS = re.compile(r"(?:\s*<!--.*?(?:-->|\Z))++\s*", re.DOTALL)
_PLAIN_WORD = re.compile(r"""[(*_"“']*[^\W\d_]+(?:['’-][^\W\d_]+)*[)*_"”',.;:!?]*""")
_CODE_LINE = re.compile(
    r"""\s*(?:[{}\[\]]\s*(?:["{\[]|$)|<\?|\#!|[\w.\[\]"-]+\ ?[:+]?=|[a-z_][\w.-]*:(?:\s\S+)?\s*$
    |(?:def|class|import|from|FROM|RUN|export|echo|set)\ \S+(?:$|.*[=(/:$]|\ import\ ))|.*[{};]\s*$""",
    re.VERBOSE,
)
_MARKS = frozenset({"bullet_list_open", "ordered_list_open", "fence", "table_open", "blockquote_open"})
_UNFENCED = ("inline", "code_block")
_LEAST_PROSE = 0.6  # of the words outside code
_MOST_DAMAGE = 0.002  # of the characters
_MOST_CODE = 0.25  # of the lines outside code


def recognises(source: SourceFile) -> bool:
    """Whether this is a note. Scripts have `#` lines too, so it takes headings and prose; `.md`, either."""
    head = compose_accents(_tidied(source.head_text[:_SNIFFED]))
    if _NOT_A_NOTE.match(head) or head.count("\0") + head.count("\ufffd") > 1 + len(head) * _MOST_DAMAGE:
        return False
    front, body = _split(head)
    if _kind_of_memory(front):
        return True
    tokens = _parser().parse(body)
    has_title = bool(front) or any(token.type == "heading_open" for token in tokens)
    has_marks = any(token.type in _MARKS for token in tokens)
    blocks = [token for before, token in pairwise(tokens) if before.type != "heading_open"]
    texts = (child.content for block in blocks for child in block.children or () if child.type == "text")
    words = " ".join(texts).split()
    plain = [word for word in words if _PLAIN_WORD.fullmatch(word)]
    is_words = bool(plain) and len(plain) >= len(words) * _LEAST_PROSE
    is_prose = is_words and (body.rstrip().endswith(".") or any(fold(word) in STOP_WORDS for word in plain))
    if source.name.lower().endswith(_SUFFIXES):
        return has_title or has_marks or is_prose
    lines = [line for block in blocks if block.type in _UNFENCED for line in block.content.splitlines()]
    is_code = sum(bool(_CODE_LINE.match(line)) for line in lines) > len(lines) * _MOST_CODE
    return has_title and (is_prose or (is_words and has_marks)) and not is_code


def history_of(roots: Sequence[Path]) -> list[Path]:
    """Claude Code's memory files, which outlive the transcripts beside them."""
    home = claude_code.home()
    names = dict.fromkeys(re.sub(r"[^A-Za-z0-9]", "-", str(root)) for root in roots)
    return [file for name in names for file in sorted(home.glob(f"projects/{name}/memory/**/*.md"))]


def read(source: SourceFile) -> Iterator[Claim | Message]:
    text, dating = source.text(limits.NOTE), DateReader(source)
    if text is None or text.count("\n") > limits.NOTE_LINES:
        raise limits.note_too_large()
    front, body = _split(_tidied(redact(text)))  # What is marked private may span several sections.
    at = dating.time_of(first_of(front, *_DATE_FIELDS)) or dating.day_in(source.name) or source.modified
    if kind := _kind_of_memory(front):
        yield from _memory(front, body.strip(), kind, source, at)
        return
    body = _OWN_BLOCK.sub("", body)
    if source.name == "MEMORY.md":
        body = _INDEX_ENTRY.sub("", body)  # The files that it lists are read themselves.
    for headings, section in _sections(body):
        dated = next(filter(None, map(dating.day_in, reversed(headings))), at)
        titled = f"# {' › '.join(headings)}\n\n{section}" if headings else section
        if message := _turn(source, "note", Role.USER, titled, dated, "notes"):
            yield message


def _memory(
    front: dict[str, Any], body: str, kind: Kind, source: SourceFile, at: datetime
) -> Iterator[Claim | Message]:
    description = text_of(front.get("description")).strip()
    text = "\n\n".join(dict.fromkeys(filter(None, (description, body))))
    if message := _turn(source, "memory", Role.ASSISTANT, text, at, claude_code.AGENT):
        # The body opens with the fact itself. The description often only names the topic.
        opening = body.split("\n\n")[0].split("\n**")[0]
        stands_alone = (
            opening and not opening.endswith(":") and not opening.startswith(("#", "-", "`" * 3, "|"))
        )
        claimed = " ".join((opening if stands_alone else description or body).replace("**", "").split())
        yield Claim(turn=message.key, kind=kind, text=compose_accents(claimed), sole=True)
        yield message


def _turn(source: SourceFile, prefix: str, role: Role, text: str, at: datetime, agent: str) -> Message | None:
    """Build a section's turn, keyed by its text so that an edited note adds only what changed."""
    session = f"{prefix}-{source.name}"
    key = source.key_of(session, text)
    return build_message(
        key=key,
        id=key,
        session=compose_accents(session),
        role=role,
        text=compose_accents(text),
        at=at,
        origin=Origin.FILE,
        agent=agent,
    )


def _sections(body: str) -> Iterator[tuple[list[str], str]]:
    """The text under each heading, with the headings above it. A long one is cut between its blocks."""
    lines, tokens = body.split("\n"), _Tokens()
    parser = _parser()
    # Not what is inside the blocks, which takes most of the time.
    parser.block.parse(body, parser, {}, tokens)
    above: dict[str, str] = {}
    held = ""
    for position, token in enumerate(tokens):
        is_block = token.level == 0 and not token.type.endswith("list_open") and token.type != "hr"
        if not token.map or not (is_block or (token.level == 1 and token.type == "list_item_open")):
            continue
        block = "\n".join(lines[token.map[0] : token.map[1]]).rstrip()
        is_heading = token.type == "heading_open"
        if held and (is_heading or len(held) + len(block) > _LONGEST_TURN):
            yield list(above.values()), held
            held = ""
        if is_heading:
            above = {tag: title for tag, title in above.items() if tag < token.tag}
            above[token.tag] = tokens[position + 1].content[:_LONGEST_TURN]
        elif not _ONLY_COMMENTS.fullmatch(block):
            held += ("" if not held else "\n\n" if is_block else "\n") + block
    if held:
        yield list(above.values()), held


class _Tokens(list["Token"]):
    """A token list with a limit. The parser has none, and makes a kilobyte of each `- `."""

    def append(self, token: "Token") -> None:
        if len(self) >= limits.NOTE_TOKENS:
            raise limits.note_too_large()
        super().append(token)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Not at the top: a hook reads transcripts only, and cannot wait.

    return MarkdownIt("commonmark", {"maxNesting": limits.NOTE_NESTING}).enable("table")


def _tidied(text: str) -> str:
    """Remove the no-break spaces of Word and Notion, and the byte-order marks of joined files."""
    return _MARK_OF_A_FILE.sub("", text.replace("\xa0", " "))


def _split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter's fields, and the rest."""
    import yaml

    front = _FRONT_MATTER.match(text, 0, _LONGEST_FRONT_MATTER)
    if not front:
        return {}, text
    try:
        fields = table_of(yaml.load(front[1], yaml.BaseLoader))  # It makes only texts, and expands no merges.
    except (yaml.YAMLError, ValueError, RecursionError):  # Models leave colons unquoted in a description.
        fields = {name: value.strip() for name, value in _FIELD.findall(front[1])}
    return normalize_fields(fields), text[front.end() :]


def _kind_of_memory(front: dict[str, Any]) -> Kind | None:
    named = text_of(front.get("type") or table_of(front.get("metadata")).get("type"))
    return _MEMORY_KINDS.get(named.lower()) if "name" in front or "description" in front else None
