"""What forbids retiring the old statement, whatever the classifier's odds. The pair is then only linked."""

import re

from soneca.judges.relation.comparison import Comparison, has_value, mass
from soneca.judges.relation.parts import VALUES, Part, Sort
from soneca.judges.relation.small_words import NO_PLACES, OURSELVES, PREFERRING
from soneca.judges.relation.vocabulary import Role
from soneca.judges.relation.wording import ACTS, HEDGES, Cue

_REPORT = re.compile(r"(?:we |i |eu )?\w{3,}(?:ed|ei|ou) ", re.IGNORECASE)  # "Released 1.2" stays true.
_LABELS = frozenset({"number", "colour"})  # "tenant 2", "the blue cluster"
_MOST_LEFT_BEHIND, _MOST_NEW_MATTER = 4, 7  # in words


def may_retire(pair: Comparison) -> bool:
    cues = pair.new.cues
    if pair.scopes or (cues - pair.old.cues) & HEDGES or pair.new.denies_change:
        return False
    if any(a.subject and b.subject for a, b in pair.contrasts):
        return False
    if _says_more(pair) or _misses_the_old(pair) or _is_about_another(pair):
        return False
    if _holds_for_another(pair) or pair.drops_another or _both_forbid(pair):
        return False
    if pair.denied:
        return not (_ends_elsewhere(pair) or _is_anothers_doing(pair))
    if Cue.ADDS in cues or _keeps_the_choice(pair):
        return False
    return pair.announces_a_change or bool(pair.revived) or _holds_one_value(pair)


def _holds_for_another(pair: Comparison) -> bool:
    """Whether, apart from the value that changes, the two differ in whom or where they hold for."""
    changes = [*pair.rivals, *((old, new) for old, new in pair.pairs if old.denied != new.denied)]
    old, new = ([part for part in side if _qualifies(part)] for side in (pair.gone, pair.fresh))
    # Where the old value is named as given up, the new one may stand where a qualifier would.
    alike = [(a, b) for a in old for b in new if not has_value(pair.denied) or a.slots & b.slots]
    if any(a is not was and b is not now for a, b in alike for was, now in changes):
        return True
    # "The timeout for Acme is now 60s" is an exception to "the timeout is 30s".
    shared = {part.phrase for _, part in pair.pairs}
    names = [p for p in new if (p.sort == Sort.SCOPE or "proper" in p.slots) and p not in pair.contested]
    return bool(pair.rivals) and not pair.denied and any(p.setting or p.phrase in shared for p in names)


def _qualifies(part: Part) -> bool:
    """A proper name anywhere, or what may serve as a label in the subject or after "for" or "in"."""
    may_label = part.sort not in (Sort.AMOUNT, Sort.CHOICE, Sort.VERB, Sort.FRAME) or part.slots & _LABELS
    return not part.denied and ("proper" in part.slots or bool(may_label and (part.setting or part.subject)))


def _ends_elsewhere(pair: Comparison) -> bool:
    """To give up Redis for the queue, or on staging, says nothing of Redis for the cache."""
    *_, ended = (new for old, new in pair.pairs if old in pair.denied)
    if _ends_another_case(pair, ended):
        return True
    new_place = _place_of(ended, pair)
    is_setting = any(part.setting for part in new_place if part in pair.fresh)
    if is_setting and any(part.sort == Sort.SCOPE for part in new_place):  # "on staging"
        return True
    old_place = [
        part
        for part in pair.old.parts
        if part.sort != Sort.FRAME and not (part in pair.matched or part in pair.contested or part.aside)
    ]
    if any(part.setting for part in old_place) and any(part.setting for part in new_place):  # each its "for"
        return True
    shares_a_topic = any(old not in pair.denied and old.sort != Sort.FRAME for old, _ in pair.pairs)
    if shares_a_topic:
        return False
    old_has_one = any(not part.subject or part in pair.gone for part in old_place)
    return is_setting or (old_has_one and any(part in pair.fresh or part.subject for part in new_place))


def _place_of(ended: Part, pair: Comparison) -> list[Part]:
    """The words, not in the old statement, with which the new one says where or for what a thing ended."""
    manners = {part.phrase for part in pair.new.parts if part.written.lower() in NO_PLACES}
    return [
        part
        for part in pair.new.parts
        if part.sort in (Sort.WORD, Sort.SCOPE) or (part.sort == Sort.FRAME and part.setting and part.subject)
        if not (part in pair.matched or part.denied or part.aside or part.phrase in manners)
        if part.clause == ended.clause and (part.setting or part.subject or part.phrase >= ended.phrase)
    ]


def _ends_another_case(pair: Comparison, ended: Part) -> bool:
    """Coffee at night and not in the morning, Safari 12 and not Safari, for Java and not for Python."""
    if any(a.slots & b.slots for a in pair.gone for b in pair.fresh if b.denied and b.sort == Sort.CHOICE):
        return True
    versions = [p for p in pair.fresh if p.sort == Sort.AMOUNT and p.dropped and p.phrase == ended.phrase]
    is_named = ended.sort in (Sort.KNOWN, Sort.SCOPE)
    if versions and is_named and all(part.sort != Sort.AMOUNT for part in pair.old.parts):
        return True
    if not has_value(pair.denied):
        return False
    own_subject = [part for part in pair.old.parts if part.subject and part not in pair.matched]
    subjects = own_subject, pair.lost_subjects[1]
    has_two_subjects = all(any(part.sort == Sort.WORD for part in side) for side in subjects)
    return has_two_subjects or any(a.setting and b.setting and a.sort == Sort.KNOWN for a, b in pair.rivals)


