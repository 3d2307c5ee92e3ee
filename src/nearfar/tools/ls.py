"""The `ls` tool: what is directly inside a folder."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from nearfar.sources.listing import FolderEntry, list_folder
from nearfar.sources.target import Target
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Arg, Call, tool
from nearfar.tools.replies import Paging, StyledText, count_fitting, plural, with_notices

_MARKS = {"folder": "/", "file": "", "link": " (link)", "other": " (not a regular file)"}


class Listing(NamedTuple):
    entries: list[FolderEntry]
    paging: Paging
    folder: str
    skipped: int
    """How many more entries the ignore rules leave out."""

    @property
    def found(self) -> bool:
        return bool(self.entries)

    def data(self) -> dict[str, Any]:
        entries = [entry._asdict() for entry in self.entries]
        return {"entries": entries, "total": self.paging.total, "next_offset": self.paging.next_offset}

    def render(self) -> StyledText:
        notices = [self.paging.notice("entries")]
        if self.skipped:
            left_out = plural(self.skipped, "ignored or hidden entry", "ignored or hidden entries")
            notices.append(f"{left_out} not shown; set include_ignored=true to list all.")
        elif not self.paging.total:
            notices.append(f"The folder {self.folder} is empty, or the permission rules bar all that it holds.")
        return with_notices(map(_show, self.entries), *notices)


@tool(policy="allow", command="ls", positional=("path",))
async def ls(
    call: Call,
    *,
    path: Annotated[Sequence[Target], Arg("Folder to list.")] = (),
    include_ignored: Annotated[bool, Arg("Also ignored and hidden entries.", short="-a")] = False,
    limit: Annotated[int, Arg("Most entries.", minimum=1, maximum=10_000, short="-n")] = 200,
    offset: Annotated[int, Arg("Entries to skip.", minimum=0)] = 0,
) -> Listing:
    """List a folder's entries. Folders come first, and end with /."""
    listed = [await list_folder(folder, include_ignored) for folder in path]
    entries, skipped = [entry for own, _ in listed for entry in own], sum(count for _, count in listed)
    page = entries[offset : offset + limit]
    shown = count_fitting(map(_show, page), call.settings)
    return Listing(
        page[:shown], Paging(offset, shown, len(entries)), ", ".join(folder.shown for folder in path), skipped
    )


def _show(entry: FolderEntry) -> StyledText:
    return [(one_line(entry.path) + _MARKS[entry.type], "folder" if entry.type == "folder" else "")]
