"""What a person states outright: facts, preferences, decisions, tasks, procedures and the like."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from soneca.knowledge.compiler.cues import reports
from soneca.knowledge.compiler.cues import statements as cues
from soneca.knowledge.compiler.drafting import attributed, authority_of, draft, listed, prose
from soneca.knowledge.compiler.sentences import Sentence, sentences_of
from soneca.knowledge.findings import LONGEST_ITEM, Completion, Draft
from soneca.model.item import Kind, Scope
from soneca.model.turn import Message

#: Up to this length a turn is about one thing, and a weak cue is enough.
_SHORT_TURN = 200
_TURN_OF_ONE_FACT = 140
_LONGEST_FACT = 16  # words
_LONGEST_SUBJECT = 6
_MOST_STATEMENTS = 5
_VALUE = re.compile(
    r"\d|(?<=\w)[./_@](?=\w)|(?<= )[A-Z]\w|^[A-Z][a-z]+ (?:owns|leads|manages|cuida|lidera)\b"
)
_CLAUSE_BREAK = re.compile(r"[,;] | [-–—] ")
_DEICTIC = frozenset(
    {"this", "that", "these", "it", "you", "your", "here", "line", "still", "i", "if", "when", "there"}
    | {"isso", "esse", "essa", "este", "voce", "aqui", "linha", "ainda", "eu", "se", "quando", "ele"}
)


def own_sentences(message: Message) -> list[Sentence]:
    """The sentences of a person's turn, up to where they hand over someone else's text."""
    sentences = sentences_of(message)
    if sentences and sentences[0].has(cues.AUTOMATED):
        return []
    for position, sentence in enumerate(sentences):
        ends_line = position + 1 == len(sentences) or sentences[position + 1].line != sentence.line
        colon = sentence.text.find(":")
        if (colon >= 0 or ends_line) and (cue := cues.HANDS_OVER.find(sentence.words)):
            if cue.start < colon:
                return [*sentences[:position], sentence.part(0, colon + 1)]
            if ends_line:
                return sentences[: position + 1]
    return sentences


def statements_in(sentences: Sequence[Sentence], expected: Collection[str] = ()) -> list[Draft | Completion]:
    found: list[Draft | Completion] = []
    used: set[int] = set()
    for position, sentence in enumerate(sentences):
        if sentence.start in used or not (said := asserted(sentence)):
            continue
        following = sentences[position + 1 :]
        statement = _procedure(said, following, expected) or _solved(said, following)
        statement = statement or _statement(said, following, expected)
        if statement:
            found.append(statement)
            used.update(span.start for span in statement.spans)
        if said.affirms(cues.DONE) and len(said.terms) > 1:
            message = said.message
            found.append(
                Completion(text=said.text, said=said.span, at=message.at, authority=authority_of(message))
            )
    return found[:_MOST_STATEMENTS]


def asserted(sentence: Sentence) -> Sentence | None:
    """The part of a sentence that its speaker stands by: no question, guess or passing wish."""
    if sentence.is_heading or len(sentence.text) > 2 * LONGEST_ITEM:
        return None
    sentence = sentence.without(cues.FILLER)
    if sentence.has(cues.QUESTION):
        return None
    if sentence.asks:
        # "Moro em Recife, onde posso correr?" states something before it asks.
        breaks = [found.end() for found in _CLAUSE_BREAK.finditer(sentence.text)]
        asking = (
            at for at in breaks if (rest := sentence.part(at)).has(cues.QUESTION) or rest.has(cues.ORDER)
        )
        cut = next(asking, None) or (breaks[0] if breaks and sentence.has(cues.ABOUT_THE_PERSON) else 0)
        sentence = sentence.part(0, cut)
    if not sentence.text or sentence.has(cues.UNSURE) or sentence.has(cues.PASSING):
        return None
    return sentence


def _statement(said: Sentence, following: Sequence[Sentence], expected: Collection[str]) -> Draft | None:
    keep = cues.ASKS_TO_KEEP.find(said.words)
    if keep:
        last = said.words.words[keep.stop - 1]
        said = said.part(said.words.offsets[keep.stop - 1][0] if last in _SUBJECTS else keep.end)
    kind = kind_of(said, expected) or (Kind.FACT if keep else None)
    if kind is None or sum(not term.isdigit() for term in said.terms) < 2 - said.has(cues.ABOUT_THE_PERSON):
        return None
    if not keep and kind is not Kind.MILESTONE and said.has(cues.LEANS_BACK):
        return None
    entries = [entry for entry in following if entry.under and entry.under.start == said.start]
    if said.text.endswith(":"):
        return worded(kind, listed(said.text, entries), [said, *entries]) if entries else None
    evidence = [said, *_reason(said, following)]
    return worded(kind, prose(sentence.text for sentence in evidence), evidence)


_SUBJECTS = frozenset({"i", "we", "my", "our", "the"})


def worded(kind: Kind, text: str, evidence: Sequence[Sentence]) -> Draft:
    """A draft in the person's own words."""
    message = evidence[0].message
    statement = draft(kind, attributed(prose([text]), message), evidence)
    # A named speaker may be one of several, and so not the owner of this memory.
    is_personal = evidence[0].has(cues.ABOUT_THE_PERSON) and not message.speaker
    everywhere = is_personal and kind in (Kind.FACT, Kind.PREFERENCE)
    return replace(statement, scope=Scope.USER) if everywhere else statement


