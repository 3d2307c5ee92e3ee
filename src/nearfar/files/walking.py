"""Walking the tree with ripgrep. It alone applies the ignore rules, so every tool agrees on them."""

import os
import stat
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.files.reading import read_start
from nearfar.files.ripgrep import Diagnostics, OutOfMemory, Problem, as_argument, run_ripgrep
from nearfar.runtime.processes import MAX_MESSAGE_BYTES, TooManyMessages
from nearfar.runtime.threads import checkpoint, in_thread

MAX_FILE_BYTES = 1024 * 1024
"""The size above which a file is searched only on request, unless git tracks it."""
MAX_TRACKED_BYTES = 50_000_000
MAX_LOG_BYTES = 1_000_000
"""The most of ripgrep's debug log that is read, about 4,000 lines. Logging a skip costs more than a search."""
ALWAYS_SKIPPED = "node_modules"
IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
REPOSITORY_MARKERS = (".git", ".jj")

_EXCLUDE_FILE = ".git/info/exclude"

TakePaths = Callable[[list[str]], bool | None]
"""A function that receives paths in batches, in no order. Returning True ends the walk."""


class Scope(NamedTuple):
    path: str
    """A root-relative file or folder; empty for the root."""
    include_ignored: bool
    include_hidden: bool = False
    """Whether names that start with a dot are covered. The ignore files still apply."""
    repository: str = ""
    """The repository that `path` lies in, if that is inside the root and skipped by it. Its own ignore rules apply."""

    @property
    def is_part_of_root(self) -> bool:
        """Whether a walk from the root covers the same files here, so that the change feed and the index can answer."""
        return not (self.include_ignored or self.include_hidden or self.repository)


def is_skipped_name(name: str) -> bool:
    return name.startswith(".") or name == ALWAYS_SKIPPED


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def may_be_ignored_from_above(root: Path) -> bool:
    """Whether a folder above the root has a .gitignore of `*`, as virtual environments and tool caches do."""
    return any(b"*" in read_start(folder / ".gitignore").split() for folder in root.parents)


def ignore_file_problems(root: Path) -> list[Problem]:
    """Report a root's .gitignore that is unreadable or not UTF-8. ripgrep silently stops at the first such line."""
    file = root / ".gitignore"
    try:
        read_start(file).rpartition(b"\n")[0].decode()
    except UnicodeDecodeError:
        return [Problem(file.name, "it is not saved as UTF-8, so some or all of its rules were not applied")]
    return [Problem(file.name, "Permission denied")] if file.is_file() and not os.access(file, os.R_OK) else []


