"""How `read` shows one definition of a file, or the outline of them all."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from nearfar.code.definitions import DefinitionFinder, NoDefinition, OutlinedFile, caveat, nothing_defined
from nearfar.errors import ToolError
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.keys import one_a_line, outermost, within
from nearfar.languages.outline import Outline
from nearfar.places.target import Target
from nearfar.replies import StyledText, numbered, plain, with_notices
from nearfar.replies.lines import Window
from nearfar.replies.paging import Room, count_fitting, fitting, fitting_start, page_notice
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call

MAX_BYTES_AROUND = 10_000_000
"""The size above which a line comes with its neighbours only, since finding its definition would take seconds."""
MAX_OTHERS_LISTED = 20
MAX_LINES_AROUND = 200
MAX_INDENT_LEVELS = 12

_CONTINUE_OUTLINE = "continue the outline with"


class DefinitionLines(NamedTuple):
    """The source of the definitions that have one name."""

    path: str
    lines: dict[int, str]
    """The text by line number. There are gaps between definitions."""
    definitions: list[Definition]
    next_offset: int | None
    notices: list[str]
    names_path: bool = False
    """Whether the reply names the file, because the call did not."""
    others: Sequence[str] = ()
    """The paths in the notices."""
    found: bool = True

    @property
    def sources(self) -> list[str]:
        return [self.path, *self.others]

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


async def read_outline(call: Call, file: Target, key: str, window: Window) -> FileOutline:
    """List all of the file's definitions, or with a `key`, the keys inside that one."""
    outlined = await definition_finder(call).outlined(file, key)
    outline = outlined.outline
    if key:
        chosen, _ = await in_thread(outlined.look_up, key)
        outline = outline._replace(definitions=await in_thread(within, outline.definitions, chosen))
    return await in_thread(_select_outline, file.name, outline, window, call.settings)


async def read_symbol(call: Call, file: Target, symbol: str, window: Window) -> DefinitionLines:
    """Read the definitions of that name in the file."""
    outlined = await definition_finder(call).outlined(file, symbol)
    async with hinting_at_imports(call, [file], symbol):
        chosen, others = await in_thread(outlined.look_up, symbol)
    return await in_thread(_select_lines, outlined, chosen, others, window, call.settings)


async def read_around(call: Call, file: Target, line: int) -> DefinitionLines | None:
    """Read the innermost definition that holds the line. None if there is none, or it is one line or too long."""
    if file.absolute.stat().st_size > MAX_BYTES_AROUND:
        return None
    outlined = await definition_finder(call).outlined(file)
    if (
        not (around := outlined.outline.enclosing(line))
        or not 0 < around.end_line - around.start_line < MAX_LINES_AROUND
    ):
        return None
    reply = await in_thread(_select_lines, outlined, [around], [], Window(1, MAX_LINES_AROUND), call.settings)
    if line not in reply.lines:
        return None
    return reply._replace(notices=[f"Line {line} is in {_with_lines(around)}.", *reply.notices])


async def find_and_read(call: Call, folders: Sequence[Target], symbol: str, window: Window) -> DefinitionLines:
    """Read the definition of `symbol` in whichever file has it."""
    async with hinting_at_imports(call, folders, symbol):
        file, notices, others = await definition_finder(call).definer(folders, symbol)
    reply = await read_symbol(call, file, symbol, window)
    return reply._replace(names_path=True, notices=[*reply.notices, *notices], others=others)


@asynccontextmanager
async def hinting_at_imports(call: Call, targets: Sequence[Target], symbol: str) -> AsyncIterator[None]:
    """If no definition is found, add to the error which package the name is imported from."""
    try:
        yield
    except NoDefinition as error:
        raise NoDefinition(f"{error} {await call.import_hint(targets, [symbol])}".rstrip(), error.data) from None


def definition_finder(call: Call) -> DefinitionFinder:
    return DefinitionFinder(call.services.outliner, call.redact, call.encodings)


def _select_lines(
    outlined: OutlinedFile,
    chosen: list[Definition],
    others: list[Definition],
    window: Window,
    settings: Settings,
) -> DefinitionLines:
    """Take the lines of the chosen definitions, from the window's offset on."""
    (path, text, outline), (offset, limit, _) = outlined, window
    if outline.has_keys:
        chosen, crowded = one_a_line(chosen)
        others = crowded + others
    wanted = [number for number in _line_numbers(chosen) if number >= offset]
    if not wanted:
        raise ToolError(f"offset={offset} is past the end of {_with_lines(chosen[-1])}. Leave offset out.")
    source = text.split("\n")
    first_column = _cut_to_values(source, chosen, wanted[0], window.column if outline.has_keys else 1)
    shown = wanted[: count_fitting(_numbered({number: source[number - 1] for number in wanted[:limit]}), settings)]
    following = wanted[len(shown)] if len(shown) < len(wanted) else None

    notices = [caveat(outline, chosen)]
    if len(chosen) > 1:
        count = "Several keys match" if outline.has_keys else f"{len(chosen)} definitions have this name"
        notices.append(f"{count}: {_listed(chosen, is_partial=outline.is_partial)}.")
    elif chosen[0].is_inline:
        notices.append(f"Only the value of {_with_lines(chosen[0])} is shown, since it shares a line with others.")
    if others:
        notices.append(f"Also so named, and not shown: {_listed(others, is_partial=outline.is_partial)}.")
    lines = {number: source[number - 1] for number in shown}
    if (start := fitting_start(lines[shown[0]], settings)) != lines[shown[0]]:
        lines[shown[0]] = start
        cut, column = f"Line {shown[0]} is truncated", first_column + len(start)
        notices.append(
            page_notice(
                cut,
                shown[0],
                "continue with the same symbol,",
                column=column,
                otherwise="add outline=true to list the keys inside",
            )
            if outline.has_keys
            else f"{cut}; to page through it, read offset={shown[0]} without symbol."
        )
    if following:
        extent = f"Lines {shown[0]}-{shown[-1]} of {chosen[0].start_line}-{chosen[-1].end_line}"
        notices.append(page_notice(extent, following, "continue with the same symbol and"))
    return DefinitionLines(path, lines, chosen[:limit], following, notices)


