"""The entries of one folder, under the same ignore and deny rules as a search."""

import os
from typing import Literal, NamedTuple

from nearfar.errors import Refused, ToolError
from nearfar.files.paths import locate
from nearfar.places.target import Target
from nearfar.runtime.threads import in_thread


class FolderEntry(NamedTuple):
    name: str
    path: str
    type: Literal["folder", "file", "link", "other"]


async def list_folder(folder: Target, include_ignored: bool) -> tuple[list[FolderEntry], int]:
    """Return a folder's entries, folders first, and how many more the ignore rules leave out."""
    if not folder.absolute.is_dir():
        return [FolderEntry(folder.absolute.name, folder.relative, "file")], 0
    entries = await in_thread(permitted_entries, folder, folder.relative)
    if (scope := await folder.scope(include_ignored)).include_ignored:
        return entries, 0
    skipped = await folder.tree.walker.skipped_entries([folder.relative], scope.repository)
    tracked = await folder.tree.tracked_files(scope)
    shown = [
        entry
        for entry in entries
        if not (entry.path in skipped or folder.tree.walker.skips_name(entry.name))
        or any(map(folder.permits, tracked.under(entry.path)))
    ]
    return shown, len(entries) - len(shown)


def permitted_entries(folder: Target, path: str) -> list[FolderEntry]:
    """List what lies directly in `path`, which is `folder` or inside it. Ignore rules are not applied."""
    prefix = f"{path}/" if path else ""
    try:
        with os.scandir(folder.root / path) as found:
            entries = [FolderEntry(each.name, prefix + each.name, _type_of(each)) for each in found]
    except OSError as error:
        raise ToolError(f"Cannot list {folder.shown}: {error.strerror}.") from None
    permitted = [entry for entry in entries if _is_permitted(folder, entry)]
    return sorted(permitted, key=lambda entry: (entry.type != "folder", entry.name))


def _type_of(entry: os.DirEntry[str]) -> Literal["folder", "file", "link", "other"]:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "other"


def _is_permitted(folder: Target, entry: FolderEntry) -> bool:
    if entry.type != "link":
        return folder.permits(entry.path)
    try:
        return all(map(folder.permits, locate(folder.root, entry.path).names))
    except Refused:
        return False
