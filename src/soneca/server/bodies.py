"""A request's JSON as tools send it, within limits that keep its parsing quick and small."""

import re

from soneca.host.files import decode
from soneca.host.locale import tr
from soneca.host.nesting import brackets_of, depth_of
from soneca.model.errors import BadInput
from soneca.server.refusals import Refused

DEEPEST = 100
#: An empty list is three bytes to send and sixty to hold, so the size alone does not bound the memory.
BYTES_FOR_A_CONTAINER = 16

# An escaped backslash or a whole pair, which are passed over, or else half a pair.
_HALF_A_PAIR = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


def json_in(body: bytes, largest: int) -> bytes:
    """Check a body and return it in UTF-8, whatever its declared type: curl says form, PowerShell cp1252."""
    clean = decode(body).encode()
    if clean.count(b"[") + clean.count(b"{") > DEEPEST:
        _check_the_shape(clean, largest // BYTES_FOR_A_CONTAINER)
    if b"\\ud" in clean or b"\\uD" in clean:  # JavaScript leaves half an emoji where it cuts a text.
        clean = _HALF_A_PAIR.sub(lambda found: b"?" if found[1] else found[0], clean)
    return clean


def too_large(limit: int, unit: str = "bytes") -> Refused:
    error = BadInput(
        cause=tr(f"The request is over {limit} {unit}.", f"O pedido passa de {limit} {unit}."),
        remedy=tr("Send it in parts.", "Envie em partes."),
    )
    return Refused(413, error)


def _check_the_shape(text: bytes, most_containers: int) -> None:
    brackets = brackets_of(text)
    if depth_of(brackets[: 2 * most_containers]) > DEEPEST:
        raise BadInput(
            cause=tr(
                f"The JSON is nested over {DEEPEST} levels deep.",
                f"O JSON tem mais de {DEEPEST} níveis.",
            ),
            remedy=tr("Send it flatter.", "Envie-o com menos níveis."),
        )
    if len(brackets) > 2 * most_containers:
        raise too_large(most_containers, tr("lists and objects", "listas e objetos"))
