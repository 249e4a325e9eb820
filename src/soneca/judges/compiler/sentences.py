"""A turn cut into sentences of prose, each with its place in the turn and in the turn's Markdown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from unicodedata import normalize

from soneca.judges.compiler.cues.table import Table
from soneca.language.cues import Words
from soneca.language.terms import terms
from soneca.model.item import Span
from soneca.model.turn import Message

#: Of a longer turn only the start is read: the rest is a document, not talk.
_LONGEST_TURN = 12_000
_MOST_OPENERS = 5
_TURNS_KEPT = 256  # Several rules read each turn of a session, and cutting it up is most of their cost.

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.M | re.S)
_TAGGED = re.compile(r"^[ \t]*<([a-zA-Z][\w-]*)[^<>\n]*>.*?(?:</\1>|\Z)", re.M | re.S)
_LINE = re.compile(
    r"^(?P<indent>[ \t]*)(?P<hashes>#{1,6} +)?(?P<bold>\*\*(?=\d))?"
    r"(?:(?P<marker>[-*•+]|\d\d?[.)]|[A-Da-d]\)) +)?(?P<body>\S.*)",
    re.M,
)
_NOT_PROSE = re.compile(
    r"[|>$❯⎿│├└─{}]|//|[-=*_]{3}|\[[^\]]*\](?!\()|\[[^\]]*\]\(\S+\)$|[A-Z]{4,}(?<!TODO)(?<!NOTE)[:!] .*\d"
)
_BOLD_LINE = re.compile(r"(?:\*\*)?[^*]+\*\*:?(?: \([^)]*\):?)?")
# Code and quotations are matched so that no stop inside them ends the sentence.
_STOP = re.compile(
    r"`[^`]*`|\"[^\"]{0,400}\"|“[^”]{0,400}”|\b(?:e\.g|i\.e|vs|ex|Dra?|Sra?|Mrs?)\.|(?<![.!?])([.!?]++\**)\s+"
)
_QUOTATION = re.compile(r"[\"“](?:[^\s\"“”]++ ++){3}[^\"“”]*+[\"”]")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")
_LINE_NUMBERS = re.compile(
    r"(?:(?<=\.[a-z]{2})|(?<=\.[a-z]{3})|(?<=`)):\d+(?:-\d+)?\b"
    r"| \((?:~?lines?|linhas?) ~?\d[^()]*\)| (?:at|on|na) (?:lines?|linhas?) \d+(?:-\d+)?"
)
_DECORATION = re.compile(
    "(`[^`]*`)|\\*\\*|[\u2600-\u27bf\ufe0f\ufeff\u200b\U0001f300-\U0001faff\x00-\x08\x0e-\x1f]"
)
_MAY_BE_DECORATED = re.compile(r"[\d\[*\x00-\x1f]")
_MARKS = " ,;:.!-–—"


@dataclass(frozen=True, eq=False)
class Sentence:
    message: Message
    start: int
    end: int
    text: str  # without Markdown's decoration
    line: int = 0  # where its line starts in the turn
    marker: str = ""  # the bullet or number of its line
    is_heading: bool = False
    under: "Sentence | None" = None  # the heading, or the line that opens its list

    @cached_property
    def words(self) -> Words:
        """The speaker's own words: a quotation is blanked, offsets still hold, and a stop ends them."""
        return Words(_QUOTATION.sub(lambda quoted: " " * len(quoted[0]), self.text) + " .")

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @property
    def span(self) -> Span:
        return Span(self.message.key, self.start, self.end)

    @property
    def asks(self) -> bool:
        return "?" in self.text[-3:]

    def is_under(self, cues: Table) -> bool:
        """Whether any heading or opening line above it holds a cue."""
        return self.under is not None and (self.under.has(cues) or self.under.is_under(cues))

    def has(self, cues: Table) -> bool:
        return cues.occurs(self.words)

    def affirms(self, cues: Table) -> bool:
        """Whether a cue is there and is not negated."""
        return cues.find(self.words) is not None

    def part(self, start: int, end: int | None = None) -> "Sentence":
        """A stretch of the text. The whole sentence remains its evidence."""
        text = self.text[start:end].lstrip(_MARKS.replace(".", "").replace("-", "")).rstrip(" ,;")
        return replace(self, text=re.sub(r"^[-.]+ ", "", text))

    def without(self, openers: Table) -> "Sentence":
        """The sentence after any such words at its start."""
        sentence = self
        for _ in range(_MOST_OPENERS):
            opener = openers.find(sentence.words)
            if opener is None or opener.first > 0:
                break
            sentence = sentence.part(opener.end)
        return sentence


def terms_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset().union(*(sentence.terms for sentence in sentences))


def sentences_of(message: Message) -> list[Sentence]:
    """The prose of a turn, in order. Code, tables, logs and pasted text are left out."""
    return list(_read(message))


@lru_cache(_TURNS_KEPT)
def _read(message: Message) -> list[Sentence]:
    found: list[Sentence] = []
    heading: Sentence | None = None
    openers: list[tuple[int, Sentence]] = []  # the lines that a list may hang from, with their depth
    for line in _LINE.finditer(_own_text(message)):
        body = line["body"].rstrip()
        if _NOT_PROSE.match(body):
            continue
        marker = (line["marker"] or "").rstrip(".)")
        is_bold = body.startswith("**") or line["bold"]
        is_heading = bool(line["hashes"] or (is_bold and _BOLD_LINE.fullmatch(body)))
        depth = len(line["indent"]) + 1 + (not marker.isdigit()) if marker and not line["hashes"] else 0
        openers = [(level, opener) for level, opener in openers if level < depth]
        under = None if line["hashes"] else openers[-1][1] if openers else heading
        offset = line.start("body")
        new = [
            Sentence(message, offset + start, offset + end, text, line.start(), marker, is_heading, under)
            for start, end in ([(0, len(body))] if is_heading else _cuts(body))
            if (text := _plain(body[start:end]))
        ]
        found += new
        if new and is_heading and not depth:
            heading = new[0]
        if new and (is_heading or marker or new[-1].text.endswith(":")):
            openers.append((depth, new[-1]))
    return found


def _own_text(message: Message) -> str:
    """The turn with what is not its author's prose turned into empty lines, so that offsets hold."""
    text = message.text[:_LONGEST_TURN]
    for start, end in message.pasted:
        # A quotation inside a line leaves the sentence around it whole.
        is_inline = start > 0 and "\n" not in text[start - 1 : end]
        text = text[:start] + (" " if is_inline else "\n") * len(text[start:end]) + text[end:]
    for block in (_FENCED, _TAGGED):
        text = block.sub(lambda found: "\n" * len(found[0]), text)
    return text


def _cuts(body: str) -> Iterator[tuple[int, int]]:
    start = 0
    for stop in _STOP.finditer(body):
        if stop[1] and not stop[1].startswith(".."):
            yield start, stop.end(1)
            start = stop.end()
    yield start, len(body)


def _plain(markdown: str) -> str:
    if markdown.startswith("👍") and markdown.count(" ") == 0:
        return "ok"
    if markdown.isascii() and not _MAY_BE_DECORATED.search(markdown):
        return " ".join(markdown.split())
    bare = _DECORATION.sub(lambda found: found[1] or "", _LINK.sub(r"\1", normalize("NFC", markdown)))
    return " ".join(_LINE_NUMBERS.sub("", bare).split())
