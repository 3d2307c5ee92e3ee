"""The `search` tool: lines that match a text or a regex."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Annotated, Any, Literal, NamedTuple

from nearfar.code.search.excerpts import Match, as_matches
from nearfar.code.search.hits import FileHits, by_interest
from nearfar.code.search.order import ranked_page
from nearfar.code.search.searching import SearchOutcome, covers_any_file, search_areas
from nearfar.documents.formats import is_opaque
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.files.ripgrep import Problem
from nearfar.places.areas import OTHER_CASE_NOTICE, SearchArea, areas_of, skipped_in
from nearfar.places.filters import type_filter
from nearfar.places.supply import Needs
from nearfar.places.target import Target, where_phrase
from nearfar.replies import StyledText, problem_notice, skipped_notice, with_notices
from nearfar.replies.hits import Within, by_file, enclosing_names, shortened, show_grouped, show_lines
from nearfar.replies.paging import Paging, count_fitting
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.arguments import as_list
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool

MAX_HITS_RANKED_ON_THE_LOOP = 10_000
_HITS_TRIED = (200, 1_500)
_DOCUMENTS_TIME_SHARE = 0.75
"""The share of the call's time for converting documents. Those not done by then are counted as not searched."""
_NARROW_WITH = "path, glob, type or a longer pattern"
_OUTPUT_MODES = {"content": "lines", "files_with_matches": "files"}

Output = Literal["lines", "files", "count", "grouped"]


class _Display(NamedTuple):
    """How a call wants its hits shown."""

    output: Output
    before: int
    after: int
    offset: int
    limit: int

    @property
    def lists_files(self) -> bool:
        return self.output in ("files", "count")


class SearchResults(NamedTuple):
    display: _Display
    paging: Paging
    """The paging of the hits or files that were kept, which in a huge result are not all."""
    total_hits: int
    total_files: int
    is_lower_bound: bool
    problems: Sequence[Problem]
    large_files: Sequence[str]
    matches: Sequence[Match] = ()
    within: Within = MappingProxyType({})
    files: Sequence[FileHits] = ()
    miss: str = ""
    """The notice of what was searched and what was not, if nothing matched."""
    as_regex: "SearchResults | None" = None
    """The results of reading the pattern as a regex, if as a literal it found nothing."""
    skipped_documents: Sequence[str] = ()
    document_notices: Sequence[str] = ()
    searched_documents: Sequence[str] = ()

    @property
    def sources(self) -> list[str]:
        shown = [*(match.path for match in self.matches), *(file.name for file in self.files)]
        others = [
            *(each.path for each in self.problems),
            *self.large_files[:1],
            *self.skipped_documents[:1],
            *self.searched_documents,
        ]
        return [*shown, *others, *(self.as_regex.sources if self.as_regex else ())]

    @property
    def found(self) -> bool:
        return bool(self.paging.shown)

    def data(self) -> dict[str, Any]:
        files = [{"path": file.name, "count": file.hit_count} for file in self.files]
        return {
            "matches": list(map(self._match_data, self.matches)),
            "total": self.total_files if self.display.output == "files" else self.total_hits,
            "total_files": self.total_files,
            "total_is_exact": not self.is_lower_bound,
            "next_offset": self.paging.next_offset,
            "large_files_skipped": len(self.large_files),
            "documents_skipped": len(self.skipped_documents),
            **({"files": files} if self.display.lists_files else {}),
            **({"as_regex": self.as_regex.data()} if self.as_regex else {}),
        }

    def render(self) -> StyledText:
        if self.as_regex:
            return [(f"{self.miss}\n\n", "notice"), *self.as_regex.render()]
        of_documents = [_skipped_documents_notice(self.skipped_documents), *self.document_notices]
        if self.miss:
            return with_notices([], self.miss, *of_documents, problem_notice(self.problems))
        if self.display.lists_files:
            entries, notices = _show_files(self.files, self.display.output), self._file_notices()
        else:
            entries, notices = _show_matches(self.matches, self.within, self.display), self._hit_notices()
        large = skipped_notice("searched", [], self.large_files)
        return with_notices(
            entries, " ".join(filter(None, notices)), large, *of_documents, problem_notice(self.problems)
        )

    def _match_data(self, match: Match) -> dict[str, Any]:
        data: dict[str, Any] = {"path": match.path, "line": match.line, "text": match.text}
        if match.end_line > match.line:
            data["end_line"] = match.end_line
        if self.display.before or self.display.after:
            data |= {"before": match.before, "after": match.after}
        if match.part:
            data["within"] = match.part
        elif self.display.output == "grouped":
            data["within"] = self.within.get((match.path, match.line))
        return data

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
            counted if self.display.output == "count" else "",
            self.paging._replace(total=self.total_files).notice("files", _NARROW_WITH),
            f"Only the first {self.paging.total} can be paged through." if self.paging.total < self.total_files else "",
        ]


