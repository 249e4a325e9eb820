"""A server's way into a tenant's memory, which knows no folder and no git, and not the owner's own space."""

import os
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from soneca.host.caller import PERSON, SYSTEM
from soneca.host.locale import tr
from soneca.host.project import Project
from soneca.host.settings import Settings
from soneca.model.errors import NotFound
from soneca.model.team import Tenant, Token
from soneca.model.turn import Origin
from soneca.store import spaces, tenants
from soneca.store.access import Access
from soneca.store.database import Database


def for_token(database: Database, tenant: Tenant, token: Token, user: str | None) -> Access:
    names = [(tenant.key, user or spaces.OWNER)]
    if not user:
        with database.transaction(write=False) as connection:
            names.append((_personal_name(connection, tenant, token), spaces.OWNER))
    found = spaces.all_named(database, names)
    return replace(
        _access(database, tenant, found[0], found[-1]),
        agent=token.name if token.is_agent else PERSON,
        origin=Origin.AGENT if token.is_agent else Origin.TYPED,
        token=token,
    )


def for_operator(database: Database, name: str, agent: str, create: bool) -> Access:
    with database.transaction(write=create) as connection:
        known = tenants.every(connection)
        found = [tenant for tenant in known if name.lower() in (tenant.name.lower(), tenant.key)]
        if create and not found:
            key = os.urandom(16).hex()
            found = [Tenant(space=spaces.ensure(connection, key, spaces.OWNER).id, key=key, name=name)]
            tenants.put(connection, found[0])
    if len(found) != 1:
        choices = ", ".join([tenant.key for tenant in found] or [tenant.name for tenant in known][:20]) or "-"
        raise NotFound(
            cause=tr(
                f"{len(found)} projects here are named {name!r}.",
                f"{len(found)} projetos se chamam {name!r}.",
            ),
            remedy=tr(f"Use one of: {choices}.", f"Use um destes: {choices}."),
        )
    own, personal = spaces.all_named(
        database, [(found[0].key, spaces.OWNER), (spaces.PERSONAL, spaces.OWNER)]
    )
    access = _access(database, found[0], own, personal)
    return replace(access, agent=agent, origin=Origin.TYPED if agent == PERSON else Origin.AGENT)


def for_system(database: Database, space: int, personal: int) -> Access | None:
    """Return an `Access` for background work, or None if the space has been erased since."""
    with database.transaction(write=False) as connection:
        own, other = spaces.numbered(connection, space), spaces.numbered(connection, personal)
        project = own and spaces.named(connection, own.project, spaces.OWNER)
        tenant = project and tenants.get(connection, project.id)
    return _access(database, tenant, own, other) if tenant and own and other else None


def _access(database: Database, tenant: Tenant, own: spaces.Space, personal: spaces.Space) -> Access:
    with database.transaction(write=False) as connection:
        circles = () if own.user else tenants.circles_of(connection, tenant)
    access = Access(
        database=database,
        # Nothing can be read or made below the null device, should any code forget to ask `hosted`.
        project=Project(tenant.key, Path(os.devnull, tenant.name), None),
        settings=Settings(),
        user=own.user or None,
        space=own.id,
        personal=personal.id,
        agent=SYSTEM,
        origin=Origin.AGENT,
        hosted=True,
        circles=circles,
    )
    access.bring_up_to_date(own, personal)
    return access


def _personal_name(connection: Connection, tenant: Tenant, token: Token) -> str:
    """Name a member's personal space: one for the org, unless the project's own was used before."""
    who = f"person/{token.person}" if token.person else f"agent/{token.name}"
    own = f"{spaces.MEMBER}{tenant.key}/{who}"
    earlier = spaces.named(connection, own, spaces.OWNER)
    return f"{spaces.MEMBER}org:{tenant.org}/{who}" if tenant.org and not (earlier and earlier.head) else own
