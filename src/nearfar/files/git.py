"""The files that git tracks. A repository's own configuration is untrusted, so git never gets to run a program."""

import os
import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from nearfar.files.reading import read_start
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import Stamp, file_stamp, regular_status, stamp_of
from nearfar.runtime.processes import Consumer, Exit, find_program, run_program
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text import lazy_regex

MAX_GIT_BYTES = 1_000_000_000
LFS_POINTER = "version https://git-lfs.github.com/spec/"
"""How a file starts that stands for one in LFS."""

_SAFE_OPTIONS = ("--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches the objects that it lacks, through a program that its configuration can name.
_SAFE_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_LEADS_OUT = lazy_regex(r"^/|(?:^|/)\.\.?(?:/|\Z)" + ("" if os.sep == "/" else r"|[\\:]|[. ](?:/|\Z)"))
_SUBMODULE_PATH = lazy_regex(rb"^\s*path\s*=\s*(.*\S)", re.MULTILINE)


def git_folder(checkout: Path) -> Path | None:
    """Return the folder that holds a checkout's index. In a worktree or submodule, `.git` is a file that names it."""
    marker = checkout / ".git"
    if marker.is_dir():
        return marker
    named = read_start(marker)
    return checkout / os.fsdecode(named.removeprefix(b"gitdir:").strip()) if named.startswith(b"gitdir:") else None


class Checkout:
    """The git checkout that the root, or a folder in it, is or lies in."""

    def __init__(self, root: Path, folder: str = "") -> None:
        self._root, self._prefix = root / folder, folder and f"{folder}/"
        self._tracked = TrackedFiles([])
        self._index_stamps: dict[str, Stamp | None] = {}

    async def tracked_files(self) -> "TrackedFiles":
        """Return the tracked files: none without git or a checkout, and the same object until git's index changes."""
        top = next((each for each in (self._root, *self._root.parents) if os.path.lexists(each / ".git")), None)
        if not top or not (folder := git_folder(top)) or not file_stamp(index := str(folder / "index")):
            if self._index_stamps:
                self._tracked, self._index_stamps = TrackedFiles([]), {}
        elif index not in self._index_stamps or any(
            file_stamp(each) != was for each, was in self._index_stamps.items()
        ):
            stamps = {each: file_stamp(each) for each in (index, *_submodule_indexes(top))}
            self._tracked, self._index_stamps = await self._list(top, folder), stamps
        return self._tracked

    def worktrees(self) -> tuple[str, ...]:
        markers = (
            (self._root / ".git/worktrees").glob("*/gitdir") if os.path.isdir(self._root / ".git/worktrees") else ()
        )
        tops = (Path(os.path.normpath(file.parent / os.fsdecode(read_start(file).strip()))).parent for file in markers)
        return tuple(f"{top.relative_to(self._root).as_posix()}/" for top in tops if self._root in top.parents)

    async def _list(self, top: Path, folder: Path) -> "TrackedFiles":
        output = bytearray()
        arguments = [f"--git-dir={folder}", f"--work-tree={top}", "ls-files", "-z", "--recurse-submodules"]
        if (ended := await run_git(self._root, arguments, output.extend)) is None:
            return TrackedFiles([])
        if ended.status:
            # Its message could quote a file that a link in `.git` leads to, so it is not passed on.
            cause = "git ls-files failed, so hidden and ignored files are skipped even if tracked"
            return TrackedFiles([], [Problem("git's index", cause)])
        return await in_thread(lambda: TrackedFiles(self._paths_in(bytes(output))))

    def _paths_in(self, output: bytes) -> list[str]:
        paths = os.fsdecode(output).split("\0")[:-1]
        return [self._prefix + path for path in paths] if self._prefix else paths


class TrackedFiles:
    """The root-relative paths in git's index. A repository wrote them, so they need not exist or be regular files."""

    def __init__(self, paths: list[str], problems: Sequence[Problem] = ()) -> None:
        self._paths = sorted(paths)  # They are in nearly this order already, which makes it quick.
        self.problems = problems

    def under(self, path: str) -> list[str]:
        """List the tracked file at `path`, or those inside that folder. An empty `path` is the root."""
        if not path:
            return self._paths
        # `0` is the character after `/`.
        itself, first, last = (bisect_left(self._paths, path + ending) for ending in ("", "/", "0"))
        return self._paths[first:last] or [each for each in self._paths[itself : itself + 1] if each == path]


def stays_inside(path: str) -> bool:
    """Whether a path that a repository gives leads nowhere but down, links aside. git does not check what it reads."""
    return not _LEADS_OUT.search(path)


def stamp_tracked(root: Path, paths: Iterable[str], real_folders: Container[str] = ()) -> dict[str, Stamp]:
    """Stamp the paths that are regular files inside the root, with no link on the way to them.

    `real_folders` are known to have no such link, which spares most of the work.
    """
    prefix, stamps = os.path.join(root, ""), {}
    is_real = {"": True}

    def is_real_folder(folder: str) -> bool:
        if folder in real_folders:
            return True
        if folder not in is_real:
            whole = os.path.normpath(prefix + folder)
            is_real[folder] = os.path.isdir(whole) and os.path.realpath(whole) == whole
        return is_real[folder]

    for path in paths:
        checkpoint()
        if stays_inside(path) and is_real_folder(path.rpartition("/")[0]) and (status := regular_status(prefix + path)):
            stamps[path] = stamp_of(status)
    return stamps


def _submodule_indexes(checkout: Path, depth: int = 4) -> Iterator[str]:
    yield str(checkout / ".gitmodules")
    for path in _SUBMODULE_PATH.findall(read_start(checkout / ".gitmodules").replace(b"\0", b""))[:200]:
        submodule = checkout / os.fsdecode(path)
        is_inside = (
            checkout in Path(os.path.realpath(submodule)).parents if submodule.drive == checkout.drive else False
        )
        if depth and is_inside:
            yield str(submodule / ".git")
            if folder := git_folder(submodule):
                yield str(folder / "index")
                yield from _submodule_indexes(submodule, depth - 1)


async def run_git(
    folder: Path,
    arguments: Sequence[str],
    consume: Consumer,
    variables: Mapping[str, str] | None = None,
    stdin: IO[bytes] | None = None,
) -> Exit | None:
    """Run git with its hooks, pager and fetching turned off. Return None if git is not installed."""
    if not (program := find_program("git", os.get_exec_path())):
        return None
    # A hook that runs nearfar has GIT_DIR and the like set, for a repository that need not be this one.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {**_SAFE_VARIABLES, **(variables or {})}
    command = [program, *_SAFE_OPTIONS, *arguments]
    return await run_program(command, folder, consume, environment, max_memory_bytes=MAX_GIT_BYTES, stdin=stdin)
