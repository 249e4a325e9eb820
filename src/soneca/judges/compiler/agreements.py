"""Decisions that nobody announces: a proposal and a yes, a choice among options, an approved plan."""

import re
from collections.abc import Sequence

from soneca.judges.compiler.cues import replies, reports, statements
from soneca.judges.compiler.drafting import draft, listed, prose
from soneca.judges.compiler.options import bare, described, options_in, picked
from soneca.judges.compiler.sentences import Sentence, sentences_of, terms_of
from soneca.judges.findings import LONGEST_ITEM, Draft
from soneca.language.terms import terms
from soneca.model.item import Kind
from soneca.model.turn import Message

_LONGEST_REPLY = 18  # words; a longer sentence says something of its own
_LONGEST_BARE_REPLY = 5
_FEW_TERMS = 3
_LONGEST_TOPIC = 120
_PLAN_TITLE = re.compile(r"(?i)^(?:implementation )?plano?\b[^:]{0,20}: *")

_Agreed = tuple[str, list[Sentence]]  # the text, and the sentences that it comes from


def agreement_in(
    reply: Sequence[Sentence], proposal: Message, asked: Sequence[Sentence], *, by_name: bool = True
) -> Draft | None:
    """The decision made by answering `proposal` with `reply`. `asked` is what led to the proposal."""
    if not _may_agree(reply):
        return None
    answer, offered = reply[0], sentences_of(proposal)
    options = options_in(offered)
    agreed = _either_or(answer, offered)
    if not agreed and (chosen := picked(answer, options, by_name=by_name)):
        agreed = described(chosen, offered)
    if not agreed and offered and _is_yes(answer, offered[-1]):
        agreed = _proposed(offered, options)
    if not agreed or not terms_of(agreed[1]) or all(said.has(replies.ERRAND) for said in agreed[1]):
        return None
    text, evidence = agreed
    if len(set(terms(text))) <= _FEW_TERMS and " → " not in text and (topic := _topic(asked, offered)):
        text, evidence = f"{prose([topic.text])} → {text}", [*evidence, topic]
    if proviso := replies.BUT.find(answer.words):
        text = prose([text, answer.part(proviso.end).text])
    return draft(Kind.DECISION, text, [evidence[0], answer, *evidence[1:]], by=answer.message)


def _may_agree(reply: Sequence[Sentence]) -> bool:
    if not reply or len(reply[0].words.words) > _LONGEST_REPLY:
        return False
    answer = reply[0]
    if answer.asks or answer.has(statements.QUESTION) or answer.has(statements.UNSURE):
        return False
    if not answer.affirms(replies.GO_AHEAD) and any(said.has(replies.HOLDS_BACK) for said in reply[:2]):
        return False
    return (
        answer.affirms(replies.ACCEPTS)
        or answer.has(replies.CHOOSES)
        or len(answer.words.words) <= _LONGEST_BARE_REPLY
    )


def _is_yes(answer: Sentence, last_word: Sentence) -> bool:
    """ "Ok, now add a test" is no yes: it opens a new request."""
    if answer.affirms(replies.GO_AHEAD):
        return True
    rest = answer.without(replies.ACCEPTS).without(replies.COURTESY)
    is_all = len(rest.terms) < 2 and not rest.has(statements.ORDER)
    seconded = rest.affirms(replies.ACCEPTS) and len(rest.terms) <= _FEW_TERMS
    return answer.affirms(replies.ACCEPTS) and (
        is_all or seconded or (last_word.asks and rest.has(replies.AND))
    )


