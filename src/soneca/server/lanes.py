"""Whose request runs next on a busy server.

Threads share one interpreter, so running more requests at once only makes each slower. A few run, and the
rest wait by tenant, who take turns. Writes join them one at a time, since a prompt waits for a read.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

_AT_ONCE = 4
_SLICE = 0.2  # Seconds after which a request runs on without its place, so a sleep holds no one up.


class Lanes:
    def __init__(self, slice_seconds: float = _SLICE) -> None:
        self._all, self._writes = Lane(_AT_ONCE, slice_seconds), Lane(1, slice_seconds)

    @asynccontextmanager
    async def place_for(self, tenant: int, *, is_read: bool) -> AsyncIterator[None]:
        async with nullcontext() if is_read else self._writes.place_for(tenant), self._all.place_for(tenant):
            yield


class Lane:
    """Gives a few slots to waiting tenants in turn. Only for the event loop's thread."""

    def __init__(self, places: int, slice_seconds: float) -> None:
        self._free = places
        self._slice = slice_seconds
        self._waiting: dict[int, deque[asyncio.Future[None]]] = {}  # in the order of their turns

    @asynccontextmanager
    async def place_for(self, tenant: int) -> AsyncIterator[None]:
        await self._take(tenant)
        is_held = True

        def release_once() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._release()

        timer = asyncio.get_running_loop().call_later(self._slice, release_once)
        try:
            yield
        finally:
            timer.cancel()
            release_once()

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
                self._release()
            raise

    def _release(self) -> None:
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
