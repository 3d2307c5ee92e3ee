"""The `find_code` tool: the files that best answer a question or define a name, each with its best lines."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from nearfar.errors import ToolError
from nearfar.text.printable import one_line
from nearfar.tools.context import Context
from nearfar.tools.declaration import Arg, Reply, tool
from nearfar.tools.notices import SKIPPED_BY_DEFAULT, fitting, plural, problem_notice, with_notices
from nearfar.tools.numbering import number_lines

if TYPE_CHECKING:
    from nearfar.find.finder import Findings
    from nearfar.find.passages import Passage

MAX_QUERY_CHARS = 4_000
MAX_QUOTED_CHARS = 200


def _timeout_message(_: Mapping[str, Any], seconds: float) -> str:
    return (
        f"Timeout: find_code did not finish indexing in {seconds:g} s. "
        "What it indexed is kept, so call it again to go on, or narrow the path to a folder."
    )


@tool(policy="allow", subject="path", command="find", positional=("query", "path"), timeout_message=_timeout_message)
async def find_code(
    context: Context,
    query: Annotated[str, Arg('Plain words or a name: "how are redirects handled", "Session".')],
    path: Annotated[str, Arg("Folder to look in.")] = "",
    limit: Annotated[int, Arg("Most files.", minimum=1, maximum=100, short="-n")] = 10,
) -> Reply:
    """Find where something is implemented or defined. Ranks files by relevance, and shows the best lines of each.

    For every occurrence of an exact text, use search.
    """
    if not any(map(str.isalnum, query)):
        raise ToolError("The query has no words. Describe the code or give a name; to match punctuation, use search.")
    if len(query) > MAX_QUERY_CHARS:
        raise ToolError(
            f"The query has {len(query):,} characters, and the most is {MAX_QUERY_CHARS:,}. Use a few words."
        )
    from nearfar.find.finder import Finder, Request

    request = Request(query, limit, context.redact, context.progress)
    findings = await context.resource(Finder).find(context.root, context.place, request)
    entries = fitting(map(_entry, findings.passages), context.settings.max_length)
    data = {
        "results": [passage._asdict() for passage in findings.passages[: len(entries)]],
        "total": findings.matching_files,
    }
    notices = _notices(findings, len(entries)) if entries else [_nothing_found(query, findings)]
    text = with_notices("\n".join(entries).rstrip("\n"), " ".join(notices), problem_notice(findings.problems))
    return Reply(text, data, found=bool(entries))


def _entry(passage: "Passage") -> str:
    lines = number_lines(passage.text.split("\n"), passage.start_line)
    return f"{one_line(passage.path)}:{passage.start_line}-{passage.end_line}\n{lines}\n"


def _notices(findings: "Findings", shown: int) -> list[str]:
    notices = []
    if findings.is_undefined:
        name = ".".join(findings.query.names[0])[:MAX_QUOTED_CHARS]
        notices.append(f"No definition of {name} was recognised; these files use it or its words.")
    if findings.absent_words:
        notices.append(f"In no file: {', '.join(findings.absent_words)[:MAX_QUOTED_CHARS]}.")
    if findings.query.is_cut:
        notices.append(f"Only the first {len(findings.query.words)} words of the query were used.")
    if shown < len(findings.passages):
        notices.append(f"The best {shown} of {findings.matching_files} matching files; no more fit in one reply.")
    elif shown < findings.matching_files:
        notices.append(
            f"The best {shown} of {findings.matching_files} matching files; for others, change limit or path."
        )
    if findings.large_files:
        notices.append(f"Not searched: {plural(findings.large_files, 'file')} over 1 MB.")
    return notices


def _nothing_found(query: str, findings: "Findings") -> str:
    skipped = f"{SKIPPED_BY_DEFAULT}, binaries, translations (.po) and files over 1 MB"
    if not findings.searched_files:
        return f"Nothing was searched: there is no text file here, once {skipped} are skipped. Try search."
    return (
        f'No matches for "{one_line(query[:MAX_QUOTED_CHARS])}" in {plural(findings.searched_files, "file")}. '
        f"Skipped: {skipped}. Try other words, name a skipped folder as path, or use search with include_ignored."
    )
