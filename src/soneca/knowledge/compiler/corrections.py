"""A person setting the agent right, or taking back their own words."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from soneca.knowledge.compiler.cues import replies as cues
from soneca.knowledge.compiler.cues import statements
from soneca.knowledge.compiler.drafting import authority_of, prose, shorten
from soneca.knowledge.compiler.sentences import Sentence, sentences_of, terms_of
from soneca.knowledge.compiler.statements import asserted, kind_of, worded
from soneca.knowledge.findings import Draft, Mistake, Retraction, Severity
from soneca.language.terms import terms
from soneca.model.item import Authority, Kind
from soneca.model.turn import Message, Role

_LONGEST_MISTAKE = 160
_SHORTEST_QUOTE = 30
_TURNS_BACK = 2  # "That" is the last thing that the person said, or the answer to it.
_OPENING = 2  # An objection comes in the first sentences of a turn.


def retraction_in(sentences: Sequence[Sentence], earlier: Sequence[Message]) -> Retraction | None:
    for position, sentence in enumerate(sentences):
        if sentence.asks or authority_of(sentence.message) is not Authority.PERSON:
            continue
        said = sentence.without(statements.FILLER).without(cues.DENIES)
        if named := cues.FORGET_TOPIC.find(said.words):
            topic = said.part(named.end).text.split(",")[0].rstrip(".!")
            if terms(topic):
                return Retraction(said=said.span, at=said.message.at, topic=topic)
        if said.has(cues.FORGET_THAT) and not any(map(kind_of, sentences[:position])):
            recent = sorted(reversed(earlier[-_TURNS_BACK:]), key=lambda turn: turn.role is not Role.USER)
            return Retraction(said=said.span, at=said.message.at, turns=tuple(turn.key for turn in recent))
    return None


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
        said = sentence.without(statements.FILLER)
        objection = cues.OBJECTS.find(said.words) or cues.INSISTS.find(said.words)
        objection = objection or (cues.REJECTS_A_QUOTE.find(said.words) if quoted else None)
        denial = cues.DENIES.find(sentence.words)
        if objection:
            rest = said.part(objection.end)
        elif answer and denial:
            rest = sentence.part(denial.end)
        elif answer and (Kind.CORRECTION in expected or _contradicts(said, answer)):
            rest = said
        else:
            continue
        claim = _claim([rest, *sentences[position + 1 : position + 2]])
        if claim is None:
            continue
        about = terms_of(quoted) or claim.terms
        wrong = mistaken(about, sentences_of(answer), surely=bool(objection)) if answer else None
        is_order = claim.has(statements.ORDER) and not claim.has(cues.CONTRAST)
        if (objection and not is_order) or (wrong and (objection or not is_order)):
            corrected = worded(Kind.CORRECTION, claim.text, [claim])
            return replace(corrected, mistake=wrong and mistake(wrong, sentence))
    return None


def mistake(wrong: Sentence, objection: Sentence) -> Mistake:
    severity: Severity = "high" if objection.has(cues.INSISTS) or objection.has(cues.GRAVE) else "medium"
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
        claim = asserted(candidate.without(cues.OBJECTS))
        if claim and len(claim.terms) > 1 and not claim.has(cues.DECLINES) and not claim.text.endswith(":"):
            return claim
    return None


def _contradicts(said: Sentence, answer: Message) -> bool:
    """Whether this says "X, not Y" of a Y that the agent has just said."""
    contrast = cues.CONTRAST.find(said.words)
    if contrast is None or len(said.message.text) > _LONGEST_MISTAKE:
        return False
    denied = set(terms(said.text[contrast.end :]))
    return 0 < len(denied) <= _OPENING and denied <= set(terms(answer.text))
