"""Two statements laid side by side: what they share, and where they differ."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import combinations

from soneca.judges.relation.parts import VALUES, Part, Sort, Statement
from soneca.judges.relation.wording import CHANGES, Cue
from soneca.language.terms import fold

OLD, NEW = 0, 1  # places in a pair

_WEIGHTS = {Sort.FRAME: 0.35, Sort.VERB: 0.6}
_SPELLINGS = {"ph": "f", "th": "t", "y": "i", "ct": "t", "ti": "ci", "ss": "s", "mm": "m", "ll": "l"}
_SHORTEST_TYPO = 6
_HALF_DAY = 720  # minutes
_COGNATE_PREFIX, _COGNATE_ENDING = 5, 4


class Comparison:
    """Of "the cache is Redis" and "the cache is now Valkey", `pairs` has cache, `gone` Redis, `fresh` Valkey.

    In every pair the old part comes first.
    """

    def __init__(self, old: Statement, new: Statement) -> None:
        self.old, self.new = old, new
        self.pairs = [(a, b) for a in old.parts for b in new.parts if _alike(a, b)]
        self.matched = {part for pair in self.pairs for part in pair}
        #: Words that need no match, since a name on the other side says them.
        self.implied = _implied(old, new) | _implied(new, old)
        self.gone = self._unmatched(old)
        self.fresh = self._unmatched(new)
        gone = [part for part in self.gone if part.sort in VALUES and not part.denied]
        fresh = [part for part in self.fresh if part.sort in VALUES and not part.denied]
        #: The old value and the new, of one slot.
        self.rivals = [(a, b) for a in gone for b in fresh if a.slots & b.slots]
        #: What the old one affirms, and the new one only names to deny.
        self.denied = [a for a in old.parts if not a.denied and self._only_denied(a)]
        #: Values of one family, such as two names, when nothing better shows what gave way.
        self.loose_rivals = [
            (a, b)
            for a in gone
            for b in fresh
            if not a.slots & b.slots and family(a) == family(b) and not has_value(self.denied)
        ]
        #: What the old one denies, and the new one affirms.
        self.revived = [a for a, b in self.pairs if a.denied and not b.denied and not self._affirms(a)]
        #: Each holds where the other does not: staging and production, opening and closing.
        self.scopes = [
            (a, b)
            for a in self.gone
            for b in self.fresh
            if a.sort in (Sort.SCOPE, Sort.VERB) and a.slots & b.slots and not b.dropped
        ]

    def _unmatched(self, statement: Statement) -> list[Part]:
        seen = self.matched | self.implied
        return [part for part in statement.parts if part not in seen and not part.aside]

    def _only_denied(self, part: Part) -> bool:
        echoes = [b for a, b in self.pairs if a is part]
        return bool(echoes) and all(echo.denied for echo in echoes)

    def _affirms(self, part: Part) -> bool:
        return any(other.key == part.key and not other.denied for other in self.old.parts)

    @property
    def touches(self) -> bool:
        """Whether the two have more in common than a number, or a word such as "service"."""
        shares = any(a.sort not in (Sort.AMOUNT, Sort.FRAME) for a, _ in self.pairs) or len(self.pairs) > 1
        compete = any(a.sort in (Sort.KNOWN, Sort.CHOICE) for a, _ in self.rivals)
        shares |= bool(self.pairs) and all(p.sort in VALUES or not p.meaning for p in self.gone + self.fresh)
        return shares or compete or bool(self.implied)

    @property
    def announces_a_change(self) -> bool:
        return bool(self.new.cues & CHANGES - (self.old.cues & {Cue.NEW})) or Cue.REJECTS in self.new.cues

    @property
    def is_reversal(self) -> bool:
        """Whether the new statement is the old one with yes and no exchanged."""
        return bool(self.denied or self.revived) and not (self.gone or self.fresh)

    @property
    def only_the_value_differs(self) -> bool:
        return self._only_the_value_differs(self.gone)

    @property
    def only_the_current_value_differs(self) -> bool:
        """A change of a change need not mention what the first one gave up."""
        return self._only_the_value_differs(p for p in self.gone if not (p.dropped and p.sort in VALUES))

    def _only_the_value_differs(self, unmatched: Iterable[Part]) -> bool:
        gone = all(part in self.contested or part.sort == Sort.FRAME for part in unmatched)
        fresh = all(p.sort == Sort.FRAME or (p.sort in VALUES and not p.subject) for p in self.fresh)
        return gone and fresh and bool(self.rivals or self.denied or self.revived)

    @property
    def drops_another(self) -> bool:
        """To drop the fax column is not to drop the phone column, nor Slack huddles Slack."""
        first = next((part for part in self.new.parts if part.dropped and part.sort != Sort.VERB), None)
        named = (Sort.WORD, Sort.SCOPE, Sort.NAME, Sort.KNOWN)
        return first is not None and any(
            part.phrase == first.phrase and part.sort in named and (part.dropped or first.sort not in VALUES)
            for part in self.fresh
        )

    @property
    def differs_twice(self) -> bool:
        """Whether subject and predicate both differ: "v1 takes XML", "v2 does not"."""
        in_subject = [a.subject and b.subject for a, b in self.rivals + self.loose_rivals]
        return any(in_subject) and (not all(in_subject) or bool(self.denied or self.revived))

    @cached_property
    def contested(self) -> set[Part]:
        """The values, old and new, that have a rival."""
        return {part for pair in self.rivals + self.loose_rivals for part in pair}

    @cached_property
    def lost_subjects(self) -> tuple[list[Part], list[Part]]:
        """The words of each subject that the other statement lacks."""
        old, new = (
            [p for p in side if p.subject and p.sort != Sort.FRAME] for side in (self.gone, self.fresh)
        )
        return old, new

    @property
    def reordered(self) -> bool:
        """Whether two values have changed places, as in "Ana reports to Bob" and "Bob reports to Ana"."""
        values = {a.key: (a, b) for a, b in self.pairs if a.slots and not a.denied}.values()
        return any(
            a.slots & c.slots and a.phrase < c.phrase and b.phrase > d.phrase
            for (a, b), (c, d) in combinations(values, 2)
        )

    @cached_property
    def contrasts(self) -> list[tuple[Part, Part]]:
        """Shared words that each statement narrows in its own way: "free plan" and "team plan"."""
        old, new = self.narrowed(OLD), self.narrowed(NEW)
        old_loosely, new_loosely = self.narrowed(OLD, loosely=True), self.narrowed(NEW, loosely=True)
        return [pair for pair in old if pair in new_loosely] + [pair for pair in new if pair in old_loosely]

    def narrowed(self, side: int, *, loosely: bool = False) -> list[tuple[Part, Part]]:
        """The shared words that, on this side, stand in one phrase with a word that the other lacks."""
        phrases = {
            part.phrase
            for part in (self.gone if side == OLD else self.fresh)
            if not part.dropped
            and (part.subject if part.sort in VALUES else loosely or part.sort != Sort.FRAME)
        }
        return [
            pair for pair in self.pairs if pair[side].phrase in phrases and pair[side].sort != Sort.AMOUNT
        ]

    def coverage(self, parts: Iterable[Part], otherwise: float = 0.0) -> float:
        """The share of these parts that the other statement has too."""
        counted = [part for part in parts if not part.aside]
        covered = mass(p for p in counted if p in self.matched or p in self.implied)
        return covered / mass(counted) if counted else otherwise


def _alike(a: Part, b: Part) -> bool:
    if a.key == b.key:
        return True
    if a.sort == Sort.AMOUNT or b.sort == Sort.AMOUNT:
        if "clock" in a.slots & b.slots:
            return _is_afternoon_of(a, b) or _is_afternoon_of(b, a)
        return bool(a.figure) and a.figure == b.figure and "number" in a.slots | b.slots
    if a.sort in VALUES and b.sort in VALUES:
        return Sort.NAME in (a.sort, b.sort) and (a.key in b.key.split() or b.key in a.key.split())
    if a.meaning and b.meaning:
        return False
    return _cognates(_sound(a.written), _sound(b.written)) or _is_typo(a.written.lower(), b.written.lower())


def _is_afternoon_of(stated: Part, bare: Part) -> bool:
    """Whether "15h" is what "at 3" means: hardly anything is set for the small hours without saying so."""
    late, early = (int(float(part.key.partition(":")[2])) for part in (stated, bare))
    return late - early == _HALF_DAY and not re.search(r"am|h$|\dh|manh|madrug", bare.written.lower())


@lru_cache(maxsize=20_000)
def _sound(written: str) -> str:
    """A spelling that an English word and its Portuguese cousin mostly share."""
    word = fold(written).removesuffix("s")
    for english, portuguese in _SPELLINGS.items():
        word = word.replace(english, portuguese)
    return word


def _cognates(a: str, b: str) -> bool:
    if a == b or a[:_COGNATE_PREFIX] != b[:_COGNATE_PREFIX] or not (a + b).isalpha():
        return a == b
    shared = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    return shared == min(len(a), len(b)) or shared >= max(len(a), len(b)) - _COGNATE_ENDING


def _is_typo(a: str, b: str) -> bool:
    """One letter dropped, or two exchanged, in a long word."""
    if min(len(a), len(b)) < _SHORTEST_TYPO or a[0] != b[0] or abs(len(a) - len(b)) > 1:
        return False
    short, long = sorted((a, b), key=len)
    if len(short) == len(long):
        return any(a == b[:at] + b[at + 1] + b[at] + b[at + 2 :] for at in range(len(b) - 1))
    return any(short == long[:at] + long[at + 1 :] for at in range(len(long)))


def _implied(statement: Statement, other: Statement) -> set[Part]:
    """Words that the other statement says by naming such a thing: "database", where it says "Postgres"."""
    implied = {key for part in other.parts for key in part.implies}
    return {part for part in statement.parts if part.key in implied and part.sort not in VALUES}


def family(part: Part) -> str:
    return "name" if part.sort in (Sort.KNOWN, Sort.NAME) else part.sort.value


def mass(parts: Iterable[Part]) -> float:
    """How many words they are, with verbs and frames counting for less."""
    return sum(_WEIGHTS.get(part.sort, 1.0) for part in parts)


def has_value(parts: Iterable[Part]) -> bool:
    return any(part.sort in VALUES for part in parts)
