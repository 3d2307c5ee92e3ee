"""The diffs of changed files, and the parts of a diff that matter to a question."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.history.commits import Change
from nearfar.history.repository import GitFailed, Objects
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.ripgrep import argument_batches
from nearfar.text.decoding import LATIN_1_FALLBACK

MAX_PATCH_BYTES = 50_000_000
USUAL_PATCH_BYTES = 10_000_000
"""A diff over this is made again, without the files over LARGE_FILE_BYTES."""
LARGE_FILE_BYTES = 1_000_000
CONTEXT_LINES = 2
BINARY = "binary"

# @@ -10,3 +12,4 @@ def send(self):
# A merge's has a range and an `@` for each parent: @@@ -10,3 -10,2 +12,4 @@@
_HUNK_HEADER = re.compile(
    r"@(?P<parents>@+) -(?P<old>\d+)(?:,(?P<old_count>\d+))?(?: -[\d,]+)* "
    r"\+(?P<new>\d+)(?:,(?P<new_count>\d+))? @@+(?P<heading>.*)"
)
_FILE_HEADER = re.compile(rb"^diff --(git|cc) ", re.MULTILINE)
# A merge's diff starts with the file's id in each parent, or zeros: index 0000000,3fa9c21..77b01d4
_ABSENT_IN_A_PARENT = re.compile(rb"index (?:\w+,)*0+[,.]")
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')


class Hunk(NamedTuple):
    old_start: int
    """The number of the first line on that side; if it has none there, of the line after."""
    new_start: int
    lines: list[str]
    """Each starts with a space, `-` or `+`, or with a backslash for git's note of a missing line end."""
    heading: str = ""

    def counts(self) -> tuple[int, int]:
        marks = "".join(line[:1] for line in self.lines)
        return marks.count(" ") + marks.count("-"), marks.count(" ") + marks.count("+")

    def touches(self, first: int, last: int) -> bool:
        """Whether it changes any of these lines of the new side, or removes some between them."""
        number = self.new_start
        for line in self.lines:
            if line[0] in "+-" and first <= number <= last:
                return True
            number += line[0] in " +"
        return False

    def header(self) -> str:
        old, new = self.counts()
        return f"@@ -{self.old_start - (not old)},{old} +{self.new_start - (not new)},{new} @@{self.heading}"


class Patch(NamedTuple):
    change: Change
    hunks: list[Hunk]
    remark: str = ""
    """Why it has no hunks, or what they do not show."""

    def count(self, mark: str) -> int:
        return sum(line.startswith(mark) for hunk in self.hunks for line in hunk.lines)


class FileDiff(NamedTuple):
    names: str
    """As in `a/OLD b/NEW`. For a merge, only the file's path."""
    hunks: list[Hunk]
    remark: str
    is_new_to_a_parent: bool = False


class _TooLong(ToolError):
    pass


async def patches_of(
    objects: Objects, comparison: Sequence[str], changes: Sequence[Change], within: Sequence[str] | None = None
) -> list[Patch]:
    """One for each change, and of no other file. `comparison` is a diff command with what it compares.

    `within` are folders that hold them all, for when the changes are too many to name.
    """
    if not changes:
        return []
    named = within or [path for change in changes for path in (change.old, change.new)]
    copies = ["--find-copies-harder"] if any(change.status == "C" for change in changes) else []
    try:
        found = await _diffs(objects, [*comparison, objects.rename_option, *copies], named)
        # git pairs a file with the one that it was renamed from, even where that may not be shown.
        if unpaired := [change.new for change in changes if _names(change) not in found]:
            found |= await _diffs(objects, [*comparison, "--no-renames"], unpaired)
    except GitFailed as error:
        if not (error.lacks_objects and objects.is_partial):
            raise
        return [Patch(change, []) for change in changes]
    diffs = (found.get(_names(change), FileDiff("", [], "")) for change in changes)
    return [Patch(change, diff.hunks, diff.remark) for change, diff in zip(changes, diffs, strict=True)]


def split_diffs(output: bytes) -> Iterator[FileDiff]:
    """A merge's combined diff is given as against its first parent."""
    for block in _FILE_HEADER.split(output)[2::2]:
        checkpoint()
        names, _, body = block.partition(b"\n")
        name = os.fsdecode(_QUOTED.sub(lambda quoted: codecs.escape_decode(quoted[1])[0], names))
        if b"\0" in body or b"\nBinary files " in body:
            yield FileDiff(name, [], BINARY)
            continue
        hunks = _parse_hunks(body.decode("utf-8", LATIN_1_FALLBACK))
        remark = _line_end_change(hunks) if b"\r\n" in body else ""
        for hunk in hunks:
            hunk.lines[:] = [line.removesuffix("\r") for line in hunk.lines]
        yield FileDiff(name, hunks, remark, bool(_ABSENT_IN_A_PARENT.match(body)))


