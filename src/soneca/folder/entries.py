"""The memories in a file: each bullet, paragraph, table row or record, with who signed it and when."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, time

from soneca.folder import markdown, wording
from soneca.folder.markdown import FIELD, ID, SIGNATURE, Block
from soneca.host import clock
from soneca.language.dates import find_dates
from soneca.model.item import Kind, Status

STATUSES = {Status.PROPOSED: "não confirmado", Status.DISPUTED: "contestado"}
CONFLICT, RECURRING = "em conflito com", "recorrente"
PREAMBLE = "> Mantido pelo Soneca."

_CHECKBOX = re.compile(r"\[([ xX✓]?)\]\s+")
_LEADING_DATE = re.compile(
    r"[*_]*[\[(]([^\])\n]{6,40})[\])][*_]*\s*|[*_]*(\d[^\n]{5,34}?)[*_]*(?::|\s[–—-])[*_]*\s"
)
_TIME = re.compile(r"(?<!\d)([01]?\d|2[0-3])[:h]([0-5]\d)")
_REMARKS = re.compile(r"\s*(?<!\\)\*\(([^()\n]*)\)\*")
_ARROW = r"(?:→|->|=>|⇒)"
_IMPORTANCE = re.compile(
    rf"(?i)(?:(?:{_ARROW}|[?|,(–—-])\s*)?\**import[aâ]nc[ie]a?\**:\**\s*\[?(10|\d)(?:/10|(-10))?\]?\)?"
)
_UNFILLED_STEP = re.compile(rf"\s*{_ARROW}\s*\w+:\s*\[\w\]")
_NUMBERED = re.compile(r"(?i)\[?(?:adr|dec|prob|pad)[ #_-]*(?:\d+|[nx]{3})")
_ITALIC_LINE = re.compile(r"([*_])[^*_\n]+\1")
_DATE_FIELDS = ("data", "date")
_RETIRED = ("substitu", "supersed", "deprec", "obsolet", "rejeitad", "rejected", "revogad")


@dataclass(frozen=True, kw_only=True)
class Entry:
    text: str
    kind: Kind | None  # that its heading names
    section: str = ""  # a heading of the writer's own
    id: str | None = None
    agent: str | None = None
    is_signed: bool = False  # itself, and not only the note that it stands in
    at: datetime | None = None
    salience: float | None = None
    checked: bool = False
    status: Status = Status.VALIDATED
    replaces: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.id or ''} {markdown.squashed(self.text)}"


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # comments, placeholders and the like, word for word
    fields: dict[str, str] = field(default_factory=dict)  # metadata, by its folded name


def parse(text: str, *, is_note: bool = False) -> Document:
    """Outside a session's note, a heading over fields or paragraphs is one entry with them, as an ADR is."""
    reader = _Reader(is_note)
    blocks = markdown.blocks_in(text)
    position = 0
    while position < len(blocks):
        body = [] if is_note else _body_of(blocks, position)
        if body:
            reader.record(blocks[position], body)
        else:
            reader.block(blocks[position])
        position += 1 + len(body)
    reader.leave_heading()
    return reader.document


def moment_in(text: str) -> datetime | None:
    """A date however it is spelled, if that is all the text holds. The day comes first, as in Portuguese."""
    text, now = text.strip("[] *"), clock.now()
    try:
        found = datetime.fromisoformat(text)
        return clock.aware(found if ":" in text else datetime.combine(found, time(12)))
    except (ValueError, OverflowError, OSError):
        hour = _TIME.search(text)
    day = re.sub(r"(?:[T,]|\s+(?:[àa]s|at))?\s*$", "", text[: hour.start()]) if hour else text
    dates = find_dates(f"{day} não", now, past=True) if any(map(str.isdigit, day)) else []
    if (
        len(dates) != 1
        or dates[0].granularity != "day"
        or dates[0].relative
        or dates[0].end - dates[0].start < len(day)
    ):
        return None
    return dates[0].since.replace(hour=int(hour[1]) if hour else 12, minute=int(hour[2]) if hour else 0)


