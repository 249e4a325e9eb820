"""Takes a model's answer to a worksheet: parses it, checks each entry, and has the sound ones stored."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import msgspec

from soneca.host.locale import tr
from soneca.judges.drafting import Sentence, authority_of
from soneca.knowledge import understanding
from soneca.knowledge.worksheet import closing_pass, material, sheets
from soneca.knowledge.worksheet.evidence import Checker, Claim, Fault
from soneca.knowledge.worksheet.marking import CheckedItem, CheckedReview, Marking, shown_item
from soneca.model.errors import BadInput
from soneca.model.item import Authority, Kind
from soneca.model.turn import Origin
from soneca.model.worksheet import Citation, Marked, Proposal, Review, Ruling, SessionSummary
from soneca.store import turns
from soneca.store.access import Access

_MOST_ENTRIES = 200
_MOST_NAMED = 20  # ids in one list
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_T = TypeVar("_T")


@dataclass(frozen=True)
class _Answer:
    items: list[Proposal]
    reviews: list[Review]
    verdicts: list[Ruling]
    requests: list[Citation]
    summary: SessionSummary | None


def schema() -> dict[str, Any]:
    """The answer's JSON Schema in strict form: no references, every object closed, every field required."""
    whole = msgspec.json.schema(_Answer)

    def strict(node: Any) -> Any:
        if not isinstance(node, dict):
            return [strict(inner) for inner in node] if isinstance(node, list) else node
        if "$ref" in node:
            return strict(whole["$defs"][node["$ref"].rpartition("/")[2]])
        if "properties" in node:
            fields = {name: strict(inner) for name, inner in node["properties"].items()}
            return {
                "type": "object",
                "properties": fields,
                "required": [*fields],
                "additionalProperties": False,
            }
        kept = {key: strict(inner) for key, inner in node.items() if key not in ("title", "default")}
        return {"type": "string", **kept} if "enum" in kept else kept

    flat: dict[str, Any] = strict(whole)
    return flat


def hand_in(access: Access, sheet: str, reply: str | Mapping[str, Any], *, may_retire: bool) -> Marked:
    """Store the sound entries, and name the others in the notice. If none is sound, raise and store nothing.

    Call it outside any transaction, since it may run the entailment model.
    """
    entries = _Entries(_parse(reply))
    access = replace(access, origin=Origin.AGENT)
    with access.read() as tx:
        messages = sheets.turns_of(tx, sheet)
        actions = turns.actions(tx, messages[-1].session) if messages else []
        checker = Checker(material.readable(tx, messages), actions)
        requests = {} if messages else closing_pass.requests(tx)
    if (entries.given["items"] or entries.given["reviews"]) and (judges := understanding.load_judges(access)):
        checker = replace(checker, entailment=judges.entailment)
    new = entries.each("items", Proposal, lambda entry: _checked_item(access, checker, requests, entry))
    reviews = entries.each("reviews", Review, lambda entry: _checked_review(access, checker, entry))
    rulings = entries.each("verdicts", Ruling, lambda entry: entry)
    asked = entries.each("requests", Citation, lambda entry: _request(checker, entry))
    summaries = entries.each("summary", SessionSummary, lambda entry: entry)
    with access.write() as tx:
        marking = Marking(access, tx, sheet, may_retire=may_retire, is_thorough=bool(summaries))
        # Verdicts first, since a draft that is dropped or merged can no longer be judged.
        taken = entries.apply(rulings, marking.judge) + entries.apply(reviews, marking.review)
        taken += entries.apply(sorted(new, key=lambda entry: entry[1].draft.at), marking.admit)
        if entries.faults and not (taken or summaries or asked):
            raise _refusal(entries.faults)
        if messages and (summaries or asked):
            closing_pass.await_closing(tx, messages[-1].session, (said.span for _, said in asked))
        for _, summary in summaries:
            marking.summarise(summary)
        if sheet == sheets.ONLY_CONFLICTS and may_retire and not rulings:  # Or it would come back for ever.
            for pair in sheets.open_conflicts(tx):
                sheets.shelve_conflict(tx, *pair)
        sheets.put_aside(tx, sheet)
    return replace(marking.done, notice="; ".join(entries.faults))


