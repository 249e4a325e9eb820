"""What must take effect as soon as it is said."""

from collections.abc import Collection, Sequence

from soneca.judges.compiler.agreements import agreement_in
from soneca.judges.compiler.amendments import amendment_in
from soneca.judges.compiler.corrections import concession_in, correction_in, is_quoted
from soneca.judges.compiler.cues.replies import FORGET_THAT
from soneca.judges.compiler.refusals import refusal_in
from soneca.judges.compiler.retractions import retraction_in
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.compiler.statements import form_answers_in, own_sentences, statements_in
from soneca.judges.findings import Finding
from soneca.model.item import Kind
from soneca.model.turn import Form, Message, Role


def explicit(messages: Sequence[Message], first_new: int, expected: Collection[str] = ()) -> list[Finding]:
    """A person's statements, standing instructions, corrections and retractions in `messages[first_new:]`.

    `expected` names the kinds of item that the first of their turns is thought to hold.
    """
    found: list[Finding] = []
    for position in range(first_new, len(messages)):
        if is_prompt(messages[position]):
            earlier, later = messages[max(0, position - 2) : position], messages[position + 1 : position + 2]
            found += _said_in(messages[position], earlier, next(filter(is_answer, later), None), expected)
            expected = ()
    return found


def is_prompt(message: Message) -> bool:
    return message.role is Role.USER and message.form is Form.SPEECH


def is_answer(message: Message) -> bool:
    return message.role is Role.ASSISTANT and message.form is Form.SPEECH


def _said_in(
    message: Message, earlier: Sequence[Message], reply: Message | None, expected: Collection[str]
) -> list[Finding]:
    """At most one reaction to what came `earlier`, and then the statements in the rest of the turn."""
    if " → " in message.text and (chosen := form_answers_in(message)):
        return list(chosen)
    sentences = own_sentences(message)
    answer = earlier[-1] if earlier and is_answer(earlier[-1]) else None
    quoted = [said for said in sentences if answer and is_quoted(said, answer)]
    sentences = [said for said in sentences if said not in quoted]
    found: list[Finding] = []
    if retraction := retraction_in(sentences, earlier):
        found.append(retraction)
        # "Forget that, we use Redis" goes on to say what is true.
        sentences = [
            said.without(FORGET_THAT) if said.span == retraction.said else said
            for said in sentences
            if said.span != retraction.said or not retraction.topic
        ]
    elif (own := _last_prompt(message, earlier)) and (amended := amendment_in(sentences, own, answer)):
        return [amended]
    elif correction := (
        (answer and refusal_in(sentences, answer)) or correction_in(sentences, answer, quoted, expected)
    ):
        found.append(correction)
        sentences = [said for said in sentences if said.span not in correction.spans]
    elif answer and reply and (conceded := concession_in(sentences, answer, reply, expected)):
        found.append(conceded)
    elif (
        Kind.DECISION in expected and answer and (agreed := agreement_in(sentences, answer, _asked(earlier)))
    ):
        found.append(agreed)
        sentences, expected = sentences[1:], ()
    return found + list(statements_in(sentences, expected))


def _last_prompt(message: Message, earlier: Sequence[Message]) -> Message | None:
    return next((turn for turn in earlier[::-1] if is_prompt(turn) and turn.speaker == message.speaker), None)


def _asked(earlier: Sequence[Message]) -> list[Sentence]:
    return own_sentences(earlier[0]) if is_prompt(earlier[0]) else []
