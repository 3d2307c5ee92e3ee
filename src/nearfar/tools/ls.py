"""The `ls` tool: what is directly inside a folder."""

from typing import Annotated

from nearfar.sources.listing import Entry, list_folder
from nearfar.text.printable import one_line
from nearfar.tools.context import Context
from nearfar.tools.declaration import Arg, Reply, tool
from nearfar.tools.notices import fitting, next_offset, page_notice, plural, with_notices

_MARKS = {"folder": "/", "file": "", "link": " (link)", "other": " (not a regular file)"}


@tool(policy="allow", subject="path", command="ls", positional=("path",))
async def ls(
    context: Context,
    path: Annotated[str, Arg("Folder to list.")] = "",
    include_ignored: Annotated[bool, Arg("Also ignored and hidden entries.", short="-a")] = False,
    limit: Annotated[int, Arg("Most entries.", minimum=1, maximum=10_000, short="-n")] = 200,
    offset: Annotated[int, Arg("Entries to skip.", minimum=0)] = 0,
) -> Reply:
    """List a folder's entries. Folders come first, and end with /."""
    entries, skipped = await list_folder(context.root, context.place, include_ignored)
    page = entries[offset : offset + limit]
    lines = fitting(map(_show, page), context.settings.max_length)
    notices = [page_notice("entries", offset, len(lines), len(entries))]
    if skipped:
        left_out = plural(skipped, "ignored or hidden entry", "ignored or hidden entries")
        notices.append(f"{left_out} not shown; set include_ignored=true to list all.")
    elif not entries:
        notices.append(f"The folder {context.place.shown} is empty, or the permission rules bar all that it holds.")
    data = {
        "entries": [entry._asdict() for entry in page[: len(lines)]],
        "total": len(entries),
        "next_offset": next_offset(offset, len(lines), len(entries)),
    }
    return Reply(with_notices("\n".join(lines), *notices), data, found=bool(lines))


def _show(entry: Entry) -> str:
    return one_line(entry.path) + _MARKS[entry.type]
