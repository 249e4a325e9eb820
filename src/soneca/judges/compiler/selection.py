"""Which of an episode's remarks go together in one item."""

from collections.abc import Iterator, Mapping, Sequence

from soneca.judges.compiler.at_once import is_prompt
from soneca.judges.compiler.cues import reports, statements
from soneca.judges.compiler.cues.table import Table
from soneca.judges.compiler.remarks import CODE, Remark, wording
from soneca.judges.compiler.sentences import terms_of
from soneca.judges.findings import LONGEST_ITEM

_ROLES = (reports.CAUSE, reports.FIX, reports.BEHAVES_NOW, reports.REASON, reports.INSTEAD)
_MOST_REMARKS = 3
_CANDIDATES = 12
_MOST_REPEATED = 0.7  # of a remark's terms, before it adds nothing to those chosen
_WEAKEST = 0.4  # of the best remark's score
_STYLE = 0.06  # what a point of `_style` adds to a score
_BRIEF = 0.66  # of the longest item


def choose(scores: Mapping[Remark, float], *, mended: bool) -> list[Remark]:
    """The best remarks that fit one item and are about one thing, in reading order.

    Where something was `mended`, its cause and fix come first, since the code will not show them.
    """
    worth = {remark: value + _STYLE * _style(remark) for remark, value in scores.items()}
    floor = _WEAKEST * max(worth.values(), default=0)
    ranked = sorted((remark for remark in worth if worth[remark] >= floor), key=lambda remark: -worth[remark])
    chosen = cause_and_fix(ranked) if mended else []
    order = list(dict.fromkeys([*chosen, *scores]))
    # Twice over, since a remark that was passed over may follow on from one chosen after it.
    for remark in ranked[:_CANDIDATES] * 2:
        new = [needed for needed in _with_antecedents(remark) if needed not in chosen]
        if not new or len(chosen + new) > _MOST_REMARKS or (chosen and not _adds_to(new, chosen)):
            continue
        together = [part for part in order if part in chosen or part in new]
        if len(together) == len(chosen + new) and len(wording(together)) <= LONGEST_ITEM:
            chosen = together
    return chosen


def cause_and_fix(ranked: Sequence[Remark]) -> list[Remark]:
    """The first two remarks that explain a fault and its remedy, and that fit one item."""
    told = [remark for remark in ranked if not is_prompt(remark.said.message)]
    remedies = [
        remark
        for remark in told
        if (remark.said.has(reports.FIX) or remark.said.has(reports.CHANGED)) and not names_a_cause(remark)
    ]
    for cause in [remark for remark in told if names_a_cause(remark)][:_CANDIDATES]:
        for fix in remedies[:_CANDIDATES]:
            follows = (
                _are_neighbours(cause, fix) or fix.said.has(reports.FIX) or fix.said.terms & cause.said.terms
            )
            if follows and fix.needs in (None, cause) and len(wording([cause, fix])) <= LONGEST_ITEM:
                return [cause, fix]
    return []


def names_a_cause(remark: Remark) -> bool:
    said = remark.said
    explains = said.has(reports.CAUSE) or (said.has(reports.REASON) and said.has(statements.TROUBLE))
    return explains and not (remark.needs or said.has(reports.TRIVIA) or said.has(statements.UNSURE))


def _style(remark: Remark) -> int:
    """A reader wants what is now true, in prose, and not a log of edits."""
    said = remark.said
    is_log = said.has(reports.LOGS_AN_EDIT) or is_side_work(remark)
    tells_what_holds = said.has(reports.BEHAVES_NOW) and not said.marker
    return int(tells_what_holds) - int(is_log) - int(_is_awkward(remark))


def _is_awkward(remark: Remark) -> bool:
    """Lists hold many terms, which the fitted score likes more than a reader does."""
    is_stray = bool(remark.said.marker) and not remark.title and not CODE.search(remark.said.text)
    return len(remark.covers) > 1 or is_stray


def _with_antecedents(remark: Remark | None) -> Iterator[Remark]:
    while remark:
        yield remark
        remark = remark.needs


def _adds_to(new: Sequence[Remark], chosen: Sequence[Remark]) -> bool:
    """Whether it says more about the same thing: as the next sentence, or as its cause, fix or reason."""
    if {said for part in new for said in part.covers} & {said for part in chosen for said in part.covers}:
        return False
    # A person's words and an agent's never share an item, since they carry different authority.
    if is_prompt(new[0].said.message) != is_prompt(chosen[0].said.message):
        return False
    if names_a_cause(new[0]) and any(map(names_a_cause, chosen)):
        return False
    if is_side_work(new[0]) and not all(map(is_side_work, chosen)):
        return False
    brought = terms_of(remark.said for remark in new)
    shared = len(brought & terms_of(remark.said for remark in chosen))
    if shared > _MOST_REPEATED * len(brought) or (not shared and new[-1].needs not in chosen):
        return False
    if any(_are_neighbours(one, other) for one in new for other in chosen):
        return True
    is_brief = len(wording(chosen)) < LONGEST_ITEM * _BRIEF
    is_on_topic = shared >= (2 if is_brief else 3)
    return not _is_awkward(new[0]) and (is_on_topic or bool(_roles(new) - _roles(chosen)))


def _are_neighbours(one: Remark, other: Remark) -> bool:
    together = one.said.message is other.said.message and one.said.under is other.said.under
    return together and abs(one.position - other.position) == 1


def _roles(remarks: Sequence[Remark]) -> set[Table]:
    return {role for role in _ROLES for remark in remarks if remark.said.has(role)}


def is_side_work(remark: Remark) -> bool:
    return remark.said.has(reports.TESTS) or remark.said.has(reports.TRIVIA)
