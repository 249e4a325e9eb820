"""The graph's nodes and links. An item or a turn is a node by its id or key, with no row here."""

from collections.abc import Collection, Iterable

import msgspec
from sqlalchemy import delete

from soneca.model.graph import Edge, Link, Node
from soneca.store.schema import links, nodes
from soneca.store.transaction import Tx

_decode = msgspec.json.Decoder(Node).decode
_NODES = "SELECT body FROM nodes WHERE space IN ({spaces}) AND id IN ({keys})"
_OUTGOING = "SELECT source, edge, target FROM links WHERE space IN ({spaces}) AND source IN ({keys})"
_INCOMING = "SELECT source, edge, target FROM links WHERE space IN ({spaces}) AND target IN ({keys})"
_SOURCES = "SELECT source FROM links WHERE space = ? AND target = ? AND edge = ? LIMIT ?"


def add(tx: Tx, space: int, new_nodes: Iterable[Node], new_links: Iterable[Link]) -> None:
    rows = [(space, node.id, node.type.value, msgspec.json.encode(node)) for node in new_nodes]
    tx.insert(nodes, rows, replace=True)
    tx.insert(links, [(space, link.source, link.edge.value, link.target) for link in new_links])


def remove(tx: Tx, space: int, old: Iterable[Link]) -> None:
    for link in old:
        tx.connection.execute(
            delete(links).filter_by(space=space, source=link.source, edge=link.edge.value, target=link.target)
        )


def nodes_by_id(tx: Tx, ids: Iterable[str]) -> dict[str, Node]:
    found = (_decode(body) for (body,) in tx.among(_NODES, ids))
    return {node.id: node for node in found}


def outgoing(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    return _links(tx, _OUTGOING, ids, edges)


def incoming(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    return _links(tx, _INCOMING, ids, edges)


def sources(tx: Tx, target: str, edge: Edge, limit: int) -> list[str]:
    """Some of the nodes that lead to one, however many do."""
    return [source for space in tx.spaces for (source,) in tx.sql(_SOURCES, space, target, edge.value, limit)]


def around(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    """The links that touch any of the ids, at either end."""
    ids = list(ids)
    return list(dict.fromkeys(outgoing(tx, ids, edges) + incoming(tx, ids, edges)))


def _links(tx: Tx, query: str, ids: Iterable[str], edges: Collection[Edge]) -> list[Link]:
    named = ",".join(f"'{edge.value}'" for edge in edges)
    rows = tx.among(f"{query} AND edge IN ({named})", ids) if edges else []
    return [Link(source, Edge(edge), target) for source, edge, target in rows]
