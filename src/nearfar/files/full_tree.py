"""Trees whose files all count, whatever ignore files they hold: a package's, a commit's and an archive's."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.git import TrackedFiles
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import stamp_files
from nearfar.files.tree import ScanQueue, Tree
from nearfar.files.walking import MAX_TRACKED_BYTES, FullWalker, Scope
from nearfar.files.watching.feed import ChangeFeed
from nearfar.runtime.threads import in_thread


class _FullTree(Tree):
    def __init__(self, root: Path, queue: ScanQueue, without: Sequence[str] = ()) -> None:
        super().__init__(root, queue)
        self.walker = FullWalker(root, without)
        self._untracked = TrackedFiles([])

    async def scope(self, path: str, include_ignored: bool) -> Scope:
        return Scope(path, include_ignored or (self.root / path).is_file())

    async def tracked_files(self, scope: Scope) -> TrackedFiles:
        return self._untracked

    async def covered_large(self, sizes: Mapping[str, int], scope: Scope) -> set[str]:
        return {path for path, size in sizes.items() if self.searches_large_files or size <= MAX_TRACKED_BYTES}

    def worktrees(self) -> tuple[str, ...]:
        return ()

    def ignore_file_problems(self) -> list[Problem]:
        return []


class PackageTree(_FullTree):
    """A package's files. Its code is often one large bundle, so files of any size are searched."""

    searches_large_files = True

    def __init__(self, root: Path, queue: ScanQueue, tops: Sequence[str], without: Sequence[str]) -> None:
        super().__init__(root, queue, without)
        self.tops = tops


class CommitTree(_FullTree):
    """A commit's files, written out in the cache. They never change."""

    def open_feed(self) -> ChangeFeed:
        self._feed = self._feed or _FixedFeed(self.walker, partial(self.tracked_files, Scope("", False)), self.throttle)
        return self._feed


class ArchiveTree(CommitTree):
    """An archive's members, written out in the cache. Those of any size are searched, as logs often are large."""

    searches_large_files = True


class _FixedFeed(ChangeFeed):
    """A feed that lists the files once, and watches nothing."""

    async def refresh(self, *, wait: bool) -> bool:
        if not self._update or self._update.cancelled():
            self._update = asyncio.create_task(self._list_once())
        if wait:
            await asyncio.wait([self._update])
        return bool(self.files)

    async def _list_once(self) -> None:
        paths: list[str] = []
        with suppress(ToolError):  # Without a list, calls walk the tree, and report what is wrong.
            await self._walker.list_files(Scope("", include_ignored=False), paths.extend)
            self.files.update(await in_thread(stamp_files, self._root, paths))
        for listener in self.listeners:
            listener(set(self.files))
