"""The commits that changed a path or some lines, or that added or removed a text, each with that part of its diff."""

import asyncio
import heapq
import os
import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.git.commits import LIST_CHANGES, Change, Commit, changes_in, changes_of, pathspec, read_log
from nearfar.git.merges import Merge, merges_with_changes, within_lines
from nearfar.git.patches import CONTEXT_LINES, Patch, around, changes_count_of, patches_of, split_diffs
from nearfar.git.repository import GitFailed, Objects
from nearfar.git.unpacking import small_contents
from nearfar.git.visibility import VisiblePaths
from nearfar.languages.kinds import reading_order
from nearfar.permissions.secret_shapes import has_key
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import decode

MAX_FILES_DIFFED = 10
"""The most files whose diffs are shown for one commit in a list."""
DIFFS_AT_ONCE = 10
MAX_IDS_AT_ONCE = 200
MAX_MERGES_OF_LINES = 500
"""The most merges that a history of lines looks into. Their ids must fit on a command line."""
HIDDEN_ORIGIN_NOTICE = "Before that, it had a path that is denied or outside the root."


class Entry(NamedTuple):
    commit: Commit
    changes: list[Change]
    patches: list[Patch] | None = None
    """The diffs of the changes. None until they are asked for."""


class Log:
    """A log of up to `wanted` entries, newest first. If a call is cancelled, those found so far stay."""

    def __init__(
        self,
        objects: Objects,
        visible: VisiblePaths,
        revisions: Sequence[str],
        wanted: int,
        among: Sequence[str] | None = None,
    ) -> None:
        """Make a log. `among` are the ids of the only commits that it may hold, newest first."""
        self._among = None if among is None else dict.fromkeys(among)
        self._objects, self._visible, self._revisions, self._wanted = objects, visible, revisions, wanted
        self.entries: list[Entry] = []
        self.has_hidden_origin = False
        self.last: Commit | None = None
        """The oldest commit that was reached."""
        self._false_matches: set[str] = set()
        """The commits in which git found the text only inside a secret."""

    async def of_lines(self, path: str, ranges: Sequence[tuple[int, int]], text: str) -> None:
        merges: list[str] = []
        paths = [path]
        """The file's names so far, the oldest last."""
        # These diffs have no context, by which to tell the last line of a key.
        tip = await small_contents(self._objects, [f"{self._revisions[0]}:{path}"], MAX_FILE_BYTES)
        holds_key = await in_thread(lambda: any(has_key(decode(data)) for data in tip.values()))

        def take(commit: Commit, rest: bytes) -> bool:
            if len(commit.parents) > 1:  # git lists one if the lines differ from those of every parent.
                merges.append(commit.id)
                return False
            for diff in split_diffs(rest, self._objects.redact, holds_key=holds_key):
                change = _change_of_lines(rest, diff.names, paths[-1])
                if not self._visible.shows(change.new, commit.id):
                    self.has_hidden_origin = True
                    return True
                if self._comes_from_hiding(change, commit):
                    self.entries += [Entry(commit, [Change("A", change.new, change.new)], [])] * self._may_hold(commit)
                    return True
                hunks = list(around(diff.hunks, text))
                is_relevant = changes_count_of(diff.hunks, text) if text else hunks or diff.remark
                if is_relevant and self._may_hold(commit):
                    self.entries.append(Entry(commit, [change], [diff.patch(change)._replace(hunks=hunks)]))
                paths.append(change.old)
            return self._is_full(commit)

        lines = (f"-L{first},{last}:{path}" for first, last in ranges)
        await read_log(self._objects, ["--date-order", *lines, *self._revisions], take)
        if merges:
            found = await self._merges(["--no-walk", *merges[:MAX_MERGES_OF_LINES]], paths, text, len(merges))
            self._add(
                [await within_lines(self._objects, each, self._revisions[0], path, ranges) for each in found], text
            )

    async def of_paths(self, paths: Sequence[str], is_file: bool, text: str) -> None:
        """Collect the commits that changed `paths`, which are one file, or any files and folders."""
        self.entries = []
        if not text and not all(paths):  # This is the plain list of all commits, merges included.
            ids = list(self._among or ())
            batches = (
                ["--no-walk=unsorted", *ids[start : start + MAX_IDS_AT_ONCE]]
                for start in range(0, len(ids), MAX_IDS_AT_ONCE)
            )
            for selection in [[*self._revisions]] if self._among is None else batches:
                if len(self.entries) < self._wanted:
                    await self._collect(selection, False, "")
            return
        if is_file and not text:
            paths = await self._collect_following(paths[0])
        else:
            paths = await self._collect_across_moves(paths, is_file, text)
        is_full = len(self.entries) >= self._wanted
        since = [f"--max-age={min(entry.commit.time for entry in self.entries)}"] if is_full else []
        self._add(await self._merges([*since, *self._revisions], paths, text, self._wanted), text)

    async def confirm(self, text: str) -> bool:
        """Drop the changes that have `text` only inside a secret. False if the log should then be made again."""
        was_full, kept = len(self.entries) >= self._wanted, list[Entry]()

        async def confirmed(entry: Entry) -> Entry:
            if entry.patches is not None:
                return entry
            patches = await patches_of(self._objects, _own_diff(entry.commit), entry.changes)
            real = await in_thread(lambda: [patch for patch in patches if not patch.matches_only_in_secret(text)])
            shown = await in_thread(_narrowed, real[:MAX_FILES_DIFFED], text)
            return Entry(entry.commit, [patch.change for patch in real], shown)

        for start in range(0, len(self.entries), DIFFS_AT_ONCE):
            kept += await asyncio.gather(*map(confirmed, self.entries[start : start + DIFFS_AT_ONCE]))
        self._false_matches |= {entry.commit.id for entry in kept if not entry.changes}
        self.entries = [entry for entry in kept if entry.changes]
        return not was_full or len(self.entries) >= self._wanted

    async def with_patches(self, entries: Sequence[Entry], text: str) -> list[Entry]:
        """Return the entries with their diffs, of which only the parts around `text` are kept."""

        async def with_own(entry: Entry) -> Entry:
            if entry.patches is not None:
                return entry
            patches = await patches_of(self._objects, _own_diff(entry.commit), entry.changes[:MAX_FILES_DIFFED])
            return entry._replace(patches=await in_thread(_narrowed, patches, text))

        return await asyncio.gather(*map(with_own, entries))

    async def _collect_following(self, path: str) -> list[str]:
        """Collect the commits of one file, through its renames. Return every name that it had."""
        await self._collect(["--no-merges", "--follow", *self._revisions, "--", path], True, "")
        renames = [(entry, change) for entry in self.entries for change in entry.changes if change.status == "R"]
        for entry, change in renames:
            position = [each.commit for each in self.entries].index(entry.commit) + 1
            await self._collect_beside(entry.commit, change.old, True, "", position)
        return [path, *(change.old for entry in self.entries for change in entry.changes)]

    async def _collect_beside(self, move: Commit, origin: str, is_file: bool, text: str, position: int) -> None:
        """Add at `position` what other branches changed under the old name while one of them made the move."""
        beside = Log(
            self._objects,
            self._visible,
            self._revisions,
            self._wanted,
            None if self._among is None else list(self._among),
        )
        later = [*self._revisions, f"^{move.id}"]
        # In a commit that descends from the move, the old name is another file's.
        descendants = (await self._objects.output("rev-list", "--ancestry-path", later[0], later[-1])).decode().split()
        known = {*descendants, *self._false_matches, *(entry.commit.id for entry in self.entries[:position])}
        await beside._collect(["--no-merges", "--full-history", *later, "--", origin], is_file, text, known)
        # `--follow` finds some of them too. Their order must not depend on how far it got, or pages would overlap.
        found = {entry.commit.id for entry in beside.entries}
        older = [entry for entry in self.entries[position:] if entry.commit.id not in found]
        self.entries[position:] = beside.entries + older

    async def _collect_across_moves(self, paths: Sequence[str], is_file: bool, text: str) -> list[str]:
        """Collect commits across moves, and return every path used. git follows no folder, nor a file with a text."""
        revisions, used = self._revisions, list(paths)
        while True:
            await self._collect(["--no-merges", *revisions, *pathspec(paths)], is_file, text)
            is_one_path = len(paths) == 1 and all(paths)
            if len(self.entries) >= self._wanted or not is_one_path:
                return used
            if not (move := await self._move_to(paths[0], revisions)):
                return used
            commit, origin = move
            # The log saw only the new path, and so took the files for new ones.
            self.entries = [entry for entry in self.entries if entry.commit != commit]
            await self._collect([f"{commit.id}^!", "--", origin, paths[0]], is_file, text)
            await self._collect_beside(commit, origin, is_file, text, len(self.entries))
            revisions, paths = [commit.parents[0], *revisions[1:]], [origin]
            used.append(origin)

    async def _collect(self, selection: Sequence[str], is_file: bool, text: str, without: Container[str] = ()) -> None:
        """Add the commits of one log, less those whose ids are in `without`."""
        # A file that came from a denied path may have matched by what it held there, so its commit waits for a check.
        doubtful: list[tuple[int, Entry]] = []
        seen: set[str] = set()

        def take(commit: Commit, rest: bytes) -> bool:
            if commit.id in without or commit.id in self._false_matches or commit.id in seen:
                return False
            seen.add(commit.id)
            changes = list(changes_in(rest))
            entry = Entry(
                commit, sorted(self._visible.of(changes, commit.id), key=lambda each: reading_order(each.new))
            )
            if text and not set(entry.changes) <= set(changes) and self._may_hold(commit):
                doubtful.append((len(self.entries), entry))
            elif (entry.changes or not (changes or text)) and self._may_hold(commit):
                self.entries.append(entry)
            is_hidden = is_file and any(self._comes_from_hiding(change, commit) for change in changes)
            return self._is_full(commit) or is_hidden

        async def run(rename_option: str) -> None:
            await read_log(self._objects, [*LIST_CHANGES, rename_option, *_text_options(text), *selection], take)

        await self._objects.with_renames(run)
        for position, entry in reversed(doubtful):
            command = ["diff-tree", "-r", *LIST_CHANGES, "--no-renames", *_text_options(text), entry.commit.id]
            matching = {change.new for change in changes_in(await self._objects.output(*command))}
            if changes := [each for each in entry.changes if each.status != "A" or each.new in matching]:
                self.entries.insert(position, entry._replace(changes=changes))

    async def _merges(self, selection: Sequence[str], paths: Sequence[str], text: str, wanted: int) -> list[Merge]:
        try:
            return await merges_with_changes(self._objects, self._visible, selection, paths, text, wanted)
        except GitFailed as error:
            if not (error.lacks_objects and self._objects.is_partial):
                raise
            return []

    def _add(self, merges: Sequence[Merge], text: str) -> None:
        entries = [
            Entry(commit, [patch.change for patch in patches], _narrowed(patches[:MAX_FILES_DIFFED], text))
            for commit, patches in merges
            if patches and self._may_hold(commit)
        ]
        self.entries = list(heapq.merge(entries, self.entries, key=lambda entry: -entry.commit.time))

    def _may_hold(self, commit: Commit) -> bool:
        return self._among is None or commit.id in self._among

    def _is_full(self, commit: Commit) -> bool:
        self.last = commit
        return len(self.entries) >= self._wanted

    def _comes_from_hiding(self, change: Change, commit: Commit) -> bool:
        self.has_hidden_origin |= not self._visible.shows(change.old, commit.id)
        return self.has_hidden_origin

    async def _move_to(self, path: str, revisions: Sequence[str]) -> tuple[Commit, str] | None:
        """Return the commit that made a file or folder by a rename, and its name before. None if there is none."""
        first: list[Commit] = []

        def keep_oldest(commit: Commit, _: bytes) -> None:
            first[:] = [commit]

        await read_log(self._objects, [*revisions, "--", path], keep_oldest)
        if not first or len(first[0].parents) != 1:
            return None
        changes = await changes_of(self._objects, ["diff-tree", "-r", first[0].id])
        inside = [each for each in changes if f"{each.new}/".startswith(f"{path}/")]
        moved = [(each.old, each.new[len(path) :]) for each in inside if each.status == "R"]
        origins = Counter(
            old.removesuffix(rest)
            for old, rest in moved
            if old.endswith(rest) and self._visible.shows(old, first[0].id)
        )
        return next(((first[0], origin) for origin, count in origins.items() if 2 * count > len(inside)), None)


