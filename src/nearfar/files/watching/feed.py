"""The change feed: the files that a search from the root covers, brought up to date before each use."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence

from nearfar.errors import ToolError
from nearfar.files.git import TrackedFiles, stamp_tracked
from nearfar.files.stamps import Stamp, regular_status, stamp_of
from nearfar.files.throttle import Throttle
from nearfar.files.walking import (
    IGNORE_FILES,
    REPOSITORY_MARKERS,
    Scope,
    Walker,
    is_inside,
)
from nearfar.files.watching.folders import WatchedFolders, join
from nearfar.files.watching.inotify import (
    APPEARED,
    DISAPPEARED,
    IS_FOLDER,
    OVERFLOW,
    Event,
    ListingOvertaken,
    ScanNeeded,
)
from nearfar.runtime.threads import in_thread

MAX_FILES = 250_000
MAX_FOLDERS_RELISTED = 12
"""The most changed folders that are listed one by one. With more, listing the whole tree again is cheaper."""
MAX_FILES_CHECKED_ON_THE_LOOP = 500
RETRY_SECONDS = 60
MAX_QUICK_RETRIES = 3
SWEEP_SECONDS = 1
FILES_A_SWEEP = 500
"""The files checked every SWEEP_SECONDS for writes with no event: through a memory map, or a new link elsewhere."""

_log = logging.getLogger(__name__)


class ChangeFeed:
    def __init__(
        self,
        walker: Walker,
        tracked_files: Callable[[], Awaitable[TrackedFiles]],
        throttle: Throttle,
        tops: Sequence[str] = ("",),
    ) -> None:
        """Make a feed that covers the folders `tops`."""
        self._tops = tops
        self.files: dict[str, Stamp] = {}
        """The stamp of each file, by root-relative path. Valid only straight after `refresh` has returned True."""
        self.scan_reason: str | None = None
        """The reason why the feed has given up for now, if it has."""
        self.listeners: list[Callable[[set[str]], None]] = []
        """The functions that are told which paths have changed in `files`."""
        self._walker, self._tracked_files, self._root = walker, tracked_files, walker.root
        self._prefix = f"{self._root}/"
        self._tracked: TrackedFiles | None = None
        self._polled: set[str] = set()
        """The tracked files that ripgrep's walk does not reach. No watch covers them, so each refresh checks them."""
        self._throttle = throttle
        self._linked: set[str] = set()
        """The files with several hard links. A write through one is announced for that name alone, if at all."""
        self._sweep: asyncio.Task[None] | None = None
        self._missed: set[str] = set()
        self._found_linked: set[str] = set()
        self._folders: WatchedFolders | None = None
        self._update: asyncio.Task[None] | None = None
        self._update_is_long = False
        self._retry_at = 0.0
        self._failures = 0
        """The number of updates in a row that have failed."""
        # What the events so far call for:
        self._to_stat: set[str] = set()
        self._written: set[str] = set()
        self._to_relist: set[str] = set()
        self._gone: set[str] = set()

    async def refresh(self, *, wait: bool) -> bool:
        """Update `files`, and return whether it holds every earlier change. Without `wait`, long work is only begun."""
        return await self._refresh_watched(wait) and await self._refresh_polled()

    async def _refresh_polled(self) -> bool:
        if (tracked := await self._tracked_files()).problems:
            self.scan_reason = tracked.problems[0].cause
            return False
        if tracked is not self._tracked:
            self._tracked, before = tracked, self._polled
            self._polled = set(tracked.under("")) - (self.files.keys() - before)
            self._record(dict.fromkeys(before - self._polled))
        polled, watched = list(self._polled | self._linked), self._folders.by_path if self._folders else ()
        if len(polled) > MAX_FILES_CHECKED_ON_THE_LOOP:
            stamps = await in_thread(stamp_tracked, self._root, polled, watched)
        else:
            stamps = stamp_tracked(self._root, polled, watched)
        self._record({path: stamps.get(path) for path in polled if path in self._polled})
        self._record({path: stamps[path] for path in self._linked if path in stamps and path in self.files})
        return self._folders is not None and not self._update_is_running_long()

    async def _refresh_watched(self, wait: bool) -> bool:
        while self._update and not self._update.done():
            if self._update_is_long and not wait:
                return False
            await asyncio.wait([self._update])
        if time.monotonic() < self._retry_at:
            return False
        self._take_events()
        self._to_stat |= self._missed - self._polled
        self._missed.clear()
        if self._folders and not self._to_relist and len(self._to_stat) <= MAX_FILES_CHECKED_ON_THE_LOOP:
            if self._to_stat:
                self._apply({path: self._stat(path) for path in self._to_stat})
            return True
        self._update_is_long = self._folders is None
        self._update = update = asyncio.create_task(self._catch_up())
        if self._update_is_long and not wait:
            return False
        await asyncio.wait([update])
        return not update.cancelled() and self._folders is not None and not self._update_is_running_long()

    def files_in(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        return [path for path in self.files if path.startswith(prefix)] if folder else list(self.files)

    def skipped_in(self, top: str) -> list[str]:
        folders = self._folders.by_path.values() if self._folders else ()
        return [path for folder in folders if folder.skipped and is_inside(folder.path, top) for path in folder.skipped]

    def has_files_in(self, folder: str) -> bool:
        """Whether ripgrep's walk reaches any file in the folder."""
        prefix = join(folder, "")

        def is_walked_here(path: str) -> bool:
            return path.startswith(prefix) and path not in self._polled

        watched = self._folders.by_path.get(folder) if self._folders else None
        return watched is not None and bool(watched.files or any(map(is_walked_here, self.files)))

    async def aclose(self) -> None:
        for task in (self._update, self._sweep):
            if task and task.cancel():
                await asyncio.wait([task])
        self._sweep = None
        self._start_over()

    async def _sweep_for_ever(self) -> None:
        while True:
            paths = list(self.files)
            for start in range(0, len(paths) or 1, FILES_A_SWEEP):
                await asyncio.sleep(SWEEP_SECONDS)
                found = await in_thread(self._statuses, paths[start : start + FILES_A_SWEEP])
                known = {path: status for path, status in found.items() if path in self.files}
                self._linked.update(path for path, status in known.items() if status.st_nlink > 1)
                self._missed.update(path for path, status in known.items() if stamp_of(status) != self.files[path])

    def _statuses(self, paths: list[str]) -> dict[str, os.stat_result]:
        return {path: status for path in paths if (status := regular_status(self._prefix + path))}

    def _update_is_running_long(self) -> bool:
        return self._update_is_long and self._update is not None and not self._update.done()

    def _start_over(self) -> None:
        """Drop all watches, so that the next update lists everything. Stamps then tell which files really changed."""
        if self._folders:
            self._folders.inotify.close()
        self._folders, self._to_stat, self._to_relist, self._gone = None, set(), set(), set()

    def _take_events(self) -> None:
        if not (folders := self._folders):
            return
        if (
            not all(self._take(event, folders) for event in folders.inotify.drain())
            or folders.ignore_sources.have_changed()
            or len(self._to_relist) > MAX_FOLDERS_RELISTED
        ):
            _log.debug("Too much has changed to follow, or the ignore rules have; listing the tree again.")
            self._start_over()

    def _take(self, event: Event, folders: WatchedFolders) -> bool:
        """Note what an event calls for. False if that is to start over."""
        if event.mask & OVERFLOW:
            return False
        if not (folder := folders.by_watch.get(event.watch)):
            return True
        if not event.name:
            return folder.path not in self._tops  # For any other folder, its parent reports the same.
        path = join(folder.path, event.name)
        if event.mask & DISAPPEARED:
            folder.skipped.discard(path)
        elif self._walker.skips_name(event.name):
            folder.skipped.add(path)
        if event.name in IGNORE_FILES or (event.name in REPOSITORY_MARKERS and event.mask & (APPEARED | DISAPPEARED)):
            self._relist_folder(folder.path, folders)
            return folder.path not in self._tops
        if self._walker.skips_name(event.name):
            return True
        if event.mask & IS_FOLDER:
            self._relist_folder(path, folders)
        elif path in folder.files:
            self._to_stat.add(path)
            self._written.add(path)
        elif event.mask & APPEARED:
            self._to_relist.add(folder.path)  # Only ripgrep can say whether the new name is ignored.
        return True

    def _relist_folder(self, path: str, folders: WatchedFolders) -> None:
        """Forget a folder, so that the next listing of its parent finds it as new."""
        self._gone.update(folders.forget(path))
        self._to_relist.add(path.rpartition("/")[0])

    async def _catch_up(self) -> None:
        try:
            if self._folders is None:
                self._folders, self._gone = WatchedFolders(self._walker, self._tops), set(self.files)
                for top in self._tops:
                    await self._add_folder(top, self._folders)
            for path in sorted(self._to_relist):
                await self._relist(path, self._folders)
            found: dict[str, Stamp | None] = dict.fromkeys(self._gone)
            await self._throttle.for_each(self._to_stat, lambda path: found.update({path: self._stat(path)}))
            self._apply(found)
            self.scan_reason, self._failures = None, 0
            self._sweep = self._sweep or asyncio.create_task(self._sweep_for_ever())
        except (ScanNeeded, ToolError, OSError) as error:
            self.scan_reason, self._failures = str(error), self._failures + 1
            if not isinstance(error, ListingOvertaken) or self._failures > MAX_QUICK_RETRIES:
                self._retry_at = time.monotonic() + RETRY_SECONDS
            _log.debug("Searches scan, because %s.", error)
            self._start_over()
        except BaseException:
            self._start_over()
            raise

    async def _relist(self, path: str, folders: WatchedFolders) -> None:
        if folder := folders.by_path.get(path):
            files, skipped = await self._list(path, "--max-depth=1", "--threads=1")
            self._gone |= folder.files.difference(files)
            self._to_stat |= set(files) - folder.files
            folder.files, folder.skipped = set(files), skipped
            for subfolder in set(folders.subfolders_on_disk(path)) - skipped - folder.subfolders:
                await self._add_folder(subfolder, folders)

    async def _add_folder(self, top: str, folders: WatchedFolders) -> None:
        """Watch and list a new folder. One listing tells what needs no watch; a second, under watch, misses nothing."""
        passed_over: set[str] = set()
        _, skipped = await self._list(top)
        await self._throttle.for_each(folders.watch(top, skipped, passed_over), lambda _: None)
        files, skipped = await self._list(top)
        if not passed_over <= skipped and any((self._root / path).is_dir() for path in passed_over - skipped):
            raise ListingOvertaken("the ignore rules changed while the tree was being listed")
        for path in skipped:
            if folder := folders.by_path.get(path.rpartition("/")[0]):
                folder.skipped.add(path)
        for path in files:
            # A file in a folder that is not watched is newer than the watches, and an event for it is waiting.
            if folder := folders.by_path.get(path.rpartition("/")[0]):
                folder.files.add(path)
                self._to_stat.add(path)

    async def _list(self, folder: str, *flags: str) -> tuple[list[str], set[str]]:
        files: list[str] = []

        def take(paths: list[str]) -> None:
            files.extend(paths)
            if len(files) > MAX_FILES:
                raise ScanNeeded(f"the tree has over {MAX_FILES:,} files")

        if self._update_is_long:
            await self._throttle.wait_for_quiet()
        diagnostics = await self._walker.list_files(Scope(folder, include_ignored=False), take, ["--debug", *flags])
        for problem in diagnostics.problems:
            # A scan reports these in its reply, so only a scan gives the right reply.
            if not problem.cause.endswith(("(os error 2)", "(os error 20)")):
                raise ScanNeeded(f"a folder or ignore file cannot be read: {problem.cause}")
        return files, diagnostics.skipped

    def _stat(self, path: str) -> Stamp | None:
        if not (status := regular_status(self._prefix + path)):
            return None
        if status.st_nlink > 1:
            self._found_linked.add(path)
        # The times move when a write begins, so they may not have moved since the last look. The event decides.
        return stamp_of(status, changing=path in self._written)

    def _apply(self, found: dict[str, Stamp | None]) -> None:
        assert self._folders is not None
        # A new link raises the count of the file's other names without an event for them.
        if inodes := {stamp.inode for path in self._found_linked - self._linked if (stamp := found.get(path))}:
            self._found_linked.update(path for path, stamp in self.files.items() if stamp.inode in inodes)
        self._linked, self._found_linked = (self._linked - found.keys()) | self._found_linked, set()
        for path, stamp in list(found.items()):
            folder = self._folders.by_path.get(path.rpartition("/")[0])
            if stamp and folder and path in folder.files:
                self._polled.discard(path)
                continue
            found[path] = None
            if folder:
                folder.files.discard(path)
            if self._tracked and self._tracked.under(path) == [path]:
                self._polled.add(path)
                del found[path]  # The next poll decides.
        self._to_stat, self._written, self._to_relist, self._gone = set(), set(), set(), set()
        self._record(found)

    def _record(self, found: Mapping[str, Stamp | None]) -> None:
        changed = {path for path, stamp in found.items() if self.files.get(path) != stamp}
        for path in changed:
            if stamp := found[path]:
                self.files[path] = stamp
            else:
                del self.files[path]
        for listener in self.listeners if changed else ():
            listener(changed)
