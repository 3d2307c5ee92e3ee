"""The conflicts of a merge that is under way, each with its base and its two sides."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from nearfar.files.git import stamp_tracked
from nearfar.files.reading import read_start, text_from
from nearfar.files.walking import MAX_FILE_BYTES
from nearfar.git.repository import GitFailed, Objects, Repository
from nearfar.git.unpacking import small_contents
from nearfar.text.decoding import is_binary

MAX_FILES_MERGED = 50
_MARK_CHARS = 31
"""The length of the marks in a merge of our own. A file may hold git's usual seven."""
_CONFLICT = re.compile(
    rf"(?ms)^<{{{_MARK_CHARS}}}[^\n]*+\n(.*?)^\|{{{_MARK_CHARS}}}[^\n]*+\n(.*?)^={{{_MARK_CHARS}}}\n(.*?)^>{{{_MARK_CHARS}}}"
)
_BASE, _OURS, _THEIRS = "1", "2", "3"
_CAUSES = {
    (_BASE, _OURS): "deleted by them and changed by us",
    (_BASE, _THEIRS): "deleted by us and changed by them",
    (_OURS,): "added by us",
    (_THEIRS,): "added by them",
    (_BASE,): "deleted by both",
}


class Conflict(NamedTuple):
    ours: str
    base: str
    theirs: str
    line: int = 0
    """The line of its first mark in the file on disk. 0 if the marks there have been edited."""


class ConflictedFile(NamedTuple):
    conflicts: list[Conflict]
    remark: str = ""


async def unmerged_files(repository: Repository) -> dict[str, dict[str, str]]:
    """Map each path in conflict to its blobs, by their stage in the index."""
    stages: dict[str, dict[str, str]] = {}
    for entry in (await repository.ask("ls-files", "--unmerged", "-z") or "").split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        _, blob, stage = about.split()
        stages.setdefault(path, {})[stage] = blob
    return stages


async def conflicts_of(
    objects: Objects, repository: Repository, stages: dict[str, dict[str, str]], paths: Collection[str]
) -> dict[str, ConflictedFile]:
    merged = [path for path in paths if {_OURS, _THEIRS} <= stages[path].keys()][:MAX_FILES_MERGED]
    contents = await small_contents(
        objects, [blob for path in merged for blob in stages[path].values()], MAX_FILE_BYTES
    )
    files = {path: ConflictedFile([], _CAUSES.get(tuple(sorted(stages[path])), "")) for path in paths}
    for path in merged:
        sides = [
            contents.get(stages[path][stage]) if stage in stages[path] else b"" for stage in (_OURS, _BASE, _THEIRS)
        ]
        texts = [
            text_from(each, path, objects.redact).text for each in sides if each is not None and not is_binary(each)
        ]
        if len(texts) < len(sides):
            files[path] = ConflictedFile([], "binary or too large to show")
            continue
        conflicts = [Conflict(*each) for each in _CONFLICT.findall(await _merged(objects, texts))]
        on_disk = read_start(repository.folders.top / path) if stamp_tracked(repository.folders.top, [path]) else b""
        lines = [number for number, line in enumerate(on_disk.split(b"\n"), 1) if line.startswith(b"<<<<<<< ")]
        if len(lines) == len(conflicts):
            conflicts = [each._replace(line=line) for each, line in zip(conflicts, lines, strict=True)]
        files[path] = ConflictedFile(conflicts, "" if lines else "no marks are left on disk")
    return files


async def _merged(objects: Objects, texts: list[str]) -> str:
    files, output = [objects.folder / name for name in ("ours", "base", "theirs")], bytearray()
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode("utf-8", "replace"))
    with suppress(GitFailed):  # Its exit status is the number of conflicts.
        await objects.stream(
            ["merge-file", "-p", "--diff3", f"--marker-size={_MARK_CHARS}", *map(os.fspath, files)], output.extend
        )
    return output.decode(errors="replace")
