"""What a statement is made of, once read."""

from dataclasses import dataclass
from enum import StrEnum

from soneca.judges.relation.amounts import Amount
from soneca.judges.relation.vocabulary import Meaning, Role, neighbours, stem_of, vocabulary
from soneca.judges.relation.wording import Cue
from soneca.language.terms import STOP_WORDS, Language, fold


class Sort(StrEnum):
    WORD = "word"  # "timeout", or any word that no table knows
    VERB = "verb"
    FRAME = "frame"  # a noun that says little alone: "service"
    SCOPE = "scope"  # where the statement holds: "staging"
    CHOICE = "choice"  # one of a closed set: "Monday", "enabled"
    AMOUNT = "amount"  # "30s", "v2", "at 9"
    KNOWN = "known"  # a name in the glossary: "PostgreSQL"
    NAME = "name"  # any other: "Ana", "orders_v2"


#: What a change exchanges for another.
VALUES = frozenset({Sort.CHOICE, Sort.AMOUNT, Sort.KNOWN, Sort.NAME})
_SORTS = {
    Role.ONE: Sort.VERB,
    Role.MANY: Sort.VERB,
    Role.FRAME: Sort.FRAME,
    Role.TOPIC: Sort.WORD,
    Role.SCOPE: Sort.SCOPE,
    Role.VALUE: Sort.CHOICE,
}


@dataclass(eq=False)
class Part:
    """A word, name or amount that carries meaning, with its place in the statement."""

    sort: Sort
    key: str  # equal for two wordings of one thing
    written: str
    slots: frozenset[str] = frozenset()  # parts that share a slot are rivals: two databases, two weekdays
    implies: frozenset[str] = frozenset()  # keys that it stands in for: PostgreSQL implies "database"
    meaning: Meaning | None = None
    figure: str = ""  # of an amount, without its unit
    clause: int = 0  # counts commas and "and" too
    phrase: int = 0  # the words of one noun phrase share it
    subject: bool = False  # it comes before the verb
    setting: bool = False  # it follows "in" or "for"
    negated: bool = False
    dropped: bool = False  # named as what was given up
    aside: bool = False  # in the reason

    @property
    def denied(self) -> bool:
        return self.negated or self.dropped

    @classmethod
    def of_meaning(cls, meaning: Meaning, written: str) -> "Part":
        slots = frozenset({meaning.slot} if meaning.slot else ())
        implies = neighbours().get(meaning.key, frozenset())
        return cls(_SORTS[meaning.role], meaning.key, written, slots, implies, meaning)

    @classmethod
    def of_amount(cls, amount: Amount, written: str) -> "Part":
        key = f"{amount.dimension}:{amount.value}"
        return cls(Sort.AMOUNT, key, written, frozenset({amount.dimension}), figure=amount.figure)

    @classmethod
    def of_name(cls, key: str, written: str, shape: str) -> "Part":
        return cls(Sort.NAME, key, written, frozenset({shape}))

    @classmethod
    def of_known_name(cls, name: str, written: str, categories: tuple[tuple[str, ...], ...]) -> "Part":
        slots = frozenset(labels[0] for labels in categories)
        words = {word for labels in categories for word in fold(" ".join(labels)).split()} - STOP_WORDS
        meanings = {word: vocabulary("en").meaning_of(word) for word in words}
        keys = frozenset(meaning.key if meaning else stem_of(word) for word, meaning in meanings.items())
        implies = keys.union(*(neighbours().get(slot, ()) for slot in slots))
        return cls(Sort.KNOWN, fold(name), written, slots, implies)


@dataclass(frozen=True)
class Statement:
    parts: tuple[Part, ...]
    whole: bool  # all of the text was read
    cues: frozenset[Cue]
    denies_change: bool  # "we have not switched"
    personal: bool  # its subject is the speaker
    has_verb: bool
    language: Language
    words: tuple[str, ...]  # all of them, folded
    text: str
