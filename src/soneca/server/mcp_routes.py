"""MCP over streamable HTTP. It keeps no session, so any server can answer any message."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from soneca.memory import Memory, offers
from soneca.server import results
from soneca.server.bodies import json_in
from soneca.server.visits import Visit, admit, visit_of

if TYPE_CHECKING:
    from mcp.server import MCPServer

router = APIRouter(include_in_schema=False)

_current_request: ContextVar[Visit] = ContextVar("visit")


@router.post("/mcp")
async def by_header(request: Request) -> Response:
    return _Exchange(await run_in_threadpool(visit_of, request), await request.body())


@router.post("/mcp/{secret}")
async def by_address(secret: str, request: Request) -> Response:
    authed = await run_in_threadpool(admit, request, secret, in_address=True)
    return _Exchange(authed, await request.body())


class _Exchange(Response):
    """The SDK's answer to one message."""

    def __init__(self, authed: Visit, message: bytes) -> None:
        super().__init__()
        self._authed = authed.as_agent()
        self._message = message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = await run_in_threadpool(_server)  # The SDK takes a second to import.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        service = self._authed.service
        body = await run_in_threadpool(json_in, self._message, service.settings.largest_body)
        unread = [{"type": "http.request", "body": body}]
        MutableHeaders(scope=scope).update(
            {"content-type": "application/json", "content-length": str(len(body))}
        )

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        _current_request.set(self._authed)
        manager = StreamableHTTPSessionManager(server._lowlevel_server, json_response=True, stateless=True)
        async with service.scheduler.place_for(self._authed.tenant.space, is_read=True), manager.run():
            await manager.handle_request(scope, again, send)


class _Audited:
    """The facade as a token may use it, each call with its line in the audit trail."""

    def __init__(self, authed: Visit) -> None:
        self._authed = authed

    def __getattr__(self, name: str) -> Callable[..., Any]:
        offer = offers.OFFERED[name]

        def method(*arguments: Any, **named: Any) -> Any:
            with self._authed.audited(f"mcp/{name}", offer.right, offer.deed) as memory:
                result = getattr(memory, name)(*arguments, **named)
                self._authed.note_ids(results.ids_in(result))
            return results.confined(result)

        return method


def _memory_for(_: object) -> AbstractContextManager[Memory]:
    return nullcontext(cast("Memory", _Audited(_current_request.get())))


@cache
def _server() -> "MCPServer":
    from soneca.mcp.server import build

    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It quotes the messages that it refuses.
    return build(_memory_for)
