"""Paging through the numbered lines of a file or a converted document."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.files.paths import LineRange
from nearfar.files.reading import MAX_LINE_CHARS, LineReader
from nearfar.replies import StyledText, numbered, plain
from nearfar.replies.paging import Room, fitting_start, page_notice
from nearfar.settings import Settings
from nearfar.text.terminal import CLEANED_NOTICE
from nearfar.text.wording import plural

WINDOW_LINES = 20
"""The number of lines shown before and after a line that is named."""


class Window(NamedTuple):
    """The line and column, both from 1, at which a reply starts, and the most lines or entries that it has.

    An offset of -3 is the third line from the end.
    """

    offset: int
    limit: int
    column: int = 1

    def on(self, lines: LineRange | None, *, has_limit: bool) -> "Window":
        """Move the window to the lines that a path names. `has_limit` is whether the caller gave a limit."""
        if not lines or lines.fragment:
            return self
        if self.offset < 0:
            raise ToolError("A negative offset counts from the file's end, so give the path without lines.")
        if lines.last is not None:
            offset = max(self.offset, lines.first)
            if (named := lines.last - offset + 1) <= 0:
                return self._replace(offset=offset)
            return self._replace(offset=offset, limit=min(named, self.limit) if has_limit else named)
        if self.offset > 1:
            return self
        if has_limit:
            return self._replace(offset=max(lines.first, 1))
        return self._replace(offset=max(1, lines.first - WINDOW_LINES), limit=2 * WINDOW_LINES + 1)


class Line(NamedTuple):
    number: int
    text: str
    folded: int = 0
    """The number of lines that the text stands for, if it is a note about folded lines. Otherwise 0."""

    def show(self) -> StyledText:
        return [(self.text, "notice")] if self.folded else numbered(self.number, self.text)


class LinePage(NamedTuple):
    lines: list[Line]
    has_more: bool
    cut_notice: str
    total_lines: int | None = None
    """The number of lines in the file, or None for a file too large to count."""
    size_bytes: int = 0

    @property
    def start_line(self) -> int:
        return self.lines[0].number if self.lines else 1

    @property
    def end_line(self) -> int:
        return self.lines[-1].number + max(0, self.lines[-1].folded - 1) if self.lines else 0

    @property
    def next_offset(self) -> int | None:
        return self.end_line + 1 if self.has_more else None

    def data(self) -> dict[str, Any]:
        return {
            "start_line": self.start_line,
            "end_line": self.end_line,
            "content": "\n".join(line.text for line in self.lines),
            "total_lines": self.total_lines,
            "next_offset": self.next_offset,
        }

    def notices(self) -> list[str]:
        whole = self.total_lines or f"a file of {self.size_bytes:,} bytes"
        shown = page_notice(f"Lines {self.start_line}-{self.end_line} of {whole}", self.next_offset)
        is_all = (self.start_line, self.end_line) == (1, self.total_lines)
        return list(filter(None, [self.cut_notice, "" if is_all else shown]))


def page_of_lines(lines: Iterator[Line], window: Window, settings: Settings) -> LinePage:
    """Fill a reply from lines that start at the window's offset. Only a first line that is too long is cut."""
    shown, room = list[Line](), Room(settings)
    for line in lines:
        fits = room.take(plain(line._replace(text=line.text[: settings.max_length + 1]).show()))
        if not shown and (window.column > 1 or (not fits and fitting_start(line.text, settings) != line.text)):
            part, notice = _part_of(line, window.column, settings)
            return LinePage([part], next(lines, None) is not None, notice)
        if shown and (not fits or len(shown) == window.limit):
            return LinePage(shown, True, "")
        shown.append(line)
    return LinePage(shown, False, "")


def reader_notices(reader: LineReader) -> list[str]:
    damaged = ["The text stops early: the rest of the gzipped file is missing or damaged."]
    return [CLEANED_NOTICE] * reader.has_cleaned + damaged * reader.is_damaged


def past_the_end(window: Window, lines: LineRange | None, shown: str, total_lines: int) -> ToolError:
    start = f"Line {lines.first}" if lines and lines.first >= window.offset else f"offset={window.offset}"
    return ToolError(f"{start} is past the end of {shown}, which has {plural(total_lines, 'line')}.")


def _part_of(line: Line, column: int, settings: Settings) -> tuple[Line, str]:
    number, text, _ = line
    length = f"{len(text):,} characters"
    length = f"over {length}, the most that are read" if len(text) == MAX_LINE_CHARS else length
    if column > len(text):
        raise ToolError(f"column={column} is past the end of line {number}, which has {length}.")
    end = column - 1 + len(fitting_start(text[column - 1 :], settings))
    shown = f"Line {number} is truncated to columns {column}-{end} of {length}"
    notice = page_notice(shown, number if end < len(text) else None, "for the rest use", column=end + 1)
    return Line(number, text[column - 1 : end]), notice
