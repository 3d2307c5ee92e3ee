"""The disk store: entries that all of the user's processes share, and that can always be made again.

Each entry is one file: a checksum line, a line of JSON (its header), and its body. It is put in place by a rename, so
processes need no locks, and a torn or damaged file is just a miss. Where the folder cannot be written, nothing is kept.
"""

import json
import os
import re
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from nearfar.errors import NearfarError

Area = Literal["web", "code"]
"""A subfolder with its own size limit, so that downloads never push out an index that took long to build."""

_OVERHEAD_BYTES = 4096
"""The bytes that an entry is charged beyond its size, so that tiny ones are limited in number too."""
# `cache_dir` may hold the user's own files too. Ours have long hexadecimal names, as in `3fa9…c2` or `3fa9…c2.x7.part`.
_OWN_FILE = re.compile(r"[0-9a-f-]{40,}(\.\w+\.part)?")


class Revision(NamedTuple):
    """A stamp of an entry's file, which changes whenever any process writes the entry."""

    inode: int
    modified_ns: int
    size_bytes: int


class DiskStore:
    """A store of entries named by at least 40 hexadecimal digits. The methods block, and are safe in any thread."""

    def __init__(self, folder: Path, max_bytes: Mapping[Area, int]) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._room_bytes = dict.fromkeys(max_bytes, 0)
        """How much this process may write to an area before it measures that again."""
        self._measuring = threading.Lock()

    def names(self, area: Area) -> list[str]:
        with suppress(OSError):
            return [name for name in self._own_files(area) if "." not in name]
        return []

    def revision(self, area: Area, name: str) -> Revision | None:
        """Return an entry's revision, or None if there is no such entry."""
        try:
            status = os.stat(self._folder / area / name)
        except OSError:
            return None
        # In a shared folder, another user could have planted the file.
        is_planted = hasattr(os, "geteuid") and status.st_uid != os.geteuid()
        return (
            None
            if is_planted or not self._max_bytes[area]
            else Revision(status.st_ino, status.st_mtime_ns, status.st_size)
        )

    def read(self, area: Area, name: str, wanted: Callable[[Any], bool] = lambda _: True) -> tuple[Any, bytes] | None:
        """Return the entry's header and body. The body is not read unless `wanted` accepts the header."""
        if not self.revision(area, name):
            return None
        with suppress(OSError, ValueError), open(self._folder / area / name, "rb") as file:
            header_checksum, body_checksum = map(int, file.readline().split())
            if zlib.crc32(line := file.readline()) == header_checksum:
                if not wanted(header := json.loads(line)):
                    return None
                if zlib.crc32(body := file.read()) == body_checksum:
                    return header, body
        self.remove(area, name)
        return None

    def write(self, area: Area, name: str, header: Any, body: bytes) -> Revision | None:
        """Write an entry and return its revision, or None if it could not be kept."""
        import tempfile

        line = json.dumps(header).encode() + b"\n"
        if (size := len(line) + len(body) + _OVERHEAD_BYTES) > self._max_bytes[area]:
            return None
        with suppress(OSError):
            for folder in (self._folder, self._folder / area):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(".part", f"{name}.", self._folder / area)
            try:
                with open(descriptor, "wb") as file:
                    file.writelines([b"%d %d\n" % (zlib.crc32(line), zlib.crc32(body)), line, body])
                os.replace(partial, self._folder / area / name)
            finally:
                Path(partial).unlink(missing_ok=True)
            self._stay_in_limit(area, size)
            return self.revision(area, name)
        return None

    def touch(self, area: Area, name: str) -> None:
        """Make the entry the last to be evicted."""
        with suppress(OSError):
            os.utime(self._folder / area / name)

    def remove(self, area: Area, name: str) -> None:
        with suppress(OSError):
            os.unlink(self._folder / area / name)

    def clear(self) -> int:
        """Remove every entry, and return the number of bytes freed."""
        freed = 0
        try:
            for area in self._max_bytes:
                for _, size, name in self._measure(area) if (self._folder / area).is_dir() else []:
                    (self._folder / area / name).unlink(missing_ok=True)
                    freed += size
        except OSError as error:
            raise NearfarError(f"Could not clear the cache in {self._folder}: {error.strerror}.") from None
        return freed

    def _stay_in_limit(self, area: Area, written_bytes: int) -> None:
        """Drop the oldest files. Some slack is freed too, so that the folder is not listed for every write."""
        with self._measuring:
            self._room_bytes[area] -= written_bytes
            if self._room_bytes[area] >= 0:
                return
            files, limit = self._measure(area), self._max_bytes[area]
            total, slack = sum(size + _OVERHEAD_BYTES for _, size, _ in files), limit // 20
            for _, size, name in sorted(files)[:-1]:
                if total <= limit - slack:
                    break
                self.remove(area, name)
                total -= size + _OVERHEAD_BYTES
            self._room_bytes[area] = min(slack, limit - total)

    def _measure(self, area: Area) -> list[tuple[float, int, str]]:
        """List the time, size and name of each file."""
        files = []
        for name in self._own_files(area):
            with suppress(FileNotFoundError):
                status = os.stat(self._folder / area / name)
                files.append((status.st_mtime, status.st_size, name))
        return files

    def _own_files(self, area: Area) -> list[str]:
        return list(filter(_OWN_FILE.fullmatch, os.listdir(self._folder / area)))
