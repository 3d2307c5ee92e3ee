"""What a file tool's `path` names once the gate has admitted it: a place in a tree where denied paths are not there."""

import asyncio
import errno
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from os.path import isdir, isfile
from pathlib import Path

from nearfar.errors import Refused, ToolError
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import holds_npm_tokens, npm_tokens
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.git import TrackedFiles
from nearfar.sources.paths import LineRange, Location, complete_path, locate, read_paths
from nearfar.sources.reading import read_start
from nearfar.sources.ripgrep import Problem, require_root
from nearfar.sources.stamps import Snapshot
from nearfar.sources.tree import Tree
from nearfar.sources.walking import Scope, ignore_file_problems, may_be_ignored_from_above
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line

MAX_TARGETS = 50
MAX_COMPLETION_FILES = 200_000
MAX_COMPLETION_SECONDS = 1.5


async def admit_targets(tree: Tree, gate: Gate, written: Sequence[str], notes: list[str]) -> list["Target"]:
    """The files and folders that a call's paths name; the root if it has none. `notes` is told of any guess."""
    named = [each for text in written or ["."] for each in read_paths(tree.root, text)]
    if len(named) > MAX_TARGETS:
        raise ToolError(f"There are {len(named)} paths, and the most is {MAX_TARGETS}. Name a folder, or use a glob.")
    targets = []
    for location, lines in dict.fromkeys(named):
        target = Target(tree, location, await gate.admit_path(location.names), lines)
        if not target.exists():
            location = locate(tree.root, await target.completed())
            notes.append(f"{target.shown} was taken to be {one_line(location.names[0])}.")
            target = Target(tree, location, await gate.admit_path(location.names), lines)
            target.exists()
        targets.append(target)
    return targets


class Target:
    def __init__(
        self, tree: Tree, location: Location, permits: Callable[[str], bool], lines: LineRange | None = None
    ) -> None:
        self.tree = tree
        self.root = tree.root
        self.relative, self.absolute, self.names = location
        self.shown = one_line(self.names[0] or ".")
        self.lines = lines
        """Those that the path named after the file, as in `app.py:120-125`."""
        self.permits = permits
        """Whether this call may show a root-relative path."""

    def exists(self) -> bool:
        """Raises ToolError if something is there that is neither a regular file nor a folder."""
        try:
            mode = self.absolute.stat().st_mode
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EINVAL):  # Windows gives the last for a `*`.
                raise ToolError(f"Cannot open {self.shown}: {error.strerror}.") from None
            require_root(self.root)
            return False
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            kind = "named pipe (FIFO)" if stat.S_ISFIFO(mode) else "socket" if stat.S_ISSOCK(mode) else "device"
            raise ToolError(f"{self.shown} is a {kind}, not a regular file, so it cannot be read.")
        return True

    async def completed(self) -> str:
        """The one path that ends with this missing one. Otherwise it raises ToolError, with a hint.

        It looks only briefly, and waits for no other call, since a hint is worth less than a prompt error.
        """
        files: list[str] = []
        is_whole = False

        def take(paths: list[str]) -> bool:
            files.extend(paths)
            return len(files) > MAX_COMPLETION_FILES

        with suppress(TimeoutError, ToolError):
            async with asyncio.timeout(MAX_COMPLETION_SECONDS):
                await self.tree.walk_at_once(Scope("", include_ignored=False), take)
                is_whole = len(files) <= MAX_COMPLETION_FILES
        endings, hint = await in_thread(complete_path, self.names[0], files, self.permits)
        if is_whole and len(endings) == 1:
            return endings[0]
        raise ToolError(f"No file or folder {self.shown}.{one_line(hint) or ' Use ls or glob to see what exists.'}")

    def beside(self, path: str) -> "Target | None":
        """Another root-relative path, if it exists and this call may show it."""
        with suppress(Refused):
            location = locate(self.root, path)
            if all(map(self.permits, location.names)) and (isdir(location.absolute) or isfile(location.absolute)):
                return Target(self.tree, location, self.permits)
        return None

    async def scope(self, include_ignored: bool = False) -> Scope:
        """What the call covers. Naming a path that would be skipped asks for all of it, unless it is a repository."""
        if include_ignored or not (self.relative or may_be_ignored_from_above(self.root)):
            return Scope(self.relative, include_ignored)
        if not (is_folder := self.absolute.is_dir()) or not await self.tree.is_skipped(self.relative):
            return Scope(self.relative, include_ignored=not is_folder)
        above = (each for each in (self.absolute, *self.absolute.parents) if self.root in each.parents)
        if top := next((each for each in above if os.path.lexists(each / ".git")), None):
            repository = top.relative_to(self.root).as_posix()
            if repository == self.relative or not await self.tree.walker.is_skipped_folder(self.relative, repository):
                return Scope(self.relative, include_ignored=False, repository=repository)
        return Scope(self.relative, include_ignored=True)

    def reportable(self, problems: Sequence[Problem], scope: Scope) -> list[Problem]:
        """What a reply should say could not be read. If that is the whole of `scope`, the call has failed."""
        for path, cause in problems:
            if path == scope.path:
                raise ToolError(f"Cannot read {one_line(path or '.')}: {cause}.")
        unsaid = [] if scope.include_ignored else ignore_file_problems(self.root)
        return [problem for problem in (*problems, *unsaid) if self.permits(problem.path)]

    async def skipped(
        self, scope: Scope, accepts: Callable[[str], bool], known: Collection[str] | None = None
    ) -> list[str] | None:
        """The ignored and hidden entries in `scope` that could hold a file that `accepts` wants. Folders end with `/`.

        `known` is what a walk of the scope has just passed over. None stands for too many to tell.
        """
        if scope.include_ignored:
            return []
        if (entries := await self.tree.skipped(scope) if known is None else known) is None:
            return None
        tracked = await self.tree.tracked_files(scope)
        return await in_thread(lambda: [each for entry in entries if (each := self._left_out(entry, accepts, tracked))])

    def _left_out(self, entry: str, accepts: Callable[[str], bool], tracked: TrackedFiles) -> str | None:
        checkpoint()
        try:
            mode = os.lstat(absolute := f"{self.root}/{entry}").st_mode
        except OSError:
            return None
        if stat.S_ISLNK(mode) or not self.permits(entry):
            return None
        if not stat.S_ISDIR(mode):
            return entry if accepts(entry) and not tracked.under(entry) else None
        if not (covered := tracked.under(entry)):
            return f"{entry}/"
        inside = (Path(folder, name) for folder, _, names in os.walk(absolute) for name in names)
        paths, searched = (file.relative_to(self.root).as_posix() for file in inside), set(covered)
        return f"{entry}/" if any(path not in searched and accepts(path) for path in paths) else None

    def secrets_in(self, paths: Iterable[str]) -> Iterator[str]:
        """What a reply that quotes these files must hide."""
        for path in filter(holds_npm_tokens, paths):
            yield from npm_tokens(decode(read_start(self.root / path)))

    async def snapshot(self) -> Snapshot:
        snapshot = await self.tree.snapshot(scope := await self.scope())
        return snapshot._replace(problems=self.reportable(snapshot.problems, scope))
