"""Work that runs beside the task that starts it, and never outlives it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

Value = TypeVar("Value")


@asynccontextmanager
async def alongside(work: Coroutine[Any, Any, Value]) -> AsyncIterator[asyncio.Task[Value]]:
    """Run `work` as a task until the block ends. Unlike in a TaskGroup, its error is raised only where awaited."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def each_of(items: Iterable[Value], work: Callable[[Value], Awaitable[None]], at_once: int) -> None:
    """Run `work` on each item, `at_once` at a time. The first error ends the rest, and is raised as it is."""
    waiting = iter(items)

    async def take_turns() -> None:
        for item in waiting:
            await work(item)

    tasks = [asyncio.create_task(take_turns()) for _ in range(max(at_once, 1))]
    try:
        # Not `gather`: it would cancel them too, and a second cancellation cuts their cleaning up short.
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        for task in ended:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
