"""How `read` shows one definition of a file, or the outline of them all."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nearfar.code.search.hits import FileHits
from nearfar.code.search.order import likely_definers
from nearfar.code.search.searching import search_areas
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.files.reading import open_lines
from nearfar.files.stamps import file_stamp
from nearfar.files.walking import MAX_FILE_BYTES, MAX_TRACKED_BYTES
from nearfar.languages.definition import Definition, DefinitionKind, name_parts
from nearfar.languages.keys import key_path, nearest_parent
from nearfar.languages.kinds import FileKind, is_stub
from nearfar.languages.outline import Outline, symbol_parts
from nearfar.languages.registry import has_keys
from nearfar.places.areas import areas_of
from nearfar.places.target import Target, by_place
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.key_values import one_a_line, outermost, within
from nearfar.tools.replies import (
    Room,
    StyledText,
    count_fitting,
    fitting_start,
    numbered,
    plain,
    plural,
    where_phrase,
    with_notices,
)

MAX_PARSED_BYTES = MAX_TRACKED_BYTES
MAX_BYTES_AROUND = 10_000_000
"""In a larger file, a line comes with its neighbours, since finding its definition would take seconds."""
MAX_OTHERS_LISTED = 20
MAX_OTHER_FILES_LISTED = 8
MAX_FILES_PARSED = 30
MAX_LARGE_FILES_PARSED = 3
MAX_LINES_AROUND = 200
MAX_INDENT_LEVELS = 12


class Page(NamedTuple):
    """The line and column, both from 1, at which a reply starts, and the most lines or entries that it has."""

    offset: int
    limit: int
    column: int = 1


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


async def read_outline(call: Call, file: Target, key: str, page: Page) -> FileOutline:
    """All of the file's definitions, or with a `key`, the keys inside that one."""
    outline = await call.services.outliner.of_text(file.relative, await in_thread(_whole_text, call, file), key)
    if key:
        chosen, _ = await in_thread(_look_up, file.name, key, outline)
        outline = outline._replace(definitions=await in_thread(within, outline.definitions, chosen))
    return await in_thread(_select_outline, file.name, outline, page, call.settings)


async def read_symbol(call: Call, file: Target, symbol: str, page: Page) -> DefinitionLines:
    """The definitions of that name in the file."""
    text = await in_thread(_whole_text, call, file)
    outline = await call.services.outliner.of_text(file.relative, text, symbol)
    chosen, others = await in_thread(_look_up, file.name, symbol, outline)
    return await in_thread(_select_lines, file.name, text, outline, chosen, others, page, call.settings)


async def read_around(call: Call, file: Target, line: int) -> DefinitionLines | None:
    """The innermost definition that holds the line, unless there is none, or it is just that line, or too long."""
    if file.absolute.stat().st_size > MAX_BYTES_AROUND:
        return None
    text = await in_thread(_whole_text, call, file)
    outline = await call.services.outliner.of_text(file.relative, text)
    if not (around := outline.enclosing(line)) or not 0 < around.end_line - around.start_line < MAX_LINES_AROUND:
        return None
    reply = await in_thread(
        _select_lines, file.name, text, outline, [around], [], Page(1, MAX_LINES_AROUND), call.settings
    )
    return (
        reply._replace(notices=[f"Line {line} is in {_with_lines(around)}.", *reply.notices])
        if line in reply.lines
        else None
    )


async def find_and_read(call: Call, folders: Sequence[Target], symbol: str, page: Page) -> DefinitionLines:
    """The definition of `symbol` in whichever file has it."""
    file, notices = await find_definer(call, folders, symbol)
    reply = await read_symbol(call, file, symbol, page)
    return reply._replace(names_path=True, notices=[*reply.notices, *notices])


