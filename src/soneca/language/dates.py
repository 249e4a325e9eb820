"""Dates and periods as people write them in Portuguese and English, from "ontem" to "3 May 2025".

The text is read once, word by word, against the tables of `date_words`. General date parsers take far
longer to import than a search takes to run.
"""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from soneca.host import clock
from soneca.host.locale import tr
from soneca.language.terms import Language, fold, language_of
from soneca.model.errors import BadInput

Granularity = Literal["day", "weekend", "week", "month", "year"]


def _numbered(first: int, names: str) -> dict[str, int]:
    return {name: number for number, group in enumerate(names.split(), first) for name in group.split("/")}


MONTH_NAMES = _numbered(
    1,
    """january/janeiro february/fevereiro march/marco april/abril may/maio june/junho july/julho
    august/agosto september/setembro october/outubro november/novembro december/dezembro""",
)
MONTHS = MONTH_NAMES | _numbered(
    1, "jan feb/fev mar apr/abr mai jun jul aug/ago sep/sept/set oct/out nov dec/dez"
)
_ALSO_WORDS = frozenset({"may", "mar", "marco", "ago", "set", "out", "dez"})

WEEKDAYS = _numbered(
    0,
    """monday/segunda tuesday/terca wednesday/quarta thursday/quinta friday/sexta
    saturday/sabado sunday/domingo""",
)
_ALSO_ORDINALS = frozenset({"segunda", "quarta", "quinta", "sexta"})
_AFTER_A_WEEKDAY = frozenset({"", ".", "!", "?", "\n", "a", "as", "de", "e", "eu", "o", "ou", "que", "sobre"})
_HABITUAL = frozenset({"every", "each", "toda", "todo", "cada"})

_NUMBERS = _numbered(
    1,
    """a/an/one/um/uma two/dois/duas three/tres four/quatro five/cinco six/seis seven/sete eight/oito
    nine/nove ten/dez eleven/onze twelve/doze""",
)
_UNIT_NAMES: dict[Granularity, str] = {
    "day": "day days dia dias",
    "weekend": "weekend weekends",
    "week": "week weeks semana semanas",
    "month": "month months mes meses",
    "year": "year years ano anos",
}
UNITS = {name: unit for unit, names in _UNIT_NAMES.items() for name in names.split()}
_COUNT_OPENERS = {"ha": -1, "faz": -1, "in": 1, "daqui": 1}
_AGO = frozenset({"ago", "atras"})
_OF = frozenset({"of", "de"})
_DIRECTIONS = {"last": -1, "ultima": -1, "ultimo": -1, "next": 1, "proxima": 1, "proximo": 1}

#: After one of these, a bare month or year is a date.
_DATE_LEADS = frozenset(
    {"in", "on", "of", "by", "during", "early", "late", "mid", "last", "next", "em", "de", "dia", "durante"}
)
_BOUNDS: dict[str, Literal["before", "after", "since", "until"]] = {
    "before": "before",
    "antes": "before",
    "after": "after",
    "depois": "after",
    "apos": "after",
    "since": "since",
    "desde": "since",
    "until": "until",
    "till": "until",
    "ate": "until",
}

_PHRASES: dict[tuple[Granularity, int], str] = {
    ("day", -2): "day before yesterday, anteontem, antes de ontem",
    ("day", -1): "yesterday, last night, ontem",
    ("day", 0): "today, tonight, this morning, this afternoon, this evening, hoje, hj",
    ("day", 1): "tomorrow, amanha",
    ("day", 2): "day after tomorrow, depois de amanha",
    ("weekend", -1): "last weekend, past weekend, fim de semana passado, ultimo fim de semana",
    ("weekend", 0): "this weekend, neste fim de semana, nesse fim de semana, este fim de semana",
    ("weekend", 1): "next weekend, proximo fim de semana, fim de semana que vem",
    ("week", -2): "week before last, semana retrasada",
    ("week", -1): "last week, past week, semana passada, ultima semana",
    (
        "week",
        0,
    ): "this week, esta semana, essa semana, nesta semana, nessa semana, desta semana, dessa semana",
    ("week", 1): "next week, semana que vem, proxima semana",
    ("month", -2): "mes retrasado",
    ("month", -1): "last month, past month, mes passado, ultimo mes",
    ("month", 0): "this month, este mes, esse mes, neste mes, nesse mes, deste mes, desse mes",
    ("month", 1): "next month, mes que vem, proximo mes",
    ("year", -2): "ano retrasado",
    ("year", -1): "last year, ano passado",
    ("year", 0): "this year, este ano, esse ano, neste ano, nesse ano, deste ano, desse ano",
    ("year", 1): "next year, ano que vem, proximo ano",
}
#: Each phrase's unit, and how many of them it lies from today.
PHRASES = {phrase: meaning for meaning, phrases in _PHRASES.items() for phrase in phrases.split(", ")}

