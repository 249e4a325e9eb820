"""The facade over HTTP: `POST /v1/METHOD`, with the arguments as a JSON object."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from soneca.memory import offers
from soneca.memory.rights import Right
from soneca.model.team import Deed
from soneca.server import results
from soneca.server.refusals import as_json
from soneca.server.visits import Visit, serve, visit_of

JSON_LINES = "application/x-ndjson"
_LINES_AT_ONCE = 500

router = APIRouter(include_in_schema=False)


def _perform(name: str, authed: Visit, body: bytes) -> Response:
    offer = offers.OFFERED[name]
    with authed.audited(name, offer.right, offer.deed) as memory:
        area = memory.reflections if "/" in name else memory
        signature = offers.signature_of(name)
        arguments = signature.decode_call(body)
        result = signature.call(area, arguments)
        authed.note_ids(results.named_in(arguments))
        authed.note_ids(results.ids_in(result))
    return as_json(results.confined(result))


def _route(name: str) -> Callable[[Request], Awaitable[Response]]:
    async def route(request: Request) -> Response:
        return await serve(request, offers.OFFERED[name].deed, partial(_perform, name))

    return route


for _name in offers.OFFERED:
    router.add_api_route(offers.PREFIX + _name, _route(_name), methods=["POST"])


@router.post(offers.PREFIX + "export")
def export(request: Request) -> Response:
    with visit_of(request).audited("export", Right.WRITE, Deed.READ) as memory:
        lines = memory.export()
    return StreamingResponse(_in_pages(lines), media_type=JSON_LINES)


def _in_pages(lines: Iterator[str]) -> Iterator[str]:
    while page := list(islice(lines, _LINES_AT_ONCE)):
        yield "\n".join(page) + "\n"
