"""What forbids merging two statements, whatever the classifier's odds. They are then only linked."""

import re

from soneca.judges.relation.comparison import Comparison
from soneca.judges.relation.parts import VALUES, Part, Sort, Statement
from soneca.judges.relation.small_words import CONTRASTS, PREFERRING
from soneca.judges.relation.vocabulary import Role
from soneca.judges.relation.wording import ACTS, HEDGES

_SIGNS = re.compile(
    r"[<>!]=|(?<![-=])[<>]|[≤≥^~\u2300-\u27bf\U0001f300-\U0001faff]"  # comparisons and emoji
    r"|(?<![\w-])(?:[-+](?=\d)|--?[A-Za-z][\w-]*)"  # a number's sign, a command's flag
)
_SHORTEST_WORD = 3


def may_merge(pair: Comparison) -> bool:
    """A merge keeps only the old wording, so the new one must hold nothing that would be lost."""
    old, new = pair.old, pair.new
    if pair.denied or pair.revived or pair.reordered or (old.cues ^ new.cues) & (ACTS | HEDGES):
        return False
    if not (old.whole and new.whole) or _differ_in_small_things(old, new):
        return False
    translated = old.language != new.language
    if any(a.key != b.key and (a.sort == Sort.AMOUNT or not translated) for a, b in pair.pairs):
        return False  # They only look alike: "30" and "30ms".
    unsaid = _unsaid(new, pair)
    return all(map(_can_be_left_out, pair.gone)) and all(_adds_nothing(part, pair) for part in unsaid)


def _unsaid(statement: Statement, pair: Comparison) -> list[Part]:
    """Here a name implies what it is, but a word does not imply its neighbour: to pay is not to earn."""
    names = (part for part in pair.matched if part.sort in VALUES)
    understood = PREFERRING.union(*(name.implies for name in names))
    return [
        p
        for p in statement.parts
        if p not in pair.matched and not (p in pair.implied and p.key in understood)
    ]


def _can_be_left_out(part: Part) -> bool:
    return part.denied or (part.sort not in VALUES | {Sort.SCOPE} and len(part.written) >= _SHORTEST_WORD)


def _adds_nothing(part: Part, pair: Comparison) -> bool:
    if part.denied:  # To choose pnpm was already to reject npm.
        return any(part.sort in VALUES and part.slots & kept.slots for kept, _ in pair.pairs)
    if part.sort == Sort.FRAME:
        return part.meaning is not None and not any(gone.sort == Sort.FRAME for gone in pair.gone)
    stands_for_a_verb = any(gone.sort == Sort.VERB for gone in _unsaid(pair.old, pair))
    is_mild = part.meaning is not None and (part.meaning.role == Role.ONE or part.key in PREFERRING)
    return is_mild and not stands_for_a_verb


def _differ_in_small_things(old: Statement, new: Statement) -> bool:
    if _SIGNS.findall(old.text) != _SIGNS.findall(new.text):
        return True
    if old.words != new.words and sorted(old.words) == sorted(new.words):
        return True  # "core imports ui", "ui imports core"
    for sides in CONTRASTS:
        before, after = ({side for side in sides if not side.isdisjoint(s.words)} for s in (old, new))
        if before - after and after - before:
            return True
    return False
