"""What an episode came to, in its own few most telling sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from soneca.knowledge.compiler.at_once import is_prompt
from soneca.knowledge.compiler.corrections import mistake, mistaken
from soneca.knowledge.compiler.cues import reports, statements
from soneca.knowledge.compiler.drafting import draft
from soneca.knowledge.compiler.episodes import Episode
from soneca.knowledge.compiler.remarks import Remark, remarks_in, wording
from soneca.knowledge.compiler.scoring import Features, digest_features, remark_features, score
from soneca.knowledge.compiler.selection import choose, names_a_cause
from soneca.knowledge.compiler.sentences import terms_of
from soneca.knowledge.findings import Draft, Mistake
from soneca.model.item import Kind


@dataclass(frozen=True)
class Digest:
    draft: Draft
    features: Features  # for the second scorer to judge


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
    return Digest(replace(made, mistake=error), described)


def _admitted(episode: Episode, about: frozenset[str]) -> Mistake | None:
    """The claim that the agent took back when the person objected to it."""
    objection = episode.objection
    if not (objection and episode.previous):
        return None
    wrong = mistaken(objection.terms, episode.previous.report)
    return mistake(wrong, objection) if wrong and len(wrong.terms & about & objection.terms) > 1 else None


def _kind(episode: Episode, chosen: Sequence[Remark]) -> Kind:
    if is_prompt(chosen[0].said.message):
        return Kind.DECISION
    if not episode.changed:
        return Kind.FACT
    complains = any(asked.has(statements.TROUBLE) for asked in episode.asked)
    mends = any(names_a_cause(remark) or remark.said.has(reports.FIX) for remark in chosen)
    if mends or complains:
        return Kind.TROUBLESHOOT
    return Kind.PATTERN if any(remark.said.has(reports.CONVENTION) for remark in chosen) else Kind.DECISION
