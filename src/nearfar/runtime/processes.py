"""Starting other programs and streaming their output, so that a cancelled call leaves nothing of them behind."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple, TypeVar

MAX_MESSAGE_BYTES = 32_000_000

Started = TypeVar("Started")
Consumer = Callable[[bytes], bool | None]
"""Receives output as it comes. Returning True ends the program."""


class Exit(NamedTuple):
    status: int | None
    """0 too if the consumer ended the program."""
    messages: bytes
    """Its standard error."""


async def spawn(starting: Awaitable[Started], end: Callable[[Started], Awaitable[object]]) -> Started:
    """Await the start of a process. If cancelled meanwhile, let it start, and then `end` it.

    asyncio connects a process's pipes one by one, and when it is cancelled halfway, it leaves the later ones open.
    """
    task = asyncio.ensure_future(starting)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(OSError):
            await end(await task)
        raise


async def run_program(command: Sequence[str], folder: Path, consume: Consumer) -> Exit:
    """The program has ended by the time this returns, fails or is cancelled. Raises OSError if it cannot start."""
    run = _Run(consume)
    starting = asyncio.get_running_loop().subprocess_exec(lambda: run, *command, cwd=folder, stdin=DEVNULL)
    transport, _ = await spawn(starting, lambda _: run.end())
    try:
        await run.ended.wait()
    except asyncio.CancelledError:
        await run.end()
        raise
    if run.error:
        raise run.error
    return Exit(0 if run.killed else transport.get_returncode(), bytes(run.messages))


class _Run(asyncio.SubprocessProtocol):
    def __init__(self, consume: Consumer) -> None:
        self._consume = consume
        self.messages = bytearray()
        self.ended = asyncio.Event()
        self.killed = False
        self.error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.killed:
            return
        if fd == 2:
            self.messages += data[: max(0, MAX_MESSAGE_BYTES - len(self.messages))]
            return
        try:
            if self._consume(data):
                self._kill()
        except Exception as error:
            self.error = error
            self._kill()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport.close()
        self.ended.set()

    async def end(self) -> None:
        self._kill()
        await self.ended.wait()

    def _kill(self) -> None:
        self.killed = True
        # Not `transport.kill()`: that polls, and so can reap the process behind the event loop's back.
        if self._transport.get_returncode() is None:
            with suppress(OSError):
                os.kill(self._transport.get_pid(), getattr(signal, "SIGKILL", signal.SIGTERM))
