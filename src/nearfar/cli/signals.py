"""Ending tidily when the process is told to end: no child runs on, and no temporary folder stays."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from typing import TypeVar

from nearfar.toolkit import Toolkit

GRACE_SECONDS = 5
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

Value = TypeVar("Value")


async def until_signal(toolkit: Toolkit, work: Awaitable[Value], signals: Sequence[int] = ENDING_SIGNALS) -> Value:
    """Await `work`. At one of these signals, cancel the toolkit's calls and close it, and then die of that signal."""
    loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
    received, woken = list[int](), asyncio.Event()
    task.add_done_callback(lambda _: woken.set())

    def note(number: int, _: object) -> None:
        received.append(number)
        loop.call_soon_threadsafe(woken.set)

    # `nohup` has a signal ignored, and only the main thread may handle one.
    is_main = threading.current_thread() is threading.main_thread()
    usual = {
        each: signal.signal(each, note) for each in signals if is_main and signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        await woken.wait()
        if received:
            # Not by cancelling `work`, which may be waiting for a line of input in a thread.
            with suppress(TimeoutError):
                async with asyncio.timeout(GRACE_SECONDS):
                    await toolkit._stop()
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
        return await task
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if task.cancel():
            await asyncio.wait([task])
