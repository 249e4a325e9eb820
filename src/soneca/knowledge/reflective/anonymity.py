"""Other people get stable stand-ins, and ways of reaching anyone are dropped."""

import os
import re
from collections.abc import Callable
from typing import Any

from soneca.knowledge.reflective import fields
from soneca.knowledge.reflective.names import WORD, is_first_name, names_in
from soneca.knowledge.reflective.people_words import NEVER_NAMES, PARTICLES
from soneca.language.secrets import MARK, redact
from soneca.language.terms import fold
from soneca.model.event import Noted
from soneca.model.reflection import Sections
from soneca.model.turn import key_of
from soneca.store import log, notes
from soneca.store.transaction import Tx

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
        self._own = set(WORD.findall(fold(user or "")))
        self._salt: str = notes.get(tx, _SALT) or os.urandom(16).hex()
        self._numbers: dict[str, int] = notes.under(tx, PEOPLE)

    def hide_in(self, record: Sections) -> Sections:
        """The record as it is stored. A name that any field gives away is replaced in all of them."""
        record = _with_texts(record, _without_contacts)
        for section, values in fields.parted(record, fields.REFERENCES)[1].items():
            for name, value in values.items():
                for text in fields.texts_in(value):
                    for words in names_in(text, fields.is_among(section, name, fields.LABELS)):
                        if fold(words[0]) not in self._own:
                            self._learn(words)
        return _with_texts(record, lambda section, name, text: self.replace_known(text))

    def replace_known(self, text: str, *, any_case: bool = False) -> str:
        """A name that is also a word, such as "Rosa", is replaced only where it is capitalised."""
        pieces: list[str] = []
        position, last = 0, None
        for word in WORD.finditer(text):
            number = self._numbers.get(self._code(word[0]))
            if number is None or not (any_case or word[0][0].isupper() or is_first_name(word[0])):
                continue
            between = text[position : word.start()]
            if (
                last is None
                or not between
                or between.strip(" ") not in ("", *PARTICLES)
                or (number != last and between != " ")
            ):
                pieces += [between, stand_in(number)]
                last = number
            position = word.end()
        return "".join([*pieces, text[position:]])

    def known_as(self, name: str) -> tuple[str, list[str]] | None:
        """The stand-in of someone, and the notes that tie their name to it."""
        numbers = [self._numbers.get(self._code(w)) for w in WORD.findall(name) if fold(w) not in NEVER_NAMES]
        if not numbers or numbers[0] is None or None in numbers:
            return None
        return stand_in(numbers[0]), [PEOPLE + code for code, n in self._numbers.items() if n == numbers[0]]

    def _learn(self, words: list[str]) -> None:
        new = [code for code in map(self._code, words) if code not in self._numbers]
        number = self._numbers.get(self._code(words[0]))
        if number is None:
            number = (notes.get(self._tx, _COUNT) or 0) + 1
            log.append(self._tx, Noted(_SALT, self._salt), Noted(_COUNT, number))
        self._numbers |= dict.fromkeys(new, number)
        log.append(self._tx, *(Noted(PEOPLE + code, number) for code in new))

    def _code(self, word: str) -> str:
        return key_of(self._salt, fold(word))


def stand_in(number: int) -> str:
    return f"[pessoa-{number}]"


def _without_contacts(section: str, name: str, text: str) -> str:
    text = redact(text)
    return text if fields.is_among(section, name, _HELP_OFFERED) else _CONTACT.sub(MARK, text)


def _with_texts(record: Sections, change: Callable[[str, str, str], str]) -> Sections:
    def changed(section: str, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(section, name, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [changed(section, name, inner) for inner in value]
        is_text = isinstance(value, str) and not fields.is_among(section, name, fields.REFERENCES)
        return change(section, name, value) if is_text else value

    return {
        section: {name: changed(section, name, value) for name, value in values.items()}
        for section, values in record.items()
    }
