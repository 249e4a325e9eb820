"""What an episode came to, in its own few most telling sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from soneca.knowledge.compiler.at_once import is_prompt
from soneca.knowledge.compiler.corrections import mistake, mistaken
from soneca.knowledge.compiler.cues import reports, statements
from soneca.knowledge.compiler.drafting import draft, related
from soneca.knowledge.compiler.episodes import Episode
from soneca.knowledge.compiler.remarks import Remark, remarks_in
from soneca.knowledge.compiler.scoring import Features, digest_features, remark_features, score
from soneca.knowledge.findings import LONGEST_ITEM, Draft, Mistake
from soneca.model.item import Kind

_MOST_REMARKS = 3
_MOST_DIGESTS = 2
_MOST_REPEATED = 0.6  # of a remark's terms, before it adds nothing to those chosen
_WEAKEST = 0.5  # of the best remark's score


@dataclass(frozen=True)
class Digest:
    draft: Draft
    features: Features


def digests_of(episode: Episode, weights: Features) -> Iterator[Digest]:
    """The best digest and the runner-up, for the second scorer to judge."""
    remarks = remarks_in(episode)
    features = remark_features(episode, remarks)
    scores = {remark: score(described, weights) for remark, described in zip(remarks, features, strict=True)}
    for rank in range(_MOST_DIGESTS):
        if not (chosen := choose(scores)):
            return
        yield Digest(
            drafted(episode, chosen), digest_features(episode, chosen, [scores[r] for r in chosen], rank)
        )
        held = frozenset().union(*(remark.said.terms for remark in chosen))
        scores = {
            remark: value
            for remark, value in scores.items()
            if len(remark.said.terms & held) < len(remark.said.terms) * _MOST_REPEATED / 2
            and not remark.needs
        }


def choose(scores: Mapping[Remark, float]) -> list[Remark]:
    """The best remarks that fit one item and are about one thing, in the order in which they were said."""
    chosen: list[Remark] = []
    floor = _WEAKEST * max(scores.values(), default=0)
    for remark in sorted(scores, key=scores.__getitem__, reverse=True):
        if scores[remark] < floor or len(chosen) >= _MOST_REMARKS:
            break
        new = [needed for needed in _with_antecedents(remark) if needed not in chosen]
        fits = len(" ".join(part.text for part in chosen + new)) <= LONGEST_ITEM
        if new and fits and all(part in scores for part in new) and (not chosen or _adds_to(new, chosen)):
            chosen += new
    return [remark for remark in scores if remark in chosen]


def _with_antecedents(remark: Remark | None) -> Iterator[Remark]:
    while remark:
        yield remark
        remark = remark.needs


def _adds_to(new: Sequence[Remark], chosen: Sequence[Remark]) -> bool:
    held = frozenset().union(*(remark.said.terms for remark in chosen))
    brought = frozenset().union(*(remark.said.terms for remark in new))
    if {id(said) for part in new for said in part.covers} & {
        id(said) for part in chosen for said in part.covers
    }:
        return False
    # A person's words and an agent's never share an item, since they carry different authority.
    if is_prompt(new[0].said.message) != is_prompt(chosen[0].said.message):
        return False
    shared = len(brought & held)
    return shared <= _MOST_REPEATED * len(brought) and (shared > 0 or new[-1].needs in chosen)


def drafted(episode: Episode, chosen: Sequence[Remark], kind: Kind | None = None) -> Draft:
    text = " ".join(remark.text for remark in chosen)
    held = frozenset().union(*(remark.said.terms for remark in chosen))
    # The request and the closing report are evidence too: they show why this was said, and that it stood.
    report = episode.said[episode.answers[-1].key] if episode.answers else []
    evidence = [remark.covers[0] for remark in chosen]
    evidence += related(held, episode.asked) or episode.asked[-1:]
    evidence += related(held, report)
    error = _admitted(episode, held)
    made = draft(kind or (Kind.CORRECTION if error else _kind(episode, chosen)), text, evidence)
    return replace(made, mistake=error)


def _admitted(episode: Episode, about: frozenset[str]) -> Mistake | None:
    """The claim that the agent took back when the person objected to it."""
    if not (episode.previous and episode.previous.answers and episode.asked):
        return None
    if not any(said.has(reports.ADMITS) for said in episode.told[:2]):
        return None
    objection = next((said for said in episode.asked if said.has(reports.PUSHES_BACK)), None)
    if objection is None:
        return None
    wrong = mistaken(objection.terms, episode.previous.said[episode.previous.answers[-1].key])
    return mistake(wrong, objection) if wrong and wrong.terms & about else None


def _kind(episode: Episode, chosen: Sequence[Remark]) -> Kind:
    said = [remark.said for remark in chosen]
    complains = any(asked.has(statements.TROUBLE) for asked in episode.asked)
    if any(told.has(reports.CAUSE) or told.has(reports.FIX) for told in said) or (
        complains and episode.changed
    ):
        return Kind.TROUBLESHOOT if episode.changed else Kind.FACT
    if is_prompt(said[0].message):
        return Kind.DECISION if any(told.has(reports.WISH) for told in said) else Kind.FACT
    return Kind.DECISION if episode.changed else Kind.FACT
