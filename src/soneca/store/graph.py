"""The graph's nodes and links. An item or a turn is a node by its id or key, with no row here."""

from collections.abc import Collection, Iterable

import msgspec
from sqlalchemy import BindParameter, bindparam, delete, select

from soneca.model.graph import Edge, Link, Node
from soneca.store.schema.state import links, nodes
from soneca.store.transaction import Tx, chunks

_decode = msgspec.json.Decoder(Node).decode
_SPACES: BindParameter[list[int]] = bindparam("spaces", expanding=True)
_IDS: BindParameter[list[str]] = bindparam("ids", expanding=True)
_NODES = select(nodes.c.body).where(nodes.c.space.in_(_SPACES), nodes.c.id.in_(_IDS))
_LINKS = "SELECT source, edge, target FROM links WHERE space IN ({}) AND {} IN ({}) AND edge IN ({})"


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
    run = tx.connection.scalars
    found = (
        _decode(body) for chunk in chunks(ids) for body in run(_NODES, {"spaces": tx.spaces, "ids": chunk})
    )
    return {node.id: node for node in found}


def leaving(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    return _links(tx, ids, edges, arriving=False)


def arriving(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    return _links(tx, ids, edges, arriving=True)


def around(tx: Tx, ids: Iterable[str], edges: Collection[Edge] = tuple(Edge)) -> list[Link]:
    """The links that touch any of the ids, at either end."""
    ids = list(ids)
    return list(dict.fromkeys(leaving(tx, ids, edges) + arriving(tx, ids, edges)))


def _links(tx: Tx, ids: Iterable[str], edges: Collection[Edge], *, arriving: bool) -> list[Link]:
    """Through the driver, since every load of an item comes here twice."""
    found: list[Link] = []
    for chunk in chunks(ids) if edges else ():
        spaces, ends, kinds = (",".join("?" * len(each)) for each in (tx.spaces, chunk, edges))
        query = _LINKS.format(spaces, "target" if arriving else "source", ends, kinds)
        rows = tx.sql(query, *tx.spaces, *chunk, *(edge.value for edge in edges))
        found += (Link(source, Edge(edge), target) for source, edge, target in rows)
    return found
