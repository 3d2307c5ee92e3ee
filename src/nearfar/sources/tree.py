"""The files under a root, as one toolkit knows them: from the change feed where that is certain, else from disk."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.runtime.threads import in_thread
from nearfar.sources.ripgrep import Problem
from nearfar.sources.stamps import Snapshot, stamp_files
from nearfar.sources.walking import Scope, is_skipped_folder, walk
from nearfar.sources.watching.throttle import Throttle

if TYPE_CHECKING:
    from nearfar.sources.watching.feed import ChangeFeed

MAX_SCANS = 4
"""Each uses every core, so more at once would only starve the calls that need no scan."""

_BATCH_FILES = 2_000


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.throttle = Throttle()
        self._feed: ChangeFeed | None = None
        self._scan_slots = asyncio.Semaphore(MAX_SCANS)
        self._versions = itertools.count(1)
        self._last_snapshot: Snapshot | None = None
        self._snapshot_holds_for: Scope | None = None

    @asynccontextmanager
    async def scanning(self) -> AsyncIterator[None]:
        """Held while ripgrep walks the tree. Background work gives way to it."""
        async with self._scan_slots:
            with self.throttle.scanning():
                yield

    async def is_skipped(self, folder: str) -> bool:
        if (feed := await self._current_feed()) and feed.has_files_in(folder):
            return False
        return await is_skipped_folder(self.root, folder)

    async def walk(
        self, scope: Scope, take: Callable[[list[str]], bool | None], flags: Sequence[str] = ()
    ) -> list[Problem]:
        """Hand the files in `scope` to `take` until it returns True. `flags` may be ignored."""
        if scope.include_ignored or not (feed := await self._current_feed()):
            async with self.scanning():
                return (await walk(self.root, scope, take, flags)).problems
        paths = feed.files_in(scope.path)
        for start in range(0, len(paths), _BATCH_FILES):
            if take(paths[start : start + _BATCH_FILES]):
                break
            await asyncio.sleep(0)
        return []

    async def snapshot(self, scope: Scope) -> Snapshot:
        problems: list[Problem] = []
        if not scope.include_ignored and await (feed := self.open_feed()).refresh(wait=True):
            if self._last_snapshot and self._snapshot_holds_for == scope:
                return self._last_snapshot
            files = {path: feed.files[path] for path in feed.files_in(scope.path)}
            self._snapshot_holds_for = scope
        else:
            paths: list[str] = []
            problems = await self.walk(scope, paths.extend)
            files = await in_thread(stamp_files, self.root, paths)
            self._snapshot_holds_for = None
        if self._last_snapshot is None or self._last_snapshot.files != files:
            self._last_snapshot = Snapshot(files, next(self._versions))
        return self._last_snapshot._replace(problems=problems)

    def open_feed(self) -> "ChangeFeed":
        """Watching pays only for work that repeats, so it starts when the index or `find_code` first asks."""
        if self._feed is None:
            from nearfar.sources.watching.feed import ChangeFeed

            self._feed = ChangeFeed(self.root, self.throttle)
            self._feed.listeners.append(self._forget_snapshot)
        return self._feed

    async def aclose(self) -> None:
        if self._feed:
            await self._feed.aclose()

    async def _current_feed(self) -> "ChangeFeed | None":
        return self._feed if self._feed and await self._feed.refresh(wait=False) else None

    def _forget_snapshot(self, _changed: set[str]) -> None:
        self._snapshot_holds_for = None
