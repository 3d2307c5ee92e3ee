"""Asking git about a call's paths: opening their repository under the rules, finding commits, comparing revisions."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.git import stamp_tracked
from nearfar.files.reading import read_start
from nearfar.git.blame import IGNORE_FILE, blame
from nearfar.git.commits import Change, Commit, changes_of
from nearfar.git.comparison import UNCOMMITTED, UNSTAGED, Comparison, Selection, checkout_diff, compare, parse_revision
from nearfar.git.log import Log
from nearfar.git.patches import Hunk, Patch, old_lines, patches_of, unchanged_lines
from nearfar.git.releases import Releases, releases_of
from nearfar.git.repository import PARTIAL_NOTICE, SHALLOW_NOTICE, SHORT_ID_CHARS, GitFailed, Objects, open_repository
from nearfar.git.submodules import edited_submodules
from nearfar.git.tracing import Tracer
from nearfar.git.visibility import VisiblePaths
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place
from nearfar.places.target import Target
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line

SEARCH_SHARE = 0.8
"""The share of the remaining time for finding commits. The rest is for their diffs."""


class OpenHistory(NamedTuple):
    """An open repository, the revision that a call asks about, and which of its paths the call may show."""

    objects: Objects
    visible: VisiblePaths
    revision: Selection
    root: Place
    releases: "asyncio.Task[Releases] | None"
    """The work that finds each commit's release. It runs beside the call's own."""

    def name(self, path: str) -> str:
        """Spell a path of the repository as replies print it."""
        return self.root.name(self.visible.repository.path_in_root(path) or "")

    async def compare(self, targets: Sequence[Target]) -> Comparison:
        comparison = await compare(self.objects, self.visible, self.revision, self.own_paths(targets))
        if self.revision.state not in (UNCOMMITTED, UNSTAGED):
            return comparison
        moved = {each.change.new for each in comparison.patches}
        edited = await edited_submodules(self.visible, self.own_paths(targets), self.objects.redact)
        remark = "submodule with edits; give it as path for their diff"
        more = [Patch(Change("M", path, path), [], remark) for path in edited if path not in moved]
        return comparison._replace(patches=[*comparison.patches, *more])

    def own_paths(self, targets: Sequence[Target]) -> list[str]:
        return [self.visible.repository.own_path(each.relative) for each in targets]

    async def known_releases(self, seconds: float) -> Releases:
        """Wait for the releases, but no longer than so."""
        if self.releases:
            with suppress(TimeoutError, GitFailed):
                return await asyncio.wait_for(asyncio.shield(self.releases), min(seconds, 86_400))
        return Releases(is_whole=not self.releases)

    def diff_notices(self, comparison: Comparison, target: Target, written: str) -> Iterator[str]:
        """Say what a diff does not cover. `written` is the revision as the call gave it."""
        revision = self.revision
        if target.relative and not comparison.patches and not comparison.hidden_files:
            if not target.exists():
                yield f"There is no {target.shown} on disk either."
            elif not (revision.state or revision.base):
                yield f"For its commits up to there, give only the path {one_line(f'rev:{written}:{target.name}')}."

    def clone_notices(self, shown: Sequence[Commit]) -> Iterator[str]:
        """Say what a shallow or partial clone lacks."""
        if self.revision.state:
            return
        if cut := set(self.visible.repository.cut_commits()):
            yield SHALLOW_NOTICE
            if ids := [commit.id[:SHORT_ID_CHARS] for commit in shown if commit.id in cut]:
                yield f"It is cut at {', '.join(ids)}, which only seems to add all that was there before."
        if self.objects.has_lacked:
            yield PARTIAL_NOTICE


@asynccontextmanager
async def open_history(
    targets: Sequence[Target], written: str, gate: Gate, redact: Redactor, cache: MemoryCache, store: DiskStore
) -> AsyncIterator[OpenHistory]:
    """Open the repository around paths in one place. `written` is the revision, or empty for the place's own."""
    first = targets[0]
    if not (checkout := first.place.checkout):
        raise ToolError(f"{first.shown} comes without its history. Only roots and their revisions have one.")
    await gate.admit_past(first.relative, checkout.mounts)
    repository = await open_repository(checkout.root, first.relative, gate, first.shown)
    if first.place.commit and written:
        raise ToolError("Give a rev: path or revision, not both.")
    revision = await parse_revision(repository, first.place.commit or written or "HEAD")
    if any(not (checkout.root / each.relative).is_relative_to(repository.folders.top) for each in targets):
        raise ToolError("The paths lie in different repositories. Ask about each by itself.")

    def permits(path: str) -> bool:
        # A further root inside this one is part of its repository, though no part of its target.
        is_nested = path.startswith(inner_roots)
        return any(each.permits(path) for each in targets) or (is_nested and unasked(path))

    inner_roots, unasked = tuple(each.inner for each in checkout.mounts if each.inner), gate.unasked(first.place.mounts)

    async with repository.objects(revision.tip, redact) as objects:
        top, inside = repository.folders.top, repository.path_in_root(".mailmap")
        if (inside is None or permits(inside)) and stamp_tracked(top, [".mailmap"]):
            (objects.folder / "mailmap").write_bytes(read_start(top / ".mailmap"))
        finding = nullcontext() if revision.state else alongside(releases_of(repository, objects, store))
        async with finding as releases:
            tracer = Tracer(objects, repository, gate.unasked(checkout.mounts), gate, cache)
            former = await tracer.former_names(store, of_past=not revision.state)
            objects.forget_lacks()  # Tracing assumes the worst of what it lacks.
            yield OpenHistory(objects, VisiblePaths(repository, permits, former), revision, checkout, releases)


