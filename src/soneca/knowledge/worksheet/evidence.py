"""Checks that an answer's item rests on what it quotes, and decides on whose word it stands."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from soneca.host.locale import tr
from soneca.judges import outcomes
from soneca.judges.drafting import Sentence, attributed, authority_of, draft, sentences_of
from soneca.judges.exchanges import Label
from soneca.judges.findings import LONGEST_ITEM, MOST_SOURCES, Draft
from soneca.judges.relation import may_merge
from soneca.judges.signals import says
from soneca.language.cues import Phrases, Words
from soneca.language.models.encoder import Floats
from soneca.language.terms import language_of, share_of, terms
from soneca.language.text import on_one_line
from soneca.model.item import Authority, Item, Kind, Scope, Status
from soneca.model.turn import Action, Message, Origin, Role
from soneca.model.worksheet import Citation, Proposal

#: For each premise and claim, the chances of entailment, neutral and contradiction.
Entailment = Callable[[Sequence[tuple[str, str]]], Floats]

_LONGEST_QUOTE = 80  # words; the rest of a longer one is not compared
_LONGEST_READ_WHOLE = 500  # characters of a turn, whose other sentences may say what a quote is about
_MOST_KEYS, _MOST_FILES, _LONGEST_KEY = 5, 8, 40
# Shares of an item's terms.
_LEAST_SUPPORT = 0.4  # in the turns that it cites
_UNTRANSLATED = 0.9
_OWN_PART = 1 / 3  # in the person's words, for an agent's words to fill in the rest
_OF_A_HABIT = 0.6  # in the requests. No one of them entails a habit, so the model can only object.
_ONLY_ASKED = 0.7  # of a question's terms, in a fact that rests on it alone
_ENTAILED, _CONTRADICTED = 0.5, 0.5
_YES, _SURE_OF_A_YES = "Yes, go ahead.", 0.8  # An order to do something else scores up to 0.7.
_LANGUAGE_SAMPLE = 200  # characters of each prompt
_WORD = re.compile(r"[^\W_]+")
_EXACT = re.compile(r"\w*\d\w*|\w+(?:[./_:@]+\w+)+|(?<!\w)--?[a-z][\w-]*")  # amounts, paths and flags
_BEFORE_A_CHOICE = re.compile(r".*\? → ")  # a client's form gives "question → answer"
_WAYS = frozenset({Kind.PREFERENCE, Kind.PATTERN, Kind.PROCEDURE})
_LABELS = {
    **dict.fromkeys(_WAYS, Label.RULE),
    Kind.DECISION: Label.DECISION,
    Kind.TASK: Label.TASK,
    Kind.CORRECTION: Label.FIX_FACT,
    Kind.TROUBLESHOOT: Label.CAUSE,
}
#: Words with which a statement is reported. They add nothing to what the person said.
_REPORTING = frozenset(
    terms(
        """user team project prefers decided decision chose wants uses used use should must because
        usuário equipe time projeto prefere decidiu decidido decisão escolheu quer
        usa usar deve porque pois"""
    )
)
#: These are not index terms, so comparing terms would not show that they were left out.
_CONDITIONAL = Phrases(en=("if|could|would", "^ should|do|can we|i"), pt=("^ [e] se", "seria|será|fosse"))
_NEGATIVE = Phrases(en=("not|never|without|nor|avoid", "no longer"), pt=("não|nunca|jamais|sem|nem|evit*",))


class Fault(Exception):
    """Why one entry of a reply cannot be taken."""


@dataclass(frozen=True)
class Claim:
    """A text, with what it rests on."""

    kind: Kind
    text: str
    quotes: Sequence[Sentence]
    stored: Sequence[Item] = ()  # the items that it merges or cites
    inherited: Sequence[Sentence] = ()  # their evidence
    is_personal: bool = False

    @property
    def evidence(self) -> list[Sentence]:
        """The first of each session leads, so that a habit keeps all of them among its few sources."""
        every = [*self.quotes, *self.inherited]
        firsts = {said.message.session: said for said in reversed(every)}.values()
        return sorted(every, key=lambda said: said not in firsts)

    @property
    def is_a_habit(self) -> bool:
        sessions = {said.message.session for said in self.evidence if _is_a_persons(said)}
        return self.kind in _WAYS and len(sessions) > 1


@dataclass(frozen=True)
class Checker:
    """Checks claims against one sheet's session. It may run a model, so call it outside a transaction."""

    passages: Mapping[int, Message]
    actions: Sequence[Action] = ()
    entailment: Entailment | None = None

    def quoted(self, citations: Sequence[Citation]) -> list[Sentence]:
        return [said for citation in citations[:MOST_SOURCES] for said in _quoted(citation, self.passages)]

    def draft_of(self, proposal: Proposal, claim: Claim) -> Draft:
        """Raises `Fault` if the evidence does not bear on the text."""
        if not terms(claim.text) or len(claim.text) > LONGEST_ITEM:
            raise Fault(
                tr(
                    f"the text needs 1 to {LONGEST_ITEM} characters",
                    f"o texto precisa de 1 a {LONGEST_ITEM} caracteres",
                )
            )
        if not (evidence := claim.evidence):
            raise Fault(tr("it cites nothing", "não cita nada"))
        _require_support(claim, self.passages)
        is_vouched = self.is_vouched(claim)
        said = [each.message for each in evidence if _is_a_persons(each) or not is_vouched]
        by, authority = max(reversed(said), key=lambda turn: turn.at), Authority.PERSON
        if not is_vouched:
            # An outcome is looked for around the first turn cited, which must be the agent's report.
            evidence.sort(key=lambda each: each.message.role is not Role.ASSISTANT)
            authority = Authority.AGENT
        is_named = not (proposal.about and is_vouched) or (by.speaker or "") in claim.text
        text = claim.text if is_named else attributed(claim.text, by)
        made = draft(claim.kind, text, evidence, by=by, authority=authority)
        # A named speaker may be one of several, and so not the owner of this memory.
        is_theirs = proposal.scope == "user" or (not proposal.scope and proposal.about not in (None, "other"))
        is_theirs |= any(item.scope is Scope.USER for item in claim.stored)
        made = replace(
            made,
            origin=Origin.AGENT if by.origin is Origin.TYPED and not is_vouched else by.origin,
            scope=Scope.USER if is_theirs and is_vouched and not by.speaker else Scope.PROJECT,
            branch=None if claim.is_a_habit else made.branch,
            files=tuple(dict.fromkeys((*self._named(proposal.files), *made.files))),
            keys=tuple(on_one_line(key, _LONGEST_KEY) for key in proposal.keys[:_MOST_KEYS] if terms(key)),
            details={"read": True, "label": proposal.about or _label(claim, is_vouched).value},
        )
        grounded = outcomes.grounded(made, list(self.passages.values()), self.actions)
        if grounded.authority is not made.authority and not self._follows(claim, [_joined(evidence)]):
            grounded = replace(grounded, authority=made.authority)
        files = (*grounded.files, *(file for item in claim.stored for file in item.files))
        return replace(grounded, files=tuple(dict.fromkeys(files))[:_MOST_FILES])

    def is_vouched(self, claim: Claim) -> bool:
        """Whether the person said or accepted this. Any quote of theirs could be put under any claim."""
        own = [said for said in claim.evidence if _is_a_persons(said)]
        if not own or _is_only_asked(claim, own):
            return False
        held = [
            i.text for i in claim.stored if (i.authority, i.status) == (Authority.PERSON, Status.VALIDATED)
        ]
        if _restates(claim.text, own) or any(_says_the_same(claim.text, text) for text in held):
            return True
        theirs = _joined([said for said in _in_context(own) if _is_a_persons(said)])
        part = share_of(_claimed(claim.text), set(terms(" ".join((theirs, *held)))))
        premises = [_joined(own), theirs, *held, " ".join(held)]
        if accepted := self._accepted(claim.evidence):
            premises += [_joined(accepted), _joined([*accepted, *own])]
        # How to behave and who the person is may come only from them. Elsewhere an agent's words name things.
        if claim.kind not in _WAYS and not claim.is_personal and (accepted or part >= _OWN_PART):
            premises.append(" ".join((*held, _joined(claim.evidence))))
        if self._follows(claim, premises):
            return True
        if not claim.is_a_habit or part < _OF_A_HABIT or not _holds_the_exact(theirs, claim.text):
            return False
        if self.entailment is None:
            return _NEGATIVE.occurs(Words(claim.text)) == _NEGATIVE.occurs(Words(theirs))
        return bool(self.entailment([(_joined(own), claim.text)])[0][2] < _CONTRADICTED)

    def _follows(self, claim: Claim, premises: Sequence[str]) -> bool:
        """Whether one of the premises entails the text, and no amount, path or flag in it is new."""
        context = " ".join((*premises, _joined(_in_context(claim.evidence))))
        if not _holds_the_exact(context, claim.text):
            return False
        distinct = filter(None, dict.fromkeys(premises))
        if (entailment := self.entailment) is None:
            return any(_says_the_same(claim.text, premise) for premise in distinct)
        # With no speaker, "choir is on Tuesdays" entails "The user's choir is on Tuesdays" at 0.16, not 0.96.
        return any(entailment([(f"User: {said}", claim.text)])[0][0] >= _ENTAILED for said in distinct)

    def _accepted(self, evidence: Sequence[Sentence]) -> list[Sentence]:
        """The agent's quoted words to which the person's next turn, also quoted, says yes."""
        accepted, proposed = list[Sentence](), list[Sentence]()
        for turn in self.passages.values():
            quoted = [said for said in evidence if said.message.key == turn.key]
            if turn.role is Role.USER and proposed and any(map(self._says_yes, quoted)):
                accepted += proposed
            proposed = [] if turn.role is Role.USER else proposed + quoted
        return accepted

    def _says_yes(self, said: Sentence) -> bool:
        if not _is_a_persons(said) or _NEGATIVE.occurs(Words(said.text)):
            return False
        if says("assents", said.text) and not said.asks:
            return True
        return bool(self.entailment and self.entailment([(said.text, _YES)])[0][0] >= _SURE_OF_A_YES)

    def _named(self, files: Sequence[str]) -> list[str]:
        """Those that the session touched or spoke of."""
        touched = (path for action in self.actions for path in action.call.changed + action.call.read)
        seen = "\n".join((*touched, *(turn.text for turn in self.passages.values()))) if files else ""
        return [file for file in files if terms(file) and file in seen]


