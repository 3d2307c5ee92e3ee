"""How `read` shows definitions that are asked for by name or by a line."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

from nearfar.code.definitions import Definer, DefinitionFinder, NoDefinition, OutlinedFile, caveat
from nearfar.errors import ToolError
from nearfar.languages.definition import Definition, DefinitionKind
from nearfar.languages.keys import one_a_line
from nearfar.languages.outline import Outline
from nearfar.languages.signatures import split_list, split_overload
from nearfar.places.target import Target
from nearfar.replies import StyledText, numbered, plain, with_notices
from nearfar.replies.lines import Window
from nearfar.replies.paging import count_fitting, fitting_start, page_notice
from nearfar.runtime.threads import in_thread
from nearfar.settings import Settings
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call

MAX_BYTES_AROUND = 10_000_000
"""The size above which a line comes with its neighbours only, since finding its definition would take seconds."""
MAX_OTHERS_LISTED = 20
MAX_LINES_AROUND = 200
MAX_SYMBOLS = 30
MAX_DOC_LINES = 12
"""The length of the longest doc comment that is never folded."""

_DOC_MARKS = re.compile(r"""^\s*+(?:@\w*doc\b\s*+(?:~\w)?|[rRuU](?=["']))|</?summary>""")
_DOC_TAG = re.compile(r"[\s*/]*+(?:@\w|:\w++[ :]|- (?:Parameter|Returns)|<(?:p|param|remarks|returns)\b|Args:)")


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
    folds: Mapping[int, int] = MappingProxyType({})
    """The last line of each part of a doc comment that is left out, by its first."""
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
            "definitions": list(map(as_record, self.definitions)),
            **(
                {"folded": [{"start_line": first, "end_line": last} for first, last in self.folds.items()]}
                if self.folds
                else {}
            ),
        }

    def render(self) -> StyledText:
        first, last = min(self.lines), max(self.lines)
        is_one_range = not any(each.end_line + 2 < other.start_line for each, other in pairwise(self.definitions))
        title: StyledText = [(one_line(self.path) + f":{first}-{last}" * is_one_range, "path")]
        return with_notices([title if self.names_path else [], *_numbered(self.lines, self.folds)], *self.notices)


class Excerpts(NamedTuple):
    """The source of several symbols, file by file."""

    files: list[DefinitionLines]
    misses: list[str]
    """A notice for each symbol that was not found."""
    found: bool = True

    @property
    def sources(self) -> list[str]:
        return [path for each in self.files for path in each.sources]

    def data(self) -> dict[str, Any]:
        excerpts = [
            {"path": file.path, "start_line": each.start_line, "end_line": each.end_line, "name": each.name}
            for file in self.files
            for each in file.definitions
        ]
        own = self.files[0].data() if len(self.files) == 1 else {"files": [each.data() for each in self.files]}
        return {**own, "excerpts": excerpts}

    def render(self) -> StyledText:
        parts: list[StyledText] = [
            [("\n" * bool(position), ""), *each.render()] for position, each in enumerate(self.files)
        ]
        return with_notices(parts, *self.misses)


async def read_symbols(
    call: Call, targets: Sequence[Target], symbols: Sequence[str], window: Window, query: str = ""
) -> DefinitionLines | Excerpts:
    """Read definitions by name: in the one file given, or else in whichever file has each.

    With a `query`, only their lines that hold one of its words are shown.
    """
    finder, is_one_file = definition_finder(call), len(targets) == 1 and not targets[0].absolute.is_dir()
    symbols = list(
        dict.fromkeys(
            [each for written in symbols for each in await _split(finder, targets[0] if is_one_file else None, written)]
        )
    )
    if len(symbols) > MAX_SYMBOLS:
        raise ToolError(f"symbol has {len(symbols)} names; the limit is {MAX_SYMBOLS}.")
    files: dict[str, _FileRequest] = {}
    errors: list[ToolError] = []
    for symbol in symbols:
        try:
            async with hinting_at_imports(call, targets, symbol):
                file, notices, others = (
                    Definer(targets[0], [], []) if is_one_file else await finder.definer(targets, symbol)
                )
                outlined = await finder.outlined(file, symbol)
                chosen, namesakes = await in_thread(outlined.look_up, symbol)
        except ToolError as error:
            errors.append(error)
            continue
        if not outlined.outline.has_keys and all(each.start_line == each.end_line for each in chosen):
            # One line is seldom all that was wanted, if a function of some length has the name too.
            longer = [
                each for each in namesakes if each.kind is DefinitionKind.FUNCTION and each.start_line < each.end_line
            ]
            if len(longer) == 1 and chosen[0].kind is DefinitionKind.FUNCTION and not split_overload(symbol)[1]:
                chosen = sorted([*chosen, *longer], key=lambda each: each.start)
                namesakes = [each for each in namesakes if each not in longer]
        wanted = files.setdefault(file.name, _FileRequest(outlined, [], [], [], []))
        wanted.groups.append(chosen)
        wanted.namesakes.extend(namesakes)
        wanted.notices.extend([*_overload_notices(symbol, chosen, outlined.outline), *notices])
        wanted.others.extend(others)
    if not files:
        raise errors[0] if len(errors) == 1 else ToolError(" ".join(dict.fromkeys(map(str, errors))))
    if len(files) > 1 and window.offset > 1:
        raise ToolError("These symbols lie in several files, so offset is unclear. Give the file to continue as path.")
    replies, room = [], call.settings
    for position, each in enumerate(files.values()):
        share = len(files) - position
        own = replace(room, max_length=max(1, room.max_length // share), max_reply_bytes=room.max_reply_bytes // share)
        folds = call.settings.fold_docs
        reply = await in_thread(
            select_lines, each.outlined, each.groups, each.namesakes, window, own, folds=folds, query=query
        )
        replies.append(
            reply._replace(names_path=not is_one_file, notices=[*reply.notices, *each.notices], others=each.others)
        )
        used = plain(replies[-1].render())
        room = replace(
            room,
            max_length=max(1, room.max_length - len(used)),
            max_reply_bytes=room.max_reply_bytes
            and max(share, room.max_reply_bytes - len(used.encode("utf-8", "replace"))),
        )
    return replies[0] if len(symbols) == 1 else Excerpts(replies, list(map(str, errors)))


class _FileRequest(NamedTuple):
    """What the symbols of a call ask of one file."""

    outlined: OutlinedFile
    groups: list[list[Definition]]
    """The definitions of each symbol."""
    namesakes: list[Definition]
    notices: list[str]
    others: list[str]


async def _split(finder: DefinitionFinder, file: Target | None, written: str) -> list[str]:
    """Split a list of symbols at its commas, unless the whole is a heading, a key or a test's title."""
    if len(parts := split_list(written)) < 2:
        return [written]
    if not file:
        return parts if all(" " not in split_overload(each)[0] for each in parts) else [written]
    outline = (await finder.outlined(file, written)).outline
    whole, _ = await in_thread(outline.look_up, written)
    is_text = whole and (outline.has_keys or outline.has_headings or whole[0].kind is DefinitionKind.TEST)
    return [written] if is_text else parts


def _overload_notices(symbol: str, chosen: list[Definition], outline: Outline) -> list[str]:
    wanted = split_overload(symbol)[1]
    may_choose = wanted.startswith("/") or (len(chosen) > 1 and wanted not in ("", "()"))
    is_unmatched = may_choose and not outline.has_keys and not outline.overloads(wanted, chosen)
    return [f"No overload fits {one_line(wanted[:200])}, so this goes by the name alone."] if is_unmatched else []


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
    reply = await in_thread(select_lines, outlined, [[around]], [], Window(1, MAX_LINES_AROUND), call.settings)
    if line not in reply.lines:
        return None
    return reply._replace(notices=[f"Line {line} is in {_with_lines(around)}.", *reply.notices])


@asynccontextmanager
async def hinting_at_imports(call: Call, targets: Sequence[Target], symbol: str) -> AsyncIterator[None]:
    """If no definition is found, add to the error which package the name is imported from."""
    try:
        yield
    except NoDefinition as error:
        raise NoDefinition(f"{error} {await call.import_hint(targets, [symbol])}".rstrip(), error.data) from None


def definition_finder(call: Call) -> DefinitionFinder:
    return DefinitionFinder(call.services.outliner, call.redact, call.encodings)


def select_lines(
    outlined: OutlinedFile,
    groups: list[list[Definition]],
    others: list[Definition],
    window: Window,
    settings: Settings,
    *,
    folds: bool = False,
    query: str = "",
) -> DefinitionLines:
    """Take the lines of each symbol's definitions, from the window's offset on. `folds` shortens long doc comments."""
    (path, text, outline), (offset, limit, _) = outlined, window
    chosen = sorted(dict.fromkeys(each for group in groups for each in group), key=lambda each: each.start)
    others = [each for each in dict.fromkeys(others) if each not in chosen] if len(groups) > 1 else others
    if outline.has_keys:
        chosen, crowded = one_a_line(chosen)
        groups, others = [chosen] if len(groups) == 1 else groups, crowded + others
    source = text.split("\n")
    folded = dict(_folds(source, outline.docs, chosen, offset)) if folds and not query else {}
    hidden = {number for first, last in folded.items() for number in range(first, last + 1)}
    wanted = [number for number in _line_numbers(chosen) if number >= offset and number not in hidden]
    if not wanted:
        raise ToolError(f"offset={offset} is past the end of {_with_lines(chosen[-1])}. Leave offset out.")
    if words := query.casefold().split():
        matching = [number for number in wanted if any(word in source[number - 1].casefold() for word in words)]
        if not matching:
            raise ToolError(f"No line of {_with_lines(chosen[0])} has a word of the query. Leave query out.")
        wanted = matching
    first_column = _cut_to_values(source, chosen, wanted[0], window.column if outline.has_keys else 1)
    shown = wanted[
        : count_fitting(_numbered({number: source[number - 1] for number in wanted[:limit]}, folded), settings)
    ]
    following = wanted[len(shown)] if len(shown) < len(wanted) else None

    notices = [caveat(outline, chosen), f"Only the matching lines of {_with_lines(chosen[0])} are shown." * bool(words)]
    for group in groups:
        if len(group) > 1:
            count = "Several keys match" if outline.has_keys else f"{len(group)} definitions have this name"
            notices.append(f"{count}: {_listed(group, is_partial=outline.is_partial)}.")
        elif group[0].is_inline:
            notices.append(f"Only the value of {_with_lines(group[0])} is shown, since it shares a line with others.")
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
    folded = {first: last for first, last in folded.items() if first < shown[-1]}
    return DefinitionLines(path, lines, chosen[:limit], following, notices, folds=folded)


def _folds(
    source: list[str], docs: Sequence[tuple[int, int]], chosen: list[Definition], offset: int
) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of what follows the first paragraph in each long doc comment."""
    for first, last in docs:
        if (
            last - first >= MAX_DOC_LINES
            and first >= offset
            and any(each.start_line <= first and last <= each.end_line for each in chosen)
        ):
            has_text = [bool(re.search(r"[^\W_]", _DOC_MARKS.sub("", line))) for line in source[first - 1 : last]]
            start = has_text.index(True) if any(has_text) else 0
            ends = (
                number
                for number in range(start + 1, MAX_DOC_LINES)
                if not has_text[number] or _DOC_TAG.match(source[first - 1 + number])
            )
            # The line that closes the comment stays, so that what is shown is still valid code.
            end = last - bool(re.search(r"(?:\*/|\"\"\"|''')", source[last - 1]))
            if (cut := first + next(ends, MAX_DOC_LINES)) < end - 1:
                yield cut, end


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


def _line_numbers(definitions: list[Definition]) -> Iterator[int]:
    """Yield the definitions' lines in order, and each once, though definitions may share a line."""
    reached = 0
    for each in definitions:
        yield from range(max(each.start_line, reached + 1), each.end_line + 1)
        reached = max(reached, each.end_line)


def _numbered(lines: dict[int, str], folds: Mapping[int, int]) -> Iterator[StyledText]:
    """Number the lines. A blank line marks each gap, and a note each fold."""
    notes = {last + 1: f"… lines {first}-{last} hold the rest of the doc comment\n" for first, last in folds.items()}
    for position, (number, line) in enumerate(lines.items()):
        gap = notes.get(number, "\n") if position and number - 1 not in lines else ""
        yield [(gap, "notice"), *numbered(number, line)]


def as_record(definition: Definition) -> dict[str, Any]:
    return {field: getattr(definition, field) for field in ("name", "signature", "start_line", "end_line")}


def _with_lines(definition: Definition) -> str:
    return f"{one_line(definition.name)} (lines {definition.start_line}-{definition.end_line})"


def _listed(definitions: list[Definition], *, is_partial: bool) -> str:
    more = len(definitions) - MAX_OTHERS_LISTED
    rest = f" and {'at least ' if is_partial else ''}{more} more" if more > 0 else ""
    by_name: dict[str, list[str]] = {}
    for each in definitions[:MAX_OTHERS_LISTED]:
        by_name.setdefault(each.name, []).append(f"{each.start_line}-{each.end_line}")
    return ", ".join(f"{one_line(name)} (lines {', '.join(lines)})" for name, lines in by_name.items()) + rest
