"""The reply of `history`, and how it writes a commit and a file's diff."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nearfar.git.commits import Change, Commit
from nearfar.git.patches import Patch
from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.replies import Highlight, StyledText, with_notices
from nearfar.text.printable import one_line

MAX_LINE_CHARS = 400

_STATUS_WORDS = {"A": "added", "D": "deleted", "?": "untracked", "U": "in conflict"}
_HIGHLIGHTS: dict[str, Highlight] = {"+": "hit", "-": "notice"}


class HistoryRequest(NamedTuple):
    symbol: str
    pattern: str
    revision: str
    limit: int
    offset: int


class History(NamedTuple):
    commits: Sequence[Commit]
    lines: Sequence[StyledText]
    notices: list[str]
    next_offset: int | None = None
    files: Sequence[dict[str, Any]] | None = None

    @property
    def found(self) -> bool:
        return bool(self.lines)

    def data(self) -> dict[str, Any]:
        files = {} if self.files is None else {"files": list(self.files)}
        commits = [
            {"id": each.id, "date": each.date, "author": each.author, "subject": each.subject} for each in self.commits
        ]
        return {"commits": commits, **files, "next_offset": self.next_offset}

    def render(self) -> StyledText:
        return with_notices(self.lines, *self.notices)


class DiffFormat(NamedTuple):
    name: Callable[[str], str]
    """A function that spells a path of the repository as replies print it."""
    encodings: dict[str, str]
    """A dict that receives the codec of each file whose lines are shown."""

    def title(self, change: Change, remark: str = "") -> StyledText:
        remarks = [_STATUS_WORDS.get(change.status, "")]
        if change.old != change.new:
            remarks.append(f"{'copied' if change.status == 'C' else 'renamed'} from {one_line(self.name(change.old))}")
        if change.status not in "AD" and change.old_mode != change.new_mode:
            remarks.append(f"mode {change.old_mode} to {change.new_mode}")
        remarks += ["submodule" if change.is_submodule else "", remark]
        said = ", ".join(filter(None, remarks))
        return [(one_line(self.name(change.new)), "path"), (said and f" ({said})", "")]

    def lines(self, patch: Patch, wanted: str = "") -> Iterator[StyledText]:
        """Yield the lines of a diff. Of a long one, the part with the text `wanted` is shown."""
        self.encodings[self.name(patch.change.new)] = patch.encoding
        for hunk in patch.hunks:
            yield [(hunk.header(), "number")]
            for line in hunk.lines:
                yield [(line[0] + self.cut(line[1:], wanted), _HIGHLIGHTS.get(line[0], "context"))]

    def cut(self, line: str, wanted: str = "") -> str:
        """Shorten a long line to its start, or to the part with the text `wanted`."""
        if len(line) <= MAX_LINE_CHARS:
            return line
        start = max(0, line.find(wanted) - MAX_LINE_CHARS // 4)
        shown = line[start : start + MAX_LINE_CHARS]
        ending = "…" if start + len(shown) < len(line) else ""
        return f"{'…' if start else ''}{shown}{ending} ({len(line):,} characters)"

    def heading(self, commit: Commit) -> StyledText:
        about = f" {commit.date} {one_line(self.cut(commit.author))}{' (merge)' if len(commit.parents) > 1 else ''}: "
        return [(commit.id[:SHORT_ID_CHARS], "number"), (about, "context"), (one_line(self.cut(commit.subject)), "")]
