"""The code around a hit: the block that it opens, or else the short function or block that it lies in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nearfar.code.search.excerpts import Match
from nearfar.languages.definition import Definition, DefinitionKind

MAX_SOUGHT_LINES = 60
"""The most that is shown of a function whose name is the hit."""
MAX_OPENED_LINES = 25
"""The most that is shown of a block which the hit opens."""
MAX_BLOCK_LINES = 15

_FUNCTIONS = (DefinitionKind.FUNCTION, DefinitionKind.TEST)
_LEAVES = re.compile(r"\s*+(?:return|raise|throw)\b")
_CLOSER = re.compile(r"\s*+(?:[)\]}]|end\b|\{\s*+$)")


class HitBlock(NamedTuple):
    match: Match
    is_whole: bool


def cut_to_block(match: Match, around: Definition | None) -> HitBlock:
    """Cut the context of a match, which has `MAX_SOUGHT_LINES` on each side, to its block or function."""
    at, top = len(match.before), match.line - len(match.before)
    own = [match.text.partition("\n")[0]] * (match.end_line - match.line + 1)
    lines, last = [*match.before, *own, *match.after], at + len(own) - 1
    start, end, most = at, _block_end(lines, at), MAX_OPENED_LINES
    if around and around.kind in _FUNCTIONS:
        first, final = min(around.name_line - top, at), around.end_line - top
        if match.line == around.name_line:
            end, most = final, MAX_SOUGHT_LINES
        elif end == at or _LEAVES.match(lines[at]):  # A `return` is shown with the condition above it.
            start, end = (first, final) if final - first < MAX_BLOCK_LINES else _largest_block(lines, at, max(first, 0))
    shown = match._replace(before=lines[start:at], after=lines[last + 1 : min(end + 1, at + most)])
    return HitBlock(shown, end < at + most)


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
