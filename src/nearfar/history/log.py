"""The commits that changed a path or some lines, or that added or removed a text, each with that part of its diff."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nearfar.history.commits import LIST_CHANGES, Change, Commit, changes_in, read_log
from nearfar.history.patches import CONTEXT_LINES, Patch, around, patches_of, split_patches
from nearfar.history.repository import Objects
from nearfar.history.visibility import VisiblePaths

MAX_FILES_DIFFED = 10
"""Of one commit in a list."""
HIDDEN_ORIGIN_NOTICE = "Before that, it had a path that is denied or outside the root."


class Entry(NamedTuple):
    commit: Commit
    changes: list[Change]
    patches: list[Patch] | None = None
    """None until they are asked for."""


class Log:
    """Collects up to `wanted` entries, newest first. If a call is cancelled, those found so far stay."""

    def __init__(self, objects: Objects, visible: VisiblePaths, revisions: Sequence[str], wanted: int) -> None:
        self._objects, self._visible, self._revisions, self._wanted = objects, visible, revisions, wanted
        self.entries: list[Entry] = []
        self.has_hidden_origin = False
        self.last: Commit | None = None

    async def of_lines(self, path: str, ranges: Sequence[tuple[int, int]], text: str) -> None:
        def take(commit: Commit, rest: bytes) -> bool:
            for names, (hunks, _) in split_patches(rest).items():
                nonlocal path
                # `a/OLD b/NEW`, where NEW is the name by which the newer commit knew it, or one on another branch.
                new = path if names.endswith(f" b/{path}") else names.rpartition(" b/")[2]
                old = names[2 : -len(new) - 3]
                is_new = not any(hunk.counts()[0] for hunk in hunks) and b"\n--- /dev/null\n" in rest
                change = Change("A" if is_new else "M" if old == new else "R", old, new)
                if not self._visible.shows(new, commit.time):
                    self.has_hidden_origin = True
                    return True
                if self._comes_from_hiding(change, commit):
                    self.entries.append(Entry(commit, [Change("A", new, new)], []))
                    return True
                if shown := list(around(hunks, text)):
                    self.entries.append(Entry(commit, [change], [Patch(change, shown)]))
                path = old
            return self._is_full(commit)

        await read_log(self._objects, [*(f"-L{first},{last}:{path}" for first, last in ranges), *self._revisions], take)

    async def of_paths(self, paths: Sequence[str], is_file: bool, text: str) -> None:
        """`paths` are one file, or any files and folders."""

        # A file that came from a denied path may have matched by what it held there.
        doubtful: list[Entry] = []

        def take(commit: Commit, rest: bytes) -> bool:
            changes = list(changes_in(rest))
            if (shown := list(self._visible.of(changes, commit.time))) or not (changes or text):
                self.entries.append(Entry(commit, shown))
                doubtful.extend(self.entries[-1:] if text and not set(shown) <= set(changes) else ())
            is_hidden = is_file and any(self._comes_from_hiding(change, commit) for change in changes)
            return self._is_full(commit, len(doubtful)) or is_hidden

        options, revisions = [*LIST_CHANGES, *([f"-S{text}"] if text else [])], self._revisions
        # With a text, git would follow a file only through the renames that also add or remove that text.
        follows = is_file and not text
        while True:
            named = ["--", *paths] if all(paths) else []
            try:
                await read_log(self._objects, [*options, *(["--follow"] if follows else []), *revisions, *named], take)
            finally:
                found, self.entries = self.entries, [each for each in self.entries if each not in doubtful]
            self.entries = [
                each for each in [await self._checked(e, text) if e in doubtful else e for e in found] if each
            ]
            doubtful.clear()
            is_over = follows or len(self.entries) >= self._wanted or len(paths) > 1 or not paths[0]
            if is_over or not (move := await self._move_to(paths[0], revisions)):
                return
            commit, origin = move
            # The log saw only the new path, and so took the files for new ones.
            self.entries = [entry for entry in self.entries if entry.commit != commit]
            await read_log(self._objects, [*options, f"{commit.id}^!", "--", origin, paths[0]], take)
            revisions, paths = [commit.parents[0], *revisions[1:]], [origin]

    async def with_patches(self, entries: Sequence[Entry], text: str) -> list[Entry]:
        async def with_own(entry: Entry) -> Entry:
            if entry.patches is not None:
                return entry
            comparison = ["diff-tree", "-r", "--root", f"--unified={CONTEXT_LINES}", entry.commit.id]
            patches = await patches_of(self._objects, comparison, entry.changes[:MAX_FILES_DIFFED])
            return entry._replace(patches=[each._replace(hunks=list(around(each.hunks, text))) for each in patches])

        return await asyncio.gather(*map(with_own, entries))

    async def _checked(self, entry: Entry, text: str) -> Entry | None:
        """With only the changes that add or remove the text, each file taken by itself."""
        listing = await self._objects.output(
            "diff-tree", "-r", *LIST_CHANGES, "--no-renames", f"-S{text}", entry.commit.id
        )
        matching = {change.new for change in changes_in(listing)}
        changes = [change for change in entry.changes if change.status != "A" or change.new in matching]
        return entry._replace(changes=changes) if changes else None

    def _is_full(self, commit: Commit, uncounted: int = 0) -> bool:
        self.last = commit
        return len(self.entries) - uncounted >= self._wanted

    def _comes_from_hiding(self, change: Change, commit: Commit) -> bool:
        self.has_hidden_origin |= not self._visible.shows(change.old, commit.time)
        return self.has_hidden_origin

    async def _move_to(self, path: str, revisions: Sequence[str]) -> tuple[Commit, str] | None:
        """If the file or folder came to be by a rename: that commit, and its name before."""
        first: list[Commit] = []

        def keep_oldest(commit: Commit, _: bytes) -> None:
            first[:] = [commit]

        await read_log(self._objects, [*revisions, "--", path], keep_oldest)
        if not first or len(first[0].parents) != 1:
            return None
        listing = await self._objects.output("diff-tree", "-r", *LIST_CHANGES, first[0].id)
        inside = [each for each in changes_in(listing) if f"{each.new}/".startswith(f"{path}/")]
        moved = [(each.old, each.new[len(path) :]) for each in inside if each.status == "R"]
        origins = Counter(
            old.removesuffix(rest)
            for old, rest in moved
            if old.endswith(rest) and self._visible.shows(old, first[0].time)
        )
        return next(((first[0], origin) for origin, count in origins.items() if 2 * count > len(inside)), None)
