"""Finds other people's names in a record and replaces them with stable stand-ins; drops contact details."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from soneca.knowledge.reflective import format
from soneca.language.dates import MONTH_NAMES, WEEKDAYS
from soneca.language.glossary import glossary
from soneca.language.secrets import MARK, redact
from soneca.language.terms import STOP_WORDS, fold
from soneca.model.event import Noted
from soneca.model.reflection import Sections
from soneca.model.turn import key_of
from soneca.store import events, log
from soneca.store.transaction import Tx

_ROLES = """
    mother mom mum father dad sister brother wife husband partner boyfriend girlfriend ex son daughter aunt
    uncle cousin grandmother grandfather grandma grandpa niece nephew friend boss manager colleague coworker
    neighbour neighbor roommate therapist doctor teacher fiance fiancee named called mr mrs ms miss dr prof
    mae pai irma irmao esposa esposo marido mulher namorado namorada noivo noiva companheiro companheira
    filho filha tia tio prima primo avo sobrinho sobrinha sogro sogra cunhado cunhada padrasto madrasta
    amigo amiga chefe gerente gestor gestora colega vizinho vizinha terapeuta medico medica professor
    professora socio socia chamado chamada sr sra dra dona
"""
_DOINGS = """
    said says told asked thinks wants yelled shouted called texted criticised criticized ignored laughed
    left disse diz falou fala contou pediu perguntou acha quer gritou ligou mandou criticou ignorou riu
    brigou terminou
"""
_NOT_PEOPLE = """
    deus god jesus cristo christ buda buddha natal christmas pascoa easter carnaval covid whatsapp zoom
    internet english portuguese ingles portugues samaritans lifeline user usuario usuaria person pessoa
    cliente client paciente alguem someone somebody ninguem nobody everyone todos todo nada nothing algo
    something tudo everything hoje ontem today yesterday sempre nunca always never agora corpo body voz
    voice
"""

ROLES = frozenset(_ROLES.split())
DOINGS = frozenset(_DOINGS.split())
_COMPANY = frozenset({"with", "com"})
_PLACING = frozenset({"in", "at", "em", "no", "na", "nos", "nas"})
_PARTICLES = frozenset({"de", "da", "do", "dos", "das", "van", "von"})
_NEVER_NAMES = (
    STOP_WORDS | ROLES | {*_NOT_PEOPLE.split(), *MONTH_NAMES, *WEEKDAYS, *(f"{d}s" for d in WEEKDAYS)}
)

_SHORTEST_TITLE = 3  # words
_WORD = re.compile(r"\[[^\]\n]{1,30}\]|[^\W\d_]+")
_SENTENCE_BREAK = re.compile(r"[.!?:;\n\"“'(/—–>•…«‘]")


def _names_in(text: str, is_label: bool) -> Iterator[list[str]]:
    """The words of each name. In a label, such as a pattern's name, a capital alone says nothing."""
    words = list(_WORD.finditer(text))
    is_label = is_label or _is_a_title([word[0] for word in words])
    position = 0
    while position < len(words):
        if _starts_a_name(text, words, position, is_label):
            name = [words[position][0]]
            while following := _next_part(text, words, position):
                position = following
                name.append(words[position][0])
            yield name
        position += 1


def _is_a_title(words: list[str]) -> bool:
    """In "Fear of Failing at Work", a capital says nothing."""
    telling = [word for word in words if fold(word) not in STOP_WORDS]
    return len(telling) >= _SHORTEST_TITLE and all(word[0].isupper() for word in telling)


def _starts_a_name(text: str, words: list[re.Match[str]], position: int, is_label: bool) -> bool:
    word = words[position]
    if _is_first_name(word[0]):
        return not _is_inside_a_place(words, position)
    if not _could_be_a_name(word[0]):
        return False
    before = [fold(other[0]) for other in words[max(0, position - 2) : position]]
    gap = text[words[position - 1].end() : word.start()] if position else "\n"
    if (
        before
        and before[-1] in ROLES
        and (gap in (" ", ", ", " (") or (gap == ". " and len(before[-1]) <= 3))
    ):
        return True
    entry = glossary().entries.get(fold(word[0]))
    if (entry and entry.type != "person") or _is_inside_a_place(words, position):
        return False
    if position + 1 < len(words) and fold(words[position + 1][0]) in DOINGS:
        return True
    if _SENTENCE_BREAK.search(gap):
        return False
    return bool(entry or _COMPANY.intersection(before) or not (is_label or before[-1] in _PLACING))


def _next_part(text: str, words: list[re.Match[str]], position: int) -> int | None:
    """Where a name goes on: "Carla Mendes", "Maria da Silva"."""
    for following in range(position + 1, min(position + 3, len(words))):
        if text[words[following - 1].end() : words[following].start()] not in (" ", "-"):
            return None
        if _could_be_a_name(words[following][0]):
            return following
        if words[following][0] not in _PARTICLES:
            return None
    return None


def _could_be_a_name(word: str) -> bool:
    return word[0].isupper() and not word.isupper() and fold(word) not in _NEVER_NAMES


def _is_first_name(word: str) -> bool:
    known, folded = glossary(), fold(word)
    entry = known.entries.get(folded)
    is_a_word = folded in known.common_words or folded in known.english_words or folded in _NEVER_NAMES
    return entry is not None and entry.type == "person" and not is_a_word


