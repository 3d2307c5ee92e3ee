"""The `read` tool: a page of a file's lines, one definition, or its outline."""

import asyncio
import math
from typing import Annotated

from nearfar.errors import ToolError
from nearfar.sources.reading import MAX_LINE_CHARS, LineReader, open_lines
from nearfar.text.printable import printable
from nearfar.tools.context import Context
from nearfar.tools.declaration import Arg, Reply, tool
from nearfar.tools.notices import plural, with_notices
from nearfar.tools.numbering import number_lines

MAX_COUNTED_BYTES = 20_000_000
"""The lines of a larger file are not counted, since that would mean reading it all."""
MAX_PARSED_BYTES = 10_000_000


@tool(policy="allow", subject="path", command="read", positional=("path",))
async def read(
    context: Context,
    path: Annotated[str, Arg("File to read.")],
    offset: Annotated[int, Arg("First line, from 1.", minimum=0)] = 1,
    limit: Annotated[int, Arg("Most lines.", minimum=1, short="-n")] = 500,
    symbol: Annotated[str, Arg("Only this definition, such as Class.method.")] = "",
    outline: Annotated[bool, Arg("List definitions or headings, with their lines.")] = False,
    column: Annotated[int, Arg("Where to resume a line too long for one reply.", minimum=0)] = 0,
) -> Reply:
    """Read a text file as numbered lines. For code, symbol and outline cost less than reading it all."""
    place, offset = context.place, max(offset, 1)
    if place.absolute.is_dir():
        raise ToolError(f"{place.shown} is a folder, not a file. Use ls to list it.")
    if symbol and outline:
        raise ToolError("Give symbol or outline, not both.")

    if symbol or outline:
        from nearfar.tools.read_symbols import read_definitions

        return await read_definitions(context, await asyncio.to_thread(_whole_text, context), symbol, offset, limit)

    def read_page() -> Reply:
        with open_lines(place.absolute, place.shown, context.settings.timeout) as reader:
            return _page(context, reader, offset, limit, max(column, 1))

    return await asyncio.to_thread(read_page)


def _whole_text(context: Context) -> str:
    place = context.place
    with open_lines(place.absolute, place.shown, context.settings.timeout) as reader:
        if reader.size > MAX_PARSED_BYTES:
            raise ToolError(
                f"{place.shown} has {reader.size:,} bytes, and symbol and outline stop at {MAX_PARSED_BYTES:,}. "
                "Use search to find the line, then read from that offset."
            )
        return context.redact("".join(f"{line}\n" for line in iter(reader.next_line, None)))


def _page(context: Context, reader: LineReader, offset: int, limit: int, column: int) -> Reply:
    reader.skip_to(offset)
    lines, cut_notice = _lines_that_fit(context, reader, limit, column)
    end = offset + len(lines) - 1
    has_more = reader.lines_read > end or reader.next_line() is not None
    if counted := not has_more or reader.size <= MAX_COUNTED_BYTES:
        reader.skip_to(math.inf)
    if not lines and offset > 1:
        has = plural(reader.lines_read, "line")
        raise ToolError(f"offset={offset} is past the end of {context.place.shown}, which has {has}.")
    notice = f"Lines {offset}-{end} of " + (str(reader.lines_read) if counted else f"a file of {reader.size:,} bytes")
    if has_more:
        notice += f"; continue with offset={end + 1}."
    elif offset > 1:
        notice += "."
    else:
        notice = "" if lines else f"{context.place.shown} is empty."
    data = {
        "path": context.place.path,
        "start_line": offset,
        "end_line": end,
        "content": "\n".join(lines),
        "total_lines": reader.lines_read if counted else None,
        "next_offset": end + 1 if has_more else None,
    }
    return Reply(with_notices(number_lines(lines, offset), cut_notice, notice), data)


def _lines_that_fit(context: Context, reader: LineReader, limit: int, column: int) -> tuple[list[str], str]:
    """Whole lines only, unless the first alone is too long. That one comes with a notice."""
    lines: list[str] = []
    room = context.settings.max_length
    while len(lines) < limit and (line := reader.next_line()) is not None:
        width = len(printable(line[: context.settings.max_length + 1]))
        if not lines and (column > 1 or width > room):
            return _part_of_line(context.redact(line), reader.lines_read, column, room, len(line) >= MAX_LINE_CHARS)
        room -= len(f"{reader.lines_read}\t\n") + width
        if lines and room < 0:
            break
        lines.append(line)
    return lines, ""


def _part_of_line(line: str, number: int, column: int, room: int, is_longer: bool) -> tuple[list[str], str]:
    length = f"over {len(line):,} characters, the most that are read" if is_longer else f"{len(line):,} characters"
    if column > len(line):
        raise ToolError(f"column={column} is past the end of line {number}, which has {length}.")
    end = min(len(line), column - 1 + room)
    while end > column and len(printable(line[column - 1 : end])) > room:
        end = (column + end) // 2
    rest = f"; for the rest use offset={number} and column={end + 1}." if end < len(line) else "."
    return [line[column - 1 : end]], f"Line {number} is truncated to columns {column}-{end} of {length}{rest}"
