"""Logs a hook's failure where `doctor` finds it."""

import traceback
from pathlib import Path
from typing import Any

from soneca.host import hooklog, project
from soneca.host.locale import tr
from soneca.model.errors import SonecaError


def report(key: str, client: str, error: BaseException) -> None:
    """Log an error. Outside a project nothing is created, not even the log."""
    if key:
        hooklog.failed(key, client, cause_of(error))


def report_no_answer(key: str, client: str) -> None:
    if key:
        cause = tr(
            "The resident process did not answer, so the hook worked alone.",
            "O processo residente não respondeu, e o hook trabalhou sozinho.",
        )
        hooklog.failed(key, client, cause)


def log_warnings(key: str, client: str) -> None:
    """Send warnings about packs to the hook log, since Gemini CLI would show them on standard error."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.name == "soneca.context":
                hooklog.failed(key, client, record.getMessage())

    logging.getLogger("soneca").addHandler(Handler())


def project_key_of(request: dict[str, Any]) -> str:
    """Return the project's key for a hook that failed before finding it, or ""."""
    named = request.get("payload", {}).get("cwd")
    try:
        found = project.find(Path(named if named and isinstance(named, str) else request.get("cwd", ".")))
    except (OSError, ValueError):
        return ""
    return found.key if found else ""


def cause_of(error: BaseException) -> str:
    if isinstance(error, SonecaError):
        return str(error)
    if isinstance(error, TimeoutError):
        return tr(
            f"Its time ran out while it waited for {error}.", f"O tempo acabou enquanto esperava {error}."
        )
    if isinstance(error, OSError):
        remedy = tr("Check the disk and the permissions.", "Confira o disco e as permissões.")
        return f"{error.filename or ''} {error.strerror or type(error).__name__}. {remedy}"
    # Any other message might quote the prompt, so only the place is kept.
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[:1] != "<"]
    places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[:-4:-1])
    module = f" {error.name}" if isinstance(error, ImportError) and error.name else ""
    return f"{type(error).__name__}{module} ({places})."
