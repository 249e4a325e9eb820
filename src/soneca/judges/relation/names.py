"""The names and amounts in a statement, and the language that it is in."""

import re
from collections.abc import Iterator

from soneca.judges.relation.amounts import Amount, amounts_in
from soneca.judges.relation.parts import Part, Sort
from soneca.judges.relation.small_words import STRESSED
from soneca.judges.relation.vocabulary import Role, vocabulary
from soneca.language.cues import Words
from soneca.language.entities import Entity, EntityType, entities_in
from soneca.language.terms import Language, fold, language_of

_VERSION = re.compile(r"[-@:]?v?(\d+(?:\.\d+)*)")
# Two capitals anywhere, or one that does not open a sentence.
_LABEL = re.compile(r"(?<![\w$/.'’-])(?:[A-Z]{2}|(?<=\w )[A-Z]|[A-Z](?=['’]s))(?![\w$+#/-]|\.\w)")
_PORTUGUESE_NO = re.compile(r"\w no \w")

_Named = tuple[int, int, list[Part]]  # where it starts and ends in the text


def language_in(line: Words) -> Language:
    """Short notes such as "cache no Redis" have too few stop words to go by, so content words vote too."""
    if language_of(line.text) == "pt":
        return "pt"
    if language_of(f"de {line.text}") == "en":
        return "en"
    english, portuguese = vocabulary("en").native, vocabulary("pt").native
    lead = sum((word in portuguese) - (word in english) for word in line.words)
    return "pt" if lead > 0 or (lead == 0 and _PORTUGUESE_NO.search(line.text)) else "en"


def named_parts(line: Words, language: Language) -> dict[int, tuple[list[Part], int]]:
    """By the word where each starts: its parts, and the word after it."""
    found: dict[int, tuple[list[Part], int]] = {}
    named = [*_amounts(line.text), *_entities(line.text, language)]
    for start, end, parts in (*named, *_labels(line.text, language, named)):
        covered = [at for at, (first, last) in enumerate(line.offsets) if first < end and last > start]
        if not covered:
            continue
        # Two amounts in one word, as in "9-17h", are both kept.
        before = found[covered[0]][0] if covered[0] in found and parts[0].sort == Sort.AMOUNT else []
        found[covered[0]] = before + parts, covered[-1] + 1
    return found


def _amounts(text: str) -> Iterator[_Named]:
    amounts = list(amounts_in(text))
    counted = any(not amount.periodic for amount in amounts)
    for amount in amounts:
        part = Part.of_amount(amount, text[amount.start : amount.end])
        if counted and amount.periodic:
            part.sort = Sort.FRAME
        yield amount.start, amount.end, [part]


def _entities(text: str, language: Language) -> Iterator[_Named]:
    for entity in entities_in(text):
        written = text[entity.start : entity.end]
        meaning = vocabulary(language).words.get(fold(written))
        is_plain_word = meaning and (not entity.categories or meaning.role == Role.SCOPE)
        # "billing service" is compared word by word.
        is_own_service = entity.type == EntityType.SERVICE and not entity.categories and "." not in written
        if is_plain_word or is_own_service:
            continue
        parts = [_part(entity, written)]
        if version := _VERSION.match(text, entity.end):
            parts.append(Part.of_amount(Amount("number", version[1], version[1], 0, 0), version[1]))
        yield entity.start, entity.end, parts


def _labels(text: str, language: Language, named: list[_Named]) -> Iterator[_Named]:
    """The "US" of "the US region" and the "B" of "tenant B", which in lower case are small words."""
    for label in () if text.isupper() else _LABEL.finditer(text):
        word = label[0].lower()
        meaning = vocabulary(language).words.get(word)
        is_known = meaning is not None and meaning.role != Role.FILLER
        if not (is_known or word in STRESSED or any(start <= label.start() < end for start, end, _ in named)):
            yield *label.span(), [Part.of_name(word, label[0], "proper")]


def _part(entity: Entity, written: str) -> Part:
    if entity.categories:
        return Part.of_known_name(entity.name, written, entity.categories)
    proper = entity.type in (EntityType.PERSON, EntityType.NAME)
    return Part.of_name(fold(entity.name), written, "proper" if proper else entity.type)
