"""The `read` tool: a page of a file's lines, one definition, or its outline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from nearfar.documents.formats import GZIP, TEXT, format_named
from nearfar.errors import ToolError
from nearfar.files.git import LFS_POINTER
from nearfar.files.reading import is_document, is_image, is_log_file, is_longer_than, open_lines, read_start
from nearfar.languages.registry import has_keys, language_of
from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import Reply, StyledText, with_notices
from nearfar.replies.lines import Line, LinePage, Window, page_of_lines, past_the_end, reader_notices
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.tools.arguments import UNLIMITED
from nearfar.tools.declaration import Arg, Call, tool

MAX_COUNTED_BYTES = 20_000_000
"""The size of the largest file whose lines are counted, since counting means reading it all."""
MAX_INDEXED_BYTES = 5_000_000
"""The size of the longest plain text in which a query finds passages. In a longer one it finds lines."""


class FileLines(NamedTuple):
    path: str
    page: LinePage
    found: bool = True

    def data(self) -> dict[str, Any]:
        return {"path": self.path, **self.page.data()}

    def render(self) -> StyledText:
        notices = self.page.notices() if self.page.lines else [f"{one_line(self.path)} is empty."]
        return with_notices((line.show() for line in self.page.lines), *notices)


class SeveralFiles(NamedTuple):
    replies: dict[str, Reply]
    """The reply for each file, by its path."""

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


def _needs(arguments: Mapping[str, Any]) -> Needs:
    is_outline = arguments["outline"] or arguments["public"]
    return Needs(searches=False, lines=True, every_file=is_outline, finds_symbols=bool(arguments["symbol"]))


def _translate(name: str, value: Any, given: Mapping[str, Any]) -> dict[str, Any] | None:
    match name, value:
        case "view_range", [first, last]:
            return {"offset": first, "limit": _count_of_lines(first, last)}
        case "view_range", "" | []:
            return {}
        case "view_range", _:
            raise ValueError("view_range must be the first and last line, such as [10, 20].")
        case "end_line", _:
            return {"limit": _count_of_lines(given.get("start_line") or given.get("offset") or 1, value)}
    return None


@tool(policy="allow", command="read", positional=("path",), needs=_needs, lists_from=1, translate=_translate)
async def read(
    call: Call,
    *,
    path: Annotated[Sequence[Target], Arg("Also FILE:10-20, FILE:120 for the definition there, FILE#page=3.")] = (),
    offset: Annotated[int, Arg("First line, from 1; -50 is the last 50.", aliases="start_line")] = 1,
    limit: Annotated[int, Arg("Most lines.", minimum=1, short="-n", aliases="head_limit num_lines max_lines")] = 500,
    symbol: Annotated[
        Sequence[str],
        Arg(
            "Definitions or keys, with commas: Class.method, f(String, int), a.b[3], Sheet!D6. Needs no path.",
            aliases="symbols",
        ),
    ] = (),
    outline: Annotated[bool, Arg("Definitions, headings or keys; of a log, what failed.")] = False,
    public: Annotated[bool, Arg("Outline only what other code may use.")] = False,
    column: Annotated[int, Arg("Where to resume a long line.", minimum=0)] = 0,
    query: Annotated[
        str, Arg("Only the passages or table rows that match.", short="-q", aliases="pattern prompt question")
    ] = "",
    raw: Annotated[bool, Arg("The source, unconverted.")] = False,
) -> Reply:
    """Read an image, or text, PDF, Office or notebook as numbered lines. For code, prefer symbol or outline."""
    if public and symbol:
        raise ToolError("public narrows an outline, so give it without symbol.")
    outline = outline or public
    is_one_file = len(path) == 1 and not path[0].absolute.is_dir()
    if symbol and outline and not (is_one_file and _has_members(path[0].relative)):
        raise ToolError("Give symbol or outline, not both, unless path is one file of code or data.")
    if "path" not in call.given and not (symbol or outline):
        raise ToolError("Missing argument path, a string. Without one, give symbol.")
    window, query = Window(offset or 1, limit, max(column, 1)), query.strip()
    if offset < 0 and (symbol or outline or query):
        raise ToolError("A negative offset reads a file's last lines, so give it without symbol, outline or query.")
    if query and (outline or raw or any(each.absolute.is_dir() for each in path)):
        raise ToolError("query needs a file as path, without outline or raw. For a folder, use search or find_code.")

    async def read_file(call: Call, file: Target, symbol: Sequence[str]) -> Reply:
        if outline and file.absolute.is_dir():
            from nearfar.tools.read.folder import outline_folder

            return await outline_folder(call, file, window, len(path), public=public)
        if read_start(file.absolute, len(LFS_POINTER)) == LFS_POINTER.encode():
            call.notes.append(
                f"{file.shown} is only a pointer to a file in Git LFS. For its content, the user can run git lfs pull."
            )
            return await in_thread(_read_page, call, file, window._replace(offset=1))
        if (outline or query) and not symbol and await in_thread(_is_skimmed, file, bool(query)):
            from nearfar.tools.read.logs import read_log

            return await read_log(call, file, query, window)
        if query and symbol and language_of(file.relative).is_parsed:
            from nearfar.tools.read.definitions import read_symbols

            return await read_symbols(call, [file], symbol, window, query)
        if query or (not raw and _is_converted(file, bool(symbol or outline))):
            from nearfar.tools.read.documents import DocumentRequest, read_document

            named = window.on(file.lines, has_limit="limit" in call.given)
            return await read_document(call, file, DocumentRequest(named, ", ".join(symbol), outline, query))
        return await _read_text(call, file, window, symbol, outline, public, raw)

    if symbol and not is_one_file:
        from nearfar.tools.read.definitions import read_symbols

        return await read_symbols(call, path, symbol, window)
    if len(path) == 1:
        return await read_file(call, path[0], symbol)
    whole, share = call.settings, len(path)
    length, size_bytes = math.ceil(whole.max_length / share), math.ceil(whole.max_reply_bytes / share)
    own = replace(whole, max_length=length, max_reply_bytes=size_bytes)
    replies = {}
    for count, file in enumerate(path, 1):  # An image may use its share of the room, and what those before it left.
        settings = replace(own, max_image_bytes=math.ceil(whole.max_image_bytes * count / share))
        part = "" if not file.lines else f"#{file.lines.fragment}" if file.lines.fragment else f":{file.lines.first}"
        replies[file.shown + part] = await read_file(call._replace(settings=settings), file, ())
    return SeveralFiles(replies)


def _has_members(path: str) -> bool:
    return has_keys(path) or language_of(path).is_parsed


def _is_skimmed(file: Target, has_query: bool) -> bool:
    """Whether to read the file as a stream of lines: a log, and for a query any text too long to index."""
    if not file.absolute.is_file() or format_named(file.relative.removesuffix(".gz")) is not TEXT:
        return False
    return is_log_file(file.absolute) or (has_query and is_longer_than(file.absolute, MAX_INDEXED_BYTES))


def _is_converted(file: Target, is_structure_asked_for: bool) -> bool:
    """Whether to read the file as a document. A line number in a page's path means its source, as in `search`."""
    form = format_named(file.relative)
    has_source = bool(form.reader) and form.is_text and not form.is_packed
    if not file.absolute.is_file() or (has_source and file.lines and not file.lines.fragment):
        return False
    return (
        is_document(file.absolute)
        or is_image(file.absolute)
        or (form is GZIP and is_structure_asked_for)
        or (form.has_parts and bool(is_structure_asked_for or file.lines))
    )


