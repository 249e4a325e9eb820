"""The tools, services, files, people and places that a text names: by the glossary, or else by shape."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from soneca.language.dates import MONTH_NAMES, WEEKDAYS
from soneca.language.glossary import GlossaryEntry, glossary
from soneca.language.terms import STOP_WORDS, fold, language_of

_LONGEST_TEXT = 20_000  # The rest of a huge prompt is pasted matter, and would only cost time.
_LONGEST_NAME = 3  # in words
_LONGEST_TOKEN = 200

_TOKEN = re.compile(
    r"(?:(?<![\w.])(?:[@.]|[.~]{0,2}/))?\w++(?:(?:[-./@\\]|://|:\\)\.?\w++)*+(?:\+\+|#(?!\w))?"
)
_VERSIONED = re.compile(r"([a-z]{2,}?)[-@]?v?\d[\d.]*")
_EXTENSIONS = """
    c cc cfg cjs conf cpp cs css csv dart db env ex exs go gradle graphql h hpp html ini ipynb java jpg js
    json jsonl jsx kt lock log lua md mdx mjs mod pdf php png prisma properties proto ps1 py pyi rb rs rst
    scala scss sh sql svelte svg swift tf toml ts tsx txt vue xlsx xml yaml yml zip
"""
_FILE = re.compile(
    rf".*\w\.(?:{'|'.join(_EXTENSIONS.split())})|\.[a-z][\w.-]{{2,}}|Dockerfile|Gemfile|Procfile|README"
    r"|(?:[.~]{0,2}/|[A-Za-z]:\\|\.\w+/|(?:src|lib|tests?|docs|cmd|pkg|apps?|packages|scripts)/).+"
)
_ADDRESS = re.compile(
    r"\w+://.+|[\w.-]+\.(?:com|org|net|io|dev|app|ai|br|pt|uk|internal|local|example)(?:/.*)?"
)
_SERVICE = re.compile(r"[\w-]+[-_](?:service|svc|api|worker|server|gateway|db)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[^\W\d]\w*[^\W_]_\w+|[a-z]{2,}[A-Z]\w+|(?:[A-Z][a-z\d]+){2,}[A-Z]*")
_SENTENCE_BREAK = re.compile(r"[.!?:\n|#<>•*\"“({\[\]—–]|\s-\s|\s['‘]|^\s*-\s")
_LOWER_CASE_WORD = re.compile(r"(?<![\w./`-])[a-zà-ÿ]{5}")
_LONGEST_HEADING = 120

_TITLES = frozenset({"mr", "mrs", "ms", "dr", "dra", "sr", "sra", "dona", "prof", "tio", "tia"})
_PERSONAL_VERBS = frozenset(
    {"said", "says", "asked", "told", "wants", "prefers", "thinks", "disse", "falou", "pediu", "prefere"}
)
_SERVICE_NOUNS = frozenset({"service", "microservice", "svc", "worker"})
_SERVICE_NOUNS_PT = frozenset({"servico", "microsservico", "microservico", "worker"})
_NOT_SERVICES = frozenset({"new", "old", "whole", "web", "customer", "background", "every", "one"})
#: Titles, labels and greetings give these a capital. They are part of a name only beside another word.
_EVERYDAY = """
    best better good great bad new old last first final main key quick full general important note notes
    error errors warning failed failure success done finished fix fixed fixes issue issues problem solution
    add added update updated remove removed create delete start stop run enter save open close cancel yes no
    step steps phase option options plan summary overview details example examples result results review
    test tests testing setup status change changes file files code data user users name text string object
    date command session agent app api docs documentation guide practices regards thanks hello hi dear team
    erro erros falha aviso novo nova melhor melhores passo fase opcao plano resumo exemplo resultado problema
    solucao teste testes arquivo arquivos codigo dados usuario nome sessao obrigado obrigada ola abraco equipe
