"""A comparison as named numbers, for the classifier. After any change here, fit its weights again."""

from collections.abc import Iterable

from soneca.judges.relation.comparison import NEW, OLD, Comparison, family, has_value, mass
from soneca.judges.relation.parts import VALUES, Part, Sort, Statement
from soneca.judges.relation.vocabulary import Role
from soneca.judges.relation.wording import CHANGES, Cue


def features_of(pair: Comparison) -> dict[str, float]:
    found = _overlap(pair) | _subjects(pair) | _values(pair) | _polarity(pair) | _wording(pair)
    return {name: float(value) for name, value in found.items() if value}


def _overlap(pair: Comparison) -> dict[str, float]:
    contested = pair.contested
    old = pair.coverage(p for p in pair.old.parts if p not in contested)
    new = pair.coverage(p for p in pair.new.parts if p not in contested)
    gone = [p for p in pair.gone if p not in contested]
    fresh = [p for p in pair.fresh if p not in contested]
    shared = mass({a.key: a for a, _ in pair.pairs}.values())
    anchors = {a.key for a, _ in pair.pairs if a.sort not in (Sort.AMOUNT, Sort.FRAME, Sort.VERB)}
    old_words = [p for p in pair.old.parts if p.sort not in VALUES and p.sort != Sort.FRAME]
    verbs = {a.meaning.role for a, _ in pair.pairs if a.meaning}
    return {
        "old covered": old,
        "new covered": new,
        "both covered": old * new,
        "shared": min(shared, 4) / 2,
        "nothing shared": shared < 0.5,
        "no topic shared": not anchors,
        "one topic shared": len(anchors) == 1,
        "old head shared": bool(old_words) and old_words[0] not in pair.gone,
        "implied": bool(pair.implied),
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
        "length": min(len(pair.old.parts) + len(pair.new.parts), 40) / 20,
        "two languages": pair.old.language != pair.new.language,
    }


def _subjects(pair: Comparison) -> dict[str, float]:
    old = [p for p in pair.old.parts if p.subject]
    new = [p for p in pair.new.parts if p.subject]
    old_lost, new_lost = pair.lost_subjects
    contrasted = pair.contrasts
    old_words = [p for p in old if p.sort not in VALUES]
    return {
        "old subject lost": 1 - pair.coverage(old_words, 1.0),
        "subject names differ": has_value(old_lost) and has_value(new_lost),
        "new subject lost": 1 - pair.coverage(new, 1.0),
        "subjects differ": bool(old_lost and new_lost),
        "subjects agree": bool(old and new and not old_lost and not new_lost),
        "one personal": pair.old.personal != pair.new.personal,
        "both personal": pair.old.personal and pair.new.personal,
        "someone else": pair.old.personal and bool(new_lost),
        "modifiers differ": bool(contrasted),
        "subject modifiers differ": any(a.subject or b.subject for a, b in contrasted),
        "old modifier lost": bool(pair.narrowed(OLD)),
        "new modifier": bool(pair.narrowed(NEW)),
        "new subject narrower": any(b.subject for _, b in pair.narrowed(NEW)),
        "scopes differ": bool(pair.scopes),
        "scope gone": _has(pair.gone, Sort.SCOPE),
        "scope fresh": _has(pair.fresh, Sort.SCOPE),
        "settings differ": _has_setting(pair.gone) and _has_setting(pair.fresh),
        "setting fresh": _has_setting(pair.fresh),
    }


