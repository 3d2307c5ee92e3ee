"""The `history` tool: the commits behind a path or a text, or what a revision changed."""

from collections.abc import Sequence
from typing import Annotated

from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import Reply
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool


@tool(
    policy="allow", command="history", positional=("path",), needs=Needs(lines=True, missing_files=True, history=True)
)
async def history(
    call: Call,
    *,
    path: Annotated[Sequence[Target], Arg("File, folder or FILE:10-20.")] = (),
    symbol: Annotated[str, Arg("Only this definition.")] = "",
    pattern: Annotated[str, Arg("Commits that added or removed this text.", short="-S", aliases="query")] = "",
    message: Annotated[str, Arg("Commits with this text in their message or author.", aliases="grep author")] = "",
    revision: Annotated[
        str, Arg("Diff a commit, main...HEAD or uncommitted.", short="-r", aliases="rev ref commit range")
    ] = "",
    outline: Annotated[
        bool, Arg("The definitions changed and their callers: in revision, or path's last commit.")
    ] = False,
    blame: Annotated[bool, Arg("Each line's last commit.")] = False,
    limit: Annotated[int, Arg("Most commits.", minimum=1, maximum=1_000, short="-n", aliases=LIMIT_ALIASES)] = 10,
    offset: Annotated[int, Arg("Where to continue.", minimum=0)] = 0,
) -> Reply:
    """Git commits, newest first, each with its first release, message and relevant diff."""
    from nearfar.tools.history.diffs import HistoryRequest
    from nearfar.tools.history.subject import show_history

    return await show_history(
        call, path, HistoryRequest(symbol, pattern, revision.strip(), limit, offset, message.strip(), outline, blame)
    )