def _is_a_persons(said: Sentence) -> bool:
    """What leads up to a form's question is the agent's, and may be the very thing that was declined."""
    is_a_preamble = _BEFORE_A_CHOICE.match(said.message.text, said.end)
    return authority_of(said.message) is Authority.PERSON and not is_a_preamble


def _claimed(text: str) -> set[str]:
    return set(terms(text)) - _REPORTING or set(terms(text))


def _joined(sentences: Sequence[Sentence]) -> str:
    ordered = sorted(sentences, key=lambda said: (said.message.at, said.start))
    return " ".join(dict.fromkeys(attributed(said.text, said.message) for said in ordered))


def _in_context(quotes: Sequence[Sentence]) -> list[Sentence]:
    """Each quote of a short turn, with the rest of that turn's own prose."""
    return [
        each
        for said in quotes
        for each in (sentences_of(said.message) if len(said.message.text) <= _LONGEST_READ_WHOLE else [said])
    ]


def _holds_the_exact(premise: str, text: str) -> bool:
    """The entailment model reads past a changed number or an added path."""
    words = set(_WORD.findall(premise.casefold()))
    return all(words.issuperset(_WORD.findall(exact)) for exact in _EXACT.findall(text.casefold()))


def _is_only_asked(claim: Claim, own: Sequence[Sentence]) -> bool:
    """A question may be an order, or tell something in passing. What it asks is no fact."""
    is_question = len(own) == len(claim.evidence) and all(said.asks for said in own)
    asked = {term for said in own for term in said.terms}
    return claim.kind is Kind.FACT and is_question and share_of(asked, set(terms(claim.text))) >= _ONLY_ASKED


