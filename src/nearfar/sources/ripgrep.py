"""Running ripgrep: finding the program, streaming its output, and telling its warnings from its failures."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.processes import Consumer, run_program

# Releases before 14 do not put `rg: ` before a message, so there each line is taken to be one.
_MESSAGE_START = re.compile(r"\n(?=rg: )")
# ./src/locked: Permission denied (os error 13)
# /home/me/.gitignore: line 3: error parsing glob '[z-a]': invalid range
_ABOUT_A_PATH = re.compile(r"(\./.*?|.*?ignore|.*?exclude): (line \d+: .*|.*\(os error \d+\))", re.DOTALL)
# DEBUG|ignore::walk|crates/ignore/src/walk.rs:1942: ignoring ./build: Ignore(IgnoreMatch(Gitignore(...
_SKIPPED = re.compile(r"DEBUG\|ignore::walk\|\S+ ignoring \./(.*?): Ignore\(IgnoreMatch\(", re.DOTALL)


class RipgrepError(ToolError):
    """ripgrep started, but did not finish its work."""


class Problem(NamedTuple):
    """A file or folder that could not be read, or an ignore file with a bad line."""

    path: str
    cause: str


class Diagnostics(NamedTuple):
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


async def run_ripgrep(root: Path, arguments: Sequence[str], consume: Consumer) -> Diagnostics:
    """Run ripgrep in `root`. The process has ended by the time this returns, fails or is cancelled."""
    try:
        status, messages = await run_program(
            [find_ripgrep(), "--no-config", "--path-separator=/", *arguments], root, consume
        )
    except OSError as error:
        raise ToolError(f"ripgrep could not be started: {error}.") from None
    return _diagnostics(status, os.fsdecode(messages).strip())


def _diagnostics(status: int | None, messages: str) -> Diagnostics:
    found, failures = Diagnostics([], set()), []
    for message in _MESSAGE_START.split(messages) if messages.startswith("rg: ") else messages.splitlines():
        message = message.removeprefix("rg: ")
        if skipped := _SKIPPED.match(message):
            found.skipped.add(skipped[1])
        elif message.startswith("DEBUG|"):
            continue
        elif about := _ABOUT_A_PATH.fullmatch(message):
            # An ignore file above the root is named without its folder, which is not ours to show.
            path = about[1][2:] if about[1].startswith("./") else os.path.basename(about[1])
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
