"""How `history` shows who last changed each line: runs of lines, with each commit named once."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from nearfar.code.history import CommitSearch, OpenHistory
from nearfar.errors import ToolError
from nearfar.files.reading import open_lines
from nearfar.git.commits import Commit, read_log
from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.places.target import Target
from nearfar.replies import StyledText, numbered
from nearfar.replies.paging import count_fitting, page_notice
from nearfar.runtime.threads import in_thread
from nearfar.tools.declaration import Call
from nearfar.tools.history.diffs import DiffFormat, History

MAX_LINES = 500


async def blame_lines(
    call: Call, history: OpenHistory, form: DiffFormat, file: Target, ranges: Sequence[tuple[int, int]], offset: int
) -> History:
    """Write a page of the lines in `ranges`, or of the whole file. `offset` counts those lines."""
    lines, total = await in_thread(_read, call, file, sorted(ranges) or [(1, 10**18)], offset)
    if not lines:
        raise ToolError(
            f"Those lines are past the end of {file.shown}."
            if not total
            else f"offset={offset} is past the end: there are {total} lines."
        )
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda each: each[1] - each[0])]
    search = CommitSearch(history, "", 0)
    ids = await search.blame(file, [(run[0], run[-1]) for run in runs])
    commits: dict[str, Commit] = {}
    if wanted := list(filter(None, dict.fromkeys(ids.values()))):
        await read_log(
            history.objects, ["--no-walk=unsorted", *wanted], lambda each, _: commits.update({each.id: each})
        )
    entries = list(_entries(lines, ids, commits, form))
    shown = list(lines)[: count_fitting(entries, call.settings)]
    spans = []
    for (commit, _), run in groupby(enumerate(shown), lambda each: (ids[each[1]], each[1] - each[0])):
        own = [line for _, line in run]
        spans.append({"start_line": own[0], "end_line": own[-1], "id": commit or None})
    following = offset + len(shown) if offset + len(shown) < total else None
    notices = [*search.notices, page_notice(f"{following} of {total} lines", following) if following else ""]
    named = [commits[each] for each in dict.fromkeys(ids[line] for line in shown) if each]
    return History(named, entries[: len(shown)], notices, following, {"blame": spans})


def _read(call: Call, file: Target, ranges: Sequence[tuple[int, int]], offset: int) -> tuple[dict[int, str], int]:
    """Return a page of the lines in the ranges, and how many there are in all."""
    lines, total = {}, 0
    with open_lines(file.absolute, file.shown, call.redact) as reader:
        call.encodings[file.name] = reader.encoding
        for first, last in ranges:
            reader.skip_to(first)
            while reader.lines_read < last and (text := reader.next_line()) is not None:
                if offset <= total < offset + MAX_LINES:
                    lines[reader.lines_read] = text
                total += 1
    return lines, total


def _entries(
    lines: dict[int, str], ids: dict[int, str | None], commits: dict[str, Commit], form: DiffFormat
) -> Iterator[StyledText]:
    named = set[str]()
    for number, text in lines.items():
        commit = ids[number]
        heading: StyledText = []
        if number - 1 not in lines or ids[number - 1] != commit:
            if not commit:
                heading = [
                    (
                        "Not committed"
                        if commit is None
                        else "From when it had a path that is denied or outside the root",
                        "notice",
                    )
                ]
            else:
                heading = [(commit[:SHORT_ID_CHARS], "number")] if commit in named else form.heading(commits[commit])
                named.add(commit)
        yield [*heading, ("\n" * bool(heading), ""), *numbered(number, form.cut(text))]
