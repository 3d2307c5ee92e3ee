"""The pager: how much fits in a reply, and the sentence that says how to continue."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from nearfar.replies import StyledText, plain
from nearfar.settings import Settings
from nearfar.text.printable import printable

QUERY_LENGTH = 6_000
"""The usual size of a reply of passages."""

Entry = TypeVar("Entry")


class Paging(NamedTuple):
    """Which of a list's entries a reply shows."""

    offset: int
    """The number of entries before the first that is shown."""
    shown: int
    total: int
    first_offset: int = 0
    """The tool's `offset` for the start of the list, which is 1 for `read`."""

    @property
    def next_offset(self) -> int | None:
        end = self.offset + self.shown
        return self.first_offset + end if self.shown and end < self.total else None

    def notice(self, noun: str, narrow_with: str = "") -> str:
        """Say which entries are shown. Empty when the reply holds everything. `noun` is a plural."""
        if self.shown == self.total:
            return ""
        if not self.shown:
            return f"No {noun} at offset={self.first_offset + self.offset}: there are {self.total}."
        shown = f"{noun.capitalize()} {self.offset + 1}-{self.offset + self.shown} of {self.total}"
        return page_notice(shown, self.next_offset, otherwise=narrow_with and f"narrow with {narrow_with}")


def page_notice(
    shown: str, next_offset: int | None, how: str = "continue with", *, column: int = 0, otherwise: str = ""
) -> str:
    """Write the sentence under a page, as in `Lines 1-50 of 90; continue with offset=51.`"""
    if next_offset is None:
        return f"{shown}."
    and_column = f" and column={column}" if column else ""
    return f"{shown}; {how} offset={next_offset}{and_column}{otherwise and f', or {otherwise}'}."


def fitting(entries: Sequence[Entry], show: Callable[[Entry], StyledText], settings: Settings) -> list[Entry]:
    """Take as many entries from the start as fit in a reply."""
    return list(entries[: count_fitting(map(show, entries), settings)])


class Room:
    """The room that is left in a reply, in characters and, where clients count those, in bytes."""

    def __init__(self, settings: Settings) -> None:
        self._chars, self._bytes = settings.max_length, settings.max_reply_bytes or math.inf

    def take(self, text: str) -> bool:
        """Take the room for `text` as a line, and return whether it fitted."""
        shown = printable(text)
        self._chars -= len(shown) + 1
        self._bytes -= (len(shown) if shown.isascii() else len(shown.encode())) + 1
        return self._chars >= 0 and self._bytes >= 0

    def take_all(self, lines: Iterable[str]) -> bool:
        """Take the room for all of the lines, and return whether they fitted. If not, they take no room."""
        before = self._chars, self._bytes
        if not (fits := all(map(self.take, lines))):
            self._chars, self._bytes = before
        return fits


def count_fitting(entries: Iterable[StyledText], settings: Settings) -> int:
    """Count how many of the entries fit in a reply, a line each; one at least, so that paging moves on."""
    room, count = Room(settings), 0
    for entry in entries:
        if not room.take(plain(entry)) and count:
            break
        count += 1
    return count


def fitting_start(line: str, settings: Settings) -> str:
    """Take as much of one long line as a reply holds; one character at least."""
    line = line[: settings.max_length]
    most_bytes = settings.max_reply_bytes or math.inf
    while len(line) > 1 and (len(shown := printable(line)) > settings.max_length or len(shown.encode()) > most_bytes):
        line = line[: len(line) * 7 // 8]
    return line
