"""Collecting ripgrep's hits in bounded memory, and ranking them in an order that does not depend on its threads."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nearfar.code.definitions import defined_names
from nearfar.code.kinds import FileKind, file_kind

MAX_RANKED_HITS = 100_000
MAX_RANKED_BYTES = 24_000_000
MAX_WHOLE_LINE_BYTES = 400
"""A longer line is shown as an excerpt."""

LARGE_FILE_FLAGS = (f"--max-count={MAX_RANKED_HITS + 1}",)
"""ripgrep holds all of a file's hits in memory, so without a size limit their number needs one."""
LINE_FLAGS = (
    *("--heading", "--with-filename", "--null", "--line-number"),
    f"--max-columns={MAX_WHOLE_LINE_BYTES}",
)
COUNT_FLAGS = ("--count", "--with-filename", "--null")

_LONG_LINE = re.compile(rb"\[Omitted long (?:matching line|line with \d+ matches)\]")


class FileHits(NamedTuple):
    """Sorts by interest, and then by path."""

    kind: FileKind
    path: str
    hit_count: int
    lines: bytes = b""
    """`NUMBER:TEXT` and a line end for each hit."""


class Hit(NamedTuple):
    path: str
    line: int
    text: bytes | None
    """None for a line too long to have been kept."""


class Collector:
    """Reads the output of `LINE_FLAGS`, or with `counting` that of `COUNT_FLAGS`.

    Every hit is counted, but only the best files' lines are kept.
    """

    def __init__(self, accepts: Callable[[str], bool], *, counting: bool) -> None:
        self.total = 0
        self.total_files = 0
        self.is_lower_bound = False
        self.met_binary = False
        self._accepts = accepts
        self._counting = counting
        self._files: list[FileHits] = []
        self._kept_hits = self._kept_bytes = 0
        self._first_dropped: FileHits | None = None
        self._path: bytes | None = None
        self._unfinished: list[bytes] = []

    def feed(self, data: bytes) -> None:
        *finished, rest = data.split(b"\0")
        if finished:
            finished[0] = b"".join([*self._unfinished, finished[0]])
            self._unfinished.clear()
        self._unfinished.append(rest)
        for record in finished:
            self._take(record)

    def end_of_run(self) -> None:
        self._take(b"".join(self._unfinished))
        # Text with no NUL after it is the message about a binary file that was named as an argument.
        self.met_binary |= bool(self._path)
        self._path, self._unfinished = None, []

    def files(self) -> list[FileHits]:
        self._prune()
        return self._files

    def _take(self, record: bytes) -> None:
        """`record` lies between two NULs: one file's hits, then the next file's path."""
        path = self._path
        if path is None:
            self._path = record
            return
        end = record.find(b"\n./") + 1 or len(record)
        lines, self._path = record[:end], record[end:]
        if self._path.startswith(path + b": ") and not self._counting and not lines.endswith((b"\n\n", b"\n\r\n")):
            # A NUL turned up after these hits, and ripgrep says so on a line of its own.
            self._path = self._path[len(path) :].partition(b"\n")[2].lstrip(b"\r\n")
            self.met_binary = True
        elif self._accepts(name := os.fsdecode(path[2:])):
            lines = lines.rstrip(b"\r\n") + b"\n"
            self._add(name, int(lines) if self._counting else lines.count(b"\n"), b"" if self._counting else lines)

    def _add(self, path: str, count: int, lines: bytes) -> None:
        self.total += count
        self.total_files += 1
        self.is_lower_bound |= count == MAX_RANKED_HITS + 1 and not self._counting
        file = FileHits(file_kind(path), path, count, lines)
        if self._first_dropped is None or file < self._first_dropped:
            self._files.append(file)
            self._kept_hits += 1 if self._counting else count
            self._kept_bytes += len(lines)
            if self._kept_hits > 3 * MAX_RANKED_HITS or self._kept_bytes > 2 * MAX_RANKED_BYTES:
                self._prune()

    def _prune(self) -> None:
        """Keep the best files up to the limits. Which ones those are does not depend on the order they came in."""
        self._files.sort()
        self._kept_hits = self._kept_bytes = 0
        for index, file in enumerate(self._files):
            if self._kept_hits >= MAX_RANKED_HITS or self._kept_bytes >= MAX_RANKED_BYTES:
                self._first_dropped = file
                del self._files[index:]
                return
            self._kept_hits += 1 if self._counting else file.hit_count
            self._kept_bytes += len(file.lines)


def ranked_page(files: list[FileHits], names: frozenset[str], offset: int, limit: int) -> list[Hit]:
    """Source before tests, documentation and generated files, and within each, definitions of `names` first."""
    return list(itertools.islice(_ranked(files, names), offset, offset + limit))


def _ranked(files: list[FileHits], names: frozenset[str]) -> Iterator[Hit]:
    shown: set[tuple[str, int]] = set()

    def definitions_in(group: list[FileHits]) -> Iterator[Hit]:
        for file, numbers in _definitions(group, names):
            for hit in _hits(file):
                if hit.line in numbers and hit[:2] not in shown:
                    shown.add(hit[:2])
                    yield hit

    groups = [[file for file in files if file.kind is kind] for kind in FileKind]
    yield from definitions_in(groups[FileKind.SOURCE])
    if not shown:
        # A name that the source only uses is defined in a vendored file or a test, if anywhere.
        yield from definitions_in(groups[FileKind.GENERATED])
        yield from definitions_in(groups[FileKind.TEST])
    for kind, group in zip(FileKind, groups, strict=True):
        if kind is not FileKind.SOURCE:
            yield from definitions_in(group)
        yield from (hit for file in group for hit in _hits(file) if hit[:2] not in shown)


def _definitions(files: list[FileHits], names: frozenset[str]) -> list[tuple[FileHits, set[int]]]:
    """The lines that define one of `names`: first those spelled exactly, then those in another letter case."""
    folded = {name.lower() for name in names}
    found: dict[tuple[bool, FileHits], set[int]] = {}
    for file in files if names else ():
        for number, name in defined_names(file.path, file.lines):
            if name.lower() in folded:
                found.setdefault((name not in names, file), set()).add(number)
    return [(key[1], found[key]) for key in sorted(found)]


def _hits(file: FileHits) -> Iterator[Hit]:
    for line in file.lines[:-1].split(b"\n"):
        number, _, text = line.removesuffix(b"\r").partition(b":")
        yield Hit(file.path, int(number), None if _LONG_LINE.fullmatch(text) else text)
