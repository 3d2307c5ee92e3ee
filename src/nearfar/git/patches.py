"""The diffs of changed files, and the parts of a diff that matter to a question."""

import codecs
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.reading import text_kind
from nearfar.files.ripgrep import argument_batches
from nearfar.git.commits import Change
from nearfar.git.repository import GitFailed, Objects
from nearfar.permissions.redaction import MARK, Redactor, TextKind
from nearfar.permissions.secret_shapes import may_start_inside_key
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.decoding import UTF_8, encoding_of

MAX_PATCH_BYTES = 50_000_000
USUAL_PATCH_BYTES = 10_000_000
"""The size above which a diff is made again, without the files over LARGE_FILE_BYTES."""
LARGE_FILE_BYTES = 1_000_000
CONTEXT_LINES = 2
BINARY = "binary"
MAX_HEADING_CHARS = 75
"""The size from which a hunk's heading is dropped: git cuts it at 80 bytes, perhaps in the middle of a secret."""

# @@ -10,3 +12,4 @@ def send(self):
# A merge's has a range and an `@` for each parent: @@@ -10,3 -10,2 +12,4 @@@
_HUNK_HEADER = re.compile(
    r"\n@(?P<parents>@+) -(?P<old>\d+)(?:,(?P<old_count>\d+))?(?: -[\d,]+)* "
    r"\+(?P<new>\d+)(?:,(?P<new_count>\d+))? @@+(?P<heading>.*)"
)
_FILE_HEADER = re.compile(rb"^diff --(git|cc) ", re.MULTILINE)
# A merge's diff starts with the file's id in each parent, or zeros: index 0000000,3fa9c21..77b01d4
_ABSENT_IN_A_PARENT = re.compile(rb"index (?:\w+,)*0+[,.]")
_LINE = re.compile(r"\n(.*)")
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')


class Hunk(NamedTuple):
    old_start: int
    """The number of the first line on that side; if it has none there, of the line after."""
    new_start: int
    text: str
    """The lines, each after a line break. As one string, a large diff takes a tenth of the room of a list."""
    heading: str = ""

    @property
    def lines(self) -> Iterator[str]:
        """The lines. Each starts with a space, `-` or `+`, or a backslash for git's note of a missing line end."""
        return (line[1] for line in _LINE.finditer(self.text))

    def marked(self, marks: str) -> int:
        """Count the lines that start with one of these."""
        return sum(self.text.count(f"\n{mark}") for mark in marks)

    def counts(self) -> tuple[int, int]:
        return self.marked(" -"), self.marked(" +")

    def touches(self, first: int, last: int) -> bool:
        """Whether it changes any of these lines of the new side, or removes some between them."""
        number = self.new_start
        for line in self.lines:
            if line[0] in "+-" and first <= number <= last:
                return True
            number += line[0] in " +"
        return False

    def first_change(self) -> tuple[bool, int]:
        """Return whether the first changed line that has text is an added one, and its number on that side."""
        old, new = self.old_start, self.new_start
        for line in self.lines:
            if line[0] in "+-" and line[1:].strip():
                return (True, new) if line[0] == "+" else (False, old)
            old, new = old + (line[0] in " -"), new + (line[0] in " +")
        return True, self.new_start

    def header(self) -> str:
        old, new = self.counts()
        return f"@@ -{self.old_start - (not old)},{old} +{self.new_start - (not new)},{new} @@{self.heading}"


class Patch(NamedTuple):
    change: Change
    hunks: list[Hunk]
    remark: str = ""
    """A note on why there are no hunks, or on what they do not show."""
    encoding: str = UTF_8

    def count(self, marks: str) -> int:
        return sum(hunk.marked(marks) for hunk in self.hunks)

    @property
    def length(self) -> int:
        """The number of lines, with the hunks' headers."""
        return sum(1 + hunk.text.count("\n") for hunk in self.hunks)

    def matches_only_in_secret(self, text: str) -> bool:
        """Whether git, which sees no redaction, may have picked this change for a `text` that is part of a secret."""
        return any(MARK in hunk.text for hunk in self.hunks) and not changes_count_of(self.hunks, text)


