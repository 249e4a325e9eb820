"""From chosen sentences to a draft that reads well alone and points to its evidence."""

import re
from collections.abc import Iterable, Sequence

from soneca.judges.compiler.dating import dated
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.findings import LONGEST_ITEM, MOST_SOURCES, Draft
from soneca.language.text import cut_at_a_word
from soneca.model.item import Authority, Kind, Span
from soneca.model.turn import Form, Message, Origin, Role

PATH = re.compile(
    r"(?<![\w/.:@-])(?:[\w.-]+/)*[\w.-]*\w\.(?:py|go|tsx?|jsx?|mjs|rs|rb|java|kt|swift|c|h|cpp|cs|php|sh|sql|md"
    r"|json|ya?ml|toml|ini|css|html|vue|svelte|tf|proto|exs?|dart|lua)\b(?![/(])"
)
_PRODUCT = re.compile(r"[A-Z][a-z]+\.js")
_CLAUSE_END = re.compile(r"[.;] |, | [-–—] | \(")
_SALIENCE = {Kind.CORRECTION: 0.8, Kind.DECISION: 0.7, Kind.PREFERENCE: 0.7, Kind.CODEINDEX: 0.4}
_USUAL_SALIENCE = 0.6
_UNCONFIRMED_DISCOUNT = 0.2


def authority_of(message: Message) -> Authority:
    vouched = message.form is Form.PLAN or (message.role is Role.USER and message.form is Form.SPEECH)
    return Authority.PERSON if vouched and message.origin is Origin.TYPED else Authority.AGENT


def draft(
    kind: Kind,
    text: str,
    evidence: Sequence[Sentence],
    *,
    by: Message | None = None,
    authority: Authority | None = None,
) -> Draft:
    """`by` is the turn that vouches for the text; by default, the first of the evidence."""
    by = by or evidence[0].message
    authority = authority or authority_of(by)
    text = shorten(dated(text, evidence[0].message.at, past=kind is Kind.MILESTONE))
    discount = _UNCONFIRMED_DISCOUNT if authority is Authority.AGENT else 0
    return Draft(
        kind=kind,
        text=text,
        authority=authority,
        origin=by.origin,
        at=by.at,
        spans=spans_of(said.span for said in evidence),
        session=by.session,
        branch=by.branch,
        salience=round(_SALIENCE.get(kind, _USUAL_SALIENCE) - discount, 2),
        files=files_in(text),
    )


def files_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for path in PATH.findall(text) if not _PRODUCT.fullmatch(path)))


def spans_of(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Without repeats, and from no more turns than an item may cite."""
    distinct = list(dict.fromkeys(spans))
    turns = list(dict.fromkeys(span.turn for span in distinct))[:MOST_SOURCES]
    return tuple(span for span in distinct if span.turn in turns)


def prose(texts: Iterable[str]) -> str:
    """The texts as full sentences, one after the other."""
    return " ".join(_sentence(text) for text in texts if text)


def listed(opening: str, entries: Sequence[Sentence]) -> str:
    """A list on one line, with as many entries as fit."""
    text = opening.rstrip(":.") + ":"
    for position, entry in enumerate(entries):
        longer = f"{text}{';' if position else ''} {entry.text.rstrip('.;:,')}"
        if position and len(longer) >= LONGEST_ITEM:
            break
        text = longer
    return text


def attributed(text: str, message: Message) -> str:
    """With the speaker's name, where there is one, so that "I" still means someone."""
    return f"{message.speaker}: {text}" if message.speaker else text


def shorten(text: str, limit: int = LONGEST_ITEM) -> str:
    """Cut at the end of a clause if there is one late enough, and otherwise at a word."""
    if len(text) <= limit:
        return text
    ends = [
        end.start()
        for end in _CLAUSE_END.finditer(text, limit // 2, limit)
        if text.count("(", 0, end.start()) == text.count(")", 0, end.start())
        and text.count("`", 0, end.start()) % 2 == 0
    ]
    return text[: ends[-1]] + "." if ends else cut_at_a_word(text, limit)


def _sentence(text: str) -> str:
    first = text.split(" ", 1)[0].rstrip(",:")
    if first.replace("'", "").isalpha() and first.islower() and first != "n":
        text = text[0].upper() + text[1:]
    text = text.rstrip(" ,;:!")
    return text if text.endswith((".", "?", "…", '."')) else text + "."


def related(about: frozenset[str], sentences: Sequence[Sentence]) -> list[Sentence]:
    """The one sentence that shares the most of these terms, if any shares one."""
    best = max(sentences, key=lambda said: len(said.terms & about), default=None)
    return [best] if best and best.terms & about else []
