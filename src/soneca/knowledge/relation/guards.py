"""What forbids retiring or merging, whatever the classifier's odds. The pair is then only linked."""

import re

from soneca.knowledge.relation.comparison import Comparison
from soneca.knowledge.relation.parts import VALUES, Part, Sort, Statement
from soneca.knowledge.relation.reading import LONGEST_READ
from soneca.knowledge.relation.vocabulary import Role
from soneca.knowledge.relation.wording import ACTS, CHANGES, Cue

_HEDGES = frozenset({Cue.SUPPOSES, Cue.TEMPORARY, Cue.PAST})
_SIGNS = re.compile(r"[<>!]=|(?<![-=])[<>]|[≤≥^~*]|(?<![\w-])[-+](?=\d)|(?<![\w-])--?[A-Za-z][\w-]*")
# Words too small to be parts, which still turn a statement round. Each set lists its sides.
_SMALL_CONTRASTS = [
    [frozenset(side.split()) for side in sides.split("/")]
    for sides in (
        "up / down",
        "on / off",
        "over / under",
        "more most mais / few",
        "all every todos todas / some alguns algumas",
        "and / or ou",
        "must need needs deve devem precisa / can pode podem",
        "my i meu minha eu / your you voce / his he ele dele / her she ela dela / their they eles deles",
        "to para / from",
        "until ate / desde",
    )
]
_SHORTEST_WORD = 3


def may_retire(pair: Comparison) -> bool:
    cues = pair.new.cues
    if pair.scopes or (cues - pair.old.cues) & _HEDGES or pair.new.denies_change:
        return False
    if any(a.subject and b.subject for a, b in pair.contrasts):
        return False
    if pair.denied:
        return True
    if Cue.ADDS in cues:
        return False
    takes_many = any(a.meaning and a.meaning.role == Role.MANY and not a.subject for a, _ in pair.pairs)
    return bool(cues & CHANGES or pair.revived) or not (takes_many or Cue.HAS in cues)


def may_merge(pair: Comparison) -> bool:
    """A merge keeps only the old wording, so the new one must hold nothing that would be lost."""
    old, new = pair.old, pair.new
    if pair.denied or pair.revived or pair.reordered or (old.cues ^ new.cues) & (ACTS | _HEDGES):
        return False
    if max(len(old.text), len(new.text)) >= LONGEST_READ or _differ_in_small_things(old, new):
        return False
    if old.language == new.language and any(a.key != b.key and a.sort != Sort.AMOUNT for a, b in pair.pairs):
        return False  # Words that only look alike.
    unsaid = [part for part in new.parts if part not in pair.matched and part not in pair.implied]
    return all(_can_be_left_out(part) for part in pair.gone) and all(_adds_nothing(p, pair) for p in unsaid)


def _can_be_left_out(part: Part) -> bool:
    return part.denied or (part.sort not in VALUES | {Sort.SCOPE} and len(part.written) >= _SHORTEST_WORD)


def _adds_nothing(part: Part, pair: Comparison) -> bool:
    if part.denied:  # To choose pnpm was already to reject npm.
        return any(part.sort in VALUES and part.slots & kept.slots for kept, _ in pair.pairs)
    if part.sort == Sort.FRAME:
        return part.meaning is not None and not any(gone.sort == Sort.FRAME for gone in pair.gone)
    stands_for_a_verb = any(gone.sort == Sort.VERB for gone in pair.gone)
    is_mild = part.meaning is not None and (part.meaning.role == Role.ONE or part.key == "like")
    return is_mild and not stands_for_a_verb


def _differ_in_small_things(old: Statement, new: Statement) -> bool:
    if _SIGNS.findall(old.text) != _SIGNS.findall(new.text):
        return True
    if old.words != new.words and sorted(old.words) == sorted(new.words):
        return True  # "core imports ui", "ui imports core"
    for sides in _SMALL_CONTRASTS:
        before, after = ({side for side in sides if not side.isdisjoint(s.words)} for s in (old, new))
        if before - after and after - before:
            return True
    return False
