"""What each agent may do. Locally an agent names itself, so this is a guard rail and not a lock."""

from enum import IntEnum
from typing import ClassVar, Literal

import msgspec

from soneca.host.caller import PERSON, SYSTEM
from soneca.host.locale import tr
from soneca.host.settings import Section
from soneca.model.errors import NotAllowed
from soneca.store.access import Access


class Right(IntEnum):
    """Each includes those before it."""

    READ = 1
    PROPOSE = 2  # record turns and add claims
    WRITE = 3  # change what is there, within its authority
    CONSOLIDATE = 4  # order a sleep
    ADMINISTER = 5  # validate, erase, export, rebuild


_DEFAULTS = {
    "claude-code": Right.CONSOLIDATE,
    "opencode": Right.WRITE,
    "chatgpt": Right.WRITE,
    "codex": Right.WRITE,
    "gemini-cli": Right.WRITE,
    "cursor": Right.WRITE,
    "copilot": Right.READ,
}


class AgentSettings(Section, frozen=True):
    table: ClassVar[str] = "agents"

    rights: dict[str, Literal["read", "propose", "write", "consolidate", "administer"]] = msgspec.field(
        default_factory=dict
    )


def right_of(access: Access) -> Right:
    if access.token:
        return Right[access.token.role.upper()]
    if access.agent in (PERSON, SYSTEM):
        return Right.ADMINISTER
    granted = access.settings.section(AgentSettings).rights.get(access.agent)
    return Right[granted.upper()] if granted else _DEFAULTS.get(access.agent, Right.PROPOSE)


def is_coding_agent(agent: str) -> bool:
    return agent in _DEFAULTS


def require_no_coding_agent(agent: str) -> None:
    if is_coding_agent(agent):
        raise NotAllowed(
            cause=tr(
                f"Reflective records are never open to the coding agent {agent!r}.",
                f"Registros reflexivos nunca se abrem ao agente de código {agent!r}.",
            ),
            remedy=tr(
                "Open the memory under your assistant's own name.",
                "Abra a memória com o nome do seu assistente.",
            ),
        )


def require(access: Access, right: Right) -> None:
    if right > Right.READ and right_of(access) < right:
        name, file = right.name.lower(), access.settings.user_file
        if token := access.token:
            raise NotAllowed(
                cause=tr(
                    f"The token {token.name!r} does not have the right to {name}.",
                    f"O token {token.name!r} não tem o direito {name}.",
                ),
                remedy=tr(f"Ask for one made with `--role {name}`.", f"Peça um criado com `--role {name}`."),
            )
        raise NotAllowed(
            cause=tr(
                f"The agent {access.agent!r} does not have the right to {name}.",
                f"O agente {access.agent!r} não tem o direito {name}.",
            ),
            remedy=tr(
                f"A person can do this, or grant it under [agents.rights] in {file}.",
                f"Uma pessoa pode fazer isso, ou concedê-lo em [agents.rights] de {file}.",
            ),
        )
