"""The `search` tool: lines that match a text or a regex."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.threads import in_thread
from nearfar.search.excerpts import Match, as_matches
from nearfar.search.filters import glob_filter, type_filter
from nearfar.search.hits import Collector, FileHits, by_interest
from nearfar.search.order import ranked_page
from nearfar.search.patterns import Pattern
from nearfar.search.searching import Search
from nearfar.sources.reading import binary_file_error, require_text
from nearfar.sources.ripgrep import Problem
from nearfar.sources.target import Target
from nearfar.sources.walking import Scope
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Arg, Call, tool
from nearfar.tools.replies import (
    SKIPPED_BY_DEFAULT,
    Paging,
    StyledText,
    count_fitting,
    join_lines,
    plural,
    problem_notice,
    with_notices,
)

MAX_HITS_RANKED_ON_THE_LOOP = 10_000
_HITS_TRIED = (200, 1_500)
_NARROW_WITH = "path, glob, type or a longer pattern"

Output = Literal["lines", "files", "count"]


class SearchResults(NamedTuple):
    output: Output
    paging: Paging
    """Of the hits or files that were kept, which in a huge result are not all."""
    total_hits: int
    total_files: int
    is_lower_bound: bool
    problems: Sequence[Problem]
    large_files: Sequence[str]
    matches: Sequence[Match] = ()
    context: int = 0
    files: Sequence[FileHits] = ()
    miss: str = ""
    """If nothing matched: what was searched, and what was not."""

    @property
    def found(self) -> bool:
        return bool(self.paging.shown)

    def data(self) -> dict[str, Any]:
        fields = Match._fields if self.context else Match._fields[:3]
        files = [{"path": file.path, "count": file.hit_count} for file in self.files]
        return {
            "matches": [dict(zip(fields, match, strict=False)) for match in self.matches],
            "total": self.total_files if self.output == "files" else self.total_hits,
            "total_files": self.total_files,
            "total_is_exact": not self.is_lower_bound,
            "next_offset": self.paging.next_offset,
            "large_files_skipped": len(self.large_files),
            **({} if self.output == "lines" else {"files": files}),
        }

    def render(self) -> StyledText:
        if self.output == "lines":
            entries, notices = _show_matches(self.matches, self.context), self._hit_notices()
        else:
            entries, notices = _show_files(self.files, self.output), self._file_notices()
        summary = self.miss or " ".join(filter(None, notices))
        return with_notices(entries, summary, self._large_files_notice(), problem_notice(self.problems))

    def _large_files_notice(self) -> str:
        if self.miss or not (large := self.large_files):
            return ""
        named = f" ({one_line(large[0])})" if len(large) == 1 else ""
        return f"Not searched: {plural(len(large), 'file')} over 1 MB{named}; set include_ignored=true."

    def _hit_notices(self) -> list[str]:
        notices = [self.paging._replace(total=self.total_hits).notice("hits", _NARROW_WITH)]
        if self.is_lower_bound:
            notices.append("That total is a lower bound; output=count gives the exact one.")
        if self.paging.total == self.total_hits:
            return notices
        reach = f"Only the first {self.paging.total} hits, source files first, are ranked and can be paged through."
        return [*notices, reach] if self.paging.next_offset else [f"{reach} Narrow with {_NARROW_WITH}."]

    def _file_notices(self) -> list[str]:
        counted = f"{plural(self.total_hits, 'matching line')} in {plural(self.total_files, 'file')}."
        return [
            counted if self.output == "count" else "",
            self.paging._replace(total=self.total_files).notice("files", _NARROW_WITH),
            f"Only the first {self.paging.total} can be paged through." if self.paging.total < self.total_files else "",
        ]


@tool(policy="allow", command="search", positional=("pattern", "path"))
async def search(
    call: Call,
    *,
    pattern: Annotated[str, Arg("Literal text, unless regex is set.")],
    path: Annotated[Target, Arg("File or folder.", optional=True)],
    regex: Annotated[bool, Arg("Read the pattern as a Rust regex.", short="-E")] = False,
    case_sensitive: Annotated[bool, Arg("Match letter case.", short="-s")] = False,
    glob: Annotated[str, Arg("Only these files, such as *.py, src/** or !*.md.", short="-g")] = "",
    type: Annotated[str, Arg("Only this language, such as py or rust.", short="-t")] = "",
    context: Annotated[int, Arg("Lines around each hit.", minimum=0, maximum=100, short="-C")] = 0,
    output: Annotated[Output, Arg("What to list.")] = "lines",
    include_ignored: Annotated[bool, Arg("Also ignored, hidden and large files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most hits.", minimum=1, maximum=10_000, short="-m")] = 50,
    offset: Annotated[int, Arg("Hits to skip.", minimum=0)] = 0,
) -> SearchResults:
    """Search file contents for a known name or text, ignoring case. Gives path:line: text, definitions first.

    Skips binary files, those over 1 MB, and ignored or hidden ones that git does not track.
    """
    if "\n" in pattern or "\r" in pattern:
        raise ToolError(
            "The pattern has a line break, but search matches within one line. Search for one of its lines."
        )
    query = Pattern(pattern, regex, case_sensitive)
    if is_file := path.absolute.is_file():
        require_text(path.absolute, path.shown)
    scope = await path.scope(include_ignored)
    filters = [await type_filter(type, path.root)] if type else []
    filters += [glob_filter(glob, path.root, scope.path)] if glob else []
    run = Search(path, scope, query, filters, counting=output != "lines")
    hits, problems, large_files = await run.run(call.services.prefilter)
    if hits.met_binary and is_file:
        raise binary_file_error(path.shown, path.absolute.stat().st_size)

    results = SearchResults(
        output, Paging(offset, 0, 0), hits.total, hits.total_files, hits.is_lower_bound, problems, large_files
    )
    if not hits.total:
        return results._replace(miss=_no_matches(query, scope, await run.covers_any_file(), bool(filters)))
    if output == "lines":
        matches, paging = await _page_of_matches(call, path, hits, query, context, offset, limit)
        return results._replace(matches=matches, context=context, paging=paging)
    files = sorted(hits.files(), key=by_interest)
    shown = count_fitting(_show_files(files[offset : offset + limit], output), call.settings.max_length)
    return results._replace(files=files[offset : offset + shown], paging=Paging(offset, shown, len(files)))


async def _page_of_matches(
    call: Call, target: Target, hits: Collector, query: Pattern, context: int, offset: int, limit: int
) -> tuple[list[Match], Paging]:
    files = hits.files()
    if (kept := sum(file.hit_count for file in files)) > MAX_HITS_RANKED_ON_THE_LOOP:
        page = await in_thread(ranked_page, files, query.names(), offset, limit)
    else:
        page = ranked_page(files, query.names(), offset, limit)
    call.redact.add(target.secrets_in({hit.path for hit in page}))
    # With a high limit few of the hits may fit, so their context is read for a growing number of them.
    for count in (*_HITS_TRIED, len(page)):
        matches = await as_matches(target.root, query, page[:count], context, call.redact)
        shown = count_fitting(_show_matches(matches, context), call.settings.max_length)
        if shown < count or count == len(page):
            break
    return matches[:shown], Paging(offset, shown, kept)


def _show_matches(matches: Sequence[Match], context: int) -> Iterator[StyledText]:
    """The lines that each match adds to the reply. As in grep, context has `-` for `:`, and `--` marks a gap."""
    matching = {(match.path, match.line) for match in matches}
    last_path, first_line, last_line = "", 0, 0
    for match in matches:
        first = match.line - len(match.before)
        adjoins = match.path == last_path and first_line <= first <= last_line + 1
        lines: list[StyledText] = [[("--", "")]] if context and last_path and not adjoins else []
        if not adjoins:
            last_path, first_line, last_line = match.path, first, 0
        for number, text in enumerate([*match.before, match.text, *match.after], first):
            if number > last_line:
                is_hit = (match.path, number) in matching
                mark = ":" if is_hit else "-"
                place: StyledText = [(one_line(match.path), "path"), (mark, ""), (str(number), "number")]
                lines.append([*place, (f"{mark} ", ""), (text, "hit" if is_hit else "context")])
                last_line = number
        yield join_lines(lines)


def _show_files(files: Sequence[FileHits], output: Output) -> Iterator[StyledText]:
    for file in files:
        yield [(one_line(file.path), "path"), (f": {file.hit_count}" if output == "count" else "", "")]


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
