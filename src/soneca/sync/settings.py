"""Where a project's remotes are. No key is `shared`, so a cloned repository cannot name an address."""

from typing import Annotated, ClassVar

import msgspec

from soneca.host.settings import Section
from soneca.store.access import Access

Group = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_-]{1,200}\Z")]


class Remotes(msgspec.Struct, frozen=True, omit_defaults=True):
    server: str = ""
    turns: bool = False  # raw turns go to the server too
    graphiti: str = ""
    groups: tuple[Group, ...] = ()  # other groups of that Graphiti, which are searched and never written


class SyncSettings(Section, frozen=True):
    table: ClassVar[str] = "sync"

    auto: bool = True
    timeout: Annotated[float, msgspec.Meta(gt=0, le=600)] = 30
    search_timeout: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.8
    projects: dict[str, Remotes] = msgspec.field(default_factory=dict)  # by the project's key


def configured_remotes(access: Access) -> Remotes:
    return access.settings.section(SyncSettings).projects.get(access.project.key, Remotes())


def remotes_of(access: Access) -> Remotes:
    """Return the remotes in use. An end user's memory has none, and a server syncs with no server."""
    if access.user:
        return Remotes()
    return (
        msgspec.structs.replace(configured_remotes(access), server="")
        if access.hosted
        else configured_remotes(access)
    )


def has_remotes(access: Access) -> bool:
    remotes = remotes_of(access)
    return bool(remotes.server or remotes.graphiti)


def save(access: Access, remotes: Remotes) -> None:
    projects = access.settings.section(SyncSettings).projects | {access.project.key: remotes}
    kept = {key: each for key, each in projects.items() if each.server or each.graphiti}
    access.settings.set(SyncSettings, "projects", msgspec.json.decode(msgspec.json.encode(kept)))
