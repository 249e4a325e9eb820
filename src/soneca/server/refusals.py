"""Turns errors into HTTP: a status, and JSON with the cause and the remedy."""

import logging
import traceback
from collections.abc import Mapping

import msgspec
from fastapi import Request, Response
from starlette.exceptions import HTTPException

from soneca.host.locale import tr
from soneca.model import errors
from soneca.model.errors import BadInput, Locked, NotAllowed, NotFound, SonecaError, Unavailable
from soneca.store.filters import storable

log = logging.getLogger("soneca.server")

_STATUSES = {BadInput: 400, NotAllowed: 403, NotFound: 404, Locked: 409, Unavailable: 503}


class Refusal(msgspec.Struct, frozen=True):
    """Why a request was refused. `error` is BadInput, NotAllowed, NotFound, Locked or Unavailable."""

    error: str
    cause: str
    remedy: str


class Refused(SonecaError):
    """An error whose status its kind does not tell."""

    def __init__(self, status: int, error: SonecaError, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(error.cause, error.remedy)
        self.status = status
        self.error = error
        self.headers = headers or {}


def as_json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def error_name(error: BaseException) -> str:
    """Return the name of the error's nearest class that a client knows."""
    error = error.error if isinstance(error, Refused) else error
    return next(
        (kind.__name__ for kind in type(error).__mro__ if kind.__module__ == errors.__name__), "failed"
    )


def response_for(error: SonecaError) -> Response:
    if isinstance(error, Refused):
        status, headers = error.status, error.headers
    else:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        headers = {"retry-after": "1"} if status == 503 else {}
    return as_json(Refusal(error_name(error), storable(error.cause), storable(error.remedy)), status, headers)


async def handle(request: Request, error: Exception) -> Response:
    assert isinstance(error, SonecaError)
    return response_for(error)


async def handle_unknown_route(request: Request, error: Exception) -> Response:
    """Answer a request that matched no route."""
    assert isinstance(error, HTTPException)
    if allowed := (error.headers or {}).get("Allow"):
        refusal: SonecaError = BadInput(
            cause=tr(f"This route takes only {allowed}.", f"Esta rota só aceita {allowed}."),
            remedy=tr(f"With curl, add `-X {allowed}`.", f"No curl, acrescente `-X {allowed}`."),
        )
    else:
        refusal = NotFound(
            cause=tr("This server has no such route.", "Este servidor não tem essa rota."),
            remedy=tr("Check the address against /openapi.json.", "Confira o endereço em /openapi.json."),
        )
    return response_for(Refused(error.status_code, refusal, error.headers))


def log_fault(error: BaseException) -> Refused:
    """Log where it happened. Its message is left out, since it may quote a memory."""
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    cause = tr("The server failed.", "O servidor falhou.")
    return Refused(500, SonecaError(cause, tr("Its log says where.", "O log dele diz onde.")))
