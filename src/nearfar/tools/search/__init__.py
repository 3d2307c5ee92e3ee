"""The `search` tool: lines that match a text or a regex."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from nearfar.code.search.blocks import MAX_SOUGHT_LINES, cut_to_block
from nearfar.code.search.excerpts import Match, as_matches
from nearfar.code.search.hits import by_interest
from nearfar.code.search.order import ranked_page
from nearfar.code.search.searching import SearchOutcome, covers_any_file, search_areas
from nearfar.documents.formats import is_opaque
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.places.areas import OTHER_CASE_NOTICE, SearchArea, areas_of, skipped_in
from nearfar.places.filters import type_filter
from nearfar.places.supply import Needs
from nearfar.places.target import Target, where_phrase
from nearfar.replies import skipped_notice
from nearfar.replies.hits import enclosing_definitions, names_of, show_grouped, show_lines
from nearfar.replies.paging import Paging, count_fitting
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.arguments import as_list
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool
from nearfar.tools.only import ELSEWHERE, parse_only
from nearfar.tools.search.hints import better_call
from nearfar.tools.search.results import Display, Output, SearchResults, show_files

MAX_HITS_RANKED_ON_THE_LOOP = 10_000
_HITS_TRIED = (200, 1_500)
_PARSING_TIME_SHARE = 0.75
"""The share of the call's time for converting documents and parsing code. Files not done by then are not searched."""
_NOT_ASKED = "Not asked for: "
_OUTPUT_MODES = {"content": "lines", "files_with_matches": "files"}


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
    syntax: Annotated[
        bool, Arg("pattern is code: $X matches any node, $$$ several.", aliases="ast structural")
    ] = False,
    containing: Annotated[str, Arg("With syntax: only matches with this text.")] = "",
    only: Annotated[Sequence[str], Arg("code, comments or strings; source or tests. Join with commas.")] = (),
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
        int,
        Arg(
            "Lines around each hit. output=blocks cuts no statement.",
            minimum=0,
            maximum=100,
            short="-C",
            aliases="-C context_lines",
        ),
    ] = 0,
    before: Annotated[
        int | None, Arg("Lines before.", minimum=0, maximum=100, short="-B", aliases="-B before_context")
    ] = None,
    after: Annotated[
        int | None, Arg("Lines after.", minimum=0, maximum=100, short="-A", aliases="-A after_context")
    ] = None,
    output: Annotated[
        Output, Arg("blocks adds each hit's function or block, which spares a read. count is by file.")
    ] = "lines",
    include_ignored: Annotated[bool, Arg("Also ignored, hidden and large files.", short="-u")] = False,
    limit: Annotated[int, Arg("Most hits.", minimum=1, maximum=10_000, short="-m", aliases=LIMIT_ALIASES)] = 50,
    offset: Annotated[int, Arg("Hits to skip.", minimum=0)] = 0,
) -> SearchResults:
    """Search files for a known name or text, ignoring case. Gives paths and lines, definitions first.

    Skips binaries, and untracked files that are ignored, hidden or over 1 MB.
    """
    query = Pattern(tuple(pattern), regex, case_sensitive, word, multiline)
    regions, kinds = parse_only(only, ("code", "comments", "strings"))
    if syntax and (regex or regions - {"code"}):
        raise ToolError("syntax matches code, so it goes with neither regex nor only=comments or strings.")
    if containing and not syntax:
        raise ToolError("containing goes with syntax. For two texts on a line, use a regex, as in a.*b.")
    display = Display(output, context if before is None else before, context if after is None else after, offset, limit)
    if call.settings.group_hits:
        display = display._replace(is_terse=True, may_group=not call.given & {"output", "output_mode"})
        display = (
            display._replace(output="grouped", may_group=False)
            if display.may_group and display.has_context
            else display
        )
    if output == "blocks" and (display.before or display.after):
        raise ToolError("output=blocks chooses the context itself, so leave out context, before and after.")
    types = await type_filter(type, path[0].root) if type else None
    areas = await areas_of(path, glob, include_ignored, types, with_contents=True)
    run = _SearchCall(call, display, regions, kinds, [*glob, *type], syntax, containing)
    results, outcome = await run(areas, query)
    if not results.total_hits and glob and not await _cover_any_file(areas):
        loose = await areas_of(path, glob, include_ignored, types, with_contents=True, ignore_case=True)
        if await _cover_any_file(loose):
            areas = loose
            results, outcome = await run(areas, query)
            call.notes.append(OTHER_CASE_NOTICE)
    if not (syntax or display.lists_files) and (hint := better_call(query, results.total_hits, call.gate.offered)):
        call.notes.append(hint)
    if results.total_hits:
        return await _with_definitions(call, results, query, path) if not syntax else results
    # A single word that is in no file is in no import either.
    if not (syntax or only) and (call.given & {"path", "glob", "type"} or not all(map(str.isidentifier, pattern))):
        call.notes.extend(filter(None, [await call.import_hint(path, pattern)]))
    narrowed = f", with only={one_line(','.join(only))}" if only else ""
    narrowed += f', containing "{one_line(_cut(containing))}"' if containing else ""
    shown, tried = f'"{one_line(_cut(" or ".join(pattern)))}"{where_phrase(path)}{narrowed}', ""
    if not syntax and (reading := query.as_regex()):
        try:
            other, tried = (await run(areas, reading))[0], ", as text or as a regex"
        except ToolError:
            tried = ", as text; it is not a valid regex"
        else:
            if other.total_hits:
                miss = f"No matches for the literal text {shown}. These match it as a regex, which regex=true asks for:"
                return results._replace(miss=miss, as_regex=await _with_definitions(call, other, reading, path))
    tried = " in the files that were searched" if syntax and results.notices else tried
    from nearfar.code.search.absent import absent_notices

    results = results._replace(notices=[*results.notices, *await absent_notices(areas, call.redact)])
    return results._replace(miss=await _no_matches(shown, tried, query, areas, outcome))


