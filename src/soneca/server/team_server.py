"""Runs a server for a team. It is no one's resident process, so any number may run."""

import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import uvicorn

from soneca.model.errors import Unavailable
from soneca.server.app import create_app
from soneca.server.refusals import log
from soneca.server.resident_process import listening

_GRACE = 20  # Seconds for the requests in hand, which is less than an orchestrator gives.
_KEEP_ALIVE = 75  # Longer than a balancer's, or it would send a request down a connection that is closing.


def serve(host: str, port: int, hosts: Sequence[str], started: Callable[[str], None]) -> None:
    app = create_app(None, hosts)
    try:
        log.info("Using %s", app.state.service.database.name)
    except Unavailable as error:  # It may be starting too. Until then the answer is 503.
        log.warning("%s", error)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_graceful_shutdown=_GRACE,
    )
    # uvicorn raises the signal again once it has shut down, which would make a clean stop look like a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with listening(port, host) as listener, suppress(KeyboardInterrupt):
        name = f"[{host}]" if listener.family is socket.AF_INET6 else host
        started(f"http://{name}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])
