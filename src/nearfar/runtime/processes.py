"""Starting other programs and streaming their output, so that a cancelled call leaves nothing of them behind."""

import asyncio
import errno
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import IO, NamedTuple, TypeVar

from nearfar.errors import ToolError

MAX_MESSAGE_BYTES = 128_000_000

_TRICKLE_BYTES = 4096
_COLLECTING_SECONDS = 0.01
_SHELL = "/bin/sh"
_groups: list[int] = []

Started = TypeVar("Started")
Consumer = Callable[[bytes], bool | None]
"""A function that receives output as it comes. Returning True ends the program."""


class Exit(NamedTuple):
    status: int | None
    """The exit status, or 0 if the consumer ended the program."""
    messages: bytes
    """The program's standard error."""


class TooManyMessages(ToolError):
    """A program wrote more to standard error than its caller would take."""


class UnsuitableLoop(ToolError):
    """asyncio raised NotImplementedError when asked to start a process."""

    def __init__(self) -> None:
        super().__init__(
            "This event loop cannot start other programs, which nearfar needs to do. On Windows, the user can run "
            "nearfar on asyncio's default ProactorEventLoop, in place of a SelectorEventLoop."
        )


def is_closed_pipe(error: BaseException) -> bool:
    """Whether a write failed because the reader has gone. Windows calls that an invalid argument."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


@contextmanager
def children_tied_to_us() -> Iterator[None]:
    """Have the programs that are started meanwhile killed when this process ends, even if it is killed itself.

    They join the process group of a shell, which waits for the end of a pipe that only this process holds. Setting
    the kernel's own signal for a parent's death would take a full fork for each.
    """
    if sys.platform == "win32" or not os.path.exists(_SHELL):
        yield
        return
    reading, writing = os.pipe()
    try:
        script = "exec 3<&0; (trap '' HUP INT TERM; read _ <&3; kill -s KILL 0) &"
        with Popen(
            [_SHELL, "-c", script], stdin=reading, stdout=DEVNULL, stderr=DEVNULL, process_group=0, env={}, cwd="/"
        ) as shell:
            _groups.append(shell.pid)
        yield
    finally:
        _groups.clear()
        os.close(reading)
        os.close(writing)


def process_group() -> int | None:
    """Return the group for a new child, if children are tied to this process."""
    with suppress(OSError, IndexError):
        if sys.platform != "win32":
            os.killpg(_groups[0], 0)
            return _groups[0]
    return None


async def spawn(starting: Awaitable[Started], end: Callable[[Started], Awaitable[object]]) -> Started:
    """Await the start of a process. If cancelled meanwhile, let it start, and then `end` it.

    asyncio connects a process's pipes one by one, and when it is cancelled halfway, it leaves the later ones open.
    """
    task = asyncio.ensure_future(starting)
    try:
        return await asyncio.shield(task)
    except NotImplementedError:
        raise UnsuitableLoop from None
    except asyncio.CancelledError:
        with suppress(OSError, NotImplementedError):
            await end(await task)
        raise


def find_program(name: str, folders: Iterable[str]) -> str | None:
    for folder in folders:
        program = os.path.join(folder, f"{name}.exe" if sys.platform == "win32" else name)
        # A relative entry of PATH would run a program from the project being searched.
        if os.path.isabs(folder) and os.access(program, os.X_OK):
            return program
    return None


def find_installed(name: str) -> str | None:
    """Find a program that comes in a wheel. That puts it in the scripts folder, which need not be on PATH."""

    def folders() -> Iterator[str]:
        yield os.path.dirname(sys.executable)
        import sysconfig

        yield sysconfig.get_path("scripts")
        yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
        yield from os.get_exec_path()

    return find_program(name, folders())


async def run_program(
    command: Sequence[str],
    folder: Path,
    consume: Consumer,
    environment: Mapping[str, str] | None = None,
    *,
    max_memory_bytes: int,
    max_message_bytes: int = MAX_MESSAGE_BYTES,
    stdin: IO[bytes] | None = None,
) -> Exit:
    """Run a program, which has ended once this returns, fails or is cancelled. Raises OSError if it cannot start.

    Only Linux enforces `max_memory_bytes`. Past `max_message_bytes` of standard error, it raises TooManyMessages.
    """
    run, loop = _RunningProcess(consume, max_memory_bytes, max_message_bytes), asyncio.get_running_loop()
    starting = loop.subprocess_exec(
        lambda: run, *command, cwd=folder, env=environment, stdin=stdin or DEVNULL, process_group=process_group()
    )
    transport, _ = await spawn(starting, lambda _: run.end())
    try:
        await run.ended.wait()
    except asyncio.CancelledError:
        await run.end()
        raise
    if run.error:
        raise run.error
    return Exit(0 if run.killed else transport.get_returncode(), bytes(run.messages))


class _RunningProcess(asyncio.SubprocessProtocol):
    def __init__(self, consume: Consumer, max_memory_bytes: int, max_message_bytes: int) -> None:
        self._consume = consume
        self._max_memory_bytes, self._max_message_bytes = max_memory_bytes, max_message_bytes
        self.messages = bytearray()
        self.ended = asyncio.Event()
        self.killed = False
        self._paused: asyncio.ReadTransport | None = None
        self.error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        if sys.platform == "linux":
            import resource

            with suppress(OSError, ValueError):  # It has ended already, or a lower limit is in force.
                resource.prlimit(transport.get_pid(), resource.RLIMIT_DATA, (self._max_memory_bytes,) * 2)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.killed:
            return
        try:
            if fd == 2:
                self.messages += data
                if len(self.messages) > self._max_message_bytes:
                    raise TooManyMessages("A program wrote more messages than nearfar reads. Try a narrower path.")
                if len(data) < _TRICKLE_BYTES and len(self.messages) > _TRICKLE_BYTES:
                    self._let_messages_collect()
            elif self._consume(data):
                self._kill()
        except Exception as error:
            self.error = error
            self._kill()

    def process_exited(self) -> None:
        self._read_messages()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport.close()
        self.ended.set()

    async def end(self) -> None:
        self._kill()
        await self.ended.wait()

    def _let_messages_collect(self) -> None:
        """Pause reading standard error. A log comes a few words at a time, and waking for each takes a core."""
        pipe = self._transport.get_pipe_transport(2)
        if isinstance(pipe, asyncio.ReadTransport) and self._transport.get_returncode() is None:
            pipe.pause_reading()
            self._paused = pipe
            asyncio.get_running_loop().call_later(_COLLECTING_SECONDS, self._read_messages)

    def _read_messages(self) -> None:
        if pipe := self._paused:
            self._paused = None
            pipe.resume_reading()

    def _kill(self) -> None:
        self.killed = True
        # Not `transport.kill()`: that polls, and so can reap the process behind the event loop's back.
        if self._transport.get_returncode() is None:
            with suppress(OSError):
                os.kill(self._transport.get_pid(), getattr(signal, "SIGKILL", signal.SIGTERM))