def _is_anothers_doing(pair: Comparison) -> bool:
    """What a client or a rival gave up, we did not. In "Valkey replaced Redis" the subject is the heir."""
    echoes = [new for old, new in pair.pairs if old in pair.denied]
    is_handover = any(part.subject and part.sort != Sort.KNOWN for part in pair.denied)
    if is_handover or not pair.new.cues & ACTS - {Cue.ADJUSTS} or any(part.subject for part in echoes):
        return False
    subject = [p for p in pair.new.parts if p.subject and not p.setting and p.clause == echoes[0].clause]
    heirs = {new for _, new in pair.rivals}
    has_heir = any(part.sort in VALUES and not part.subject for part in pair.fresh)
    if any(part not in pair.fresh or (part in heirs and not has_heir) for part in subject):
        return False
    if not has_heir and pair.new.cues & {Cue.SWAPS, Cue.REJECTS}:
        return False
    is_said_again = any(old.subject and old not in pair.denied for old, _ in pair.pairs)
    return not is_said_again and any(part.written.lower() not in OURSELVES for part in subject)


def _holds_one_value(pair: Comparison) -> bool:
    """Whether a second value, said with no word of change, can only stand in place of the first."""
    new_matter = any(part not in pair.contested and part.sort != Sort.FRAME for part in pair.fresh)
    if new_matter or _REPORT.match(pair.old.text):
        return False
    # Numbered notes differ in their numbers and replace nothing: "step 1 of job 4", "step 2 of job 5".
    numbers = {old for old, _ in pair.rivals if old.sort == Sort.AMOUNT}
    if len(numbers) > 1 or any(p.subject for p in numbers) or not (pair.old.has_verb or pair.new.has_verb):
        return False
    # Nor do "the limit is 100 for tenant 1" and "the limit is 100 for tenant 2".
    if any(old.sort == Sort.AMOUNT for old, _ in pair.pairs) and any(_qualifies(p) for p in pair.contested):
        return False
    takes_many = any(a.meaning and a.meaning.role == Role.MANY and not a.subject for a, _ in pair.pairs)
    return not (takes_many or Cue.HAS in pair.new.cues)


def _both_forbid(pair: Comparison) -> bool:
    """Two wordings of one ban put their "not" in different places."""
    both = all(any(map(_forbids, side.parts)) for side in (pair.old, pair.new))
    return both and not (pair.announces_a_change or pair.rivals or has_value(pair.denied))


def _forbids(part: Part) -> bool:
    written = part.written.lower()
    return (
        part.negated
        or part.key in ("forbidden", "disabled")
        or written.startswith("no-")
        or written.endswith("-free")
    )


def _keeps_the_choice(pair: Comparison) -> bool:
    """After "A over B", to speak of B is no reversal while A stands too."""
    chosen = any(not (a.denied or a.subject or a.key in PREFERRING) for a, _ in pair.pairs)
    return bool(pair.revived) and chosen and not pair.announces_a_change


def _says_more(pair: Comparison) -> bool:
    """Whether the old statement also holds what the new one does not speak of, and would take it along."""
    rest = [part for part in pair.gone if part not in pair.contested and not part.denied]
    changed = {part.clause for part in (*pair.denied, *(old for old, _ in pair.rivals))}
    apart = [part for part in rest if changed and part.clause not in changed]
    # The "and Wednesday" of "on Monday and Wednesday" is no claim of its own.
    other_claim = has_value(apart) and any(part.sort != Sort.CHOICE for part in apart)
    reasons = [p for p in pair.old.parts if (p.aside or p.denied) and p not in pair.matched]
    return other_claim or mass(rest) + mass(reasons) / 2 > _MOST_LEFT_BEHIND


def _misses_the_old(pair: Comparison) -> bool:
    """Whether the change, real as it is, touches neither the old subject nor the old value."""
    names = (Sort.KNOWN, Sort.NAME)
    if pair.revived or any(part.sort not in (Sort.CHOICE, Sort.AMOUNT) for part in pair.denied):
        return False
    subject = [p for p in pair.old.parts if p.subject and p.sort != Sort.FRAME and p not in pair.contested]
    if subject and all(part in pair.gone for part in subject):
        return not any(old.sort == Sort.KNOWN for old, _ in pair.rivals)
    does_another_thing = any(p.sort == Sort.VERB and p.meaning for p in pair.fresh)
    if does_another_thing and not (pair.contested or pair.denied or has_value(pair.gone)) and pair.gone:
        return True
    # "Releases are signed with cosign", "the release moved to June".
    name_stands = any(part.sort in names and not part.subject for part in pair.gone)
    of_another_sort = any(part.sort in (Sort.AMOUNT, Sort.CHOICE) for part in pair.fresh)
    return name_stands and of_another_sort and not (pair.contested or pair.denied)


def _is_about_another(pair: Comparison) -> bool:
    """Whether the new statement has another subject or a narrower one, and does not name the old as ended."""
    old_lost, new_lost = ([p for p in side if p not in pair.contested] for side in pair.lost_subjects)
    if pair.differs_twice or (mass(pair.fresh) > _MOST_NEW_MATTER and not has_value(pair.denied)):
        return True
    if pair.old.personal and any(part.sort in (Sort.NAME, Sort.SCOPE) for part in pair.lost_subjects[1]):
        return True
    names_the_old = any(part.sort != Sort.CHOICE for part in pair.denied) or (pair.denied and not new_lost)
    if pair.announces_a_change and names_the_old:
        return False
    narrower = any(part.sort == Sort.SCOPE for part in pair.fresh) or bool(new_lost)
    announces_a_value = pair.announces_a_change and (pair.contested or not new_lost)
    return bool(old_lost and new_lost) or (narrower and not announces_a_value)