def _is_inside_a_place(words: list[re.Match[str]], position: int) -> bool:
    """As "Paulo" is in "São Paulo"."""
    spans = ((first, first + size) for size in (2, 3) for first in range(position - size + 1, position + 1))
    names = (" ".join(fold(word[0]) for word in words[first:stop]) for first, stop in spans if first >= 0)
    return any(" " in name and name in glossary().entries for name in names)


PEOPLE = "people/"
_SALT, _COUNT = "people-salt", "people-count"
_HELP_OFFERED = ("seguranca.recursos_sugeridos",)  # A help line's number is no one's.
_STREET = "Rua|R\\.|Avenida|Av\\.?|Alameda|Travessa|Praça|Rodovia|Estrada"
_CONTACT = re.compile(
    rf"""
      (?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++ | (?<![\w@])@[\w.]{{2,30}}\w
    | (?:(?i:\b(?:{_STREET}))(?:\ [^\W\d][\w'.-]*){{1,5}}?
        (?:,\ ?|\ n[º°o.]\ ?)\d+\w?\b(?!\ (?:vezes|anos|dias|horas))
        | (?i:\b(?:{_STREET}))(?:\ (?:d[aeo]s?\ )?(?:[A-ZÀ-Ý][\w'-]*|\d+(?=\ de\ ))){{1,5}}(?:,?\ \d+)?)
      (?:,?\ (?i:apto?\.?|apartamento|casa|bloco)\ \w{{1,5}}\b)*
    | \b\d{{1,5}}\w?(?:\ [A-Z][\w'-]*){{1,4}}
      \ (?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|Blvd|Way|Court)\b
      (?:,?\ (?i:apt\.?|flat|suite)\ \w{{1,5}}\b)?
    | (?<![\w/.-])  # A phone number or a postal code, and not a date, two years or a round sum.
      (?!\d{{4}}-\d\d-\d\d|(?:19|20)\d\d[ -](?:19|20)\d\d|\d\d?[.-]\d\d[.-]\d{{4}}|\d{{1,3}}(?:\.000)+)
      \+?\(?\d(?:[ ().-]{{0,2}}\d){{7,14}}(?![\w/])
    """,
    re.VERBOSE,
)


class People:
    """The stand-ins of one memory. Names are kept only as salted hashes."""

    def __init__(self, tx: Tx, user: str | None = None) -> None:
        self._tx = tx
        self._own = set(_WORD.findall(fold(user or "")))
        self._salt: str = events.get_note(tx, _SALT) or os.urandom(16).hex()
        self._numbers: dict[str, int] = events.notes_under(tx, PEOPLE)

    def hide_in(self, record: Sections) -> Sections:
        """The record as it is stored. A name that any field gives away is replaced in all of them."""
        record = _with_texts(record, _without_contacts)
        for section, values in format.parted(record, format.REFERENCES)[1].items():
            for name, value in values.items():
                for text in format.texts_in(value):
                    for words in _names_in(text, format.is_among(section, name, format.LABELS)):
                        if fold(words[0]) not in self._own:
                            self._learn(words)
        return _with_texts(record, lambda section, name, text: self.replace_known(text))

    def replace_known(self, text: str, *, any_case: bool = False) -> str:
        """A name that is also a word, such as "Rosa", is replaced only where it is capitalised."""
        pieces: list[str] = []
        position, last = 0, None
        for word in _WORD.finditer(text):
            number = self._numbers.get(self._code(word[0]))
            if number is None or not (any_case or word[0][0].isupper() or _is_first_name(word[0])):
                continue
            between = text[position : word.start()]
            if (
                last is None
                or not between
                or between.strip(" ") not in ("", *_PARTICLES)
                or (number != last and between != " ")
            ):
                pieces += [between, stand_in(number)]
                last = number
            position = word.end()
        return "".join([*pieces, text[position:]])

    def known_as(self, name: str) -> tuple[str, list[str]] | None:
        """The stand-in of someone, and the notes that tie their name to it."""
        numbers = [
            self._numbers.get(self._code(w)) for w in _WORD.findall(name) if fold(w) not in _NEVER_NAMES
        ]
        if not numbers or numbers[0] is None or None in numbers:
            return None
        return stand_in(numbers[0]), [PEOPLE + code for code, n in self._numbers.items() if n == numbers[0]]

    def _learn(self, words: list[str]) -> None:
        new = [code for code in map(self._code, words) if code not in self._numbers]
        number = self._numbers.get(self._code(words[0]))
        if number is None:
            number = (events.get_note(self._tx, _COUNT) or 0) + 1
            log.append(self._tx, Noted(_SALT, self._salt), Noted(_COUNT, number))
        self._numbers |= dict.fromkeys(new, number)
        log.append(self._tx, *(Noted(PEOPLE + code, number) for code in new))

    def _code(self, word: str) -> str:
        return key_of(self._salt, fold(word))


def stand_in(number: int) -> str:
    return f"[pessoa-{number}]"


def _without_contacts(section: str, name: str, text: str) -> str:
    text = redact(text)
    return text if format.is_among(section, name, _HELP_OFFERED) else _CONTACT.sub(MARK, text)


def _with_texts(record: Sections, change: Callable[[str, str, str], str]) -> Sections:
    def changed(section: str, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(section, name, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [changed(section, name, inner) for inner in value]
        is_text = isinstance(value, str) and not format.is_among(section, name, format.REFERENCES)
        return change(section, name, value) if is_text else value

    return {
        section: {name: changed(section, name, value) for name, value in values.items()}
        for section, values in record.items()
    }