class _SearchCall:
    """One call's way from a pattern to results."""

    def __init__(
        self,
        call: Call,
        display: Display,
        regions: frozenset[str],
        kinds: frozenset[FileKind],
        filters: Sequence[str],
        syntax: bool,
        containing: str,
    ) -> None:
        self._call, self._display, self._regions, self._kinds = call, display, regions, kinds
        self._filters, self._syntax, self._containing = filters, syntax, containing
        self._deadline = time.monotonic() + _PARSING_TIME_SHARE * call.settings.timeout

    async def __call__(self, areas: Sequence[SearchArea], query: Pattern) -> tuple[SearchResults, SearchOutcome]:
        call, display = self._call, self._display
        query, outcome, notices, noticed = await self._search(areas, query)
        wanted, skipped = _split_documents(outcome, self._filters)
        if wanted and self._regions:
            notices.append(f"Not searched, as only needs a source file: {plural(len(wanted), 'notebook or document')}.")
        if not wanted or self._regions:
            results = await _results(call, outcome, query, display)
        else:
            from nearfar.code.search.documents import DocumentSearch

            with DocumentSearch(
                call.services.reader, call.services.body_budget, call.redact, self._deadline
            ) as documents:
                outcome = await documents.add_hits(outcome, wanted, query)
                results = await _results(call, outcome, query, display, documents.located)
            notices, noticed = documents.notices(has_hits=bool(results.total_hits)), documents.noticed
        return results._replace(
            skipped_documents=() if self._regions else skipped, notices=notices, noticed=noticed
        ), outcome

    async def _search(
        self, areas: Sequence[SearchArea], query: Pattern
    ) -> tuple[Pattern, SearchOutcome, list[str], list[str]]:
        """Return the pattern that ripgrep was given, the hits, notices, and the paths in those."""
        call, services = self._call, self._call.services
        notices, noticed = list[str](), list[str]()
        if self._syntax:
            from nearfar.code.search.structure import SyntaxSearch

            parser = SyntaxSearch(services.workers, call.redact, query, self._containing, self._deadline)
            query, outcome = parser.words, await parser.run(_of_kinds(areas, self._kinds))
            notices, noticed = list(parser.notices()), parser.noticed
        else:
            outcome = await search_areas(
                areas, query, call.redact, counting=self._display.lists_files and not self._regions
            )
        if self._kinds:
            outcome, elsewhere = await self._of_wanted_kinds(areas, query, outcome)
            notices += [f"{_NOT_ASKED}{elsewhere}."] * bool(elsewhere)
        if self._regions and not self._syntax:
            from nearfar.code.search.narrowing import RegionFilter

            regions = RegionFilter(services.workers, services.cache, call.redact, self._regions, self._deadline)
            outcome = outcome._replace(hits=await regions.apply(outcome.hits, query))
            notices, noticed = _merged([*notices, *regions.notices()]), regions.noticed
        return query, outcome, notices, noticed

    async def _of_wanted_kinds(
        self, areas: Sequence[SearchArea], query: Pattern, outcome: SearchOutcome
    ) -> tuple[SearchOutcome, str]:
        """Keep the hits in source or in tests. Also returns a phrase that counts the others."""
        from nearfar.code.search.narrowing import split_by_kind

        files, redact = outcome.hits.files(), self._call.redact
        if len(files) < outcome.hits.total_files:  # There are too many to keep, so the search itself must be narrowed.
            return await search_areas(
                _of_kinds(areas, self._kinds, by_path=True), query, redact, counting=outcome.hits.counting
            ), ""
        if outcome.hits.counting and any(file.path.endswith(".rs") for file in files):
            files = (await search_areas(areas, query, redact, counting=False)).hits.files()
        kept, others = await in_thread(split_by_kind, files, self._kinds)
        documents = [(area, path) for area, path in outcome.documents if file_kind(path) in self._kinds]
        counts = ", ".join(f"{count} {ELSEWHERE[kind]}" for kind, count in sorted(others.items()) if count)
        return outcome._replace(
            hits=outcome.hits.holding(kept, counting=outcome.hits.counting), documents=documents
        ), counts


