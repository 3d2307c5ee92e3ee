"""How `read` shows one definition of a file, or the outline of them all."""

import asyncio
from collections.abc import Iterator
from typing import Any

from nearfar.errors import ToolError
from nearfar.languages.definition import Definition, Sort
from nearfar.languages.outline import Outline, guessed_outline, outline_of
from nearfar.runtime.workers import WorkerFailed, Workers
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.tools.context import Context
from nearfar.tools.declaration import Reply
from nearfar.tools.notices import fitting, with_notices
from nearfar.tools.numbering import number_lines

MAX_OTHERS_LISTED = 20
MAX_INDENT_LEVELS = 12


class _Parsers(Workers):
    """A parser runs in another process, since a few kilobytes of nonsense can make it take gigabytes."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.timeout)


async def read_definitions(context: Context, text: str, symbol: str, offset: int, limit: int) -> Reply:
    """The definitions of that name in `text`, or its outline if `symbol` is empty."""
    path, max_length = context.place.path, context.settings.max_length
    if "\r" in text and text.count("\n") <= 1:
        raise ToolError(
            f"{one_line(path)} ends its lines with CR alone, and only LF or CRLF ends a line. Read it whole."
        )
    try:
        outline = await context.resource(_Parsers).run(outline_of, path, text)
    except WorkerFailed:
        outline = await asyncio.to_thread(guessed_outline, path, text)
    if symbol:
        return await asyncio.to_thread(_show_symbol, path, text, outline, symbol, offset, limit, max_length)
    return await asyncio.to_thread(_show_outline, path, outline, offset, limit, max_length)


def _show_symbol(
    path: str, text: str, outline: Outline, symbol: str, offset: int, limit: int, max_length: int
) -> Reply:
    """The lines, from `offset` on, of the definitions that `symbol` names."""
    chosen, others = outline.look_up(symbol)
    if not chosen:
        raise _unknown_name(path, symbol, outline)
    wanted = [number for number in _line_numbers(chosen) if number >= offset]
    if not wanted:
        raise ToolError(f"offset={offset} is past the end of {_with_lines(chosen[-1])}. Leave offset out.")
    lines = text.split("\n")
    entries = fitting(_numbered(lines, wanted[:limit]), max_length)
    shown = wanted[: len(entries)]
    following = wanted[len(shown)] if len(shown) < len(wanted) else None

    notices = [_caveat(outline, chosen)]
    if len(chosen) > 1:
        notices.append(f"{len(chosen)} definitions have this name: {_listed(chosen)}.")
    if others:
        notices.append(f"Also so named, and not shown: {_listed(others)}.")
    if len(entries[0]) > max_length:
        entries[0] = entries[0][:max_length]
        notices.append(f"Line {shown[0]} is truncated; to page through it, read offset={shown[0]} without symbol.")
    if following:
        notices.append(
            f"Lines {shown[0]}-{shown[-1]} of {chosen[0].start_line}-{chosen[-1].end_line}; "
            f"continue with the same symbol and offset={following}."
        )
    data = {
        "path": path,
        "start_line": shown[0],
        "end_line": shown[-1],
        "content": "\n".join(lines[number - 1][:max_length] for number in shown),
        "next_offset": following,
        "definitions": [_record(each) for each in chosen[:limit]],
    }
    return Reply(with_notices("\n".join(entries), *notices), data)


def _show_outline(path: str, outline: Outline, offset: int, limit: int, max_length: int) -> Reply:
    """A line for each definition, starting with the one whose name is on line `offset` or after it."""
    # Names that one statement defines share an entry.
    by_extent = {(each.start, each.end): each for each in reversed(outline.definitions) if each.sort is not Sort.FIELD}
    listed = sorted(by_extent.values(), key=lambda each: (each.name_line, each.start, each.depth))
    wanted = [each for each in listed if each.name_line >= offset]
    if listed and not wanted:
        raise ToolError(f"offset={offset} is past the last definition, which is on line {listed[-1].name_line}.")
    entries = fitting(map(_entry, wanted[:limit]), max_length)
    shown, following = wanted[: len(entries)], None
    notices = [_caveat(outline, shown) if shown else _nothing_defined(path, outline)]
    if len(shown) < len(wanted):
        following = wanted[len(shown)].name_line
        if following == shown[0].name_line:
            notices.append(f"Line {following} has more definitions than fit; symbol reads any of them by name.")
            following = next((each.name_line for each in wanted if each.name_line > shown[0].name_line), None)
        if following:
            notices.append(f"{len(shown)} of {len(listed)} definitions; continue the outline with offset={following}.")
    data = {
        "path": path,
        "start_line": shown[0].start_line if shown else 1,
        "end_line": max((each.end_line for each in shown), default=0),
        "content": "\n".join(entries),
        "next_offset": following,
        "definitions": [_record(each) for each in shown],
    }
    return Reply(with_notices("\n".join(entries), *notices), data, found=bool(shown))


def _line_numbers(definitions: list[Definition]) -> Iterator[int]:
    """In order, and each once, though definitions may share a line."""
    reached = 0
    for each in definitions:
        yield from range(max(each.start_line, reached + 1), each.end_line + 1)
        reached = max(reached, each.end_line)


def _numbered(lines: list[str], numbers: list[int]) -> Iterator[str]:
    for previous, number in zip([numbers[0], *numbers], numbers, strict=False):
        yield ("\n" if number > previous + 1 else "") + number_lines([lines[number - 1]], number)


def _entry(definition: Definition) -> str:
    indent = "  " * min(definition.depth, MAX_INDENT_LEVELS)
    return f"{definition.start_line}-{definition.end_line}\t{indent}{definition.signature}"


def _record(definition: Definition) -> dict[str, Any]:
    return {field: getattr(definition, field) for field in ("name", "signature", "start_line", "end_line")}


def _with_lines(definition: Definition) -> str:
    return f"{one_line(definition.name)} (lines {definition.start_line}-{definition.end_line})"


def _listed(definitions: list[Definition]) -> str:
    more = len(definitions) - MAX_OTHERS_LISTED
    return ", ".join(map(_with_lines, definitions[:MAX_OTHERS_LISTED])) + (f" and {more} more" if more > 0 else "")


def _caveat(outline: Outline, shown: list[Definition]) -> str:
    if not outline.language:
        return "Best effort: this language has no parser here, so definitions were found by keywords and indentation."
    if any(each.is_guess for each in shown):
        return f"Best effort: {_syntax_errors(outline)}, so some line ranges were judged by indentation."
    return (
        f"Note: {_syntax_errors(outline)}, so a definition may be missing or cut short." if outline.has_errors else ""
    )


def _syntax_errors(outline: Outline) -> str:
    return f"the file has syntax errors, or constructs that the {outline.language} parser cannot follow"


def _nothing_defined(path: str, outline: Outline) -> str:
    if not outline.language:
        cause = f"The language of {one_line(path)} is not supported by a parser, and no line looks like a definition."
    elif outline.has_errors:
        cause = f"No definitions were found in {one_line(path)}: {_syntax_errors(outline)}."
    else:
        cause = f"{one_line(path)} has no {'headings' if outline.language == 'Markdown' else 'definitions'}."
    return f"{cause} Read it without symbol or outline, or use search."


def _unknown_name(path: str, symbol: str, outline: Outline) -> ToolError:
    if not outline.definitions:
        return ToolError(_nothing_defined(path, outline))
    nearest = outline.nearest(symbol)
    hint = f" Nearest: {one_line(', '.join(nearest))}." if nearest else ""
    message = f"No definition of {one_line(symbol[:200])} in {one_line(path)}.{hint} outline=true lists them all."
    return ToolError(f"{message} {_caveat(outline, [])}".rstrip(), {"nearest": nearest})