def changes_count_of(hunks: Sequence[Hunk], text: str) -> bool:
    """Whether they add or remove the text, and do not merely move it."""
    before, after = (
        "\n".join(line[1:] for hunk in hunks for line in hunk.lines if line[0] in marks) for marks in (" -", " +")
    )
    return before.count(text) != after.count(text)


def around(hunks: Sequence[Hunk], text: str = "") -> Iterator[Hunk]:
    """Only the changed lines that hold `text`, and a few lines around them.

    Of a text of several lines, some may be unchanged. The longest of those in a changed line stands for it.
    """
    if "\n" in text:
        changed = "\n".join(line[1:] for hunk in hunks for line in hunk.lines if line[0] in "+-")
        text = max((line for line in text.splitlines() if line in changed), key=len, default="")
    for hunk in hunks:
        hits = (place for place, line in enumerate(hunk.lines) if line[0] in "+-" and text in line[1:])
        kept = {near for place in hits for near in range(place - CONTEXT_LINES, place + CONTEXT_LINES + 1)}
        old, new, part = hunk.old_start, hunk.new_start, None
        for place, line in enumerate(hunk.lines):
            if place in kept:
                part = part or Hunk(old, new, [], "" if place else hunk.heading)
                part.lines.append(line)
            elif part:
                yield part
                part = None
            old, new = old + (line[0] in " -"), new + (line[0] in " +")
        if part:
            yield part


def old_lines(hunks: Sequence[Hunk], first: int, last: int) -> tuple[int, int] | None:
    """Where these lines of the new side were on the old one, by hunks without context. None if all of them are new."""

    def old_line(line: int, is_last: bool) -> int:
        shift = 0
        for hunk in (hunk for hunk in hunks if hunk.new_start <= line):
            old, new = hunk.counts()
            if line < hunk.new_start + new:
                return hunk.old_start + old - 1 if is_last else hunk.old_start
            shift += old - new
        return line + shift

    start, end = old_line(first, False), old_line(last, True)
    return (start, end) if start <= end else None


async def _diffs(objects: Objects, comparison: Sequence[str], paths: Sequence[str]) -> dict[str, FileDiff]:
    """By their names."""
    try:
        output, opaque = await _diff_text(objects, comparison, paths, USUAL_PATCH_BYTES), BINARY
    except _TooLong:
        # git then calls the large files binary.
        shorter = ["-c", f"core.bigFileThreshold={LARGE_FILE_BYTES}", *comparison]
        output, opaque = await _diff_text(objects, shorter, paths, MAX_PATCH_BYTES), "binary or too large to show"

    def by_names() -> dict[str, FileDiff]:
        found: dict[str, FileDiff] = {}
        for names, hunks, remark, _ in split_diffs(output):
            earlier = found[names].hunks if names in found else []  # A file that became a link has two diffs.
            found[names] = FileDiff(names, earlier + hunks, opaque if remark == BINARY else remark)
        return found

    return await in_thread(by_names)


async def _diff_text(objects: Objects, comparison: Sequence[str], paths: Sequence[str], max_bytes: int) -> bytes:
    output = bytearray()

    def take(data: bytes) -> None:
        output.extend(data)
        if len(output) > max_bytes:
            raise _TooLong(f"The diff is over {max_bytes:,} bytes. Give a narrower path.")

    for batch in argument_batches(dict.fromkeys(paths)):
        await objects.stream([*comparison, "--patch", "--", *(path[2:] or "." for path in batch)], take)
    return bytes(output)


def _parse_hunks(text: str) -> list[Hunk]:
    hunks, parents = list[Hunk](), 1
    for line in text.split("\n"):
        if header := _HUNK_HEADER.match(line):
            # A side with no lines is given the number of the line before.
            old, new = (int(header[side]) + (header[f"{side}_count"] == "0") for side in ("old", "new"))
            hunks.append(Hunk(max(old, 1), max(new, 1), [], header["heading"].rstrip()))
            parents = len(header["parents"])
        elif hunks and line and not line.startswith("* Unmerged path "):
            # A line has a mark for each parent. One that only another parent had is left out.
            is_of_another_parent = line[0] != "-" and "-" in line[:parents]
            hunks[-1].lines.extend([] if is_of_another_parent else [line[0] + line[parents:]])
    return hunks


def _line_end_change(hunks: Sequence[Hunk]) -> str:
    """Lines are shown without their ends, so such a change would look like none."""
    lines = [line for hunk in hunks for line in hunk.lines]
    ended = [line for line, following in pairwise([*lines, ""]) if not following.startswith("\\")]
    removed, added = ({line[1:] for line in ended if line[0] == mark} for mark in "-+")
    if any(f"{line}\r" in added for line in removed):
        return "line ends changed to CRLF"
    return "line ends changed to LF" if any(f"{line}\r" in removed for line in added) else ""


def _names(change: Change) -> str:
    return f"a/{change.old} b/{change.new}"