class CommitSearch:
    """A search for the commits that changed some paths or lines, or that added or removed a text."""

    def __init__(self, history: OpenHistory, text: str, most: int, among: Sequence[str] | None = None) -> None:
        self._history, self._text = history, text
        self._objects, self._visible, self._revision, *_ = history
        self._repository = history.visible.repository
        self.log = Log(history.objects, history.visible, history.revision.log_arguments, most, among)
        self.notices: list[str] = []

    async def run(
        self, targets: Sequence[Target], ranges: list[tuple[int, int]], seconds: float, *, is_from_disk: bool
    ) -> tuple[str, bool]:
        """Fill `log`. Returns the first path as the repository has it, and whether that is a file and the only path."""
        first = targets[0]
        paths = list(dict.fromkeys(self._repository.own_path(each.relative) for each in targets))
        is_file = len(paths) == 1 and await self._is_file(first, paths[0])
        if is_file and first.exists() and not first.place.commit and is_from_disk:
            paths = [await self._committed_name(first, paths[0])]
        await self._search(first, paths, ranges, is_file, seconds)
        return paths[0], is_file

    async def blame(self, file: Target, ranges: list[tuple[int, int]]) -> dict[int, str | None]:
        """Map lines of a file to their commits' ids: empty for one that may not be shown, None if not committed."""
        path, hunks = self._repository.own_path(file.relative), list[Hunk]()
        if not file.place.commit:
            path = await self._committed_name(file, path)
            hunks = (await self._edits(file, path)).hunks
        lines = [line for first, last in ranges for line in range(first, last + 1)]
        if not await self._objects.output("ls-tree", "--full-tree", self._revision.tip, "--", path):
            return dict.fromkeys(lines)
        was = await in_thread(unchanged_lines, hunks, lines)
        spans = [span for each in ranges if (span := old_lines(hunks, *each))]
        commits, has_ignored = (
            await blame(self._objects, self._visible, self._revision.tip, path, spans) if was else ({}, False)
        )
        self.notices += [f"The commits in {IGNORE_FILE} are passed over."] * has_ignored
        return {line: commits.get(was[line]) if line in was else None for line in lines}

    async def _edits(self, file: Target, path: str) -> Patch:
        """Return how the file on disk differs from the commit, which has it as `path`."""
        command = [*await checkout_diff(self._objects, self._repository), "--unified=0", self._revision.tip]
        return (
            await patches_of(self._objects, command, [Change("M", path, self._repository.own_path(file.relative))])
        )[0]

    async def _search(
        self, first: Target, paths: list[str], ranges: list[tuple[int, int]], is_file: bool, seconds: float
    ) -> None:
        """Fill the log, as far as time and the clone allow."""
        try:
            async with asyncio.timeout(seconds * SEARCH_SHARE):
                if ranges:
                    await self._of_lines(first, paths[0], ranges)
                else:
                    await self.log.of_paths(paths, is_file, self._text)
                    while self._text and not await self.log.confirm(self._text):
                        await self.log.of_paths(paths, is_file, self._text)
        except TimeoutError:
            reached = f", at a commit of {self.log.last.date}" if self.log.last else ""
            self.notices.append(f"Time ran out{reached}, so older ones may be missing. Narrow with path or revision.")
        except GitFailed as error:
            if not (error.lacks_objects and self._objects.is_partial):
                raise
            if not self.log.entries:
                hint = " A file as path, with no lines or pattern, needs fewer." if ranges or self._text else ""
                raise ToolError(f"{error}{hint}") from None
        if self._text:
            await self.log.confirm(self._text)  # What a search had found when it was cut short.

    async def _is_file(self, target: Target, path: str) -> bool:
        if target.exists():
            return target.absolute.is_file()
        last = await self._objects.output("log", "-1", "--format=", "--name-only", "-z", self._revision.tip, "--", path)
        return last.strip(b"\n\0").decode("utf-8", "surrogateescape") == path

    async def _committed_name(self, file: Target, path: str) -> str:
        """Return the name that the commit has for a file, which differs if a rename is staged."""
        if await self._objects.output("ls-tree", "--full-tree", self._revision.tip, "--", path):
            return path
        command = [*await checkout_diff(self._objects, self._repository), "--cached", self._revision.tip]
        for change in self._visible.of(await changes_of(self._objects, command)):
            if change.status == "R" and change.new == path:
                self.notices.append(f"Its rename from {one_line(self._history.name(change.old))} is not committed yet.")
                return change.old
        self.notices.append(f"{file.shown} is not committed.")
        return path

    async def _of_lines(self, file: Target, path: str, ranges: list[tuple[int, int]]) -> None:
        """Follow lines of the file on disk, which may have been edited since the commit has it as `path`."""
        if not file.place.commit:
            edits = await self._edits(file, path)
            moved = [old_lines(edits.hunks, *each) for each in ranges]
            is_edited = any(first <= hunk.new_start <= last for hunk in edits.hunks for first, last in ranges)
            was = ", ".join(f"{first}-{last}" for first, last in filter(None, moved))
            since = f"The file has changed since {self._revision.tip[:SHORT_ID_CHARS]}"
            if moved != [*ranges]:
                self.notices.append(f"{since}: these were lines {was}." if was else f"{since}: these lines are new.")
            elif is_edited:
                self.notices.append(f"{since}, in these lines too.")
            elif edits.remark and not edits.hunks:
                self.notices.append(f"{since}, so these lines may have had other numbers.")
            ranges = list(filter(None, moved))
        try:
            if ranges:
                await self.log.of_lines(path, ranges, self._text)
        except GitFailed as error:
            if "has only" in error.messages:
                raise ToolError(f"Those lines are past the end of {file.shown}.") from None
            if "There is no path" not in error.messages:
                raise
            self.notices.append(f"{file.shown} is not in {self._revision.tip[:SHORT_ID_CHARS]}.")
