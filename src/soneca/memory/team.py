"""The facade: tokens, the audit trail, and what a project shares with its team and its org."""

import os
import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from soneca.capture.recording import name_of
from soneca.host.caller import PERSON, SYSTEM
from soneca.host.clock import aware
from soneca.host.locale import tr
from soneca.knowledge import sharing
from soneca.memory.base import Base, one_of
from soneca.memory.rights import Right, is_coding_agent, require_no_coding_agent
from soneca.model.errors import BadInput, NotFound
from soneca.model.item import Item, Scope
from soneca.model.team import Audited, Deed, Share, Tenant, Token, TokenRole
from soneca.store import audit, tenants, tokens
from soneca.store.access import Access
from soneca.store.transaction import Tx

_NAME = re.compile(r"\w[\w .@+-]{0,59}")
_LONGEST_LIFE = timedelta(days=36_500)
_MOST_AUDITED = 10_000


class Team(Base):
    def create_token(
        self,
        name: str,
        role: TokenRole = "write",
        *,
        is_agent: bool = False,
        person: str | None = None,
        user: str | None = None,
        lasts: timedelta | None = None,
        reflective: bool = False,
        in_address: bool = False,
    ) -> tuple[str, Token]:
        """A secret, which is shown only now, and what it allows in this project.

        `name` is a person's, unless `is_agent`, it is a known coding agent's, or it works for a `person`.
        """
        name = label(name).lower()
        is_agent = is_agent or in_address or person is not None or is_coding_agent(name)
        if name == SYSTEM or (is_agent and name == PERSON) or role not in get_args(TokenRole):
            raise _not_a_token(f"{name}, {role}")
        if lasts is not None and not timedelta(0) < lasts < _LONGEST_LIFE:
            raise _not_a_token(str(lasts))
        if reflective:
            require_no_coding_agent(name)
        access = self._may(Right.ADMINISTER)
        user = access.user or (None if user is None else name_of(user, "user"))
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

    def tokens(self) -> list[Token]:
        """Oldest first, with those that have expired or were revoked."""
        with _owner(self._may(Right.ADMINISTER)).read() as tx:
            return tokens.of_tenant(tx.connection, tx.space)

    def revoke_token(self, name: str) -> list[Token]:
        """End the token with this id, or all that have this name. Every server refuses them at once."""
        with _owner(self._may(Right.ADMINISTER)).write() as tx:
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

    def whoami(self) -> Token | None:
        """The token that this memory was reached with, if it was through a server."""
        return self._may(Right.READ).token

    def audit(
        self,
        limit: int = 100,
        *,
        before: datetime | None = None,
        who: str | None = None,
        deed: Deed | None = None,
        id: str | None = None,
    ) -> list[Audited]:
        """Who read, wrote, validated or erased what through a server, newest first."""
        access = self._may(Right.ADMINISTER)
        with _owner(access).read() as tx:
            found = audit.latest(
                tx.connection,
                tx.space,
                max(0, min(limit, _MOST_AUDITED)),
                before=aware(before) if before else None,
                who=who,
                deed=one_of(Deed, deed) if deed else None,
                id=id,
            )
        return [entry for entry in found if access.user is None or entry.space == access.space]

    def join(
        self, *, org: str | None = None, team: str | None = None, reviewed: bool | None = None
    ) -> Tenant:
        """Put the project in an org, a team or both; "" takes it out. It then reads what they share.

        `reviewed` says whether what is shared with those named here waits for a second person.
        """
        access = _owner(self._may(Right.ADMINISTER))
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
        self._access = self._access if self._access.user else replace(self._access, circles=circles)
        return tenant

    def share(self, id: str, scope: Literal["team", "org"]) -> Share:
        """Offer a validated item to the project's team or org. It may have to wait for a reviewer."""
        return sharing.share(self._may(Right.WRITE), id, one_of(Scope, scope))

    def shares(self) -> list[Share]:
        """What waits for a reviewer in the project's team and org, oldest first."""
        return sharing.waiting(self._may(Right.READ))

    def settle_share(self, id: str, accept: bool) -> Share:
        """Accept or decline an item that someone else offered."""
        return sharing.settle(self._may(Right.ADMINISTER), id, bool(accept))

    def unshare(self, id: str) -> Item:
        """Retire an item of the team or the org, for every project that reads it."""
        return sharing.withdraw(self._may(Right.ADMINISTER), id)


def label(name: str) -> str:
    """The name of a token, a person, a team, an org or a hosted project."""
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
    """Done at the server's own machine, and so with no token."""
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