#: Every word, other than a number in digits, that a date can start with.
OPENERS = frozenset(
    {*MONTHS, *WEEKDAYS, *_NUMBERS, *_COUNT_OPENERS, *_DIRECTIONS, *(phrase.split()[0] for phrase in PHRASES)}
)

Bound = Literal["before", "after", "since", "until"]

_TOKEN = re.compile(r"\d++(?:[-/.]\d++)*+(?:st\b|nd\b|rd\b|th\b|º)?|[^\W\d_]++|[.!?\n]")
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")
_ISO_MONTH = re.compile(r"((?:19|20)\d\d)-(0[1-9]|1[0-2])")
_SLASHED_DATE = re.compile(r"(\d\d?)/(\d\d?)(?:/(\d{4}|\d\d))?")
_DAY_OF_MONTH = re.compile(r"(\d\d?)(?:st|nd|rd|th|o)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_PHRASE = max(len(phrase.split()) for phrase in PHRASES)
_BOUND_REACH = 5  # Words, as in "before the release on 3 May".
_HALF_A_YEAR = timedelta(days=183)


@dataclass(frozen=True, slots=True)
class DateMention:
    """`text[start:end]` names the period from `since` up to, and not including, `until`."""

    start: int
    end: int
    since: datetime
    until: datetime
    granularity: Granularity
    relative: bool  # It means something else when read on another day: "ontem", "on Friday".
    ambiguous: bool = False  # As 01/02/2026, which was read in the order of the text's language.
    bound: Bound | None = None  # "before", "desde" or the like stands shortly before it.


class _Match(NamedTuple):
    length: int  # In words.
    day: date  # Any day of the period.
    granularity: Granularity
    relative: bool = False
    ambiguous: bool = False


def find_dates(text: str, now: datetime, *, past: bool = False) -> list[DateMention]:
    """Every date in the text, in order and in `now`'s time zone.

    "Friday" or "3 May" is read as the nearest such day, or with `past` as the latest one up to `now`.
    """
    tokens = list(_TOKEN.finditer(text))
    reader = _Reader([fold(token[0]) for token in tokens], now.date(), past, language_of(text))
    mentions, position, unread = [], 0, 0
    while position < len(tokens):
        match = reader.match_at(position)
        if match is None:
            position += 1
            continue
        first, following = _period(match.day, match.granularity)
        mentions.append(
            DateMention(
                start=tokens[position].start(),
                end=tokens[position + match.length - 1].end(),
                since=datetime.combine(first, time.min, now.tzinfo),
                until=datetime.combine(following, time.min, now.tzinfo),
                granularity=match.granularity,
                relative=match.relative,
                ambiguous=match.ambiguous,
                bound=reader.bound_between(unread, position),
            )
        )
        unread = position = position + match.length
    return mentions


def parse_day(text: str, now: datetime) -> DateMention:
    """The day, or longer period, that a flag such as `--since` names. Nothing is guessed."""
    text = text.strip()
    if month := _ISO_MONTH.fullmatch(text):
        first, following = _period(date(int(month[1]), int(month[2]), 1), "month")
        since, until = (datetime.combine(day, time.min, now.tzinfo) for day in (first, following))
        return DateMention(0, len(text), since, until, "month", relative=False)
    # "in" lets a bare month or year count as a date, as it does in a sentence.
    found = find_dates(text, now, past=True) or find_dates(f"in {text}", now, past=True)
    unread = text[: found[0].start] + text[found[0].end :] if found and found[0].end <= len(text) else ""
    if len(found) != 1 or any(character.isdigit() for character in unread):
        raise BadInput(
            cause=tr(f"{text[:80]!r} is not a date.", f"{text[:80]!r} não é uma data."),
            remedy=tr(
                "Write it as 2026-03-01, yesterday, last week or March.",
                "Escreva como 2026-03-01, ontem, semana passada ou março.",
            ),
        )
    if found[0].ambiguous:
        raise BadInput(
            cause=tr(
                f"In {text!r} either number could be the month.",
                f"Em {text!r} qualquer dos números pode ser o mês.",
            ),
            remedy=tr("Write it as year-month-day: 2026-03-01.", "Escreva como ano-mês-dia: 2026-03-01."),
        )
    return found[0]


def _period(day: date, granularity: Granularity) -> tuple[date, date]:
    if granularity == "year":
        first = day.replace(month=1, day=1)
    elif granularity == "month":
        first = day.replace(day=1)
    elif granularity == "weekend":
        saturday = day + timedelta(days=5 - day.weekday())
        return saturday, saturday + timedelta(days=2)
    else:
        first = day - timedelta(days=day.weekday() if granularity == "week" else 0)
    return first, _shift(first, granularity, 1)


def _shift(day: date, unit: Granularity, count: int) -> date:
    if unit in ("month", "year"):
        year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
        return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return day + timedelta(days=count * (1 if unit == "day" else 7))


@dataclass(frozen=True)
class _Reader:
    folded: list[str]
    today: date
    past: bool
    language: Language

    def word(self, position: int) -> str:
        return self.folded[position] if 0 <= position < len(self.folded) else ""

    def match_at(self, at: int) -> _Match | None:
        word = self.folded[at]
        if not (word in OPENERS or word[:1].isdigit()):
            return None
        forms: tuple[Callable[[int], _Match | None], ...] = (
            self._phrase,
            self._counted,
            self._day_first,
            self._month_first,
            self._weekday,
            self._numeric,
        )
        try:
            match = next(filter(None, (form(at) for form in forms)), None)
        except (ValueError, OverflowError):  # 31 February, or 9999 years ago.
            return None
        return match if match and 1 < match.day.year < date.max.year else None

    def bound_between(self, first: int, mention: int) -> Bound | None:
        for word in reversed(self.folded[max(first, mention - _BOUND_REACH) : mention]):
            if word in ".!?\n":
                break
            if word in _BOUNDS:
                return _BOUNDS[word]
        return None

    def _phrase(self, at: int) -> _Match | None:
        for length in range(min(_LONGEST_PHRASE, len(self.folded) - at), 0, -1):
            meaning = PHRASES.get(" ".join(self.folded[at : at + length]))
            # "The last week of May" is not last week.
            if meaning and not (meaning[0] != "day" and self.word(at + length) == "of"):
                unit, count = meaning
                return _Match(length, _shift(self.today, unit, count), unit, relative=True)
        return None

    def _counted(self, at: int) -> _Match | None:
        """As in "3 days ago", "há duas semanas" and "in a month"."""
        direction = _COUNT_OPENERS.get(self.word(at), 0)
        end = at + bool(direction) + (self.word(at) == "daqui" and self.word(at + 1) == "a")
        count_word, unit = self.word(end), UNITS.get(self.word(end + 1))
        count = int(count_word) if count_word.isdecimal() else _NUMBERS.get(count_word)
        if unit is None or count is None:
            return None
        end += 2
        if self.word(end) in _AGO:
            direction, end = -1, end + 1
        if not direction:
            return None
        return _Match(end - at, _shift(self.today, unit, direction * count), unit, relative=True)

    def _day_first(self, at: int) -> _Match | None:
        day = _DAY_OF_MONTH.fullmatch(self.word(at))
        month_at = at + 1 + (self.word(at + 1) in _OF)
        month = MONTHS.get(self.word(month_at))
        if not (day and month):
            return None
        if self.word(month_at) in _ALSO_WORDS and month_at == at + 1 and self._year(at + 2) is None:
            # "on 3 May" is a date, but "option 3 may work" is not.
            leads = _DATE_LEADS | _BOUNDS.keys() | {""}
            if self.word(at - 1) not in leads:
                return None
        return self._dated(at, month_at + 1, month, int(day[1]))

    def _month_first(self, at: int) -> _Match | None:
        month = MONTHS.get(self.word(at))
        if month is None:
            return None
        is_led = self.word(at - 1) in _DATE_LEADS or self.word(at - 1) in _BOUNDS
        if day := _DAY_OF_MONTH.fullmatch(self.word(at + 1)):
            is_sure = self.word(at) not in _ALSO_WORDS or self.word(at) == "may" or self._year(at + 2)
            return self._dated(at, at + 2, month, int(day[1])) if is_sure or is_led else None
        if year := self._year(at + 1):
            return _Match(year[1] - at, date(year[0], month, 1), "month")
        if is_led and self.word(at) in MONTH_NAMES:
            return _Match(1, self._likeliest(month, 1, self.word(at - 1)), "month")
        return None

    def _weekday(self, at: int) -> _Match | None:
        direction = _DIRECTIONS.get(self.word(at), 0)
        name_at = at + bool(direction)
        weekday = WEEKDAYS.get(self.word(name_at))
        if weekday is None:
            return None
        end = name_at + 1 + (self.word(name_at + 1) == "feira")
        if self.word(end) == "que" and self.word(end + 1) == "vem":
            direction, end = 1, end + 2
        elif self.word(end) in ("passada", "passado"):
            direction, end = -1, end + 1
        elif self.word(at - 1) in _HABITUAL or self._is_ordinal(name_at, end):
            return None
        ahead = (weekday - self.today.weekday()) % 7
        if direction > 0:
            days = ahead or 7
        else:
            days = ahead - 7 if direction < 0 or (ahead and (self.past or ahead > 3)) else ahead
        return _Match(end - at, self.today + timedelta(days=days), "day", relative=True)

    def _is_ordinal(self, name_at: int, end: int) -> bool:
        """Whether "segunda" means "second" here, as in "a segunda opção"."""
        if self.word(name_at) not in _ALSO_ORDINALS or self.word(end - 1) == "feira":
            return False
        return not (self.word(end) in _AFTER_A_WEEKDAY and self.word(name_at - 1) != "a")

    def _numeric(self, at: int) -> _Match | None:
        word, is_led = (
            self.word(at),
            self.word(at - 1) in _DATE_LEADS or self.word(at - 1) in _BOUNDS,
        )
        if iso := _ISO_DATE.fullmatch(word):
            return _Match(1, date(*map(int, iso.groups())), "day")
        if is_led and _YEAR.fullmatch(word) and self.word(at - 1) not in ("on", "de", "of", "dia"):
            return _Match(1, date(int(word), 1, 1), "year")
        slashed = _SLASHED_DATE.fullmatch(word)
        if not slashed or not (slashed[3] or (is_led and len(word) == len("dd/mm"))):
            return None  # "3/4" is a fraction more often than a date.
        day, month = int(slashed[1]), int(slashed[2])
        ambiguous = day != month and max(day, month) <= 12
        if month > 12 or (ambiguous and self.language == "en"):
            day, month = month, day
        if not slashed[3]:
            return _Match(1, self._likeliest(month, day), "day", ambiguous=ambiguous)
        year = int(slashed[3]) + (2000 if len(slashed[3]) == 2 else 0)
        return _Match(1, date(year, month, day), "day", ambiguous=ambiguous)

    def _year(self, at: int) -> tuple[int, int] | None:
        """The year that stands here, and the position after it."""
        at += self.word(at) in _OF
        return (int(self.word(at)), at + 1) if _YEAR.fullmatch(self.word(at)) else None

    def _dated(self, at: int, end: int, month: int, day: int) -> _Match:
        if year := self._year(end):
            return _Match(year[1] - at, date(year[0], month, day), "day")
        return _Match(end - at, self._likeliest(month, day), "day")

    def _likeliest(self, month: int, day: int, lead: str = "") -> date:
        direction = _DIRECTIONS.get(lead, 0)
        reach = _HALF_A_YEAR * (2 if direction > 0 else 0 if direction < 0 or self.past else 1)
        latest = self.today + reach
        return date(latest.year - ((month, day) > (latest.month, latest.day)), month, day)


When = str | date | datetime


def period_of(
    since: When | None, until: When | None, on: When | None
) -> tuple[datetime | None, datetime | None]:
    if on and (since or until):
        raise BadInput(
            cause=tr(
                "`on` was given with `since` or `until`.", "`on` foi dado junto com `since` ou `until`."
            ),
            remedy=tr("Give either one day or a range.", "Informe ou um dia ou um intervalo."),
        )
    if on:
        return _span(on.date() if isinstance(on, datetime) else on)
    start, end = _span(since)[0] if since else None, _span(until)[1] if until else None
    if start and end and start > end:
        raise BadInput(
            cause=tr("The period ends before it starts.", "O período termina antes de começar."),
            remedy=tr("Swap `since` and `until`.", "Troque `since` e `until`."),
        )
    return start, end


def _span(when: When) -> tuple[datetime, datetime]:
    text = str(when).strip()
    if ":" in text:
        try:
            moment = clock.aware(datetime.fromisoformat(text))
            return moment, moment
        except (ValueError, OverflowError):
            pass  # The refusal below says how to write it.
    day = parse_day(text, clock.now())
    return day.since, day.until
