"""How `history` lists the commits behind a path or a text, each with its part of the diff."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from nearfar.code.history import CommitSearch, OpenHistory
from nearfar.files.reading import read_start, text_from
from nearfar.git.commits import Commit, commits_saying
from nearfar.git.log import DIFFS_AT_ONCE, HIDDEN_ORIGIN_NOTICE, Entry, Log
from nearfar.git.unpacking import small_contents
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.places.target import Target, where_phrase
from nearfar.replies import StyledText, join_lines, plain
from nearfar.replies.paging import Room, count_fitting, page_notice
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.arguments import UNLIMITED
from nearfar.tools.declaration import Call
from nearfar.tools.history.diffs import DiffFormat, History, HistoryRequest, diff_format, message_lines
from nearfar.tools.history.hunk_names import with_named_hunks

ONLY_BODY_CHARS, NEWEST_BODY_CHARS, OLDER_BODY_CHARS = 700, 300, 120
"""How much a list shows of a message after its subject."""
LINES_DIFF_LINES, FILE_DIFF_LINES, FOLDER_DIFF_LINES = 60, 30, 16
"""How much a list shows of one commit's diff."""
ONLY_FOLDER_DIFF_LINES = 100
MAX_CHARS_WITH_DIFFS = 3_000
"""The length from which a list of a path's commits goes on without diffs, unless the call gives `limit`."""
MAX_FILES_NAMED = 8
MAX_TAGS_TRIED = 8
MAX_BACKPORT_BYTES = 1_000_000
_SPARE_LINES = 15
"""The lines that are left free in a full reply, for the files' titles and the names of the others."""


