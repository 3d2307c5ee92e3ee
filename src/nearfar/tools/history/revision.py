"""How `history` shows one revision: its commits, a summary by file, and then the diffs."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, tee
from typing import NamedTuple

from nearfar.code.changes import is_folded, locked_versions
from nearfar.code.history import OpenHistory
from nearfar.errors import ToolError
from nearfar.git.comparison import Comparison
from nearfar.git.conflicts import Conflict
from nearfar.git.patches import Patch
from nearfar.languages.kinds import reading_order
from nearfar.replies import StyledText
from nearfar.replies.paging import count_fitting, page_notice
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call
from nearfar.tools.history.diffs import DiffFormat, History, HistoryRequest
from nearfar.tools.history.hunk_names import with_named_hunks

MAX_VERSIONS_SHOWN = 40
MESSAGE_CHARS_WITH_PATH = 700
_CHARS_A_LINE = 20
FOLDED_NOTICE = "Lock files and generated files are folded; give one as path for its diff."


class _FileSection(NamedTuple):
    """What follows the summary for one file."""

    patch: Patch
    extra: Sequence[StyledText] = ()
    """The lines that come before its hunks, or instead of them."""

    @property
    def length(self) -> int:
        return 1 + len(self.extra) + self.patch.length


def version_lines(changes: Sequence[str] | None) -> list[StyledText]:
    if changes is None:
        return []
    more = [f"and {len(changes) - MAX_VERSIONS_SHOWN} more"] * (len(changes) > MAX_VERSIONS_SHOWN)
    return [
        [(f"  {one_line(each[:200])}", "")] for each in [*changes[:MAX_VERSIONS_SHOWN], *more] or ["no version changed"]
    ]


async def revision_diff(
    call: Call,
    history: OpenHistory,
    comparison: Comparison,
    form: DiffFormat,
    request: HistoryRequest,
    named: Sequence[str],
    where: str,
) -> History:
    """Write a page of the commits, a summary by file and the diffs. They are one text, whose lines `offset` counts."""
    commits, patches, hidden, conflicts = comparison
    patches = sorted(patches, key=lambda each: (each.change.status != "U", reading_order(each.change.new)))
    folded = {each.change for each in patches if each.hunks and is_folded(each.change.new, named)}
    versions = await locked_versions(history, folded)

    def prepare() -> tuple[list[StyledText], list[dict[str, object]], list[_FileSection]]:
        lines, texts = form.commit_lines(commits, request.limit, MESSAGE_CHARS_WITH_PATH if where else 0), []
        files: list[dict[str, object]] = [
            {"path": form.name(each.change.new), "added": each.count("+"), "removed": each.count("-")}
            for each in patches
        ]
        if patches:
            against = " from the first parent" if len(commits) == 1 and len(commits[0].parents) > 1 else ""
            lines.append([("\n" if lines else "", ""), (f"{plural(len(patches), 'file')} changed{against}:", "notice")])
        for patch, file in zip(patches, files, strict=True):
            change, counts = patch.change, f" +{file['added']} -{file['removed']}" if patch.hunks else ""
            lines.append([*form.title(change, patch.remark or "folded" * (change in folded)), (counts, "number")])
            extra = version_lines(versions.get(change))
            if change.new in conflicts and change not in folded:
                extra += _conflict_lines(conflicts[change.new].conflicts, form)
            own = patch._replace(hunks=[]) if change in folded else patch
            texts += [_FileSection(own, extra)] if own.hunks or extra else []
        return lines, files, texts

    lines, files, texts = await in_thread(prepare)
    if (total := len(lines) + sum(each.length for each in texts)) and request.offset >= total:
        raise ToolError(f"offset={request.offset} is past the end: this revision's text has {total} lines.")
    # Only the page is written out, since a diff may have a million lines.
    skipped, resumed, first = max(0, request.offset - len(lines)), list[StyledText](), 0
    while first < len(texts) and skipped >= texts[first].length:
        skipped, first = skipped - texts[first].length, first + 1
    if skipped:
        resumed = [[(one_line(form.name(texts[first].patch.change.new)), "path"), (" (continued)", "")]]
    texts = await _with_names(call, history, texts[first:], skipped + call.settings.max_length // _CHARS_A_LINE)
    counted, rest = tee(chain(lines[request.offset :], islice(_diff_lines(texts, form), skipped, None)))
    page = await in_thread(lambda: list(islice(rest, count_fitting(counted, call.settings))))
    end = request.offset + len(page)
    following = end if end < total else None
    notices = [
        "" if patches or hidden else f"No changes{where or ' in the root'}.",
        FOLDED_NOTICE * bool(folded),
        f"Left out by the permission rules: {plural(hidden, 'file')}." if hidden else "",
        page_notice(f"{end} of {total} lines", following, otherwise="give a file as path") if following else "",
    ]
    return History(commits[: request.limit], [*resumed, *page], notices, following, {"files": files})


async def _with_names(call: Call, history: OpenHistory, files: list[_FileSection], lines: int) -> list[_FileSection]:
    """Head each hunk with the name of its definition, in the files that lie within so many lines."""
    starts = accumulate((each.length for each in files), initial=0)
    near = [each for each, start in zip(files, starts, strict=False) if start < lines]
    named = await with_named_hunks(call, history, [each.patch for each in near])
    return [*(each._replace(patch=patch) for each, patch in zip(near, named, strict=True)), *files[len(near) :]]


def _conflict_lines(conflicts: Sequence[Conflict], form: DiffFormat) -> Iterator[StyledText]:
    for each in conflicts:
        marks = (f"<<<<<<< ours{f', at line {each.line}' if each.line else ''}", "||||||| base", "======= theirs")
        for mark, side in zip(marks, (each.ours, each.base, each.theirs), strict=True):
            yield [(mark, "number")]
            for line in side.split("\n")[:-1]:
                yield [(f" {form.cut(line)}", "")]
        yield [(">>>>>>>", "number")]


def _diff_lines(files: Sequence[_FileSection], form: DiffFormat) -> Iterator[StyledText]:
    for patch, extra in files:
        yield [("\n", ""), (one_line(form.name(patch.change.new)), "path")]
        for line in chain(extra, form.lines(patch)):
            checkpoint()
            yield line
