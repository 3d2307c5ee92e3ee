"""Which files a search covers. ripgrep alone applies the ignore rules, so every tool agrees on them."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.sources.ripgrep import Diagnostics, Problem, as_argument, find_ripgrep, run_ripgrep

MAX_FILE_BYTES = 1024 * 1024
"""Larger files are searched only on request."""
ALWAYS_SKIPPED = "node_modules"
NEVER_HIDDEN = "--glob=!.*"
"""As a glob, this outranks a type filter or a `!` line in an ignore file, which would bring hidden files back."""
IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
REPOSITORY_MARKERS = (".git", ".jj")

_known_to_report_skips: set[str] = set()


class Scope(NamedTuple):
    path: str
    """A root-relative file or folder; empty for the root."""
    include_ignored: bool


def is_skipped_name(name: str) -> bool:
    return name.startswith(".") or name == ALWAYS_SKIPPED


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def in_repository(root: Path) -> bool:
    return any(os.path.lexists(folder / marker) for folder in (root, *root.parents) for marker in REPOSITORY_MARKERS)


def may_be_ignored_from_above(root: Path) -> bool:
    """Virtual environments and tool caches hold a .gitignore of `*`, which covers any root inside them."""
    for folder in root.parents:
        with suppress(OSError):
            if os.path.isfile(file := f"{folder}/.gitignore") and b"*" in Path(file).read_bytes().split():
                return True
    return False


def walk_flags(root: Path, include_ignored: bool) -> list[str]:
    if include_ignored:
        return ["--no-ignore", "--hidden"]
    flags = [NEVER_HIDDEN, f"--glob=!{ALWAYS_SKIPPED}", "--no-ignore-global"]
    # Inside a repository the flag would do harm: it makes the .gitignore files above the repository apply.
    return flags if in_repository(root) else [*flags, "--no-require-git"]


def ignore_file_problems(root: Path) -> list[Problem]:
    """ripgrep gives up on an ignore file at the first line that is not UTF-8, and does not say so."""
    file = root / ".gitignore"
    try:
        if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES:
            file.read_text("utf-8")
    except UnicodeDecodeError:
        return [Problem(file.name, "it is not saved as UTF-8, so some or all of its rules were not applied")]
    except OSError as error:
        return [Problem(file.name, str(error.strerror))]
    return []


async def walk(
    root: Path, scope: Scope, take: Callable[[list[str]], bool | None], flags: Sequence[str] = ()
) -> Diagnostics:
    """Hand the files in `scope` to `take`, in batches and in no order, until it returns True."""
    return await _list(root, [*walk_flags(root, scope.include_ignored), *flags, as_argument(scope.path)], take)


async def skipped_entries(root: Path, folders: Sequence[str]) -> set[str]:
    """The files and folders directly inside `folders` that the ignore rules leave out."""
    arguments = [*walk_flags(root, False), "--debug", "--max-depth=1", *map(as_argument, folders)]
    if not (skipped := (await _list(root, arguments, lambda _: None)).skipped):
        await require_skip_reports()
    return skipped


async def require_skip_reports() -> None:
    """Raise ToolError unless this ripgrep's debug log says what it skips, in the form that we read.

    That log is the only way to learn that a folder is ignored, and its form is not promised. So ripgrep is told to skip
    this very file, and must report that.
    """
    if (program := find_ripgrep()) not in _known_to_report_skips:
        here = Path(__file__)
        arguments = ["--debug", "--max-depth=1", f"--glob=!{here.name}", as_argument("")]
        if here.name not in (await _list(here.parent, arguments, lambda _: None)).skipped:
            raise ToolError(
                f"{program} does not report which paths it ignores in a form that nearfar reads, so a listing would "
                "be wrong. The user can reinstall nearfar to get ripgrep 15, or set include_ignored=true."
            )
        _known_to_report_skips.add(program)


async def is_skipped_folder(root: Path, folder: str) -> bool:
    """Whether a search from the root would leave out this folder, or everything in it."""
    names = folder.split("/") if folder else []
    if any(map(is_skipped_name, names)):
        return True
    lineage = ["/".join(names[:count]) for count in range(len(names) + 1)]
    skipped = await skipped_entries(root, lineage)
    try:
        with os.scandir(root / folder) as entries:
            return not skipped.isdisjoint(lineage) or all("/".join([*names, each.name]) in skipped for each in entries)
    except OSError:
        return False  # The search itself will report the folder as unreadable.


async def _list(root: Path, arguments: Sequence[str], take: Callable[[list[str]], bool | None]) -> Diagnostics:
    unfinished = b""

    def consume(data: bytes) -> bool | None:
        nonlocal unfinished
        whole, _, unfinished = (unfinished + data).rpartition(b"\0")
        return take(os.fsdecode(whole)[2:].split("\0./")) if whole else None

    return await run_ripgrep(root, ["--files", "--null", *arguments], consume)
