"""How `read` shows a log's failures, and the lines of a log or a very long text that match a query."""

from typing import Any, NamedTuple

from nearfar.documents.logs.excerpts import GAP, LogView
from nearfar.documents.logs.failures import outline_log
from nearfar.documents.logs.matching import match_lines
from nearfar.documents.logs.skimming import skim
from nearfar.files.reading import open_lines
from nearfar.places.target import Target
from nearfar.replies import StyledText, numbered, with_notices
from nearfar.replies.lines import Window, reader_notices
from nearfar.replies.paging import QUERY_LENGTH
from nearfar.runtime.threads import in_thread
from nearfar.tools.declaration import Call
from nearfar.tools.frames import frames_in_root, frames_notice


class LogExcerpts(NamedTuple):
    path: str
    view: LogView
    frames: list[str]
    found: bool

    def data(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "content": self.view.text(),
            "next_offset": None,
            "excerpts": [{"path": self.path, **span} for span in self.view.excerpts()],
            "frames": self.frames,
            "notices": list(self.view.notices),
        }

    def render(self) -> StyledText:
        rows: list[StyledText] = [
            [*numbered(row.number, row.shown()[0]), (row.shown()[1], "notice")] if row else [(GAP, "notice")]
            for row in self.view.rows()
        ]
        return with_notices(rows, frames_notice(self.frames), *self.view.notices)


async def read_log(call: Call, file: Target, query: str, window: Window) -> LogExcerpts:
    """Show the failures, or with a `query` the lines that match it."""
    settings = call.settings
    room = min(settings.max_length, settings.max_reply_bytes // 3 or settings.max_length)

    def choose() -> LogView:
        with open_lines(file.absolute, file.shown, call.redact) as reader:
            call.encodings[file.name], blocks = reader.encoding, reader.unredacted_blocks()
            if query:
                view = match_lines(blocks, query, reader.redact, window.limit, min(room, QUERY_LENGTH))
            else:
                view = outline_log(skim(blocks, reader.redact), window.limit, room)
            return view._replace(notices=[*view.notices, *reader_notices(reader)])

    view = await in_thread(choose)
    if window.offset != 1 or file.lines:
        call.notes.append(f"{'query' if query else 'outline'} covers the whole file, whatever lines are named.")
    return LogExcerpts(file.name, view, await frames_in_root(call, view.text()), bool(view.lines))
