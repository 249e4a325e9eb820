"""How a new statement stands to an old one, as far as their wording alone shows it, with no model."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from soneca.host.locale import tr
from soneca.judges.findings import Comparison, Relation
from soneca.language.cues import Phrases, Words
from soneca.language.dates import WEEKDAYS
from soneca.language.entities import EntityType, entities_in, keys_for
from soneca.language.terms import STOP_WORDS, fold, terms

_SURE = 0.95
_UNSURE = 0.6
_MOST_TERMS = 48
_LONGEST_VALUE = 3  # words

#: The verb of a plain statement, such as "staging runs on port 8080". What comes before it is the subject.
STATES = Phrases(
    en=("is|are|has|have|lives|runs|run|uses|listens|expires|requires|costs|takes|opens|closes|starts|ends",),
    pt=("é|são|tem|fica|ficam|roda|rodam|usa|usam|expira|exige|custa|leva|abre|fecha|começa|termina",),
)
_CHANGE = Phrases(
    en=(
        "now|actually|anymore|instead|became|moved|switched|migrated|changed|renamed|replaced|swapped",
        "raised|lowered|bumped|increased|reduced|upgraded|postponed|rescheduled",
        "dropped|stopped|quit|ditched|removed|cancelled",
        "no longer",
        "made the jump|switch|move",
    ),
    pt=(
        "agora|virou|mudei|mudou|mudamos|troquei|trocou|trocamos|migrei|migramos|substitu*",
        "aument*|subiu|baixou|reduz*|reajust*|adiamos|adiou|remarc*",
        "parei|paramos|larguei|saí|tiramos|cancel*",
        "na verdade",
        "passou|passamos a|para",
        "não ... mais",
    ),
)
_PAST = Phrases(en=("had|was|were|went|did",), pt=("foi|fui|tive|teve|fiz|fizemos",))
#: One can like, or be allergic to, any number of things.
_LIKING = Phrases(
    en=("like|likes|love|loves|enjoy|enjoys|hate|hates|allergic",),
    pt=("gosto|gosta|adoro|adora|amo|odeio|alérgico|alérgica|alergia",),
)
#: Words that frame a statement, and whose absence changes nothing in it.
_FRAME = frozenset(
    """the a an we i do does let us decided chose use uses using now always please anymore o os as um uma eu
    gente vamos decidimos usar usa usamos uso agora sempre""".split()  # noqa: SIM905
)
_NOT = "not"

_SPEAKER = re.compile(r"(?:(?i:decision|decis[aã]o|rule|regra|note|nota)|([A-Z]\w*(?: [A-Z]\w*){0,2})): ")
_OPENING = re.compile(r"(?i)^(?:from now on|de agora em diante|a partir de agora),? |(?<=decided )to ")
_DENIAL = re.compile(
    r"(?i)\b(?:instead of|rather than|no longer|never|nunca|jamais|(?:em vez|ao inv[eé]s) d[eoa]s?)\b"
    r"|\bn[aã]o\b( \w+(?= mais\b))?(?: mais\b)?"
)
_REASON = re.compile(r"(?i),? (?:because|since|porque|pois) .*")
_TOKEN = re.compile(
    r"(?P<flag>(?<![\w-])--?[A-Za-z][\w-]*)"
    r"|(?P<number>(?:R?\$ ?|[€£] ?|(?<![\w-])-)?\d+(?:[.,:/h-]\d+)*)(?P<unit> ?(?:%|[^\W\d]+\b))?"
    r"|\w+(?:['’./-]\w+)*[+#]*|[^\s.!:()\"“”'`*–—-]"
)
_SIZE = re.compile(r"(?i)[kmgt]i?b(?:ps)?")  # Case counts: Mb is not MB.
_SECONDS = {
    unit: Decimal(seconds)
    for seconds, units in {
        "0.001": "ms millisecond milissegundo",
        "1": "s sec second seg segundo",
        "60": "min minute minuto",
        "3600": "h hr hour hora am pm",
        "86400": "day dia",
        "604800": "week semana",
        "2628000": "month mes mese",
        "31536000": "year ano",
    }.items()
    for unit in units.split()
}
_SPELLED = re.compile(
    r"(?i)\b(?:an?|one|uma?)(?= (?:hour|hora|minut[eo]|week|semana|month|m[eê]s|year|ano)\b)"
)
_NUMERALS = "two/dois/duas three/tres four/quatro five/cinco six/seis seven/sete eight/oito nine/nove ten/dez"
_NUMBERS = {word: str(value) for value, words in enumerate(_NUMERALS.split(), 2) for word in words.split("/")}
_VALUE = r"(?:the |[oa]s? )?(?P<left>[^\s,;]+(?: [^\s,;]+){0,2}?(?<![.!]))"
_VALUE_END = r"(?= (?:for|in|on|as|because|para|pr[ao]s?|n[oa]s?|em|como|porque) |[,;]|[.!]?$|\. )"
_MOVED = r"\b(?:moved|switched|migrated|changed|mud(?:ei|ou|amos)|migr(?:ei|ou|amos))\b"
_GIVES_UP = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:\b(?:instead of|rather than|(?:em vez|ao inv[eé]s) d[eoa]s?)|, (?:not|never|n[aã]o|nunca)) "
        rf"{_VALUE}{_VALUE_END}",
        rf"{_MOVED}(?P<subject>(?: \S+){{0,4}}?) (?:from|d[eoa]) {_VALUE} (?:back )?(?:to|para|pr[ao])\b",
        rf"\b(?:replaced|tro(?:quei|cou|camos)) {_VALUE} (?:with|por|pel[oa])\b",
        rf"(?P<ends>\bno longer \w+|\bn[aã]o \w+ mais) {_VALUE}{_VALUE_END}",
    )
)
_HOME = re.compile(
    r"(?i)(?:(?P<moved>i(?:['’]ve| have)?(?: just| recently)? moved to|i now live in"
    r"|(?:eu )?me mudei (?:para|pr[ao])(?: [oa])?|agora (?:eu )?moro (?:em|n[oa]))"
    r"|i live in|(?:eu )?moro (?:em|n[oa])) (?:the )?"
)
_HOME_WORDS = "live moved moro mudei"


class _Sort(Enum):
    WORD = auto()
    NAME = auto()
    FLAG = auto()
    AMOUNT = auto()  # a number with its unit, a time or a weekday
    PAUSE = auto()


class _Token(NamedTuple):
    key: str  # equal for two spellings of one thing
    sort: _Sort
    written: str


class _Home(NamedTuple):
    place: str
    is_new: bool
    rest: str


def relate(old: str, new: str) -> Comparison:
    """Whether `new` repeats `old`, replaces it, may do either, or leaves it alone."""
    (speaker, before), (other, after) = _by_speaker(old), _by_speaker(new)
    was, now = _words(before), _words(after)
    if old.split() == new.split() or (speaker == other and was and _keys(was) == _keys(now)):
        return Comparison(Relation.SAME, 1.0, tr("the same words", "as mesmas palavras"))
    found = None
    if speaker == other and not after.endswith("?"):
        found = _moved_house(before, after) or _named_as_left(before, after) or _one_change(before, after)
    unrelated = tr("about different things", "tratam de coisas diferentes")
    return found or Comparison(Relation.INDEPENDENT, _UNSURE, unrelated)


def may_merge(old: str, new: str) -> bool:
    """False if `new` brings another speaker, amount or flag, denies `old`, or has two of its words swapped.

    It is a check on someone else's verdict that the two are the same, so rewordings and translations pass.
    """
    (speaker, before), (other, after) = _by_speaker(old), _by_speaker(new)
    was, now = _words(before), _words(after)
    exact = [token.key for token in was if token.sort in (_Sort.AMOUNT, _Sort.FLAG)]
    # With no amount in digits to hold it to, `old` may have spelled one out.
    is_held = not exact or all(
        any(_is_equal(token.key, key) for key in exact)
        for token in now
        if token.sort in (_Sort.AMOUNT, _Sort.FLAG)
    )
    is_swapped = sorted(_keys(was)) == sorted(_keys(now)) and len(_differences(was, now)) == 2
    is_flipped = _denies(before, after) or _denies(after, before)
    return speaker == other and is_held and not is_swapped and not is_flipped


def given_up(text: str) -> list[str]:
    """The names and amounts that a statement says were left behind, as it writes them."""
    left = _left_behind(text)
    is_value = left and any(token.sort is not _Sort.WORD for token in _words(f"a {left['left']}"))
    return [left["left"]] if left and is_value else []


@lru_cache(256)
def tells_of_a_change(text: str) -> bool:
    """Whether a text has a word that announces a change, such as "now" or "trocamos"."""
    return _CHANGE.find(Words(text)) is not None


def lookup_terms(text: str) -> list[str]:
    """Index terms that fetch what `text` may repeat or replace: its own first, then other words for them."""
    homes = [_HOME_WORDS] if home_in(_by_speaker(text)[1]) else []
    return list(dict.fromkeys(terms(" ".join([text, *homes, *keys_for(text)]))))[:_MOST_TERMS]


def home_in(text: str) -> _Home | None:
    """The place in "I live in Recife" or "me mudei para Curitiba". A tool that one moved to is none."""
    if opening := _HOME.match(text):
        for entity in entities_in(text):
            is_place = entity.type in (EntityType.PLACE, EntityType.NAME, EntityType.PERSON)
            if is_place and entity.start == opening.end():
                is_new = bool(opening["moved"]) and (
                    entity.type is EntityType.PLACE or "moved" not in opening[0]
                )
                return _Home(entity.name, is_new, text[entity.end :])
    return None


def _moved_house(old: str, new: str) -> Comparison | None:
    was, now = home_in(old), home_in(new)
    if not (was and now) or fold(was.place) == fold(now.place):
        return None
    says_no_more = not any(term.isalpha() and term != "entr" for term in terms(was.rest))
    return _change(f"{was.place} → {now.place}", is_sure=now.is_new and says_no_more)


def _named_as_left(old: str, new: str) -> Comparison | None:
    """As in "Valkey for the cache instead of Redis", after "Redis for the cache"."""
    if not (found := _left_behind(new)):
        return None
    left, held = set(_content(found["left"])), _content(_what_stands(old))
    if not left or not left.issubset(held) or _NOT in _keys(_words(_what_stands(old))):
        return None
    subject, said = set(held) - left, _words(_what_stands(new))
    # One stretch of new words is the new value. A second one may be another subject.
    stretches = [
        list(tokens)
        for is_new, tokens in groupby(said, lambda token: _is_content(token) and token.key not in held)
        if is_new
    ]
    adds_nothing = len(stretches) <= ("ends" not in found.groupdict()) and all(
        len(stretch) <= _LONGEST_VALUE for stretch in stretches
    )
    shared = subject.intersection(_keys(said))
    if subject and not (shared or adds_nothing):
        return None
    reason = tr("no longer “{}”", "não vale mais “{}”").format(found["left"])
    return _change(reason, is_sure=adds_nothing and shared == subject)


def _one_change(old: str, new: str) -> Comparison | None:
    """The same wording but for its negation, one amount or one name."""
    was, now = _words(old), _words(new)
    affirmed = [[key for key in _keys(tokens) if key != _NOT] for tokens in (was, now)]
    if affirmed[0] and affirmed[0] == affirmed[1] and abs(len(was) - len(now)) == 1:
        return _change(tr("it says the opposite", "diz o contrário"), is_sure=True)
    if len(was) != len(now) or len(places := _differences(was, now)) != 1:
        return None
    before, after = was[places[0]], now[places[0]]
    reason, words = f"{before.written} → {after.written}", Words(new)
    if _Sort.WORD in (before.sort, after.sort) or _LIKING.occurs(words) or _NOT in _keys(now):
        return None
    if before.sort is not _Sort.AMOUNT or after.sort is not _Sort.AMOUNT:
        return _change(reason, is_sure=False)
    # The number in "crate 3 is heavy" or "100 for tenant 3" says which one, and an event can happen twice.
    verb = STATES.find(words)
    is_label = verb is not None and 0 <= new.find(after.written) < verb.start
    if is_label or _PAST.occurs(words) or now[0].key.endswith("ed"):
        return None
    return _change(reason, is_sure=all(token.sort is not _Sort.AMOUNT for token in now[: places[0]]))


def _change(reason: str, *, is_sure: bool) -> Comparison:
    if is_sure:
        return Comparison(Relation.REPLACES, _SURE, reason)
    return Comparison(Relation.CONFLICTS, _UNSURE, tr("may have changed: ", "pode ter mudado: ") + reason)


def _left_behind(text: str) -> re.Match[str] | None:
    return None if text.endswith("?") else next(filter(None, (form.search(text) for form in _GIVES_UP)), None)


def _what_stands(text: str) -> str:
    """The statement without its reason and without what it gives up."""
    if found := _left_behind(text):
        text = f"{text[: found.start()]} {found.groupdict().get('subject', '')} to {text[found.end() :]}"
    return _REASON.sub("", text)


def _denies(one: str, other: str) -> bool:
    """Whether the words that follow a lone negation in `one` are all said, with no negation, in `other`."""
    affirmed = {key for clause in _clauses(other) for key in clause[: [*clause, _NOT].index(_NOT)]}
    if not affirmed.isdisjoint(("avoid", "stop", "no", "without", "evite", "evita", "pare", "sem", "nada")):
        return False
    denied = (clause[clause.index(_NOT) + 1 :] for clause in _clauses(one) if clause.count(_NOT) == 1)
    return any(keys and affirmed.issuperset(keys) for keys in denied)


def _clauses(text: str) -> list[list[str]]:
    return [
        _keys(list(tokens)) for _, tokens in groupby(_tokens(text), lambda token: token.sort is _Sort.PAUSE)
    ]


def _is_equal(one: str, other: str) -> bool:
    """A number with no unit equals the same number with any."""
    return one == other or one == other.partition(" ")[0] or other == one.partition(" ")[0]


def _by_speaker(text: str) -> tuple[str | None, str]:
    text = " ".join(text.split())
    prefix = _SPEAKER.match(text)
    return (prefix[1], text[prefix.end() :]) if prefix else (None, text)


def _differences(was: Sequence[_Token], now: Sequence[_Token]) -> list[int]:
    return [place for place, (one, other) in enumerate(zip(was, now, strict=True)) if one.key != other.key]


def _keys(tokens: Sequence[_Token]) -> list[str]:
    return [token.key for token in tokens]


def _content(text: str) -> list[str]:
    return [token.key for token in _words(text) if _is_content(token)]


def _is_content(token: _Token) -> bool:
    return token.sort is not _Sort.WORD or token.key not in STOP_WORDS


def _words(text: str) -> list[_Token]:
    return [token for token in _tokens(text) if token.sort is not _Sort.PAUSE]


@lru_cache(1024)
def _tokens(text: str) -> tuple[_Token, ...]:
    text = _DENIAL.sub(lambda found: f"{_NOT}{found[1] or ''}", _SPELLED.sub("1", _OPENING.sub("", text)))
    text = re.sub(r"\w+", lambda word: _NUMBERS.get(fold(word[0]), word[0]), text)
    names = {entity.start: entity for entity in entities_in(text)}
    tokens: list[_Token] = []
    position = 0
    while found := _TOKEN.search(text, position):
        position, name = found.end(), names.get(found.start())
        if found["flag"]:
            tokens.append(_Token(found[0], _Sort.FLAG, found[0]))
        elif found["number"]:
            key, has_unit = _amount(found["number"], (found["unit"] or "").strip())
            position = position if has_unit else found.end("number")
            tokens.append(_Token(key, _Sort.AMOUNT, text[found.start() : position]))
        elif name and name.end >= position and not re.search(r"\d", written := text[name.start : name.end]):
            position = name.end
            tokens.append(_Token(_singular(fold(name.name)), _Sort.NAME, written))
        else:
            tokens += _plain_tokens(found[0], is_first=not found.start())
    return tuple(tokens)


def _plain_tokens(written: str, *, is_first: bool) -> Iterator[_Token]:
    day = WEEKDAYS.get(fold(written).removesuffix("-feiras").removesuffix("-feira").removesuffix("s"))
    if day is not None:
        yield _Token(f"weekday:{day}", _Sort.AMOUNT, written)
    elif written in ",;":
        yield _Token(written, _Sort.PAUSE, written)
    elif re.search(r"\d", written) or not (is_first or written.islower() or re.match(r"I\b|\W", written)):
        yield _Token(_singular(fold(written)), _Sort.NAME, written)
    else:
        words = Words(written).words if written[0].isalpha() and written[-1].isalpha() else [fold(written)]
        yield from (_Token(_singular(word), _Sort.WORD, written) for word in words if word not in _FRAME)


def _singular(word: str) -> str:
    return word if len(word) < 4 or word in STOP_WORDS or word == "https" else word.removesuffix("s")


def _amount(number: str, unit: str) -> tuple[str, bool]:
    """The amount in one spelling, and whether the word after the number was its unit."""
    number = re.sub(r"(?<=[1-9])[.,](?=\d{3}$)|(?<=\d\d)[.,](?=\d{3}$)", "", number).replace(",", ".")
    if price := re.fullmatch(r"(R?\$|[€£]) ?(.*)", number):
        return f"{price[2]} {price[1]}", False
    if unit == "%" or _SIZE.fullmatch(unit):
        return f"{number} {unit[0].upper()}{unit[1:]}", True
    unit = fold(unit)
    seconds = _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s"))
    if clock := re.fullmatch(r"(\d\d?)[:h](\d\d)", number):
        count = Decimal(int(clock[1]) * 3600 + int(clock[2]) * 60)
    elif seconds and re.fullmatch(r"\d{1,12}(?:\.\d+)?", number):
        count = Decimal(number) * seconds
    else:
        return number, False
    if unit in ("am", "pm"):
        count = count % 43_200 + 43_200 * (unit == "pm")
    return f"{count.normalize():f}s", seconds is not None
