"""Whose request runs next on a busy server.

Threads share one interpreter, so running more requests at once only makes each slower. A few run, and the
rest wait by tenant, who take turns. Reads have a lane of their own, since a prompt is waiting for them.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_SLICE = 0.2  # Seconds after which a request runs on without its place, so a sleep holds no one up.


class Lane:
    """Only for the event loop's thread."""

    def __init__(self, places: int, slice_seconds: float = _SLICE) -> None:
        self._free = places
        self._slice = slice_seconds
        self._waiting: dict[int, deque[asyncio.Future[None]]] = {}  # in the order of their turns

    @asynccontextmanager
    async def place_for(self, tenant: int) -> AsyncIterator[None]:
        await self._take(tenant)
        is_held = True

        def give_up() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._pass_on()

        timer = asyncio.get_running_loop().call_later(self._slice, give_up)
        try:
            yield
        finally:
            timer.cancel()
            give_up()

    async def _take(self, tenant: int) -> None:
        if self._free:
            self._free -= 1
            return
        called = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant, deque()).append(called)
        try:
            await called
        except asyncio.CancelledError:
            if not called.cancelled():  # It had just been given the place.
                self._pass_on()
            raise

    def _pass_on(self) -> None:
        while self._waiting:
            tenant = next(iter(self._waiting))
            theirs = self._waiting.pop(tenant)
            called = theirs.popleft()
            if theirs:
                self._waiting[tenant] = theirs
            if not called.cancelled():
                called.set_result(None)
                return
        self._free += 1
