"""How a project stands with the team server and with Graphiti."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

RemoteName = Literal["server", "graphiti"]


@dataclass(frozen=True, kw_only=True)
class Remote:
    """As of the last contact."""

    name: RemoteName
    url: str
    reached_at: datetime | None = None
    down_since: datetime | None = None
    problem: str = ""  # why it is down, with the remedy
    waiting: int = 0  # changes that it has not confirmed
    erasures: int = 0  # among them
    fallback: str = ""  # the file that they wait in
    notices: tuple[str, ...] = ()  # what it did not take, since the last sync that someone ordered


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    sent: int = 0  # changes to items, and turns
    received: int = 0  # items that came or changed
    erased: int = 0  # erasures that went or came
    disputed: tuple[str, ...] = ()  # items that met a concurrent change
    mirrored: int = 0  # items that Graphiti confirmed
    remotes: tuple[Remote, ...] = ()