async def find_definer(call: Call, folders: Sequence[Target], symbol: str) -> tuple[Target, list[str]]:
    """The file that defines `symbol`, and a notice of any others. Source comes before tests and generated code."""
    name = symbol_parts(symbol)[-1]
    found = await _files_with(call, folders, name)
    files = [file for file in await in_thread(likely_definers, found, name, symbol) if not has_keys(file.path)]
    defining = await _defining(call, files[:MAX_FILES_PARSED], symbol)
    unparsed_files = await in_thread(_large_among, files[:MAX_FILES_PARSED])
    # A large file takes seconds to parse, so it is parsed only while no other has been found to define the name.
    for large in unparsed_files[:MAX_LARGE_FILES_PARSED]:
        if not any(first.kind < DefinitionKind.DECLARATION for _, first in defining):
            defining += await _defining(call, [large], symbol, MAX_PARSED_BYTES)
            unparsed_files.remove(large)
    # Tests, exports and keys bear the names of what they are about, so they count only if nothing else has the name.
    defining = [(file, first) for file, first in defining if first.kind < DefinitionKind.TEST] or defining
    if not defining:
        key = next((step for step in reversed(key_path(symbol)) if isinstance(step, str) and step), name)
        found = found if key == name else await _files_with(call, folders, key)
        data_files = sorted(
            (file for file in found if has_keys(file.path)), key=lambda file: (file.kind, file.path.count("/"))
        )
        defining = await _defining(call, data_files, symbol)
    last = name_parts(symbol)[-1]

    def rank(file: FileHits, first: Definition) -> tuple[int, ...]:
        is_other_name = first.names[-1] != last and not has_keys(file.path)
        only_declares = first.kind >= DefinitionKind.DECLARATION or is_stub(file.path)
        return is_other_name, file.kind is FileKind.DOCS, only_declares, file.kind, len(first.names)

    ranked = sorted(defining, key=lambda each: rank(*each))
    unparsed = _too_large_notice(unparsed_files)
    if not ranked or not (file := by_place(folders)[ranked[0][0].place][0].beside(ranked[0][0].path)):
        cause = f"the name is in {plural(len(found), 'file')}, which search lists" if found else "no file has that name"
        raise ToolError(
            f"No definition of {one_line(symbol[:200])} was found{where_phrase(folders)}: {cause}. "
            + (unparsed or "Try find_code.")
        )
    places = [one_line(f"{file.name}:{first.name_line} ({first.name})") for file, first in ranked[1:]]
    more = len(places) - MAX_OTHER_FILES_LISTED
    elsewhere = ", ".join(places[:MAX_OTHER_FILES_LISTED]) + (f" and {more} more" if more > 0 else "")
    return file, list(filter(None, [f"Also defined in: {elsewhere}." if places else "", unparsed]))


def _large_among(files: Sequence[FileHits]) -> list[FileHits]:
    stamps = ((file, file_stamp(str(file.place.root / file.path))) for file in files)
    return [file for file, stamp in stamps if stamp and stamp.size > MAX_FILE_BYTES]


def _too_large_notice(files: Sequence[FileHits]) -> str:
    listed = one_line(", ".join(file.name for file in files[:MAX_OTHER_FILES_LISTED]))
    return f"The name is also in files over 1 MB; to look in one, give it as path: {listed}." if files else ""


async def _files_with(call: Call, folders: Sequence[Target], name: str) -> list[FileHits]:
    areas = await areas_of(folders, [], include_ignored=False, with_contents=True)
    pattern = Pattern((name,), word=name.isidentifier())
    return (await search_areas(areas, pattern, call.redact, counting=False)).hits.files()


async def _defining(
    call: Call, files: list[FileHits], symbol: str, most_bytes: int = MAX_FILE_BYTES
) -> list[tuple[FileHits, Definition]]:
    """Those of the files that define the symbol, each with its first such definition."""
    outlines = {
        place: await call.services.outliner.of_files(
            place.root, [file.path for file in files if file.place is place], call.redact, symbol, most_bytes
        )
        for place in dict.fromkeys(file.place for file in files)
    }
    parsed = [(file, outline) for file in files if (outline := outlines[file.place].get(file.path))]
    return await in_thread(lambda: [(file, chosen[0]) for file, each in parsed if (chosen := each.look_up(symbol)[0])])


def _look_up(path: str, symbol: str, outline: Outline) -> tuple[list[Definition], list[Definition]]:
    chosen, others = outline.look_up(symbol)
    if not chosen:
        raise _unknown_name(path, symbol, outline)
    return chosen, others


def _whole_text(call: Call, file: Target) -> str:
    with open_lines(file.absolute, file.shown, call.redact) as reader:
        if reader.size > MAX_PARSED_BYTES:
            raise ToolError(
                f"{file.shown} has {reader.size:,} bytes, and symbol and outline stop at {MAX_PARSED_BYTES:,}. "
                "Use search to find the line, then read from that offset."
            )
        text, call.encodings[file.name] = "".join(reader.blocks()).replace("\r\n", "\n"), reader.encoding
    text = text if text.endswith("\n") or not text else text.removesuffix("\r") + "\n"
    if "\r" in text and text.count("\n") <= 1:
        raise ToolError(f"{file.shown} ends its lines with CR alone, and only LF or CRLF ends a line. Read it whole.")
    return text


