"""Keeping background work out of the way of the searches that are running."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from nearfar.runtime.threads import checkpoint, in_joined_thread

_SLICE_SECONDS = 0.01
_PAUSE_SECONDS = 0.14
_PATIENCE_SECONDS = 2

Item = TypeVar("Item")


class Throttle:
    def __init__(self) -> None:
        self._scans = 0
        self._quiet = threading.Event()
        self._quiet.set()

    @contextmanager
    def scanning(self) -> Iterator[None]:
        self._scans += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._scans -= 1
            if not self._scans:
                self._quiet.set()

    async def wait_for_quiet(self) -> None:
        """Wait for the scans to let up, but not for ever."""
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while self._scans and time.monotonic() < give_up:
            await asyncio.sleep(_SLICE_SECONDS)

    async def for_each(self, items: Iterable[Item], work: Callable[[Item], object]) -> None:
        """Do the work in a thread, which has ended by the time this returns or is cancelled.

        During scans it gets a fifteenth of a core, so that it finishes even if they never let up.
        """

        def run() -> None:
            slice_ends = time.monotonic() + _SLICE_SECONDS
            for item in items:
                checkpoint()
                work(item)
                if time.monotonic() > slice_ends:
                    self._quiet.wait(_PAUSE_SECONDS)
                    slice_ends = time.monotonic() + _SLICE_SECONDS

        await in_joined_thread(run)
