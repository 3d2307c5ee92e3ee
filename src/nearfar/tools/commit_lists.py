"""How `history` answers: with a list of commits and their part of the diff, or with one revision's whole diff."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from nearfar.errors import ToolError
from nearfar.history.commits import Change, Commit
from nearfar.history.comparison import (
    MAX_COMMITS_COUNTED,
    Comparison,
    Selection,
    checkout_diff,
    compare,
    parse_revision,
)
from nearfar.history.log import HIDDEN_ORIGIN_NOTICE, Entry, Log
from nearfar.history.patches import old_lines, patches_of
from nearfar.history.repository import SHALLOW_NOTICE, SHORT_ID_CHARS, GitFailed, Objects, open_repository
from nearfar.history.visibility import UNTRACED_NOTICE, VisiblePaths, visibility
from nearfar.runtime.threads import in_thread
from nearfar.sources.reading import require_text
from nearfar.sources.target import Target, by_place
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.definitions import Page, find_definer, read_symbol
from nearfar.tools.diff_formats import DiffFormat, commit_data
from nearfar.tools.replies import Room, StyledText, count_fitting, join_lines, plain, plural, where_phrase, with_notices

MAX_REPLY_CHARS = 20_000
NEWEST_BODY_CHARS, OLDER_BODY_CHARS = 600, 200
"""Of a message after its subject, in a list."""
LINES_DIFF_LINES, FILE_DIFF_LINES, FOLDER_DIFF_LINES = 60, 30, 16
"""Of one commit's diff, in a list."""
MAX_FILES_NAMED = 8
SEARCH_SHARE = 0.8
"""Of the time that is left. The rest is for the diffs of what was found."""

_DIFFS_AT_ONCE = 10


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
        return {"commits": list(map(commit_data, self.commits)), **files, "next_offset": self.next_offset}

    def render(self) -> StyledText:
        return with_notices(self.lines, *self.notices)


async def show_history(call: Call, targets: Sequence[Target], request: HistoryRequest) -> History:
    call = call._replace(settings=replace(call.settings, max_length=min(call.settings.max_length, MAX_REPLY_CHARS)))
    targets, ranges, notices = await _subject(call, targets, request.symbol)
    first = targets[0]
    if not (checkout := first.place.checkout):
        raise ToolError(f"{first.shown} comes without its history. Only roots and their revisions have one.")
    repository = await open_repository(checkout.root, first.relative, call.gate, first.shown)
    if first.place.commit and request.revision:
        raise ToolError("Give a rev: path or revision, not both.")
    revision = await parse_revision(repository, first.place.commit or request.revision or "HEAD")
    if any(not (checkout.root / each.relative).is_relative_to(repository.folders.top) for each in targets):
        raise ToolError("The paths lie in different repositories. Ask about each by itself.")
    if revision.state and (ranges or request.pattern):
        raise ToolError(f"{revision.state} changes are in no commit. Leave out revision, or give only a file as path.")

    def permits(path: str) -> bool:
        return any(each.permits(path) for each in targets)

    async with repository.objects(revision.tip) as objects:
        visible = await visibility(repository, objects, permits if targets[1:] else first.permits, call.services.cache)
        form = DiffFormat(lambda path: checkout.name(repository.path_in_root(path) or ""), call.redact)
        if request.revision and not (ranges or request.pattern):
            paths = [repository.own_path(each.relative) for each in targets]
            comparison = await compare(objects, visible, revision, paths)
            reply = await in_thread(_as_diff, call, comparison, form, request, where_phrase(targets))
        else:
            reply = await _CommitList(call, objects, visible, revision, form, request).of(targets, ranges)
    cut = [SHALLOW_NOTICE] if not revision.state and repository.cut_commits() else []
    return reply._replace(
        notices=[*reply.notices, *notices, *cut, "" if visible.former.is_complete else UNTRACED_NOTICE]
    )


