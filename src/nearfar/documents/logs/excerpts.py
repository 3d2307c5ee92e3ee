"""Lines chosen from a log, and how a reply shows them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

MAX_LINES, MAX_CHARS, MAX_LINE_CHARS = 100, 10_000, 300
MAX_KEPT_CHARS = 2_000
GAP = "…"

_LEAD_CHARS = 60
_LINE_OVERHEAD = 3
"""A tab, a line end, and on average less than one more for the marks of gaps."""


class LogLine(NamedTuple):
    number: int
    text: str
    more: int = 0
    """The number of lines like it that are not shown."""
    length: int = 0
    column: int = 0
    """The whole line's length, and where in it `text` starts."""

    @classmethod
    def of(cls, number: int, line: str, around: int = 0) -> "LogLine":
        """Keep the start of a line, or if that would not show the character at `around`, the part that does."""
        column = 0 if around < MAX_LINE_CHARS - _LEAD_CHARS else around - _LEAD_CHARS
        return cls(number, (line := line.rstrip())[column : column + MAX_KEPT_CHARS], 0, len(line), column)

    def shown(self) -> tuple[str, str]:
        """Return the text within the limit for a line, and a remark to follow it."""
        text = self.text[:MAX_LINE_CHARS]
        cut = f" [columns {self.column + 1}-{self.column + len(text)} of {self.length}]" * (self.length > len(text))
        return text, cut + (f" [and {self.more:,} more like it]" if self.more else "")


class LogView(NamedTuple):
    lines: Sequence[LogLine]
    """The lines in order. Between two of them, either all lines are blank or there is a gap."""
    gaps: frozenset[int]
    """The numbers of the lines that come after a gap."""
    notices: Sequence[str]

    def rows(self) -> Iterator[LogLine | None]:
        """Yield the lines, with None for each gap."""
        for line in self.lines:
            yield from (None, line) if line.number in self.gaps else (line,)

    def text(self) -> str:
        return "\n".join(f"{row.number}\t{''.join(row.shown())}" if row else GAP for row in self.rows())

    def excerpts(self) -> list[dict[str, Any]]:
        spans: list[dict[str, Any]] = []
        for line in self.lines:
            if not spans or line.number in self.gaps:
                spans.append({"start_line": line.number})
            spans[-1]["end_line"] = line.number
        return spans


def fitting(ranked: Iterable[LogLine], most_lines: int, most_chars: int) -> list[LogLine]:
    """Keep the first lines that fit, and put them in the log's order."""
    kept: dict[int, LogLine] = {}
    for line in ranked:
        size = len(str(line.number)) + sum(map(len, line.shown())) + _LINE_OVERHEAD
        if line.number not in kept and size <= most_chars:
            kept[line.number], most_chars = line, most_chars - size
        if len(kept) == most_lines:
            break
    return sorted(kept.values())


def gaps_among(lines: Sequence[LogLine], following: Mapping[int, int]) -> frozenset[int]:
    """Find the lines after a gap. `following` has, for a line's number, that of the next line which is not blank."""
    pairs = pairwise(line.number for line in lines)
    return frozenset(second for first, second in pairs if following.get(first, first + 1) != second)
