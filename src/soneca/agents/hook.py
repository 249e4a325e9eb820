"""`soneca hook CLIENT`: print one JSON object or nothing, and exit 0 in time, whatever happens.

With the resident process up, nothing but the standard library is imported, and little of that.
"""
# ruff: noqa: PTH109, PTH123

import _thread
import json
import os
import sys
import time

from soneca.host import environment, resident
from soneca.host.locale import language, tr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

DEADLINE = 1.6  # Seconds from here. On a busy machine, starting and ending Python take the rest of two.
SERVER_PATIENCE = 0.6  # Then the hook gets ready to answer by itself.
_LARGEST_PAYLOAD = 24 << 20
_VARIABLES = ("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PROJECT_DIR")


class Hook:
    """One run. `project` is a key, set once the hook is known to be in a project."""

    def __init__(self, arguments: list[str]) -> None:
        names = [word for word in arguments if not word.startswith("-")]
        self.client, self.event = [*names, "", ""][:2]
        self.call: dict[str, Any] = {}
        self.project = ""
        self.start_resident = False
        self.is_unanswered = False  # by a resident process that seemed to be up
        self.until = time.monotonic() + DEADLINE
        self._speaking = _thread.allocate_lock()
        self._has_spoken = False
        self._main = _thread.get_ident()

    def run(self) -> "NoReturn":
        try:
            _thread.start_new_thread(self._watch, ())
            self._answer()
        except BaseException as error:
            self._finish(error)
        self._finish(None)

    def say(self, reply: "dict[str, Any]") -> bool:
        """Only the first answer is printed, and only what is printed is noted as given."""
        with self._speaking:
            if self._has_spoken:
                return False
            self._has_spoken = True
            sys.stdout.buffer.write(reply["output"].encode())
            sys.stdout.buffer.flush()
            if reply["receipt"]:
                with open(reply["receipts"], "a", encoding="utf-8") as stream:
                    stream.write(reply["receipt"])
        return True

    def _answer(self) -> None:
        self.call = {
            "client": self.client,
            "event": self.event,
            "payload": _payload(),
            "cwd": _folder(),
            "language": language(),
            "variables": {name: os.environ[name] for name in _VARIABLES if name in os.environ},
        }
        running = None if environment.variable("SONECA_NOW") else resident.find()
        if running and not (running.is_outdated and resident.may_start()) and self._ask(running):
            return
        from soneca.agents import alone

        alone.answer(self)

    def _ask(self, running: resident.Resident) -> bool:
        request = None
        try:
            request = resident.Request(running, "/resident/hook", self.call, SERVER_PATIENCE)
            reply: Any = request.answer(SERVER_PATIENCE)
        except OSError as error:
            self.is_unanswered = not isinstance(error, ConnectionRefusedError)
            if request and isinstance(error, TimeoutError):
                _thread.start_new_thread(self._go_on_listening, (request,))
            return False
        return self.say(reply)

    def _go_on_listening(self, request: resident.Request) -> None:
        """A server that is only busy may yet be quicker than the imports."""
        try:
            reply: Any = request.answer(DEADLINE)
            if self.say(reply):
                self.is_unanswered = self.start_resident = False
                self._finish(None)
        except OSError:
            return

    def _watch(self) -> None:
        while (left := self.until - time.monotonic()) > 0:
            time.sleep(min(left, DEADLINE))
        self._finish(TimeoutError(_waiting_for(sys._current_frames()[self._main])))

    def _finish(self, error: BaseException | None) -> "NoReturn":
        """Whichever thread comes first ends the process. What it cuts off is in a transaction."""
        self._speaking.acquire(timeout=0.1)
        try:
            if error or self.is_unanswered:
                from soneca.agents import failures

                key = self.project or failures.project_of(self.call)
                if self.is_unanswered:
                    failures.report_silence(key, self.client)
                if error:
                    failures.report(key, self.client, error)
            if self.start_resident:
                resident.start()
        finally:
            os._exit(0)


def _payload() -> "dict[str, Any]":
    """Bytes, since Windows would decode a pipe as cp1252. Cursor sends one or two byte order marks."""
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(_LARGEST_PAYLOAD)
    if len(data) == _LARGEST_PAYLOAD:
        while sys.stdin.buffer.read(1 << 20):  # A client takes a closed pipe for a failure.
            pass
        raise _unusable(tr("is over 24 MB", "tem mais de 24 MB"))
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text[:8]:
        from soneca.host.files import decode

        text = decode(data)
    if not (text := text.strip("\ufeff\0\x1a \t\r\n")):
        raise _unusable(tr("is empty", "está vazio"))
    try:
        payload = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise _unusable(tr("is not a JSON object", "não é um objeto JSON"))
    return payload


def _unusable(reason: str) -> Exception:
    from soneca.model.errors import BadInput

    return BadInput(
        cause=tr(f"The hook's payload {reason}.", f"O payload do hook {reason}."),
        remedy=tr("If it goes on, upgrade Soneca.", "Se continuar, atualize o Soneca."),
    )


def _folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # It was deleted. The payload may still name one.
        return ""


def _waiting_for(frame: "Any") -> str:
    module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
    if function == "_payload":
        return tr("its payload", "o payload")
    while frame:
        if frame.f_code.co_name == "_find_and_load":
            return tr("its own start, on a busy machine", "o próprio início, em uma máquina ocupada")
        frame = frame.f_back
    if module.startswith(("soneca.store.", "sqlalchemy")):
        return tr("the database, which is locked or slow", "o banco de dados, que está bloqueado ou lento")
    return tr("its own work", "o próprio trabalho") + f" ({module}.{function})"