async def _subject(
    call: Call, targets: Sequence[Target], symbol: str
) -> tuple[Sequence[Target], list[tuple[int, int]], list[str]]:
    """What the call asks about: paths in one place, and the lines if it is part of one file. Then any notices."""
    notices: list[str] = []
    if symbol:
        file = targets[0]
        if len(targets) > 1 or not file.absolute.is_file():
            file, notices = await find_definer(call, targets, symbol)
        found = (await read_symbol(call, file, symbol, Page(1, 100))).definitions
        ranges = [(each.start_line, each.end_line) for each in found]
        where = f"{one_line(file.name)}:{ranges[0][0]}-{ranges[-1][1]}"
        return [file], ranges, [f"{one_line(symbol[:200])} is at {where}.", *notices]
    if "path" not in call.given:
        return (
            targets[:1],
            [],
            ["This is the first root's history. For another's, give it as path."] * bool(targets[1:]),
        )
    named = [each.lines for each in targets if each.lines and not each.lines.fragment]
    if len(by_place(targets)) > 1 or (named and len({each.relative for each in targets}) > 1):
        raise ToolError("history takes paths in one root, and lines in one file. Ask about each by itself.")
    if named:
        require_text(targets[0].absolute, targets[0].shown)
    return targets, [(max(1, lines.first), max(1, lines.last or lines.first)) for lines in named], notices


