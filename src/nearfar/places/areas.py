"""The parts of the tree that a call with paths and globs covers, without any file lying in two of them."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from nearfar.files.ripgrep import Problem
from nearfar.files.walking import Scope, TakePaths, is_inside
from nearfar.places.filters import FileFilter, Globs, globs_in_flags
from nearfar.places.supply import FileSet
from nearfar.places.target import Target, by_place

OTHER_CASE_NOTICE = "No path matches the glob as it is written, so its letter case was ignored."


class SearchArea(NamedTuple):
    target: Target
    scope: Scope
    accepts: Callable[[str], bool]
    """Whether a path that a walk of the scope gives passes the rules and the filters, and belongs to no other area."""
    type_flags: list[str]
    globs: Globs | None
    is_filtered: bool
    is_converted: bool = False
    """Whether its files are the text of documents, under the documents' own names."""

    @property
    def files(self) -> FileSet:
        name_globs = [globs_in_flags(self.type_flags), self.globs.wanted if self.globs else []]
        return FileSet(self.scope, self.accepts, list(filter(None, name_globs)), self.type_flags)

    async def walk(self, take: TakePaths, most: int | None = None) -> list[Problem]:
        """Hand `take` the paths, accepted or not. `most` is how many accepted ones it needs, if not all."""
        # A glob may want folders, which are known by the files in them.
        wants_folders = most is None and self.globs and self.globs.folder_filter()
        files = self.files._replace(accepts=self.target.permits) if wants_folders else self.files
        return await self.target.place.supply.walk(self.target.tree, files, take, most)


async def areas_of(
    targets: Sequence[Target],
    globs: Sequence[str],
    include_ignored: bool,
    types: FileFilter | None = None,
    *,
    with_contents: bool,
    ignore_case: bool = False,
) -> list[SearchArea]:
    groups = by_place(targets).values()
    return [
        area
        for own in groups
        for area in await _areas_in_place(own, globs, include_ignored, types, with_contents, ignore_case)
    ]


async def _areas_in_place(
    targets: Sequence[Target],
    globs: Sequence[str],
    include_ignored: bool,
    types: FileFilter | None,
    with_contents: bool,
    ignore_case: bool,
) -> list[SearchArea]:
    """Return one place's areas, innermost first, so that a path that was named keeps its ignored files."""
    wanted: dict[str, tuple[Target, Globs | None, bool]] = {}
    for target in targets:
        own = Globs(globs, target, ignore_case=ignore_case) if globs else None
        wanted[target.relative] = target, own, bool(own and own.spells_hidden and target.tree.walker.skips_name("."))
        for named in own.named if own else ():
            wanted.setdefault(named.relative, (named, own, False))
    areas: list[SearchArea] = []
    for path in sorted(wanted, key=len, reverse=True):
        target, own, hidden = wanted[path]
        scope = await target.scope(include_ignored)
        filters = ([types] if types else []) + ([own.file_filter(with_contents=with_contents)] if own else [])
        tests = [each.accepts for each in filters]
        if inner := [area.scope.path for area in areas if is_inside(area.scope.path, path)]:
            tests.append(_outside(inner))
        if own and hidden and not scope.include_ignored:
            scope = scope._replace(include_hidden=True)
            tests.append(await _spelled_or_tracked(own, target, scope))
        # Two sets of type flags would add up, where the filters must both hold.
        flags = next((each.flags for each in filters if each.flags), [])
        areas.append(SearchArea(target, scope, _all_of([*tests, target.permits]), flags, own, bool(filters)))
    return areas


async def skipped_in(areas: Sequence[SearchArea], known: Collection[str] | None = None) -> list[str] | None:
    """List the ignored and hidden entries that none of the areas covers. None stands for too many to tell."""
    entries: list[str] = []
    for area in areas:
        if (own := await area.target.skipped(area.scope, area.accepts, known)) is None:
            return None
        entries += map(area.target.place.name, own)
    covered = {area.target.place.name(f"{area.scope.path}/") for area in areas}
    return sorted(set(entries) - covered, key=lambda entry: (not entry.endswith("/"), entry.count("/"), entry))


def _outside(folders: list[str]) -> Callable[[str], bool]:
    return lambda path: not any(is_inside(path, folder) for folder in folders)


async def _spelled_or_tracked(globs: Globs, target: Target, scope: Scope) -> Callable[[str], bool]:
    tracked = await target.tree.tracked_files(scope)
    return lambda path: globs.spells_out(path[len(scope.path) :]) or bool(tracked.under(path))


def _all_of(tests: list[Callable[[str], bool]]) -> Callable[[str], bool]:
    def passes(path: str) -> bool:
        for test in tests:  # noqa: SIM110 (This runs for every file, and a generator would double its cost.)
            if not test(path):
                return False
        return True

    return passes if len(tests) > 1 else tests[0]
