"""The code around a hit: the block that it opens, or else the short function or block that it lies in."""

import re
from collections.abc import Mapping, Sequence

from nearfar.code.search.excerpts import Match
from nearfar.languages.definition import Definition, DefinitionKind

MAX_SOUGHT_LINES = 60
"""The most that is shown of a function whose name is the hit."""
MAX_BLOCK_LINES = 15

_FUNCTIONS = (DefinitionKind.FUNCTION, DefinitionKind.TEST)
_CLOSER = re.compile(r"\s*+(?:[)\]}]|end\b|\{\s*+$)")


def cut_to_block(match: Match, around: Definition | None) -> Match:
    """Cut the context of a match, which has `MAX_SOUGHT_LINES` on each side, to its function or block."""
    at, top = len(match.before), match.line - len(match.before)
    own = [match.text.partition("\n")[0]] * (match.end_line - match.line + 1)
    lines, last = [*match.before, *own, *match.after], at + len(own) - 1
    is_function = around and around.kind in _FUNCTIONS
    if around and is_function:
        start, end = min(around.name_line - top, at), around.end_line - top
        if match.line != around.name_line and (own_end := _block_end(lines, at)) > at:
            start, end = at, own_end
        elif end - start >= (MAX_SOUGHT_LINES if match.line == around.name_line else MAX_BLOCK_LINES):
            start, end = _largest_block(lines, at, max(start, 0))
    else:
        start, end = at, _block_end(lines, at)
    if end - start >= MAX_SOUGHT_LINES or not is_function or (around and match.line != around.name_line):
        end = min(end, at + MAX_BLOCK_LINES - 1)
    return match._replace(before=lines[start:at], after=lines[last + 1 : end + 1])


def partly_shown(matches: Sequence[Match], around: Mapping[tuple[str, int], Definition | None]) -> list[str]:
    """Name the definitions whose names are hits, and that are too long to show whole."""
    names = (
        f"{each.names[-1]} (lines {each.start_line}-{each.end_line})"
        for match in matches
        if (each := around.get((match.path, match.line)))
        and each.name_line == match.line
        and match.end_line + len(match.after) < each.end_line
    )
    return list(dict.fromkeys(names))


def _largest_block(lines: Sequence[str], at: int, first: int) -> tuple[int, int]:
    """Return the first and last position of the largest short block around a line. Indentation tells the blocks."""
    start, end = at, _block_end(lines, at)
    for outer in range(at - 1, first - 1, -1):
        if lines[outer].strip() and _indent(lines[outer]) < _indent(lines[start]) and not _CLOSER.match(lines[outer]):
            if (outer_end := _block_end(lines, outer)) - outer >= MAX_BLOCK_LINES:
                break
            start, end = outer, max(end, outer_end)
    return start, end


def _block_end(lines: Sequence[str], start: int) -> int:
    end, indent = start, _indent(lines[start])
    for position, line in enumerate(lines[start + 1 :], start + 1):
        if line.strip():
            if _indent(line) < indent or (_indent(line) == indent and not _CLOSER.match(line)):
                break
            end = position
    return end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())