def _translate(name: str, value: Any, _: Mapping[str, Any]) -> dict[str, Any] | None:
    match name, value:
        case "output_mode" | "output", str():
            return {"output": _OUTPUT_MODES.get(value, value)}
        case "-i" | "ignore_case" | "case_insensitive", _ if str(value).lower() in ("true", "false"):
            return {"case_sensitive": str(value).lower() == "false"}
        case "exclude" | "exclude_pattern", str() | list():
            return {"glob": [f"!{each}" for each in as_list(value) if each]}
    return {} if name == "-n" else None  # Lines are always numbered.


@tool(
    policy="allow",
    command="search",
    positional=("pattern", "path"),
    needs=Needs(uses_index=True),
    glob_argument="glob",
    translate=_translate,
)
async def search(
    call: Call,
    *,
    pattern: Annotated[Sequence[str], Arg("Literal unless regex is set.", aliases="query patterns")],
    path: Annotated[
        Sequence[Target],
        Arg("File or folder. In any tool also pkg:NAME, rev:REF:PATH, GIT_URL@REF/PATH or catalog:[NAME]."),
    ] = (),
    regex: Annotated[bool, Arg("Rust regex syntax.", short="-E", aliases="is_regex isRegexp -E")] = False,
    case_sensitive: Annotated[bool, Arg("Match case.", short="-s")] = False,
    word: Annotated[bool, Arg("Whole words.", short="-w", aliases="-w word_regexp")] = False,
    multiline: Annotated[bool, Arg("May span lines.", short="-U", aliases="-U")] = False,
    glob: Annotated[
        Sequence[str],
        Arg(
            "Such as *.py, src/** or !*.md.",
            short="-g",
            aliases="include include_pattern glob_pattern file_pattern globs",
        ),
    ] = (),
    type: Annotated[Sequence[str], Arg("Language, such as py.", short="-t", aliases="file_type language")] = (),
    context: Annotated[
        int, Arg("Lines around each hit.", minimum=0, maximum=100, short="-C", aliases="-C context_lines")
    ] = 0,
    before: Annotated[
        int | None, Arg("Lines before.", minimum=0, maximum=100, short="-B", aliases="-B before_context")
    ] = None,
    after: Annotated[
        int | None, Arg("Lines after.", minimum=0, maximum=100, short="-A", aliases="-A after_context")
    ] = None,
    output: Annotated[Output, Arg("grouped names each hit's definition.")] = "lines",
    include_ignored: Annotated[bool, Arg("Also ignored, hidden and large files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most hits.", minimum=1, maximum=10_000, short="-m", aliases=LIMIT_ALIASES)] = 50,
    offset: Annotated[int, Arg("Hits to skip.", minimum=0)] = 0,
) -> SearchResults:
    """Search files for a known name or text, ignoring case. Gives path:line: text, definitions first.

    Skips binaries, and untracked files that are ignored, hidden or over 1 MB.
    """
    query = Pattern(tuple(pattern), regex, case_sensitive, word, multiline)
    display = _Display(
        output, context if before is None else before, context if after is None else after, offset, limit
    )
    if call.settings.group_hits and "output" not in call.given and (display.before or display.after):
        display = display._replace(output="grouped")
    deadline = time.monotonic() + _DOCUMENTS_TIME_SHARE * call.settings.timeout
    types = await type_filter(type, path[0].root) if type else None
    areas = await areas_of(path, glob, include_ignored, types, with_contents=True)

    async def run(query: Pattern) -> tuple[SearchResults, SearchOutcome]:
        outcome = await search_areas(areas, query, call.redact, counting=display.lists_files)
        wanted, skipped = _split_documents(outcome, [*glob, *type])
        if not wanted:
            return (await _results(call, outcome, query, display))._replace(skipped_documents=skipped), outcome
        from nearfar.code.search.documents import DocumentSearch

        with DocumentSearch(call.services.reader, call.services.body_budget, call.redact, deadline) as documents:
            outcome = await documents.add_hits(outcome, wanted, query)
            results = await _results(call, outcome, query, display, documents.located)
        notices = documents.notices(has_hits=bool(results.total_hits))
        results = results._replace(document_notices=notices, searched_documents=documents.noticed)
        return results._replace(skipped_documents=skipped), outcome

    results, outcome = await run(query)
    if not results.total_hits and glob and not await _cover_any_file(areas):
        loose = await areas_of(path, glob, include_ignored, types, with_contents=True, ignore_case=True)
        if await _cover_any_file(loose):
            areas = loose
            results, outcome = await run(query)
            call.notes.append(OTHER_CASE_NOTICE)
    if results.total_hits:
        return results
    # A single word that is in no file is in no import either.
    if call.given & {"path", "glob", "type"} or not all(map(str.isidentifier, pattern)):
        call.notes.extend(filter(None, [await call.import_hint(path, pattern)]))
    shown = f'"{one_line(_cut(" or ".join(pattern)))}"{where_phrase(path)}'
    with suppress(ToolError):  # It only looked like a regex.
        if (reading := query.as_regex()) and (other := (await run(reading))[0]).total_hits:
            miss = f"No matches for the literal text {shown}. These match it as a regex, which regex=true asks for:"
            return results._replace(miss=miss, as_regex=other)
    return results._replace(miss=await _no_matches(shown, query, areas, outcome))


