"""What every view passes through: signing in, the checks of a form, the audit trail, and errors."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from soneca.host.locale import tr
from soneca.memory import Memory
from soneca.memory.offers import OFFERED
from soneca.memory.rights import Right
from soneca.model.errors import BadInput, NotAllowed, SonecaError
from soneca.server import refusals, results
from soneca.server.refusals import Refused
from soneca.server.visits import admit
from soneca.server.web import rendering
from soneca.server.web.seats import COOKIE, ROOT, TEAM, Seats, form_key, same
from soneca.store.gate import storable

PAGE = 20
_LARGEST_NUMBER = 10**6
_MOST_FIELDS = 200


class View:
    """A template, and what it shows."""

    def __init__(self, template: str, **values: Any) -> None:
        self.template, self.values = template, values


class Go:
    """Where to go after a change, and what was changed, for the audit trail."""

    def __init__(self, path: str, changed: object, **query: object) -> None:
        self.path, self.query, self.values = path, query, {"changed": changed}


@dataclass(frozen=True)
class Asked:
    """The fields of a request's path, and of its query or form."""

    fields: Mapping[str, list[str]]

    def text(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def all(self, name: str) -> list[str]:
        return [storable(value).replace("\r\n", "\n").strip() for value in self.fields.get(name, ())]

    def number(self, name: str, default: int) -> int:
        given = self.text(name)
        if not given:
            return default
        if given.isascii() and given.isdecimal() and len(given) < 10 and int(given) <= _LARGEST_NUMBER:
            return int(given)
        raise BadInput(
            cause=tr(f"{name} cannot be {given!r:.40}.", f"{name} não pode ser {given!r:.40}."),
            remedy=tr("Give a whole number, up to a million.", "Informe um número inteiro, até um milhão."),
        )

    @property
    def page(self) -> int:
        return max(1, self.number("page", 1))

    def offset(self, size: int = PAGE) -> int:
        return (self.page - 1) * size


Handler = Callable[[Memory, Asked], View | Go]


class Pages(APIRouter):
    def __init__(self) -> None:
        super().__init__(prefix=ROOT + "/{seat}", include_in_schema=False)

    def page(self, method: str, path: str, call: str) -> Callable[[Handler], Handler]:
        """Register a view. `call` is the facade's method whose right it takes, and that the audit names."""

        def register(handler: Handler) -> Handler:
            async def route(request: Request) -> Response:
                return await run_in_threadpool(_answer, request, await request.body(), handler, call)

            self.add_api_route(path, route, methods=[method])
            return handler

        return register


def seats_of(request: Request) -> Seats:
    seats: Seats = request.app.state.seats
    return seats


def fields_in(encoded: bytes) -> Asked:
    try:
        return Asked(parse_qs(encoded.decode(errors="replace"), max_num_fields=_MOST_FIELDS))
    except ValueError as error:
        raise BadInput(
            cause=tr("The form has too many fields.", "O formulário tem campos demais."),
            remedy=tr("Load the page again.", "Carregue a página de novo."),
        ) from error


def require_own_page(request: Request, asked: Asked | None = None) -> None:
    """Refuse a forged form or an embedded view. Another site may only link to a view."""
    elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    is_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
    forged = asked is not None and not same(asked.text("form_key"), form_key(request.cookies.get(COOKIE, "")))
    if forged or (elsewhere and not is_link):
        raise NotAllowed(
            cause=tr("That request did not come from this page.", "Esse pedido não veio desta página."),
            remedy=tr("Nothing was changed. Load the page again.", "Nada mudou. Carregue a página de novo."),
        )


def signed_out() -> Refused:
    error = NotAllowed(
        cause=tr("This link has expired, or was already used.", "Este link expirou ou já foi usado."),
        remedy=tr(
            "Run `soneca ui` in your project for a new one.",
            "Rode `soneca ui` no seu projeto para obter outro.",
        ),
    )
    return Refused(401, error)


def _answer(request: Request, body: bytes, handler: Handler, call: str) -> Response:
    seat, frame = request.path_params["seat"], dict[str, Any]()
    try:
        with _memory_of(request, call) as (memory, note_ids):
            is_form = request.method == "POST"
            given = fields_in(body if is_form else request.scope["query_string"])
            asked = Asked({**given.fields, **{name: [value] for name, value in request.path_params.items()}})
            require_own_page(request, asked if is_form else None)
            frame = _frame(request, memory, given)
            outcome = handler(memory, asked)
            note_ids(results.ids_in(list(outcome.values.values())))
            note_ids(results.named_in({"id": asked.text("id")}))
        if isinstance(outcome, Go):
            return rendering.redirect(frame["url"](outcome.path, **outcome.query))
        values = {name: results.confined(v) if seat == TEAM else v for name, v in outcome.values.items()}
        return rendering.render(outcome.template, frame | values)
    except Exception as error:
        refusal = error if isinstance(error, SonecaError) else refusals.fault(error)
        if seat == TEAM and isinstance(refusal, Refused) and refusal.status == 401:
            return rendering.redirect(ROOT + "/")
        return rendering.refusal(refusal, frame)


@contextmanager
def _memory_of(request: Request, call: str) -> Iterator[tuple[Memory, Callable[[Iterable[str]], object]]]:
    name, cookie = request.path_params["seat"], request.cookies.get(COOKIE, "")
    if name == TEAM:
        authed, offer = admit(request, cookie), OFFERED[call]
        with authed.audited(f"ui/{call}", offer.right, offer.deed) as memory:
            yield memory, authed.note_ids
    elif seat := seats_of(request).find(name, cookie):
        yield seat.memory, lambda ids: None
    else:
        raise signed_out()


def _frame(request: Request, memory: Memory, given: Asked) -> dict[str, Any]:
    """What every template may use."""
    base, viewer = f"{ROOT}/{request.path_params['seat']}", memory.viewer()
    kept = {name: given.text(name) for name in given.fields if name not in ("done", "undo", "at")}

    def url(path: str, /, **query: object) -> str:
        encoded = urlencode({name: value for name, value in query.items() if value})
        return base + quote(path) + (f"?{encoded}" if encoded else "")

    return {
        "viewer": viewer,
        "asked": given,
        "url": url,
        "page_url": lambda page: url(request.scope["path"].removeprefix(base), **kept | {"page": page}),
        "may": lambda call: Right[viewer.role.upper()] >= OFFERED[call].right,
        "form_key": form_key(request.cookies.get(COOKIE, "")),
    }
