"""The `find_code` tool: the files that best answer a question or define a name, each with its best lines."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.places.target import Target
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Arg, Call, tool
from nearfar.tools.replies import (
    SKIPPED_BY_DEFAULT,
    StyledText,
    count_fitting,
    join_lines,
    numbered,
    plural,
    problem_notice,
    with_notices,
)

if TYPE_CHECKING:
    from nearfar.code.find.finder import CodeMatches
    from nearfar.code.find.snippets import Snippet

MAX_QUERY_CHARS = 100_000
MAX_QUOTED_CHARS = 200


class RankedFiles(NamedTuple):
    query: str
    findings: "CodeMatches"
    shown: int
    """How many of the findings' snippets fit in the reply."""

    @property
    def found(self) -> bool:
        return bool(self.shown)

    def data(self) -> dict[str, Any]:
        results = [
            snippet._asdict() | {"definitions": [each._asdict() for each in snippet.definitions]}
            for snippet in self.findings.snippets[: self.shown]
        ]
        return {"results": results, "total": self.findings.matching_files}

    def render(self) -> StyledText:
        notice = " ".join(self._notices()) if self.shown else self._nothing_found()
        notices = notice, self._shortlist_notice(), problem_notice(self.findings.problems)
        return with_notices(_show(self.findings.snippets[: self.shown]), *notices)

    def _shortlist_notice(self) -> str:
        if not (shortlist := self.findings.shortlist):
            return ""
        words = one_line(", ".join(shortlist.words)[:MAX_QUOTED_CHARS])
        return (
            f"{self.findings.searched_files:,} files are too many to index, so only {len(shortlist.paths)} were "
            f"ranked, chosen by their paths{f' and by: {words}' if words else ''}. "
            + ("" if shortlist.is_complete else "The scan stopped at its limit of time or hits, before the last file. ")
            + "The right file may be missing; a narrower path is ranked in full."
        )

    def _notices(self) -> Iterator[str]:
        findings = self.findings
        if name := findings.undefined_name:
            yield f"No definition of {name[:MAX_QUOTED_CHARS]} was recognised; these files use it or its words."
        if findings.absent_words:
            yield f"In no file: {', '.join(findings.absent_words)[:MAX_QUOTED_CHARS]}."
        if findings.words_used:
            yield f"Only the first {findings.words_used:,} distinct words of the query were used."
        best = f"The best {self.shown} of {findings.matching_files} matching files"
        if self.shown < len(findings.snippets):
            yield f"{best}; no more fit in one reply."
        elif self.shown < findings.matching_files:
            yield f"{best}; for others, change limit or path."
        if findings.large_files:
            yield f"Not searched: {plural(findings.large_files, 'file')} over 1 MB."

    def _nothing_found(self) -> str:
        skipped = f"{SKIPPED_BY_DEFAULT}, binaries, translations (.po) and files over 1 MB"
        if not (searched := self.findings.searched_files):
            return f"Nothing was searched: there is no text file here, once {skipped} are skipped. Try search."
        return (
            f'No matches for "{one_line(self.query[:MAX_QUOTED_CHARS])}" in {plural(searched, "file")}. '
            f"Skipped: {skipped}. Try other words, name a skipped folder as path, or use search with include_ignored."
        )


def _timeout_message(_: Mapping[str, Any], seconds: float) -> str:
    return (
        f"Timeout: find_code did not finish indexing in {seconds:g} s. "
        "What it indexed is kept, so call it again to go on, or narrow the path to a folder."
    )


@tool(policy="allow", command="find", positional=("query", "path"), timeout_message=_timeout_message)
async def find_code(
    call: Call,
    *,
    query: Annotated[
        str,
        Arg(
            "A question, a name, or a whole bug report or trace.",
            max_chars=MAX_QUERY_CHARS,
        ),
    ],
    path: Annotated[Sequence[Target], Arg("Folder.")] = (),
    limit: Annotated[int, Arg("Most files.", minimum=1, maximum=100, short="-n")] = 10,
) -> RankedFiles:
    """Find where something is implemented: the best files and their best lines. For an exact text, use search."""
    if not any(map(str.isalnum, query)):
        raise ToolError("The query has no words. Describe the code or give a name; to match punctuation, use search.")
    from nearfar.code.find.finder import FindRequest

    request = FindRequest(query, limit, call.settings.timeout, call.redact, call.progress, call.encodings)
    findings = await call.services.finder.find(path, request)
    return RankedFiles(query, findings, count_fitting(_show(findings.snippets), call.settings))


def _show(snippets: Sequence["Snippet"]) -> Iterator[StyledText]:
    for place, snippet in enumerate(snippets):
        title = f"{one_line(snippet.path)}:{snippet.start_line}-{snippet.end_line}"
        lines = (numbered(*line) for line in enumerate(snippet.text.split("\n"), snippet.start_line))
        reasons = f" ({'; '.join(snippet.reasons)})" if snippet.reasons else ""
        heading: list[StyledText] = [[("\n" if place else "", ""), (title, "path"), (reasons, "notice")]]
        if snippet.definitions:
            heading.append([(one_line(snippet.definitions_line), "context")])
        yield join_lines([*heading, *lines])
