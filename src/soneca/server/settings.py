"""The `[server]` table of the user's settings."""

from typing import Annotated, ClassVar

from msgspec import Meta

from soneca.host.settings import Section

_Positive = Annotated[int, Meta(gt=0)]


class ServerSettings(Section, frozen=True):
    table: ClassVar[str] = "server"

    hosts: tuple[str, ...] = ()  # the names that it is reached by, besides loopback's
    origins: tuple[str, ...] = ()  # the sites, besides its own, whose pages may send it requests
    largest_body: _Positive = 8 << 20  # bytes
    requests_per_minute: _Positive = 3000  # of one token, or of one address that has none, on each server
    burst: _Positive = 500  # requests that a rested token may make at once
    audit_days: Annotated[int, Meta(ge=0, le=36_500)] = 0  # older lines of the trail go; 0 keeps all
