"""Which paths of a repository's past a call may show. A denied file stays denied under the names that it once had."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from nearfar.history.commits import Change, Commit, changes_of, read_log
from nearfar.history.repository import Objects, Repository
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.sources.place import Permits
from nearfar.sources.ripgrep import argument_batches

MAX_TRACING_SECONDS = 5
UNTRACED_NOTICE = f"Earlier names of denied files were traced for only {MAX_TRACING_SECONDS} s, so some may be shown."


class FormerNames(NamedTuple):
    until: Mapping[str, int]
    """For each, the time of the commit that gave the file a denied name."""
    is_complete: bool


class VisiblePaths(NamedTuple):
    repository: Repository
    permits: Permits
    former: FormerNames

    def shows(self, path: str, time: float) -> bool:
        inside = self.repository.path_in_root(path)
        return inside is not None and self.permits(inside) and self.former.until.get(path, -1) < time

    def of(self, changes: Iterable[Change], time: float) -> Iterator[Change]:
        """A file that came from where the call may not look counts as added."""
        for change in changes:
            if self.shows(change.new, time):
                is_plain = change.old == change.new or self.shows(change.old, time)
                yield change if is_plain else change._replace(status="A", old=change.new)


async def visibility(repository: Repository, objects: Objects, permits: Permits, cache: MemoryCache) -> VisiblePaths:
    head = await repository.find_commit("HEAD")

    async def trace() -> tuple[FormerNames, int]:
        until: dict[str, int] = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_TRACING_SECONDS):
                if head:
                    await _trace(repository, objects, permits, head, until)
                return FormerNames(until, True), 200 * len(until)
        return FormerNames(until, False), 200 * len(until)

    key = (repository.folders, repository.root_prefix, head, permits)
    return VisiblePaths(repository, permits, await cache.get_or_make(FormerNames, key, trace))


async def _trace(repository: Repository, objects: Objects, permits: Permits, head: str, until: dict[str, int]) -> None:
    """Find the commits that added a denied name, and any file that they renamed to it. Repeat for the old names."""

    def is_denied(path: str) -> bool:
        return (inside := repository.path_in_root(path)) is not None and not permits(inside)

    listed = await objects.output("ls-tree", "-r", "-z", "--name-only", "--full-tree", head)
    wanted = await in_thread(lambda: set(filter(is_denied, os.fsdecode(listed).split("\0")[:-1])))
    seen = set(wanted)
    while wanted:
        adding: list[Commit] = []
        for batch in argument_batches(_shortened(wanted)):
            paths = (path[2:] for path in batch)
            arguments = ["--diff-filter=A", "--no-renames", head, "--", *paths]
            await read_log(objects, arguments, lambda commit, _, into=adding: into.append(commit))  # type: ignore[misc]
        older = set()
        for commit in (each for each in adding if each.parents):
            renames = await changes_of(objects, ["diff-tree", "-r", "--diff-filter=R", commit.id])
            for change in (each for each in renames if each.new in wanted):
                until[change.old] = max(commit.time, until.get(change.old, 0))
                older.add(change.old)
        wanted = older - seen
        seen |= wanted


def _shortened(paths: set[str]) -> list[str]:
    """git compares every file with every path that it is given, so many files are named by their folders."""
    while len(paths) > 100 and any("/" in path for path in paths):
        paths = {path.rpartition("/")[0] or path for path in paths}
    return sorted(paths)