class FileDiff(NamedTuple):
    names: str
    """The file's names, as in `a/OLD b/NEW`. For a merge, only its path."""
    hunks: list[Hunk]
    remark: str
    is_new_to_a_parent: bool = False
    encoding: str = UTF_8

    def patch(self, change: Change) -> Patch:
        return Patch(change, self.hunks, self.remark, self.encoding)


class _TooLong(ToolError):
    pass


async def patches_of(
    objects: Objects, comparison: Sequence[str], changes: Sequence[Change], within: Sequence[str] | None = None
) -> list[Patch]:
    """Return a patch for each change, and of no other file. `comparison` is a diff command with what it compares.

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
    return [diff.patch(change) for change, diff in zip(changes, diffs, strict=True)]


def split_diffs(output: bytes, redact: Redactor, *, holds_key: bool = False) -> Iterator[FileDiff]:
    """Yield each file's diff, a merge's against its first parent. With `holds_key`, any hunk may lie in a key."""
    for block in _FILE_HEADER.split(output)[2::2]:
        checkpoint()
        names, _, body = block.partition(b"\n")
        name = os.fsdecode(_QUOTED.sub(lambda quoted: codecs.escape_decode(quoted[1])[0], names))
        if b"\0" in body or b"\nBinary files " in body:
            yield FileDiff(name, [], BINARY)
            continue
        text, encoding = _decoded(body)
        remark = _line_end_change(text) if b"\r\n" in body else ""
        kind = "npm" if any(text_kind(each) == "npm" for each in name.split(" b/")) else text_kind(name)
        hunks = [_redacted(hunk, redact, kind, holds_key) for hunk in _parse_hunks(text.replace("\r\n", "\n"))]
        yield FileDiff(name, hunks, remark, bool(_ABSENT_IN_A_PARENT.match(body)), encoding)


def changes_count_of(hunks: Sequence[Hunk], text: str) -> bool:
    """Whether the hunks add or remove the text, and do not merely move it."""
    before, after = (
        "\n".join(line[1:] for hunk in hunks for line in hunk.lines if line[0] in marks) for marks in (" -", " +")
    )
    return before.count(text) != after.count(text)


def around(hunks: Sequence[Hunk], text: str = "") -> Iterator[Hunk]:
    """Yield hunks of only the changed lines that hold `text`, and a few lines around them.

    Of a text of several lines, some may be unchanged. The longest of those in a changed line stands for it.
    """
    if "\n" in text:
        changed = "\n".join(line[1:] for hunk in hunks for line in hunk.lines if line[0] in "+-")
        text = max((line for line in text.splitlines() if line in changed), key=len, default="")
    for hunk in hunks:
        old, new, position = hunk.old_start, hunk.new_start, 0
        for start, end in _spans_around(hunk.text, text):
            skipped = Hunk(old, new, hunk.text[position:start])
            old, new, position = old + skipped.marked(" -"), new + skipped.marked(" +"), start
            yield Hunk(old, new, hunk.text[start:end], "" if start else hunk.heading)


def _spans_around(lines: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where a hunk's changed lines with the text lie, with their context. Spans that touch are joined."""
    first = last = 0
    for hit in (hit for hit in re.finditer(r"\n[+-](.*)", lines) if text in hit[1]):
        checkpoint()
        start, end = hit.span()
        for _ in range(CONTEXT_LINES):
            start, end = max(0, lines.rfind("\n", 0, start)), lines.find("\n", end + 1) % (len(lines) + 1)
        if start > last:
            yield from [(first, last)] if last else []
            first = start
        last = end
    yield from [(first, last)] if last else []


def old_lines(hunks: Sequence[Hunk], first: int, last: int) -> tuple[int, int] | None:
    """Map lines of the new side to the old one, by hunks without context. None if all of them are new."""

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


def unchanged_lines(hunks: Sequence[Hunk], lines: Iterable[int]) -> dict[int, int]:
    """Map those lines of the new side that the old one has too to their numbers there, by hunks without context."""
    starts, counts = [hunk.new_start for hunk in hunks], [hunk.counts() for hunk in hunks]
    shifts, found = [0, *accumulate(old - new for old, new in counts)], {}
    for line in lines:
        passed = bisect_right(starts, line)
        if not passed or line >= starts[passed - 1] + counts[passed - 1][1]:
            found[line] = line + shifts[passed]
    return found