class _Reader:
    def __init__(self, is_note: bool) -> None:
        self._is_note = is_note
        self.document = Document()
        self._headings: list[Block] = []
        self._unused: Block | None = None  # a heading of the writer's, with no entry under it yet
        self._signer: tuple[str | None, datetime | None] = None, None
        self._signed = False  # whether anything has followed the signature
        self._header: Block | None = None

    def block(self, block: Block) -> None:
        if block.kind != "row":
            self._header = None
        if block.kind == "heading":
            self._enter(block)
            self._unused = None if wording.is_section(block.text) else block
        elif block.kind == "aside":
            if not block.text.startswith(PREAMBLE):
                self._aside(block)
        elif block.kind == "row":
            self._row(block)
        else:
            self._entry(block.text, block)

    def record(self, heading: Block, body: list[Block]) -> None:
        self._enter(heading)
        self._headings.pop()
        title, at = _dated(heading.text)
        parts, retired = [], False
        for block in body:
            labelled = FIELD.match(block.text)
            name, value = (wording.plain(labelled[1]), block.text[labelled.end() :]) if labelled else ("", "")
            retired |= name == "status" and wording.plain(value).startswith(_RETIRED)
            if name in _DATE_FIELDS and (day := moment_in(value)):
                at = day
            elif block.kind == "heading":
                parts.append(f"{block.text}:")
            elif not wording.is_unfilled(block.text):
                parts.append(
                    ("- " if block.kind == "bullet" and not labelled else "") + FIELD.sub(r"\1: ", block.text)
                )
        whole = Block(
            "paragraph",
            [],
            [line for block in (heading, *body) for line in ["", *block.raw][block.adjoins :]],
        )
        said = [
            part for part in parts if not part.endswith(":") and not wording.plain(part).startswith("status")
        ]
        if retired or not (said or _NUMBERED.match(title)) or (not said and wording.is_unfilled(title)):
            self._aside(whole)
        else:
            self._entry("\n".join(parts if wording.is_unfilled(title) else [title, *parts]), whole, at)

    def leave_heading(self) -> None:
        if self._unused:
            self.document.asides.append(f"{'#' * self._unused.level} {self._unused.text}")
        self._unused = None

    def _enter(self, heading: Block) -> None:
        self.leave_heading()
        self._headings = [*(outer for outer in self._headings if outer.level < heading.level), heading]
        self._signer = None, None

    def _aside(self, block: Block) -> None:
        self.leave_heading()
        self.document.asides.append("\n".join(block.raw).strip("\n"))

    def _row(self, row: Block) -> None:
        if self._header is None:
            self._header = row
        elif wording.plain(row.text):
            self._entry(
                "; ".join(markdown.rows_of(self._header, row)),
                replace(row, raw=[*self._header.raw, *row.raw]),
            )

    def _entry(self, text: str, block: Block, at: datetime | None = None) -> None:
        kind = next(
            filter(None, (wording.kind_under(heading.text) for heading in reversed(self._headings))), None
        )
        inner = self._headings[-1] if self._headings else None
        section = inner.text if inner and inner.level > 1 and not wording.is_section(inner.text) else ""
        checkbox = _CHECKBOX.match(text)
        entry = Entry(
            text=text[checkbox.end() if checkbox else 0 :],
            kind=kind,
            section=markdown.unescaped(section),
            at=at,
            checked=bool(checkbox and checkbox[1].strip()),
        )
        # A signature covers the paragraphs that follow it, but not a line added to the list after a gap.
        if self._signed and not (block.adjoins or self._is_note or block.kind == "paragraph"):
            self._signer = None, None
        made = _rendered(entry) if ID.search(text) else self._typed(entry, block)
        if made and made.text:
            self._unused = self._unused if not section else None
            self.document.entries.append(made)

    def _typed(self, entry: Entry, block: Block) -> Entry | None:
        text, signature = entry.text, SIGNATURE.search(entry.text)
        if (
            wording.is_about_the_file(text, in_note=self._is_note)
            or _ITALIC_LINE.fullmatch(text)
            or text.startswith("~~")
        ):
            name, _, value = text.partition(":")
            found = ("agente", signature[1]) if signature else (wording.plain(name), value.strip("* "))
            self.document.fields.setdefault(*found)
            self._aside(block)
            return None
        text, at = _dated(SIGNATURE.sub("", text, 1).strip())
        if signature and not text:  # It signs what follows.
            self._signer, self._signed = (signature[1].lower(), at), False
            return None
        agent, signed_at = (signature[1].lower(), at) if signature else self._signer
        if signature and block.kind == "paragraph":
            self._signer = agent, at
        self._signed = True
        text, salience = _weighed(text)
        if wording.is_unfilled(text := _UNFILLED_STEP.sub("", text)):
            self._aside(block)
            return None
        text = markdown.unescaped(text)
        return replace(
            entry,
            text=text,
            agent=agent,
            is_signed=bool(agent),
            at=at or entry.at or signed_at,
            salience=salience,
        )


