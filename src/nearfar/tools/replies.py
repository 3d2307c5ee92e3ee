"""What a tool returns, and the sentences with which file tools say what a reply leaves out."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from nearfar.sources.ripgrep import Problem
from nearfar.text.printable import one_line, printable

MAX_PROBLEMS_SHOWN = 3
SKIPPED_BY_DEFAULT = "untracked paths that are in .gitignore, in node_modules or hidden"

Highlight = Literal["", "path", "folder", "number", "hit", "context"]
StyledText = list[tuple[str, Highlight]]
"""Pieces of text, each with what it is, so that a terminal can colour them. A model reads them joined."""


class Reply(Protocol):
    """The record of what a tool found, which the dispatcher renders last. To fail, a tool raises ToolError."""

    @property
    def found(self) -> bool:
        """Whether there is anything in it but notices."""

    def data(self) -> dict[str, Any]: ...

    def render(self) -> StyledText: ...


class TextReply(NamedTuple):
    """For an error, and for what a user's own tool returns."""

    text: str
    values: dict[str, Any]
    found: bool = True

    def data(self) -> dict[str, Any]:
        return self.values

    def render(self) -> StyledText:
        return [(self.text, "")]


class Paging(NamedTuple):
    """Which of a list's entries a reply shows."""

    offset: int
    shown: int
    total: int

    @property
    def next_offset(self) -> int | None:
        return self.offset + self.shown if self.shown and self.offset + self.shown < self.total else None

    def notice(self, noun: str, narrow_with: str = "") -> str:
        """Empty when the reply holds everything. `noun` is a plural."""
        if self.shown == self.total:
            return ""
        if not self.shown:
            return f"No {noun} at offset={self.offset}: there are {self.total}."
        notice = f"{noun.capitalize()} {self.offset + 1}-{self.offset + self.shown} of {self.total}"
        if self.next_offset is None:
            return f"{notice}."
        narrowing = f", or narrow with {narrow_with}" if narrow_with else ""
        return f"{notice}; continue with offset={self.next_offset}{narrowing}."


def plain(text: StyledText) -> str:
    return "".join([piece for piece, _ in text])


def count_fitting(entries: Iterable[StyledText], max_length: int) -> int:
    """How many of the entries fit in `max_length` characters, a line each; one at least, so that paging moves on."""
    count = 0
    for entry in entries:
        max_length -= len(printable(plain(entry))) + 1
        if count and max_length < 0:
            break
        count += 1
    return count


def join_lines(lines: Iterable[StyledText]) -> StyledText:
    joined: StyledText = []
    for line in filter(None, lines):
        joined += [("\n", ""), *line] if joined else line
    return joined


def numbered(number: int, line: str) -> StyledText:
    """A line, as every tool that quotes a file shows it."""
    return [(str(number), "number"), (f"\t{line}", "")]


def with_notices(entries: Iterable[StyledText], *notices: str) -> StyledText:
    """The entries, a line each, and after a blank line the notices that are not empty."""
    body, footer = join_lines(entries), "\n".join(filter(None, notices))
    return [*body, (f"\n\n{footer}" if body and footer else footer, "")]


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def problem_notice(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    shown = "; ".join(one_line(f"{path or '.'}: {cause}") for path, cause in problems[:MAX_PROBLEMS_SHOWN])
    more = len(problems) - MAX_PROBLEMS_SHOWN
    return f"Could not be read: {shown}" + (f"; and {more} more." if more > 0 else ".")
