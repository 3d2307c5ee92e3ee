"""Limiting the requests that are under way to one origin."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

USUAL_ORIGIN_CONNECTIONS = 32
MAX_ORIGIN_CONNECTIONS = 100
PATIENCE_SECONDS = 2


class Turns:
    """A quick server is best used over a few warm connections. A slow one gets more, or the queue would time out."""

    def __init__(self) -> None:
        self._usual = asyncio.Semaphore(USUAL_ORIGIN_CONNECTIONS)
        self._most = asyncio.Semaphore(MAX_ORIGIN_CONNECTIONS)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._most, AsyncExitStack() as held:
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await held.enter_async_context(self._usual)
            yield