def _rendered(entry: Entry) -> Entry | None:
    """A line that Soneca wrote, which may have been edited since. None if it was struck out."""
    mark = ID.search(entry.text)
    assert mark
    text = re.sub(r"[ \t]*" + ID.pattern, "", entry.text, flags=re.IGNORECASE)
    remarks = "; ".join(_REMARKS.findall(text))
    signature = SIGNATURE.search(text)
    text, at = _dated(SIGNATURE.sub("", _REMARKS.sub("", text)).strip(), separator="")
    if text.startswith("~~"):
        return None
    rivals = remarks.partition(CONFLICT)[2].partition(";")[0]
    author = re.search(r"\bpor ([\w.@-]+)", remarks)
    return replace(
        entry,
        text=markdown.unescaped(text),
        id=mark[1].lower(),
        at=at,
        agent=signature[1].lower() if signature else author[1] if author else None,
        status=next(
            (s for s, name in STATUSES.items() if wording.plain(name) in wording.plain(remarks)),
            Status.VALIDATED,
        ),
        replaces=tuple(re.findall(r"\b[a-z0-9]{8}\b", mark[2].partition("substitui:")[2])),
        conflicts=tuple(re.findall(r"\b[a-z0-9]{8}\b", rivals)),
    )


def without_importance(entry: Entry) -> Entry:
    """A checklist line of a note, which ends with its item's salience."""
    text, salience = _weighed(entry.text)
    return replace(entry, text=text, salience=salience or entry.salience)


def _weighed(text: str) -> tuple[str, float | None]:
    found = _IMPORTANCE.search(text)
    if not found:
        return text, None
    return (text[: found.start()].rstrip() + text[found.end() :]).strip(), None if found[2] else int(
        found[1]
    ) / 10


def _dated(text: str, separator: str = r"[:–—-]\s+") -> tuple[str, datetime | None]:
    found = _LEADING_DATE.match(text)
    at = moment_in(found[1] or found[2]) if found else None
    return (re.sub(f"^{separator}", "", text[found.end() :].strip()), at) if found and at else (text, None)


def _body_of(blocks: list[Block], position: int) -> list[Block]:
    """The blocks that make one record with the heading at this position. Empty if it heads a list."""
    heading = blocks[position]
    if heading.kind != "heading" or heading.level == 1 or wording.is_section(heading.text):
        return []
    numbered = bool(_NUMBERED.match(_dated(heading.text)[0]))
    body: list[Block] = []
    for index in range(position + 1, len(blocks)):
        block = blocks[index]
        ends = block.kind == "heading" and (block.level <= heading.level or not numbered)
        if ends or ID.search(block.text) or (body and SIGNATURE.match(block.text)):
            break
        body.append(block)
    is_record = body and (numbered or body[0].kind == "paragraph" or FIELD.match(body[0].text))
    return body if is_record and (numbered or not wording.kind_under(heading.text)) else []
