"""A person turning a proposal down for something else, in a word or two: "No, use bcrypt"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from soneca.judges.compiler.corrections import mistake
from soneca.judges.compiler.cues import replies, statements
from soneca.judges.compiler.options import bare
from soneca.judges.compiler.sentences import Sentence, sentences_of
from soneca.judges.compiler.statements import worded
from soneca.judges.findings import Draft
from soneca.language.entities import entities_in
from soneca.model.item import Kind
from soneca.model.turn import Message

_LONGEST_CHOICE = 2  # words
# One word that is the whole name: the "spaces" of "use spaces for", and not the "option" of "with option A".
_AFTER_USE = re.compile(
    r"(?i)\b(?:use|using|with|usar|usando|com) ([\w.+#@/`-]*[\w+#`])"
    r"(?=[.,;:!?]*$|[.,;:] | (?:for|as|to|in|since|because|para|pra|como|em|n[oa]s?|porque|pois)\b)"
)


def refusal_in(sentences: Sequence[Sentence], answer: Message) -> Draft | None:
    """The proposal with the person's choice in it, since the choice alone does not say what it is for."""
    if not sentences or (choice := _choice(sentences[0])) is None:
        return None
    refused = None
    for said in reversed(sentences_of(answer)):
        opener = replies.PROPOSES.find(said.words) or replies.ANNOUNCES.find(said.words)
        what = bare(said.part(opener.end)) if opener else said
        if choice.terms <= what.terms or what.asks or said.has(replies.SIGNS_OFF):
            continue
        is_proposed = opener is not None and not what.has(replies.ERRAND)
        if rival := _rival(choice, what.text, is_proposed=is_proposed):
            text = what.text[: rival[0]] + choice.text + _purpose(replace(what, text=what.text[rival[1] :]))
            return _correction(text, said, sentences[0])
        if is_proposed and len(what.terms) > 1:
            refused = refused or said
    # With no place for the choice, it stands beside the proposal that it overturns.
    order = sentences[0].without(statements.FILLER).without(replies.DENIES)
    return _correction(order.text, refused, sentences[0]) if refused else None


def _correction(text: str, proposal: Sentence, refusal: Sentence) -> Draft:
    return replace(worded(Kind.CORRECTION, text, [refusal]), mistake=mistake(proposal, refusal))


def _purpose(rest: Sentence) -> str:
    reason = replies.ARGUES.find(rest.words)
    return rest.text[: reason.start if reason else None].rstrip()


def _choice(sentence: Sentence) -> Sentence | None:
    said = sentence.without(statements.FILLER)
    denial = replies.DENIES.find(said.words)
    if denial is None or said.asks or said.has(statements.FLEETING) or said.has(statements.UNSURE):
        return None
    said = said.part(denial.end)
    surely = replies.PICKS.find(said.words)
    if (verb := surely or replies.MAY_PICK.find(said.words)) is None:
        return None
    said = said.part(verb.end)
    end = replies.ENDS_A_CHOICE.find(said.words)
    choice = said.part(0, end.start if end else len(said.text.rstrip(".!")))
    is_named = choice.terms and not choice.has(replies.POINTS_AT_ONE) and (surely or _sorts_of(choice))
    return choice if is_named and len(choice.text.split()) <= _LONGEST_CHOICE else None


def _sorts_of(choice: Sentence) -> set[tuple[str, ...]]:
    return {sort for entity in entities_in(choice.text) for sort in entity.categories}


def _rival(choice: Sentence, text: str, *, is_proposed: bool) -> tuple[int, int] | None:
    """Where the text names another thing of the choice's kind, or else what it proposes to use."""
    sorts = _sorts_of(choice)
    for entity in entities_in(text):
        if sorts.intersection(entity.categories):
            return entity.start, entity.end
    used = _AFTER_USE.search(text) if is_proposed else None
    return used.span(1) if used else None
