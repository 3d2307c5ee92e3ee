"""How `history` lists the commits behind a path or a text, each with its part of the diff."""

import asyncio
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from itertools import islice

from nearfar.errors import ToolError
from nearfar.files.reading import read_start
from nearfar.git.commits import Change, Commit, changes_of
from nearfar.git.comparison import Selection, checkout_diff
from nearfar.git.log import DIFFS_AT_ONCE, HIDDEN_ORIGIN_NOTICE, Entry, Log
from nearfar.git.patches import old_lines, patches_of
from nearfar.git.repository import SHORT_ID_CHARS, GitFailed, Objects
from nearfar.git.visibility import VisiblePaths
from nearfar.places.target import Target
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.diff_formats import DiffFormat, History, HistoryRequest
from nearfar.tools.replies import Room, StyledText, join_lines, plain, plural, where_phrase

NEWEST_BODY_CHARS, OLDER_BODY_CHARS = 600, 200
"""Of a message after its subject, in a list."""
LINES_DIFF_LINES, FILE_DIFF_LINES, FOLDER_DIFF_LINES = 60, 30, 16
"""Of one commit's diff, in a list."""
MAX_FILES_NAMED = 8
SEARCH_SHARE = 0.8
"""Of the time that is left. The rest is for the diffs of what was found."""


