"""Linux's change notifications, and where they can be trusted."""

import ctypes
import errno
import os
import re
import select
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE, _DELETE_SELF, _MOVE_SELF = 0x40, 0x80, 0x100, 0x200, 0x400, 0x800
_ONLY_FOLDER, _DONT_FOLLOW = 0x0100_0000, 0x0200_0000

OVERFLOW, IS_FOLDER = 0x4000, 0x4000_0000
APPEARED, DISAPPEARED = _CREATE | _MOVED_TO, _DELETE | _MOVED_FROM

_WATCHED = _MODIFY | _ATTRIB | _CLOSE_WRITE | APPEARED | DISAPPEARED | _DELETE_SELF | _MOVE_SELF
_HEADER = struct.Struct("iIII")
_MOUNTS = "/proc/self/mountinfo"
# Every write to these passes through this kernel. A network or FUSE file system can change unannounced.
_LOCAL_FILE_SYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "tmpfs", "xfs", "zfs"}


class ScanNeeded(Exception):
    """The change feed or the index cannot be relied on. The message completes "Searches scan, because ..."."""


class ListingOvertaken(ScanNeeded):
    """The tree changed under a listing, so the next one will probably succeed."""


class Event(NamedTuple):
    watch: int
    mask: int
    name: str
    """The entry's name. Empty for an event about the watched folder itself."""


def check_watchable(root: Path) -> None:
    if sys.platform != "linux":
        raise ScanNeeded("change notifications are proven fresh only on Linux")
    try:
        check_mounts(root, os.fsdecode(Path(_MOUNTS).read_bytes()))
    except OSError:
        raise ScanNeeded("the file system's type is unknown") from None


def check_mounts(root: Path, mountinfo: str) -> None:
    """Raise ScanNeeded unless the file system that holds `root`, and each one mounted inside it, is local."""
    types = {}
    for line in mountinfo.splitlines():
        fields = line.split(" ")
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), fields[4])
        types[Path(point)] = fields[fields.index("-", 6) + 1]
    holder = next((types[folder] for folder in (root, *root.parents) if folder in types), "unknown")
    for kind in (holder, *(kind for point, kind in types.items() if point.is_relative_to(root))):
        if kind not in _LOCAL_FILE_SYSTEMS:
            raise ScanNeeded(f"files on a file system of type {kind} can change without notice")


def watch_allowance() -> int:
    """Return half of the user's watches, which leaves some for editors and build tools."""
    try:
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 2
    except OSError:
        return 4096


class Inotify:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if descriptor < 0:
            raise ScanNeeded(f"inotify is not available: {os.strerror(ctypes.get_errno())}")
        # As file objects, these are closed even if the toolkit never is.
        self._events = open(descriptor, "rb", buffering=0)  # noqa: SIM115
        self._mounts = open(_MOUNTS, "rb", buffering=0)  # noqa: SIM115
        self._mount_changes = select.poll()
        self._mount_changes.register(self._mounts, select.POLLPRI)

    def add(self, folder: str) -> int | None:
        """Watch a folder and return the watch's number, or None if there is no longer such a folder."""
        flags = _WATCHED | _ONLY_FOLDER | _DONT_FOLLOW
        if (watch := int(self._libc.inotify_add_watch(self._events.fileno(), os.fsencode(folder), flags))) >= 0:
            return watch
        if (code := ctypes.get_errno()) in (errno.ENOENT, errno.ENOTDIR):
            return None
        cause = "raise fs.inotify.max_user_watches" if code == errno.ENOSPC else os.strerror(code)
        raise ScanNeeded(f"a folder cannot be watched: {cause}")

    def remove(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._events.fileno(), watch)

    def drain(self) -> Iterator[Event]:
        """Yield the waiting events. The kernel queues one before its write returns, so no finished write is missed."""
        if self._mount_changes.poll(0):
            yield Event(-1, OVERFLOW, "")
        while data := self._events.read(1 << 20):
            position = 0
            while position < len(data):
                watch, mask, _, length = _HEADER.unpack_from(data, position)
                position += _HEADER.size + length
                yield Event(watch, mask, os.fsdecode(data[position - length : position].rstrip(b"\0")))

    def close(self) -> None:
        self._events.close()
        self._mounts.close()
