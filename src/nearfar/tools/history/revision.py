"""How `history` shows one revision: its commits, a summary by file, and then the diffs."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee

from nearfar.errors import ToolError
from nearfar.git.comparison import MAX_COMMITS_COUNTED, Comparison
from nearfar.git.patches import Patch
from nearfar.replies import StyledText
from nearfar.replies.paging import count_fitting, page_notice
from nearfar.runtime.threads import checkpoint
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import Call
from nearfar.tools.history.diffs import DiffFormat, History, HistoryRequest


def revision_diff(call: Call, comparison: Comparison, form: DiffFormat, request: HistoryRequest, where: str) -> History:
    """Write a page of the commits, a summary by file and the diffs. They are one text, whose lines `offset` counts."""
    commits, patches, hidden = comparison
    lines = [form.heading(commit) for commit in commits[: request.limit]]
    if len(commits) == 1:
        lines += [[(f"  {form.cut(line)}", "")] for line in commits[0].message.split("\n")[1:] if line.strip()]
    if (more := len(commits) - request.limit) > 0:
        at_least = "at least " if len(commits) == MAX_COMMITS_COUNTED else ""
        lines.append([(f"and {at_least}{plural(more, 'older commit')}, which a higher limit lists", "notice")])
    files = [
        {"path": form.name(each.change.new), "added": each.count("+"), "removed": each.count("-")} for each in patches
    ]
    if patches:
        against = " from the first parent" if len(commits) == 1 and len(commits[0].parents) > 1 else ""
        lines.append([("\n" if lines else "", ""), (f"{plural(len(patches), 'file')} changed{against}:", "notice")])
    for patch, file in zip(patches, files, strict=True):
        counts = f" +{file['added']} -{file['removed']}" if patch.hunks else ""
        lines.append([*form.title(patch.change, patch.remark), (counts, "number")])
    with_hunks = [patch for patch in patches if patch.hunks]
    if (total := len(lines) + sum(1 + patch.length for patch in with_hunks)) and request.offset >= total:
        raise ToolError(f"offset={request.offset} is past the end: this revision's text has {total} lines.")
    # Only the page is written out, since a diff may have a million lines.
    skipped, resumed = max(0, request.offset - len(lines)), list[StyledText]()
    while with_hunks and skipped > with_hunks[0].length:
        skipped -= 1 + with_hunks.pop(0).length
    if skipped:
        resumed = [[(one_line(form.name(with_hunks[0].change.new)), "path"), (" (continued)", "")]]
    counted, rest = tee(chain(lines[request.offset :], islice(_diff_lines(with_hunks, form), skipped, None)))
    page = list(islice(rest, count_fitting(counted, call.settings)))
    end = request.offset + len(page)
    following = end if end < total else None
    notices = [
        "" if patches or hidden else f"No changes{where or ' in the root'}.",
        f"Left out by the permission rules: {plural(hidden, 'file')}." if hidden else "",
        page_notice(f"{end} of {total} lines", following, otherwise="give a file as path") if following else "",
    ]
    return History(commits[: request.limit], [*resumed, *page], notices, following, files)


def _diff_lines(patches: Sequence[Patch], form: DiffFormat) -> Iterator[StyledText]:
    for patch in patches:
        yield [("\n", ""), (one_line(form.name(patch.change.new)), "path")]
        for line in form.lines(patch):
            checkpoint()
            yield line