def _parse(reply: str | Mapping[str, Any]) -> dict[str, list[Any]]:
    """The entries of each part. Text may have thinking, a code fence or a pleasantry around its JSON."""
    try:
        if isinstance(reply, str):
            text = _THINKING.sub("", reply)
            reply = json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{"), 0))[0]
        whole = msgspec.convert(reply, dict[str, Any])
        if whole.keys().isdisjoint(_Answer.__annotations__):
            raise ValueError("`items`")
        whole = {**whole, "summary": [whole["summary"]] if whole.get("summary") else []}
        parts = {name: msgspec.convert(whole.get(name) or [], list) for name in _Answer.__annotations__}
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise _refusal([_malformed(error)]) from error
    if sum(map(len, parts.values())) > _MOST_ENTRIES:
        raise _refusal([tr(f"it has over {_MOST_ENTRIES} entries", f"tem mais de {_MOST_ENTRIES} entradas")])
    return parts


def _malformed(error: Exception) -> str:
    return tr(f"it is not the JSON asked for ({error})", f"não é o JSON pedido ({error})")


def _refusal(faults: Iterable[str]) -> BadInput:
    listed = "; ".join(faults)
    return BadInput(
        cause=tr(f"The answer was refused: {listed}.", f"A resposta foi recusada: {listed}."),
        remedy=tr(
            "Nothing was changed. Correct or drop that, and send the answer again.",
            "Nada foi alterado. Corrija ou retire isso e envie a resposta de novo.",
        ),
    )


class _Entries:
    """An answer's entries, taken one by one, and the fault of each that was refused."""

    def __init__(self, given: dict[str, list[Any]]) -> None:
        self.given = given
        self.faults: list[str] = []

    def each(self, part: str, shape: type[Any], check: Callable[[Any], _T]) -> list[tuple[str, _T]]:
        """The entries that pass, each with its name, such as "item 2"."""
        passed = []
        for number, entry in enumerate(self.given[part], 1):
            name = f"{part.removesuffix('s')} {number}"
            try:
                passed.append((name, check(msgspec.convert(_tidied(entry), shape, strict=False))))
            except msgspec.ValidationError as error:
                self.faults.append(f"{name}: {_malformed(error)}")
            except Fault as fault:
                self.faults.append(f"{name}: {fault}")
        return passed

    def apply(self, passed: list[tuple[str, _T]], store: Callable[[_T], None]) -> int:
        """Returns how many were taken. `store` raises its fault before it writes anything."""
        before = len(self.faults)
        for name, entry in passed:
            try:
                store(entry)
            except Fault as fault:
                self.faults.append(f"{name}: {fault}")
        return len(passed) - (len(self.faults) - before)


def _tidied(entry: Any) -> Any:
    """A null is a field left out, and one text may stand for a list of one."""
    if not isinstance(entry, dict):
        return entry
    given = {name: value for name, value in entry.items() if value is not None}
    lists = {name: given[name] for name in ("replaces", "merges", "left") if isinstance(given.get(name), str)}
    return {"evidence": [], **given, **{name: [one] if one else [] for name, one in lists.items()}}


def _checked_item(
    access: Access, checker: Checker, requests: Mapping[str, Sentence], proposal: Proposal
) -> CheckedItem:
    named = [*proposal.cites[:_MOST_NAMED], *proposal.merges[:_MOST_NAMED]]
    quotes = [*checker.quoted(proposal.evidence), *(requests[id] for id in named if id in requests)]
    with access.read() as tx:
        stored = [shown_item(tx, id) for id in named if id not in requests]
        inherited = closing_pass.sentences_at(tx, [span for item in stored for span in item.spans])
    text = " ".join(proposal.text.split())
    claim = Claim(Kind(proposal.kind), text, quotes, stored, inherited, is_personal=bool(proposal.about))
    merges = [item.id for item in stored if item.id in proposal.merges]
    return CheckedItem(checker.draft_of(proposal, claim), merges, proposal.replaces[:_MOST_NAMED])


def _checked_review(access: Access, checker: Checker, review: Review) -> CheckedReview:
    quotes = checker.quoted(review.evidence) if review.action in ("confirm", "done") else []
    if review.action == "confirm":
        with access.read() as tx:
            item = shown_item(tx, review.item)
            own = closing_pass.sentences_at(tx, item.spans)
        # The request that led to an agent's claim is among its spans, and does not vouch for it.
        claimed = [said for said in own if authority_of(said.message) is not Authority.PERSON]
        if not checker.is_vouched(Claim(item.kind, item.text, quotes, inherited=claimed)):
            raise Fault(tr("the person's words do not confirm it", "a fala da pessoa não o confirma"))
    return CheckedReview(review, quotes)


def _request(checker: Checker, citation: Citation) -> Sentence:
    first, *_, last = checker.quoted([citation]) * 2
    if authority_of(first.message) is not Authority.PERSON:
        raise Fault(tr("the person did not say that", "não foi a pessoa que disse isso"))
    return replace(first, end=last.end)
