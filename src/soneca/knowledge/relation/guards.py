"""What forbids retiring or merging, whatever the classifier's odds. The pair is then only linked."""

import re

from soneca.knowledge.relation.comparison import Comparison, mass
from soneca.knowledge.relation.parts import VALUES, Part, Sort, Statement
from soneca.knowledge.relation.reading import LONGEST_READ
from soneca.knowledge.relation.vocabulary import Role
from soneca.knowledge.relation.wording import ACTS, Cue

_HEDGES = frozenset({Cue.SUPPOSES, Cue.TEMPORARY, Cue.PAST})
_SIGNS = re.compile(
    r"[<>!]=|(?<![-=])[<>]|[≤≥^~\u2300-\u27bf\U0001f300-\U0001faff]|(?<![\w-])[-+](?=\d)|(?<![\w-])--?[A-Za-z][\w-]*"
)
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
        "my / your",
        "my i meu minha eu / his he ele dele / her she ela dela / their they eles deles",
        "to para / from",
        "until ate / desde",
    )
]
_SHORTEST_WORD = 3
_MOST_LEFT_BEHIND = 4  # in words


def may_retire(pair: Comparison) -> bool:
    cues = pair.new.cues
    if pair.scopes or (cues - pair.old.cues) & _HEDGES or pair.new.denies_change:
        return False
    if any(a.subject and b.subject for a, b in pair.contrasts):
        return False
    if _says_more(pair) or _is_about_another(pair):
        return False
    if pair.denied:
        return True
    if Cue.ADDS in cues:
        return False
    if pair.announces_a_change or pair.revived:
        return True
    # Numbered notes differ in their numbers and replace nothing: "step 1 of job 4", "step 2 of job 5".
    if (
        not (pair.old.has_verb or pair.new.has_verb)
        or len({a for a, _ in pair.rivals if a.sort == Sort.AMOUNT}) > 1
    ):
        return False
    takes_many = any(a.meaning and a.meaning.role == Role.MANY and not a.subject for a, _ in pair.pairs)
    return not (takes_many or Cue.HAS in cues)


def _says_more(pair: Comparison) -> bool:
    """Whether the old statement also holds what the new one does not speak of, and would take it along."""
    rest = [part for part in pair.gone if part not in pair.contested and not part.denied]
    changed = {part.clause for part in (*pair.denied, *(old for old, _ in pair.rivals))}
    other_claim = changed and any(p.sort in VALUES and p.clause not in changed for p in rest)
    return bool(other_claim) or mass(rest) > _MOST_LEFT_BEHIND


def _is_about_another(pair: Comparison) -> bool:
    old_lost, new_lost = ([p for p in side if p not in pair.contested] for side in pair.lost_subjects)
    if pair.differs_twice:
        return True
    if pair.old.personal and any(part.sort in (Sort.NAME, Sort.SCOPE) for part in pair.lost_subjects[1]):
        return True
    if pair.announces_a_change and pair.denied:
        return False
    narrower = any(part.sort == Sort.SCOPE for part in pair.fresh) or bool(new_lost)
    announces_a_value = pair.announces_a_change and (pair.contested or not new_lost)
    return bool(old_lost and new_lost) or (narrower and not announces_a_value)


def may_merge(pair: Comparison) -> bool:
    """A merge keeps only the old wording, so the new one must hold nothing that would be lost."""
    old, new = pair.old, pair.new
    if pair.denied or pair.revived or pair.reordered or (old.cues ^ new.cues) & (ACTS | _HEDGES):
        return False
    if max(len(old.text), len(new.text)) >= LONGEST_READ or _differ_in_small_things(old, new):
        return False
    translated = old.language != new.language
    if any(a.key != b.key and (a.sort == Sort.AMOUNT or not translated) for a, b in pair.pairs):
        return False  # They only look alike: "30" and "30ms".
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