def _either_or(answer: Sentence, offered: Sequence[Sentence]) -> _Agreed | None:
    """As in "UUIDs or integers for the keys?", answered with "UUIDs"."""
    question = offered[-1] if offered and offered[-1].asks else None
    split = replies.ALTERNATIVE.find(question.words) if question else None
    if not (question and split) or len(question.text) > _LONGEST_TOPIC:
        return None
    # "Mac or Linux?" asks for a fact, unless the agent has just weighed the two.
    weighed = [said for said in offered[-3:-1] if said.terms & answer.terms & question.terms]
    if not (question.has(replies.ASKS_TO_CHOOSE) or (weighed and not question.has(statements.QUESTION))):
        return None
    sides = [side.terms & answer.terms for side in (question.part(0, split.start), question.part(split.end))]
    courtesy = replies.TRAILING_COURTESY.find(answer.words)
    choice = answer.part(0, courtesy.start) if courtesy else answer
    if len(choice.terms) > _FEW_TERMS or sum(map(bool, sides)) != 1 or answer.has(replies.ERRAND):
        return None
    reason = [said for said in weighed[-1:] if not (said.asks or said.has(replies.ALTERNATIVE))]
    return prose([f"{question.text} → {choice.text}", *(said.text for said in reason)]), [question, *reason]


def _proposed(offered: Sequence[Sentence], options: dict[str, Sentence]) -> _Agreed | None:
    """What a plain yes agrees to: the last proposal of substance, and its reason."""
    for position in reversed(range(len(offered))):
        said = offered[position]
        opener = replies.PROPOSES.find(said.words)
        if opener is None or (said.asks and said.has(replies.ALTERNATIVE)):
            continue
        what = bare(said.part(opener.end))
        steps = [step for step in offered if step.under is said and step.marker]
        if steps := [step for step in steps if not (step.has(replies.ERRAND) or step.text.endswith(":"))]:
            texts = [listed(what.text, steps)] if what.terms else [step.text for step in steps]
            return prose(texts), [said, *steps]
        if recommended := picked(what, options, by_name=False):
            return described(recommended, offered)
        if what.has(replies.ERRAND) or len(what.terms) < 2 or said.is_heading:
            continue
        topic = said.part(0, opener.start)
        has_topic = len(topic.terms) > 1 and not topic.has(reports.PREAMBLE)
        reasons = [
            after
            for after in offered[position + 1 : position + 2]
            if after.line == said.line and not after.asks and not after.has(reports.NARRATES)
        ]
        texts = [f"{topic.text}: {what.text}" if has_topic else what.text, *(after.text for after in reasons)]
        return prose(texts), [what, *reasons]
    return None


def _topic(asked: Sequence[Sentence], offered: Sequence[Sentence]) -> Sentence | None:
    """The question that a choice of a word or two answers."""
    questions = [said for said in (*offered[::-1], *asked) if said.asks or said.has(statements.QUESTION)]
    fitting = (said for said in questions if len(said.text) <= _LONGEST_TOPIC and len(said.terms) > 1)
    return next(
        (said for said in fitting if not said.has(replies.PROPOSES) and not said.has(replies.ASKS_WHICH)),
        None,
    )


def plan_in(plan: Message) -> Draft | None:
    """An approved plan as one decision: its title, its approach and, if there is room, its reason."""
    sentences = sentences_of(plan)
    title = next((said for said in sentences if said.is_heading), None)
    body = [said for said in sentences if not said.is_heading and not said.text.endswith(":")]
    approach = [said for said in body if said.under and said.under.has(reports.APPROACH)]
    reason = [said for said in body if said.under and said.under.has(reports.BACKGROUND)]
    chosen = [title.part(len(title.text) - len(_PLAN_TITLE.sub("", title.text)))] if title else []
    if chosen and len(chosen[0].terms) < 2:
        chosen = []
    for said in (approach[:1] + reason[:2] + approach[1:3]) or body[:3]:
        if len(chosen) < 2 or len(prose(part.text for part in [*chosen, said])) <= LONGEST_ITEM:
            chosen.append(said)
    # A plan to fix a list of faults is work, not a decision.
    if not chosen or (chosen[0].has(reports.FIXES_A_LIST)):
        return None
    return draft(Kind.DECISION, prose(said.text for said in chosen), chosen)
