"""Who may use a server, what they did there, and what is shared beyond one project."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from soneca.model.item import Item, Scope

TokenRole = Literal["read", "propose", "write", "consolidate", "administer"]


@dataclass(frozen=True, kw_only=True)
class Tenant:
    """A project as a server knows it."""

    space: int
    key: str
    name: str
    org: str | None = None
    team: str | None = None


@dataclass(frozen=True, kw_only=True)
class Token:
    """What a token allows. Only a digest of its secret is kept."""

    id: str
    name: str
    person: str | None  # whose user-scope items it reaches; an agent may work for no one
    is_agent: bool
    role: TokenRole
    user: str | None = None  # the one end user that it is confined to
    reflective: bool = False
    in_address: bool = False  # it may stand in the MCP address
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None


class Deed(StrEnum):
    READ = "read"
    WROTE = "wrote"
    VALIDATED = "validated"
    ERASED = "erased"


@dataclass(frozen=True, kw_only=True)
class Audited:
    """One call to a server. It holds ids, and no one's words."""

    at: datetime
    token: str  # its id
    who: str
    deed: Deed
    call: str
    space: int  # the project's, or an end user's
    ids: tuple[str, ...] = ()  # of the items, and the keys of the turns, that it named or was given
    outcome: str = "ok"  # or the name of the error


@dataclass(frozen=True, kw_only=True)
class Share:
    """An item on its way to a team or an org. Once it is there, `item` is the copy."""

    item: Item
    scope: Scope
    by: str
    state: Literal["shared", "waiting", "declined"]
