"""The diffs of changed files, and the parts of a diff that matter to a question."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.history.commits import Change
from nearfar.history.repository import Objects
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.ripgrep import argument_batches
from nearfar.text.decoding import LATIN_1_FALLBACK

MAX_PATCH_BYTES = 50_000_000
CONTEXT_LINES = 2

# @@ -10,3 +12,4 @@ def send(self):
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")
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

    def header(self) -> str:
        old, new = self.counts()
        return f"@@ -{self.old_start - (not old)},{old} +{self.new_start - (not new)},{new} @@{self.heading}"


class Patch(NamedTuple):
    change: Change
    hunks: list[Hunk]
    is_binary: bool = False

    def count(self, mark: str) -> int:
        return sum(line.startswith(mark) for hunk in self.hunks for line in hunk.lines)


async def patches_of(
    objects: Objects, comparison: Sequence[str], changes: Sequence[Change], within: Sequence[str] | None = None
) -> list[Patch]:
    """One for each change, and of no other file. `comparison` is a diff command with what it compares.

    `within` are folders that hold them all, for when the changes are too many to name.
    """
    named = within or [path for change in changes for path in (change.old, change.new)]
    copies = ["--find-copies-harder"] if any(change.status == "C" for change in changes) else []
    found = await _patches(objects, [*comparison, "--find-renames", *copies], named) if changes else {}
    # git pairs a file with the one that it was renamed from, even where that may not be shown.
    if unpaired := [change.new for change in changes if _key(change) not in found]:
        found |= await _patches(objects, [*comparison, "--no-renames"], unpaired)
    return [Patch(change, *found.get(_key(change), ([], False))) for change in changes]


def split_patches(output: bytes) -> dict[str, tuple[list[Hunk], bool]]:
    """By the `a/OLD b/NEW` of each file's first line: its hunks, and whether it is binary."""
    found: dict[str, tuple[list[Hunk], bool]] = {}
    for block in re.split(rb"^diff --git ", output, flags=re.MULTILINE)[1:]:
        checkpoint()
        names, _, rest = block.partition(b"\n")
        key = os.fsdecode(_QUOTED.sub(lambda quoted: codecs.escape_decode(quoted[1])[0], names))
        hunks, is_binary = found.get(key, ([], False))  # A file that became a link has two blocks.
        first = len(hunks)
        for line in rest.decode("utf-8", LATIN_1_FALLBACK).split("\n"):
            if header := _HUNK_HEADER.match(line):
                old, new = int(header[1]) + (header[2] == "0"), int(header[3]) + (header[4] == "0")
                hunks.append(Hunk(max(old, 1), max(new, 1), [], header[5].rstrip()))
            elif len(hunks) == first:
                is_binary |= line.startswith("Binary files ")
            elif line:
                hunks[-1].lines.append(line.removesuffix("\r"))
        found[key] = hunks, is_binary
    return found


def around(hunks: Sequence[Hunk], text: str = "") -> Iterator[Hunk]:
    """Only the changed lines that hold `text`, and a few lines around them."""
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


async def _patches(
    objects: Objects, comparison: Sequence[str], paths: Sequence[str]
) -> dict[str, tuple[list[Hunk], bool]]:
    output = bytearray()

    def take(data: bytes) -> None:
        output.extend(data)
        if len(output) > MAX_PATCH_BYTES:
            raise ToolError(f"The diff is over {MAX_PATCH_BYTES:,} bytes. Give a narrower path.")

    for batch in argument_batches(dict.fromkeys(paths)):
        await objects.stream([*comparison, "--patch", "--", *(path[2:] or "." for path in batch)], take)
    return await in_thread(split_patches, bytes(output))


def _key(change: Change) -> str:
    return f"a/{change.old} b/{change.new}"
