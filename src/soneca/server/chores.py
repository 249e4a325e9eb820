"""A server's background work: embedding what was written, sleeping when that is due, and tidying up."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from soneca.host import clock, environment, resident
from soneca.memory import Memory
from soneca.memory.privacy import finish_erasures
from soneca.model.errors import Locked, SonecaError, Unavailable
from soneca.server.refusals import fault, log
from soneca.server.service import Service
from soneca.sleep.settings import SleepSettings
from soneca.store import audit, chores, hosting, tenants
from soneca.store.access import Access
from soneca.store.chores import Chore

_PAUSE = 1.0  # Seconds between looks at an empty queue.
_STEP = 64  # Passages embedded before the next tenant has its turn.
_CLAIM = timedelta(minutes=5)  # After it, another server takes the work over.
_AGAIN = timedelta(seconds=1)
_NEXT_DOWNLOAD = 600.0  # Seconds before a model that could not be fetched is tried again.
_NEXT_TIDYING = 600.0  # seconds


class Chores:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="soneca-chores", daemon=True)
        self._fetch_from = self._tidy_from = 0.0

    def start(self) -> None:
        self._thread.start()

    def stop(self, seconds: float) -> bool:
        """Stop the thread. Returns whether it ended in time."""
        self._stopping.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def do_one(self) -> bool:
        """Do one chore. False if none was due."""
        database = self._service.database
        with database.transaction(write=False) as connection:
            due = chores.first_due(connection, clock.now())
        if due is None:
            return False
        if claimed := self._postpone(due, _CLAIM):
            access = hosting.for_system(database, claimed.space, claimed.personal)
            is_done = access is None or self._tend(access)
            with database.transaction(write=True, durable=False, space=None) as connection:
                if not (is_done and chores.finish(connection, claimed)):
                    self._postpone(claimed, _AGAIN if is_done else timedelta(0))
        return True

    def tidy(self) -> None:
        """Prune the audit trail if that is asked for, and finish an erasure that was cut short or put off."""
        database, days = self._service.database, self._service.settings.audit_days
        with database.transaction(write=False) as connection:
            spaces = [tenant.space for tenant in tenants.every(connection)]
        for space in spaces if days else ():
            has_more = True
            while has_more and not self._stopping.is_set():
                with database.transaction(write=True, durable=False, space=None) as connection:
                    has_more = audit.prune(connection, space, clock.now() - timedelta(days))
        if spaces and (access := hosting.for_system(database, spaces[0], spaces[0])):
            finish_erasures(access)

    def _run(self) -> None:
        while not self._stopping.wait(_PAUSE):
            try:
                while self._service.is_open and not self._stopping.is_set():
                    self._service.write_waiting()
                    if time.monotonic() >= self._tidy_from:
                        self._tidy_from = time.monotonic() + _NEXT_TIDYING
                        self.tidy()
                    if not self.do_one():
                        break
            except Unavailable:  # Requests report it. What was claimed comes due again.
                pass
            except SonecaError as error:
                log.warning("background work: %s", type(error).__name__)
            except Exception as error:
                fault(error)

    def _postpone(self, chore: Chore, by: timedelta) -> Chore | None:
        with self._service.database.transaction(write=True, durable=False, space=None) as connection:
            return chores.put_off(connection, chore, clock.now() + by)

    def _tend(self, access: Access) -> bool:
        """Sleep if that is due, and embed one batch. Returns whether all is done."""
        from soneca.recall import indexing

        memory = Memory(access)
        if environment.is_automatic() and access.settings.section(SleepSettings).auto:
            with suppress(Locked):
                if memory.sleep_due():
                    memory.sleep()
        fetch = resident.may_start() and time.monotonic() >= self._fetch_from
        report = indexing.index(replace(access, wide=True), _STEP, fetch=fetch)
        if report.notice and fetch:
            self._fetch_from = time.monotonic() + _NEXT_DOWNLOAD
        return not (report.embedded and report.pending)
