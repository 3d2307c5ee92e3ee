"""The `glob` tool: the files whose paths match a pattern."""

from typing import Annotated

from nearfar.search.filters import glob_filter
from nearfar.text.printable import one_line
from nearfar.tools.context import Context
from nearfar.tools.declaration import Arg, Reply, tool
from nearfar.tools.notices import SKIPPED_BY_DEFAULT, fitting, next_offset, page_notice, problem_notice, with_notices

_PATHS_BETWEEN_SORTS = 100_000


@tool(policy="allow", subject="path", command="glob", positional=("pattern", "path"))
async def glob(
    context: Context,
    pattern: Annotated[str, Arg("Such as *.py (at any depth) or src/**/*.{ts,tsx}.")],
    path: Annotated[str, Arg("Folder to look in.")] = "",
    include_ignored: Annotated[bool, Arg("Also ignored and hidden files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most paths.", minimum=1, maximum=10_000, short="-n")] = 200,
    offset: Annotated[int, Arg("Paths to skip.", minimum=0)] = 0,
) -> Reply:
    """List the files whose paths match a pattern, sorted by path."""
    root = context.root
    scope = await root.scope(context.place, include_ignored)
    wanted = glob_filter(pattern, root.path, scope.path)
    first: list[str] = []
    total = 0

    def take(paths: list[str]) -> None:
        nonlocal first, total
        matching = [path for path in paths if wanted.accepts(path) and root.permits(path)]
        first += matching
        total += len(matching)
        if len(first) > 2 * (offset + limit) + _PATHS_BETWEEN_SORTS:
            first = sorted(first)[: offset + limit]

    problems = root.reportable(await root.tree.walk(scope, take, wanted.flags), scope)
    paths = sorted(first)[offset : offset + limit]
    lines = fitting(map(one_line, paths), context.settings.max_length)
    notice = page_notice("paths", offset, len(lines), total, "path or a stricter pattern")
    if not total:
        notice = f"No files match {one_line(pattern[:200])}" + (f" in {context.place.shown}." if scope.path else ".")
        if not scope.include_ignored:
            notice += f"\nSkipped: {SKIPPED_BY_DEFAULT}; set include_ignored=true, or name one as path, to list those."
    data = {"paths": paths[: len(lines)], "total": total, "next_offset": next_offset(offset, len(lines), total)}
    return Reply(with_notices("\n".join(lines), notice, problem_notice(problems)), data, found=bool(lines))
