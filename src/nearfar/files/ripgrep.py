"""Running ripgrep: finding the program, streaming its output, and telling its warnings from its failures."""

import os
import re
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.limits import usable_cores
from nearfar.runtime.processes import MAX_MESSAGE_BYTES, Consumer, find_installed, run_program
from nearfar.runtime.tasks import alongside, each_of
from nearfar.text import lazy_regex

RELEASE = 15
"""The major release of ripgrep that is needed. Only its debug log says what is ignored, and that may change."""
MAX_WALKING_BYTES = 500_000_000
"""ripgrep's memory limit where it reads ignore files, and searches only files of up to 1 MB."""
MAX_SEARCHING_BYTES = 4_000_000_000
"""ripgrep's memory limit where files have any size. It holds a whole line in memory."""
MAX_PROCESSES = 8
"""The most processes that share one list of files."""

_checked_programs: set[str] = set()

_MESSAGE_START = lazy_regex(r"\n(?=rg: )")
# ./src/locked: Permission denied (os error 13)
# /home/me/.gitignore: line 3: error parsing glob '[z-a]': invalid range
_ABOUT_A_PATH = lazy_regex(r"(\./.*?|.*?ignore|.*?exclude): (line \d+: .*|.*\(os error \d+\))", re.DOTALL)
# DEBUG|ignore::walk|crates/ignore/src/walk.rs:1942: ignoring ./build: Ignore(IgnoreMatch(Gitignore(...
_SKIPPED = lazy_regex(r"DEBUG\|ignore::walk\|\S+ ignoring \./(.*?): Ignore\(IgnoreMatch\((Types)?", re.DOTALL)
# DEBUG|ignore::walk|crates/ignore/src/walk.rs:1998: ignoring ./data.json: 1371533 bytes
_TOO_LARGE = lazy_regex(r"DEBUG\|ignore::walk\|\S+ ignoring \./(.*): \d+ bytes", re.DOTALL)


class RipgrepError(ToolError):
    """ripgrep started, but did not finish its work."""


class OutOfMemory(RipgrepError):
    """ripgrep reached its memory limit."""


class Problem(NamedTuple):
    """A file or folder that could not be read, or an ignore file with a bad line."""

    path: str
    cause: str


class Diagnostics(NamedTuple):
    problems: list[Problem]
    skipped: set[str]
    """The paths that the ignore rules left out. Only a run with `--debug` tells."""
    too_large: set[str]
    """The files that `--max-filesize` left out, in a run with `--debug`."""
    of_unwanted_type: set[str]
    """The files that `--type-not` left out, in a run with `--debug`."""


def find_ripgrep() -> str:
    if program := find_installed("rg"):
        return program
    raise ToolError("ripgrep (rg) was not found. Install it with the system's package manager, or reinstall nearfar.")


def as_argument(path: str) -> str:
    """Spell a root-relative path so that it cannot be taken for an option, or for standard input."""
    return f"./{path}"


def argument_batches(paths: Iterable[str], count: int = 1) -> list[list[str]]:
    """Split `paths` into `count` lists of arguments, or more if the system's limit on a command's length requires."""
    limit = 24_000 if sys.platform == "win32" else os.sysconf("SC_ARG_MAX") // 2
    arguments = [f"./{path}" for path in paths]
    while True:
        batches = [arguments[first::count] for first in range(min(count, len(arguments)))]
        # Each argument also takes a terminator and a pointer.
        if all(len(batch) == 1 or len(os.fsencode("".join(batch))) + 9 * len(batch) < limit for batch in batches):
            return batches
        count += 1


async def run_in_batches(paths: Iterable[str], worth: int, run: Callable[[list[str]], Awaitable[None]]) -> None:
    """Split `paths` among up to `worth` processes, and call `run` with the arguments of each, all at once."""
    batches = argument_batches(paths, min(worth, usable_cores(), MAX_PROCESSES))
    await each_of(batches, run, len(batches))


async def run_ripgrep(
    root: Path,
    arguments: Sequence[str],
    consume: Consumer,
    max_log_bytes: int = MAX_MESSAGE_BYTES,
    *,
    stdin: IO[bytes] | None = None,
) -> Diagnostics:
    """Run ripgrep in `root`. The process has ended by the time this returns, fails or is cancelled."""
    command = [program := find_ripgrep(), "--no-config", "--path-separator=/", *arguments]
    memory = MAX_SEARCHING_BYTES if "--no-ignore" in arguments else MAX_WALKING_BYTES
    try:
        # The check runs beside the first use, so that a command does not wait for two programs in turn.
        async with alongside(_require_release(program, root)) as check:
            status, messages = await run_program(
                command, root, consume, max_memory_bytes=memory, max_message_bytes=max_log_bytes, stdin=stdin
            )
            await check
    except OSError as error:
        require_root(root)
        raise ToolError(f"ripgrep could not be started: {error}.") from None
    return _diagnostics(status, os.fsdecode(messages).strip())


def wrong_release(program: str, version: bytes) -> str:
    """Say that a ripgrep will not do, given what its `--version` printed. Empty if it will."""
    if version.startswith(b"ripgrep %d." % RELEASE):
        return ""
    return f"{program} is not ripgrep {RELEASE}, which nearfar needs. The user can install that, or reinstall nearfar."


async def _require_release(program: str, root: Path) -> None:
    if program in _checked_programs:
        return
    output = bytearray()
    await run_program([program, "--version"], root, output.extend, max_memory_bytes=MAX_WALKING_BYTES)
    if problem := wrong_release(program, bytes(output)):
        raise ToolError(problem)
    _checked_programs.add(program)


def require_root(root: Path) -> None:
    if not root.is_dir():
        raise ToolError(f"The root {root} no longer exists: it was deleted or moved. The user can choose another.")


def _with_slashes(path: str) -> str:
    """Put `/` in a path from a message. `--path-separator` misses those, so on Windows they have `./src\\build`."""
    return path.replace(os.sep, "/")


def _diagnostics(status: int | None, messages: str) -> Diagnostics:
    if status and status < 0 and re.search(r"memory allocation of \d+ bytes failed", messages):
        raise OutOfMemory("ripgrep failed: it ran out of memory. A line may be too long, or the pattern too large.")
    found, failures = Diagnostics([], set(), set(), set()), []
    for message in _MESSAGE_START.split(messages) if messages else ():
        message = message.removeprefix("rg: ")
        if skipped := _SKIPPED.match(message):
            (found.of_unwanted_type if skipped[2] else found.skipped).add(_with_slashes(skipped[1]))
        elif large := _TOO_LARGE.fullmatch(message):
            found.too_large.add(_with_slashes(large[1]))
        elif message.startswith("DEBUG|"):
            continue
        elif about := _ABOUT_A_PATH.fullmatch(message):
            # An ignore file above the root is named without its folder, which is not ours to show.
            path = _with_slashes(about[1][2:]) if about[1].startswith("./") else os.path.basename(about[1])
            cause = about[2].splitlines()[0].rpartition(f"{about[1]}: ")[2]
            # ripgrep quotes a bad line, but an ignore file may be a link to a file that is not ours to show either.
            if bad_line := re.match(r"line \d+(?=: error parsing glob)", about[2]):
                cause = f"{bad_line[0]} is not a valid pattern, and was not applied"
            found.problems.append(Problem(path, cause))
        else:
            failures.append(message)
    if status not in (0, 1) and (failures or status != 2 or not found.problems):
        raise RipgrepError("ripgrep failed: " + ("\n".join(failures)[:2000] or f"it ended with status {status}."))
    found.problems.sort()
    return found
