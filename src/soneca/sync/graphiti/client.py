"""Graphiti's routes. Its `/clear` wipes every group, and is never called."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from soneca.host.locale import tr
from soneca.host.transport import address_of, is_loopback
from soneca.model.errors import Unavailable
from soneca.model.turn import key_of

_T = TypeVar("_T")
_LARGEST_ANSWER = 256 << 20


class Stalled(Unavailable):
    """Graphiti answers, but does not store what it accepts."""


class Message(Struct, frozen=True):
    """An episode to add. It has no `uuid`: Graphiti would look that up, and the failure ends its worker."""

    name: str  # the item's id
    content: str
    timestamp: datetime
    source_description: str
    role: str | None = "soneca"
    role_type: str = "system"


class Episode(Struct, frozen=True):
    uuid: str
    name: str


class Fact(Struct, frozen=True):
    uuid: str
    fact: str
    created_at: datetime | None = None
    valid_at: datetime | None = None
    invalid_at: datetime | None = None
    expired_at: datetime | None = None
    episodes: tuple[str, ...] | None = None


class _Facts(Struct):
    facts: list[Fact]


def group_of(project: str) -> str:
    """Name a project's group. Nothing else writes to it, since an erasure deletes it whole."""
    return f"soneca-{key_of('graphiti', project)}"


class Graphiti:
    """Graphiti's REST API. Failures raise `Unavailable`; no redirect is followed; `/clear` is not used."""

    def __init__(self, url: str, seconds: float) -> None:
        self._url, self._address, self._seconds = url, address_of(url), seconds

    def add(self, group: str, messages: Sequence[Message]) -> None:
        """Queue messages, which Graphiti keeps only in memory.

        They have arrived once `episodes` lists them.
        """
        self._call("POST", "messages", {"group_id": group, "messages": messages}, dict[str, Any])

    def episodes(self, group: str, most: int) -> list[Episode]:
        return self._call("GET", f"episodes/{group}?last_n={most}", None, list[Episode])

    def search(self, query: str, groups: Sequence[str], most: int) -> list[Fact]:
        """Return the matching facts, retired ones included."""
        return self._call(
            "POST", "search", {"query": query, "group_ids": groups, "max_facts": most}, _Facts
        ).facts

    def delete(self, route: str, name: str) -> None:
        """Delete something. What is not there counts as deleted."""
        self._call("DELETE", f"{route}/{quote(name, safe='')}", None, dict[str, Any])

    def failure(self, detail: str, remedy: str = "") -> Unavailable:
        return Unavailable(
            cause=tr(
                f"Graphiti at {self._url} failed: {detail}.", f"O Graphiti em {self._url} falhou: {detail}."
            ),
            remedy=remedy
            or tr("Check the address, and that it is up.", "Confira o endereço, e se ele está no ar."),
        )

    def _call(self, method: str, path: str, body: object, answer: type[_T]) -> _T:
        address, until = self._address, time.monotonic() + self._seconds
        client = httpx.Client(
            base_url=address,
            headers={"content-type": "application/json"},
            timeout=self._seconds,
            trust_env=not is_loopback(address.host),
            verify=address.scheme == "https",  # Loading the certificates takes longer than a call.
        )
        data = bytearray()
        try:
            content = None if body is None else msgspec.json.encode(body)
            with client, client.stream(method, path, content=content) as response:
                # Its own message is left out, since it may quote what was sent.
                if not (
                    response.is_success
                    or (method == "DELETE" and response.status_code == httpx.codes.NOT_FOUND)
                ):
                    raise self.failure(f"HTTP {response.status_code}")
                for chunk in response.iter_bytes():  # The time-out starts again at each byte.
                    data += chunk
                    if time.monotonic() > until or len(data) > _LARGEST_ANSWER:
                        raise httpx.ReadTimeout("timed out")
            return msgspec.json.decode(data, type=answer)
        except httpx.HTTPError as error:
            raise self.failure(str(error).rstrip(".") or type(error).__name__) from error
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise self.failure(
                tr("its answer is not Graphiti's", "a resposta não é a de um Graphiti")
            ) from error
