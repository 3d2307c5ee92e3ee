"""The store of whole folders, for revisions and remote repositories. All of the user's processes share it.

A tree is built under a name of its own and put in place by a rename, and it leaves by one too. So no process ever
sees half of one, whichever is killed or runs at the same time. A call holds a shared lock on each tree that it uses.
"""

import asyncio
import errno
import json
import math
import os
import re
import shutil
import stat
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.threads import checkpoint, in_joined_thread, in_thread

MAX_BUILD_SECONDS = 1_800
ABANDONED_SECONDS = 2 * MAX_BUILD_SECONDS

_OWN_FOLDER = re.compile(r"[0-9a-f]{32}(\.\w+\.part)?")
_ABOUT = "about.json"
_QUICK_CHECK_SECONDS = 0.003
_CHECK_RATIO = 50
_REPORT_SECONDS = 0.2
_REPLY_SECONDS = 0.3
"""The time before its deadline at which a call stops waiting, to say what is going on."""


class StoredTree(NamedTuple):
    files: Path
    size_bytes: int
    notices: list[str]
    """Sentences on what the tree lacks."""
    secrets: str | None
    made_at: int
    digest: str
    """A digest of the names, sizes and times of its files."""

    @property
    def is_redacted(self) -> bool:
        return self.secrets is not None


class Built(NamedTuple):
    size_bytes: int
    notices: list[str]
    secrets: str | None = None
    """The fingerprint of the secrets that were known. None if nothing was redacted."""


@dataclass
class Building:
    """A build in progress. The builder writes the tree into `folder / "files"`, and may use the rest of `folder`."""

    folder: Path
    max_bytes: int
    done_bytes: int = 0
    stage: str = "Starting"


Builder = Callable[[Building], Awaitable[Built]]


class Waiting(NamedTuple):
    subject: str
    seconds: float
    progress: Callable[[float, float | None, str], None]


