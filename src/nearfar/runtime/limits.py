"""Sharing cores and memory among calls, so that many at once slow each other down but do not all fail."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nearfar.errors import ToolError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Slots:
    """A first-come queue. One who holds a slot for too long stops counting, so that stuck work blocks no other."""

    def __init__(self, count: int, most_seconds: float) -> None:
        self._free = asyncio.Semaphore(count)
        self._most_seconds = most_seconds

    @property
    def are_taken(self) -> bool:
        return self._free.locked()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        await self._free.acquire()
        is_held = True

        def release() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._free.release()

        timer = asyncio.get_running_loop().call_later(self._most_seconds, release)
        try:
            yield
        finally:
            timer.cancel()
            release()


class ByteBudget:
    """The memory for the bodies that calls are downloading or converting.

    Calls take bytes as they arrive. When none are left, each would wait for the others for ever, so a few at a time
    may overdraw: they finish, and give back all that they took.
    """

    FREE_BYTES = 256_000
    """The bytes that each call may hold without asking, so that small pages never wait behind large ones."""
    SHARED_BYTES = 16_000_000
    OVERDRAFTS = 2

    def __init__(self, patience_seconds: float) -> None:
        self.left_bytes = self.SHARED_BYTES
        self.overdrafts = asyncio.Semaphore(self.OVERDRAFTS)
        self.patience_seconds = patience_seconds


class Lease:
    """One call's share of a ByteBudget. Use it with `with`, for as long as the call holds its body."""

    def __init__(self, budget: ByteBudget) -> None:
        self._budget = budget
        self._free_bytes, self._taken_bytes, self._overdraws = budget.FREE_BYTES, 0, False

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self._budget.left_bytes += self._taken_bytes
        if self._overdraws:
            self._budget.overdrafts.release()

    async def take(self, size_bytes: int) -> None:
        """Wait until there is room for so many more bytes. Raises ToolError if that takes too long."""
        budget, needed = self._budget, size_bytes - self._free_bytes
        self._free_bytes = max(0, -needed)
        if needed <= 0 or self._overdraws:
            return
        if needed <= budget.left_bytes:
            budget.left_bytes -= needed
            self._taken_bytes += needed
            return
        try:
            async with asyncio.timeout(budget.patience_seconds):
                self._overdraws = await budget.overdrafts.acquire()
        except TimeoutError:
            raise ToolError(
                f"Not downloaded: other large downloads filled the memory set aside for them for "
                f"{budget.patience_seconds:.3g} s. Try again when they have finished."
            ) from None