async def _diffs(objects: Objects, comparison: Sequence[str], paths: Sequence[str]) -> dict[str, FileDiff]:
    """Return the diffs of these paths, keyed by `FileDiff.names`."""
    try:
        output, opaque = await _diff_text(objects, comparison, paths, USUAL_PATCH_BYTES), BINARY
    except _TooLong:
        # git then calls the large files binary.
        shorter = ["-c", f"core.bigFileThreshold={LARGE_FILE_BYTES}", *comparison]
        output, opaque = await _diff_text(objects, shorter, paths, MAX_PATCH_BYTES), "binary or too large to show"

    def by_names() -> dict[str, FileDiff]:
        found: dict[str, FileDiff] = {}
        for diff in split_diffs(output, objects.redact):
            earlier = found[diff.names].hunks if diff.names in found else []  # A file that became a link has two diffs.
            remark = opaque if diff.remark == BINARY else diff.remark
            found[diff.names] = diff._replace(hunks=earlier + diff.hunks, remark=remark)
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


def _decoded(body: bytes) -> tuple[str, str]:
    """Return a diff's text, and its encoding. A commit may have changed that, so each side is judged by itself."""
    with suppress(UnicodeDecodeError):
        return body.decode(), UTF_8
    lines = body.split(b"\n")
    old, new = (encoding_of(b"\n".join(line for line in lines if line[:1] != other)) for other in (b"+", b"-"))
    text = "\n".join(line.decode(old if line[:1] == b"-" else new, "replace") for line in lines)
    return text, old if new == UTF_8 else new


def _parse_hunks(text: str) -> Iterator[Hunk]:
    text = "\n" + text.removesuffix("\n")
    headers = list(_HUNK_HEADER.finditer(text))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
        checkpoint()
        # A side with no lines is given the number of the line before.
        old, new = (int(header[side]) + (header[f"{side}_count"] == "0") for side in ("old", "new"))
        lines = re.sub(r"\n(?:\* Unmerged path .*)?(?=\n|\Z)", "", text[header.end() : end])
        if (parents := len(header["parents"])) > 1:
            # A line has a mark for each parent. One that only another parent had is left out.
            own = (line for line in lines.split("\n")[1:] if line[0] == "-" or "-" not in line[:parents])
            lines = "".join(f"\n{line[0]}{line[parents:]}" for line in own)
        yield Hunk(max(old, 1), max(new, 1), lines, header["heading"].rstrip())


def _redacted(hunk: Hunk, redact: Redactor, kind: TextKind, holds_key: bool) -> Hunk:
    content = hunk.text.replace("\n+", "\n ").replace("\n-", "\n ").replace("\n ", "\n")[1:]
    is_key = may_start_inside_key(hunk.heading)
    is_heading_safe = not is_key and len(hunk.heading.encode()) < MAX_HEADING_CHARS
    hunk = hunk._replace(heading=redact.stream(kind)(hunk.heading) if is_heading_safe else "")
    starts_inside_key = may_start_inside_key(content) or ((is_key or holds_key) and "-----" not in content)
    if (safe := redact.stream(kind, starts_inside_key=starts_inside_key)(content)) is content:
        return hunk
    pairs = zip(hunk.lines, safe.split("\n"), strict=True)
    return hunk._replace(text="".join(f"\n{line}" if line[0] == "\\" else f"\n{line[0]}{rest}" for line, rest in pairs))


def _line_end_change(diff: str) -> str:
    """Describe a change of line ends, if any. Lines are shown without their ends, so it would look like none."""
    removed, added = (set(re.findall(rf"\n\{mark}(.*)(?=\n(?!\\))", diff)) for mark in "-+")
    if any(f"{line}\r" in added for line in removed):
        return "line ends changed to CRLF"
    return "line ends changed to LF" if any(f"{line}\r" in removed for line in added) else ""


def _names(change: Change) -> str:
    return f"a/{change.old} b/{change.new}"
