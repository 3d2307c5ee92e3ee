"""The files under a root, as one toolkit knows them: from the change feed where that is certain, else from disk.

By default a tool covers the files that ripgrep's walk reaches, and those that git tracks.
"""

import asyncio
import itertools
import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from nearfar.errors import ToolError
from nearfar.files.git import Checkout, TrackedFiles, stamp_tracked
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import Snapshot, stamp_files
from nearfar.files.throttle import Throttle
from nearfar.files.walking import (
    MAX_TRACKED_BYTES,
    Scope,
    TakePaths,
    Walker,
    ignore_file_problems,
    may_be_ignored_from_above,
)
from nearfar.runtime.limits import Slots, usable_cores
from nearfar.runtime.threads import in_thread

if TYPE_CHECKING:
    from nearfar.files.watching.feed import ChangeFeed

CORES_PER_SCAN = 4
"""The cores for each running scan. Scans that take turns finish one by one, where all at once would time out."""
SHORT_SCAN_SECONDS = 0.3
"""The time that a scan may run past a full queue, so that a small folder does not wait behind a large tree."""
MAX_SHORT_SCANS = 2
MAX_LISTINGS = 4
STUCK_SECONDS = 10
MAX_HINT_FILES = 200_000
MAX_HINT_SECONDS = 1.5

_BATCH_FILES = 2_000

Value = TypeVar("Value")


