"""uvicorn, told when to announce itself and when to end."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from importlib import import_module

import uvicorn
from fastapi import FastAPI

from soneca.server.resident_state import Residence

_GRACE = 3  # Seconds for the requests and the work in hand. Whatever is cut off was in a transaction.


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, announce: Callable[[], None]) -> None:
        super().__init__(
            uvicorn.Config(
                app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=_GRACE
            )
        )
        self._residence: Residence = app.state.residence
        self._announce = announce

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._announce()
        self._residence.worker.start()

    async def on_tick(self, counter: int) -> bool:
        due = self._residence.stopping or (counter % 10 == 0 and self._residence.should_exit())
        return due or await super().on_tick(counter)


def run(app: FastAPI, listener: socket.socket, announce: Callable[[], None]) -> None:
    # A hook should not wait the usual 5 ms for the interpreter each time that background work has it.
    sys.setswitchinterval(0.001)
    # uvicorn raises the signal again once it has shut down, which would skip the tidying up.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # The facade imports these on first use, which no hook should have to wait for.
    for module in ("packing", "brief", "held", "help"):
        import_module(f"soneca.context.{module}")
    gc.freeze()  # Or each full collection would walk all that was imported, in the middle of a hook.
    try:
        _Server(app, announce).run([listener])
    except KeyboardInterrupt:
        pass
    finally:
        app.state.residence.close(_GRACE)
        # A thread that waits for a locked database must not keep the process alive.
        last_resort = threading.Timer(_GRACE, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
