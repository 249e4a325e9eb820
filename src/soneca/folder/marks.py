"""What a typed line carries besides its words: a date, an importance, and what is left of the template."""

import re
from datetime import datetime, time

from soneca.host import clock
from soneca.language.dates import find_dates

_LEADING_DATE = re.compile(
    r"[*_]*[\[(]([^\])\n]{6,40})[\])][*_]*\s*|[*_]*(\d[^\n]{5,34}?)[*_]*(?::|\s[–—-])[*_]*\s"
)
_TIME = re.compile(r"(?<!\d)([01]?\d|2[0-3])[:h]([0-5]\d)")
_ARROW = r"(?:→|->|=>|⇒)"
_IMPORTANCE = re.compile(
    rf"(?i)(?:(?:{_ARROW}|[?|,(–—-])\s*)?\**import[aâ]nc[ie]a?\**:\**\s*\[?(10|\d)(?![.,]?\d)(?:/10|(-10))?\]?\)?"
)
_UNFILLED_STEP = re.compile(rf"\s*{_ARROW}\s*\w+:\s*\[\w\]")
_FILLED_IN_BRACKETS = re.compile(r"(?i)\[(?!descri)([^\[\]]+ [^\[\]]+)\]")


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


def weighed(text: str) -> tuple[str, float | None]:
    found = _IMPORTANCE.search(text)
    if not found:
        return text, None
    return (text[: found.start()].rstrip() + text[found.end() :]).strip(), None if found[2] else int(
        found[1]
    ) / 10


def dated(text: str, separator: str = r"[:–—-]\s+") -> tuple[str, datetime | None]:
    found = _LEADING_DATE.match(text)
    at = moment_in(found[1] or found[2]) if found else None
    return (re.sub(f"^{separator}", "", text[found.end() :].strip()), at) if found and at else (text, None)


def filled_in(text: str, *, is_weighed: bool) -> str:
    """Without the template's unfilled steps. Words with an importance are real, even in brackets."""
    filled = _FILLED_IN_BRACKETS.fullmatch(text) if is_weighed else None
    return filled[1] if filled else _UNFILLED_STEP.sub("", text)
