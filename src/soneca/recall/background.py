"""Embedding on a thread, for a program that records and searches but never calls `index`."""

import logging
import os
import threading
from dataclasses import replace

from soneca.model.errors import SonecaError
from soneca.recall import indexing
from soneca.store.access import Access
from soneca.store.database import Database

_STEP = 8  # Passages. A process that is ending waits for one step.
_MOST = 512  # At one go. A large import is for `index`, and not for the processor of whoever searched.

_log = logging.getLogger("soneca.recall")
_working = threading.Lock()


def catch_up(access: Access) -> None:
    """Start on the newest of what is pending, unless a thread is at it already. Nothing is downloaded."""
    if os.environ.get("SONECA_AUTO") == "0" or os.environ.get("SONECA_NOW"):
        return
    if _working.acquire(blocking=False):
        try:
            own = replace(
                access, database=Database.open(access.database.location)
            )  # The caller may close its own.
            # Not a daemon: one that is cut off inside the model's runtime aborts the process.
            threading.Thread(target=_work, args=(own,), name="soneca-index", daemon=False).start()
        except BaseException:
            _working.release()
            raise


def _work(access: Access) -> None:
    try:
        for _ in range(_MOST // _STEP):
            report = indexing.index(access, _STEP, fetch=False)
            if not (report.embedded and report.pending and threading.main_thread().is_alive()):
                break
    except SonecaError as error:
        _log.warning("%s", error)
    finally:
        access.database.close()
        _working.release()
