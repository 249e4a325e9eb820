"""From chosen sentences to a draft that reads well alone and points to its evidence."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from soneca.knowledge.compiler.sentences import Sentence
from soneca.knowledge.findings import LONGEST_ITEM, MOST_SOURCES, Draft
from soneca.language.cutting import cut_at_a_word
from soneca.language.date_words import WEEKDAYS
from soneca.language.dates import DateMention, find_dates
from soneca.language.terms import fold, language_of
from soneca.model.item import Authority, Kind, Span
from soneca.model.turn import Form, Message, Origin, Role

PATH = re.compile(
    r"(?<![\w/.:@-])(?:[\w.-]+/)*[\w.-]*\w\.(?:py|go|tsx?|jsx?|mjs|rs|rb|java|kt|swift|c|h|cpp|cs|php|sh|sql|md"
    r"|json|ya?ml|toml|ini|css|html|vue|svelte|tf|proto|exs?|dart|lua)\b(?![/(])"
)
_PRODUCT = re.compile(r"[A-Z][a-z]+\.js")
_CLAUSE_END = re.compile(r"[.;] |, | [-–—] | \(")
_LEADS_A_DATE = re.compile(
    r"(?i)\b(?:by|until|till|before|after|since|from|of|for|até|ate|desde|de|para|pra) $"
)
_PREPOSITION = re.compile(r"(?i)\b(?:on|in|at|n[oa]|em) $")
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
    text = shorten(_dated(text, evidence[0].message.at, past=kind is Kind.MILESTONE))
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


def _dated(text: str, said: datetime, *, past: bool) -> str:
    """The text with "yesterday" and the like replaced by the date that they meant."""
    for mention in reversed(find_dates(text, said, past=past)):
        before, after = text[: mention.start], text[mention.end :]
        is_name = before.count("`") % 2 or before.endswith(("_", "/", ".", "-")) or after[:1] in ("_", "(")
        if not mention.relative or is_name:
            continue
        phrase = text[mention.start : mention.end]
        if mention.granularity == "day" and _names_a_weekday(phrase):
            # "Releases move to Tuesday" means every Tuesday, so only a deadline or a past event is dated.
            if past or mention.bound or _LEADS_A_DATE.search(before):
                text = f"{before}{phrase} ({_period(mention, False, led=True)}){after}"
            continue
        before = _PREPOSITION.sub("", before)
        period = _period(mention, language_of(text) == "pt", led=bool(_LEADS_A_DATE.search(before)))
        text = (
            before
            + (period if before and not before.endswith((": ", ". ")) else period[0].upper() + period[1:])
            + after
        )
    return text


def _names_a_weekday(phrase: str) -> bool:
    return fold(phrase).split("-")[0] in WEEKDAYS or fold(phrase).removesuffix(" feira") in WEEKDAYS


def _period(mention: DateMention, portuguese: bool, *, led: bool) -> str:
    day = f"{mention.since:%Y-%m-%d}"
    if mention.granularity in ("week", "weekend"):
        last = f"{mention.until - timedelta(days=1):%Y-%m-%d}"
        return (
            f"{day}/{last}" if led else f"entre {day} e {last}" if portuguese else f"between {day} and {last}"
        )
    period = {"year": day[:4], "month": day[:7]}.get(mention.granularity, day)
    return period if led else f"{'em' if portuguese else 'on' if period == day else 'in'} {period}"


def related(about: frozenset[str], sentences: Sequence[Sentence]) -> list[Sentence]:
    """The one sentence that shares the most of these terms, if any shares one."""
    best = max(sentences, key=lambda said: len(said.terms & about), default=None)
    return [best] if best and best.terms & about else []
