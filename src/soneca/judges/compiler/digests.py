"""What an episode came to, in its own few most telling sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from soneca.judges.compiler.at_once import is_prompt
from soneca.judges.compiler.corrections import mistake, mistaken
from soneca.judges.compiler.cues import reports, statements
from soneca.judges.compiler.drafting import draft
from soneca.judges.compiler.episodes import Episode
from soneca.judges.compiler.remarks import Remark, remarks_in, wording
from soneca.judges.compiler.scoring import Features, digest_features, remark_features, score
from soneca.judges.compiler.selection import cause_and_fix, choose, is_side_work, names_a_cause
from soneca.judges.compiler.sentences import terms_of
from soneca.judges.findings import Draft, Mistake
from soneca.model.item import Kind


@dataclass(frozen=True)
class Digest:
    draft: Draft
    features: Features  # for the second scorer to judge
    is_plain: bool  # worth keeping whatever its score, which is unfair to a short episode


def digest_of(episode: Episode, weights: Features) -> Digest | None:
    remarks = remarks_in(episode)
    features = remark_features(episode, remarks)
    scores = {remark: score(described, weights) for remark, described in zip(remarks, features, strict=True)}
    chosen = choose(scores, mended=bool(episode.changed))
    if not chosen:
        return None
    held = terms_of(remark.said for remark in chosen)
    error = _admitted(episode, held)
    evidence = [remark.covers[0] for remark in chosen] + episode.frame(held)
    made = draft(Kind.CORRECTION if error else _kind(episode, chosen), wording(chosen), evidence)
    described = digest_features(episode, chosen, [scores[remark] for remark in chosen])
    return Digest(replace(made, mistake=error), described, _is_plain(episode, chosen))


def _is_plain(episode: Episode, chosen: Sequence[Remark]) -> bool:
    """Whether it gives a fault's cause and fix, or says that what was asked for now holds."""
    if not episode.changed or any(map(is_side_work, chosen)):
        return False
    asked = terms_of(episode.asked)
    delivered = (remark.said for remark in chosen if remark.said.has(reports.BEHAVES_NOW))
    return bool(cause_and_fix(chosen)) or any(len(said.terms & asked) > 1 for said in delivered)


def _admitted(episode: Episode, about: frozenset[str]) -> Mistake | None:
    """The claim that the agent took back when the person objected to it."""
    objection = episode.objection
    if not (objection and episode.previous):
        return None
    wrong = mistaken(objection.terms, episode.previous.report)
    if wrong is None or len(wrong.terms & about & objection.terms) <= 2:
        return None
    # Which sentence was wrong is only a guess here, too weak to retire what cites it.
    return replace(mistake(wrong, objection), spans=())


def _kind(episode: Episode, chosen: Sequence[Remark]) -> Kind:
    if is_prompt(chosen[0].said.message):
        return Kind.DECISION
    if not episode.changed:
        return Kind.FACT
    complains = any(asked.has(statements.TROUBLE) for asked in episode.asked)
    mends = any(names_a_cause(remark) or remark.said.has(reports.REPAIRS) for remark in chosen)
    if mends or complains:
        return Kind.TROUBLESHOOT
    return Kind.PATTERN if any(remark.said.has(reports.CONVENTION) for remark in chosen) else Kind.DECISION
