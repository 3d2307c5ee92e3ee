"""The entries of one folder, under the same ignore and deny rules as a search."""

import asyncio
import os
from typing import Literal, NamedTuple

from nearfar.errors import Refused, ToolError
from nearfar.sources.target import Place, Root, locate
from nearfar.sources.walking import is_skipped_name, skipped_entries


class Entry(NamedTuple):
    name: str
    path: str
    type: Literal["folder", "file", "link", "other"]


async def list_folder(root: Root, place: Place, include_ignored: bool) -> tuple[list[Entry], int]:
    """The entries, folders first, and how many more the ignore rules leave out."""
    if not place.absolute.is_dir():
        return [Entry(place.absolute.name, place.path, "file")], 0
    entries = await asyncio.to_thread(_permitted_entries, root, place)
    if (await root.scope(place, include_ignored)).include_ignored:
        return entries, 0
    skipped = await skipped_entries(root.path, [place.path])
    shown = [entry for entry in entries if entry.path not in skipped and not is_skipped_name(entry.name)]
    return shown, len(entries) - len(shown)


def _permitted_entries(root: Root, place: Place) -> list[Entry]:
    prefix = f"{place.path}/" if place.path else ""
    try:
        with os.scandir(place.absolute) as found:
            entries = [Entry(each.name, prefix + each.name, _type_of(each)) for each in found]
    except OSError as error:
        raise ToolError(f"Cannot list {place.shown}: {error.strerror}.") from None
    permitted = [entry for entry in entries if _is_permitted(root, entry)]
    return sorted(permitted, key=lambda entry: (entry.type != "folder", entry.name))


def _type_of(entry: os.DirEntry[str]) -> Literal["folder", "file", "link", "other"]:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "other"


def _is_permitted(root: Root, entry: Entry) -> bool:
    if entry.type != "link":
        return root.permits(entry.path)
    try:
        return all(map(root.permits, locate(root.path, entry.path).names))
    except Refused:
        return False