class ScanQueue:
    """The turns that scans and listings take, in whichever of a toolkit's trees they run."""

    def __init__(self) -> None:
        self.throttle = Throttle()
        self.scans = Slots(max(1, usable_cores() // CORES_PER_SCAN), STUCK_SECONDS)
        self.short_scans = asyncio.Semaphore(MAX_SHORT_SCANS)
        self.listings = Slots(MAX_LISTINGS, STUCK_SECONDS)


class Tree:
    searches_large_files = False

    def __init__(self, root: Path, queue: ScanQueue | None = None) -> None:
        self.root = root
        self.tops: Sequence[str] = ("",)
        """The files and folders that hold all of it."""
        self.walker = Walker(root)
        self._checkouts = {"": Checkout(root)}
        self._queue = queue or ScanQueue()
        self.throttle = self._queue.throttle
        self._feed: ChangeFeed | None = None
        self._versions = itertools.count(1)
        self._last_snapshot: Snapshot | None = None
        self._snapshot_holds_for: Scope | None = None

    async def scope(self, path: str, include_ignored: bool) -> Scope:
        """Return what a call covers. Naming a path that would be skipped asks for all of it, unless a repository."""
        if include_ignored or not (path or may_be_ignored_from_above(self.root)):
            return Scope(path, include_ignored)
        absolute = self.root / path
        if not (is_folder := absolute.is_dir()) or not await self._is_skipped(path):
            return Scope(path, include_ignored=not is_folder)
        above = (each for each in (absolute, *absolute.parents) if self.root in each.parents)
        if top := next((each for each in above if os.path.lexists(each / ".git")), None):
            repository = top.relative_to(self.root).as_posix()
            if repository == path or not await self.walker.is_skipped_folder(path, repository):
                return Scope(path, include_ignored=False, repository=repository)
        return Scope(path, include_ignored=True)

    def ignore_file_problems(self) -> list[Problem]:
        return ignore_file_problems(self.root)

    async def in_turn(self, scan: Callable[[], Awaitable[Value]]) -> Value:
        """Run a scan of files' contents when there are cores for it. It may be stopped, and started over later."""
        with self.throttle.scanning():
            if self._queue.scans.are_taken:
                async with self._queue.short_scans:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(SHORT_SCAN_SECONDS):
                            return await scan()
            async with self._queue.scans.take():
                return await scan()

    async def tracked_files(self, scope: Scope) -> TrackedFiles:
        if scope.repository not in self._checkouts:
            self._checkouts[scope.repository] = Checkout(self.root, scope.repository)
        return await self._checkouts[scope.repository].tracked_files()

    async def covered_large(self, sizes: Mapping[str, int], scope: Scope) -> set[str]:
        """Pick those of these files over MAX_FILE_BYTES that a search covers by default."""
        if not sizes:
            return set()
        tracked = await self.tracked_files(scope)
        return {path for path, size in sizes.items() if size <= MAX_TRACKED_BYTES and tracked.under(path)}

    def worktrees(self) -> tuple[str, ...]:
        """List the folders in the root that are further worktrees of its repository, each with a `/` at its end."""
        return self._checkouts[""].worktrees()

    async def skipped(self, scope: Scope) -> Collection[str] | None:
        """List the ignored and hidden entries that a walk of `scope` passes over. None if they are very many."""
        if scope.is_part_of_root and (feed := await self._current_feed()):
            return feed.skipped_in(scope.path)
        async with self._queue.listings.take():
            return await self.walker.all_skipped(scope)

    async def _is_skipped(self, folder: str) -> bool:
        if (feed := await self._current_feed()) and feed.has_files_in(folder):
            return False
        return await self.walker.is_skipped_folder(folder)

    async def list_briefly(self) -> tuple[list[str], bool]:
        """List the files for a hint, and say whether those are all.

        It looks only briefly, and waits for no other call, since a hint is worth less than a prompt reply.
        """
        files: list[str] = []

        def take(paths: list[str]) -> bool:
            files.extend(paths)
            return len(files) > MAX_HINT_FILES

        with suppress(TimeoutError, ToolError):
            async with asyncio.timeout(MAX_HINT_SECONDS):
                for folder in self.tops:
                    await self.walk_at_once(Scope(folder, include_ignored=False), take)
                return files, len(files) <= MAX_HINT_FILES
        return files, False

    async def walk(self, scope: Scope, take: TakePaths, flags: Sequence[str] = ()) -> list[Problem]:
        """Hand the files in `scope` to `take`, each once. `flags` only save time, and may be ignored."""
        async with self._queue.listings.take():
            return await self.walk_at_once(scope, take, flags)

    async def walk_at_once(self, scope: Scope, take: TakePaths, flags: Sequence[str] = ()) -> list[Problem]:
        """Walk as `walk` does, without waiting for other listings."""
        if scope.is_part_of_root and (feed := await self._current_feed()):
            # Many walks want only one file, and copying the whole list would be most of their work.
            first = [] if scope.path else list(itertools.islice(feed.files, _BATCH_FILES))
            paths = [] if first and take(first) else feed.files_in(scope.path)
            for start in range(len(first), len(paths), _BATCH_FILES):
                if take(paths[start : start + _BATCH_FILES]):
                    break
                await asyncio.sleep(0)
            return []
        with self.throttle.scanning():
            if scope.include_ignored:
                return (await self.walker.list_files(scope, take, flags)).problems
            return await self._walk_with_tracked(scope, take, flags)

    async def _walk_with_tracked(self, scope: Scope, take: TakePaths, flags: Sequence[str]) -> list[Problem]:
        tracked = await self.tracked_files(scope)
        candidates = tracked.under(scope.path)
        listed: set[str] = set()
        is_ended = False

        def take_new(paths: list[str]) -> bool:
            nonlocal is_ended
            new = [path for path in paths if path not in listed]
            listed.update(new)
            return (is_ended := bool(take(new)))

        # With `flags`, every tracked file of another type would look as if it were ignored.
        problems = (await self.walker.list_files(scope, take_new, () if candidates else flags)).problems
        if candidates and not is_ended:
            take(list(await in_thread(stamp_tracked, self.root, (path for path in candidates if path not in listed))))
        return [*problems, *tracked.problems]

    async def snapshot(self, scope: Scope) -> Snapshot:
        problems: list[Problem] = []
        if scope.is_part_of_root and await (feed := self.open_feed()).refresh(wait=True):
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
        """Return the change feed. Watching pays only for repeated work, so it is made when first asked for."""
        if self._feed is None:
            from nearfar.files.watching.feed import ChangeFeed

            folders = [top for top in self.tops if (self.root / top).is_dir()]
            self._feed = ChangeFeed(self.walker, partial(self.tracked_files, Scope("", False)), self.throttle, folders)
            self._feed.listeners.append(self._forget_snapshot)
        return self._feed

    async def aclose(self) -> None:
        if self._feed:
            await self._feed.aclose()

    async def _current_feed(self) -> "ChangeFeed | None":
        return self._feed if self._feed and await self._feed.refresh(wait=False) else None

    def _forget_snapshot(self, _changed: set[str]) -> None:
        self._snapshot_holds_for = None
