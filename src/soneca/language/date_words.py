"""The words that dates are made of, folded."""

from typing import Literal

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
ALSO_WORDS = frozenset({"may", "mar", "marco", "ago", "set", "out", "dez"})

WEEKDAYS = _numbered(
    0,
    """monday/segunda tuesday/terca wednesday/quarta thursday/quinta friday/sexta
    saturday/sabado sunday/domingo""",
)
ALSO_ORDINALS = frozenset({"segunda", "quarta", "quinta", "sexta"})
AFTER_A_WEEKDAY = frozenset({"", ".", "!", "?", "\n", "a", "as", "de", "e", "eu", "o", "ou", "que", "sobre"})
HABITUAL = frozenset({"every", "each", "toda", "todo", "cada"})

NUMBERS = _numbered(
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
COUNT_OPENERS = {"ha": -1, "faz": -1, "in": 1, "daqui": 1}
AGO = frozenset({"ago", "atras"})
OF = frozenset({"of", "de"})
DIRECTIONS = {"last": -1, "ultima": -1, "ultimo": -1, "next": 1, "proxima": 1, "proximo": 1}

#: After one of these, a bare month or year is a date.
DATE_LEADS = frozenset(
    {"in", "on", "of", "by", "during", "early", "late", "mid", "last", "next", "em", "de", "dia", "durante"}
)
BOUNDS: dict[str, Literal["before", "after", "since", "until"]] = {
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
    {*MONTHS, *WEEKDAYS, *NUMBERS, *COUNT_OPENERS, *DIRECTIONS, *(phrase.split()[0] for phrase in PHRASES)}
)