def _label(claim: Claim, is_vouched: bool) -> Label:
    if claim.is_a_habit:
        return Label.ASK
    if claim.kind is Kind.DECISION and is_vouched and not all(map(_is_a_persons, claim.evidence)):
        return Label.ACCEPTED
    return _LABELS.get(claim.kind, Label.FACT if is_vouched else Label.FINDING)


def _quoted(citation: Citation, passages: Mapping[int, Message]) -> list[Sentence]:
    """Whole sentences, so that a quote cannot leave a "not" behind. Case, spacing and markup may differ."""
    number = citation.passage
    if number not in passages:
        raise Fault(tr(f"there is no passage {number}", f"não existe o trecho {number}"))
    message, words = passages[number], _WORD.findall(citation.quote)[:_LONGEST_QUOTE]
    pattern = r"(?<![^\W_])" + r"[\W_]+".join(map(re.escape, words)) + r"(?![^\W_])"
    places = [found.span() for found in re.finditer(pattern, message.text, re.IGNORECASE)] if words else []
    if not places:
        raise Fault(
            tr(f"passage {number} does not hold its quote", f"o trecho {number} não contém a citação")
        )
    sentences = sentences_of(message)
    for start, end in places:
        is_pasted = any(first <= start and end <= last for first, last in message.pasted)
        if not is_pasted and (
            around := [said for said in sentences if said.start < end and start < said.end]
        ):
            return around
    raise Fault(
        tr(
            f"its quote from passage {number} is code or pasted text, not the speaker's words",
            f"a citação do trecho {number} é código ou texto colado, não a fala de alguém",
        )
    )