def kind_of(said: Sentence, expected: Collection[str] = ()) -> Kind | None:
    if said.has(cues.IDIOMS):
        return None
    is_short = len(said.message.text) <= _SHORT_TURN
    for kind, table in cues.KINDS:
        if said.affirms(table) or (kind in (Kind.PREFERENCE, Kind.PATTERN) and said.has(table)):
            complains = kind is Kind.FACT and (said.has(cues.TROUBLE) or said.has(cues.OPINION))
            return None if complains else kind
    for kind, table in cues.HINTS:
        if (is_short or kind in expected) and said.has(table) and _DEICTIC.isdisjoint(said.words.words[1:]):
            return kind
    for kind, table in cues.AWAITED.items():
        if kind in expected and said.has(table) and len(said.terms) > 2:
            return kind
    return Kind.FACT if len(said.message.text) <= _TURN_OF_ONE_FACT and _is_plain_fact(said) else None


def _is_plain_fact(said: Sentence) -> bool:
    """A subject, a verb of state and a definite value, with nothing that points outside the sentence."""
    words = said.words.words
    if len(words) > _LONGEST_FACT or not _VALUE.search(said.text) or not _DEICTIC.isdisjoint(words):
        return False
    verb = cues.STATES.find(said.words)
    if not verb or not 0 < verb.first <= _LONGEST_SUBJECT or said.marker:
        return False
    return not any(map(said.has, (cues.ORDER, cues.TROUBLE, cues.OPINION, reports.WISH, reports.STATUS)))


def _reason(said: Sentence, following: Sequence[Sentence]) -> Iterator[Sentence]:
    """The next sentence, if it gives the reason for this one."""
    for after in following[:1]:
        fits = after.line == said.line and len(said.text) + len(after.text) < LONGEST_ITEM
        explains = after.has(cues.LEANS_BACK) or after.has(reports.REASON)
        if fits and explains and len(after.terms) > 1 and not after.asks and not after.has(cues.ORDER):
            if asserted(after) and kind_of(after) is None:
                yield after


def _procedure(said: Sentence, following: Sequence[Sentence], expected: Collection[str]) -> Draft | None:
    if not (said.has(cues.HOW_TO) or (Kind.PROCEDURE in expected and said.has(cues.IN_STEPS))):
        return None
    steps = [step for step in following if step.marker and step.under and step.under.start == said.start]
    if len(steps) > 1:
        return worded(Kind.PROCEDURE, listed(said.text, steps), [said, *steps])
    has_steps = said.has(cues.IN_STEPS) or said.text.count(",") > 1 or "`" in said.text
    if not has_steps or len(said.terms) < 4 or said.has(cues.TROUBLE) and said.has(cues.ORDER):
        return None
    evidence = [said]
    for step in following:
        if step.asks or not step.has(cues.IN_STEPS):
            break
        evidence.append(step)
    return worded(Kind.PROCEDURE, prose(step.text for step in evidence), evidence)


def _solved(said: Sentence, following: Sequence[Sentence]) -> Draft | None:
    """A problem that the person solved themselves, told with its cause."""
    if not said.has(reports.CAUSE):
        return None
    fixes = (told for told in (said, *following[:2]) if told.affirms(reports.FIX) and not told.asks)
    if (fix := next(fixes, None)) is None:
        return None
    evidence = list(dict.fromkeys([said, fix]))
    return worded(Kind.TROUBLESHOOT, prose(told.text for told in evidence), evidence)
