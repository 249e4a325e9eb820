"""Has the configured LLM answer worksheets, within its daily cap."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from soneca.host.clock import day
from soneca.host.locale import tr
from soneca.knowledge.pipeline import CaptureSettings
from soneca.knowledge.worksheet import answers, sheets
from soneca.knowledge.worksheet.answers import hand_in
from soneca.knowledge.worksheet.sheets import ReadMarks
from soneca.language.llm import Llm, LlmFailure, settings_of
from soneca.language.text import count_tokens
from soneca.model.errors import BadInput, SonecaError, Unavailable
from soneca.model.event import Noted
from soneca.model.worksheet import Marked, Spending, Worksheet
from soneca.store import events, log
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


def _reserve(access: Access, tokens: int, cap: int) -> None:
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


def _adjust(access: Access, tokens: int) -> None:
    """Add the difference between what a request cost and what was reserved for it."""
    with _owners(access).write() as tx:
        _save(tx, tokens=max(0, _today(tx)["tokens"] + tokens))


def _give_notice(access: Access, notice: str) -> None:
    with _owners(access).write() as tx:
        _save(tx, notice=notice)


def _owners(access: Access) -> Access:
    """Outside any batch, since undoing a sleep does not get its tokens back."""
    return replace(access.for_user(None) if access.user else access, batch=None)


def _today(tx: Tx) -> dict[str, Any]:
    noted: dict[str, Any] = events.get_note(tx, _NOTE, personal=True) or {}
    return noted if noted.get("day") == day(tx.now) else {"day": day(tx.now), "tokens": 0, "notice": ""}


def _save(tx: Tx, **fields: Any) -> None:
    if (today := _today(tx)) != today | fields:
        log.append(tx, Noted(_NOTE, today | fields), personal=True)


_AGENT = "llm"
_SHELVES = (ReadMarks.READ, ReadMarks.PASSED)
_PAUSES = (0.5, 2.0, 8.0)  # seconds before each further attempt
_LONGEST_PAUSE = 60
_LONGEST_RUN = 600  # Seconds. A sleep's lock lasts half an hour.
_MOST_REFUSED = 3  # sheets in a row
_CHAT_TEMPLATE = 400  # tokens that a server adds around the messages and a tool


def run_llm(access: Access) -> Marked:
    """Call it outside any transaction, after the rules have compiled. Without an LLM it does nothing.

    It does not fail: what the rules found stands, and the notice says what went wrong.
    """
    done = Marked()
    try:
        settings = settings_of(access.settings)
        if not settings.model or access.settings.section(CaptureSettings).mode == "manual":
            return done
        run = _Run(replace(access, agent=_AGENT), Llm(settings))
        try:
            run.answer_all()
        finally:
            done = run.done
    except SonecaError as error:
        done = replace(done, notice=str(error))
    with suppress(SonecaError):
        _give_notice(access, done.notice)
    return done


class _Run:
    def __init__(self, access: Access, llm: Llm) -> None:
        self.done = Marked()
        self._access = access
        self._llm = llm
        self._schema = answers.schema()
        self._until = time.monotonic() + _LONGEST_RUN

    def answer_all(self) -> None:
        refused, sheet = 0, None
        while True:
            before, sheet = sheet, sheets.hand_out(self._access, self._llm.settings.sheet_tokens, _SHELVES)
            # Whatever keeps a sheet from moving on must not cost money.
            if sheet.is_empty or sheet == before:
                return
            with self._access.read() as tx:
                shown = sheets.open_conflicts(tx, _SHELVES)
            try:
                self._add(self._answer(sheet))
                refused = 0
            except BadInput as error:
                refused += 1
                self.done = replace(self.done, notice=f"{error.cause} {_try_another()}")
            # Answered or not, the same sheet is not paid for again. An agent can still read a passed one.
            with self._access.write() as tx:
                if refused:
                    sheets.shelve(tx, sheets.turns_of(tx, sheet.id), ReadMarks.PASSED)
                for older, newer in shown:
                    sheets.shelve_conflict(tx, older, newer, ReadMarks.PASSED)
            if refused == _MOST_REFUSED:
                return

    def _answer(self, sheet: Worksheet) -> Marked:
        """A refused answer is sent back once, with the cause."""
        first = self._ask(sheet.instructions, [sheet.material])
        try:
            return hand_in(self._access, sheet.id, first, may_retire=True)
        except BadInput as error:
            second = self._ask(sheet.instructions, [sheet.material, first.strip() or "{}", str(error)])
        return hand_in(self._access, sheet.id, second, may_retire=True, lenient=True)

    def _ask(self, system: str, turns: list[str]) -> str:
        settings = self._llm.settings
        sent = sum(map(count_tokens, (system, *turns, json.dumps(self._schema)))) + _CHAT_TEMPLATE
        most, pauses = sent + settings.reply_tokens, iter(_PAUSES)
        while True:
            self._require_time()
            _reserve(self._access, most, settings.daily_tokens)
            try:
                answer = self._llm.ask(system, turns, self._schema)
            except LlmFailure as failure:
                if not failure.may_be_billed:
                    _adjust(self._access, -most)
                pause = next(pauses, None)
                if pause is None or failure.wait is None or failure.wait > _LONGEST_PAUSE:
                    raise
                time.sleep(max(pause, failure.wait))
            else:
                _adjust(self._access, (answer.tokens or sent + count_tokens(answer.text)) - most)
                return answer.text

    def _require_time(self) -> None:
        if time.monotonic() > self._until:
            raise Unavailable(
                cause=tr("The LLM has had its ten minutes.", "O LLM já teve os seus dez minutos."),
                remedy=tr("It goes on in the next sleep.", "Ele continua no próximo sono."),
            )

    def _add(self, marked: Marked) -> None:
        left_out = tr("Left out of the LLM's answer: {}.", "Descartado da resposta do LLM: {}.")
        self.done = Marked(
            added=self.done.added + marked.added,
            retired=self.done.retired + marked.retired,
            already_known=self.done.already_known + marked.already_known,
            settled=self.done.settled + marked.settled,
            notice=left_out.format(marked.notice) if marked.notice else self.done.notice,
        )


def _try_another() -> str:
    return tr(
        "If this goes on, raise reply_tokens under [llm] or use a larger model.",
        "Se isso continuar, aumente reply_tokens em [llm] ou use um modelo maior.",
    )