def _values(pair: Comparison) -> dict[str, float]:
    rivals = pair.rivals + pair.loose_rivals
    kept = [a for a, b in pair.pairs if a.sort in VALUES and not a.denied and not b.denied]
    gone = [p for p in pair.gone if p.sort in VALUES and not p.denied]
    fresh = [p for p in pair.fresh if p.sort in VALUES and not p.denied]
    old_object, new_object = _object(pair.old), _object(pair.new)
    last = next((p for p in reversed(pair.old.parts) if not p.aside and not p.denied), None)
    return {
        "rival amounts": any(a.sort == Sort.AMOUNT for a, _ in pair.rivals),
        "rival known names": any(a.sort == Sort.KNOWN for a, _ in pair.rivals),
        "rival names": any(a.sort == Sort.NAME for a, _ in pair.rivals),
        "rival choices": any(a.sort == Sort.CHOICE for a, _ in pair.rivals),
        "loose rivals": bool(pair.loose_rivals) and not pair.rivals,
        "any rivals": bool(rivals),
        "differs twice": pair.differs_twice,
        "several rivals": len({family(a) for a, _ in rivals}) > 1,
        "rival subjects": any(a.subject and b.subject for a, b in rivals),
        "value kept": any(not part.subject for part in kept),
        "amount kept": _has(kept, Sort.AMOUNT),
        "subject name kept": any(part.subject for part in kept),
        "all values kept": bool(kept) and not gone and not fresh,
        "value gone": bool(gone) and not rivals,
        "value fresh": bool(fresh) and not rivals,
        "value for a word": not rivals and bool(gone) != bool(fresh) and bool(pair.gone and pair.fresh),
        "no values": not (rivals or gone or fresh or kept),
        "subject value swapped": any(a.subject or b.subject for a, b in rivals),
        "rivals in a setting": any(a.setting and b.setting for a, b in rivals),
        "rival symbols": any(a.slots & {"symbol", "file"} for a, _ in rivals),
        "predicate lost": 1 - pair.coverage((p for p in pair.old.parts if not p.subject), 1.0),
        "old value is new subject": any(not a.subject and b.subject and a in kept for a, b in pair.pairs),
        "objects swapped": bool(old_object and new_object) and not pair.coverage(old_object + new_object),
        "objects agree": bool(old_object and new_object) and pair.coverage(old_object + new_object) == 1,
        "last word kept": last in pair.matched and last not in pair.denied,
    }


def _polarity(pair: Comparison) -> dict[str, float]:
    dropped = [p for p in pair.new.parts if p.dropped]
    negated = [p for p in pair.new.parts if p.negated and not p.aside]
    old_negated = [p for p in pair.old.parts if p.denied and not p.aside]
    return {
        "old value denied": any(p.sort in VALUES for p in pair.denied),
        "old word denied": any(p.sort not in VALUES for p in pair.denied),
        "object denied": any(not p.subject and p.sort != Sort.VERB for p in pair.denied),
        "drops a value of the old": any(b.dropped and b.sort in VALUES for _, b in pair.pairs),
        "drops another": pair.drops_another,
        "drops the old": pair.coverage(dropped),
        "drops something else": 1 - pair.coverage(dropped, 1.0),
        "negates the old": pair.coverage(negated) if pair.denied else 0,
        "negates something else": 1 - pair.coverage(negated, 1.0),
        "affirms the denied": pair.coverage(old_negated) if pair.revived else 0,
        "both deny": bool(old_negated) and bool(negated or dropped),
        "only the value differs": pair.only_the_value_differs,
        "heir named": any(a.slots & b.slots for a in pair.denied for b in pair.fresh if not b.denied),
        "reversal": pair.is_reversal,
        "reordered": pair.reordered,
    }


def _wording(pair: Comparison) -> dict[str, float]:
    cues = pair.new.cues
    return {f"says {cue}": True for cue in cues if cue in CHANGES - {Cue.NEW} or cue not in pair.old.cues} | {
        "both have": Cue.HAS in cues & pair.old.cues,
        "says a change": pair.announces_a_change,
        "denies a change": pair.new.denies_change,
    }


def _object(statement: Statement) -> list[Part]:
    """The first phrase after the verb, which holds the value when no table knows it for one."""
    after = [p for p in statement.parts if not (p.subject or p.aside or p.dropped or p.sort == Sort.VERB)]
    return [part for part in after if part.phrase == after[0].phrase]


def _has(parts: Iterable[Part], sort: Sort) -> bool:
    return any(part.sort == sort for part in parts)


def _has_topic(parts: Iterable[Part]) -> bool:
    """Only words of the vocabulary count: an unknown word may be a synonym, or a value."""
    return any(part.sort == Sort.WORD and part.meaning for part in parts)


def _has_setting(parts: Iterable[Part]) -> bool:
    return any(part.setting and part.sort in (Sort.WORD, Sort.SCOPE) for part in parts)