async def _read_text(
    call: Call, file: Target, window: Window, symbol: Sequence[str], outline: bool, public: bool, raw: bool
) -> Reply:
    if file.absolute.is_dir():
        what = "an archive" if file.place.nesting and not file.relative else "a folder, not a file"
        raise ToolError(f"{file.shown} is {what}. Use ls to list it, or set outline=true.")
    if outline:
        from nearfar.tools.read.outlines import read_outline

        return await read_outline(call, file, ", ".join(symbol), window, public=public)
    if symbol:
        from nearfar.tools.read.definitions import read_symbols

        return await read_symbols(call, [file], symbol, window)
    has_limit = "limit" in call.given
    if file.lines and file.lines.last is None and window.offset == 1 and not has_limit:
        from nearfar.tools.read.definitions import read_around

        if definition := await read_around(call, file, file.lines.first):
            return definition
    return await in_thread(_read_page, call, file, window.on(file.lines, has_limit=has_limit), raw)


def _read_page(call: Call, file: Target, window: Window, raw: bool = False) -> FileLines:
    with open_lines(file.absolute, file.shown, call.redact, raw=raw) as reader:
        call.encodings[file.name] = reader.encoding
        total = reader.skip_to_last(-window.offset) if window.offset < 0 else None
        reader.skip_to(window.offset)
        lines = (Line(reader.lines_read, text) for text in iter(reader.next_line, None))
        page = page_of_lines(lines, window, call.settings)
        if not page.has_more or reader.size <= MAX_COUNTED_BYTES // (10 if reader.is_unpacked else 1):
            reader.skip_to(math.inf)
            total = reader.lines_read
        call.notes.extend(each for each in reader_notices(reader) if each not in call.notes)
        if reader.is_log and page.has_more and window.offset == 1 and "limit" not in call.given:
            call.notes.append("This is a log: outline=true shows what failed, and offset=-50 its end.")
    if not page.lines and window.offset > 1:
        raise past_the_end(window, file.lines, file.shown, reader.lines_read)
    return FileLines(file.name, page._replace(total_lines=total, size_bytes=reader.size))


def _count_of_lines(first: Any, last: Any) -> int:
    """Count the lines of a range. A last line of -1 is the end of the file."""
    try:
        count = UNLIMITED if int(last) == -1 else int(last) - max(int(first), 1) + 1
    except (TypeError, ValueError, OverflowError):
        raise ValueError("The first and last line must be integers.") from None
    if count < 1:
        raise ValueError(f"The last line, {int(last)}, comes before the first, {int(first)}.")
    return count
