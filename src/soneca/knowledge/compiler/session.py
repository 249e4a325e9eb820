"""A whole session, read in sleep, one episode at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from soneca.knowledge.compiler import work
from soneca.knowledge.compiler.agreements import agreement_in, plan_in
from soneca.knowledge.compiler.at_once import explicit, is_answer, is_prompt
from soneca.knowledge.compiler.cues import replies
from soneca.knowledge.compiler.digests import digests_of
from soneca.knowledge.compiler.episodes import Episode, episodes_of
from soneca.knowledge.compiler.outcomes import Recovery, fix_in, recoveries_in, revert_in
from soneca.knowledge.compiler.scoring import Weights, fitted, score
from soneca.knowledge.findings import Draft, Finding
from soneca.language.terms import terms
from soneca.model.item import Kind
from soneca.model.turn import Action, Form, Message

_MOST_DOCUMENTS = 5
_MOST_FILES = 3
_REPEAT = 0.6  # of the shorter text's terms


def findings_of(
    messages: Sequence[Message], actions: Sequence[Action], first_new: int, weights: Weights | None = None
) -> list[Finding]:
    weights = weights or fitted()
    new = {message.key for message in messages[first_new:]}
    found = explicit(messages, first_new)
    episodes = episodes_of(messages, actions)
    recoveries = list(recoveries_in(actions))
    known = [path for action in actions for path in action.call.changed + action.call.read]
    for episode in episodes:
        if new.isdisjoint(turn.key for turn in episode.turns):
            continue
        drafts = list(_by_rule(episode, recoveries, at_work=bool(actions)))
        # With no tool behind it, an answer is general knowledge, not news of this project.
        if actions:
            digests = digests_of(episode, weights.remark)
            drafts += [d.draft for d in digests if score(d.features, weights.digest) >= weights.threshold]
        drafts += work.code_index_in(episode)
        drafts += work.open_tasks_in(episode) if episode is episodes[-1] else ()
        for made in drafts:
            if any(span.turn in new for span in made.spans) and not _is_repeat(made, found):
                found.append(_grounded(made, episode, known))
        found += (done for done in work.completions_in(episode) if done.said.turn in new)
    return sorted(found, key=lambda finding: finding.at)


def _by_rule(episode: Episode, recoveries: Sequence[Recovery], *, at_work: bool) -> Iterator[Draft]:
    before = episode.previous.turns[-1:] if episode.previous else []
    drafts = [plan_in(turn) for turn in episode.turns if turn.form is Form.PLAN]
    drafts += (
        agreement_in(episode.said[reply.key], proposal)
        for proposal, reply in pairwise(before + episode.turns)
        if is_answer(proposal) and is_prompt(reply)
    )
    recovery = next((found for found in reversed(recoveries) if found.passed in episode.actions), None)
    is_confirmed = any(said.affirms(replies.CONFIRMS) for said in episode.asked[1:])
    if recovery or is_confirmed or (not at_work and work.reports_work(episode)):
        drafts.append(fix_in(episode, recovery))
    yield from filter(None, [*drafts, revert_in(episode), work.milestone_in(episode)])


def _is_repeat(made: Draft, found: Sequence[Finding]) -> bool:
    """Whether the same turns already gave much the same words. Reconciling judges all other repeats."""
    held, turns = set(terms(made.text)), {span.turn for span in made.spans}
    for other in found:
        if isinstance(other, Draft) and not turns.isdisjoint(span.turn for span in other.spans):
            theirs = set(terms(other.text))
            comparable = (made.kind is Kind.CODEINDEX) == (other.kind is Kind.CODEINDEX)
            if comparable and len(held & theirs) >= _REPEAT * min(len(held), len(theirs)):
                return True
    return False


def _grounded(made: Draft, episode: Episode, known: Sequence[str]) -> Draft:
    """With the files that it is about, by their real paths, and the documents behind it."""
    files = work.full_paths(made.files, known)
    if not files and made.kind in (Kind.DECISION, Kind.TROUBLESHOOT) and len(episode.changed) <= _MOST_FILES:
        files = episode.changed
    documents = sorted(episode.consulted, key=lambda path: path not in files)
    return replace(made, files=files, documents=tuple(documents[:_MOST_DOCUMENTS]))
