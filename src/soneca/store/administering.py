"""What a project's administrator does: tokens, reading the audit trail, and joining a team or an org."""

import os
import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import get_args

from soneca.host.caller import PERSON, SYSTEM
from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotFound
from soneca.model.item import Scope
from soneca.model.team import Audited, Deed, Tenant, Token, TokenRole
from soneca.store import audit, tenants, tokens
from soneca.store.access import Access
from soneca.store.transaction import Tx

_NAME = re.compile(r"\w[\w .@+-]{0,59}")
_LONGEST_LIFE = timedelta(days=36_500)
_MOST_AUDITED = 10_000


def create_token(
    access: Access,
    name: str,
    role: TokenRole,
    *,
    is_agent: bool,
    person: str | None,
    user: str | None,
    lasts: timedelta | None,
    reflective: bool,
    in_address: bool,
) -> tuple[str, Token]:
    if name == SYSTEM or (is_agent and name == PERSON) or role not in get_args(TokenRole):
        raise _not_a_token(f"{name}, {role}")
    if lasts is not None and not (isinstance(lasts, timedelta) and timedelta(0) < lasts < _LONGEST_LIFE):
        raise _not_a_token(str(lasts))
    with (owner := _owner(access)).write() as tx:
        token = Token(
            id=os.urandom(4).hex(),
            name=name,
            person=(None if person is None else label(person).lower()) if is_agent else name,
            is_agent=is_agent,
            role=role,
            user=user,
            reflective=reflective,
            in_address=in_address,
            created_at=tx.now,
            expires_at=tx.now + lasts if lasts else None,
        )
        secret = tokens.add(tx.connection, _tenant(owner, tx).space, token)
        _note(tx, "create_token", token.id)
    return secret, token


def tokens_of(access: Access) -> list[Token]:
    with _owner(access).read() as tx:
        return tokens.of_tenant(tx.connection, tx.space)


def revoke_token(access: Access, name: str) -> list[Token]:
    with _owner(access).write() as tx:
        known = tokens.of_tenant(tx.connection, tx.space)
        ended = [
            replace(token, revoked_at=token.revoked_at or tx.now)
            for token in known
            if str(name).strip().lower() in (token.id, token.name)
        ]
        for token in ended:
            tokens.put(tx.connection, tx.space, token)
            _note(tx, "revoke_token", token.id)
    if not ended:
        raise NotFound(
            cause=tr(
                f"This project has no token {name!r:.12}.", f"Este projeto não tem o token {name!r:.12}."
            ),
            remedy=tr(
                "Give a name or id from `soneca token list`.", "Dê um nome ou id de `soneca token list`."
            ),
        )
    return ended


def trail(
    access: Access, limit: int, *, before: datetime | None, who: str | None, deed: Deed | None, id: str | None
) -> list[Audited]:
    """Return audit entries. A caller confined to an end user gets only those that touched that user."""
    most = min(limit, _MOST_AUDITED)
    with _owner(access).read() as tx:
        found = audit.latest(tx.connection, tx.space, most, before=before, who=who, deed=deed, id=id)
    return [entry for entry in found if access.user is None or entry.space == access.space]


def join(
    access: Access, org: str | None, team: str | None, reviewed: bool | None
) -> tuple[Tenant, tuple[tuple[Scope, int], ...]]:
    """Put the project in an org or a team. Return its tenant and the spaces that it shares."""
    access = _owner(access)
    named = {scope: name for scope, name in (("org", org), ("team", team)) if name is not None}
    with access.write() as tx:
        tenant = _tenant(access, tx)
        org, team = named.get("org", tenant.org), named.get("team", tenant.team)
        tenant = replace(
            tenant, org=label(org).lower() if org else None, team=label(team).lower() if team else None
        )
        tenants.put(tx.connection, tenant)
        circles = tenants.circles_of(tx.connection, tenant)
        for scope, space in circles:
            if reviewed is not None and scope in named:
                tenants.set_reviewed(tx.connection, space, reviewed)
        _note(tx, "join")
    return tenant, circles


def label(name: str) -> str:
    """Return a valid name for a token, a person, a team, an org or a hosted project, or raise."""
    if isinstance(name, str) and _NAME.fullmatch(name.strip()):
        return name.strip()
    raise BadInput(
        cause=tr(f"{name!r:.40} cannot be a name.", f"{name!r:.40} não pode ser um nome."),
        remedy=tr(
            "Use up to 60 letters, digits, spaces and .@+-_.", "Use até 60 letras, dígitos, espaços e .@+-_."
        ),
    )


def _owner(access: Access) -> Access:
    return access.for_user(None) if access.user else access


def _tenant(access: Access, tx: Tx) -> Tenant:
    tenant = tenants.get(tx.connection, tx.space)
    if tenant is None:
        tenant = Tenant(space=tx.space, key=access.project.key, name=access.project.name)
        tenants.put(tx.connection, tenant)
    return tenant


def _note(tx: Tx, call: str, *ids: str) -> None:
    """Audit an action that was done at the server's own machine, and so with no token."""
    entry = Audited(at=tx.now, token="", who=tx.agent, deed=Deed.WROTE, call=call, space=tx.space, ids=ids)
    audit.add(tx.connection, tx.space, entry)


def _not_a_token(what: str) -> BadInput:
    roles = ", ".join(get_args(TokenRole))
    return BadInput(
        cause=tr(
            f"A token cannot be made with {what[:80]}.", f"Não é possível criar um token com {what[:80]}."
        ),
        remedy=tr(
            f"Give a name of your own, a positive lifetime and one of the roles {roles}.",
            f"Dê um nome próprio, uma duração positiva e um dos papéis {roles}.",
        ),
    )
