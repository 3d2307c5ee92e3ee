"""The files that decide what is ignored, but whose changes no watch on the tree reports."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nearfar.sources.stamps import stamp_of
from nearfar.sources.walking import REPOSITORY_MARKERS

IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")


class IgnoreSources:
    """Those above the root, those behind links, and each repository's `info/exclude`. They are few, so are polled."""

    def __init__(self, root: Path) -> None:
        self._identities = {str(root): _identity(str(root))}
        self._stamps: dict[str, object] = {}
        for folder in root.parents:
            for name in (*IGNORE_FILES, *REPOSITORY_MARKERS):
                self.add(folder / name)

    def add(self, path: Path) -> None:
        """`path` is an ignore file or a repository marker, and need not exist."""
        if path.name in REPOSITORY_MARKERS:
            self._identities[str(path)] = _identity(str(path))
        for file in _exclude_sources(path) if path.name in REPOSITORY_MARKERS else [path]:
            self._stamps.setdefault(str(file), _stamp(str(file)))

    def have_changed(self) -> bool:
        return any(_identity(path) != known for path, known in self._identities.items()) or any(
            _stamp(path) != known for path, known in self._stamps.items()
        )


def _exclude_sources(marker: Path) -> Iterator[Path]:
    if marker.is_dir():
        yield marker / "info/exclude"
    elif marker.is_file():
        # In a worktree or submodule, `.git` is a file that names the real folder.
        yield marker
        with suppress(OSError, ValueError):
            folder = marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
            yield folder / os.fsdecode((folder / "commondir").read_bytes()).strip() / "info/exclude"


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _stamp(path: str) -> object:
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return None
