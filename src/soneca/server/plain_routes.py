"""The routes that an agent calls with a line of curl, and the one that a load balancer calls."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct, to_builtins

from soneca.capture.episodes import statement_in
from soneca.memory.rights import Right
from soneca.memory.wire import decoded
from soneca.model.item import Kind, Status
from soneca.model.search import Hit
from soneca.model.team import Deed
from soneca.server.refusals import as_json
from soneca.server.results import ids_in
from soneca.server.service import service_of
from soneca.server.visits import Visit, serve
from soneca.store import spaces

router = APIRouter(include_in_schema=False)


class Search(Struct, frozen=True):
    query: str
    limit: Annotated[int, Meta(ge=0)] = 5


class Results(Struct, frozen=True):
    results: list[Hit]


class Episode(Struct, frozen=True):
    """A `source` is ignored, since the token says who is calling."""

    text: Annotated[str, Meta(min_length=1)]
    name: str = ""
    type: str = ""


class Kept(Struct, frozen=True):
    id: str
    kind: Kind
    status: Status
    text: str
    recorded_at: datetime


class Health(Struct, frozen=True):
    status: str = "ok"


@router.get("/health")
def health(request: Request) -> Response:
    service = service_of(request)
    with service.hide_db_errors(), service.database.transaction(write=False) as connection:
        spaces.numbered(connection, 1)
    return as_json(Health())


@router.post("/search")
async def search(request: Request) -> Response:
    return await serve(request, Deed.READ, _search)


@router.post("/add-episode")
async def add_episode(request: Request) -> Response:
    return await serve(request, Deed.WROTE, _add_episode)


def _search(authed: Visit, body: bytes) -> Response:
    with authed.as_agent().audited("search", Right.READ, Deed.READ) as memory:
        asked = decoded(body, Search)
        hits = memory.search(asked.query, asked.limit)
        authed.note_ids(ids_in(hits))
    return as_json(Results(hits))


def _add_episode(authed: Visit, body: bytes) -> Response:
    with authed.as_agent().audited("add-episode", Right.PROPOSE, Deed.WROTE) as memory:
        kind, text = statement_in(to_builtins(decoded(body, Episode)))
        item = memory.remember(text, kind)
        authed.note_ids([item.id])
    return as_json(Kept(item.id, item.kind, item.status, item.text, item.recorded_at))