class CommitList:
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
        self._visible = visible
        self._revision, self._form, self._request = revision, form, request
        self._log = Log(objects, visible, revision.log_arguments, request.offset + request.limit + 1)
        self._text = request.pattern.replace("\r\n", "\n")
        self._notices: list[str] = []

    async def of(self, targets: Sequence[Target], ranges: list[tuple[int, int]]) -> History:
        first, (_, pattern, _, limit, offset) = targets[0], self._request
        paths = list(dict.fromkeys(self._repository.own_path(each.relative) for each in targets))
        is_file = len(paths) == 1 and await self._is_file(first, paths[0])
        if is_file and first.exists() and not first.place.commit and not self._request.revision:
            paths = [await self._committed_name(first, paths[0])]
        await self._search(first, paths, ranges, is_file)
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
        elif not entries and not self._notices:
            what = f'added or removed the literal text "{one_line(pattern[:200])}"' if pattern else "made a change"
            how = "Letter case counts, and denied, binary and UTF-16 files" if pattern else "Denied files"
            self._notices.append(f"No commit {what}{where_phrase(targets)}. {how} are not looked at.")
        elif not entries:
            self._notices.insert(0, "No commit was found.")
        if not pattern.isascii():
            self._notices.append("The text was sought in UTF-8 only.")
        if is_file and read_start(first.absolute, 2) in (BOM_UTF16_LE, BOM_UTF16_BE):
            self._notices.append(f"{first.shown} is in UTF-16, which git takes for binary and cannot compare by line.")
        return History([each.commit for each in entries[offset : offset + len(shown)]], shown, self._notices, following)

    async def _search(self, first: Target, paths: list[str], ranges: list[tuple[int, int]], is_file: bool) -> None:
        """Fill the log, as far as time and the clone allow."""
        try:
            async with asyncio.timeout(min(self._call.gate.seconds_left, self._call.settings.timeout) * SEARCH_SHARE):
                if ranges:
                    await self._of_lines(first, paths[0], ranges)
                else:
                    await self._log.of_paths(paths, is_file, self._text)
                    while self._text and not await self._log.confirm(self._text):
                        await self._log.of_paths(paths, is_file, self._text)
        except TimeoutError:
            reached = f", at a commit of {self._log.last.date}" if self._log.last else ""
            self._notices.append(f"Time ran out{reached}, so older ones may be missing. Narrow with path or revision.")
        except GitFailed as error:
            if not (error.lacks_objects and self._objects.is_partial):
                raise
            if not self._log.entries:
                hint = " A file as path, with no lines or pattern, needs fewer." if ranges or self._text else ""
                raise ToolError(f"{error}{hint}") from None
        if self._text:
            await self._log.confirm(self._text)  # What a search had found when it was cut short.

    async def _is_file(self, target: Target, path: str) -> bool:
        if target.exists():
            return target.absolute.is_file()
        last = await self._objects.output("log", "-1", "--format=", "--name-only", "-z", self._revision.tip, "--", path)
        return last.strip(b"\n\0").decode("utf-8", "surrogateescape") == path

    async def _committed_name(self, file: Target, path: str) -> str:
        """Another, if the file's rename is staged."""
        if await self._objects.output("ls-tree", "--full-tree", self._revision.tip, "--", path):
            return path
        command = [*await checkout_diff(self._objects, self._repository), "--cached", self._revision.tip]
        for change in self._visible.of(await changes_of(self._objects, command)):
            if change.status == "R" and change.new == path:
                self._notices.append(f"Its rename from {one_line(self._form.name(change.old))} is not committed yet.")
                return change.old
        self._notices.append(f"{file.shown} is not committed.")
        return path

    async def _of_lines(self, file: Target, path: str, ranges: list[tuple[int, int]]) -> None:
        """The lines are those of the file on disk, which may have been edited since the commit has it as `path`."""
        if not file.place.commit:
            command = [*await checkout_diff(self._objects, self._repository), "--unified=0", self._revision.tip]
            (edits,) = await patches_of(
                self._objects, command, [Change("M", path, self._repository.own_path(file.relative))]
            )
            moved = [old_lines(edits.hunks, *each) for each in ranges]
            is_edited = any(first <= hunk.new_start <= last for hunk in edits.hunks for first, last in ranges)
            was = ", ".join(f"{first}-{last}" for first, last in filter(None, moved))
            since = f"The file has changed since {self._revision.tip[:SHORT_ID_CHARS]}"
            if moved != [*ranges]:
                self._notices.append(f"{since}: these were lines {was}." if was else f"{since}: these lines are new.")
            elif is_edited:
                self._notices.append(f"{since}, in these lines too.")
            elif edits.remark and not edits.hunks:
                self._notices.append(f"{since}, so these lines may have had other numbers.")
            ranges = list(filter(None, moved))
        try:
            if ranges:
                await self._log.of_lines(path, ranges, self._text)
        except GitFailed as error:
            if "has only" in error.messages:
                raise ToolError(f"Those lines are past the end of {file.shown}.") from None
            if "There is no path" not in error.messages:
                raise
            self._notices.append(f"{file.shown} is not in {self._revision.tip[:SHORT_ID_CHARS]}.")

    async def _fitting(self, entries: Sequence[Entry], path: str, most_lines: int) -> list[StyledText]:
        room, shown = Room(self._call.settings), list[StyledText]()
        for start in range(0, len(entries), DIFFS_AT_ONCE):
            batch = entries[start : start + DIFFS_AT_ONCE]
            for entry in await self._log.with_patches(batch, self._text) if most_lines else batch:
                body = self._body(entry.commit, OLDER_BODY_CHARS if shown else NEWEST_BODY_CHARS)
                heading: StyledText = [("\n" if shown else "", ""), *self._form.heading(entry.commit)]
                text = join_lines([heading, *body, *self._diff(entry, path, most_lines)])
                if not room.take(plain(text)) and shown:
                    return shown
                shown.append(text)
        return shown

    def _body(self, commit: Commit, most_chars: int) -> Iterator[StyledText]:
        body = commit.message.partition("\n")[2].strip("\n")
        if len(body) > most_chars:
            body = f"{body[: max(body.rfind(' ', 0, most_chars), most_chars // 2)]} …"
        return ([(f"  {line}", "")] for line in body.split("\n") if line.strip())

    def _diff(self, entry: Entry, path: str, room: int) -> Iterator[StyledText]:
        shown = 0
        for patch in entry.patches or ():
            if room <= 0:
                break
            shown += 1
            if patch.change[:3] != ("M", path, path) or patch.remark or not patch.hunks:
                yield self._form.title(patch.change, patch.remark)
            yield from islice(self._form.lines(patch, self._text), room)
            room -= patch.length or 1
            if room < 0:
                yield [(f"… {plural(-room, 'more line')}", "context")]
        if rest := entry.changes[shown:]:
            names = ", ".join(plain(self._form.title(change)) for change in rest[:MAX_FILES_NAMED])
            more = f" … and {len(rest) - MAX_FILES_NAMED} more" if len(rest) > MAX_FILES_NAMED else ""
            yield [(f"{'Also changed' if shown else 'Changed'}: {names}{more}", "context")]
