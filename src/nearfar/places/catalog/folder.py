"""Catalog files written to disk, where ripgrep and the parsers treat them as any others."""

import errno
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.places.catalog.entries import FileEntry, State
from nearfar.places.catalog.view import CatalogView
from nearfar.runtime.threads import checkpoint, in_joined_thread
from nearfar.text.printable import one_line


class LocalCopy:
    def __init__(self, view: CatalogView, root: Path, prefix: str = "") -> None:
        """Make a copy in `root`, which stands for the catalog's folder `prefix`."""
        self._view, self._root, self._prefix = view, root, prefix
        self._folders = {""}
        self._stand_ins: set[str] = set()
        self.files: dict[str, FileEntry] = {}
        """The files that were written with their content, by path."""

    async def fetch(self, entries: Sequence[FileEntry]) -> None:
        async for batch in self._view.contents([entry for entry in entries if entry.path not in self.files]):
            if batch:
                await in_joined_thread(lambda: self._write(batch))  # noqa: B023 (It has ended before the next round.)

    def stand_in(self, entries: Iterable[FileEntry]) -> None:
        """Write files with the right names and no text. A large or binary one is filled with NULs, to look so."""
        for entry in entries:
            checkpoint()
            if entry.path in self.files or entry.path in self._stand_ins:
                continue
            size = 0 if entry.state.has_content else min(entry.size, MAX_FILE_BYTES + 1)
            if self._create(entry.path, b"", size):
                self._stand_ins.add(entry.path)

    def stand_in_links(self, entries: Iterable[FileEntry]) -> None:
        """Turn the stand-ins of links into dangling links, for a listing, wherever the real ones lead."""
        for entry in (each for each in entries if each.state is State.LINK and each.path in self._stand_ins):
            with suppress(OSError):
                os.symlink(entry.id, link := self._on_disk(f"{entry.path}{entry.id}"))
                os.replace(link, self._on_disk(entry.path))

    def add_folder(self, path: str) -> None:
        if path not in self._folders:
            with suppress(OSError, ValueError, RecursionError):  # A file in it will then report the fault.
                os.makedirs(self._on_disk(f"{path}/"), exist_ok=True)
            self._folders.add(path)

    def _write(self, batch: Iterable[tuple[FileEntry, bytes]]) -> None:
        for entry, data in batch:
            checkpoint()
            if entry.path in self._stand_ins:
                self._stand_ins.remove(entry.path)
                os.unlink(self._on_disk(entry.path))
            if self._create(entry.path, data):
                self.files[entry.path] = entry

    def _create(self, path: str, data: bytes, size: int = 0) -> bool:
        self.add_folder(path.rpartition("/")[0])
        try:
            with open(self._on_disk(path), "xb") as file:
                file.write(data)
                if size:
                    file.truncate(size)
        except (OSError, ValueError) as error:  # The name is too long, or differs from another only in case.
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise ToolError(f"Cannot write the catalog's files to disk: {error.strerror}.") from None
            self._view.gaps[f"this system cannot hold a file named {one_line(path[:200])}"] = None
            return False
        return True

    def _on_disk(self, path: str) -> str:
        return os.path.join(self._root, path.removeprefix(self._prefix))
