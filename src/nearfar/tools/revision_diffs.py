"""How `history` shows one revision: its commits, a summary by file, and then the diffs."""

from itertools import islice

from nearfar.errors import ToolError
from nearfar.history.comparison import MAX_COMMITS_COUNTED, Comparison
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.diff_formats import DiffFormat, History, HistoryRequest
from nearfar.tools.replies import StyledText, count_fitting, plural


def revision_diff(call: Call, comparison: Comparison, form: DiffFormat, request: HistoryRequest, where: str) -> History:
    """The commits, a summary by file and the diffs are one text, and `offset` counts its lines."""
    commits, patches, hidden = comparison
    lines = [form.heading(commit) for commit in commits[: request.limit]]
    if len(commits) == 1:
        lines += [[(form.cut(f"  {line}"), "")] for line in commits[0].message.split("\n")[1:] if line.strip()]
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
    resumed: list[StyledText] = []
    for patch in (each for each in patches if each.hunks):
        start, name = len(lines), one_line(form.name(patch.change.new))
        lines += [[("\n", ""), (name, "path")], *form.lines(patch)]
        if start < request.offset < len(lines):
            resumed = [[(name, "path"), (" (continued)", "")]]
    if lines and request.offset >= len(lines):
        raise ToolError(f"offset={request.offset} is past the end: this revision's text has {len(lines)} lines.")
    end = request.offset + count_fitting(islice(lines, request.offset, None), call.settings)
    following = end if end < len(lines) else None
    notices = [
        "" if patches or hidden else f"No changes{where or ' in the root'}.",
        f"Left out by the permission rules: {plural(hidden, 'file')}." if hidden else "",
        f"{end} of {len(lines)} lines; continue with offset={end}, or give a file as path." if following else "",
    ]
    return History(commits[: request.limit], [*resumed, *lines[request.offset : end]], notices, following, files)
