"""The `read` tool: a page of a file's lines, one definition, or its outline."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.files.reading import HTML_SUFFIXES, MAX_LINE_CHARS, LineReader, is_document, is_image, open_lines
from nearfar.languages.registry import has_keys
from nearfar.places.target import Target
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Arg, Call, tool
from nearfar.tools.replies import Reply, Room, StyledText, fitting_start, numbered, plural, with_notices

MAX_COUNTED_BYTES = 20_000_000
"""The lines of a larger file are not counted, since that would mean reading it all."""
WINDOW_LINES = 20
"""Shown before and after a line that is named, and lies in no definition."""


class FileLines(NamedTuple):
    path: str
    start_line: int
    lines: list[str]
    has_more: bool
    total_lines: int | None
    """None for a file too large to count."""
    size_bytes: int
    cut_notice: str
    found: bool = True

    @property
    def end_line(self) -> int:
        return self.start_line + len(self.lines) - 1

    def data(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "start_line": self.start_line,
            "end_line": self.end_line,
            "content": "\n".join(self.lines),
            "total_lines": self.total_lines,
            "next_offset": self.end_line + 1 if self.has_more else None,
        }

    def render(self) -> StyledText:
        place = (
            f"Lines {self.start_line}-{self.end_line} of {self.total_lines or f'a file of {self.size_bytes:,} bytes'}"
        )
        if self.has_more:
            notice = f"{place}; continue with offset={self.end_line + 1}."
        elif self.start_line > 1:
            notice = f"{place}."
        else:
            notice = "" if self.lines else f"{one_line(self.path)} is empty."
        lines = (numbered(*line) for line in enumerate(self.lines, self.start_line))
        return with_notices(lines, self.cut_notice, notice)


class SeveralFiles(NamedTuple):
    replies: dict[str, Reply]
    """By path."""

    @property
    def found(self) -> bool:
        return any(reply.found for reply in self.replies.values())

    def data(self) -> dict[str, Any]:
        return {"files": [reply.data() for reply in self.replies.values()]}

    def render(self) -> StyledText:
        text: StyledText = []
        for path, reply in self.replies.items():
            text += [("\n\n" if text else "", ""), (path, "path"), ("\n", ""), *reply.render()]
        return text


@tool(policy="allow", command="read", positional=("path",))
async def read(
    call: Call,
    *,
    path: Annotated[Sequence[Target], Arg("FILE:120 gives the definition there, FILE#page=3 a page.")] = (),
    offset: Annotated[int, Arg("First line, from 1.", minimum=0)] = 1,
    limit: Annotated[int, Arg("Most lines.", minimum=1, short="-n")] = 500,
    symbol: Annotated[str, Arg("Only this definition or key: Class.method, a.b[3]. Needs no path.")] = "",
    outline: Annotated[bool, Arg("A file's or folder's definitions, headings or keys.")] = False,
    column: Annotated[int, Arg("Where to resume a long line.", minimum=0)] = 0,
    query: Annotated[str, Arg("Only the passages of a document that match.", short="-q")] = "",
    raw: Annotated[bool, Arg("A notebook's or feed's source, unconverted.")] = False,
) -> Reply:
    """Read an image, or text, PDF, Office or notebook as numbered lines. For code, prefer symbol or outline."""
    is_one_file = len(path) == 1 and not path[0].absolute.is_dir()
    if symbol and outline and not (is_one_file and has_keys(path[0].relative)):
        raise ToolError("Give symbol or outline, not both.")
    if "path" not in call.given and not (symbol or outline):
        raise ToolError("Missing argument path, a string. Without one, give symbol.")
    offset, column = max(offset, 1), max(column, 1)
    query = query.strip()
    if query and (outline or raw or any(each.absolute.is_dir() for each in path)):
        raise ToolError("query needs a file as path, without outline or raw. For a folder, use search or find_code.")

    async def read_file(call: Call, file: Target, symbol: str) -> Reply:
        if outline and file.absolute.is_dir():
            from nearfar.tools.folder_outline import outline_folder

            return await outline_folder(call, file, offset, limit, len(path))
        if query or (not raw and _is_converted(file, bool(symbol or outline))):
            from nearfar.tools.documents import DocumentRequest, read_document

            return await read_document(call, file, DocumentRequest(offset, limit, column, symbol, outline, query))
        return await _read_file(call, file, offset, limit, symbol, outline, column)

    if symbol and not is_one_file:
        from nearfar.tools.definitions import Page, find_and_read

        return await find_and_read(call, path, symbol, Page(offset, limit, column))
    if len(path) == 1:
        return await read_file(call, path[0], symbol)
    whole, share = call.settings, len(path)
    length, size_bytes = math.ceil(whole.max_length / share), math.ceil(whole.max_reply_bytes / share)
    own = replace(whole, max_length=length, max_reply_bytes=size_bytes)
    replies = {}
    for count, file in enumerate(path, 1):  # An image may use its share of the room, and what those before it left.
        settings = replace(own, max_image_bytes=math.ceil(whole.max_image_bytes * count / share))
        part = "" if not file.lines else f"#{file.lines.fragment}" if file.lines.fragment else f":{file.lines.first}"
        replies[file.shown + part] = await read_file(call._replace(settings=settings), file, "")
    return SeveralFiles(replies)


def _is_converted(file: Target, is_structure_asked_for: bool) -> bool:
    """`search` prints the lines of a page's or a feed's source, so a path with a line means that source."""
    is_html = (name := file.relative.lower()).endswith(HTML_SUFFIXES)
    has_source = is_html or name.endswith((".atom", ".rss"))
    if not file.absolute.is_file() or (has_source and file.lines and not file.lines.fragment):
        return False
    return (
        is_document(file.absolute)
        or is_image(file.absolute)
        or (is_html and bool(is_structure_asked_for or file.lines))
    )


async def _read_file(
    call: Call, file: Target, offset: int, limit: int, symbol: str, outline: bool, column: int
) -> Reply:
    if file.absolute.is_dir():
        raise ToolError(f"{file.shown} is a folder, not a file. Use ls to list it, or set outline=true.")
    if symbol or outline:
        from nearfar.tools.definitions import Page, read_outline, read_symbol

        return await (read_outline if outline else read_symbol)(call, file, symbol, Page(offset, limit, column))
    if file.lines and file.lines.last is not None:
        offset = max(offset, file.lines.first)
        if (named := file.lines.last - offset + 1) > 0:
            limit = min(named, limit) if "limit" in call.given else named
    elif file.lines and offset == 1 and "limit" in call.given:
        offset = max(file.lines.first, 1)
    elif file.lines and offset == 1:
        from nearfar.tools.definitions import read_around

        if definition := await read_around(call, file, file.lines.first):
            return definition
        offset, limit = max(1, file.lines.first - WINDOW_LINES), 2 * WINDOW_LINES + 1
    return await in_thread(_read_page, call, file, offset, limit, column)


def _read_page(call: Call, file: Target, offset: int, limit: int, column: int) -> FileLines:
    with open_lines(file.absolute, file.shown, call.redact) as reader:
        call.encodings[file.name] = reader.encoding
        reader.skip_to(offset)
        lines, cut_notice = _lines_that_fit(call, reader, limit, column)
        has_more = reader.lines_read >= offset + len(lines) or reader.next_line() is not None
        if is_counted := not has_more or reader.size <= MAX_COUNTED_BYTES:
            reader.skip_to(math.inf)
    if not lines and offset > 1:
        start = f"Line {file.lines.first}" if file.lines and file.lines.first >= offset else f"offset={offset}"
        raise ToolError(f"{start} is past the end of {file.shown}, which has {plural(reader.lines_read, 'line')}.")
    total = reader.lines_read if is_counted else None
    return FileLines(file.name, offset, lines, has_more, total, reader.size, cut_notice)


def _lines_that_fit(call: Call, reader: LineReader, limit: int, column: int) -> tuple[list[str], str]:
    """Whole lines only, unless the first alone is too long. That one comes with a notice."""
    lines: list[str] = []
    room = Room(call.settings)
    while len(lines) < limit and (line := reader.next_line()) is not None:
        fits = room.take(f"{reader.lines_read}\t{line[: call.settings.max_length + 1]}")
        if not lines and (column > 1 or (not fits and fitting_start(line, call.settings) != line)):
            return _part_of_line(call, line, reader.lines_read, column, len(line) >= MAX_LINE_CHARS)
        if lines and not fits:
            break
        lines.append(line)
    return lines, ""


def _part_of_line(call: Call, line: str, number: int, column: int, is_longer: bool) -> tuple[list[str], str]:
    length = f"over {len(line):,} characters, the most that are read" if is_longer else f"{len(line):,} characters"
    if column > len(line):
        raise ToolError(f"column={column} is past the end of line {number}, which has {length}.")
    end = column - 1 + len(fitting_start(line[column - 1 :], call.settings))
    rest = f"; for the rest use offset={number} and column={end + 1}." if end < len(line) else "."
    return [line[column - 1 : end]], f"Line {number} is truncated to columns {column}-{end} of {length}{rest}"
