"""What a tool returns, and the sentences with which file tools say what a reply leaves out."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from nearfar.files.ripgrep import Problem
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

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


@runtime_checkable
class CitingReply(Protocol):
    """A reply that knows which files it is from. Any other is taken to draw on every file that its call met."""

    @property
    def sources(self) -> Sequence[str]:
        """The paths that it quotes or names, its notices included, as replies print them."""


class TextReply(NamedTuple):
    """A reply of plain text: an error, or what a user's own tool returns."""

    text: str
    values: dict[str, Any]
    found: bool = True

    def data(self) -> dict[str, Any]:
        return self.values

    def render(self) -> StyledText:
        return [(self.text, "" if self.found else "notice")]


def plain(text: StyledText) -> str:
    return "".join([piece for piece, _ in text])


def join_lines(lines: Iterable[StyledText]) -> StyledText:
    joined: StyledText = []
    for line in filter(None, lines):
        joined += [("\n", ""), *line] if joined else line
    return joined


def numbered(number: int, line: str) -> StyledText:
    """Style a line as every tool that quotes a file shows it."""
    return [(str(number), "number"), (f"\t{line}", "")]


def with_notices(entries: Iterable[StyledText], *notices: str) -> StyledText:
    """Join the entries, a line each, and after a blank line the notices that are not empty."""
    body, footer = join_lines(entries), "\n".join(filter(None, notices))
    return [*body, (f"\n\n{footer}" if body and footer else footer, "notice")]


def skipped_notice(verb: str, skipped: Sequence[str] | None, large_files: Sequence[str] = ()) -> str:
    """Say what `include_ignored` would add. `skipped` is None if there are too many ignored and hidden entries."""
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