"""
_EVERYDAY_WORDS = frozenset(_EVERYDAY.split())
_NOT_NAMES = STOP_WORDS | _TITLES | {*MONTH_NAMES, *WEEKDAYS, *(f"{day}s" for day in WEEKDAYS), "ok"}


class EntityType(StrEnum):
    TOOL = "tool"
    SERVICE = "service"
    FILE = "file"
    PERSON = "person"
    PLACE = "place"
    PRODUCT = "product"
    SYMBOL = "symbol"  # a name in code
    NAME = "name"  # capitalised, and nothing more is known


@dataclass(frozen=True)
class Entity:
    name: str  # canonical: "PostgreSQL" for "postgres" and "pg16"
    type: EntityType
    start: int  # it was written as `text[start:end]`
    end: int
    aliases: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()  # what it is: ("database", "banco de dados")


def entities_in(text: str) -> list[Entity]:
    """Every mention, in order and without overlaps. A name that is said twice comes twice."""
    return list(_Reader(text[:_LONGEST_TEXT]).entities())


def keys_for(text: str) -> tuple[str, ...]:
    """Words that the text should be found by and does not hold: aliases, and what the things in it are."""
    keys: dict[str, None] = {}
    for entity in entities_in(text):
        labels = (label for category in entity.categories for label in category)
        keys |= dict.fromkeys((entity.name, *entity.aliases, *labels))
    said = f" {' '.join(_TOKEN.findall(fold(text[:_LONGEST_TEXT])))} "
    known = glossary()
    everyday = known.common_words | known.english_words  # "just" must not find every note on a justfile.
    return tuple(key for key in keys if f" {fold(key)} " not in said and fold(key) not in everyday)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.words = [fold(token[0]) for token in self.tokens]
        self.known = glossary()

    def entities(self) -> Iterator[Entity]:
        position = 0
        while position < len(self.tokens):
            found = self._listed(position) or self._shaped(position) or self._service(position)
            found = found or self._capitalised(position)
            position += 1
            if found:
                yield found
                while position < len(self.tokens) and self.tokens[position].start() < found.end:
                    position += 1

    def _listed(self, at: int) -> Entity | None:
        word, entries = self.words[at], self.known.entries
        if word in self.known.openers:
            for stop in range(min(at + _LONGEST_NAME + 1, len(self.words)), at + 1, -1):
                entry = entries.get(" ".join(self.words[at:stop]))
                if entry and all(map(self._follows, range(at + 1, stop))):
                    return self._from_entry(entry, at, stop)
        if word in entries:
            if not self._is_meant_as_name(at):
                return None
            stop = self._end_of_name(at) if entries[word].type == EntityType.PERSON else at + 1
            if stop > at + 1:
                return self._as_written(EntityType.PERSON, at, stop, aliases=(entries[word].name,))
            return self._from_entry(entries[word], at, stop)
        versioned = word[-1].isdigit() and len(word) < _LONGEST_TOKEN and _VERSIONED.fullmatch(word)
        if versioned and versioned[1] in entries:
            start = self.tokens[at].start()
            return _entity(entries[versioned[1]], start, start + len(versioned[1]))
        return None

    def _is_meant_as_name(self, at: int) -> bool:
        word, written = self.words[at], self.tokens[at][0]
        if word in self.known.common_words:
            return written[0].isupper() and not self._opens_sentence(at)
        if word in self.known.english_words:
            return written[0].isupper() or self._word(at - 1) in ("use", "uses", "using") or self._portuguese
        return True

    def _shaped(self, at: int) -> Entity | None:
        written = self.tokens[at][0]
        if (written.isalpha() and written.islower()) or len(written) > _LONGEST_TOKEN:
            return None
        if self._is_syntax(at):
            return None
        if _ADDRESS.fullmatch(written) or _SERVICE.fullmatch(written):
            return self._as_written(EntityType.SERVICE, at, at + 1)
        if _FILE.fullmatch(written):
            path = written.replace("\\", "/").removeprefix("./")
            base = path.rpartition("/")[2]
            aliases = (base,) if base != path and "." in base else ()
            return Entity(path, EntityType.FILE, *self.tokens[at].span(), aliases)
        if written[0] == "@" and "/" not in written:
            return Entity(written[1:], EntityType.PERSON, *self.tokens[at].span())
        return self._as_written(EntityType.SYMBOL, at, at + 1) if _IDENTIFIER.fullmatch(written) else None

    def _is_syntax(self, at: int) -> bool:
        """A method in a chain, as `.map(`, a closing tag, or a bare extension, as in "all .tsx files"."""
        written, (start, end) = self.tokens[at][0], self.tokens[at].span()
        before, after = self.text[start - 1 : start], self.text[end : end + 1]
        if written[0] != ".":
            return written[0] == "/" and before == "<"
        is_an_extension = written != ".env" and written[1:] in _EXTENSIONS.split()
        return is_an_extension or before in (")", "]") or after in ("(", "[")

    def _service(self, at: int) -> Entity | None:
        """A project's own service, which has one name as "billing service" and as "serviço de billing"."""
        word = self.words[at]
        if word in _SERVICE_NOUNS_PT and self._word(at + 1) == "de" and self._follows(at + 2):
            noun, named, last = word, self.words[at + 2], at + 2
        elif self._word(at + 1) in _SERVICE_NOUNS and self._follows(at + 1) and self._word(at + 2) != "de":
            noun, named, last = self.words[at + 1], word, at + 1
        else:
            return None
        if named in STOP_WORDS or named in _NOT_SERVICES or not named[0].isalpha():
            return None
        name = f"{named}-{'worker' if noun == 'worker' else 'service'}"
        return Entity(name, EntityType.SERVICE, self.tokens[at].start(), self.tokens[last].end())

    def _capitalised(self, at: int) -> Entity | None:
        if not self._is_proper(at):
            return None
        stop = self._end_of_name(at)
        if self._word(at - 1) in _TITLES or self._word(stop) in _PERSONAL_VERBS:
            return self._as_written(EntityType.PERSON, at, stop)
        is_everyday = _EVERYDAY_WORDS.issuperset(self.words[at:stop])
        if is_everyday or self._opens_sentence(at) or self._is_in_title_case(at):
            return None
        return self._as_written(EntityType.NAME, at, stop)

    def _is_in_title_case(self, at: int) -> bool:
        """In a heading where every long word has a capital, a capital tells nothing."""
        position = self.tokens[at].start()
        before = self.text[max(0, position - _LONGEST_HEADING) : position].rpartition("\n")[2]
        after = self.text[position : position + _LONGEST_HEADING].partition("\n")[0]
        if before.count("**") % 2:
            return not _LOWER_CASE_WORD.search(before.rpartition("**")[2] + after.partition("**")[0])
        return before.startswith("#") and not _LOWER_CASE_WORD.search(before + after)

    def _is_proper(self, at: int) -> bool:
        written = self.tokens[at][0]
        shaped = written[0].isupper() and not written.isupper() and len(written) <= _LONGEST_TOKEN
        return shaped and self.words[at] not in _NOT_NAMES

    def _end_of_name(self, at: int) -> int:
        stop = at + 1
        while stop - at < _LONGEST_NAME and self._follows(stop) and self._is_proper(stop):
            entry = self.known.entries.get(self.words[stop])
            if entry and entry.type != EntityType.PERSON:
                break
            stop += 1
        return stop

    def _opens_sentence(self, at: int) -> bool:
        return at == 0 or _SENTENCE_BREAK.search(self._gap(at)) is not None

    def _follows(self, at: int) -> bool:
        return at < len(self.tokens) and self._gap(at) == " "

    def _gap(self, at: int) -> str:
        return self.text[self.tokens[at - 1].end() : self.tokens[at].start()]

    def _word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    @cached_property
    def _portuguese(self) -> bool:
        return language_of(self.text) == "pt"

    def _from_entry(self, entry: GlossaryEntry, at: int, stop: int) -> Entity:
        return _entity(entry, self.tokens[at].start(), self.tokens[stop - 1].end())

    def _as_written(self, type_: EntityType, at: int, stop: int, aliases: tuple[str, ...] = ()) -> Entity:
        start, end = self.tokens[at].start(), self.tokens[stop - 1].end()
        return Entity(self.text[start:end], type_, start, end, aliases)


def _entity(entry: GlossaryEntry, start: int, end: int) -> Entity:
    aliases = tuple(entry.spellings[1:])
    return Entity(entry.name, EntityType(entry.type), start, end, aliases, tuple(entry.categories))
