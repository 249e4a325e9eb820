"""A person setting the agent right."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from soneca.judges.compiler.classifying import asserted, kind_of
from soneca.judges.compiler.cues import kinds, replies, reports, statements
from soneca.judges.compiler.drafting import draft, prose, shorten
from soneca.judges.compiler.sentences import Sentence, sentences_of, terms_of
from soneca.judges.compiler.statements import worded
from soneca.judges.findings import Draft, Mistake, Severity
from soneca.language.terms import terms
from soneca.model.item import Kind
from soneca.model.turn import Message

NO_SUBJECT = re.compile(r"(?i)(?P<copula>it(?:['’]?s| is)|(?:el[ea] )?(?:é|eh)) |(?:it|el[ea]) ")
_NOT_TO = re.compile(r"(?i)^not to ")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_LONGEST_MISTAKE = 160
_SHORTEST_QUOTE = 30
_MOST_DENIED = 2  # terms after the "not" of "X, not Y"
_OPENING = 2  # An objection comes in the first sentences of a turn.


def is_quoted(said: Sentence, answer: Message) -> bool:
    """Whether the person copied this from the agent's answer, to comment on it."""
    if len(said.text) < _SHORTEST_QUOTE or "\n" not in said.message.text:
        return False
    return _bare(said.text).rstrip(".") in _bare(answer.text)


def _bare(text: str) -> str:
    return text.replace("`", "").replace("*", "")


def correction_in(
    sentences: Sequence[Sentence],
    answer: Message | None,
    quoted: Sequence[Sentence],
    expected: Collection[str],
) -> Draft | None:
    """The true claim, with the agent's claim or action in `answer` that it overturns."""
    for position, sentence in enumerate(sentences[:_OPENING]):
        rest = _after_objection(sentence, quoted=bool(quoted))
        is_outright = rest is not None
        rest = rest or (_after_denial(sentence, answer, expected) if answer else None)
        claim = _claim([rest, *sentences[position + 1 : position + 2]]) if rest else None
        if claim is None:
            continue
        offered = sentences_of(answer) if answer else []
        is_brief = len(offered) == 1 and bool(NO_SUBJECT.match(claim.text))
        wrong = mistaken(terms_of(quoted) or claim.terms, offered, surely=is_outright or is_brief)
        text = _restated(claim, wrong)
        # "No, move it to the left" steers the work at hand, and "no, it still fails" reports on it.
        is_steering = claim.has(statements.ORDER) and not (claim.has(replies.CONTRAST) or kind_of(claim))
        is_lasting = not (is_steering or claim.has(statements.TROUBLE) or claim.has(statements.FLEETING))
        signs = is_outright + (wrong is not None) + is_lasting  # Any two of the three make a correction.
        if len(terms(text)) > 1 and signs >= 2:
            return replace(
                worded(Kind.CORRECTION, text, [claim]), mistake=mistake(wrong, sentence) if wrong else None
            )
    return None


def concession_in(
    sentences: Sequence[Sentence], answer: Message, reply: Message, expected: Collection[str]
) -> Draft | None:
    """The agent's own correction, in `reply`, after the person said only that `answer` was wrong."""
    if not sentences or len(sentences[0].message.text) > _LONGEST_MISTAKE:
        return None
    if Kind.CORRECTION not in expected and not sentences[0].has(replies.OBJECTS):
        return None
    told = sentences_of(reply)[: _OPENING + 1]
    if not any(said.has(reports.ADMITS) or said.has(reports.APOLOGY) for said in told):
        return None
    for said in told:
        claim = said.without(reports.APOLOGY)
        if claim.asks or len(claim.terms) < 2 or claim.has(reports.NARRATES) or claim.text.endswith(":"):
            continue
        wrong = mistaken(claim.terms, sentences_of(answer))
        if wrong and claim.terms - wrong.terms:
            conceded = draft(Kind.CORRECTION, prose([claim.text]), [claim, sentences[0]])
            return replace(conceded, mistake=mistake(wrong, sentences[0]))
    return None


