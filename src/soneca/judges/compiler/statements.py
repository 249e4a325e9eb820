"""What a person states outright: facts, preferences, decisions, tasks, procedures and the like."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from soneca.judges.compiler.classifying import asserted, kind_of
from soneca.judges.compiler.cues import kinds, reports, statements
from soneca.judges.compiler.drafting import attributed, authority_of, draft, listed, prose
from soneca.judges.compiler.sentences import Sentence, sentences_of
from soneca.judges.findings import LONGEST_ITEM, Completion, Draft
from soneca.model.item import Kind, Scope
from soneca.model.turn import Message

_MOST_STATEMENTS = 5
_PROGRAM_SPEAKS = re.compile(r"(?i)\b(?:error|erro|warning|aviso|failed|stopped|cannot)\b")
_JOINT = re.compile(r", (?:and|but|so|e|mas|então) ")
_SUBJECTS = frozenset({"i", "we", "my", "our", "the"})
_PURPOSE = re.compile(r"(?i)to (?!be |me |the |my )\w+|(?:para|pra) \w+[aei]r\b")
_FORM_ANSWER = re.compile(r"(?m)^(.{8,200}\?) → (.+)$")
# "Emailed the auditor", "certificado renovado".
_BARE_REPORT = re.compile(
    r"(?i)(?:(?:i |we |eu )?(?P<first>\w{3,}(?:ed|ei))(?: \S+){1,6}"
    r"|(?:\S+ ){1,3}(?P<last>\w{3,}(?:ed|[ai]d[oa]s?)))[.!]?"
)
_TURN_OF_ONE_PROCEDURE = 500


def own_sentences(message: Message) -> list[Sentence]:
    """The sentences of a person's turn, up to where they hand over someone else's text."""
    sentences = sentences_of(message)
    if sentences and sentences[0].has(statements.AUTOMATED):
        return []
    for position, sentence in enumerate(sentences):
        ends_line = position + 1 == len(sentences) or sentences[position + 1].line != sentence.line
        colon = sentence.text.find(":")
        if (colon >= 0 or ends_line) and (cue := statements.HANDS_OVER.find(sentence.words)):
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
        statement = _procedure(said, following, expected) or _solved(said, sentences[:position], following)
        statement = statement or _statement(said, following, expected)
        if statement:
            found.append(statement)
            used.update(span.start for span in statement.spans)
        if len(said.terms) > 1 and (completion := _completion(said)):
            found.append(completion)
    return found[:_MOST_STATEMENTS]


def _completion(said: Sentence) -> Completion | None:
    deed = ""
    if not said.affirms(kinds.DONE):
        if not (bare := _BARE_REPORT.fullmatch(said.text)) or said.has(kinds.NOT_DONE):
            return None
        deed = bare["first"] or bare["last"]
    authority = authority_of(said.message)
    return Completion(text=said.text, said=said.span, at=said.message.at, authority=authority, deed=deed)


def form_answers_in(message: Message) -> list[Draft]:
    """Choices made in a client's form, which arrive as lines of "question → answer" and nothing else."""
    lines = list(_FORM_ANSWER.finditer(message.text))
    if message.pasted or len(lines) != len(message.text.strip().splitlines()):
        return []
    answers = (Sentence(message, *line.span(), line[0].strip()) for line in lines)
    return [draft(Kind.DECISION, prose([answer.text]), [answer]) for answer in answers]


def _statement(said: Sentence, following: Sequence[Sentence], expected: Collection[str]) -> Draft | None:
    keep = statements.ASKS_TO_KEEP.find(said.words)
    if keep:
        last = said.words.words[keep.stop - 1]
        said = said.part(said.words.offsets[keep.stop - 1][0] if last in _SUBJECTS else keep.end)
    kind = kind_of(said, expected) or (Kind.FACT if keep else None)
    if kind is None:
        return None
    fewest_words = 1 if said.has(kinds.ABOUT_THE_PERSON) else 2  # "I am vegan" has only one.
    if sum(not term.isdigit() for term in said.terms) < fewest_words:
        return None
    entries = [entry for entry in following if entry.under and entry.under.start == said.start]
    if said.text.endswith(":"):
        return worded(kind, listed(said.text, entries), [said, *entries]) if entries else None
    if len(said.text) > LONGEST_ITEM:
        # Cutting the end off must not cut the statement off.
        clauses = (said.part(joint.end()) for joint in _JOINT.finditer(said.text))
        said = next((clause for clause in clauses if kind_of(clause) is kind), said)
    evidence = [said, *_reason(said, following, kind)]
    return worded(kind, prose(sentence.text for sentence in evidence), evidence)


