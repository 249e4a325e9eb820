"""A person taking back their own words: "forget that", "esquece o que eu disse sobre o cache"."""

from collections.abc import Sequence

from soneca.judges.compiler.classifying import kind_of
from soneca.judges.compiler.cues import replies, statements
from soneca.judges.compiler.drafting import authority_of
from soneca.judges.compiler.sentences import Sentence, sentences_of
from soneca.judges.findings import Retraction
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind
from soneca.model.turn import Message, Role

_TURNS_BACK = 2  # "That" is the last thing that the person said, or the answer to it.


def retraction_in(sentences: Sequence[Sentence], earlier: Sequence[Message]) -> Retraction | None:
    for position, sentence in enumerate(sentences):
        if sentence.asks or authority_of(sentence.message) is not Authority.PERSON:
            continue
        said = sentence.without(statements.FILLER).without(replies.DENIES)
        if said.without(replies.CALLS_OFF_FIRST).has(replies.FORGET_THAT):
            said = said.without(replies.CALLS_OFF_FIRST)
        if named := replies.FORGET_TOPIC.find(said.words):
            topic = said.part(named.end).text.split(",")[0].rstrip(".!")
            if terms(topic):
                return Retraction(said=said.span, at=said.message.at, topic=topic)
        takes_back = said.has(replies.FORGET_THAT) or _calls_off(said, earlier)
        # After a statement in the same turn, "that" is the statement, and nothing stored.
        if takes_back and not any(map(kind_of, sentences[:position])):
            recent = sorted(earlier[::-1][:_TURNS_BACK], key=lambda turn: turn.role is not Role.USER)
            return Retraction(said=said.span, at=said.message.at, turns=tuple(turn.key for turn in recent))
    return None


def _calls_off(said: Sentence, earlier: Sequence[Message]) -> bool:
    """Whether "deixa quieto" drops the person's own plan, as opposed to declining the agent's offer."""
    if len(earlier) < _TURNS_BACK or not said.has(replies.CALLS_OFF):
        return False
    plan, answer = earlier[-_TURNS_BACK:]
    if plan.role is not Role.USER or "?" in answer.text:
        return False
    return any(
        told.has(replies.INTENDS) and kind_of(told) in (Kind.DECISION, Kind.TASK)
        for told in sentences_of(plan)
    )
