"""Writing out the dates in an item's text, which is read long after the day on which it was said."""

import re
from datetime import datetime, timedelta

from soneca.language.dates import WEEKDAYS, DateMention, find_dates
from soneca.language.terms import fold, language_of

_LEADS_A_DATE = re.compile(
    r"(?i)\b(?:by|until|till|before|after|since|from|of|for|até|ate|desde|de|para|pra) $"
)
_PREPOSITION = re.compile(r"(?i)\b(?:on|in|at|n[oa]|em) $")


def dated(text: str, said: datetime, *, past: bool) -> str:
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
        if not before or before.endswith((": ", ". ")):
            period = period[0].upper() + period[1:]
        text = before + period + after
    return text


def _names_a_weekday(phrase: str) -> bool:
    return fold(phrase).split("-")[0] in WEEKDAYS or fold(phrase).removesuffix(" feira") in WEEKDAYS


def _period(mention: DateMention, portuguese: bool, *, led: bool) -> str:
    """With its preposition, unless it is `led` by one already."""
    day = f"{mention.since:%Y-%m-%d}"
    if mention.granularity in ("week", "weekend"):
        last = f"{mention.until - timedelta(days=1):%Y-%m-%d}"
        if led:
            return f"{day}/{last}"
        return f"entre {day} e {last}" if portuguese else f"between {day} and {last}"
    period = {"year": day[:4], "month": day[:7]}.get(mention.granularity, day)
    if led:
        return period
    english = "on" if period == day else "in"
    return f"{'em' if portuguese else english} {period}"
