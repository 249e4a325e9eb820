"""Checks a model's answer to a worksheet, and applies it. It never outranks the sources that it quotes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from soneca.host.locale import tr
from soneca.judges.drafting import Sentence, authority_of, draft, sentences_of
from soneca.judges.findings import LONGEST_ITEM, MOST_SOURCES, Draft
from soneca.judges.relation import may_merge
from soneca.knowledge import changes, pipeline, reconciling
from soneca.knowledge.worksheet import sheets
from soneca.knowledge.worksheet.sheets import ReadMarks
from soneca.language.cues import Phrases, Words
from soneca.language.terms import language_of, share_of, terms
from soneca.model.errors import BadInput, NotFound
from soneca.model.event import Cited
from soneca.model.item import EPISODIC, Authority, Item, Kind, Status
from soneca.model.turn import Message, Origin, Role
from soneca.model.worksheet import Citation, Marked, Proposal, Ruling
from soneca.store import items, log
from soneca.store.access import Access
from soneca.store.transaction import Tx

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
#: These are not index terms, so comparing terms would not show that they were left out.
_CONDITIONAL = Phrases(en=("if|could|would", "^ should|do|can we|i"), pt=("^ [e] se", "seria|será|fosse"))
_NEGATIVE = Phrases(en=("not|never|without|nor|avoid", "no longer"), pt=("não|nunca|jamais|sem|nem|evit*",))


@dataclass(frozen=True)
class SheetAnswer:
    items: list[Proposal]
    verdicts: list[Ruling] = field(default_factory=list)


class Fault(Exception):
    """Why one entry of a reply cannot be taken."""


def schema() -> dict[str, Any]:
    """The reply's JSON Schema, without references, which some servers cannot follow."""
    whole = msgspec.json.schema(SheetAnswer)

    def inline(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return inline(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if isinstance(node, dict):
            return {key: inline(inner) for key, inner in node.items() if key not in ("title", "default")}
        return [inline(inner) for inner in node] if isinstance(node, list) else node

    flat: dict[str, Any] = inline(whole)
    return flat


def _parse(reply: str | Mapping[str, Any]) -> SheetAnswer:
    """Text may have the model's thinking, a code fence or a pleasantry around its JSON."""
    try:
        if isinstance(reply, str):
            text = _THINKING.sub("", reply)
            reply = json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{"), 0))[0]
        parsed = msgspec.convert(reply, SheetAnswer, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _refusal(
            [tr(f"it is not the JSON asked for ({error})", f"não é o JSON pedido ({error})")]
        ) from error
    if len(parsed.items) + len(parsed.verdicts) > _MOST_ENTRIES:
        raise _refusal([tr(f"it has over {_MOST_ENTRIES} entries", f"tem mais de {_MOST_ENTRIES} entradas")])
    return parsed


def _refusal(faults: Sequence[str]) -> BadInput:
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
    share = share_of(claimed, held)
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
    theirs = " ".join(said.text for said in own)
    if any(said.asks for said in own) or _CONDITIONAL.occurs(Words(theirs)):
        return False
    names = {term for said in own for term in terms(said.message.speaker or "")}
    return (
        set(terms(text)) ^ set(terms(theirs)) <= _REPORTING | names
        and _NEGATIVE.occurs(Words(text)) == _NEGATIVE.occurs(Words(theirs))
        and may_merge(theirs, text.removeprefix(f"{own[0].message.speaker}: "))
    )


_REWORDING = 0.6  # of the shorter text's terms


def hand_in(
    access: Access, sheet: str, reply: str | Mapping[str, Any], *, may_retire: bool, lenient: bool = False
) -> Marked:
    """All of the reply or none; or, if `lenient`, its sound entries, with the others in the notice."""
    parsed = _parse(reply)
    access = replace(access, origin=Origin.AGENT)
    with access.write() as tx:
        messages = sheets.turns_of(tx, sheet)
        passages = sheets.readable(tx, messages)
        drafts, rulings, faults = [], [], []
        for number, proposal in enumerate(parsed.items, 1):
            try:
                draft = draft_of(proposal, passages)
                drafts.append((draft, proposal.replaces and _item(tx, proposal.replaces).id))
            except Fault as fault:
                faults.append(f"item {number}: {fault}")
        for number, ruling in enumerate(parsed.verdicts, 1):
            try:
                _check(tx, ruling, may_retire)
                rulings.append(ruling)
            except Fault as fault:
                faults.append(f"{tr('verdict', 'veredito')} {number}: {fault}")
        if faults and not (lenient and (drafts or rulings)):
            raise _refusal(faults)
        marking = _Marking(access, tx, may_retire)
        for ruling in rulings:
            marking.judge(ruling)
        for draft, replaces in sorted(drafts, key=lambda entry: entry[0].at):
            marking.admit(draft, replaces)
        sheets.shelve(tx, messages, ReadMarks.READ)
    return Marked(
        added=tuple(marking.added),
        retired=tuple(marking.retired),
        already_known=len(drafts) - len(marking.added),
        settled=marking.settled,
        notice="; ".join(faults),
    )


class _Marking:
    def __init__(self, access: Access, tx: Tx, may_retire: bool) -> None:
        self.added: list[str] = []
        self.retired: list[str] = []
        self.settled = 0
        self._access = access
        self._tx = tx
        self._may_retire = may_retire

    def admit(self, draft: Draft, replaces: str | None) -> None:
        if _rewords_an_item(self._tx, draft):
            return
        for new in pipeline.store_findings(self._access, [draft], self._access.agent):
            self.added.append(new.id)
            old = items.get(self._tx, replaces) if replaces else None
            if old and Status.DEPRECATED not in (old.status, new.status):
                reason = tr(
                    f"{self._access.agent} read it as a change", f"{self._access.agent} leu como uma mudança"
                )
                if old.valid_from > new.valid_from or not self._replace(old, new, reason):
                    changes.link_conflict(self._tx, items.get(self._tx, new.id), old, reason)

    def judge(self, ruling: Ruling) -> None:
        older, newer = items.get(self._tx, ruling.older), items.get(self._tx, ruling.newer)
        if newer.id not in older.conflicts or Status.DEPRECATED in (older.status, newer.status):
            return  # An earlier verdict of this reply has settled it.
        reason = f"{self._access.agent}: {' '.join(ruling.reason.split())[:LONGEST_ITEM] or ruling.verdict}"
        sheets.shelve_conflict(self._tx, older, newer, ReadMarks.READ)
        if ruling.verdict == "replaces":
            self.settled += self._replace(older, newer, reason)
        elif ruling.verdict == "same":
            # The newer wording stays if it can, so that a changed value is not lost to a wrong verdict.
            gone, kept = (older, newer) if newer.authority.rank >= older.authority.rank else (newer, older)
            if self._replace(gone, kept, reason):
                self.settled += 1
                if spans := tuple(span for span in gone.spans if span not in kept.spans):
                    log.append(self._tx, Cited(spans), subject=kept.id)
        elif ruling.verdict == "independent":
            self._keep_both(older, newer, reason)

    def _replace(self, old: Item, new: Item, reason: str) -> bool:
        """Whether `old` was retired. A model's verdict never reaches across scopes."""
        out_of_reach = reconciling.may_retire(self._tx, new, old) is reconciling.Retirement.OUT_OF_REACH
        if out_of_reach or not self._may_retire or old.scope is not new.scope:
            return False
        reconciling.retire_or_dispute(self._tx, old, new, reason)
        if retired := items.get(self._tx, old.id).status is Status.DEPRECATED:
            self.retired.append(old.id)
        return retired

    def _keep_both(self, one: Item, other: Item, reason: str) -> None:
        changes.clear_conflict(self._tx, one, other, reason)
        self.settled += 1
        for item in items.by_ids(self._tx, (one.id, other.id)).values():
            if item.status is Status.DISPUTED and item.authority is Authority.AGENT and not item.conflicts:
                changes.change(self._tx, item.id, reason, status=Status.PROPOSED)


def _item(tx: Tx, id: str) -> Item:
    try:
        item = items.get(tx, id)
        if item.id == id and sheets.may_be_shown(item):
            return item
    except NotFound:
        pass
    raise Fault(tr(f"{id!r:.20} is not a known item", f"{id!r:.20} não é um item conhecido"))


def _check(tx: Tx, ruling: Ruling, may_retire: bool) -> None:
    if not may_retire:
        raise Fault(tr("this agent may only propose items", "este agente só pode propor itens"))
    older, newer = _item(tx, ruling.older), _item(tx, ruling.newer)
    if newer.id not in older.conflicts:
        raise Fault(tr("those two are not in conflict", "esses dois não estão em conflito"))
    if older.valid_from > newer.valid_from and ruling.verdict in ("replaces", "same"):
        raise Fault(tr(f"{older.id} is the newer of the two", f"{older.id} é o mais novo dos dois"))


def _rewords_an_item(tx: Tx, draft: Draft) -> bool:
    """Retired items count too, or a model could bring back what the person took back."""
    said = set(terms(draft.text))
    for item in items.citing(tx, (span.turn for span in draft.spans)):
        if item.kind in EPISODIC or not any(
            mine.overlaps(theirs) for mine in draft.spans for theirs in item.spans
        ):
            continue
        held = set(terms(item.text))
        if len(said & held) >= _REWORDING * min(len(said), len(held)):
            return True
    return False
