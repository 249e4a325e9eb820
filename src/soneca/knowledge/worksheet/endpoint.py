"""Has the user's own coding client, and then a configured LLM, answer worksheets within their caps."""

import hashlib
import json
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import fields, replace

from filelock import FileLock, Timeout

from soneca.host import environment
from soneca.host.files import private_folder
from soneca.host.locale import tr
from soneca.host.paths import data_dir
from soneca.knowledge.pipeline import CaptureSettings
from soneca.knowledge.worksheet import answers, sheets
from soneca.knowledge.worksheet.spending import Account
from soneca.language.headless import CLIENTS, Headless, ReaderSettings
from soneca.language.llm import Llm, LlmFailure, Unanswered, settings_of
from soneca.language.text import count_tokens
from soneca.model.errors import BadInput, SonecaError, Unavailable
from soneca.model.worksheet import Marked, Worksheet
from soneca.store import turns
from soneca.store.access import Access

_AGENT = "llm"
_PAUSES = (0.5, 2.0, 8.0)  # seconds before each further attempt
_LONGEST_PAUSE = 60
_LONGEST_RUN = 600  # Seconds. A sleep's lock lasts half an hour.
_MOST_FAILED = 3  # sheets in a row
_CHAT_TEMPLATE = 400  # tokens that a server or a client adds around the messages


def run_llm(access: Access, session: str | None = None) -> Marked:
    """Have the unread sessions read, or with `session` that one, by the endpoint alone.

    Call it outside any transaction. With no reader, and in a hook, it does nothing. It does not fail:
    what was found locally stands, and the notice says what went wrong.
    """
    if environment.is_hook or environment.variable(environment.READER_MARK):
        return Marked()
    run = _Run(replace(access, agent=_AGENT), session)
    try:
        if access.settings.section(CaptureSettings).mode != "manual":
            if session is None and (account := Account.of_client(access)):
                run.read_with(account)
            if account := Account.of_endpoint(access):
                run.read_with(account)
    except SonecaError as error:
        run.notices.append(str(error))
    return replace(run.done, notice=" ".join(filter(None, run.notices)))


class _Run:
    """Hands sheets to one reader after another, and adds up what they changed."""

    _account: Account
    _reader: Llm | Headless

    def __init__(self, access: Access, session: str | None) -> None:
        self.done = Marked()
        self.notices: list[str] = []
        self._access, self._session = access, session
        self._until = time.monotonic() + _LONGEST_RUN
        self._notice = ""
        self._stop: LlmFailure | None = None

    def read_with(self, account: Account) -> None:
        if (spent := account.spending()).resting_until:
            self.notices.append(spent.notice)
            return
        self._account, self._notice, self._stop, failure = account, "", None, None
        with ExitStack() as held:
            try:
                self._answer_all(self._start(held))
            except Timeout:
                busy = tr("The reader is busy with another project.", "O leitor está em outro projeto.")
                self.notices.append(busy)
                return
            except SonecaError as error:
                self._notice, failure = str(error), error
            with suppress(SonecaError):
                self._notice = account.give_notice(self._notice, failure)
        self.notices.append(self._notice)

    def _start(self, held: ExitStack) -> str | None:
        """Choose the reader, and return the client whose sessions are the only ones that it may see."""
        if self._account.table != ReaderSettings.table:
            self._reader = Llm(settings_of(self._access.settings))
            return None
        held.enter_context(FileLock(private_folder(data_dir()) / "reader.lock", timeout=0, mode=0o600))
        settings = self._access.settings.section(ReaderSettings)
        self._reader = CLIENTS[settings.client](settings)
        return None if settings.all_sessions else settings.client

    def _answer_all(self, agent: str | None) -> None:
        failed = 0
        for sheet in self._sheets(agent):
            if failed == _MOST_FAILED:
                break
            try:
                self._add(self._answer(sheet))
                failed = 0
            except (BadInput, Unanswered) as error:
                failed += 1
                self._notice = str(error) if isinstance(error, Unanswered) else f"{error.cause} {_larger()}"
        if self._stop:
            raise self._stop

    def _sheets(self, agent: str | None) -> Iterator[Worksheet]:
        """Each sheet once. Past one that stays unread, the other sessions are asked for by name."""
        is_stuck = yield from self._until_stuck(agent, self._session)
        if is_stuck and self._session is None:
            with self._access.read() as tx:
                sessions = [each.id for each in turns.latest_sessions(tx) if agent in (None, each.agent)]
            for session in reversed(sessions):
                yield from self._until_stuck(agent, session)

    def _until_stuck(self, agent: str | None, session: str | None) -> Generator[Worksheet, None, bool]:
        before = None
        while True:
            sheet = sheets.hand_out(self._access, self._reader.sheet_tokens, agent=agent, session=session)
            if sheet.is_empty:
                return False
            # Another model, or more room for the reply, is a reason to try it again.
            asked = (
                sheet.id,
                sheet.passages or sheet.material,
                self._account.model,
                self._reader.reply_tokens,
            )
            key = hashlib.sha256(repr(asked).encode()).hexdigest()[:16]
            if key == before:
                self._account.note_stuck(key)
            if self._account.is_stuck(key):
                return True
            before = key
            yield sheet

    def _answer(self, sheet: Worksheet) -> Marked:
        """An answer that is refused whole is sent back once, with the cause."""
        first = self._ask(sheet.instructions, [sheet.material])
        try:
            return answers.hand_in(self._access, sheet.id, first, may_retire=True)
        except BadInput as error:
            second = self._ask(sheet.instructions, [sheet.material, first, str(error)])
        return answers.hand_in(self._access, sheet.id, second, may_retire=True)

    def _ask(self, system: str, said: list[str]) -> str:
        schema = answers.schema()
        sent = sum(map(count_tokens, (system, *said, json.dumps(schema)))) + _CHAT_TEMPLATE
        most, pauses = sent + self._reader.reply_tokens, iter(_PAUSES)
        while True:
            self._require_may_ask()
            self._account.reserve(most)
            try:
                answer = self._reader.ask(system, said, schema)
            except Unanswered as error:
                self._account.adjust((error.tokens or most) - most)
                raise
            except LlmFailure as failure:
                if not failure.may_be_billed:
                    self._account.adjust(-most)
                pause = next(pauses, None)
                if pause is None or failure.wait is None or failure.wait > _LONGEST_PAUSE:
                    raise
                time.sleep(max(pause, failure.wait))
            else:
                self._account.adjust((answer.tokens or sent + count_tokens(answer.text)) - most)
                self._stop = answer.stop
                return answer.text

    def _require_may_ask(self) -> None:
        """Raise if no further request may be sent."""
        if self._stop:
            raise self._stop
        reader = self._reader
        if isinstance(reader, Headless) and reader.settings != self._access.settings.section(ReaderSettings):
            cause = tr("The reader was turned off or changed.", "O leitor foi desligado ou alterado.")
        elif time.monotonic() > self._until:
            cause = tr("The reader has had its ten minutes.", "O leitor já teve os seus dez minutos.")
        else:
            return
        raise Unavailable(cause, tr("The rest waits for a later sleep.", "O resto fica para outro sono."))

    def _add(self, marked: Marked) -> None:
        if marked.notice:
            left_out = tr("Left out of the model's answer: {}.", "Descartado da resposta do modelo: {}.")
            self._notice = left_out.format(marked.notice)
        counted = (field.name for field in fields(Marked) if field.name != "notice")
        self.done = Marked(**{name: getattr(self.done, name) + getattr(marked, name) for name in counted})


def _larger() -> str:
    return tr("If this goes on, use a larger model.", "Se isso continuar, use um modelo maior.")
