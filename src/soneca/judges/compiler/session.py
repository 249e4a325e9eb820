"""A whole session, read in sleep, one episode at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from soneca.judges.compiler import work
from soneca.judges.compiler.agreements import agreement_in, plan_in
from soneca.judges.compiler.at_once import explicit, is_answer, is_prompt
from soneca.judges.compiler.cues import replies, reports
from soneca.judges.compiler.digests import digest_of
from soneca.judges.compiler.drafting import spans_of
from soneca.judges.compiler.episodes import Episode, episodes_of
from soneca.judges.compiler.outcomes import Recovery, fix_in, recoveries_in, revert_in
from soneca.judges.compiler.remarks import CODE
from soneca.judges.compiler.scoring import Weights, score
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.findings import Draft, Finding
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind, Span
from soneca.model.turn import Action, Form, Message

_MOST_DOCUMENTS = 5
_MOST_FILES = 3
_NEAR = 3  # episodes
# Shares of the shorter text's terms.
_REPEAT = 0.5
_SAME_TOPIC = 0.25


def findings_of(
    messages: Sequence[Message], actions: Sequence[Action], first_new: int, weights: Weights
) -> list[Finding]:
    new = {message.key for message in messages[first_new:]}
    episodes = [episode for episode in episodes_of(messages, actions) if not new.isdisjoint(episode.keys)]
    found = explicit(messages, first_new)
    stated = [finding for finding in found if isinstance(finding, Draft)]
    kept = _drafts_by_episode(episodes, stated, actions, weights)
    known = list(dict.fromkeys(path for action in actions for path in action.call.changed + action.call.read))
    for episode in episodes:
        drafts = [made for made in kept[episode] if made not in stated] + work.code_index_in(episode)
        found += (_grounded(made, episode, known) for made in drafts)
        found += work.completions_in(episode)
    # Turns that were recorded together share one time, so their order settles it.
    places = {message.key: place for place, message in enumerate(messages)}
    found = [finding for finding in found if any(span.turn in new for span in _spans(finding))]
    return sorted(found, key=lambda finding: (finding.at, places[_spans(finding)[0].turn]))


def _drafts_by_episode(
    episodes: Sequence[Episode], stated: Sequence[Draft], actions: Sequence[Action], weights: Weights
) -> dict[Episode, list[Draft]]:
    """What the person stated, then what a rule finds, then a digest: each only if it adds something."""
    recoveries = list(recoveries_in(actions))
    kept = {episode: [made for made in stated if made.spans[0].turn in episode.keys] for episode in episodes}
    for episode in episodes:
        for made in _by_rule(episode, recoveries, at_work=bool(actions)):
            if all(_overlap(made, other) < _REPEAT for other in kept[episode]):
                kept[episode].append(made)
    # A conversation without tools has no work to digest.
    for episode, made in _best_digests(episodes if actions else [], weights):
        if not any(_is_covered(made, episode, other, kept.get(other, [])) for other in episode.around(_NEAR)):
            kept[episode].append(made)
    return kept


def _spans(finding: Finding) -> Sequence[Span]:
    return finding.spans if isinstance(finding, Draft) else [finding.said]


def _by_rule(episode: Episode, recoveries: Sequence[Recovery], *, at_work: bool) -> Iterator[Draft]:
    before = episode.previous.turns[-1:] if episode.previous else []
    agreed = [plan_in(turn) for turn in episode.turns if turn.form is Form.PLAN][-1:]
    agreed += (
        agreement_in(
            episode.said[reply.key], proposal, _asked_before(proposal, episode), by_name=not episode.changed
        )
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


def _asked_before(proposal: Message, episode: Episode) -> list[Sentence]:
    owner = episode if proposal.key in episode.keys or not episode.previous else episode.previous
    return owner.said.get(owner.turns[0].key, []) if is_prompt(owner.turns[0]) else []


def _best_digests(episodes: Sequence[Episode], weights: Weights) -> list[tuple[Episode, Draft]]:
    """The digests that are worth keeping, best first."""
    kept: list[tuple[float, Episode, Draft]] = []
    for episode in episodes:
        digest = digest_of(episode, weights.remark)
        if digest and not _is_idle(digest.draft, episode):
            worth = score(digest.features, weights.digest)
            if digest.is_plain or worth >= weights.threshold:
                kept.append((worth, episode, digest.draft))
    return [(episode, made) for _, episode, made in sorted(kept, key=lambda entry: -entry[0])]


def _is_idle(made: Draft, episode: Episode) -> bool:
    """Whether it is only talk: general knowledge, a text written to order, or a claim overturned at once."""
    if made.authority is not Authority.AGENT or episode.changed:
        return False
    is_to_order = any(said.has(reports.REWORDS) for said in episode.asked)
    if not episode.actions and (is_to_order or not CODE.search(made.text)):
        return True
    return bool(episode.following and episode.following.objection)


def _is_covered(made: Draft, episode: Episode, other: Episode, theirs: Sequence[Draft]) -> bool:
    """Whether a draft of a nearby episode, or of this one, is about the same thing."""
    if other is episode and any(turn.form is Form.PLAN for turn in episode.turns):
        return bool(theirs)
    # Where both changed files, one may be undoing the other, and reconciling has to see them both.
    limit = _REPEAT if other is not episode and episode.changed and other.changed else _SAME_TOPIC
    return any(_overlap(made, draft) >= limit for draft in theirs if draft.kind is not Kind.TASK)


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
