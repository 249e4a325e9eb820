"""The graph behind an item: who asserted what, on which evidence, about which entities.

Sessions, turns, messages and items have tables of their own, and take part by their id or key.
"""

from collections.abc import Iterator
from typing import Any

from soneca.judges.findings import Draft, Mistake
from soneca.language.entities import entities_in
from soneca.language.terms import fold
from soneca.model.event import Linked
from soneca.model.graph import Edge, Link, Node, NodeType
from soneca.model.item import Item, Kind, Span
from soneca.model.turn import key_of
from soneca.store import log
from soneca.store.transaction import Tx

_CLAIM_TYPES = {Kind.DECISION: NodeType.DECISION, Kind.TASK: NodeType.TASK}
_MOST_ENTITIES = 12

Piece = Node | Link


def claim_id(draft: Draft) -> str:
    """The same finding has the same id, however often a session is compiled."""
    return "claim:" + key_of(
        draft.text, *(map(_span_id, draft.spans) if draft.spans else [draft.at.isoformat()])
    )


def entity_id(name: str) -> str:
    return "entity:" + key_of(fold(name))


def record(tx: Tx, item: Item, draft: Draft) -> None:
    claim = claim_id(draft)
    pieces: list[Piece] = [
        Node(
            claim,
            _CLAIM_TYPES.get(draft.kind, NodeType.CLAIM),
            draft.text,
            {"authority": draft.authority.value},
        ),
        Link(item.id, Edge.DERIVED_FROM, claim),
        Node(f"scope:{item.scope}", NodeType.SCOPE, item.scope.value),
        Link(item.id, Edge.APPLIES_TO, f"scope:{item.scope}"),
        *_support(claim, draft.spans),
        *_entities(item, draft),
    ]
    for document in draft.documents:
        evidence = Node(f"evidence:{key_of(document)}", NodeType.EVIDENCE, document)
        pieces += [evidence, Link(claim, Edge.SUPPORTED_BY, evidence.id)]
    resolution = claim
    if draft.outcome:
        outcome = Node(f"outcome:{key_of(claim)}", NodeType.OUTCOME, draft.outcome, {"worked": True})
        pieces += [
            outcome,
            Link(claim, Edge.RESOLVED_BY, outcome.id),
            Link(item.id, Edge.DERIVED_FROM, outcome.id),
        ]
        resolution = outcome.id
    if draft.mistake:
        pieces += _mistake(tx, claim, resolution, draft.mistake)
    _append(tx, item, pieces)


def evaluate(tx: Tx, item: Item, label: str, reason: str, **details: Any) -> None:
    """Record a judgement of an item: "correct" or "incorrect"."""
    _append(tx, item, list(_evaluation(tx, item.id, label, reason, details)))


def conclude(tx: Tx, item: Item, outcome: str, *, worked: bool, spans: tuple[Span, ...] = ()) -> None:
    """Record the result that settled an item, such as the report that closed a task."""
    node = Node(f"outcome:{key_of(item.id, outcome)}", NodeType.OUTCOME, outcome, {"worked": worked})
    _append(tx, item, [node, Link(item.id, Edge.RESOLVED_BY, node.id), *_support(node.id, spans)])


def resolve(tx: Tx, task: Item, decision: Item) -> None:
    _append(tx, task, [Link(task.id, Edge.RESOLVED_BY, decision.id)])


def _support(claim: str, spans: tuple[Span, ...]) -> Iterator[Piece]:
    for span in spans:
        yield Node(
            _span_id(span), NodeType.SPAN, "", {"turn": span.turn, "start": span.start, "end": span.end}
        )
        yield Link(claim, Edge.SUPPORTED_BY, _span_id(span))
        yield Link(span.turn, Edge.ASSERTS, claim)


def _entities(item: Item, draft: Draft) -> Iterator[Piece]:
    named = {entity.name: (entity.type.value, entity.aliases) for entity in entities_in(draft.text)}
    files: dict[str, tuple[str, tuple[str, ...]]] = dict.fromkeys(draft.files, ("file", ()))
    for name, (type, aliases) in list((files | named).items())[:_MOST_ENTITIES]:
        yield Node(entity_id(name), NodeType.ENTITY, name, {"type": type, "aliases": list(aliases)})
        yield Link(item.id, Edge.APPLIES_TO, entity_id(name))
        yield from (Link(span.turn, Edge.MENTIONS, entity_id(name)) for span in draft.spans[:1])


def _mistake(tx: Tx, claim: str, resolution: str, mistake: Mistake) -> Iterator[Piece]:
    wrong = f"claim:{key_of(claim, mistake.text)}"
    yield Node(wrong, NodeType.CLAIM, mistake.text)
    yield from _support(wrong, mistake.spans)
    yield Link(claim, Edge.CONTRADICTS, wrong)
    yield Link(wrong, Edge.RESOLVED_BY, resolution)
    yield from _evaluation(tx, wrong, "incorrect", mistake.reason, {"severity": mistake.severity})


def _evaluation(tx: Tx, judged: str, label: str, reason: str, details: dict[str, Any]) -> Iterator[Piece]:
    at = tx.now.isoformat()
    facts = {"label": label, "reason": reason, "by": tx.signer, "at": at, **details}
    node = Node(f"evaluation:{key_of(judged, label, reason, at)}", NodeType.EVALUATION, label, facts)
    yield node
    yield Link(node.id, Edge.APPLIES_TO, judged)


def _span_id(span: Span) -> str:
    return f"span:{span.turn}:{span.start}:{span.end}"


def _append(tx: Tx, item: Item, pieces: list[Piece]) -> None:
    links = tuple(dict.fromkeys(piece for piece in pieces if isinstance(piece, Link)))
    log.append(
        tx, Linked(links, tuple(piece for piece in pieces if isinstance(piece, Node))), subject=item.id
    )
