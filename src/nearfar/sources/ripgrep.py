"""Running ripgrep: finding the program, streaming its output, and telling its warnings from its failures."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from nearfar.errors import ToolError

MAX_MESSAGE_BYTES = 32_000_000

_ABOUT_A_PATH = re.compile(r"rg: (\./.*?|.*?ignore|.*?exclude): (line \d+: .*|.*\(os error \d+\))", re.DOTALL)
_SKIPPED = re.compile(r"rg: DEBUG\|ignore::walk\|\S+ ignoring \./(.*?): Ignore\(IgnoreMatch\(", re.DOTALL)

Consumer = Callable[[bytes], bool | None]
"""Receives output as it comes. Returning True ends the run."""


class Problem(NamedTuple):
    """A file or folder that could not be read, or an ignore file with a bad line."""

    path: str
    cause: str


class Outcome(NamedTuple):
    problems: list[Problem]
    skipped: set[str]
    """What the ignore rules left out. Only a run with `--debug` tells."""


def find_ripgrep() -> str:
    name = "rg.exe" if sys.platform == "win32" else "rg"
    for folder in _program_folders():
        # A relative entry of PATH would run a program from the project being searched.
        if os.path.isabs(folder) and os.access(program := os.path.join(folder, name), os.X_OK):
            return program
    raise ToolError("ripgrep (rg) was not found. Install it with the system's package manager, or reinstall nearfar.")


def _program_folders() -> Iterator[str]:
    """The wheel puts `rg` in the environment's scripts folder, which need not be on PATH."""
    yield os.path.dirname(sys.executable)
    import sysconfig

    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    yield from os.get_exec_path()


async def ripgrep_version(root: Path) -> int:
    """The major version."""
    output = bytearray()
    await run_ripgrep(root, ["--version"], output.extend)
    return int(found[0]) if (found := re.search(rb"\d+", output)) else 0


def as_argument(path: str) -> str:
    """A root-relative path that cannot be taken for an option, or for standard input."""
    return f"./{path}"


def argument_batches(paths: Iterable[str], count: int = 1) -> list[list[str]]:
    """`paths` as arguments in `count` lists, or in more if the system's limit on a command's length requires."""
    limit = 24_000 if sys.platform == "win32" else os.sysconf("SC_ARG_MAX") // 2
    arguments = [f"./{path}" for path in paths]
    while True:
        batches = [arguments[first::count] for first in range(min(count, len(arguments)))]
        # Each argument also takes a terminator and a pointer.
        if all(len(batch) == 1 or len(os.fsencode("".join(batch))) + 9 * len(batch) < limit for batch in batches):
            return batches
        count += 1


async def run_ripgrep(root: Path, arguments: Sequence[str], consume: Consumer) -> Outcome:
    """Run ripgrep in `root`. The process has ended by the time this returns, fails or is cancelled."""
    program, run = find_ripgrep(), _Run(consume)
    try:
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: run, program, "--no-config", "--path-separator=/", *arguments, cwd=root, stdin=DEVNULL
        )
    except OSError as error:
        raise ToolError(f"ripgrep could not be started: {error}.") from None
    try:
        await run.ended.wait()
    except asyncio.CancelledError:
        run.stop()
        await run.ended.wait()
        raise
    finally:
        if run.ended.is_set():
            transport.close()
    if run.error:
        raise run.error
    return _outcome(0 if run.stopped else transport.get_returncode(), os.fsdecode(bytes(run.messages)))


class _Run(asyncio.SubprocessProtocol):
    def __init__(self, consume: Consumer) -> None:
        self._consume = consume
        self.messages = bytearray()
        self.ended = asyncio.Event()
        self.stopped = False
        self.error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.stopped:
            return
        if fd == 2:
            self.messages += data[: max(0, MAX_MESSAGE_BYTES - len(self.messages))]
            return
        try:
            if self._consume(data):
                self.stop()
        except Exception as error:
            self.error = error
            self.stop()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def stop(self) -> None:
        self.stopped = True
        # Not `transport.kill()`: that polls, and so can reap the process behind the event loop's back.
        if self._transport.get_returncode() is None:
            with suppress(OSError):
                os.kill(self._transport.get_pid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def _outcome(status: int | None, messages: str) -> Outcome:
    outcome, failures = Outcome([], set()), []
    for message in re.split(r"\n(?=rg: )", messages.strip()) if messages.strip() else ():
        if skipped := _SKIPPED.match(message):
            outcome.skipped.add(skipped[1])
        elif about := _ABOUT_A_PATH.fullmatch(message):
            # An ignore file above the root is named without its folder, which is not ours to show.
            path = about[1][2:] if about[1].startswith("./") else os.path.basename(about[1])
            cause = about[2].splitlines()[0].rpartition(f"{about[1]}: ")[2]
            # ripgrep quotes a bad line, but an ignore file may be a link to a file that is not ours to show either.
            if bad_line := re.match(r"line \d+(?=: error parsing glob)", about[2]):
                cause = f"{bad_line[0]} is not a valid pattern, and was not applied"
            outcome.problems.append(Problem(path, cause))
        elif not message.startswith("rg: DEBUG|"):
            failures.append(message.removeprefix("rg: "))
    if status not in (0, 1) and (failures or status != 2 or not outcome.problems):
        raise RipgrepError("ripgrep failed: " + ("\n".join(failures)[:2000] or f"it ended with status {status}."))
    outcome.problems.sort()
    return outcome


class RipgrepError(ToolError):
    """ripgrep started, but did not finish its work."""
