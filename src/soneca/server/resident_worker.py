"""What the resident process does between requests, on one thread of low priority."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from soneca.agents import afterwards, failures
from soneca.host import outbox
from soneca.host import project as projects
from soneca.host.caller import SYSTEM
from soneca.host.project import Project
from soneca.host.settings import Settings
from soneca.model.errors import SonecaError

_QUIET = 2.0  # Seconds after the last request for a project. A client may still be writing its transcript.
_STEP = 64  # Passages embedded before looking for other work.
_NICE = 10
_SYNC_AGAIN = 60.0  # Seconds, while a remote that is up is owed something.
_RETRY = 600.0  # Seconds before a model that could not be fetched is tried again.


class Worker:
    def __init__(self, memory_of: afterwards.Opener) -> None:
        #: Until the embedder is loaded, hooks answer from keywords and do not wait for it.
        self.is_warm = False
        self._searched: set[Project] = set()
        self._embed_from = 0.0
        self._memory_of = memory_of
        self._due: dict[Project, float] = {}
        self._busy = True
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="soneca-worker", daemon=True)

    @property
    def is_idle(self) -> bool:
        return not (self._busy or self._due)

    def start(self) -> None:
        self._thread.start()

    def schedule(self, project: Project, after: float = _QUIET) -> None:
        """Soon, empty a project's outbox, embed what is new, and let it sleep if that is due."""
        with self._changed:
            due = time.monotonic() + after
            self._due[project] = min(due, self._due.get(project, due))
            self._changed.notify()

    def stop(self, seconds: float) -> bool:
        """Stop the thread. Returns whether it ended in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(seconds)
        return not self._thread.is_alive()

    def _run(self) -> None:
        for root in {entry.root for _, entry, _ in outbox.waiting()}:
            if left := projects.find(Path(root)):
                self.schedule(left, 0)
        # Before the priority falls, since threads that the model starts inherit it and also serve hooks.
        _load_the_embedder()
        self.is_warm = True
        _lower_priority()
        while project := self._next():
            try:
                self._tend(project)
            except Exception as error:
                failures.report(project.key, "serve", error)

    def _tend(self, project: Project) -> None:
        if projects.find(project.root) != project:  # It was moved, deleted or linked to another.
            return
        afterwards.wrap_up(project, self._memory_of)
        if agent := afterwards.sleeper(project, self._memory_of):
            afterwards.sleep(project, self._memory_of, agent)
        memory = self._memory_of(project, SYSTEM)
        if project not in self._searched:  # The first search loads the index.
            self._searched.add(project)
            memory.search(project.name)
        if time.monotonic() >= self._embed_from:
            report = memory.index(_STEP)
            if report.notice:
                self._embed_from = time.monotonic() + _RETRY
            elif report.embedded and report.pending:
                self.schedule(project, 0)
        if memory.sync_if_due():
            self.schedule(project, _SYNC_AGAIN)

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


def _load_the_embedder() -> None:
    from soneca.language.models import load_embedder
    from soneca.recall.settings import SearchSettings

    with suppress(SonecaError):  # Search says why, and goes on by keywords.
        chosen = Settings().section(SearchSettings)
        if chosen.uses_vectors:
            load_embedder(chosen.embedder, chosen.embedder_url, fetch=False)


def _lower_priority() -> None:
    """Lower this thread's priority alone: a hook's answer must not wait behind the developer's build."""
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
