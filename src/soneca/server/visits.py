"""From a token to a memory. Whatever a caller does with one goes into the audit trail."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from soneca.capture.recording import name_of
from soneca.host import clock
from soneca.host.caller import PERSON
from soneca.host.locale import tr
from soneca.host.transport import REFLECTIVE_HEADER, USER_HEADER
from soneca.mcp.callers import UNNAMED
from soneca.memory import Memory
from soneca.memory.rights import Right, require
from soneca.model.errors import NotAllowed, Unavailable
from soneca.model.team import Audited, Deed, Tenant, Token
from soneca.model.turn import Origin
from soneca.server import refusals
from soneca.server.bodies import json_in
from soneca.server.refusals import Refused
from soneca.server.service import Service, service_of
from soneca.store import tokens
from soneca.store.access import Access

_MOST_IDS = 1000


@dataclass(frozen=True)
class Visit:
    """One request by the holder of a token."""

    service: Service
    tenant: Tenant
    token: Token
    access: Access
    ids: list[str] = field(default_factory=list)

    @contextmanager
    def audited(self, call: str, right: Right, deed: Deed) -> Iterator[Memory]:
        """Yield the caller's memory if their role allows, and audit the call. Do not close the memory."""
        outcome = "ok"
        try:
            with self.service.hide_db_errors():
                require(self.access, right)
                yield Memory(self.access)
        except Exception as error:
            outcome = refusals.name_of(error)
            raise
        finally:
            if outcome != Unavailable.__name__:  # Nothing was done, and there is nowhere to write.
                self._write_audit(call, deed, outcome)

    def note_ids(self, ids: Iterable[str]) -> None:
        """Add ids of items and keys of turns to the audit entry. Call it inside `audited`."""
        self.ids.extend(ids)

    def as_agent(self) -> "Visit":
        """Return this request with an agent's authority: what a model sends is a claim, with any token."""
        agent = UNNAMED if self.token.name == PERSON else self.token.name
        return replace(self, access=replace(self.access, agent=agent, origin=Origin.AGENT, reflective=False))

    def _write_audit(self, call: str, deed: Deed, outcome: str) -> None:
        entry = Audited(
            at=clock.now(),
            token=self.token.id,
            who=self.token.name,
            deed=deed,
            call=call,
            space=self.access.space,
            ids=tuple(dict.fromkeys(self.ids))[:_MOST_IDS],
            outcome=outcome,
        )
        self.ids.clear()
        with self.service.hide_db_errors():
            self.service.write_audit(self.tenant.space, self.access, entry)


async def serve(request: Request, deed: Deed, work: Callable[[Visit, bytes], Response]) -> Response:
    """Do the work for the request's token and JSON, when its tenant's turn comes."""
    authed = await run_in_threadpool(visit_of, request)  # First, so that no stranger's body is read.
    service, body = authed.service, await request.body()
    async with service.scheduler.place_for(authed.tenant.space, is_read=deed is Deed.READ):
        return await run_in_threadpool(lambda: work(authed, json_in(body, service.settings.largest_body)))


def visit_of(request: Request) -> Visit:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return admit(request, secret.strip() if scheme.lower() == "bearer" else "", request.headers)


def admit(
    request: Request, secret: str, headers: Mapping[str, str] | None = None, *, in_address: bool = False
) -> Visit:
    """The database is asked each time, so that a revoked token ends on every server at once.

    An address ends up in logs and histories, so a token that may stand in one is good for nothing else.
    """
    service, found = service_of(request), None
    with service.hide_db_errors():
        if tokens.is_well_formed(secret):
            with service.database.transaction(write=False) as connection:
                found = tokens.find(connection, secret)
        if found is None or not _holds(found[1]) or found[1].in_address != in_address:
            # Only now, so that a stranger at the same address never locks a valid token out.
            service.rates.spend(request.client and request.client.host)
            raise _unknown_token()
        (tenant, token), headers = found, headers or {}
        service.rates.spend((tenant.space, token.id))
        user, reflective = (
            _end_user(token, headers.get(USER_HEADER)),
            headers.get(REFLECTIVE_HEADER) == "true",
        )
        if reflective and not token.reflective:
            raise _beyond(tr("reflective records", "registros reflexivos"), "--reflective")
        access = service.access_for(tenant, token, user)
    return Visit(service, tenant, token, replace(access, reflective=reflective))


def _unknown_token() -> Refused:
    error = NotAllowed(
        cause=tr(
            "The token is missing, unknown, expired or revoked.",
            "O token falta, é desconhecido, expirou ou foi revogado.",
        ),
        remedy=tr(
            "Send `Authorization: Bearer` and one from `soneca token create NAME`.",
            "Envie `Authorization: Bearer` e um token de `soneca token create NOME`.",
        ),
    )
    return Refused(401, error, {"www-authenticate": "Bearer"})


def _holds(token: Token) -> bool:
    return token.revoked_at is None and (token.expires_at is None or clock.now() < token.expires_at)


def _end_user(token: Token, asked: str | None) -> str | None:
    if asked is None or (user := name_of(unquote(asked), "user")) == token.user:
        return token.user
    if token.user or Right[token.role.upper()] < Right.WRITE:
        raise _beyond(tr("that end user", "esse usuário final"), "--user")
    return user


def _beyond(what: str, option: str) -> NotAllowed:
    return NotAllowed(
        cause=tr(f"This token does not reach {what}.", f"Este token não alcança {what}."),
        remedy=tr(f"Ask for one made with {option}.", f"Peça um criado com {option}."),
    )
