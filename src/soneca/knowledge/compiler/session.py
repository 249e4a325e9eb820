"""A whole session, read in sleep, one episode at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from soneca.knowledge.compiler import work
from soneca.knowledge.compiler.agreements import agreement_in, plan_in
from soneca.knowledge.compiler.at_once import explicit, is_answer, is_prompt
from soneca.knowledge.compiler.cues import replies, reports
from soneca.knowledge.compiler.digests import digest_of
from soneca.knowledge.compiler.drafting import spans_of
from soneca.knowledge.compiler.episodes import Episode, episodes_of
from soneca.knowledge.compiler.outcomes import Recovery, fix_in, recoveries_in, revert_in
from soneca.knowledge.compiler.remarks import CODE
from soneca.knowledge.compiler.scoring import Weights, score
from soneca.knowledge.findings import Draft, Finding
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind
from soneca.model.turn import Action, Form, Message

_MOST_DOCUMENTS = 5
_MOST_FILES = 3
# Shares of the shorter text's terms.
_REPEAT = 0.5
_SAME_TOPIC = 0.25


def findings_of(
    messages: Sequence[Message], actions: Sequence[Action], first_new: int, weights: Weights
) -> list[Finding]:
    new = {message.key for message in messages[first_new:]}
    found = explicit(messages, first_new)
    stated = [finding for finding in found if isinstance(finding, Draft)]
    recoveries = list(recoveries_in(actions))
    known = list(dict.fromkeys(path for action in actions for path in action.call.changed + action.call.read))
    later: tuple[list[Draft], list[Draft]] = [], []
    # Last first, so that a surmise can give way to the work that settled it.
    for episode in reversed(episodes_of(messages, actions)):
        keys = {turn.key for turn in episode.turns}
        if keys.isdisjoint(new):
            break
        kept = [made for made in stated if made.spans[0].turn in keys]
        drafts = list(_by_rule(episode, recoveries, at_work=bool(actions)))
        if actions and not any(turn.form is Form.PLAN for turn in episode.turns if drafts):
            drafts += _by_score(episode, weights, [*kept, *drafts, *later[0], *later[1]])
        for made in drafts:
            if not any(_overlap(made, other) >= _REPEAT for other in kept):
                kept.append(made)
                found.append(_grounded(made, episode, known))
        found += (_grounded(made, episode, known) for made in work.code_index_in(episode))
        found += work.completions_in(episode)
        later = kept, later[0]
    return sorted((finding for finding in found if _involves(finding, new)), key=lambda finding: finding.at)


def _involves(finding: Finding, keys: set[str]) -> bool:
    return any(
        span.turn in keys for span in (finding.spans if isinstance(finding, Draft) else [finding.said])
    )


def _by_rule(episode: Episode, recoveries: Sequence[Recovery], *, at_work: bool) -> Iterator[Draft]:
    before = episode.previous.turns[-1:] if episode.previous else []
    agreed = [plan_in(turn) for turn in episode.turns if turn.form is Form.PLAN][-1:]
    agreed += (
        agreement_in(episode.said[reply.key], proposal, by_name=not episode.changed)
        for proposal, reply in pairwise(before + episode.turns)
        if is_answer(proposal) and is_prompt(reply)
    )
    for decision in filter(None, agreed):
        frame = (said.span for said in episode.frame(frozenset(terms(decision.text))))
        yield replace(decision, spans=spans_of([*decision.spans, *frame]))
    recovery = next((found for found in reversed(recoveries) if found.passed in episode.actions), None)
    is_confirmed = any(said.affirms(replies.CONFIRMS) for said in episode.asked[1:])
    is_mended = recovery or is_confirmed or (not at_work and work.reports_work(episode))
    fix = fix_in(episode, recovery) if is_mended else None
    yield from filter(None, [fix, revert_in(episode), work.milestone_in(episode)])
    if episode.following is None:
        yield from work.open_tasks_in(episode)


def _by_score(episode: Episode, weights: Weights, near: Sequence[Draft]) -> Iterator[Draft]:
    """The episode's digest, unless a draft of this episode or of the next ones covers its topic."""
    digest = digest_of(episode, weights.remark)
    if digest is None or score(digest.features, weights.digest) < weights.threshold:
        return
    made = digest.draft
    if made.authority is Authority.AGENT and not episode.changed:
        # With no tool behind it and no code in it, an answer is general knowledge.
        is_general = not episode.actions and not CODE.search(made.text)
        is_rewording = not episode.actions and any(said.has(reports.REWORDS) for said in episode.asked)
        if is_general or is_rewording or (episode.following and episode.following.objection):
            return
    if all(_overlap(made, other) < _SAME_TOPIC for other in near):
        yield made


def _overlap(one: Draft, other: Draft) -> float:
    ours, theirs = set(terms(one.text)), set(terms(other.text))
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))


def _grounded(made: Draft, episode: Episode, known: Sequence[str]) -> Draft:
    """With the files that it is about, by their real paths, and the documents behind it."""
    files = work.full_paths(made.files, known)
    if not files and made.kind in (Kind.DECISION, Kind.TROUBLESHOOT) and len(episode.changed) <= _MOST_FILES:
        files = episode.changed
    documents = sorted(episode.consulted, key=lambda path: path not in files)
    return replace(made, files=files, documents=tuple(documents[:_MOST_DOCUMENTS]))
