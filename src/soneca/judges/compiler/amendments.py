"""A person changing what they said before, in words that would make no item by themselves."""

import re
from collections.abc import Sequence
from dataclasses import replace

from soneca.judges.compiler.classifying import asserted, kind_of
from soneca.judges.compiler.corrections import NO_SUBJECT, mistake, renumbered
from soneca.judges.compiler.cues import replies, statements
from soneca.judges.compiler.drafting import authority_of
from soneca.judges.compiler.sentences import Sentence
from soneca.judges.compiler.statements import own_sentences, worded
from soneca.judges.findings import Draft
from soneca.judges.relation import tells_of_a_change
from soneca.model.item import Authority, Kind
from soneca.model.turn import Message

_SHORT_TURN = 300
_LONGEST_VALUE = 3  # words
_LONGEST_NOD = 60  # A longer answer may hold the claim that is being corrected.
_NAME = re.compile(r"(?: [A-ZÀ-Ú]\w+)+")


def amendment_in(sentences: Sequence[Sentence], own: Message, answer: Message | None) -> Draft | None:
    """As in "Staging runs on port 8080", then "sorry, it's 9090". `own` is the person's last turn."""
    slip = replies.SLIPPED.find(sentences[0].words) if len(sentences) == 1 else None
    if slip is None or sentences[0].asks or (answer and len(answer.text) > _LONGEST_NOD):
        return None
    claim = sentences[0].part(slip.end)
    while again := replies.SLIPPED.find(claim.words):
        claim = claim.part(again.end)
    opener = NO_SUBJECT.match(claim.text)
    value = claim.text[opener.end() if opener else 0 :].rstrip(".!")
    stated = [said for said in map(asserted, own_sentences(own)) if said and kind_of(said)]
    if len(stated) != 1 or len(value.split()) > _LONGEST_VALUE:
        return None
    [wrong] = stated
    text = renumbered(wrong.text, value)
    if not text and _NAME.fullmatch(f" {value}") and (opener or sentences[0].has(replies.MEANT)):
        names = _NAME.findall(wrong.text)
        text = wrong.text.replace(names[0], f" {value}") if len(names) == 1 else None
    if not text or text == wrong.text:
        return None
    amended = worded(kind_of(wrong) or Kind.FACT, text, [replace(claim, text=text)])
    return replace(amended, mistake=mistake(wrong, sentences[0]))


def changes_in(message: Message) -> list[Draft]:
    """Passing news of a change, such as "bumped the timeout to 60s". It counts only if it ends an item."""
    is_a_remark = len(message.text) <= _SHORT_TURN and "\n" not in message.text.strip()
    if not is_a_remark or authority_of(message) is not Authority.PERSON:
        return []
    passing = (
        statements.ORDER,
        statements.TROUBLE,
        statements.PROBING,
        statements.PASSING,
        statements.LEANS_BACK,
        statements.OPINION,
    )
    return [
        worded(Kind.FACT, said.text, [said])
        for said in filter(None, map(asserted, own_sentences(message)))
        if not any(map(said.has, passing))
        and (not said.has(statements.OPERATES) or said.has(statements.FOR_GOOD))
        and tells_of_a_change(said.text)
    ]
