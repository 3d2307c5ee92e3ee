"""A target: the file or folder in a place that a `path` names, once the gate has admitted it."""

import errno
import os
import stat
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from os.path import isdir, isfile
from pathlib import Path

from nearfar.errors import Refused, ToolError
from nearfar.files.git import TrackedFiles
from nearfar.files.paths import LineRange, Location, complete_path, locate
from nearfar.files.ripgrep import Problem, require_root
from nearfar.files.stamps import Snapshot
from nearfar.files.walking import Scope
from nearfar.places.place import Permits, Place
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.printable import one_line


class Target:
    def __init__(self, place: Place, location: Location, permits: Permits, lines: LineRange | None = None) -> None:
        self.place, self.tree, self.root = place, place.tree, place.root
        self.relative, self.absolute, self.names = location
        self.name = place.name(self.relative)
        """The path as a reply's data gives it."""
        self.shown = one_line(place.name(self.names[0]) or ".")
        """The path as it was written, for a message."""
        self.lines = lines
        """The lines that the path named after the file, as in `app.py:120-125`."""
        self.permits = permits

    def exists(self) -> bool:
        """Whether the path exists. Raises ToolError if it is neither a regular file nor a folder."""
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
        """Return the one path that ends with this missing one, or else raise ToolError with a hint."""
        files, is_whole = await self.tree.list_briefly()
        top = f"{self.relative.partition('/')[0]}/" if self.place.supply.has_projects else ""
        own = [path[len(top) :] for path in files if path.startswith(top)] if top else files
        endings, hint = await in_thread(
            complete_path,
            self.names[0][len(top) :],
            own,
            lambda path: self.permits(top + path),
            self.place.prefix + top,
        )
        if is_whole and len(endings) == 1:
            return top + endings[0]
        raise ToolError(f"No file or folder {self.shown}.{one_line(hint) or ' Use ls or glob to see what exists.'}")

    def beside(self, path: str) -> "Target | None":
        """Return the target for another path in the same place, if it exists and this call may show it."""
        with suppress(Refused):
            location = locate(self.root, path)
            if all(map(self.permits, location.names)) and (isdir(location.absolute) or isfile(location.absolute)):
                return Target(self.place, location, self.permits)
        return None

    def whole_place(self) -> list["Target"]:
        return [each for each in map(self.beside, self.tree.tops) if each]

    async def scope(self, include_ignored: bool = False) -> Scope:
        return await self.tree.scope(self.relative, include_ignored)

    def reportable(self, problems: Sequence[Problem], scope: Scope) -> list[Problem]:
        """Return the problems that a reply should name. Raises ToolError if `scope` itself could not be read."""
        for path, cause in problems:
            if path == scope.path:
                raise ToolError(f"Cannot read {one_line(self.place.name(path) or '.')}: {cause}.")
        unsaid = [] if scope.include_ignored else self.tree.ignore_file_problems()
        return self.named([*problems, *unsaid])

    def named(self, problems: Iterable[Problem]) -> list[Problem]:
        """Return the problems that the call may show, with their paths as replies print them."""
        return [Problem(self.place.name(path), cause) for path, cause in problems if self.permits(path)]

    async def skipped(
        self, scope: Scope, accepts: Callable[[str], bool], known: Collection[str] | None = None
    ) -> list[str] | None:
        """List the ignored and hidden entries in `scope` that could hold an accepted file. Folders end with `/`.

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

    async def snapshot(self) -> Snapshot:
        snapshot = await self.tree.snapshot(scope := await self.scope())
        return snapshot._replace(problems=self.reportable(snapshot.problems, scope))


def by_place(targets: Iterable[Target]) -> dict[Place, list[Target]]:
    groups: dict[Place, list[Target]] = {}
    for target in targets:
        groups.setdefault(target.place, []).append(target)
    return groups


def where_phrase(targets: Sequence[Target]) -> str:
    """Name the targets, as in ` in src, tests`. Empty for the root."""
    paths = [one_line(target.name or ".") for target in targets]
    return "" if paths == ["."] else f" in {', '.join(paths)}"