def _split_documents(outcome: SearchOutcome, filters: Sequence[str]) -> tuple[list[Target], list[str]]:
    """Pick the documents to search: notebooks, and those that a path, glob or type names. Also names the rest."""
    extensions = re.findall(r"\w+", " ".join(filters).lower())
    wanted, skipped = [], []
    for area, path in outcome.documents:
        if is_opaque(path) and path != area.target.relative and path.rpartition(".")[2].lower() not in extensions:
            skipped.append(area.target.place.name(path))
        elif file := area.target.beside(path):
            wanted.append(file)
    return wanted, skipped


def _skipped_documents_notice(names: Sequence[str]) -> str:
    if not names:
        return ""
    globs = ",".join(sorted({f"*.{name.rpartition('.')[2]}" for name in names}))
    which = f"{plural(len(names), 'PDF or Office file')} ({one_line(names[0])}{', …' * (len(names) > 1)})"
    return f"Not searched: {which}; name one in path, or set glob={globs}."


async def _results(
    call: Call,
    outcome: SearchOutcome,
    query: Pattern,
    display: _Display,
    locate: Callable[[Match], Match] | None = None,
) -> SearchResults:
    hits, offset = outcome.hits, display.offset
    results = SearchResults(
        display,
        Paging(offset, 0, 0),
        hits.total,
        hits.total_files,
        hits.is_lower_bound,
        outcome.problems,
        outcome.large_files,
    )
    if display.lists_files:
        files = sorted(hits.files(), key=by_interest)
        shown = count_fitting(_show_files(files[offset : offset + display.limit], display.output), call.settings)
        return results._replace(files=files[offset : offset + shown], paging=Paging(offset, shown, len(files)))
    files = hits.files()
    if (kept := sum(file.hit_count for file in files)) > MAX_HITS_RANKED_ON_THE_LOOP:
        page = await in_thread(ranked_page, files, query.names(), offset, display.limit)
    else:
        page = ranked_page(files, query.names(), offset, display.limit)
    # With a high limit few of the hits may fit, so their context is read for a growing number of them.
    for count in (*_HITS_TRIED, len(page)):
        matches = await as_matches(query, page[:count], display.before, display.after, call.redact)
        matches = list(map(locate, matches)) if locate else matches
        is_grouped = display.output == "grouped"
        within = await enclosing_names(call.services.outliner, matches, call.redact) if is_grouped else {}
        # Counted in the order of rank, in which paths repeat. Grouping them afterwards only saves room.
        shown = count_fitting(show_grouped(matches, within) if within else show_lines(matches), call.settings)
        if shown < count or count == len(page):
            break
    call.encodings.update((match.path, match.encoding) for match in matches[:shown])
    return results._replace(matches=matches[:shown], within=within, paging=Paging(offset, shown, kept))


def _show_matches(matches: Sequence[Match], within: Within, display: _Display) -> Iterator[StyledText]:
    if display.output != "grouped":
        return show_lines(matches)
    return show_grouped(ordered := by_file(matches), shortened(ordered, within))


def _show_files(files: Sequence[FileHits], output: Output) -> Iterator[StyledText]:
    for file in files:
        yield [(one_line(file.name), "path"), (f": {file.hit_count}" if output == "count" else "", "")]


async def _no_matches(shown: str, query: Pattern, areas: list[SearchArea], outcome: SearchOutcome) -> str:
    """Say what was searched and what was not. Nothing here depends on what denied files hold."""
    if await _cover_any_file(areas):
        miss = f"No matches for {shown}{', as text or as a regex' if query.as_regex() else ''}."
    else:
        reason = "no file passes the glob or type filter" if areas[0].is_filtered else "there is no file to search"
        miss = f"No matches for {shown}, because nothing was searched: {reason}."
    if query.regex and query.spans_lines and any(".*" in text or ".+" in text for text in query.texts):
        miss += " For . to match a line break, start with (?s)."
    left_out = skipped_notice("searched", await skipped_in(areas, outcome.skipped), outcome.large_files)
    return " ".join(filter(None, [miss, left_out, "Links, binary and denied files are skipped."]))


async def _cover_any_file(areas: list[SearchArea]) -> bool:
    return any([await covers_any_file(area) for area in areas])


def _cut(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:200]}…"