class Walker:
    """A runner of ripgrep's walks that survives endless ignore files, such as a link to /dev/zero.

    Those at the root and above are checked before each walk. One further down shows itself when ripgrep reaches its
    memory limit. Either way, walks then go without that kind of ignore file, and say so.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._endless_files: set[Path] = set()

    async def run(self, scope: Scope, attempt: Callable[[list[str]], Awaitable[Diagnostics]]) -> Diagnostics:
        """Call `attempt` with the flags for the scope's ignore rules. It may be called again, to start over."""
        if scope.include_ignored:
            return await attempt(["--no-ignore", "--hidden"])
        while True:
            unusable = self._unusable_ignore_files()
            try:
                diagnostics = await attempt(self._flags(scope, unusable))
                return diagnostics._replace(problems=[*self._problems(unusable), *diagnostics.problems])
            except OutOfMemory:
                if (found := await in_thread(set, _odd_ignore_files(self.root, scope.path))) <= unusable:
                    raise
                self._endless_files |= found

    def ignore_files_passed_over(self) -> list[Problem]:
        return self._problems(self._unusable_ignore_files())

    def skips_name(self, name: str) -> bool:
        return is_skipped_name(name)

    async def list_files(self, scope: Scope, take: TakePaths, flags: Sequence[str] = ()) -> Diagnostics:
        """Hand `take` the files that ripgrep finds in `scope`. If the walk starts over, it gets some twice."""
        return await self.run(scope, lambda own: _list(self.root, [*own, *flags, as_argument(scope.path)], take))

    async def all_skipped(self, scope: Scope) -> set[str] | None:
        """Return every file and folder that a walk of `scope` passes over. None if they are very many."""
        arguments = ["--debug", as_argument(scope.path)]
        with suppress(TooManyMessages):
            walk = await self.run(
                scope, lambda own: _list(self.root, [*own, *arguments], lambda _: None, MAX_LOG_BYTES)
            )
            return walk.skipped
        return None

    async def skipped_entries(self, folders: Sequence[str], repository: str = "") -> set[str]:
        """Return the files and folders directly inside `folders` that the ignore rules leave out."""
        arguments = ["--debug", "--max-depth=1", *map(as_argument, folders)]
        diagnostics = await self.run(
            Scope("", False, repository=repository), lambda own: _list(self.root, [*own, *arguments], lambda _: None)
        )
        return diagnostics.skipped

    async def is_skipped_folder(self, folder: str, repository: str = "") -> bool:
        """Whether a walk from the root, or from a repository in it, would leave out this folder or all in it."""
        names, start = folder.split("/") if folder else [], repository.count("/") + bool(repository)
        if any(map(is_skipped_name, names[start:])):
            return True
        lineage = ["/".join(names[:count]) for count in range(start, len(names) + 1)]
        skipped = await self.skipped_entries(lineage, repository)
        try:
            with os.scandir(self.root / folder) as entries:
                inside = ("/".join([*names, each.name]) for each in entries)
                return not skipped.isdisjoint(lineage) or skipped.issuperset(inside)
        except OSError:
            return False  # The search itself will report the folder as unreadable.

    def _flags(self, scope: Scope, unusable: set[Path]) -> list[str]:
        # As a glob, `!.*` outranks a type filter or a `!` line in an ignore file, which would bring hidden files back.
        flags = ["--hidden", "--glob=!.git"] if scope.include_hidden else ["--glob=!.*"]
        flags += [f"--glob=!{ALWAYS_SKIPPED}", "--no-ignore-global"]
        flags += {"--no-ignore-dot" if file.name in IGNORE_FILES[1:] else "--no-ignore-vcs" for file in unusable}
        markers = (folder / marker for folder in (self.root, *self.root.parents) for marker in REPOSITORY_MARKERS)
        # Inside a repository the last flag would do harm: it makes the .gitignore files above the repository apply.
        return flags if scope.repository or any(map(os.path.lexists, markers)) else [*flags, "--no-require-git"]

    def _unusable_ignore_files(self) -> set[Path]:
        nearest = (
            folder / name for folder in (self.root, *self.root.parents) for name in (*IGNORE_FILES, _EXCLUDE_FILE)
        )
        self._endless_files = set(filter(_is_odd, self._endless_files))
        return self._endless_files | set(filter(_is_device_or_pipe, nearest))

    def _problems(self, unusable: set[Path]) -> list[Problem]:
        return [self._problem(file) for file in sorted(unusable)]

    def _problem(self, file: Path) -> Problem:
        path = file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else file.name
        kind = ".ignore or .rgignore" if file.name in IGNORE_FILES[1:] else ".gitignore"
        return Problem(path.replace(".git/", "git's "), f"it is not an ordinary text file, so no {kind} was applied")


class FullWalker(Walker):
    """A walker for a folder whose files all count, as a package's do: no ignore file applies, and nothing is hidden."""

    def __init__(self, root: Path, without: Sequence[str] = ()) -> None:
        """Make a walker that skips whatever has one of the names `without`."""
        super().__init__(root)
        self._without = without
        self._own_flags = ["--no-ignore", "--hidden", *(f"--glob=!{name}" for name in without)]

    async def run(self, scope: Scope, attempt: Callable[[list[str]], Awaitable[Diagnostics]]) -> Diagnostics:
        return await attempt(self._own_flags)

    def ignore_files_passed_over(self) -> list[Problem]:
        return []

    def skips_name(self, name: str) -> bool:
        return name in self._without

    async def all_skipped(self, scope: Scope) -> set[str]:
        return set()

    async def skipped_entries(self, folders: Sequence[str], repository: str = "") -> set[str]:
        return set()


def _is_device_or_pipe(file: Path) -> bool:
    with suppress(OSError):
        mode = os.stat(file).st_mode
        return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or os.path.samefile(file, os.devnull))
    return False


def _is_odd(file: Path) -> bool:
    """Whether a file is a device, a pipe or too long. Some under /proc have no end, though regular and of size 0."""
    return _is_device_or_pipe(file) or len(read_start(file, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES


def _odd_ignore_files(root: Path, folder: str) -> Iterator[Path]:
    above = (str(each) for each in (root / folder).parents)
    for each in (*above, *_folders_in(root / folder)):
        yield from filter(_is_odd, (Path(each, name) for name in (*IGNORE_FILES, _EXCLUDE_FILE)))


def _folders_in(top: Path) -> Iterator[str]:
    for folder, subfolders, _ in os.walk(top):
        checkpoint()
        subfolders[:] = [name for name in subfolders if not is_skipped_name(name)]
        yield folder


async def _list(
    root: Path, arguments: Sequence[str], take: TakePaths, max_log_bytes: int = MAX_MESSAGE_BYTES
) -> Diagnostics:
    unfinished = b""

    def consume(data: bytes) -> bool | None:
        nonlocal unfinished
        whole, _, unfinished = (unfinished + data).rpartition(b"\0")
        return take(os.fsdecode(whole)[2:].split("\0./")) if whole else None

    return await run_ripgrep(root, ["--files", "--null", *arguments], consume, max_log_bytes)
