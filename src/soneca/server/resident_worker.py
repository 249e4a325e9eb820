"""What the resident process does between requests, on one thread of low priority."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from soneca.host import hooklog
from soneca.host.caller import SYSTEM
from soneca.host.project import Project
from soneca.memory import Memory

_QUIET = 2.0  # Seconds after the last request for a project. A client may still be writing its transcript.
_STEP = 64  # Passages embedded before looking for other work.
_NICE = 10


class Worker:
    def __init__(self, memory_of: Callable[[Project, str], Memory]) -> None:
        self._memory_of = memory_of
        self._due: dict[Project, float] = {}
        self._busy = False
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="soneca-worker", daemon=True)

    @property
    def is_idle(self) -> bool:
        return not (self._busy or self._due)

    def start(self) -> None:
        self._thread.start()

    def tend(self, project: Project, after: float = _QUIET) -> None:
        """Soon, embed what is new in a project and let it sleep if that is due."""
        with self._changed:
            self._due.setdefault(project, time.monotonic() + after)
            self._changed.notify()

    def stop(self, seconds: float) -> bool:
        """Whether it ended in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _run(self) -> None:
        _lower_priority()
        while project := self._next():
            try:
                report = self._memory_of(project, SYSTEM).index(_STEP)
                if report.embedded and report.pending:
                    self.tend(project, 0)
            except Exception as error:
                hooklog.failed(project.key, "serve", type(error).__name__)

    def _next(self) -> Project | None:
        with self._changed:
            self._busy = False
            while not self._stopping:
                project = min(self._due, key=self._due.__getitem__, default=None)
                wait = self._due[project] - time.monotonic() if project else None
                if project and wait is not None and wait <= 0:
                    self._busy = True
                    del self._due[project]
                    return project
                self._changed.wait(wait)
        return None


def _lower_priority() -> None:
    """Of this thread alone: a hook's answer must not wait behind the developer's build."""
    if sys.platform == "win32":
        import ctypes

        lowest = -2
        ctypes.windll.kernel32.SetThreadPriority(ctypes.c_void_p(-2), lowest)  # -2 is the calling thread.
    else:
        with suppress(OSError):
            if sys.platform == "darwin":
                this_thread, background = 3, 0x1000
                os.setpriority(this_thread, 0, background)
            else:
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICE)
