"""What a file tool's `path` names: resolved inside the root, in a tree where denied paths are not there."""

import asyncio
import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import Refused, ToolError
from nearfar.permissions.redaction import holds_npm_tokens, npm_tokens
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.reading import read_start
from nearfar.sources.ripgrep import Problem, require_root
from nearfar.sources.stamps import Snapshot
from nearfar.sources.tree import Tree
from nearfar.sources.walking import Scope, ignore_file_problems, may_be_ignored_from_above
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line, unescape
from nearfar.text.similar import did_you_mean

MAX_SUGGESTION_FILES = 200_000
MAX_SUGGESTION_SECONDS = 1
MAX_SUGGESTIONS_COMPARED = 5_000


class Location(NamedTuple):
    """A path inside the root."""

    relative: str
    """Relative to the root, with `/` and with links resolved. Empty for the root itself."""
    absolute: Path
    names: tuple[str, ...]
    """The relative paths that rules are checked against: as it was written, and as it resolved."""


def locate(root: Path, written: str) -> Location:
    """Resolve a tool's `path` argument. The refusal is the same whether or not a path outside the root exists."""
    if "\\x" in written and not os.path.lexists(root / written):
        written = unescape(written)
    if written.startswith("~/") and not os.path.lexists(root / "~"):
        written = os.path.expanduser(written)
    literal = Path(os.path.normpath(root / written))
    # Merely resolving a Windows network path would contact its server. A second pass exposes what a loop of links
    # left unresolved in the first.
    resolved = Path(os.path.realpath(os.path.realpath(root / written))) if literal.drive == root.drive else literal
    if not resolved.is_relative_to(root):
        raise Refused(
            f"{one_line(written)} is outside the root, and file tools stay inside it. "
            "Give a path relative to the root; ls shows what is there. The user can choose another root with --root."
        )
    names = ["/".join(path.relative_to(root).parts) for path in (literal, resolved) if path.is_relative_to(root)]
    return Location(names[-1], resolved, tuple(dict.fromkeys(names)))


def wide_root_warning(root: Path) -> str | None:
    home = Path(os.path.realpath(os.path.expanduser("~")))
    if root == root.parent or home.is_relative_to(root) or root.parent.as_posix() in ("/home", "/Users"):
        what = "the whole file system" if root == root.parent else "a home folder, or holds one"
        return f"The root {root} is {what}, so a model can read all your files. Choose a project with --root."
    return None


class Target:
    """A `path` argument that the gate has admitted."""

    def __init__(self, tree: Tree, location: Location, permits: Callable[[str], bool]) -> None:
        self.tree = tree
        self.root = tree.root
        self.relative, self.absolute, (self._written, *_) = location
        self.shown = one_line(self._written or ".")
        self.permits = permits
        """Whether this call may show a root-relative path."""

    async def require(self) -> None:
        """Raise ToolError unless this is a regular file or a folder."""
        try:
            mode = self.absolute.stat().st_mode
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                raise ToolError(f"Cannot open {self.shown}: {error.strerror}.") from None
            require_root(self.root)
            hint = await self._suggest(self._written) or " Use ls or glob to see what exists."
            raise ToolError(f"No file or folder {self.shown}.{one_line(hint)}") from None
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            kind = "named pipe (FIFO)" if stat.S_ISFIFO(mode) else "socket" if stat.S_ISSOCK(mode) else "device"
            raise ToolError(f"{self.shown} is a {kind}, not a regular file, so it cannot be read.")

    async def scope(self, include_ignored: bool = False) -> Scope:
        """What the call covers. Naming a path that would be skipped asks for all of it."""
        if not include_ignored and (self.relative or may_be_ignored_from_above(self.root)):
            include_ignored = not self.absolute.is_dir() or await self.tree.is_skipped(self.relative)
        return Scope(self.relative, include_ignored)

    def reportable(self, problems: Sequence[Problem], scope: Scope) -> list[Problem]:
        """What a reply should say could not be read. If that is the whole of `scope`, the call has failed."""
        for path, cause in problems:
            if path == scope.path:
                raise ToolError(f"Cannot read {one_line(path or '.')}: {cause}.")
        unsaid = [] if scope.include_ignored else ignore_file_problems(self.root)
        return [problem for problem in (*problems, *unsaid) if self.permits(problem.path)]

    def secrets_in(self, paths: Iterable[str]) -> Iterator[str]:
        """What a reply that quotes these files must hide."""
        for path in filter(holds_npm_tokens, paths):
            yield from npm_tokens(decode(read_start(self.root / path)))

    async def snapshot(self) -> Snapshot:
        snapshot = await self.tree.snapshot(scope := await self.scope())
        return snapshot._replace(problems=self.reportable(snapshot.problems, scope))

    async def _suggest(self, missing: str) -> str:
        """It looks only briefly, and waits for no other call, since the hint is worth less than a prompt error."""
        files: list[str] = []

        def take(paths: list[str]) -> bool:
            files.extend(paths)
            return len(files) > MAX_SUGGESTION_FILES

        with suppress(TimeoutError, ToolError):
            async with asyncio.timeout(MAX_SUGGESTION_SECONDS):
                await self.tree.walk_at_once(Scope("", include_ignored=False), take)
        return await in_thread(_nearest_path, missing.replace("\\", "/"), files, self.permits)


def _nearest_path(missing: str, files: list[str], permits: Callable[[str], bool]) -> str:
    known = set(files)
    for path in {path.rpartition("/")[0] for path in files}:
        while path and path not in known:
            known.add(path)
            path = path.rpartition("/")[0]
    folder, _, name = missing.casefold().rpartition("/")

    def permitted(is_like: Callable[[str], bool]) -> list[str]:
        checkpoint()
        alike = sorted(path for path in known if is_like(path.casefold()))
        return list(islice(filter(permits, alike), MAX_SUGGESTIONS_COMPARED))

    if namesakes := permitted(lambda path: path.rpartition("/")[2] == name):
        return did_you_mean(missing, namesakes) or f" Did you mean {namesakes[0]}?"
    return did_you_mean(missing, permitted(lambda path: path.rpartition("/")[0] == folder) or permitted(bool))
