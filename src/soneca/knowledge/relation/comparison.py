"""Two statements laid side by side: what they share, where they differ, and that as numbers."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import combinations
from os.path import commonprefix

from soneca.knowledge.relation.parts import VALUES, Part, Sort, Statement
from soneca.knowledge.relation.vocabulary import Role
from soneca.knowledge.relation.wording import CHANGES, Cue
from soneca.language.terms import fold

_WEIGHTS = {Sort.FRAME: 0.35, Sort.VERB: 0.6}
_SPELLINGS = (
    ("ph", "f"),
    ("th", "t"),
    ("y", "i"),
    ("ct", "t"),
    ("ti", "ci"),
    ("ss", "s"),
    ("mm", "m"),
    ("ll", "l"),
)
_HALF_DAY = 720  # minutes
_COGNATE_PREFIX, _COGNATE_ENDING = 5, 4


class Comparison:
    def __init__(self, old: Statement, new: Statement) -> None:
        self.old, self.new = old, new
        self.pairs = [(a, b) for a in old.parts for b in new.parts if _alike(a, b)]
        self.matched = {part for pair in self.pairs for part in pair}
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
            if not a.slots & b.slots and _family(a) == _family(b) and not _has_value(self.denied)
        ]
        self.revived = [a for a, b in self.pairs if a.denied and not b.denied and not self._affirms(a)]
        self.scopes = [
            (a, b)
            for a in self.gone
            for b in self.fresh
            if a.sort == b.sort == Sort.SCOPE and a.slots & b.slots and not b.dropped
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
    def differs_twice(self) -> bool:
        """Whether subject and predicate both differ: "v1 takes XML", "v2 does not"."""
        in_subject = [a.subject and b.subject for a, b in self.rivals + self.loose_rivals]
        return any(in_subject) and (not all(in_subject) or bool(self.denied or self.revived))

    @cached_property
    def contested(self) -> set[Part]:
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
        values = [(a, b) for a, b in self.pairs if a.sort in VALUES | {Sort.SCOPE} and not a.denied]
        return any(
            a.slots & c.slots and a.key != c.key and a.phrase < c.phrase and b.phrase > d.phrase
            for (a, b), (c, d) in combinations(values, 2)
        )

    def features(self) -> dict[str, float]:
        found = self._overlap() | self._subjects() | self._values() | self._polarity() | self._wording()
        return {name: float(value) for name, value in found.items() if value}

    def _coverage(self, parts: Iterable[Part], otherwise: float = 0.0) -> float:
        counted = [part for part in parts if not part.aside]
        covered = mass(p for p in counted if p in self.matched or p in self.implied)
        return covered / mass(counted) if counted else otherwise

    def _overlap(self) -> dict[str, float]:
        contested = self.contested
        old = self._coverage(p for p in self.old.parts if p not in contested)
        new = self._coverage(p for p in self.new.parts if p not in contested)
        gone = [p for p in self.gone if p not in contested]
        fresh = [p for p in self.fresh if p not in contested]
        shared = mass({a.key: a for a, _ in self.pairs}.values())
        anchors = {a.key for a, _ in self.pairs if a.sort not in (Sort.AMOUNT, Sort.FRAME, Sort.VERB)}
        old_words = [p for p in self.old.parts if p.sort not in VALUES and p.sort != Sort.FRAME]
        verbs = {a.meaning.role for a, _ in self.pairs if a.meaning}
        return {
            "old covered": old,
            "new covered": new,
            "both covered": old * new,
            "shared": min(shared, 4) / 2,
            "nothing shared": shared < 0.5,
            "no topic shared": not anchors,
            "one topic shared": len(anchors) == 1,
            "old head shared": bool(old_words) and old_words[0] not in self.gone,
            "implied": bool(self.implied),
            "words gone": min(mass(p for p in gone if p.sort not in VALUES), 4) / 2,
            "words fresh": min(mass(p for p in fresh if p.sort not in VALUES), 4) / 2,
            "words swapped": min(mass(gone), mass(fresh), 3) / 2,
            "nothing gone": mass(gone) < 0.7,
            "nothing fresh": mass(fresh) < 0.7,
            "topics swapped": _has_topic(gone) and _has_topic(fresh),
            "topic fresh": _has_topic(fresh),
            "verbs swapped": _has(gone, Sort.VERB) and _has(fresh, Sort.VERB),
            "verb of one value": Role.ONE in verbs,
            "verb of many values": Role.MANY in verbs,
            "length": min(len(self.old.parts) + len(self.new.parts), 40) / 20,
            "two languages": self.old.language != self.new.language,
        }

    def _subjects(self) -> dict[str, float]:
        old = [p for p in self.old.parts if p.subject]
        new = [p for p in self.new.parts if p.subject]
        old_lost, new_lost = self.lost_subjects
        contrasted = self.contrasts
        old_words = [p for p in old if p.sort not in VALUES]
        return {
            "old subject lost": 1 - self._coverage(old_words, 1.0),
            "subject names differ": _has_value(old_lost) and _has_value(new_lost),
            "new subject lost": 1 - self._coverage(new, 1.0),
            "subjects differ": bool(old_lost and new_lost),
            "subjects agree": bool(old and new and not old_lost and not new_lost),
            "one personal": self.old.personal != self.new.personal,
            "both personal": self.old.personal and self.new.personal,
            "someone else": self.old.personal and bool(new_lost),
            "modifiers differ": bool(contrasted),
            "subject modifiers differ": any(a.subject or b.subject for a, b in contrasted),
            "old modifier lost": bool(self._modifiers(self.gone, 0)),
            "new modifier": bool(self._modifiers(self.fresh, 1)),
            "new subject narrower": any(b.subject for _, b in self._modifiers(self.fresh, 1)),
            "scopes differ": bool(self.scopes),
            "scope gone": _has(self.gone, Sort.SCOPE),
            "scope fresh": _has(self.fresh, Sort.SCOPE),
            "settings differ": _has_setting(self.gone) and _has_setting(self.fresh),
            "setting fresh": _has_setting(self.fresh),
        }

    @cached_property
    def contrasts(self) -> list[tuple[Part, Part]]:
        """Shared words that each statement narrows in its own way: "free plan" and "team plan"."""
        old, new = self._modifiers(self.gone, 0), self._modifiers(self.fresh, 1)
        old_loosely = self._modifiers(self.gone, 0, loosely=True)
        new_loosely = self._modifiers(self.fresh, 1, loosely=True)
        return [pair for pair in old if pair in new_loosely] + [pair for pair in new if pair in old_loosely]

    def _modifiers(self, unmatched: list[Part], side: int, loosely: bool = False) -> list[tuple[Part, Part]]:
        """The shared words that stand in one phrase with a word that the other statement lacks."""
        phrases = {
            part.phrase
            for part in unmatched
            if not part.dropped
            and (part.subject if part.sort in VALUES else loosely or part.sort != Sort.FRAME)
        }
        return [
            pair for pair in self.pairs if pair[side].phrase in phrases and pair[side].sort != Sort.AMOUNT
        ]

    def _values(self) -> dict[str, float]:
        rivals = self.rivals + self.loose_rivals
        kept = [a for a, b in self.pairs if a.sort in VALUES and not a.denied and not b.denied]
        gone = [p for p in self.gone if p.sort in VALUES and not p.denied]
        fresh = [p for p in self.fresh if p.sort in VALUES and not p.denied]
        last = next((p for p in reversed(self.old.parts) if not p.aside and not p.denied), None)
        return {
            "rival amounts": any(a.sort == Sort.AMOUNT for a, _ in self.rivals),
            "rival known names": any(a.sort == Sort.KNOWN for a, _ in self.rivals),
            "rival names": any(a.sort == Sort.NAME for a, _ in self.rivals),
            "rival choices": any(a.sort == Sort.CHOICE for a, _ in self.rivals),
            "loose rivals": bool(self.loose_rivals) and not self.rivals,
            "any rivals": bool(rivals),
            "differs twice": self.differs_twice,
            "several rivals": len({_family(a) for a, _ in rivals}) > 1,
            "rival subjects": any(a.subject and b.subject for a, b in rivals),
            "value kept": any(not part.subject for part in kept),
            "amount kept": _has(kept, Sort.AMOUNT),
            "subject name kept": any(part.subject for part in kept),
            "all values kept": bool(kept) and not gone and not fresh,
            "value gone": bool(gone) and not rivals,
            "value fresh": bool(fresh) and not rivals,
            "value for a word": not rivals and bool(gone) != bool(fresh) and bool(self.gone and self.fresh),
            "no values": not (rivals or gone or fresh or kept),
            "subject value swapped": any(a.subject or b.subject for a, b in rivals),
            "rivals in a setting": any(a.setting and b.setting for a, b in rivals),
            "rival symbols": any(a.slots & {"symbol", "file"} for a, _ in rivals),
            "predicate lost": 1 - self._coverage((p for p in self.old.parts if not p.subject), 1.0),
            "old value is new subject": any(not a.subject and b.subject and a in kept for a, b in self.pairs),
            "last word kept": last in self.matched and last not in self.denied,
        }

    def _polarity(self) -> dict[str, float]:
        dropped = [p for p in self.new.parts if p.dropped]
        negated = [p for p in self.new.parts if p.negated and not p.aside]
        old_negated = [p for p in self.old.parts if p.denied and not p.aside]
        return {
            "old value denied": any(p.sort in VALUES for p in self.denied),
            "old word denied": any(p.sort not in VALUES for p in self.denied),
            "object denied": any(not p.subject and p.sort != Sort.VERB for p in self.denied),
            "drops a value of the old": any(b.dropped and b.sort in VALUES for _, b in self.pairs),
            "drops the old": self._coverage(dropped),
            "drops something else": 1 - self._coverage(dropped, 1.0),
            "negates the old": self._coverage(negated) if self.denied else 0,
            "negates something else": 1 - self._coverage(negated, 1.0),
            "affirms the denied": self._coverage(old_negated) if self.revived else 0,
            "both deny": bool(old_negated) and bool(negated or dropped),
            "reversal": self.is_reversal,
            "reordered": self.reordered,
        }

    def _wording(self) -> dict[str, float]:
        cues = self.new.cues
        return {
            f"says {cue}": True for cue in cues if cue in CHANGES - {Cue.NEW} or cue not in self.old.cues
        } | {
            "both have": Cue.HAS in cues & self.old.cues,
            "says a change": self.announces_a_change,
            "denies a change": self.new.denies_change,
        }


def _alike(a: Part, b: Part) -> bool:
    if a.key == b.key:
        return True
    if a.sort == Sort.AMOUNT or b.sort == Sort.AMOUNT:
        if "clock" in a.slots & b.slots:
            return _is_afternoon_of(a, b) or _is_afternoon_of(b, a)
        return bool(a.figure) and a.figure == b.figure and "number" in a.slots | b.slots
    if a.sort in VALUES and b.sort in VALUES:
        return Sort.NAME in (a.sort, b.sort) and (a.key in b.key.split() or b.key in a.key.split())
    return not (a.meaning and b.meaning) and _cognates(_sound(a.written), _sound(b.written))


def _is_afternoon_of(stated: Part, bare: Part) -> bool:
    """Whether "15h" is what "at 3" means: hardly anything is set for the small hours without saying so."""
    late, early = (int(float(part.key.partition(":")[2])) for part in (stated, bare))
    return late - early == _HALF_DAY and not re.search(r"am|h$|\dh|manh|madrug", bare.written.lower())


@lru_cache(maxsize=20_000)
def _sound(written: str) -> str:
    """A spelling that an English word and its Portuguese cousin mostly share."""
    word = fold(written).removesuffix("s")
    for english, portuguese in _SPELLINGS:
        word = word.replace(english, portuguese)
    return word


def _cognates(a: str, b: str) -> bool:
    if a == b or a[:_COGNATE_PREFIX] != b[:_COGNATE_PREFIX] or not (a + b).isalpha():
        return a == b
    shared = len(commonprefix([a, b]))
    return shared == min(len(a), len(b)) or shared >= max(len(a), len(b)) - _COGNATE_ENDING


def _implied(statement: Statement, other: Statement) -> set[Part]:
    """Words that the other statement says by naming such a thing: "database", where it says "Postgres"."""
    implied = {key for part in other.parts for key in part.implies}
    return {part for part in statement.parts if part.key in implied and part.sort not in VALUES}


def _family(part: Part) -> str:
    return "name" if part.sort in (Sort.KNOWN, Sort.NAME) else part.sort.value


def mass(parts: Iterable[Part]) -> float:
    return sum(_WEIGHTS.get(part.sort, 1.0) for part in parts)


def _has(parts: Iterable[Part], sort: Sort) -> bool:
    return any(part.sort == sort for part in parts)


def _has_value(parts: Iterable[Part]) -> bool:
    return any(part.sort in VALUES for part in parts)


def _has_topic(parts: Iterable[Part]) -> bool:
    """Only words of the vocabulary count: an unknown word may be a synonym, or a value."""
    return any(part.sort == Sort.WORD and part.meaning for part in parts)


def _has_setting(parts: Iterable[Part]) -> bool:
    return any(part.setting and part.sort in (Sort.WORD, Sort.SCOPE) for part in parts)
