"""The watched folders: every one that a search from the root would enter."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nearfar.files.git import git_folder
from nearfar.files.reading import read_start
from nearfar.files.stamps import file_stamp
from nearfar.files.walking import IGNORE_FILES, REPOSITORY_MARKERS, Walker
from nearfar.files.watching.inotify import Inotify, ListingOvertaken, ScanNeeded, check_watchable, watch_allowance


@dataclass(slots=True)
class WatchedFolder:
    path: str
    watch: int
    files: set[str] = field(default_factory=set)
    subfolders: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    """The folder's ignored and hidden entries."""


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class WatchedFolders:
    def __init__(self, walker: Walker, tops: Sequence[str]) -> None:
        check_watchable(root := walker.root)
        self._skips_name = walker.skips_name
        self.inotify = Inotify()
        self.ignore_sources = IgnoreSources(root, tops)
        self.by_path: dict[str, WatchedFolder] = {}
        self.by_watch: dict[int, WatchedFolder] = {}
        self._root = root
        self._allowance = watch_allowance()

    def watch(self, top: str, skipped: set[str], passed_over: set[str]) -> Iterator[None]:
        """Watch `top` and the folders below it, a step at a time. Those left out for being `skipped` are noted."""
        pending = [top]
        while pending:
            if self._add(path := pending.pop()):
                # Listed after the watch is in place, so that a new subfolder is either seen here or announced.
                for subfolder in self.subfolders_on_disk(path):
                    if subfolder in skipped:
                        passed_over.add(subfolder)
                    else:
                        pending.append(subfolder)
            yield

    def subfolders_on_disk(self, path: str) -> list[str]:
        subfolders = []
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._root / path) as entries:
            for entry in entries:
                if not self._skips_name(entry.name):
                    if entry.is_dir(follow_symlinks=False):
                        subfolders.append(join(path, entry.name))
                elif entry.name in REPOSITORY_MARKERS or (entry.name in IGNORE_FILES and entry.is_symlink()):
                    self.ignore_sources.add(Path(entry.path))
        return subfolders

    def forget(self, top: str) -> list[str]:
        """Stop watching `top` and everything below it. Returns the files that were there."""
        files: list[str] = []
        pending = [top]
        while pending:
            if folder := self.by_path.pop(pending.pop(), None):
                del self.by_watch[folder.watch]
                self.inotify.remove(folder.watch)
                files += folder.files
                pending += folder.subfolders
        if parent := self.by_path.get(top.rpartition("/")[0]):
            parent.subfolders.discard(top)
        return files

    def _add(self, path: str) -> bool:
        if len(self.by_path) >= self._allowance:
            raise ScanNeeded(
                f"the tree has over {self._allowance:,} folders to watch: raise fs.inotify.max_user_watches"
            )
        if (watch := self.inotify.add(os.path.join(self._root, path))) is None:
            return False
        if watch in self.by_watch:
            raise ListingOvertaken("a folder was moved while it was being listed, or is mounted twice")
        self.by_path[path] = self.by_watch[watch] = WatchedFolder(path, watch)
        if path and (parent := self.by_path.get(path.rpartition("/")[0])):
            parent.subfolders.add(path)
        return True


class IgnoreSources:
    """The files that decide what is ignored, but whose changes no watch reports. They are few, so they are polled.

    They are the ignore files above the root, those behind links, and each repository's `info/exclude`.
    """

    def __init__(self, root: Path, tops: Sequence[str]) -> None:
        self._identities = {str(root / top): _identity(str(root / top)) for top in tops}
        self._stamps: dict[str, object] = {}
        for folder in root.parents:
            for name in (*IGNORE_FILES, *REPOSITORY_MARKERS):
                self.add(folder / name)

    def add(self, path: Path) -> None:
        """Start to poll an ignore file or a repository marker, which need not exist."""
        if path.name in REPOSITORY_MARKERS:
            self._identities[str(path)] = _identity(str(path))
        for file in _exclude_sources(path) if path.name in REPOSITORY_MARKERS else [path]:
            self._stamps.setdefault(str(file), file_stamp(str(file)))

    def have_changed(self) -> bool:
        return any(_identity(path) != known for path, known in self._identities.items()) or any(
            file_stamp(path) != known for path, known in self._stamps.items()
        )


def _exclude_sources(marker: Path) -> Iterator[Path]:
    if marker.is_dir():
        yield marker / "info/exclude"
    elif marker.is_file():
        yield marker
        if folder := git_folder(marker.parent):
            yield folder / os.fsdecode(read_start(folder / "commondir")).strip() / "info/exclude"


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
