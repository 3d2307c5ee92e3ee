"""What a tool returns, and the sentences with which file tools say what a reply leaves out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from nearfar.files.ripgrep import Problem
from nearfar.places.target import Target
from nearfar.settings import Settings
from nearfar.text.printable import one_line, printable

MAX_PROBLEMS_SHOWN = 3
MAX_SKIPPED_SHOWN = 3
SKIPPED_BY_DEFAULT = "untracked paths that are in .gitignore, in node_modules or hidden"

Highlight = Literal["", "path", "folder", "number", "hit", "context", "notice"]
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
        return [(self.text, "" if self.found else "notice")]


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


class Room:
    """What is left of a reply's size, in characters and, where clients count those, in bytes."""

    def __init__(self, settings: Settings) -> None:
        self._chars, self._bytes = settings.max_length, settings.max_reply_bytes or math.inf

    def take(self, text: str) -> bool:
        """Whether `text` still fits, as a line."""
        shown = printable(text)
        self._chars -= len(shown) + 1
        self._bytes -= (len(shown) if shown.isascii() else len(shown.encode())) + 1
        return self._chars >= 0 and self._bytes >= 0

    def take_all(self, lines: Iterable[str]) -> bool:
        """Whether all of the lines still fit. If not, they take no room."""
        before = self._chars, self._bytes
        if not (fits := all(map(self.take, lines))):
            self._chars, self._bytes = before
        return fits


def count_fitting(entries: Iterable[StyledText], settings: Settings) -> int:
    """How many of the entries fit in a reply, a line each; one at least, so that paging moves on."""
    room, count = Room(settings), 0
    for entry in entries:
        if not room.take(plain(entry)) and count:
            break
        count += 1
    return count


def fitting_start(line: str, settings: Settings) -> str:
    """As much of one long line as a reply holds; one character at least."""
    line = line[: settings.max_length]
    most_bytes = settings.max_reply_bytes or math.inf
    while len(line) > 1 and (len(shown := printable(line)) > settings.max_length or len(shown.encode()) > most_bytes):
        line = line[: len(line) * 7 // 8]
    return line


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
    return [*body, (f"\n\n{footer}" if body and footer else footer, "notice")]


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def where_phrase(targets: Sequence[Target]) -> str:
    """As in ` in src, tests`. Empty for the root."""
    paths = [one_line(target.name or ".") for target in targets]
    return "" if paths == ["."] else f" in {', '.join(paths)}"


def skipped_notice(verb: str, skipped: Sequence[str] | None, large_files: Sequence[str] = ()) -> str:
    """What `include_ignored` would add. `skipped` is None where the ignored and hidden entries are too many to tell."""
    parts = ["paths in .gitignore and hidden ones"] if skipped is None else []
    if skipped:
        more = f" and {len(skipped) - MAX_SKIPPED_SHOWN} more" if len(skipped) > MAX_SKIPPED_SHOWN else ""
        parts.append(f"{one_line(', '.join(skipped[:MAX_SKIPPED_SHOWN]))}{more} (.gitignore or hidden)")
    if large_files:
        named = f" ({one_line(large_files[0])})" if len(large_files) == 1 else ""
        parts.append(f"{plural(len(large_files), 'file')} over 1 MB{named}")
    return f"Not {verb}: {'; '.join(parts)}; set include_ignored=true." if parts else ""


def problem_notice(problems: Sequence[Problem]) -> str:
    if not problems:
        return ""
    shown = "; ".join(one_line(f"{path or '.'}: {cause}") for path, cause in problems[:MAX_PROBLEMS_SHOWN])
    more = len(problems) - MAX_PROBLEMS_SHOWN
    return f"Could not be read: {shown}" + (f"; and {more} more." if more > 0 else ".")
