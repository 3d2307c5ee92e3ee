"""Telling whether a file has changed without reading it."""

import os
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.files.ripgrep import Problem
from nearfar.runtime.threads import checkpoint

_CLOCK_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    """A file's size, times and inode. It differs after any edit, and can be compared between processes."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int
    """The inode, since moving a folder puts other files at these paths and leaves their times as they were."""


class Snapshot(NamedTuple):
    files: Mapping[str, Stamp]
    """The stamp of each file, by root-relative path. Deny rules have not been applied."""
    version: int
    """A number that two snapshots of one tree share only if they have the same files."""
    problems: Sequence[Problem] = ()


def regular_status(path: str) -> os.stat_result | None:
    """Return the status of `path`, or None unless it is a regular file."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def stamp_of(status: os.stat_result, *, changing: bool = False) -> Stamp:
    """Make a stamp. A file that is `changing`, or was a moment ago, gets one that no later stamp equals."""
    changed, now = status.st_ctime_ns, time.time_ns()
    tick = _CLOCK_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS
    # A second edit within one tick of the file system's clock would leave the times as they are.
    settled = not changing and abs(now - changed) > tick and abs(now - status.st_mtime_ns) > tick
    return Stamp(status.st_size, status.st_mtime_ns, changed if settled else -now, status.st_ino)


def file_stamp(path: str) -> Stamp | None:
    """Stamp whatever is at `path`, with links followed. None if nothing is."""
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return None


def stamp_files(root: Path, paths: Iterable[str]) -> dict[str, Stamp]:
    prefix, stamps = os.path.join(root, ""), {}
    for path in paths:
        checkpoint()
        if status := regular_status(prefix + path):
            stamps[path] = stamp_of(status)
    return stamps


class InputFiles:
    """The files and folders that a result was worked out from, so that it is kept only while they stay as they are."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}

    def note(self, path: Path) -> Path:
        """Record a path's stamp, and return the path. Call this before reading it. It need not exist."""
        self._stamps.setdefault(str(path), file_stamp(str(path)))
        return path

    def holds(self) -> bool:
        return all(file_stamp(path) == stamp for path, stamp in self._stamps.items())
