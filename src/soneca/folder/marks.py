"""What a typed line carries besides its words: a date, an importance, and what is left of the template."""

import re
from datetime import datetime

from soneca.host import clock
from soneca.language.date_words import MONTHS, WEEKDAYS
from soneca.language.dates import find_dates
from soneca.language.terms import fold
from soneca.language.times import time_of

_LEADING_DATE = re.compile(
    r"[*_]*+\\?[\[(]([^\\\])\n]{6,40})\\?[\])][*_]*\s*|[*_]*+(\d[^\n]{5,34}?)[*_]*+(?::|\s[–—-])[*_]*+\s"
)
_TIME = re.compile(r"(?<!\d)([01]?\d|2[0-3])[:h]([0-5]\d)")
_RUN_TOGETHER = re.compile(r"^(20\d\d)(\d\d)(\d\d)$")
# "[46000]" is more likely a ticket than a count of days, and two dates are a span.
_NO_DATE = re.compile(r"\d+(?:[.,]\d+)?|.*\b20\d\d\b.*[^-+:.\d]20\d\d\b.*")
_DATE_WORDS = frozenset(
    (
        *MONTHS,
        *WEEKDAYS,
        *(day[:3] for day in WEEKDAYS),
        *("feira", "de", "of", "o", "st", "nd", "rd", "th", "as", "at", "h", "min", "t", "am", "pm"),
        *("z", "utc", "gmt", "brt", "cet", "cest", "est", "edt", "pst", "pdt"),
    )
)
_ARROW = r"(?:→|->|=>|⇒)"
_GRADES = {
    1.0: ("critica", "maxima", "critical"),
    0.9: ("muito alta", "very high"),
    0.8: ("alta", "high"),
    0.5: ("media", "normal", "medium"),
    0.3: ("baixa", "low"),
    0.1: ("muito baixa", "minima", "very low"),
}
_IMPORTANCE = re.compile(
    rf"(?i)(?:(?:{_ARROW}|[?|,(–—-])\s*+)?"
    r"[*_]{0,2}import[aâ?]nc[ie]a?[*_]{0,2} ?[:=][*_]{0,2}\s*+[\[*]{0,2}"
    r"(?:(?P<number>(?:10|\d)(?:[.,]\d\d?)?)(?![.,]?\d)(?: ?(?:/|de|of) ?(?P<scale>10|5)\b|(?P<range>-10))?"
    r"|(?P<word>(?:muito |very )?[^\W\d_]++)(?! *\w))[\]*]{0,2}\)?"
)
_LONGEST_DATE = 80
_UNFILLED_STEP = re.compile(rf"\s?{_ARROW}\s*\w+:\s*\[\w\]")
_FILLED_IN_BRACKETS = re.compile(r"(?i)\[(?!descri)([^\[\]]+ [^\[\]]+)\]")


def moment_in(text: str) -> datetime | None:
    """A date however it is spelled, if that is all the text holds. The day comes first, as in Portuguese."""
    text = text.strip('[] *`"“”')
    if len(text) > _LONGEST_DATE or not _DATE_WORDS.issuperset(re.findall(r"[^\W\d_]+", fold(text))):
        return None
    text, hour = _RUN_TOGETHER.sub(r"\1-\2-\3", text), _TIME.search(text)
    if _NO_DATE.fullmatch(text):
        return None
    if moment := time_of(text, day_first=True):
        # Noon is the same day in every zone that is near.
        return moment if hour or moment.hour else moment.replace(hour=12)
    # With no year, it is the last such day.
    day = re.sub(r"(?:,|\s+(?:[àa]s|at))?\s*$", "", text[: hour.start()]) if hour else text
    dates = find_dates(f"{day} não", clock.now(), past=True) if any(map(str.isdigit, day)) else []
    if len(dates) != 1 or dates[0].granularity != "day" or dates[0].end - dates[0].start < len(day):
        return None
    return dates[0].since.replace(hour=int(hour[1]) if hour else 12, minute=int(hour[2]) if hour else 0)


def weighed(text: str) -> tuple[str, float | None]:
    """The words without their "Importância: 8", and that as a salience."""
    found = _IMPORTANCE.search(text)
    if not found or (salience := _salience(found)) is None:
        return text, None
    words = (text[: found.start()].rstrip() + text[found.end() :]).strip()
    return words, None if found["range"] else salience  # The template's own "[1-10]".


def _salience(found: re.Match[str]) -> float | None:
    if found["word"]:
        return next((grade for grade, words in _GRADES.items() if fold(found["word"]) in words), None)
    number = float(found["number"].replace(",", "."))
    scale = int(found["scale"] or (1 if 0 < number < 1 else 10))
    return round(number / scale, 3) if number <= scale else None


def dated(text: str, separator: str = r"[:–—-]\s+") -> tuple[str, datetime | None]:
    found = _LEADING_DATE.match(text)
    at = moment_in(found[1] or found[2]) if found else None
    return (re.sub(f"^{separator}", "", text[found.end() :].strip()), at) if found and at else (text, None)


def filled_in(text: str, *, is_weighed: bool) -> str:
    """Without the template's unfilled steps. Words with an importance are real, even in brackets."""
    filled = _FILLED_IN_BRACKETS.fullmatch(text) if is_weighed else None
    return filled[1] if filled else _UNFILLED_STEP.sub("", text)