def _require_support(claim: Claim, passages: Mapping[int, Message]) -> None:
    messages = {said.message.key: said.message for said in claim.evidence}.values()
    texts = [*(f"{turn.speaker or ''} {turn.text}" for turn in messages), *(i.text for i in claim.stored)]
    share = share_of(_claimed(claim.text), {term for text in texts for term in terms(text)})
    spoken = {language_of(text) for text in (*texts, _joined(claim.evidence))}
    # An agent often answers in English a person who writes Portuguese. Their language will do too.
    prompts = [turn.text[:_LANGUAGE_SAMPLE] for turn in passages.values() if turn.role is Role.USER]
    if prompts and language_of(" ".join(prompts)) == "pt":
        spoken.add("pt")
    if language_of(claim.text) not in spoken and share < _UNTRANSLATED:
        raise Fault(tr("it is not in the language of its passage", "não está na língua do trecho citado"))
    if share < _LEAST_SUPPORT:
        raise Fault(tr("the passages that it cites do not say that", "os trechos citados não dizem isso"))


def _restates(text: str, own: Sequence[Sentence]) -> bool:
    """Whether the text is the person's own statement, as far as its terms can tell."""
    bare = text.removeprefix(f"{own[0].message.speaker}: ")
    return not any(said.asks for said in own) and _says_the_same(bare, " ".join(said.text for said in own))


def _says_the_same(text: str, said: str) -> bool:
    return (
        "?" not in said
        and not _CONDITIONAL.occurs(Words(said))
        and set(terms(text)) ^ set(terms(said)) <= _REPORTING
        and _NEGATIVE.occurs(Words(text)) == _NEGATIVE.occurs(Words(said))
        and may_merge(said, text)
    )