class _CommitList:
    def __init__(
        self,
        call: Call,
        objects: Objects,
        visible: VisiblePaths,
        revision: Selection,
        form: DiffFormat,
        request: HistoryRequest,
    ) -> None:
        self._call, self._objects, self._repository = call, objects, visible.repository
        self._revision, self._form, self._request = revision, form, request
        self._log = Log(objects, visible, revision.log_arguments, request.offset + request.limit + 1)
        self._line = next(filter(str.strip, request.pattern.splitlines()), "")
        """The line of the pattern by which a diff's part is chosen."""
        self._notices: list[str] = []

    async def of(self, targets: Sequence[Target], ranges: list[tuple[int, int]]) -> History:
        first, (_, pattern, _, limit, offset) = targets[0], self._request
        paths = list(dict.fromkeys(self._repository.own_path(each.relative) for each in targets))
        is_file = len(paths) == 1 and await self._is_file(first, paths[0])
        try:
            async with asyncio.timeout(min(self._call.gate.seconds_left, self._call.settings.timeout) * SEARCH_SHARE):
                await (
                    self._of_lines(first, paths[0], ranges) if ranges else self._log.of_paths(paths, is_file, pattern)
                )
        except TimeoutError:
            reached = f", at a commit of {self._log.last.date}" if self._log.last else ""
            self._notices.append(f"Time ran out{reached}, so older ones may be missing. Narrow with path or revision.")
        entries = self._log.entries
        if not entries and not first.exists() and (found := first.beside(await first.completed())):
            self._call.notes.append(f"{first.shown} was taken to be {found.shown}.")
            return await self.of([found, *targets[1:]], ranges)
        most_lines = LINES_DIFF_LINES if ranges else FILE_DIFF_LINES if is_file or pattern else FOLDER_DIFF_LINES
        has_subject = "path" in self._call.given or ranges or pattern
        shown = await self._fitting(entries[offset : offset + limit], paths[0], most_lines if has_subject else 0)
        following = offset + len(shown) if shown and offset + len(shown) < len(entries) else None
        if following:
            self._notices.append(f"Commits {offset + 1}-{following}; for older ones, continue with offset={following}.")
        elif self._log.has_hidden_origin:
            self._notices.append(HIDDEN_ORIGIN_NOTICE)
        if any("…" in plain(each) for each in shown):
            self._notices.append("For all of a commit, give its id as revision.")
        if entries and not shown:
            self._notices.append(f"No commits at offset={offset}: there are {len(entries)}.")
        elif not entries:
            what = f'added or removed "{one_line(pattern[:200])}" (in that letter case)' if pattern else "made a change"
            self._notices.insert(0, f"No commit {what}{where_phrase(targets)}. Denied files are not looked at.")
        return History([each.commit for each in entries[offset : offset + len(shown)]], shown, self._notices, following)

    async def _is_file(self, target: Target, path: str) -> bool:
        if target.exists():
            return target.absolute.is_file()
        last = await self._objects.output("log", "-1", "--format=", "--name-only", "-z", self._revision.tip, "--", path)
        return last.strip(b"\n\0").decode("utf-8", "surrogateescape") == path

    async def _of_lines(self, file: Target, path: str, ranges: list[tuple[int, int]]) -> None:
        """The lines are those of the file on disk, which may have been edited since the commit."""
        if not file.place.commit:
            command = [*await checkout_diff(self._objects, self._repository), "--unified=0", self._revision.tip]
            (edits,) = await patches_of(self._objects, command, [Change("M", path, path)])
            moved = [old_lines(edits.hunks, *each) for each in ranges]
            if moved != [*ranges] or any(
                first <= hunk.new_start <= last for hunk in edits.hunks for first, last in ranges
            ):
                was = ", ".join(f"{first}-{last}" for first, last in filter(None, moved))
                now = f"these were lines {was}" if was else "these lines are new"
                self._notices.append(f"The file has changed since {self._revision.tip[:SHORT_ID_CHARS]}: {now}.")
            ranges = list(filter(None, moved))
        try:
            if ranges:
                await self._log.of_lines(path, ranges, self._line)
        except GitFailed as error:
            if "has only" in error.messages:
                raise ToolError(f"Those lines are past the end of {file.shown}.") from None
            if "There is no path" not in error.messages:
                raise
            self._notices.append(f"{file.shown} is not in {self._revision.tip[:SHORT_ID_CHARS]}.")

    async def _fitting(self, entries: Sequence[Entry], path: str, most_lines: int) -> list[StyledText]:
        room, shown = Room(self._call.settings), list[StyledText]()
        for start in range(0, len(entries), _DIFFS_AT_ONCE):
            batch = entries[start : start + _DIFFS_AT_ONCE]
            for entry in await self._log.with_patches(batch, self._line) if most_lines else batch:
                body = self._body(entry.commit, OLDER_BODY_CHARS if shown else NEWEST_BODY_CHARS)
                heading: StyledText = [("\n" if shown else "", ""), *self._form.heading(entry.commit)]
                text = join_lines([heading, *body, *self._diff(entry, path, most_lines)])
                if not room.take(plain(text)) and shown:
                    return shown
                shown.append(text)
        return shown

    def _body(self, commit: Commit, most_chars: int) -> Iterator[StyledText]:
        body = self._call.redact(commit.message.partition("\n")[2].strip("\n"))
        if len(body) > most_chars:
            body = f"{body[: max(body.rfind(' ', 0, most_chars), most_chars // 2)]} …"
        return ([(f"  {line}", "")] for line in body.split("\n") if line.strip())

    def _diff(self, entry: Entry, path: str, room: int) -> Iterator[StyledText]:
        shown = 0
        for patch in entry.patches or ():
            if room <= 0:
                break
            shown += 1
            if patch.change[:3] != ("M", path, path) or not patch.hunks:
                yield self._form.title(patch.change, patch.is_binary)
            yield from islice(self._form.lines(patch, self._line), room)
            room -= sum(1 + len(hunk.lines) for hunk in patch.hunks) or 1
            if room < 0:
                yield [(f"… {plural(-room, 'more line')}", "context")]
        if rest := entry.changes[shown:]:
            names = ", ".join(plain(self._form.title(change)) for change in rest[:MAX_FILES_NAMED])
            more = f" … and {len(rest) - MAX_FILES_NAMED} more" if len(rest) > MAX_FILES_NAMED else ""
            yield [(f"{'Also changed' if shown else 'Changed'}: {names}{more}", "context")]


def _as_diff(call: Call, comparison: Comparison, form: DiffFormat, request: HistoryRequest, where: str) -> History:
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
        lines.append([*form.title(patch.change, patch.is_binary), (counts, "number")])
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
        "" if patches else f"No changes{where or ' in the root'}.",
        f"Left out by the permission rules: {plural(hidden, 'file')}." if hidden else "",
        f"{end} of {len(lines)} lines; continue with offset={end}, or give a file as path." if following else "",
    ]
    return History(commits[: request.limit], [*resumed, *lines[request.offset : end]], notices, following, files)
