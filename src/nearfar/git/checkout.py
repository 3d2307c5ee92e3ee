"""Finding the repository that a path lies in, and any folder beyond its checkout that reading it would touch."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.files.git import git_folder
from nearfar.files.reading import read_start

MAX_ALTERNATES_DEPTH = 6
"""The depth to which alternates are followed: one more than git does."""

_WORK_TREE_SETTING = re.compile(rb"^\s*worktree\s*=\s*\"?(.*?)\"?\s*$", re.MULTILINE)
_PARTS = ("HEAD", "index", "refs", "packed-refs", "reftable", "shallow", "objects")


class GitFolders(NamedTuple):
    top: Path
    """The top folder of the checkout."""
    own: Path
    """The folder with the checkout's HEAD and index."""
    common: Path
    """The folder with the objects and refs, which worktrees share."""


def git_folders(start: Path) -> GitFolders | None:
    top = next((each for each in (start, *start.parents) if os.path.lexists(each / ".git")), None)
    if not top or not (named := git_folder(top)):
        return None
    own = _real(top, named)
    return GitFolders(top, own, _real(own, _text(own / "commondir") or "."))


def foreign_folder(folders: GitFolders) -> Path | None:
    """Return the first path that the repository takes from beyond its checkout, unless a true worktree or submodule.

    A downloaded project can have a `.git` file, a link or an alternate that leads to any repository on the machine.
    """
    top, own, common = folders
    home = common if _points_back(folders) else top
    parts = (_real(folder, name) for folder in (own, common) for name in _PARTS)
    reached = (own, common, *parts, *_object_sources(_real(common, "objects"), MAX_ALTERNATES_DEPTH))
    return next((each for each in reached if not each.is_relative_to(home)), None)


def _points_back(folders: GitFolders) -> bool:
    """Whether the repository that `.git` names has this checkout on record, which only its owner can arrange."""
    top, own, common = folders
    if own.is_relative_to(top):
        return False
    if own.parent == common / "worktrees":
        return _real(own, _text(own / "gitdir")) == top / ".git"
    setting = _WORK_TREE_SETTING.search(read_start(own / "config"))
    return own == common and setting is not None and _real(own, os.fsdecode(setting[1])) == top


def _object_sources(objects: Path, depth: int) -> Iterator[Path]:
    """Yield where the links in a folder of objects lead, and the folders that it borrows from."""
    for folder in (objects, objects / "pack", objects / "info"):
        with suppress(OSError), os.scandir(folder) as entries:
            yield from [_real(folder, entry.name) for entry in entries if entry.is_symlink()]
    lines = _text(objects / "info/alternates").split("\n") if depth else []
    for line in (line for line in lines if line and not line.startswith("#")):
        # A quoted line has escapes, which could spell any folder.
        yield (borrowed := Path(objects.anchor) if line.startswith('"') else _real(objects, line))
        yield from _object_sources(borrowed, depth - 1)


def _text(file: Path) -> str:
    return os.fsdecode(read_start(file).replace(b"\0", b"").strip())


def _real(base: Path, path: str | Path) -> Path:
    whole = base / path
    # Merely resolving a Windows network path would contact its server.
    return Path(os.path.realpath(whole)) if whole.drive == base.drive or not whole.drive.startswith("\\") else whole
