"""The `glob` tool: the files and folders whose paths match a pattern."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from nearfar.files.ripgrep import Problem
from nearfar.files.walking import is_inside
from nearfar.places.areas import OTHER_CASE_NOTICE, SearchArea, areas_of, skipped_in
from nearfar.places.supply import Needs
from nearfar.places.target import Target, where_phrase
from nearfar.replies import StyledText, problem_notice, skipped_notice, with_notices
from nearfar.replies.paging import Paging, fitting
from nearfar.text.printable import one_line
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool

_PATHS_BETWEEN_SORTS = 100_000


class MatchingPaths(NamedTuple):
    paths: list[str]
    """The paths that are shown. A folder's path ends with `/`."""
    paging: Paging
    problems: Sequence[Problem]
    miss: str = ""

    @property
    def found(self) -> bool:
        return bool(self.paths)

    @property
    def sources(self) -> list[str]:
        return [*self.paths, *(each.path for each in self.problems)]

    def data(self) -> dict[str, Any]:
        return {"paths": self.paths, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        notice = self.miss or self.paging.notice("paths", "path or a stricter pattern")
        return with_notices(map(_show, self.paths), notice, problem_notice(self.problems))


@tool(
    policy="allow",
    command="glob",
    positional=("pattern", "path"),
    needs=Needs(names_only=True),
    glob_argument="pattern",
)
async def glob(
    call: Call,
    *,
    pattern: Annotated[
        Sequence[str],
        Arg("Such as *.py (at any depth) or src/**/*.{ts,tsx}.", aliases="query glob glob_pattern include patterns"),
    ],
    path: Annotated[Sequence[Target], Arg("Folder.")] = (),
    include_ignored: Annotated[bool, Arg("Also ignored and hidden.", short="-u")] = False,
    limit: Annotated[int, Arg("Most paths.", minimum=1, maximum=10_000, short="-n", aliases=LIMIT_ALIASES)] = 200,
    offset: Annotated[int, Arg("Paths to skip.", minimum=0)] = 0,
) -> MatchingPaths:
    """List the files and folders that match a pattern."""
    for ignore_case in (False, True):
        areas = await areas_of(path, pattern, include_ignored, with_contents=False, ignore_case=ignore_case)
        first, problems = _FirstPaths(offset + limit), []
        for area in areas:
            problems += await _walk(area, first)
        if first.total:
            call.notes.extend([OTHER_CASE_NOTICE] * ignore_case)
            break
    page = fitting(sorted(first.paths)[offset : offset + limit], _show, call.settings)
    matching = MatchingPaths(page, Paging(offset, len(page), first.total), problems)
    if first.total:
        return matching
    skipped = await skipped_in(areas)
    miss = f"No files match {one_line(', '.join(pattern)[:200])}{where_phrase(path)}; denied paths are never listed."
    return matching._replace(miss=f"{miss} {skipped_notice('listed', skipped)}".rstrip())


class _FirstPaths:
    """A collector that counts all paths, and keeps at least the first `wanted` of them in sorted order."""

    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        self.paths: list[str] = []
        self.total = 0

    def add(self, paths: list[str]) -> None:
        self.paths += paths
        self.total += len(paths)
        if len(self.paths) > 2 * self._wanted + _PATHS_BETWEEN_SORTS:
            self.paths = sorted(self.paths)[: self._wanted]


async def _walk(area: SearchArea, found: _FirstPaths) -> list[Problem]:
    assert area.globs
    target, scope, is_wanted_folder = area.target, area.scope, area.globs.folder_filter()
    wants_files, seen, prefix = not area.globs.wants_only_folders, {""}, target.place.prefix

    def take(paths: list[str]) -> None:
        found.add([prefix + path for path in filter(area.accepts, paths)] if wants_files else [])
        # ripgrep lists only files, so a folder is known by the files in it.
        for file in paths if is_wanted_folder else ():
            if (folder := file.rpartition("/")[0]) not in seen and target.permits(file):
                while folder not in seen and is_inside(folder, scope.path):
                    seen.add(folder)
                    found.add([f"{prefix}{folder}/"] if is_wanted_folder and is_wanted_folder(folder) else [])
                    folder = folder.rpartition("/")[0]

    return target.reportable(await area.walk(take), scope)


def _show(path: str) -> StyledText:
    return [(one_line(path), "folder" if path.endswith("/") else "")]
