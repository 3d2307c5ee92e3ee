"""The `find_code` tool: the files that best answer a question or define a name, each with its best lines."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import SKIPPED_BY_DEFAULT, StyledText, join_lines, numbered, problem_notice, with_notices
from nearfar.replies.paging import count_fitting
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool

if TYPE_CHECKING:
    from nearfar.code.find.finder import CodeMatches
    from nearfar.code.find.snippets import Snippet

MAX_QUERY_CHARS = 100_000
MAX_QUOTED_CHARS = 200
_NOTICE_CHARS = 500


class RankedFiles(NamedTuple):
    query: str
    matches: "CodeMatches"
    shown: int
    """How many of the snippets fit in the reply."""

    @property
    def found(self) -> bool:
        return bool(self.shown)

    @property
    def sources(self) -> list[str]:
        return [
            *(each.path for each in self.matches.snippets[: self.shown]),
            *(each.path for each in self.matches.problems),
        ]

    def data(self) -> dict[str, Any]:
        best = self.matches.snippets[: self.shown]
        results = [
            {
                "path": each.path,
                "start_line": each.start_line,
                "end_line": each.end_line,
                "text": each.text,
                "reasons": each.reasons,
                "definitions": [definition._asdict() for definition in each.definitions],
            }
            for each in (*best, *(more for snippet in best for more in snippet.more))
        ]
        return {"results": results, "total": self.matches.matching_files}

    def render(self) -> StyledText:
        notice = " ".join(self._notices()) if self.shown else self._nothing_found()
        notices = notice, self._shortlist_notice(), problem_notice(self.matches.problems)
        return with_notices(_show(self.matches.snippets[: self.shown]), *notices)

    def _shortlist_notice(self) -> str:
        if not (shortlist := self.matches.shortlist):
            return ""
        words = one_line(", ".join(shortlist.words)[:MAX_QUOTED_CHARS])
        return (
            f"{self.matches.searched_files:,} files are too many to index, so only {len(shortlist.paths)} were "
            f"ranked, chosen by their paths{f' and by: {words}' if words else ''}. "
            + ("" if shortlist.is_complete else "The scan stopped at its limit of time or hits, before the last file. ")
            + "The right file may be missing; a narrower path is ranked in full."
        )

    def _notices(self) -> Iterator[str]:
        matches = self.matches
        if name := matches.undefined_name:
            yield f"No definition of {name[:MAX_QUOTED_CHARS]} was recognised; these files use it or its words."
        if matches.absent_words:
            yield f"In no file: {', '.join(matches.absent_words)[:MAX_QUOTED_CHARS]}."
        if matches.words_used:
            yield f"Only the first {matches.words_used:,} distinct words of the query were used."
        best = f"The best {self.shown} of {matches.matching_files} matching files"
        if self.shown < len(matches.snippets):
            yield f"{best}; no more fit in one reply."
        elif self.shown < matches.matching_files:
            yield f"{best}; for others, change limit or path."
        if matches.large_files:
            yield f"Not searched: {plural(matches.large_files, 'file')} over 1 MB."

    def _nothing_found(self) -> str:
        skipped = f"{SKIPPED_BY_DEFAULT}, binaries, translations (.po) and files over 1 MB"
        if not (searched := self.matches.searched_files):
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


@tool(
    policy="allow",
    command="find",
    positional=("query", "path"),
    timeout_message=_timeout_message,
    needs=Needs(ranks_files=True),
)
async def find_code(
    call: Call,
    *,
    query: Annotated[
        str,
        Arg(
            "A question, a name, or a whole bug report or trace.",
            max_chars=MAX_QUERY_CHARS,
            aliases="pattern prompt question",
        ),
    ],
    path: Annotated[Sequence[Target], Arg("Folder.")] = (),
    limit: Annotated[int, Arg("Most files.", minimum=1, maximum=100, short="-n", aliases=LIMIT_ALIASES)] = 10,
) -> RankedFiles:
    """Find where something is implemented: the best files and their best lines. For an exact text, use search."""
    if not any(map(str.isalnum, query)):
        raise ToolError("The query has no words. Describe the code or give a name; to match punctuation, use search.")
    from nearfar.code.find.commits import commit_index
    from nearfar.code.find.finder import FindRequest

    services, settings = call.services, call.settings
    commits = partial(commit_index, gate=call.gate, redact=call.redact, cache=services.cache, store=services.store)
    room = settings.max_length - _NOTICE_CHARS
    request = FindRequest(query, limit, settings.timeout, call.redact, call.progress, call.encodings, room, commits)
    matches = await services.finder.find(path, request)
    return RankedFiles(query, matches, count_fitting(_show(matches.snippets), call.settings))


def _show(snippets: Sequence["Snippet"]) -> Iterator[StyledText]:
    for position, snippet in enumerate(snippets):
        title = f"{one_line(snippet.path)}:{snippet.start_line}-{snippet.end_line}"
        lines = _numbered(snippet)
        for before, more in pairwise([snippet, *snippet.more]):
            is_named = more.definitions[:1] != before.definitions[:1]
            where = "".join(f" in {one_line(name)}:{line}" for name, line in more.definitions if is_named)
            lines += [[(f"…{where}", "context")], *_numbered(more)]
        reasons = f" ({'; '.join(snippet.reasons)})" if snippet.reasons else ""
        heading: list[StyledText] = [[("\n" if position else "", ""), (title, "path"), (reasons, "notice")]]
        if snippet.definitions:
            heading.append([(one_line(snippet.definitions_line), "context")])
        yield join_lines([*heading, *lines])


def _numbered(snippet: "Snippet") -> list[StyledText]:
    return [numbered(*line) for line in enumerate(snippet.text.split("\n"), snippet.start_line)]
