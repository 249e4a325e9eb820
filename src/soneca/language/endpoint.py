"""One request to a model behind an HTTP endpoint. The key and the text go to that address and no other."""

import json
import ssl
import time
from collections.abc import Mapping
from functools import cache
from typing import Any

import httpx

from soneca.host.locale import tr
from soneca.host.transport import is_loopback

_LARGEST_ANSWER = 16 << 20


class NoAnswer(Exception):
    """`status` is None if the server did not refuse: it was out of reach, too slow or cut short."""

    def __init__(self, detail: str, *, sent: bool, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.sent, self.status, self.retry_after = sent, status, retry_after


def post(url: str, body: object, headers: Mapping[str, str], seconds: float) -> Any:
    """The answer's JSON. Raises ValueError if it is something else."""
    until = time.monotonic() + seconds
    try:
        address = httpx.URL(url)
        with httpx.stream(
            "POST",
            address,
            content=json.dumps(body),
            headers={"Content-Type": "application/json", "User-Agent": "soneca", **headers},
            timeout=seconds,
            trust_env=not is_loopback(address.host),  # A company's proxy cannot reach this machine.
            verify=_certificates() if address.scheme == "https" else False,
        ) as response:
            said = _read(response, until)
    except (httpx.HTTPError, httpx.InvalidURL, ImportError) as error:  # The last is for a SOCKS proxy.
        was_cut = isinstance(error, httpx.ReadError | httpx.ReadTimeout | httpx.RemoteProtocolError)
        raise NoAnswer(str(error).rstrip(".") or type(error).__name__, sent=was_cut) from error
    if not response.is_success:
        asked, status = response.headers.get("Retry-After", ""), response.status_code
        detail = f"HTTP {status} {said[:800].decode(errors='replace')}"
        raise NoAnswer(detail, sent=True, status=status, retry_after=float(asked) if asked.isdecimal() else 0)
    return json.loads(said)


def _read(response: httpx.Response, until: float) -> bytes:
    """A socket's time-out starts again at each byte, so a server that trickles needs a deadline too."""
    said = bytearray()
    for chunk in response.iter_bytes():
        said += chunk
        if time.monotonic() > until:
            raise httpx.ReadTimeout("timed out")
        if len(said) > _LARGEST_ANSWER:
            raise ValueError(tr("the answer is too long", "a resposta é longa demais"))
    return bytes(said)


@cache
def _certificates() -> ssl.SSLContext:
    """The system's, which hold a company's own authority. httpx would take only the public ones."""
    return ssl.create_default_context()
