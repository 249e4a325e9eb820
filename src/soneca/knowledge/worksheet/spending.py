"""What each reader has spent today, over all of this user's projects, and why it last stopped."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from soneca.host.clock import day, local
from soneca.host.locale import tr
from soneca.language.headless import CLIENTS, ReaderSettings
from soneca.language.llm import LlmFailure, settings_of
from soneca.model.errors import Unavailable
from soneca.model.event import Noted
from soneca.model.worksheet import Spending
from soneca.store import events, log
from soneca.store.access import Access
from soneca.store.transaction import Tx

_RETRY_AFTER = timedelta(days=7)  # for a sheet that a model could not answer
_LONGEST_REST = timedelta(days=8)


@dataclass(frozen=True)
class Account:
    """One reader's caps and what it has used of them, kept in a note."""

    access: Access
    table: str  # of its settings
    model: str
    daily_tokens: int
    daily_starts: int | None = None

    @classmethod
    def of_endpoint(cls, access: Access) -> "Account | None":
        settings = settings_of(access.settings)
        return cls(_owners(access), "llm", settings.model, settings.daily_tokens) if settings.model else None

    @classmethod
    def of_client(cls, access: Access) -> "Account | None":
        """A person's own client never reads for a server, or for the end users of their product."""
        settings = access.settings.section(ReaderSettings)
        if not (settings.client and settings.program) or access.hosted or access.user:
            return None
        model = f"{settings.client} ({CLIENTS[settings.client](settings).model})"
        return cls(_owners(access), "reader", model, settings.daily_tokens, settings.daily_starts)

    def spending(self) -> Spending:
        with self.access.read() as tx:
            today = self._today(tx)
        return Spending(
            model=self.model,
            tokens_today=today["tokens"],
            daily_tokens=self.daily_tokens,
            notice=today["notice"],
            resting_until=datetime.fromtimestamp(today["rest"], UTC) if today["rest"] else None,
        )

    def reserve(self, tokens: int) -> None:
        """Count the most that a request can cost before it is sent, so that two sleeps share the caps."""
        with self.access.write() as tx:
            today = self._today(tx)
            spent, starts = today["tokens"] + tokens, today["starts"] + 1
            if spent > self.daily_tokens:
                raise self._capped("daily_tokens", f"{today['tokens']} + {tokens} > {self.daily_tokens}")
            if self.daily_starts is not None and starts > self.daily_starts:
                raise self._capped("daily_starts", str(self.daily_starts))
            self._save(tx, tokens=spent, starts=starts)

    def adjust(self, tokens: int) -> None:
        """Add the difference between what a request cost and what was reserved for it."""
        with self.access.write() as tx:
            self._save(tx, tokens=max(0, self._today(tx)["tokens"] + tokens))

    def give_notice(self, notice: str, failure: Exception | None = None) -> str:
        """Keep why it stopped, and return that with the end of the rest that the failure asks for."""
        with self.access.write() as tx:
            rest = 0.0
            if isinstance(failure, LlmFailure) and failure.rest:
                now, asked = tx.now.timestamp(), failure.resets_at
                is_sound = isinstance(asked, int | float) and 0 < asked - now < _LONGEST_REST.total_seconds()
                rest = asked if asked and is_sound else now + failure.rest
                until = f"{local(datetime.fromtimestamp(rest, UTC)):%Y-%m-%d %H:%M}"
                notice += tr(f" Paused until {until}.", f" Em pausa até {until}.")
            self._save(tx, notice=notice, rest=rest)
        return notice

    def is_stuck(self, sheet: str) -> bool:
        with self.access.read() as tx:
            return sheet in self._today(tx)["stuck"]

    def note_stuck(self, sheet: str) -> None:
        """The sheet stays unread, for an agent or another model, but is not paid for in every sleep."""
        with self.access.write() as tx:
            self._save(tx, stuck=self._today(tx)["stuck"] | {sheet: day(tx.now + _RETRY_AFTER)})

    def _today(self, tx: Tx) -> dict[str, Any]:
        fresh: dict[str, Any] = {"day": day(tx.now), "tokens": 0, "starts": 0}
        noted: dict[str, Any] = fresh | {"notice": "", "rest": 0, "stuck": {}}
        noted |= events.get_note(tx, f"{self.table}/spent", personal=True) or {}
        noted["rest"] = noted["rest"] if noted["rest"] > tx.now.timestamp() else 0
        noted["stuck"] = {sheet: until for sheet, until in noted["stuck"].items() if until > fresh["day"]}
        return noted if noted["day"] == fresh["day"] else noted | fresh

    def _save(self, tx: Tx, **fields: Any) -> None:
        if (today := self._today(tx)) != today | fields:
            log.append(tx, Noted(f"{self.table}/spent", today | fields), personal=True)

    def _capped(self, key: str, detail: str) -> Unavailable:
        return Unavailable(
            cause=tr(
                f"{self.model} stopped at its daily cap ({key}: {detail}).",
                f"{self.model} parou no limite diário ({key}: {detail}).",
            ),
            remedy=tr(
                f"It goes on tomorrow; or raise {key} under [{self.table}].",
                f"Ele continua amanhã; ou aumente {key} em [{self.table}].",
            ),
        )


def _owners(access: Access) -> Access:
    """Outside any batch, since undoing a sleep does not get its tokens back."""
    return replace(access.for_user(None) if access.user else access, batch=None)
