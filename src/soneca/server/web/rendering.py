"""Templates into responses. Whatever is stored is escaped, and the policy lets nothing else run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from fastapi import Response

from soneca.host.locale import language, tr
from soneca.language.cutting import cut_at_a_word
from soneca.model.errors import SonecaError
from soneca.model.item import Span
from soneca.server import refusals
from soneca.server.web import wording
from soneca.server.web.seats import ROOT

if TYPE_CHECKING:
    from jinja2 import Environment

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # With no-referrer, browsers send a form's Origin as null.
    "x-frame-options": "DENY",
}


def render(template: str, values: Mapping[str, Any], status: int = 200) -> Response:
    text = _templates().get_template(f"{template}.html").render(values)
    return Response(text.encode(errors="replace"), status, HEADERS, "text/html")


def redirect(path: str) -> Response:
    return Response(status_code=303, headers=HEADERS | {"location": path})


def refusal(error: SonecaError, frame: Mapping[str, Any]) -> Response:
    status = refusals.response_for(error).status_code
    return render("refusal", {**frame, "error": error, "status": status}, status)


def marked(text: str, spans: Iterable[Span], margin: int) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether a span covers it. The rest is cut to about `margin`."""
    position = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.end > position:
            gap = text[position : max(position, span.start)]
            if len(gap) > 2 * margin:
                head = cut_at_a_word(gap, margin) if position else "…"
                gap = f"{head} {gap[-margin:].split(' ', 1)[-1]}"
            yield gap, False
            yield text[max(position, span.start) : span.end], True
            position = span.end
    yield cut_at_a_word(text[position:], margin), False


@cache
def _templates() -> "Environment":
    # Only now, since most resident processes serve hooks and never a page.
    from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context

    environment = Environment(
        loader=PackageLoader("soneca.server.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        t=tr,
        language=language,
        root=ROOT,
        marked=marked,
        count=wording.count,
        notice=wording.notice,
        depth_name=wording.depth_name,
    )
    filters: dict[str, Callable[..., Any]] = {
        "name": wording.name,
        "number": wording.number,
        "day": wording.day,
        "hour": wording.hour,
        "short": cut_at_a_word,
        "file_name": wording.file_name,
        "signals": wording.signals,
        "reason": wording.reason,
        "step": wording.step,
    }

    def at_each_rendering(function: Callable[..., Any]) -> Callable[..., Any]:
        """Jinja works out a plain filter of a constant once, and so in the first visitor's language."""
        return pass_context(lambda _, *arguments: function(*arguments))

    environment.filters.update({name: at_each_rendering(function) for name, function in filters.items()})
    return environment
