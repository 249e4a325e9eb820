"""The graph that ties turns, claims, entities and items together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class NodeType(StrEnum):
    SESSION = "Session"
    TURN = "Turn"
    MESSAGE = "Message"
    SPAN = "Span"
    EVIDENCE = "Evidence"
    ENTITY = "Entity"
    SCOPE = "Scope"
    CLAIM = "Claim"
    DECISION = "Decision"
    TASK = "Task"
    MEMORY_ITEM = "MemoryItem"
    EVALUATION = "Evaluation"
    OUTCOME = "Outcome"


class Edge(StrEnum):
    HAS_MESSAGE = "HAS_MESSAGE"
    MENTIONS = "MENTIONS"
    ASSERTS = "ASSERTS"
    SUPPORTED_BY = "SUPPORTED_BY"
    CONTRADICTS = "CONTRADICTS"
    RESOLVED_BY = "RESOLVED_BY"
    DERIVED_FROM = "DERIVED_FROM"
    SUPERSEDES = "SUPERSEDES"
    APPLIES_TO = "APPLIES_TO"


@dataclass(frozen=True)
class Node:
    id: str
    type: NodeType
    label: str
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Link:
    """An edge between two ids, each of a node, an item or a turn's key."""

    source: str
    edge: Edge
    target: str
