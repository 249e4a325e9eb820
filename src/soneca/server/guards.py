"""What every request passes first: Host and Origin, the size of its body, and its line in the log."""

import asyncio
import ipaddress
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from soneca.host.locale import spoken, tr
from soneca.model.errors import NotAllowed, SonecaError
from soneca.server.bodies import too_large
from soneca.server.refusals import fault, log, response_for
from soneca.server.settings import ServerSettings

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOOK = "/resident/hook"  # Its payload is as large as a tool's output was, and only the owner's is read.
_HELD_BACK = 0.25  # Seconds before a 429, so that a client which ignores Retry-After cannot spin.
_NEVER_KEPT = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Guards:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._largest = settings.largest_body
        self._hosts = {*_LOOPBACK, *(_host_in(host) or host.lower() for host in settings.hosts)}
        self._origins = {origin.lower().rstrip("/") for origin in settings.origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, started, status = Headers(scope=scope), time.monotonic(), 0
        if asked := headers.get("accept-language"):
            spoken.set("pt" if asked.lower().startswith("pt") else "en")

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, given = message["status"], list(message.get("headers", ()))
                message["headers"] = given + [each for each in _NEVER_KEPT if each[0] not in dict(given)]
                if status == 429:
                    await asyncio.sleep(_HELD_BACK)
            await send(message)

        try:
            self._check_host(scope["path"], headers)
            limited = receive if scope["path"] == _HOOK else self._limited(receive, headers)
            await self._app(scope, limited, answer)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = error if isinstance(error, SonecaError) else fault(error)
            if not status:  # Otherwise the stream ends unfinished, which its reader notices.
                await response_for(refusal)(scope, receive, answer)
        # The route's pattern, since a path or a query may hold a secret or someone's words.
        route = getattr(scope.get("route"), "path", "-")
        log.info("%s %d %.0f ms", route, status, 1000 * (time.monotonic() - started))
        return None

    def _check_host(self, path: str, headers: Headers) -> None:
        """Refuse a foreign Host or Origin: another site can point its name at this address, or post to it."""
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        name = _host_in(host)
        if name not in self._hosts and not (path == "/health" and _is_address(name)):  # as a balancer asks
            raise NotAllowed(
                cause=tr(f"This server is not {host!r:.80}.", f"Este servidor não é {host!r:.80}."),
                remedy=tr("Start it with --allow-host NAME.", "Inicie-o com --allow-host NOME."),
            )
        if origin and origin not in (f"http://{host}", f"https://{host}", *self._origins):
            raise NotAllowed(
                cause=tr(
                    f"Pages of {origin!r:.80} may not call here.",
                    f"Páginas de {origin!r:.80} não podem chamar.",
                ),
                remedy=tr("Add it to `origins` under [server].", "Acrescente-a a `origins` em [server]."),
            )

    def _limited(self, receive: Receive, headers: Headers) -> Receive:
        declared, received = headers.get("content-length", ""), 0
        if declared.isdecimal() and int(declared) > self._largest:
            raise too_large(self._largest)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._largest:
                raise too_large(self._largest)
            return message

        return counted


def _host_in(authority: str) -> str:
    try:
        return "" if "@" in authority or "/" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False