def _cut_to_values(source: list[str], chosen: list[Definition], line: int, column: int) -> int:
    """Leave only their own text on the lines of inline values, and start `line` no earlier than `column`.

    Returns the column at which that line now starts.
    """
    starts = {line: column - 1}
    for each in (each for each in chosen if each.is_inline):
        source[each.end_line - 1] = source[each.end_line - 1][: each.end[1]]
        starts[each.start_line] = max(each.start[1], starts.get(each.start_line, 0))
    if column > max(1, len(source[line - 1])):
        raise ToolError(f"column={column} is past the end of the value on line {line}. Leave column out.")
    for number, start in starts.items():
        source[number - 1] = source[number - 1][start:]
    return starts[line] + 1


def _select_keys(path: str, outline: Outline, window: Window, settings: Settings) -> FileOutline:
    """List as many levels of keys as fit. Only a first level that is too long has further pages."""
    room = Room(settings)
    listed = outermost(
        outline.definitions, window.limit, lambda keys: room.take_all(plain(_entry(each)) for each in keys)
    )
    listed = listed or outline.definitions
    if not (wanted := [each for each in listed if each.start >= (window.offset, window.column - 1)]):
        raise ToolError(f"offset={window.offset} is past the last key, which is on line {listed[-1].start_line}.")
    shown, following = fitting(wanted[: window.limit], _entry, settings), None
    notices = [caveat(outline, shown)]
    if len(shown) < len(wanted):
        following, column = wanted[len(shown)].start
        column = column + 1 if following == shown[-1].start_line else 0
        notices.append(page_notice(f"{len(shown)} of {len(listed)} keys", following, _CONTINUE_OUTLINE, column=column))
    if len(listed) < sum(each.kind is not DefinitionKind.FIELD for each in outline.definitions):
        notices.append("Some values are folded to fit; to open one, add its path as symbol.")
    elif outline.is_partial:
        notices.append("There are more keys than an outline holds; symbol reads any of them.")
    return FileOutline(path, shown, following, notices)


def _select_outline(path: str, outline: Outline, window: Window, settings: Settings) -> FileOutline:
    """List the definitions that fit, starting with the one whose name is on the window's first line or after it."""
    if outline.has_keys and outline.definitions:
        return _select_keys(path, outline, window, settings)
    offset, limit, _ = window
    # Names that one statement defines share an entry.
    by_extent = {
        (each.start, each.end): each for each in reversed(outline.definitions) if each.kind is not DefinitionKind.FIELD
    }
    listed = sorted(by_extent.values(), key=lambda each: (each.name_line, each.start, each.depth))
    wanted = [each for each in listed if each.name_line >= offset]
    if listed and not wanted:
        raise ToolError(f"offset={offset} is past the last definition, which is on line {listed[-1].name_line}.")
    shown, following = fitting(wanted[:limit], _entry, settings), None
    notices = [caveat(outline, shown) if shown else nothing_defined(path, outline)]
    if len(shown) < len(wanted):
        following = wanted[len(shown)].name_line
        if following == shown[0].name_line:
            notices.append(f"Line {following} has more definitions than fit; symbol reads any of them by name.")
            following = next((each.name_line for each in wanted if each.name_line > shown[0].name_line), None)
        if following:
            notices.append(page_notice(f"{len(shown)} of {len(listed)} definitions", following, _CONTINUE_OUTLINE))
    return FileOutline(path, shown, following, notices)


def _line_numbers(definitions: list[Definition]) -> Iterator[int]:
    """Yield the definitions' lines in order, and each once, though definitions may share a line."""
    reached = 0
    for each in definitions:
        yield from range(max(each.start_line, reached + 1), each.end_line + 1)
        reached = max(reached, each.end_line)


def _numbered(lines: dict[int, str]) -> Iterator[StyledText]:
    """Number the lines. A blank line marks each gap."""
    for position, (number, line) in enumerate(lines.items()):
        yield [("\n" if position and number - 1 not in lines else "", ""), *numbered(number, line)]


def _entry(definition: Definition) -> StyledText:
    indent = "  " * min(definition.depth, MAX_INDENT_LEVELS)
    return [(f"{definition.start_line}-{definition.end_line}", "number"), (f"\t{indent}{definition.signature}", "")]


def _record(definition: Definition) -> dict[str, Any]:
    return {field: getattr(definition, field) for field in ("name", "signature", "start_line", "end_line")}


def _with_lines(definition: Definition) -> str:
    return f"{one_line(definition.name)} (lines {definition.start_line}-{definition.end_line})"


def _listed(definitions: list[Definition], *, is_partial: bool) -> str:
    more = len(definitions) - MAX_OTHERS_LISTED
    rest = f" and {'at least ' if is_partial else ''}{more} more" if more > 0 else ""
    return ", ".join(map(_with_lines, definitions[:MAX_OTHERS_LISTED])) + rest