def worded(kind: Kind, text: str, evidence: Sequence[Sentence]) -> Draft:
    """A draft in the person's own words."""
    message = evidence[0].message
    statement = draft(kind, attributed(prose([text]), message), evidence)
    # A named speaker may be one of several, and so not the owner of this memory.
    is_personal = (
        any(map(evidence[0].has, (kinds.ABOUT_THE_PERSON, kinds.EVERYWHERE))) and not message.speaker
    )
    everywhere = is_personal and kind in (Kind.FACT, Kind.PREFERENCE, Kind.CORRECTION)
    return replace(statement, scope=Scope.USER) if everywhere else statement


def _reason(said: Sentence, following: Sequence[Sentence], kind: Kind) -> list[Sentence]:
    """The next sentence, if it gives the reason for this one."""
    if not following or following[0].line != said.line:
        return []
    after = following[0]
    if len(said.text) + len(after.text) >= LONGEST_ITEM - 2 or after.asks or after.has(statements.ORDER):
        return []
    # What follows a decision is nearly always why it was made.
    explains = after.has(reports.REASON) or (kind is Kind.DECISION and not after.has(statements.FLEETING))
    return (
        [after]
        if explains and len(after.terms) > 1 and asserted(after) and not _is_an_item_itself(after)
        else []
    )


def _is_an_item_itself(said: Sentence) -> bool:
    return kind_of(said) not in (None, Kind.FACT) or said.has(kinds.ABOUT_THE_PERSON)


def _procedure(said: Sentence, following: Sequence[Sentence], expected: Collection[str]) -> Draft | None:
    is_awaited = Kind.PROCEDURE in expected and said.has(kinds.IN_STEPS)
    if not (is_awaited or said.has(kinds.HOW_TO) or _PURPOSE.match(said.text)):
        return None
    steps = [step for step in following if step.marker and step.under and step.under.start == said.start]
    if len(steps) > 1:
        return worded(Kind.PROCEDURE, listed(said.text, steps), [said, *steps])
    commas = said.text.count(",")
    is_sequence = (said.has(kinds.HOW_TO) and commas > 1) or (": " in said.text and commas > 0)
    if not (is_sequence or said.has(kinds.IN_STEPS) or "`" in said.text) or len(said.terms) < 3:
        return None
    if said.has(reports.WISH) or len(said.message.text) > _TURN_OF_ONE_PROCEDURE:
        return None
    # Error messages say "to fix this, run ..." too.
    if not said.has(kinds.HOW_TO) and (said.has(statements.POINTS) or _quotes_a_program(said)):
        return None
    evidence = [said, *takewhile(lambda step: step.has(kinds.IN_STEPS) and not step.asks, following)]
    return worded(Kind.PROCEDURE, prose(step.text for step in evidence), evidence)


def _solved(said: Sentence, before: Sequence[Sentence], following: Sequence[Sentence]) -> Draft | None:
    """A problem that the person solved themselves, told with its cause."""
    if not (said.has(reports.CAUSE) or said.has(reports.BECAUSE)):
        return None
    fixes = (told for told in (said, *following[:2]) if told.affirms(reports.FIX) and len(told.terms) > 1)
    if (fix := next(fixes, None)) is None or not asserted(fix):
        return None
    # "Root cause: ..." leaves the symptom to the sentence before.
    cause = reports.CAUSE.find(said.words)
    symptom = [
        told
        for told in before[-1:]
        if cause and cause.first == 0 and told.line == said.line and asserted(told)
    ]
    evidence = list(dict.fromkeys([*symptom, said, fix]))
    return worded(Kind.TROUBLESHOOT, prose(told.text for told in evidence), evidence)


def _quotes_a_program(said: Sentence) -> bool:
    return bool(_PROGRAM_SPEAKS.search(said.message.text, 0, said.start))
