"""How often a token may call, and how often an address may without one."""

import math
import threading
import time

from soneca.host.locale import tr
from soneca.model.errors import Unavailable
from soneca.server.refusals import Refused
from soneca.server.settings import ServerSettings

_MOST_REMEMBERED = 100_000


class Rates:
    """A leaky bucket for each caller, kept as the moment at which it will be empty."""

    def __init__(self, settings: ServerSettings) -> None:
        self._per_minute = settings.requests_per_minute
        self._step = 60 / settings.requests_per_minute
        self._depth = settings.burst * self._step
        self._empty_at: dict[object, float] = {}
        self._lock = threading.Lock()

    def spend(self, caller: object) -> None:
        now = time.monotonic()
        with self._lock:
            if len(self._empty_at) > _MOST_REMEMBERED:
                self._empty_at = {each: at for each, at in self._empty_at.items() if at > now}
            level = max(self._empty_at.get(caller, now) - now, 0) + self._step
            if level <= self._depth:
                self._empty_at[caller] = now + level
                return
        wait, most = math.ceil(level - self._depth), self._per_minute
        error = Unavailable(
            cause=tr(
                f"This caller is over {most} requests a minute.",
                f"Este cliente passou de {most} pedidos por minuto.",
            ),
            remedy=tr(f"Try again in {wait} s.", f"Tente de novo em {wait} s."),
        )
        raise Refused(429, error, {"retry-after": str(wait)})
