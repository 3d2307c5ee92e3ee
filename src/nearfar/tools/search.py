"""The `search` tool: lines that match a text or a regex."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from nearfar.errors import ToolError
from nearfar.search.excerpts import Match, as_matches
from nearfar.search.filters import glob_filter, type_filter
from nearfar.search.hits import Collector, by_interest
from nearfar.search.order import ranked_page
from nearfar.search.patterns import Pattern
from nearfar.search.searching import Search
from nearfar.sources.reading import binary_file_error, require_text
from nearfar.sources.walking import Scope
from nearfar.text.printable import one_line
from nearfar.tools.context import Context
from nearfar.tools.declaration import Arg, Reply, tool
from nearfar.tools.notices import (
    SKIPPED_BY_DEFAULT,
    fitting,
    next_offset,
    page_notice,
    plural,
    problem_notice,
    with_notices,
)

MAX_HITS_RANKED_ON_THE_LOOP = 10_000
_HITS_TRIED = (200, 1_500)
_NARROW_WITH = "path, glob, type or a longer pattern"


@tool(policy="allow", subject="path", command="search", positional=("pattern", "path"))
async def search(
    call: Context,
    pattern: Annotated[str, Arg("Literal text, unless regex is set.")],
    path: Annotated[str, Arg("File or folder.")] = "",
    regex: Annotated[bool, Arg("Read the pattern as a Rust regex.", short="-E")] = False,
    case_sensitive: Annotated[bool, Arg("Match letter case.", short="-s")] = False,
    glob: Annotated[str, Arg("Only these files, such as *.py, src/** or !*.md.", short="-g")] = "",
    type: Annotated[str, Arg("Only this language, such as py or rust.", short="-t")] = "",
    context: Annotated[int, Arg("Lines around each hit.", minimum=0, maximum=100, short="-C")] = 0,
    output: Annotated[Literal["lines", "files", "count"], Arg("What to list.")] = "lines",
    include_ignored: Annotated[bool, Arg("Also ignored, hidden and large files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most hits.", minimum=1, maximum=10_000, short="-m")] = 50,
    offset: Annotated[int, Arg("Hits to skip.", minimum=0)] = 0,
) -> Reply:
    """Search file contents for a known name or text, ignoring case. Gives path:line: text, definitions first.

    Skips ignored, hidden and binary files, and those over 1 MB.
    """
    if "\n" in pattern or "\r" in pattern:
        raise ToolError(
            "The pattern has a line break, but search matches within one line. Search for one of its lines."
        )
    root, query = call.root, Pattern(pattern, regex, case_sensitive)
    if is_file := call.place.absolute.is_file():
        require_text(call.place.absolute, call.place.shown)
    scope = await root.scope(call.place, include_ignored)
    filters = [await type_filter(type, root.path)] if type else []
    filters += [glob_filter(glob, root.path, scope.path)] if glob else []
    run = Search(root, scope, query, filters)
    found, problems = await run.run(counting=output != "lines")
    if found.met_binary and is_file:
        raise binary_file_error(call.place.shown, call.place.absolute.stat().st_size)

    data: dict[str, Any] = {"matches": [], "total": found.total, "total_files": found.total_files}
    data |= {"total_is_exact": not found.is_lower_bound, "next_offset": None}
    if output != "lines":
        data |= {"files": [], "total": found.total_files if output == "files" else found.total}
    if not found.total:
        text = _no_matches(query, scope, await run.covers_any_file(), bool(filters))
        return Reply(with_notices("", text, problem_notice(problems)), data, found=False)
    if output == "lines":
        entries, notice = await _lines(call, found, query, context, offset, limit, data)
    else:
        entries, notice = _files(call, found, output == "count", offset, limit, data)
    return Reply(with_notices("\n".join(filter(None, entries)), notice, problem_notice(problems)), data, bool(entries))


async def _lines(
    call: Context, found: Collector, query: Pattern, context: int, offset: int, limit: int, data: dict[str, Any]
) -> tuple[list[str], str]:
    files = found.files()
    ranked = sum(file.hit_count for file in files)
    if ranked > MAX_HITS_RANKED_ON_THE_LOOP:
        hits = await asyncio.to_thread(ranked_page, files, query.names(), offset, limit)
    else:
        hits = ranked_page(files, query.names(), offset, limit)
    # With a high limit few of the hits may fit, so their context is read for a growing number of them.
    for count in (*_HITS_TRIED, len(hits)):
        matches = await as_matches(call.root.path, query, hits[:count], context, call.redact, call.settings.timeout)
        entries = fitting(_show(matches, context), call.settings.max_length)
        if len(entries) < count or count == len(hits):
            break
    fields = Match._fields if context else Match._fields[:3]
    data["matches"] = [dict(zip(fields, match, strict=False)) for match in matches[: len(entries)]]
    data["next_offset"] = next_offset(offset, len(entries), ranked)
    notices = [page_notice("hits", offset, len(entries), found.total, _NARROW_WITH)]
    if found.is_lower_bound:
        notices.append("That total is a lower bound; output=count gives the exact one.")
    if ranked < found.total:
        reach = f"Only the first {ranked} hits, source files first, are ranked and can be paged through."
        notices = [*notices, reach] if data["next_offset"] else [f"{reach} Narrow with {_NARROW_WITH}."]
    return entries, " ".join(notices)


def _show(matches: list[Match], context: int) -> Iterator[str]:
    """The lines that each match adds to the reply. As in grep, context has `-` for `:`, and `--` marks a gap."""
    matching = {(match.path, match.line) for match in matches}
    last_path, first_line, last_line = "", 0, 0
    for match in matches:
        first = match.line - len(match.before)
        adjoins = match.path == last_path and first_line <= first <= last_line + 1
        lines = ["--"] if context and last_path and not adjoins else []
        if not adjoins:
            last_path, first_line, last_line = match.path, first, 0
        for number, text in enumerate([*match.before, match.text, *match.after], first):
            if number > last_line:
                mark = ":" if (match.path, number) in matching else "-"
                lines.append(f"{one_line(match.path)}{mark}{number}{mark} {text}")
                last_line = number
        yield "\n".join(lines)


def _files(
    call: Context, found: Collector, counts: bool, offset: int, limit: int, data: dict[str, Any]
) -> tuple[list[str], str]:
    reachable = sorted(found.files(), key=by_interest)
    files = reachable[offset : offset + limit]
    entries = fitting(
        (one_line(file.path) + (f": {file.hit_count}" if counts else "") for file in files), call.settings.max_length
    )
    data["files"] = [{"path": file.path, "count": file.hit_count} for file in files[: len(entries)]]
    data["next_offset"] = next_offset(offset, len(entries), len(reachable))
    notices = [page_notice("files", offset, len(entries), found.total_files, _NARROW_WITH)]
    if len(reachable) < found.total_files:
        notices.append(f"Only the first {len(reachable)} can be paged through.")
    if counts:
        notices.insert(0, f"{plural(found.total, 'matching line')} in {plural(found.total_files, 'file')}.")
    return entries, " ".join(filter(None, notices))


def _no_matches(query: Pattern, scope: Scope, searched_any: bool, filtered: bool) -> str:
    where = f" in {one_line(scope.path)}" if scope.path else ""
    shown = one_line(query.text if len(query.text) <= 200 else f"{query.text[:200]}…")
    if searched_any:
        sentences = [f'No matches for "{shown}"{where}.']
    else:
        reason = "no file passes the glob or type filter" if filtered else "there is no file to search"
        sentences = [f"No matches, because nothing was searched: {reason}{where}."]
    if searched_any and query.looks_like_regex():
        sentences.append("The pattern was matched literally; if it is a regular expression, set regex=true.")
    if scope.include_ignored:
        sentences.append("Binary files, links and paths that the permission rules bar were skipped.")
    else:
        sentences.append(
            f"Skipped: {SKIPPED_BY_DEFAULT} and files over 1 MB; set include_ignored=true, or name one as path, "
            "to search those. Binary files, links and paths that the permission rules bar are always skipped."
        )
    return "\n".join(sentences)
