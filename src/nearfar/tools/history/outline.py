"""How `history` shows a revision by its definitions: a section for each file, with the uses that a change affects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from nearfar.code.changes import Outcome, RevisionOutline, outline_revision
from nearfar.code.history import OpenHistory
from nearfar.errors import ToolError
from nearfar.git.commits import Change
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import reading_order
from nearfar.replies import StyledText, join_lines, plain
from nearfar.replies.paging import count_fitting, page_notice
from nearfar.text.printable import one_line
from nearfar.text.wording import plural, some_of
from nearfar.tools.declaration import Call
from nearfar.tools.history.affected import Concern, lines_on_uses
from nearfar.tools.history.definitions import OUTSIDE, definition_lines
from nearfar.tools.history.diffs import DiffFormat, History, HistoryRequest
from nearfar.tools.history.revision import FOLDED_NOTICE, version_lines

COMMITS_SHOWN = 3
MESSAGE_CHARS = 300
MIN_FILES_FOLDED = 4
MAX_ELSEWHERE_NAMED = 3
MAX_REVIEWED = 12
"""The most commits and new signatures in a range that is taken to be under review, and not a whole release."""
MAX_CHANGED_FOLLOWED = 6
"""The most changed functions in an outline for which each has its uses under it, whatever changed in it."""
MAX_ADDED_FOLLOWED = 12
NOT_COMPARED_NOTICE = (
    "A file that is not compared has no parser, or is binary or too large; leave out outline for its diff."
)


class _ChangeLine(NamedTuple):
    text: StyledText
    path: str = ""
    """The file whose section this row continues. Empty for a commit or a section's title."""
    concern: Concern | None = None
    """The definition whose remaining uses go under this row."""


async def revision_outline(
    call: Call, history: OpenHistory, form: DiffFormat, request: HistoryRequest, named: Sequence[str], where: str
) -> History:
    services, offset = call.services, request.offset
    seconds = min(call.gate.seconds_left, call.settings.timeout)
    outline = await outline_revision(history, named, services.workers, services.cache, seconds)
    limit = request.limit if "limit" in call.given else COMMITS_SHOWN
    rows = [_ChangeLine(each) for each in form.commit_lines(outline.commits, limit, MESSAGE_CHARS)]
    every = (each for own in outline.outcomes.values() for each in own)
    functions = Counter(each.kind for each in every if each.change.latest.kind is DefinitionKind.FUNCTION)
    is_small = functions["changed"] <= MAX_CHANGED_FOLLOWED
    followed = (
        ["changed", *["added"] * (functions["added"] <= MAX_ADDED_FOLLOWED)] if is_small and outline.commits else []
    )
    sections = [_section(each, outline, form, followed) for each in outline.changes]
    rows += _folded(sections)
    if rows and offset >= len(rows):
        raise ToolError(f"offset={offset} is past the end: this outline has {len(rows)} lines.")
    concerns = sum(not each.concern.is_new for each in rows if each.concern)
    is_survey = len(outline.commits) > MAX_REVIEWED and concerns > MAX_REVIEWED
    if is_survey:
        rows = [each if each.concern and each.concern.is_gone else each._replace(concern=None) for each in rows]
    page, notices = await _page(call, history, rows[offset:])
    notices += ["With so many changes, only removed definitions have their uses; references gives others."] * is_survey
    following = end if (end := offset + len(page)) < len(rows) else None
    if page and rows[offset].path:
        page.insert(0, [(one_line(rows[offset].path), "path"), (" (continued)", "")])
    if not outline.changes and not outline.hidden_files:
        notices.append(f"No changes{where or ' in the root'}.")
    if outline.commits and not (is_small or is_survey):
        notices.append("For the callers of a function whose signature is the same, use references.")
    if outline.elsewhere and not (history.revision.state or history.revision.base):
        names = map(form.name, sorted((each.new for each in outline.elsewhere), key=reading_order))
        notices.append(f"The commit also changed {some_of(names, MAX_ELSEWHERE_NAMED)}.")
    if outline.folded:
        notices.append(FOLDED_NOTICE)
    if any(each.status == "U" for each in outline.changes):
        notices.append("For the conflicts, leave out outline.")
    if any(_remark(each, outline) == "not compared" for each in outline.changes) and not history.objects.has_lacked:
        notices.append(NOT_COMPARED_NOTICE)
    if outline.late:
        notices.append(f"Time ran out before {plural(len(outline.late), 'file')} could be compared. Narrow with path.")
    if outline.hidden_files:
        notices.append(f"Left out by the permission rules: {plural(outline.hidden_files, 'file')}.")
    if following:
        notices.append(page_notice(f"{end} of {len(rows)} lines", following, otherwise="narrow with path"))
    data = [_data(each, form) for change in outline.changes for each in outline.outcomes.get(change, ())]
    others = [form.name(each.new) for each in outline.changes if each not in outline.files]
    return History(outline.commits[:limit], page, notices, following, {"changes": data, "not_compared": others})


def _section(change: Change, outline: RevisionOutline, form: DiffFormat, followed: Sequence[str]) -> list[_ChangeLine]:
    name, rows = form.name(change.new), [_ChangeLine(form.title(change, _remark(change, outline)))]
    if change in outline.files:
        lines = definition_lines(change, outline.outcomes[change], outline.files[change], form.name, followed)
        return [*rows, *(_ChangeLine(text, name, concern) for text, concern in lines)]
    return [*rows, *(_ChangeLine(text, name) for text in version_lines(outline.versions.get(change)))]


def _folded(sections: list[list[_ChangeLine]]) -> list[_ChangeLine]:
    """Join the files' sections. Many in which no definition changed share their lines."""
    idle = [each for each in sections if len(each) == 2 and plain(each[1].text).strip() == f"only {OUTSIDE}"]
    if len(idle) < MIN_FILES_FOLDED:
        return [row for each in sections for row in each]
    title = _ChangeLine([(f"Only {OUTSIDE}, such as imports, changed in {len(idle)} files:", "context")])
    folded = set(map(id, idle))
    return [*(row for each in sections if id(each) not in folded for row in each), title, *(each[0] for each in idle)]


def _remark(change: Change, outline: RevisionOutline) -> str:
    if change in outline.files:
        return "best effort" if outline.files[change].is_guess else ""
    if change in outline.folded:
        return "folded"
    if change in outline.late:
        return "not reached"
    return outline.remarks.get(change) or ("" if change.is_submodule or change.status == "U" else "not compared")


def _data(outcome: Outcome, form: DiffFormat) -> dict[str, Any]:
    data = {"path": form.name(outcome.target), "name": outcome.change.latest.name, "change": outcome.kind}
    if outcome.kind == "moved" and outcome.change.old:
        data |= {"old_path": form.name(outcome.source), "old_name": outcome.change.old.definition.name}
    return data


async def _page(call: Call, history: OpenHistory, rows: Sequence[_ChangeLine]) -> tuple[list[StyledText], list[str]]:
    """Take the rows that fit, each with the uses of its definition under it."""
    rows = rows[: count_fitting((each.text for each in rows), call.settings)]
    uses, notices = await lines_on_uses(call, history, [each.concern for each in rows if each.concern])
    entries = [join_lines([each.text, *(uses.get(each.concern, ()) if each.concern else ())]) for each in rows]
    return entries[: count_fitting(entries, call.settings)], notices
