"""The `glob` tool: the files whose paths match a pattern."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from nearfar.search.filters import glob_filter
from nearfar.sources.ripgrep import Problem
from nearfar.sources.target import Target
from nearfar.sources.walking import Scope
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Arg, Call, tool
from nearfar.tools.replies import SKIPPED_BY_DEFAULT, Paging, StyledText, count_fitting, problem_notice, with_notices

_PATHS_BETWEEN_SORTS = 100_000


class MatchingPaths(NamedTuple):
    paths: list[str]
    paging: Paging
    pattern: str
    scope: Scope
    problems: Sequence[Problem]

    @property
    def found(self) -> bool:
        return bool(self.paths)

    def data(self) -> dict[str, Any]:
        return {"paths": self.paths, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        notice = self.paging.notice("paths", "path or a stricter pattern") if self.paging.total else self._no_match()
        return with_notices(map(_show, self.paths), notice, problem_notice(self.problems))

    def _no_match(self) -> str:
        where = f" in {one_line(self.scope.path)}" if self.scope.path else ""
        notice = f"No files match {one_line(self.pattern[:200])}{where}; denied paths are never listed."
        if not self.scope.include_ignored:
            notice += f"\nSkipped: {SKIPPED_BY_DEFAULT}; set include_ignored=true, or name one as path, to list those."
        return notice


@tool(policy="allow", command="glob", positional=("pattern", "path"))
async def glob(
    call: Call,
    *,
    pattern: Annotated[str, Arg("Such as *.py (at any depth) or src/**/*.{ts,tsx}.")],
    path: Annotated[Target, Arg("Folder to look in.", optional=True)],
    include_ignored: Annotated[bool, Arg("Also ignored and hidden files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most paths.", minimum=1, maximum=10_000, short="-n")] = 200,
    offset: Annotated[int, Arg("Paths to skip.", minimum=0)] = 0,
) -> MatchingPaths:
    """List the files whose paths match a pattern, sorted by path."""
    scope = await path.scope(include_ignored)
    wanted = glob_filter(pattern, path.root, scope.path)
    first: list[str] = []
    total = 0

    def take(paths: list[str]) -> None:
        nonlocal first, total
        matching = [each for each in paths if wanted.accepts(each) and path.permits(each)]
        first += matching
        total += len(matching)
        if len(first) > 2 * (offset + limit) + _PATHS_BETWEEN_SORTS:
            first = sorted(first)[: offset + limit]

    problems = path.reportable(await path.tree.walk(scope, take, wanted.flags), scope)
    page = sorted(first)[offset : offset + limit]
    shown = count_fitting(map(_show, page), call.settings.max_length)
    return MatchingPaths(page[:shown], Paging(offset, shown, total), pattern, scope, problems)


def _show(path: str) -> StyledText:
    return [(one_line(path), "")]
