"""The reply of `history`, and how it writes a commit and a file's diff."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from nearfar.code.history import OpenHistory
from nearfar.git.commits import Change, Commit
from nearfar.git.comparison import MAX_COMMITS_COUNTED
from nearfar.git.patches import Patch
from nearfar.git.releases import Releases
from nearfar.git.repository import SHORT_ID_CHARS
from nearfar.replies import Highlight, StyledText, with_notices
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call

MAX_LINE_CHARS = 400
RELEASES_SHARE = 0.4
"""The share of the remaining time that a reply waits for the releases of its commits."""

_TRAILERS = ("signed-off-by:", "change-id:", "reviewed-by:", "acked-by:", "git-svn-id:")
_NO_RELEASES = Releases()
_STATUS_WORDS = {"A": "added", "D": "deleted", "?": "untracked", "U": "in conflict"}
_HIGHLIGHTS: dict[str, Highlight] = {"+": "hit", "-": "notice"}


class HistoryRequest(NamedTuple):
    symbol: str
    pattern: str
    revision: str
    limit: int
    offset: int
    message: str
    outline: bool
    blame: bool


class History(NamedTuple):
    commits: Sequence[Commit]
    lines: Sequence[StyledText]
    notices: list[str]
    next_offset: int | None = None
    more: Mapping[str, Any] = MappingProxyType({})
    """What this form of reply adds to `data`."""
    releases: Releases = _NO_RELEASES

    @property
    def found(self) -> bool:
        return bool(self.lines)

    def data(self) -> dict[str, Any]:
        commits = [
            {
                "id": each.id,
                "date": each.date,
                "author": each.author,
                "subject": each.subject,
                "release": self.releases.of(each.id),
            }
            for each in self.commits
        ]
        return {"commits": commits, **self.more, "next_offset": self.next_offset}

    def render(self) -> StyledText:
        return with_notices(self.lines, *self.notices)


class DiffFormat(NamedTuple):
    name: Callable[[str], str]
    """A function that spells a path of the repository as replies print it."""
    encodings: dict[str, str]
    """A dict that receives the codec of each file whose lines are shown."""
    releases: Releases = _NO_RELEASES

    def title(self, change: Change, remark: str = "") -> StyledText:
        remarks = [_STATUS_WORDS.get(change.status, "")]
        if change.old != change.new:
            remarks.append(f"{'copied' if change.status == 'C' else 'renamed'} from {one_line(self.name(change.old))}")
        if change.status not in "AD" and change.old_mode != change.new_mode:
            remarks.append(f"mode {change.old_mode} to {change.new_mode}")
        if change.is_submodule:
            ends = [each[:SHORT_ID_CHARS] for each in (change.old_id, change.new_id) if each.strip("0")]
            moved = (
                f"; for its diff, give it as path with revision={ends[0]}..{(*ends, 'HEAD')[1]}"
                if change.status == "M" and ends
                else ""
            )
            remarks.append(f"submodule{moved}")
        remarks.append(remark)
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

    def commit_lines(self, commits: Sequence[Commit], limit: int, most_chars: int = 0) -> list[StyledText]:
        """Write the commits of a revision: one with its message, cut to `most_chars`, or the headings of several."""
        lines = [self.heading(commit) for commit in commits[:limit]]
        if len(commits) == 1 and most_chars:
            lines += message_lines(commits[0], most_chars)[0]
        elif len(commits) == 1:
            lines += [[(f"  {self.cut(line)}", "")] for line in commits[0].message.split("\n")[1:] if line.strip()]
        if (more := len(commits) - limit) > 0:
            at_least = "at least " if len(commits) == MAX_COMMITS_COUNTED else ""
            lines.append([(f"and {at_least}{plural(more, 'older commit')}, which a higher limit lists", "notice")])
        return lines

    def heading(self, commit: Commit) -> StyledText:
        release = self.releases.of(commit.id) or (
            "unreleased" if self.releases.names and self.releases.is_whole else ""
        )
        remarks = ", ".join(filter(None, ["merge" * (len(commit.parents) > 1), one_line(self.cut(release))]))
        about = f" {commit.date} {one_line(self.cut(commit.author))}{remarks and f' ({remarks})'}: "
        return [(commit.id[:SHORT_ID_CHARS], "number"), (about, "context"), (one_line(self.cut(commit.subject)), "")]


def message_lines(commit: Commit, most_chars: int, wanted: str = "") -> tuple[list[StyledText], bool]:
    """Write the start of what a message has after its subject, and return whether it was cut.

    A trailer is left out, unless it holds the text `wanted`.
    """
    body = "\n".join(
        line
        for line in filter(str.strip, commit.message.split("\n")[1:])
        if not line.lower().startswith(_TRAILERS) or (wanted and wanted.lower() in line.lower())
    )
    if is_cut := len(body) > most_chars:
        body = f"{body[: max(body.rfind(' ', 0, most_chars), most_chars // 2)]} …"
    return [[(f"  {line}", "")] for line in body.split("\n") if line], is_cut


async def diff_format(call: Call, history: OpenHistory) -> DiffFormat:
    releases = await history.known_releases(min(call.gate.seconds_left, call.settings.timeout) * RELEASES_SHARE)
    return DiffFormat(history.name, call.encodings, releases)
