"""The facade: tokens, the audit trail, and what a project shares with its team and its org."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from soneca.host.clock import aware
from soneca.knowledge import sharing
from soneca.memory import arguments
from soneca.memory.arguments import one_of
from soneca.memory.base import Base
from soneca.memory.rights import Right, is_coding_agent, require_no_coding_agent
from soneca.model.item import Item, Scope
from soneca.model.team import Audited, Deed, Share, Tenant, Token, TokenRole
from soneca.store import administering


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
        name = administering.label(name).lower()
        is_agent = is_agent or in_address or person is not None or is_coding_agent(name)
        if reflective:
            require_no_coding_agent(name)
        access = self._may(Right.ADMINISTER)
        return administering.create_token(
            access,
            name,
            role,
            is_agent=is_agent,
            person=person,
            user=access.user or arguments.optional_name("user", user),
            lasts=lasts,
            reflective=reflective,
            in_address=in_address,
        )

    def tokens(self) -> list[Token]:
        """Oldest first, with those that have expired or were revoked."""
        return administering.tokens_of(self._may(Right.ADMINISTER))

    def revoke_token(self, name: str) -> list[Token]:
        """End the token with this id, or all that have this name. Every server refuses them at once."""
        return administering.revoke_token(self._may(Right.ADMINISTER), name)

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
        return administering.trail(
            self._may(Right.ADMINISTER),
            arguments.count("limit", limit),
            before=aware(before) if before else None,
            who=who,
            deed=one_of(Deed, deed) if deed else None,
            id=id,
        )

    def join(
        self, *, org: str | None = None, team: str | None = None, reviewed: bool | None = None
    ) -> Tenant:
        """Put the project in an org, a team or both; "" takes it out. It then reads what they share.

        `reviewed` says whether what is shared with those named here waits for a second person.
        """
        tenant, circles = administering.join(self._may(Right.ADMINISTER), org, team, reviewed)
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