def _own_diff(commit: Commit) -> list[str]:
    return ["diff-tree", "-r", "--root", f"--unified={CONTEXT_LINES}", commit.id]


def _narrowed(patches: Sequence[Patch], text: str) -> list[Patch]:
    return [patch._replace(hunks=list(around(patch.hunks, text))) for patch in patches]


def _text_options(text: str) -> list[str]:
    """Return git's options to find a text. One of several lines is found with either line end."""
    if "\n" not in text:
        return [f"-S{text}"] if text else []
    escaped = re.sub(r"[\\.\[(){|*+?^$]", r"\\\g<0>", text)
    return ["--pickaxe-regex", "-S" + re.sub(r"\r?\n", "\r?\n", escaped)]


def _change_of_lines(output: bytes, names: str, path: str) -> Change:
    """Parse `a/OLD b/NEW` as a change. NEW is `path`, as the newer commit knew the file, or another branch's name."""
    if os.fsencode(f"diff --git a/{path} b/{path}\n") in output:  # git leaves odd characters unquoted here.
        old = new = path
    else:
        new = path if names.endswith(f" b/{path}") else names.rpartition(" b/")[2]
        old = names.removeprefix("a/").removesuffix(f" b/{new}")
    is_new = b"\n--- /dev/null\n" in output.partition(b"\n@@")[0]
    return Change("A" if is_new else "M" if old == new else "R", old, new)
