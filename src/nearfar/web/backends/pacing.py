"""Spacing out requests to a service that limits their rate."""

import asyncio
import math
import time
from collections import deque

_POLL_SECONDS = 0.02


class Pacer:
    """A first-come queue. It polls, so that it sees a new interval at once and belongs to no one event loop."""

    def __init__(self, interval_seconds: float) -> None:
        self.interval_seconds = interval_seconds
        self._last_start = -math.inf
        self._paused_until = -math.inf
        self._queue: deque[object] = deque()

    @property
    def was_paused(self) -> bool:
        return self._paused_until > -math.inf

    async def turn(self) -> None:
        ticket = object()
        self._queue.append(ticket)
        try:
            while self._queue[0] is not ticket or time.monotonic() < self._next_start():
                await asyncio.sleep(_POLL_SECONDS)
            self._last_start = time.monotonic()
        finally:
            self._queue.remove(ticket)

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _next_start(self) -> float:
        return max(self._last_start + self.interval_seconds, self._paused_until)
