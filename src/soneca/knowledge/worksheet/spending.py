"""The configured LLM's daily cap. One count covers all of a user's projects and their end users."""

from dataclasses import replace
from typing import Any

from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.language.llm import settings_of
from soneca.model.errors import Unavailable
from soneca.model.event import Noted
from soneca.model.worksheet import Spending
from soneca.store import log, notes
from soneca.store.access import Access
from soneca.store.transaction import Tx

_NOTE = "llm/spent"


def spending(access: Access) -> Spending | None:
    """None if no LLM is configured."""
    settings = settings_of(access.settings)
    if not settings.model:
        return None
    with _owners(access).read() as tx:
        today = _today(tx)
    return Spending(
        model=settings.model,
        tokens_today=today["tokens"],
        daily_tokens=settings.daily_tokens,
        notice=today["notice"],
    )


def reserve(access: Access, tokens: int, cap: int) -> None:
    """Count the most that a request can cost before it is sent, so that two sleeps share the cap."""
    with _owners(access).write() as tx:
        spent = _today(tx)["tokens"]
        if spent + tokens > cap:
            raise Unavailable(
                cause=tr(
                    f"The LLM stopped at its daily cap: {spent} of {cap} tokens spent, {tokens} more needed.",
                    f"O LLM parou no limite diário: {spent} de {cap} tokens gastos, e precisa de {tokens}.",
                ),
                remedy=tr(
                    "It goes on tomorrow; or raise daily_tokens under [llm].",
                    "Ele continua amanhã; ou aumente daily_tokens em [llm].",
                ),
            )
        _save(tx, tokens=spent + tokens)


def adjust(access: Access, tokens: int) -> None:
    """Add the difference between what a request cost and what was reserved for it."""
    with _owners(access).write() as tx:
        _save(tx, tokens=max(0, _today(tx)["tokens"] + tokens))


def give_notice(access: Access, notice: str) -> None:
    with _owners(access).write() as tx:
        _save(tx, notice=notice)


def _owners(access: Access) -> Access:
    """Outside any batch, since undoing a sleep does not get its tokens back."""
    return replace(access.for_user(None) if access.user else access, batch=None)


def _today(tx: Tx) -> dict[str, Any]:
    noted: dict[str, Any] = notes.get(tx, _NOTE, personal=True) or {}
    return noted if noted.get("day") == day(tx.now) else {"day": day(tx.now), "tokens": 0, "notice": ""}


def _save(tx: Tx, **fields: Any) -> None:
    if (today := _today(tx)) != today | fields:
        log.append(tx, Noted(_NOTE, today | fields), personal=True)
