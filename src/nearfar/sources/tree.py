"""The files under a root, as one toolkit knows them: from the change feed where that is certain, else from disk."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.search.patterns import Pattern
from nearfar.sources.ripgrep import Problem
from nearfar.sources.stamps import Snapshot, stamp_files
from nearfar.sources.walking import Scope, is_inside, is_skipped_folder, walk

if TYPE_CHECKING:
    from nearfar.search.prefilter.candidates import Index
    from nearfar.sources.watching.feed import Feed
    from nearfar.sources.watching.pacing import Pacer

MAX_SCANS = 4
"""Each uses every core, so more at once would only starve the calls that need no scan."""

_BATCH_FILES = 2_000

_log = logging.getLogger(__name__)


class Tree:
    def __init__(self, root: Path, *, indexed: bool) -> None:
        self.root = root
        self._indexed = indexed
        self._feed: Feed | None = None
        self._pacer: Pacer | None = None
        self._index: Index | None = None
        self._starting: asyncio.Task[bool] | None = None
        self._scan_slots = asyncio.Semaphore(MAX_SCANS)
        self._versions = itertools.count(1)
        self._last_snapshot: Snapshot | None = None
        self._snapshot_holds_for: Scope | None = None

    def start_indexing(self) -> None:
        self._starting = asyncio.create_task(self._open_feed().refresh(wait=False))

    @asynccontextmanager
    async def scanning(self) -> AsyncIterator[None]:
        """Held while ripgrep walks the tree. Background work gives way to it."""
        async with self._scan_slots:
            with self._pacer.scanning() if self._pacer else nullcontext():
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

    async def candidates(self, pattern: Pattern, scope: Scope) -> list[str] | None:
        """Every file in `scope` that a scan could find a hit in, or None if the index cannot tell."""
        if not self._indexed or scope.include_ignored:
            return None
        from nearfar.sources.watching.inotify import Doubt

        feed = self._open_feed()
        assert self._index is not None
        try:
            if not await feed.refresh(wait=False):
                raise Doubt(feed.doubt or "the files are being listed")
            paths = self._index.candidates(pattern)
        except Doubt as doubt:
            _log.debug("This search scans, because %s.", doubt)
            return None
        _log.debug("The index chose %d of %d files.", len(paths), len(feed.files))
        return [path for path in paths if is_inside(path, scope.path)] if scope.path else paths

    async def still_holds(self, paths: Iterable[str]) -> bool:
        """Whether these are all still regular files that a scan would reach."""
        return (feed := await self._current_feed()) is not None and all(map(feed.files.__contains__, paths))

    async def snapshot(self, scope: Scope) -> Snapshot:
        problems: list[Problem] = []
        if not scope.include_ignored and await (feed := self._open_feed()).refresh(wait=True):
            if self._last_snapshot and self._snapshot_holds_for == scope:
                return self._last_snapshot
            files = {path: feed.files[path] for path in feed.files_in(scope.path)}
            self._snapshot_holds_for = scope
        else:
            paths: list[str] = []
            problems = await self.walk(scope, paths.extend)
            files = await asyncio.to_thread(stamp_files, self.root, paths)
            self._snapshot_holds_for = None
        if self._last_snapshot is None or self._last_snapshot.files != files:
            self._last_snapshot = Snapshot(files, next(self._versions))
        return self._last_snapshot._replace(problems=problems)

    async def aclose(self) -> None:
        if self._starting and self._starting.cancel():
            await asyncio.wait([self._starting])
        for part in (self._feed, self._index):
            if part:
                await part.aclose()

    def _open_feed(self) -> "Feed":
        if self._feed is None:
            from nearfar.search.prefilter.candidates import Index
            from nearfar.sources.watching.feed import Feed
            from nearfar.sources.watching.pacing import Pacer

            self._pacer = Pacer()
            self._feed = Feed(self.root, self._pacer, self._note_changes)
            self._index = Index(self.root, self._feed.files, self._pacer) if self._indexed else None
        return self._feed

    async def _current_feed(self) -> "Feed | None":
        return self._feed if self._feed and await self._feed.refresh(wait=False) else None

    def _note_changes(self, paths: set[str]) -> None:
        self._snapshot_holds_for = None
        if self._index:
            self._index.note_changes(paths)


async def describe_index(root: Path) -> str:
    """Whether a long-running toolkit would use the index for `root`, found by watching it for a moment."""
    from nearfar.search.prefilter.candidates import check_worth_indexing
    from nearfar.sources.watching.feed import Feed
    from nearfar.sources.watching.inotify import Doubt
    from nearfar.sources.watching.pacing import Pacer

    feed = Feed(root, Pacer(), lambda _: None)
    try:
        if not await feed.refresh(wait=True):
            raise Doubt(feed.doubt)
        check_worth_indexing(feed.files)
    except Doubt as doubt:
        return f"Searches scan, because {doubt}."
    finally:
        await feed.aclose()
    return f"Searches use an index of {len(feed.files):,} files, which inotify keeps fresh."
