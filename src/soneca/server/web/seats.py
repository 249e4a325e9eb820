"""Who is at the page: the machine's owner, by a link that works once, or the holder of a token."""

import hmac
import secrets
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from soneca.host import clock
from soneca.memory import Memory

ROOT = "/ui"
TEAM = "team"
COOKIE = "soneca"
LINK_LASTS, SEAT_LASTS = timedelta(minutes=5), timedelta(hours=12)


def _secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass
class Seat:
    """A browser's session. Cookies go to every port of a host, so its own is confined to a random path."""

    memory: Memory
    ends: datetime
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    code: str = field(default_factory=_secret)  # of its link, until that is used
    cookie: str = field(default_factory=_secret)


class Seats:
    def __init__(self) -> None:
        self._seats: dict[str, Seat] = {}
        self._lock = threading.Lock()

    def invite(self, memory: Memory) -> str:
        """Create a link that works once, and return its path."""
        now = clock.now()
        seat = Seat(memory, now + LINK_LASTS)
        with self._lock:
            self._seats = {name: each for name, each in self._seats.items() if each.ends > now}
            self._seats[seat.name] = seat
        return f"{ROOT}/{seat.name}/enter?code={seat.code}"

    def enter(self, name: str, code: str) -> Seat | None:
        with self._lock:
            seat = self._current(name)
            if not (seat and seat.code and same(code, seat.code)):
                return None
            seat.code, seat.ends = "", clock.now() + SEAT_LASTS
            return seat

    def find(self, name: str, cookie: str) -> Seat | None:
        seat = self._current(name)
        return seat if seat and same(cookie, seat.cookie) else None

    def leave(self, name: str) -> None:
        with self._lock:
            self._seats.pop(name, None)

    def _current(self, name: str) -> Seat | None:
        seat = self._seats.get(name)
        return seat if seat and clock.now() < seat.ends else None


def form_key(cookie: str) -> str:
    """What every form must send back. It follows from the cookie, so any server of a team can check it."""
    return hmac.new(cookie.encode(errors="replace"), b"form", "sha256").hexdigest()


def same(given: str, known: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), known.encode())
