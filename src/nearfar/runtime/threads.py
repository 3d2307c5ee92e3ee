"""Blocking work in a thread. It is stopped the way that all work is: by cancelling the task that awaits it."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_cancelled = contextvars.ContextVar[threading.Event | None]("cancelled", default=None)


def checkpoint() -> None:
    """End a thread whose task was cancelled, since Python cannot kill one. Call this in any long loop."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise asyncio.CancelledError


async def in_thread(function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
    """Run a function in a thread. If cancelled, return at once; the thread ends at its next `checkpoint`."""
    return await _run(lambda: function(*args, **kwargs), join=False)


async def in_joined_thread(function: Callable[[], Value]) -> Value:
    """Run a function in a thread, and wait for it to end even if cancelled. For work that changes shared state."""
    return await _run(function, join=True)


async def _run(function: Callable[[], Value], *, join: bool) -> Value:
    cancelled = threading.Event()

    def work() -> Value | None:
        _cancelled.set(cancelled)
        try:
            checkpoint()
            return function()
        except BaseException:
            if cancelled.is_set():
                return None  # Nobody is left to receive the error.
            raise

    thread = asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work)
    try:
        return cast(Value, await (asyncio.shield(thread) if join else thread))
    except asyncio.CancelledError:
        cancelled.set()
        while join and not thread.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([thread])
        raise