class TreeStore:
    """A size-limited store of folders on disk, each under a key of 32 hexadecimal digits."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._builds: dict[str, tuple[asyncio.Task[StoredTree], Building]] = {}
        self._wanted = Counter[str]()
        """How many calls wait for each build, or use the tree that it gave them."""
        self._checks: dict[str, tuple[float, str]] = {}
        """The time until which each tree's last check holds, and the digest that it gave."""

    async def find(self, key: str, secrets: str, held: ExitStack) -> StoredTree | None:
        """Return a tree that is whole, and was not redacted of other `secrets`. It stays until `held` is closed."""
        with ExitStack() as lock:
            if not (self._hold(key, lock) and (tree := self._read(key))):
                return None
            checked_at, digest = self._checks.get(key, (-math.inf, ""))
            if digest != tree.digest or time.monotonic() > checked_at:
                started = time.monotonic()
                digest = await in_thread(_digest, tree.files)
                # A large tree is not checked for every call, as that would be most of a search's time.
                took = time.monotonic() - started
                self._checks[key] = (time.monotonic() + _CHECK_RATIO * took * (took > _QUICK_CHECK_SECONDS), digest)
            if digest != tree.digest or tree.secrets not in (None, secrets):
                await in_joined_thread(lambda: self._remove(key))
                return None
            held.push(lock.pop_all())
            self._touch(key)
            return tree

    def was_started(self, key: str) -> bool:
        """Whether `build` would join a build, or report its failure."""
        return key in self._builds

    async def build(self, key: str, builder: Builder, waiting: Waiting, held: ExitStack) -> StoredTree:
        """Build a tree, or join its build. A build outlives the calls that wait for it, until the store is closed.

        If it fails while none is waiting, the next is told. Otherwise each call would start it again, and time out.
        """
        if key not in self._builds:
            building = Building(self._folder, self._max_bytes)
            task = asyncio.create_task(self._build(key, builder, building))
            self._builds[key] = task, building
            task.add_done_callback(partial(self._forget_unless_failed, key))
        task, building = self._builds[key]
        self._wanted[key] += 1
        held.callback(self._wanted.subtract, [key])
        give_up = time.monotonic() + max(waiting.seconds - _REPLY_SECONDS, waiting.seconds / 2)
        while not (await asyncio.wait([task], timeout=max(0, min(_REPORT_SECONDS, give_up - time.monotonic()))))[0]:
            waiting.progress(building.done_bytes, None, f"{building.stage}: {building.done_bytes / 1e6:.1f} MB")
            if time.monotonic() >= give_up:
                raise ToolError(
                    f"Timeout: {waiting.subject} is not ready yet ({building.stage.lower()}, "
                    f"{building.done_bytes / 1e6:.1f} MB so far). In a server or chat this goes on in the background, "
                    "so call again. A single command ends it, and needs a longer NEARFAR_TIMEOUT."
                )
        if self._builds.get(key) == (task, building):
            del self._builds[key]
        tree = task.result()
        self._hold(key, held)
        return tree

    def clear(self) -> int:
        """Remove every tree, and return the number of bytes freed."""
        freed = 0
        for name in self._names():
            freed += tree.size_bytes if (tree := self._read(name)) else 0
            self._remove(name)
        return freed

    async def aclose(self) -> None:
        tasks = [task for task, _ in self._builds.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._builds.clear()

    def _forget_unless_failed(self, key: str, task: asyncio.Task[StoredTree]) -> None:
        if task.cancelled() or not task.exception():
            self._builds.pop(key, None)

    async def _build(self, key: str, builder: Builder, building: Building) -> StoredTree:
        try:
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            building.folder = Path(tempfile.mkdtemp(".part", f"{key}.", self._folder))
            try:
                (building.folder / "files").mkdir()
                async with asyncio.timeout(MAX_BUILD_SECONDS):
                    built = await builder(building)
                return await in_joined_thread(lambda: self._publish(key, building.folder, built))
            finally:
                # A plain thread, as this must also run when the task is cancelled.
                await asyncio.to_thread(shutil.rmtree, building.folder, ignore_errors=True)
        except TimeoutError:
            raise ToolError(f"Fetching or unpacking took over {MAX_BUILD_SECONDS // 60} minutes.") from None
        except OSError as error:
            raise ToolError(f"Cannot write to the cache: {error.strerror}. The user can set cache_dir.") from None

    def _publish(self, key: str, folder: Path, built: Built) -> StoredTree:
        (folder / _ABOUT).write_text(json.dumps([*built, time.time_ns(), _digest(folder / "files")]))
        if not self._read(key):
            self._remove(key)
            with suppress(OSError):  # Another process was quicker.
                os.rename(folder, self._folder / key)
        if not (tree := self._read(key)):
            raise ToolError("The cache was cleared while this was written to it. Try again.")
        self._touch(key)
        self._stay_in_limit(key)
        return tree

    def _touch(self, key: str) -> None:
        """Make a tree the last to be evicted."""
        with suppress(OSError):
            os.utime(self._folder / key, ns=(now := time.time_ns(), now))  # The kernel's own clock is too coarse.

    def _hold(self, key: str, held: ExitStack, *, alone: bool = False) -> bool:
        """Lock a tree until `held` is closed. False if it is gone, or if another's lock is in the way."""
        try:
            file = held.enter_context(open(self._folder / key / _ABOUT, "rb"))  # noqa: SIM115
            if sys.platform != "win32":  # There, a folder with an open file cannot be renamed.
                import fcntl

                fcntl.flock(file, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno in (errno.ENOLCK, errno.ENOTSUP)  # Some file systems have no locks.
        return True

    def _stay_in_limit(self, newest: str) -> None:
        used: list[tuple[bool, float, str]] = []
        for name in self._names():
            with suppress(OSError):
                used.append((name == newest, os.stat(self._folder / name).st_mtime, name))
        room = self._max_bytes
        for _, used_at, name in sorted(used, reverse=True):
            if name.endswith(".part"):
                is_kept = time.time() - used_at < ABANDONED_SECONDS
            else:
                room -= tree.size_bytes if (tree := self._read(name)) else 0
                is_kept = name == newest or (tree is not None and room >= 0)
            if not is_kept and not self._wanted[name]:
                with ExitStack() as lock:
                    if name.endswith(".part") or not self._read(name) or self._hold(name, lock, alone=True):
                        if sys.platform == "win32":
                            lock.close()
                        self._remove(name)

    def _read(self, key: str) -> StoredTree | None:
        folder = self._folder / key
        with suppress(OSError, ValueError, TypeError):
            size, notices, *rest = json.loads((folder / _ABOUT).read_bytes())
            # In a shared folder, another user could have planted the tree.
            if os.stat(folder / "files").st_uid == (os.geteuid() if hasattr(os, "geteuid") else 0):
                return StoredTree(Path(os.path.realpath(folder / "files")), int(size), list(map(str, notices)), *rest)
        return None

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            os.rename(self._folder / name, gone := self._folder / f"{name[:32]}.{os.urandom(6).hex()}.part")
            shutil.rmtree(gone, ignore_errors=True)

    def _names(self) -> list[str]:
        with suppress(OSError):
            return list(filter(_OWN_FOLDER.fullmatch, os.listdir(self._folder)))
        return []


def _digest(files: Path) -> str:
    """Digest the files' names, sizes and times, to notice damage by a cleaner, a crash or an edit."""
    digest, folders = blake2b(digest_size=16), [""]
    with suppress(OSError):
        while folders:
            checkpoint()
            with os.scandir(os.path.join(files, folder := folders.pop())) as found:
                entries = sorted((entry.name, entry.stat(follow_symlinks=False)) for entry in found)
            folders += [os.path.join(folder, name) for name, status in entries if stat.S_ISDIR(status.st_mode)]
            plain = [(name, each.st_size, each.st_mtime_ns) for name, each in entries if not stat.S_ISDIR(each.st_mode)]
            digest.update(ascii((folder, plain)).encode())
    return digest.hexdigest()


def tree_key(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
