"""Numbers with their units, brought to one form: "60 minutos" is "1h", and "2pm" is "às 14h"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from soneca.language.terms import fold

_DAY = 86_400
_NUMBER_WORDS = """
    zero one two/dois/duas three/tres four/quatro five/cinco six/seis seven/sete eight/oito nine/nove ten/dez
    eleven/onze twelve/doze thirteen/treze fourteen/catorze/quatorze fifteen/quinze sixteen/dezesseis
    seventeen/dezessete eighteen/dezoito nineteen/dezenove
"""
_TENS = """
    twenty/vinte thirty/trinta forty/quarenta fifty/cinquenta sixty/sessenta seventy/setenta eighty/oitenta
    ninety/noventa hundred/cem
"""
_NUMBERS = {
    **{word: n for n, words in enumerate(_NUMBER_WORDS.split()) for word in words.split("/")},
    **{word: 10 * n for n, words in enumerate(_TENS.split(), 2) for word in words.split("/")},
    "twice": 2,
    "duzentos": 200,
    "trezentos": 300,
    "quinhentos": 500,
}
_SCALES = {
    "hundred": 1e2,
    "k": 1e3,
    "mil": 1e3,
    "thousand": 1e3,
    "million": 1e6,
    "milhao": 1e6,
    "milhoes": 1e6,
}
_ARTICLES = (
    "a",
    "an",
    "um",
    "uma",
    "every",
    "each",
    "todo",
    "toda",
    "cada",
    "todos os",
    "todas as",
    "per",
    "por",
)
_UNIT_WORDS = {
    ("time", 0.001): "ms milliseconds milissegundos",
    ("time", 1): "s sec secs second seconds seg segundo segundos",
    ("time", 60): "min mins minute minutes minuto minutos",
    ("time", 3600): "h hr hrs hs hour hours hora horas",
    ("time", _DAY): "d day days dia dias",
    ("time", 7 * _DAY): "week weeks semana semanas",
    ("time", 30 * _DAY): "month months mes meses",
    ("time", 90 * _DAY): "quarter trimestre",
    ("time", 180 * _DAY): "semester semestre",
    ("time", 360 * _DAY): "year years ano anos",
    ("size", 1): "kb kib",
    ("size", 2**10): "mb mib mi megas",
    ("size", 2**20): "gb gib gi gigs gigas",
    ("size", 2**30): "tb tib",
    ("share", 1): "% percent",
    ("dollars", 1): "$ us$ usd dollars bucks dolares",
    ("reais", 1): "r$ brl reais conto contos",
    ("euros", 1): "€ eur euros",
    ("pounds", 1): "£ gbp quid pounds libras",
    ("mass", 1): "mg",
    ("mass", 0.001): "mcg",
    ("mass", 1000): "g",
    ("mass", 1e6): "kg kilos quilos",
    ("distance", 1): "km",
    ("number", 1): "x st nd rd th o px",
}
_UNITS = {word: unit for unit, words in _UNIT_WORDS.items() for word in words.split()}
_NAMED_WORDS = {
    ("time", 3600): "hourly, de hora em hora",
    ("time", 1800): "half an hour, meia hora",
    ("time", _DAY): "daily, nightly, every night, toda noite, diario, diariamente",
    ("time", 7 * _DAY): "weekly, semanal, semanais, semanalmente",
    ("time", 14 * _DAY): "fortnightly, biweekly, every other week, quinzenal, quinzenais",
    ("time", 30 * _DAY): "monthly, mensal, mensais, mensalmente",
    ("time", 90 * _DAY): "quarterly, trimestral",
    ("time", 360 * _DAY): "yearly, annually, annual, anual, anualmente",
    ("clock", 720): "noon, midday, meio-dia, meio dia",
    ("clock", 0): "midnight, meia-noite, meia noite",
    ("number", 1): "a single, basta um, basta uma, so um, so uma, apenas um, apenas uma, um so, uma so",
    ("share", 50): "half, metade",
}
_NAMED = {word: amount for amount, words in _NAMED_WORDS.items() for word in words.split(", ")}


def _either(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_TIME_UNITS = _either(word for word, (dimension, _) in _UNITS.items() if dimension == "time")
_HOUR = rf"\d\d?|{_either(_NUMBERS)}"
_AMOUNT = re.compile(
    rf"""(?<![\w.])(?<![^\W\d]-)(?:
      # A time of day: "at 9", "14h30", "3 da tarde".
      (?P<lead>(?:at|as|das|ate\ as|by|before|after|until)\ )?(?P<hour>{_HOUR})
        (?:[:h](?P<minute>\d\d)h?|(?P<half>\ e\ meia)|(?P<mark>h|hs|\ horas|\ o'clock))?
        \ ?(?P<period>am|pm|d[ae]\ (?:manha|madrugada|tarde|noite))?
        # A bare number is none: it needs a lead, minutes, a period or "e meia".
        (?(lead)|(?(minute)|(?(period)|(?(half)|(?!)))))(?![.,/]\d|\ ?[%°])
        # Nor is the number in "after 3 days" or "at 5 workers".
        (?(minute)|(?(period)|(?!\ (?:{_TIME_UNITS}|[a-z]{{4,}}s)\b)))
    | half\ past\ (?P<past>{_HOUR})
    | (?P<named>{_either(_NAMED)})
    | (?P<version>v?\d+(?:[./-]\d+){{2,}}|v\d+(?:\.\d+)?|\d+/\d+)(?<!\.\d\d\d)
      # A quantity: "R$ 1.200,50", "10k", "30 ms".
    | (?:(?P<currency>r\$|us\$|[$€£])\ ?)?(?P<number>\d+(?:[.,]\d+)*|{_either(_NUMBERS)})
        (?![.,]\d)(?:\ ?(?P<scale>{_either(_SCALES)}))?(?:[ -]?(?P<unit>{_either(_UNITS)})(?<!\ o))?
      # One of a unit: "every hour", "uma semana".
    | (?:{_either(_ARTICLES)})\ (?P<bare>{_TIME_UNITS})
    )(?!\w)""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*(?:[.,]\d\d)?")
_FIRST_CLOCK_HOUR = 5  # Alone, "2h" is more often a duration and "14h" a time of day.


@dataclass(frozen=True)
class Amount:
    dimension: str
    value: str  # in the dimension's base unit
    figure: str  # as it was written, without the unit
    start: int
    end: int
    periodic: bool = False  # "a month", "weekly": beside another amount it is only that one's unit


def amounts_in(text: str) -> Iterator[Amount]:
    # Folded letter by letter, so that offsets hold.
    plain = text.lower() if text.isascii() else "".join(fold(letter)[:1] or " " for letter in text)
    for found in _AMOUNT.finditer(plain):
        if found["hour"]:
            yield _clock(found)
        elif found["past"]:
            yield Amount("clock", _shown(60 * _number(found["past"]) + 30), "", *found.span())
        elif found["version"]:
            version = found["version"].removeprefix("v")
            yield Amount("number", version, version, *found.span())
        elif found["number"]:
            yield _quantity(found)
        else:
            dimension, value = _NAMED.get(found["named"]) or _UNITS[found["bare"]]
            yield Amount(dimension, _shown(value), "", *found.span(), periodic=dimension == "time")


def _clock(found: re.Match[str]) -> Amount:
    hour = int(_number(found["hour"]))
    figure = str(hour)
    if hour < 12 and (found["period"] or "").endswith(("pm", "tarde", "noite")):
        hour += 12
    minutes = 60 * hour + (30 if found["half"] else int(found["minute"] or 0))
    start = found.start("hour")
    return Amount("clock", str(minutes), "" if minutes % 60 else figure, start, found.end())


def _quantity(found: re.Match[str]) -> Amount:
    number = _number(found["number"]) * _SCALES.get(found["scale"], 1)
    dimension, factor = _UNITS[found["currency"] or found["unit"] or "x"]
    if found["unit"] == "h" and _FIRST_CLOCK_HOUR <= number < 24:
        dimension, factor = "clock", 60
    # Python 3.1 is not Python 3.10.
    exact = dimension == "number" and re.fullmatch(r"\d+\.\d0", found["number"])
    value = found["number"] if exact else _shown(number * factor)
    return Amount(dimension, value, value if exact else _shown(number), *found.span())


def _number(written: str) -> float:
    if written in _NUMBERS:
        return _NUMBERS[written]
    if grouped := _GROUPED.fullmatch(written):
        written = written.replace(grouped[1], "")
    whole, _, rest = written.replace(",", ".").partition(".")
    return float(f"{whole}.{rest.replace('.', '')}")


def _shown(value: float) -> str:
    return f"{value:.15g}"
