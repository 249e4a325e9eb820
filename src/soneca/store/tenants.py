"""The projects that a server offers, and the team and org that each belongs to."""

from sqlalchemy import Connection, delete, insert, select

from soneca.model.item import Scope
from soneca.model.team import Tenant
from soneca.store import spaces
from soneca.store.schema import circles, tenants


def get(connection: Connection, space: int) -> Tenant | None:
    row = connection.execute(select(tenants).filter_by(space=space)).first()
    return Tenant(**row._asdict()) if row else None


def every(connection: Connection) -> list[Tenant]:
    return [Tenant(**row._asdict()) for row in connection.execute(select(tenants).order_by(tenants.c.name))]


def put(connection: Connection, tenant: Tenant) -> None:
    connection.execute(delete(tenants).filter_by(space=tenant.space))
    connection.execute(insert(tenants).values(vars(tenant)))
    for name in _circle_names(tenant).values():
        spaces.ensure(connection, name, spaces.OWNER)


def circles_of(connection: Connection, tenant: Tenant | None) -> tuple[tuple[Scope, int], ...]:
    """The spaces that a project shares with others, the narrower first."""
    names = _circle_names(tenant) if tenant else {}
    return tuple((scope, spaces.ensure(connection, name, spaces.OWNER).id) for scope, name in names.items())


def is_reviewed(connection: Connection, space: int) -> bool:
    return bool(connection.scalar(select(circles.c.reviewed).filter_by(space=space)))


def set_reviewed(connection: Connection, space: int, reviewed: bool) -> None:
    connection.execute(delete(circles).filter_by(space=space))
    connection.execute(insert(circles).values(space=space, reviewed=reviewed))


def _circle_names(tenant: Tenant) -> dict[Scope, str]:
    """Two orgs may each have a team of one name."""
    names = {Scope.TEAM: f"team:{tenant.org or ''}/{tenant.team}"} if tenant.team else {}
    return names | ({Scope.ORG: f"org:{tenant.org}"} if tenant.org else {})
