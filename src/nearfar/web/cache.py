"""The web cache: recent answers in memory, over a folder that all of the user's processes share.

Each answer is one file, put in place by a rename and led by a checksum. So processes need no locks, and a torn or
damaged file is just a miss. A folder that cannot be written leaves the cache in memory.
"""

import asyncio
import json
import os
import re
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import NearfarError
from nearfar.settings import Settings
from nearfar.web.hop import Hop

MAX_MEMORY_BYTES = 64_000_000
_OVERHEAD_BYTES = 4096
"""What an entry is charged beyond its size, so that tiny ones are limited in number too."""
_OWN_FILE = re.compile(r"[0-9a-f]{64}(\.\w+\.part)?")

_Stamp = tuple[int, int]


class _Remembered(NamedTuple):
    hop: Hop
    stamp: _Stamp | None
    """Identifies its file, if it has one, so that another process's refresh or `cache clear` is noticed."""

    @property
    def size(self) -> int:
        return len(self.hop.body) + _OVERHEAD_BYTES


class Cache:
    """Keys are SHA-256 digests in hexadecimal."""

    def __init__(self, settings: Settings) -> None:
        self._folder = _Folder(settings.cache_folder / "web", settings.max_cache_bytes)
        self._memory: dict[str, _Remembered] = {}
        self._memory_bytes = 0

    async def get(self, key: str) -> Hop | None:
        known = self._forget(key)
        if not known or known.stamp:
            if not (stamp := self._folder.stamp(key)):
                return None
            if not known or known.stamp != stamp:
                if not (hop := await asyncio.to_thread(self._folder.read, key)):
                    return None
                known = _Remembered(hop, stamp)
        self._remember(key, known)
        return known.hop

    async def put(self, key: str, hop: Hop) -> None:
        self.discard(key)
        if hop.keep != "nowhere":
            self._remember(key, _Remembered(hop, None))
        if hop.keep == "disk":
            self._remember(key, _Remembered(hop, await asyncio.to_thread(self._folder.write, key, hop)))

    def discard(self, key: str) -> None:
        self._forget(key)
        self._folder.remove(key)

    def _remember(self, key: str, entry: _Remembered) -> None:
        self._forget(key)
        while self._memory and self._memory_bytes + entry.size > MAX_MEMORY_BYTES:
            self._forget(next(iter(self._memory)))
        self._memory[key] = entry
        self._memory_bytes += entry.size

    def _forget(self, key: str) -> _Remembered | None:
        if entry := self._memory.pop(key, None):
            self._memory_bytes -= entry.size
        return entry


class _Folder:
    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._room_bytes = 0
        """How much this process may write before it measures the folder again."""
        self._measuring = threading.Lock()

    def stamp(self, key: str) -> _Stamp | None:
        try:
            status = os.stat(self._path / key)
        except OSError:
            return None
        # In a shared folder, another user could have planted the file.
        planted = hasattr(os, "geteuid") and status.st_uid != os.geteuid()
        return None if planted or not self._max_bytes else (status.st_ino, status.st_mtime_ns)

    def read(self, key: str) -> Hop | None:
        with suppress(OSError, ValueError, TypeError), open(self._path / key, "rb") as file:
            checksum, head, body = int(file.readline()), file.readline(), file.read()
            if checksum == zlib.crc32(body, zlib.crc32(head)):
                return Hop(**json.loads(head), body=body)
        return None

    def write(self, key: str, hop: Hop) -> _Stamp | None:
        import tempfile

        head = json.dumps({name: value for name, value in hop._asdict().items() if name != "body"}).encode() + b"\n"
        size = len(head) + len(hop.body) + _OVERHEAD_BYTES
        if size > self._max_bytes:
            return None
        with suppress(OSError):
            for folder in (self._path.parent, self._path):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(".part", f"{key}.", self._path)
            try:
                with open(descriptor, "wb") as file:
                    file.writelines([b"%d\n" % zlib.crc32(hop.body, zlib.crc32(head)), head, hop.body])
                os.replace(partial, self._path / key)
            finally:
                Path(partial).unlink(missing_ok=True)
            self._stay_in_limit(size)
            return self.stamp(key)
        return None

    def remove(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(self._path / name)

    def _stay_in_limit(self, written_bytes: int) -> None:
        """Drop the oldest files. Some slack is freed too, so that the folder is not listed for every write."""
        with self._measuring:
            self._room_bytes -= written_bytes
            if self._room_bytes >= 0:
                return
            files, slack = _own_files(self._path), self._max_bytes // 20
            total = sum(size + _OVERHEAD_BYTES for _, size, _ in files)
            for _, size, name in sorted(files)[:-1]:
                if total <= self._max_bytes - slack:
                    break
                self.remove(name)
                total -= size + _OVERHEAD_BYTES
            self._room_bytes = min(slack, self._max_bytes - total)


def clear_cache(settings: Settings) -> int:
    """Remove every cached page, and return the number of bytes freed."""
    folder = settings.cache_folder / "web"
    try:
        files = _own_files(folder) if folder.is_dir() else []
        for _, _, name in files:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise NearfarError(f"Could not clear the cache in {folder}: {error.strerror}.") from None
    return sum(size for _, size, _ in files)


def _own_files(folder: Path) -> list[tuple[float, int, str]]:
    """The time, size and name of each file of the cache. `cache_dir` may hold the user's own files too."""
    files = []
    for name in filter(_OWN_FILE.fullmatch, os.listdir(folder)):
        with suppress(FileNotFoundError):
            status = os.stat(folder / name)
            files.append((status.st_mtime, status.st_size, name))
    return files