def _select_lines(
    path: str,
    text: str,
    outline: Outline,
    chosen: list[Definition],
    others: list[Definition],
    page: Page,
    settings: Settings,
) -> DefinitionLines:
    """The lines, from the page's offset on, of the chosen definitions."""
    offset, limit, _ = page
    if outline.has_keys:
        chosen, crowded = one_a_line(chosen)
        others = crowded + others
    wanted = [number for number in _line_numbers(chosen) if number >= offset]
    if not wanted:
        raise ToolError(f"offset={offset} is past the end of {_with_lines(chosen[-1])}. Leave offset out.")
    source = text.split("\n")
    first_column = _cut_to_values(source, chosen, wanted[0], page.column if outline.has_keys else 1)
    shown = wanted[: count_fitting(_numbered({number: source[number - 1] for number in wanted[:limit]}), settings)]
    following = wanted[len(shown)] if len(shown) < len(wanted) else None

    notices = [_caveat(outline, chosen)]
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
        notices.append(
            f"Line {shown[0]} is truncated; continue with the same symbol, offset={shown[0]} and "
            f"column={first_column + len(start)}, or add outline=true to list the keys inside."
            if outline.has_keys
            else f"Line {shown[0]} is truncated; to page through it, read offset={shown[0]} without symbol."
        )
    if following:
        notices.append(
            f"Lines {shown[0]}-{shown[-1]} of {chosen[0].start_line}-{chosen[-1].end_line}; "
            f"continue with the same symbol and offset={following}."
        )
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


def _select_keys(path: str, outline: Outline, page: Page, settings: Settings) -> FileOutline:
    """As many levels of keys as fit. Only a first level that is too long has further pages."""
    room = Room(settings)
    listed = outermost(
        outline.definitions, page.limit, lambda keys: room.take_all(plain(_entry(each)) for each in keys)
    )
    listed = listed or outline.definitions
    if not (wanted := [each for each in listed if each.start >= (page.offset, page.column - 1)]):
        raise ToolError(f"offset={page.offset} is past the last key, which is on line {listed[-1].start_line}.")
    shown, following = wanted[: count_fitting(map(_entry, wanted[: page.limit]), settings)], None
    notices = [_caveat(outline, shown)]
    if len(shown) < len(wanted):
        following, column = wanted[len(shown)].start
        place = f"offset={following}" + (f" and column={column + 1}" if following == shown[-1].start_line else "")
        notices.append(f"{len(shown)} of {len(listed)} keys; continue the outline with {place}.")
    if len(listed) < sum(each.kind is not DefinitionKind.FIELD for each in outline.definitions):
        notices.append("Some values are folded to fit; to open one, add its path as symbol.")
    elif outline.is_partial:
        notices.append("There are more keys than an outline holds; symbol reads any of them.")
    return FileOutline(path, shown, following, notices)


def _select_outline(path: str, outline: Outline, page: Page, settings: Settings) -> FileOutline:
    """The definitions that fit, starting with the one whose name is on the page's first line or after it."""
    if outline.has_keys and outline.definitions:
        return _select_keys(path, outline, page, settings)
    offset, limit, _ = page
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


def _listed(definitions: list[Definition], *, is_partial: bool) -> str:
    more = len(definitions) - MAX_OTHERS_LISTED
    rest = f" and {'at least ' if is_partial else ''}{more} more" if more > 0 else ""
    return ", ".join(map(_with_lines, definitions[:MAX_OTHERS_LISTED])) + rest


def _caveat(outline: Outline, shown: list[Definition]) -> str:
    if not outline.language:
        return "Best effort: this language has no parser here, so definitions were found by keywords and indentation."
    if outline.error_line:
        return f"Note: {_syntax_errors(outline)}, so later keys are missing."
    if any(each.is_guess for each in shown):
        return f"Best effort: {_syntax_errors(outline)}, so some line ranges were judged by indentation."
    return (
        f"Note: {_syntax_errors(outline)}, so a definition may be missing or cut short." if outline.has_errors else ""
    )


def _syntax_errors(outline: Outline) -> str:
    if outline.failure:
        return f"the {outline.language} parser was stopped, as {outline.failure}"
    if outline.error_line:
        return f"after line {outline.error_line} the file is not valid {outline.language}, or is nested too deeply"
    return f"the file has syntax errors, or constructs that the {outline.language} parser cannot follow"


def _nothing_defined(path: str, outline: Outline) -> str:
    if not outline.language:
        cause = f"The language of {one_line(path)} is not supported by a parser, and no line looks like a definition."
    elif outline.has_errors:
        cause = f"No definitions were found in {one_line(path)}: {_syntax_errors(outline)}."
    else:
        things = "headings" if outline.has_headings else "keys" if outline.has_keys else "definitions"
        cause = f"{one_line(path)} has no {things}."
    return f"{cause} Read it without symbol or outline, or use search."


def _unknown_name(path: str, symbol: str, outline: Outline) -> ToolError:
    if not outline.definitions:
        return ToolError(_nothing_defined(path, outline))
    nearest = outline.nearest(symbol)
    hint = f" Nearest: {one_line(', '.join(nearest))}." if nearest else ""
    if outline.has_keys and (parent := nearest_parent(outline.definitions, symbol)):
        hint += f" The path goes as far as {one_line(parent.signature)}, on line {parent.name_line}."
    missing = f"{'key' if outline.has_keys else 'definition of'} {one_line(symbol[:200])}"
    message = f"No {missing} in {one_line(path)}.{hint} outline=true lists them all."
    return ToolError(f"{message} {_caveat(outline, [])}".rstrip(), {"nearest": nearest})
