"""How `read` shows one definition of a file, or the outline of them all."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.languages.definition import Definition, DefinitionKind, name_parts
from nearfar.languages.kinds import FileKind
from nearfar.languages.outline import Outline, symbol_parts
from nearfar.runtime.threads import in_thread
from nearfar.search.areas import areas_of
from nearfar.search.order import likely_definers
from nearfar.search.patterns import Pattern
from nearfar.search.searching import search_areas
from nearfar.settings import Settings
from nearfar.sources.reading import open_lines
from nearfar.sources.target import Target
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.replies import (
    StyledText,
    count_fitting,
    fitting_start,
    numbered,
    plain,
    plural,
    where_phrase,
    with_notices,
)

MAX_PARSED_BYTES = 10_000_000
MAX_OTHERS_LISTED = 20
MAX_OTHER_FILES_LISTED = 8
MAX_FILES_PARSED = 30
MAX_LINES_AROUND = 200
MAX_INDENT_LEVELS = 12


class DefinitionLines(NamedTuple):
    """The source of the definitions that have one name."""

    path: str
    lines: dict[int, str]
    """By line number. There are gaps between definitions."""
    definitions: list[Definition]
    next_offset: int | None
    notices: list[str]
    names_path: bool = False
    """The call did not say which file, so the reply must."""
    found: bool = True

    def data(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "start_line": min(self.lines),
            "end_line": max(self.lines),
            "content": "\n".join(self.lines.values()),
            "next_offset": self.next_offset,
            "definitions": list(map(_record, self.definitions)),
        }

    def render(self) -> StyledText:
        title: StyledText = [(f"{one_line(self.path)}:{min(self.lines)}-{max(self.lines)}", "path")]
        return with_notices([title if self.names_path else [], *_numbered(self.lines)], *self.notices)


class FileOutline(NamedTuple):
    path: str
    definitions: list[Definition]
    next_offset: int | None
    notices: list[str]

    @property
    def found(self) -> bool:
        return bool(self.definitions)

    def data(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "start_line": self.definitions[0].start_line if self.definitions else 1,
            "end_line": max((each.end_line for each in self.definitions), default=0),
            "content": "\n".join(plain(_entry(each)) for each in self.definitions),
            "next_offset": self.next_offset,
            "definitions": list(map(_record, self.definitions)),
        }

    def render(self) -> StyledText:
        return with_notices(map(_entry, self.definitions), *self.notices)


async def read_definitions(
    call: Call, file: Target, symbol: str, offset: int, limit: int
) -> DefinitionLines | FileOutline:
    """The definitions of that name in the file, or its outline if `symbol` is empty."""
    text = await in_thread(_whole_text, call, file)
    outline = await call.services.outliner.of_text(file.relative, text)
    if not symbol:
        return await in_thread(_select_outline, file.relative, outline, offset, limit, call.settings)
    chosen, others = await in_thread(outline.look_up, symbol)
    if not chosen:
        raise await in_thread(_unknown_name, file.relative, symbol, outline)
    return await in_thread(_select_lines, file.relative, text, outline, chosen, others, offset, limit, call.settings)


async def read_around(call: Call, file: Target, line: int) -> DefinitionLines | None:
    """The innermost definition that holds the line, unless there is none, or it is just that line, or too long."""
    if file.absolute.stat().st_size > MAX_PARSED_BYTES:
        return None
    text = await in_thread(_whole_text, call, file)
    outline = await call.services.outliner.of_text(file.relative, text)
    if not (around := outline.enclosing(line)) or not 0 < around.end_line - around.start_line < MAX_LINES_AROUND:
        return None
    reply = await in_thread(
        _select_lines, file.relative, text, outline, [around], [], 1, MAX_LINES_AROUND, call.settings
    )
    return (
        reply._replace(notices=[f"Line {line} is in {_with_lines(around)}.", *reply.notices])
        if line in reply.lines
        else None
    )


async def find_and_read(call: Call, within: Sequence[Target], symbol: str, offset: int, limit: int) -> DefinitionLines:
    """The definition of `symbol` in whichever file has it. Of several, source comes before tests and generated code."""
    name = symbol_parts(symbol)[-1]
    areas = await areas_of(within, [], include_ignored=False, with_contents=True)
    pattern = Pattern((name,), word=name.isidentifier())
    found = (await search_areas(areas, pattern, call.services.prefilter, counting=False)).hits.files()
    paths = await in_thread(likely_definers, found, name, symbol)
    outlines = await call.services.outliner.of_files(within[0].root, paths[:MAX_FILES_PARSED])
    defining = {path: chosen for path, outline in outlines.items() if (chosen := outline.look_up(symbol)[0])}
    kinds, last = {file.path: file.kind for file in found}, name_parts(symbol)[-1]
    ranked = sorted(
        defining,
        key=lambda path: (
            defining[path][0].names[-1] != last,
            kinds[path] is FileKind.DOCS,
            defining[path][0].kind >= DefinitionKind.DECLARATION,
            kinds[path],
            len(defining[path][0].names),
        ),
    )
    if not ranked or not (file := within[0].beside(ranked[0])):
        cause = f"the name is in {plural(len(found), 'file')}, which search lists" if found else "no file has that name"
        raise ToolError(
            f"No definition of {one_line(symbol[:200])} was found{where_phrase(within)}: {cause}. Try find_code."
        )
    reply = await read_definitions(call, file, symbol, offset, limit)
    assert isinstance(reply, DefinitionLines)
    places = [
        f"{one_line(path)}:{defining[path][0].name_line} ({one_line(defining[path][0].name)})" for path in ranked[1:]
    ]
    more = len(places) - MAX_OTHER_FILES_LISTED
    elsewhere = ", ".join(places[:MAX_OTHER_FILES_LISTED]) + (f" and {more} more" if more > 0 else "")
    notices = [f"Also defined in: {elsewhere}."] if places else []
    return reply._replace(names_path=True, notices=[*reply.notices, *notices])


def _whole_text(call: Call, file: Target) -> str:
    with open_lines(file.absolute, file.shown) as reader:
        if reader.size > MAX_PARSED_BYTES:
            raise ToolError(
                f"{file.shown} has {reader.size:,} bytes, and symbol and outline stop at {MAX_PARSED_BYTES:,}. "
                "Use search to find the line, then read from that offset."
            )
        text = call.redact("".join(f"{line}\n" for line in iter(reader.next_line, None)))
    if "\r" in text and text.count("\n") <= 1:
        raise ToolError(f"{file.shown} ends its lines with CR alone, and only LF or CRLF ends a line. Read it whole.")
    return text


def _select_lines(
    path: str,
    text: str,
    outline: Outline,
    chosen: list[Definition],
    others: list[Definition],
    offset: int,
    limit: int,
    settings: Settings,
) -> DefinitionLines:
    """The lines, from `offset` on, of the chosen definitions."""
    wanted = [number for number in _line_numbers(chosen) if number >= offset]
    if not wanted:
        raise ToolError(f"offset={offset} is past the end of {_with_lines(chosen[-1])}. Leave offset out.")
    source = text.split("\n")
    shown = wanted[: count_fitting(_numbered({number: source[number - 1] for number in wanted[:limit]}), settings)]
    following = wanted[len(shown)] if len(shown) < len(wanted) else None

    notices = [_caveat(outline, chosen)]
    if len(chosen) > 1:
        notices.append(f"{len(chosen)} definitions have this name: {_listed(chosen)}.")
    if others:
        notices.append(f"Also so named, and not shown: {_listed(others)}.")
    lines = {number: source[number - 1] for number in shown}
    if (start := fitting_start(lines[shown[0]], settings)) != lines[shown[0]]:
        lines[shown[0]] = start
        notices.append(f"Line {shown[0]} is truncated; to page through it, read offset={shown[0]} without symbol.")
    if following:
        notices.append(
            f"Lines {shown[0]}-{shown[-1]} of {chosen[0].start_line}-{chosen[-1].end_line}; "
            f"continue with the same symbol and offset={following}."
        )
    return DefinitionLines(path, lines, chosen[:limit], following, notices)


def _select_outline(path: str, outline: Outline, offset: int, limit: int, settings: Settings) -> FileOutline:
    """The definitions that fit, starting with the one whose name is on line `offset` or after it."""
    # Names that one statement defines share an entry.
    by_extent = {
        (each.start, each.end): each for each in reversed(outline.definitions) if each.kind is not DefinitionKind.FIELD
    }
    listed = sorted(by_extent.values(), key=lambda each: (each.name_line, each.start, each.depth))
    wanted = [each for each in listed if each.name_line >= offset]
    if listed and not wanted:
        raise ToolError(f"offset={offset} is past the last definition, which is on line {listed[-1].name_line}.")
    shown, following = wanted[: count_fitting(map(_entry, wanted[:limit]), settings)], None
    notices = [_caveat(outline, shown) if shown else _nothing_defined(path, outline)]
    if len(shown) < len(wanted):
        following = wanted[len(shown)].name_line
        if following == shown[0].name_line:
            notices.append(f"Line {following} has more definitions than fit; symbol reads any of them by name.")
            following = next((each.name_line for each in wanted if each.name_line > shown[0].name_line), None)
        if following:
            notices.append(f"{len(shown)} of {len(listed)} definitions; continue the outline with offset={following}.")
    return FileOutline(path, shown, following, notices)


def _line_numbers(definitions: list[Definition]) -> Iterator[int]:
    """In order, and each once, though definitions may share a line."""
    reached = 0
    for each in definitions:
        yield from range(max(each.start_line, reached + 1), each.end_line + 1)
        reached = max(reached, each.end_line)


def _numbered(lines: dict[int, str]) -> Iterator[StyledText]:
    """A blank line marks each gap."""
    for place, (number, line) in enumerate(lines.items()):
        yield [("\n" if place and number - 1 not in lines else "", ""), *numbered(number, line)]


def _entry(definition: Definition) -> StyledText:
    indent = "  " * min(definition.depth, MAX_INDENT_LEVELS)
    return [(f"{definition.start_line}-{definition.end_line}", "number"), (f"\t{indent}{definition.signature}", "")]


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
    if outline.failure:
        return f"the {outline.language} parser was stopped, as {outline.failure}"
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
