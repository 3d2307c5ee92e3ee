"""A folder's entries over several levels: as many as there is room for, and counts of files for the rest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.ripgrep import Problem
from nearfar.files.walking import Scope
from nearfar.places.listing import FolderEntry, permitted_entries
from nearfar.places.target import Target
from nearfar.runtime.threads import checkpoint, in_thread

MAX_FOLDERS_A_WALK = 200
"""The most folders in one walk. They are ripgrep's arguments, and a command line has a limit."""


class TreeEntry(NamedTuple):
    entry: FolderEntry
    level: int
    """The entry's depth: 0 directly inside the folder that was named."""
    files: int
    """The number of files in a folder, at any depth."""
    folded: int
    """How many of the entries directly inside a folder are left out, if it was opened."""


Take = Callable[[Sequence[TreeEntry]], bool]
"""A function that sets room aside for all of the entries, or returns False."""


class FolderTree:
    def __init__(self, target: Target, scope: Scope) -> None:
        self._target, self._scope = target, scope
        self.place = target.place
        self._files: set[str] = set()
        self._file_counts = Counter[str]()
        self._subfolder_counts = Counter[str]()
        self._inside: dict[str, list[FolderEntry]] = {}
        self._listed: set[str] = set()
        self._skipped: set[str] = set()
        self.ignored = 0
        """How many entries of the opened folders the ignore rules leave out."""
        self.is_cut = False
        """Whether something within the depth was folded for lack of room."""

    async def count_files(self) -> list[Problem]:
        paths: list[str] = []
        problems = await self._target.tree.walk(self._scope, paths.extend)
        await in_thread(self._count, paths)
        return self._target.reportable(problems, self._scope)

    def entry(self, entry: FolderEntry, level: int) -> TreeEntry:
        folded = sum(each.path not in self._listed for each in self._inside.get(entry.path, ()))
        return TreeEntry(entry, level, self._file_counts[entry.path], folded)

    async def unfold(self, top: Sequence[FolderEntry], depth: int, most: int, take: Take) -> None:
        """Choose what to list under `top`: folders level by level, since they show the layout, and then files.

        `most` is the most entries that `take` could accept.
        """
        folders = [each.path for each in top if each.type == "folder"]
        opened: list[tuple[int, str]] = []
        for level in range(1, depth):
            # A line that stands for many files says more than one that stands for few.
            folders.sort(key=lambda path: -self._file_counts[path] / (1 + self._subfolder_counts[path]))
            await self._open([path for path in folders if self._subfolder_counts[path] <= most])
            below: list[str] = []
            for path in folders:
                subfolders = [each for each in self._inside.get(path, ()) if each.type == "folder"]
                if path in self._inside and self._list(subfolders, level, take):
                    opened.append((level, path))
                    below += [each.path for each in subfolders]
                else:
                    self._inside.pop(path, None)
                    self.is_cut = True
            if not below:
                break
            folders, most = below, most - len(below)
        for level, path in sorted(opened, key=lambda each: (each[0], len(self._inside[each[1]]))):
            self.is_cut |= not self._list([each for each in self._inside[path] if each.type != "folder"], level, take)

    def rows(self, entries: Sequence[FolderEntry], level: int = 0) -> Iterator[TreeEntry]:
        for entry in entries:
            yield self.entry(entry, level)
            yield from self.rows(
                [each for each in self._inside.get(entry.path, ()) if each.path in self._listed], level + 1
            )

    def _list(self, entries: Sequence[FolderEntry], level: int, take: Take) -> bool:
        if fits := take([self.entry(each, level) for each in entries]):
            self._listed.update(each.path for each in entries)
        return fits

    def _count(self, paths: list[str]) -> None:
        direct = Counter[str]()
        for path in paths:
            checkpoint()
            if self._target.permits(path):
                self._files.add(path)
                direct[path.rpartition("/")[0]] += 1
        for folder, count in direct.items():
            while folder:
                parent = folder.rpartition("/")[0]
                self._subfolder_counts[parent] += not self._file_counts[folder]
                self._file_counts[folder] += count
                folder = parent

    async def _open(self, folders: list[str]) -> None:
        """Read the folders' entries from disk and apply the ignore rules, as a walk omits links and empty folders."""
        found = await in_thread(self._entries_on_disk, folders)
        unwalked = [path for path, entries in found.items() if not all(map(self._was_walked, entries))]
        for start in range(0, 0 if self._scope.include_ignored else len(unwalked), MAX_FOLDERS_A_WALK):
            batch = unwalked[start : start + MAX_FOLDERS_A_WALK]
            self._skipped |= await self._target.tree.walker.skipped_entries(batch, self._scope.repository)
        for path, entries in found.items():
            self._inside[path] = [each for each in entries if self._was_walked(each) or self._is_kept(each)]
            self.ignored += len(entries) - len(self._inside[path])

    def _entries_on_disk(self, folders: list[str]) -> dict[str, list[FolderEntry]]:
        found: dict[str, list[FolderEntry]] = {}
        for path in folders:
            checkpoint()
            found[path] = []
            with suppress(ToolError):  # The walk has reported it.
                found[path] = permitted_entries(self._target, path)
        return found

    def _was_walked(self, entry: FolderEntry) -> bool:
        return entry.path in self._files or self._file_counts[entry.path] > 0

    def _is_kept(self, entry: FolderEntry) -> bool:
        return self._scope.include_ignored or not (
            entry.type == "file" or entry.path in self._skipped or self._target.tree.walker.skips_name(entry.name)
        )