def _after_objection(sentence: Sentence, *, quoted: bool) -> Sentence | None:
    said = sentence.without(statements.FILLER).without(replies.DENIES)
    if said.has(replies.REPROACHES):
        return said
    objection = replies.OBJECTS.find(said.words) or replies.INSISTS.find(said.words)
    objection = objection or (replies.REJECTS_A_QUOTE.find(said.words) if quoted else None)
    return said.part(objection.end) if objection else None


def _after_denial(sentence: Sentence, answer: Message, expected: Collection[str]) -> Sentence | None:
    if denial := replies.DENIES.find(sentence.words):
        return sentence.part(denial.end)
    said = sentence.without(statements.FILLER)
    return said if Kind.CORRECTION in expected or _contradicts(said, answer) else None


def _restated(claim: Sentence, wrong: Sentence | None) -> str:
    """The claim with the subject that it leaves to the agent's sentence, as "it's 8080" does."""
    opener = NO_SUBJECT.match(claim.text)
    if not (opener and wrong):
        return _NOT_TO.sub("Do not ", claim.text)
    value = claim.text[opener.end() :].rstrip(".!")
    if opener["copula"] and (text := renumbered(wrong.text, value)):
        return text
    verb = kinds.STATES.find(wrong.words)
    if verb is None or verb.first == 0:
        return claim.text
    return f"{wrong.text[: verb.end if opener['copula'] else verb.start].strip()} {value}"


def renumbered(text: str, value: str) -> str | None:
    """The text with its one number changed, if the value is a number and no word that the text lacks."""
    numbers = _NUMBER.findall(value)
    said, known = (set(_NUMBER.sub("", each).lower().rstrip(".!").split()) for each in (value, text))
    fits = said <= known and len(numbers) == len(_NUMBER.findall(text)) == 1
    return _NUMBER.sub(numbers[0], text) if fits else None


def mistake(wrong: Sentence, objection: Sentence) -> Mistake:
    severity: Severity = (
        "high" if objection.has(replies.INSISTS) or objection.has(replies.GRAVE) else "medium"
    )
    return Mistake(
        text=shorten(prose([wrong.text]), _LONGEST_MISTAKE),
        reason=shorten(objection.text, _LONGEST_MISTAKE),
        severity=severity,
        spans=(wrong.span,),
    )


def mistaken(about: frozenset[str], said: Sequence[Sentence], *, surely: bool = False) -> Sentence | None:
    """The agent's sentence that is most about these terms. A question is never a mistake."""
    claims = [sentence for sentence in said if not sentence.asks and not sentence.is_heading]
    best = max(claims, key=lambda claim: len(claim.terms & about) / (len(claim.terms) + 5), default=None)
    return best if best and (best.terms & about or (surely and len(claims) <= _OPENING)) else None


def _claim(candidates: Sequence[Sentence]) -> Sentence | None:
    for candidate in candidates:
        said = candidate.without(replies.OBJECTS)
        # Unaccented, "é" reads as the filler "e".
        claim = said if NO_SUBJECT.match(said.text) and asserted(said) else asserted(said)
        if (
            claim
            and (len(claim.terms) > 1 or (claim.terms and NO_SUBJECT.match(claim.text)))
            and not claim.has(replies.DECLINES)
            and not claim.text.endswith(":")
        ):
            return claim
    return None


def _contradicts(said: Sentence, answer: Message) -> bool:
    """Whether this says "X, not Y" of a Y that the agent has just said."""
    contrast = replies.CONTRAST.find(said.words)
    if contrast is None or len(said.message.text) > _LONGEST_MISTAKE:
        return False
    denied = set(terms(said.text[contrast.end :]))
    return 0 < len(denied) <= _MOST_DENIED and denied <= set(terms(answer.text))