class CommitList:
    def __init__(self, call: Call, history: OpenHistory, request: HistoryRequest) -> None:
        self._call, self._history, self._request = call, history, request
        self._form = DiffFormat(history.name, call.encodings)
        self._text = request.pattern.replace("\r\n", "\n")
        self._shortened: set[str] = set()
        """The ids of the commits whose message or diff was cut."""
        self._bare = 0
        """The number of commits, at the end of the list, that have only their heading."""

    async def of(self, targets: Sequence[Target], ranges: list[tuple[int, int]]) -> History:
        first, history, (_, pattern, _, limit, offset, message, *_) = targets[0], self._history, self._request
        among = await commits_saying(history.objects, history.revision.log_arguments, message) if message else None
        search = CommitSearch(history, self._text, offset + limit + 1, among)
        seconds = min(self._call.gate.seconds_left, self._call.settings.timeout)
        path, is_file = await search.run(targets, ranges, seconds, is_from_disk=not self._request.revision)
        log, notices, entries = search.log, search.notices, search.log.entries
        if not entries and not first.exists() and (found := first.beside(await first.completed())):
            self._call.notes.append(f"{first.shown} was taken to be {found.shown}.")
            return await self.of([found, *targets[1:]], ranges)
        is_default = "limit" not in self._call.given
        if is_default and ranges and not offset and entries and self._is_named(entries[0]):
            self._request = self._request._replace(limit=(limit := 1))
        most_lines = LINES_DIFF_LINES if ranges else FILE_DIFF_LINES if is_file and not pattern else FOLDER_DIFF_LINES
        most_lines = most_lines if limit > 1 else UNLIMITED if is_file or pattern else ONLY_FOLDER_DIFF_LINES
        self._form = await diff_format(self._call, history)
        has_subject = "path" in self._call.given or ranges or pattern
        shown = await self._fitting(log, entries[offset : offset + limit], path, most_lines if has_subject else 0)
        following = offset + len(shown) if shown and offset + len(shown) < len(entries) else None
        if following:
            notices.append(page_notice(f"Commits {offset + 1}-{following}", following, "for older ones, continue with"))
        elif log.has_hidden_origin:
            notices.append(HIDDEN_ORIGIN_NOTICE)
        commits = [each.commit for each in entries[offset : offset + len(shown)]]
        if self._bare:
            notices.append(f"For the diffs of the last {self._bare}, use offset={offset + len(shown) - self._bare}.")
        if any(each.id in self._shortened for each in commits):
            notices.append("For all of a commit, give its id as revision.")
        if entries and not shown:
            notices.append(f"No commits at offset={offset}: there are {len(entries)}.")
        elif not entries and not notices:
            what = f'added or removed the literal text "{one_line(pattern[:200])}"' if pattern else "made a change"
            how = "Letter case counts, and denied, binary and UTF-16 files" if pattern else "Denied files"
            what += f' with "{one_line(message[:200])}" in its message or author' * bool(message)
            notices.append(f"No commit {what}{where_phrase(targets)}. {how} are not looked at.")
        elif not entries:
            notices.insert(0, "No commit was found.")
        if pattern and commits and not following and (tag := await self._backport(entries[-1])):
            notices.append(f"The earlier release {one_line(tag)} has the text too, from another branch.")
        if not pattern.isascii():
            notices.append("The text was sought in UTF-8 only.")
        if is_file and read_start(first.absolute, 2) in (BOM_UTF16_LE, BOM_UTF16_BE):
            notices.append(f"{first.shown} is in UTF-16, which git takes for binary and cannot compare by line.")
        return History(commits, shown, notices, following)

    def _is_named(self, entry: Entry) -> bool:
        """Whether `revision` is this commit's id, so that the call asks what that one did."""
        revision = self._request.revision.lower()
        return bool(revision) and entry.commit.id.startswith(revision)

    async def _backport(self, oldest: Entry) -> str | None:
        """Find the first of the releases, just before that of the commit which brought the text, that have it too."""
        releases, history, path = self._form.releases, self._history, oldest.changes[0].new if oldest.changes else ""
        added = (
            line for patch in oldest.patches or () for hunk in patch.hunks for line in hunk.lines if line[0] == "+"
        )
        if (
            not (own := releases.of(oldest.commit.id))
            or history.revision.base
            or not any(self._text in each for each in added)
        ):
            return None
        earlier = list(zip(releases.names, releases.tips, strict=False))[: releases.names.index(own)][-MAX_TAGS_TRIED:]
        tags = {tip: name for name, tip in earlier if history.visible.shows(path, tip) and "\n" not in path}

        async def has_text(*commits: str) -> bool:
            files = await small_contents(history.objects, [f"{each}:{path}" for each in commits], MAX_BACKPORT_BYTES)
            return await in_thread(
                lambda: any(self._text in text_from(data, path, self._call.redact).text for data in files.values())
            )

        if tags and await has_text(*tags) and not await has_text(f"{oldest.commit.id}^"):
            for tip, name in tags.items():
                if await has_text(tip):
                    return name
        return None

    async def _fitting(self, log: Log, entries: Sequence[Entry], path: str, most_lines: int) -> list[StyledText]:
        room, shown, used = Room(self._call.settings), list[StyledText](), 0
        is_rationed = bool(most_lines) and not self._text and "limit" not in self._call.given
        for start in range(0, len(entries), DIFFS_AT_ONCE):
            batch = entries[start : start + DIFFS_AT_ONCE]
            for entry in await log.with_patches(batch, self._text) if most_lines else batch:
                if is_rationed and used > MAX_CHARS_WITH_DIFFS:
                    text: StyledText = [("" if self._bare else "\n", ""), *self._form.heading(entry.commit)]
                    if not room.take(plain(text)):
                        return shown
                    self._bare += 1
                    shown.append(text)
                    continue
                if self._request.limit == 1 and entry.patches and not self._text:
                    named = await with_named_hunks(self._call, self._history, entry.patches)
                    entry = entry._replace(patches=named)
                most_chars = (
                    ONLY_BODY_CHARS if self._request.limit == 1 else OLDER_BODY_CHARS if shown else NEWEST_BODY_CHARS
                )
                body = list(self._body(entry.commit, most_chars))
                heading: StyledText = [("\n" if shown else "", ""), *self._form.heading(entry.commit)]
                text = join_lines([heading, *body, *self._diff(entry, path, most_lines)])
                used += len(plain(text))
                if not (fits := room.take(plain(text))) and shown:
                    return shown
                if not fits and most_lines == UNLIMITED:
                    lines = count_fitting(
                        chain([heading], body, self._diff(entry, path, most_lines)), self._call.settings
                    )
                    text = join_lines(
                        [heading, *body, *self._diff(entry, path, max(1, lines - len(body) - _SPARE_LINES))]
                    )
                shown.append(text)
        return shown

    def _body(self, commit: Commit, most_chars: int) -> Iterator[StyledText]:
        lines, is_cut = message_lines(commit, most_chars, self._request.message)
        self._shortened.update([commit.id] * is_cut)
        return iter(lines)

    def _diff(self, entry: Entry, path: str, room: int) -> Iterator[StyledText]:
        # The patches come source first. For a pattern, those of tests and docs mostly repeat the first one.
        shown, ends_with_source = 0, self._text and room != UNLIMITED
        for patch in entry.patches or ():
            if room <= 0 or (ends_with_source and shown and file_kind(patch.change.new) is not FileKind.SOURCE):
                break
            shown += 1
            if patch.change[:3] != ("M", path, path) or patch.remark or not patch.hunks:
                yield self._form.title(patch.change, patch.remark)
            yield from islice(self._form.lines(patch, self._text), room)
            room -= patch.length or 1
            if room < 0:
                self._shortened.add(entry.commit.id)
                yield [(f"… {plural(-room, 'more line')}", "context")]
        if rest := entry.changes[shown:]:
            names = ", ".join(plain(self._form.title(change)) for change in rest[:MAX_FILES_NAMED])
            more = f" … and {len(rest) - MAX_FILES_NAMED} more" if len(rest) > MAX_FILES_NAMED else ""
            self._shortened.update([entry.commit.id] if more else [])
            yield [(f"{'Also changed' if shown else 'Changed'}: {names}{more}", "context")]
