"""From the classifier's odds to a verdict, through the checks that no odds may overrule."""

from collections.abc import Iterable

from soneca.host.locale import tr
from soneca.judges.findings import Comparison as Verdict
from soneca.judges.findings import Relation
from soneca.judges.relation.comparison import Comparison
from soneca.judges.relation.merging import may_merge
from soneca.judges.relation.network import Odds
from soneca.judges.relation.parts import Part, Sort
from soneca.judges.relation.retiring import may_retire

# Retiring a true item is the worse error, and a link costs only a line in a pack.
# On hard cases, bars of 0.95, 0.8 and 0.65 retired twice as many true items for a tenth more changes.
_SURE_TO_RETIRE = (0.985, 0.93, 0.79)  # by how many plain signs of a change there are
_SURE_TO_MERGE = 0.5
_WORTH_A_LINK = 0.23


def unrelated(confidence: float) -> Verdict:
    return Verdict(
        Relation.INDEPENDENT, confidence, tr("about different things", "tratam de coisas diferentes")
    )


def judge(pair: Comparison, odds: Odds) -> Verdict:
    if odds.replaces >= _bar_to_retire(pair) and may_retire(pair):
        return Verdict(Relation.REPLACES, odds.replaces, _difference(pair))
    if odds.same >= _SURE_TO_MERGE and may_merge(pair):
        return Verdict(Relation.SAME, odds.same, tr("the same in other words", "o mesmo em outras palavras"))
    related = odds.replaces + odds.same
    if related < _WORTH_A_LINK:
        return unrelated(1 - related)
    if odds.same > odds.replaces and not (pair.rivals or pair.denied or pair.revived):
        reason = tr("very close, yet not plainly the same", "muito parecido, mas não claramente igual")
        return Verdict(Relation.CONFLICTS, related, reason, agrees=True)
    return Verdict(
        Relation.CONFLICTS, related, tr("may have changed: ", "pode ter mudado: ") + _difference(pair)
    )


def _bar_to_retire(pair: Comparison) -> float:
    said = pair.announces_a_change or bool(pair.denied or pair.revived)
    # A second name may stand beside the first, but a second number hardly does.
    shown = pair.only_the_current_value_differs and (
        said or all(old.sort == Sort.AMOUNT for old, _ in pair.rivals)
    )
    return _SURE_TO_RETIRE[said + shown]


def _difference(pair: Comparison) -> str:
    if rivals := pair.rivals or pair.loose_rivals:
        return f"{rivals[0][0].written} → {rivals[0][1].written}"
    if pair.denied:
        return tr("no longer “{}”", "não vale mais “{}”").format(_quoted(pair.denied))
    if pair.revived:
        return tr("“{}” was ruled out before", "antes se negava “{}”").format(_quoted(pair.revived))
    return tr("the same subject with another value", "o mesmo assunto com outro valor")


def _quoted(parts: Iterable[Part]) -> str:
    return " ".join(list(dict.fromkeys(part.written for part in parts))[:3])