def _merged(notices: list[str]) -> list[str]:
    """Join the notices of what the two filters left out, if there is one of each."""
    if len(notices) > 1 and all(each.startswith(_NOT_ASKED) for each in notices[:2]):
        return [f"{notices[0].removesuffix('.')}, {notices[1].removeprefix(_NOT_ASKED)}", *notices[2:]]
    return notices


def _of_kinds(areas: Sequence[SearchArea], kinds: frozenset[FileKind], *, by_path: bool = False) -> list[SearchArea]:
    def narrowed(area: SearchArea) -> SearchArea:
        def accepts(path: str) -> bool:
            kind = file_kind(path)  # Rust's source files hold tests too.
            return (
                kind in kinds or (kind is FileKind.SOURCE and path.endswith(".rs") and not by_path)
            ) and area.accepts(path)

        return area._replace(accepts=accepts, is_filtered=True)

    return list(map(narrowed, areas)) if kinds else list(areas)


async def _with_definitions(
    call: Call, results: SearchResults, query: Pattern, path: Sequence[Target]
) -> SearchResults:
    display = results.display
    if not call.settings.show_definitions or display.lists_files or display.has_context:
        return results
    from nearfar.tools.search.definitions import with_definitions

    return await with_definitions(call, results, query, list(path))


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


async def _results(
    call: Call,
    outcome: SearchOutcome,
    query: Pattern,
    display: Display,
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
        shown = count_fitting(show_files(files[offset : offset + display.limit], display.output), call.settings)
        return results._replace(files=files[offset : offset + shown], paging=Paging(offset, shown, len(files)))
    files = hits.files()
    if (kept := sum(file.hit_count for file in files)) > MAX_HITS_RANKED_ON_THE_LOOP:
        page = await in_thread(ranked_page, files, query.names(), offset, display.limit)
    else:
        page = ranked_page(files, query.names(), offset, display.limit)
    display = display.fitted_to([hit.place.name(hit.path) for hit in page])
    is_named = display.is_grouped and display.has_names
    # With a high limit few of the hits may fit, so their context is read for a growing number of them.
    for count in (*_HITS_TRIED, len(page)):
        context = (MAX_SOUGHT_LINES,) * 2 if display.output == "blocks" else (display.before, display.after)
        matches = await as_matches(query, page[:count], *context, call.redact)
        matches = list(map(locate, matches)) if locate else matches
        around = await enclosing_definitions(call.services.outliner, matches, call.redact) if is_named else {}
        within = names_of(matches, around, of_owners=display.is_terse) if is_named else {}
        is_cut = display.output == "blocks"
        blocks = [cut_to_block(each, around.get((each.path, each.line))) for each in matches if is_cut]
        matches = [each.match for each in blocks] or matches
        # Counted in the order of rank, in which paths repeat. Grouping them afterwards only saves room.
        shown = count_fitting(show_grouped(matches, within) if within else show_lines(matches), call.settings)
        if shown < count or count == len(page):
            break
    partial = [f"{one_line(each.path)}:{each.line}" for each, is_whole in blocks[:shown] if not is_whole]
    call.encodings.update((match.path, match.encoding) for match in matches[:shown])
    return results._replace(
        display=display, matches=matches[:shown], within=within, paging=Paging(offset, shown, kept), partial=partial
    )


async def _no_matches(shown: str, tried: str, query: Pattern, areas: list[SearchArea], outcome: SearchOutcome) -> str:
    """Say what was searched and what was not. Nothing here depends on what denied files hold."""
    if await _cover_any_file(areas):
        miss = f"No matches for {shown}{tried}."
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
