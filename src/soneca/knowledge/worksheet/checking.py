"""What a model's answer has to pass: its shape, quotes that were really said, and whose word it is."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from soneca.host.locale import tr
from soneca.knowledge.compiler.cues import statements
from soneca.knowledge.compiler.drafting import authority_of, draft
from soneca.knowledge.compiler.sentences import Sentence, sentences_of, terms_of
from soneca.knowledge.findings import LONGEST_ITEM, MOST_SOURCES, Draft
from soneca.knowledge.relation import Relation, relate
from soneca.language.cues import Phrases, Words
from soneca.language.terms import language_of, terms
from soneca.model.errors import BadInput
from soneca.model.item import Authority, Kind
from soneca.model.turn import Message, Origin, Role
from soneca.model.worksheet import Citation, Proposal, Ruling

_MOST_ENTRIES = 40
_LONGEST_QUOTE = 80  # words; the rest of a longer one is not compared
_LEAST_SUPPORT = 0.4  # of an item's terms, in the turns that it cites
_UNTRANSLATED = 0.9
_LANGUAGE_SAMPLE = 200  # characters of each prompt
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
#: Words with which a statement is reported. They add nothing to what the person said.
_REPORTING = frozenset(
    terms(
        """user team project prefers decided decision chose wants uses used use should must because
        usuário equipe time projeto prefere decidiu decidido decisão escolheu quer
        usa usar deve porque pois"""
    )
)
_NEGATIVE = Phrases(en=("not|never|without|nor|avoid", "no longer"), pt=("não|nunca|jamais|sem|nem|evit*",))


@dataclass(frozen=True)
class Reply:
    items: list[Proposal]
    verdicts: list[Ruling] = field(default_factory=list)


class Fault(Exception):
    """Why one entry of a reply cannot be taken."""


def schema() -> dict[str, Any]:
    """The reply's JSON Schema, without references, which some servers cannot follow."""
    whole = msgspec.json.schema(Reply)

    def inline(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return inline(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if isinstance(node, dict):
            return {key: inline(inner) for key, inner in node.items() if key not in ("title", "default")}
        return [inline(inner) for inner in node] if isinstance(node, list) else node

    flat: dict[str, Any] = inline(whole)
    return flat


def parse(reply: str | Mapping[str, Any]) -> Reply:
    """Text may have the model's thinking, a code fence or a pleasantry around its JSON."""
    try:
        if isinstance(reply, str):
            text = _THINKING.sub("", reply)
            reply = json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{"), 0))[0]
        parsed = msgspec.convert(reply, Reply, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise refusal(
            [tr(f"it is not the JSON asked for ({error})", f"não é o JSON pedido ({error})")]
        ) from error
    if len(parsed.items) + len(parsed.verdicts) > _MOST_ENTRIES:
        raise refusal([tr(f"it has over {_MOST_ENTRIES} entries", f"tem mais de {_MOST_ENTRIES} entradas")])
    return parsed


def refusal(faults: Sequence[str]) -> BadInput:
    listed = "; ".join(faults)
    return BadInput(
        cause=tr(f"The answer was refused: {listed}.", f"A resposta foi recusada: {listed}."),
        remedy=tr(
            "Nothing was changed. Correct or drop that, and send the whole answer again.",
            "Nada foi alterado. Corrija ou retire isso e envie a resposta inteira de novo.",
        ),
    )


def draft_of(proposal: Proposal, passages: Mapping[int, Message]) -> Draft:
    text = " ".join(proposal.text.split())
    if not terms(text) or len(text) > LONGEST_ITEM:
        raise Fault(
            tr(
                f"the text needs 1 to {LONGEST_ITEM} characters",
                f"o texto precisa de 1 a {LONGEST_ITEM} caracteres",
            )
        )
    if not proposal.evidence:
        raise Fault(tr("it cites nothing", "não cita nada"))
    evidence = [said for citation in proposal.evidence[:MOST_SOURCES] for said in _quoted(citation, passages)]
    _require_support(text, evidence, passages)
    own = [said for said in evidence if authority_of(said.message) is Authority.PERSON]
    if own and _restates(text, own):
        return draft(Kind(proposal.kind), text, evidence, by=own[-1].message)
    last = max((said.message for said in evidence), key=lambda message: message.at)
    made = draft(Kind(proposal.kind), text, evidence, by=last, authority=Authority.AGENT)
    return replace(made, origin=Origin.AGENT) if made.origin is Origin.TYPED else made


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


def _require_support(text: str, evidence: Sequence[Sentence], passages: Mapping[int, Message]) -> None:
    messages = {said.message.key: said.message for said in evidence}.values()
    claimed = set(terms(text)) - _REPORTING or set(terms(text))
    held = {term for message in messages for term in terms(f"{message.speaker or ''} {message.text}")}
    share = len(claimed & held) / len(claimed)
    spoken = {language_of(each.text) for each in messages} | {language_of(" ".join(s.text for s in evidence))}
    # An agent often answers in English a person who writes Portuguese. Their language will do too.
    prompts = [turn.text[:_LANGUAGE_SAMPLE] for turn in passages.values() if turn.role is Role.USER]
    if prompts and language_of(" ".join(prompts)) == "pt":
        spoken.add("pt")
    if language_of(text) not in spoken and share < _UNTRANSLATED:
        raise Fault(tr("it is not in the language of its passage", "não está na língua do trecho citado"))
    if share < _LEAST_SUPPORT:
        raise Fault(tr("the passages that it cites do not say that", "os trechos citados não dizem isso"))


def _restates(text: str, own: Sequence[Sentence]) -> bool:
    """Whether the text is the person's own statement. Any quote of theirs could be put under any claim."""
    if any(said.asks or said.has(statements.QUESTION) or said.has(statements.UNSURE) for said in own):
        return False
    theirs = " ".join(said.text for said in own)
    names = {term for said in own for term in terms(said.message.speaker or "")}
    return (
        set(terms(text)) <= terms_of(own) | _REPORTING | names
        and _NEGATIVE.occurs(Words(text)) == _NEGATIVE.occurs(Words(theirs))
        and relate(theirs, text).relation is Relation.SAME
    )
