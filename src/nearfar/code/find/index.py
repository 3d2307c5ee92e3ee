"""Keeping a root's segments up to date with its files, in memory and in the disk store.

There is no list of what is stored. Each segment names its files and their stamps, and a process takes what still fits,
so any number of processes can share the store.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from nearfar.code.find.corpus import SegmentPart
from nearfar.code.find.segment import FORMAT, Segment
from nearfar.code.find.selection import MAX_FILE_BYTES, MAX_INDEXED_BYTES, FileSelection
from nearfar.documents.blocks import redacted
from nearfar.documents.conversion import read_packed_text
from nearfar.documents.formats import is_packed
from nearfar.documents.notebook import with_folds_blank
from nearfar.files.reading import FileText, open_checked, text_from
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import Stamp
from nearfar.permissions.redaction import Redactor
from nearfar.ranking.words import stemmer_stamp
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import checkpoint
from nearfar.text.decoding import UTF_8, decode, is_binary
from nearfar.version import __version__

SEGMENT_BYTES = 16_000_000
"""The bytes of source in a segment. This bounds the memory that indexing needs, and the work a timeout loses."""
SMALL_SEGMENT_BYTES = 200_000
MAX_SMALL_SEGMENTS = 8
"""The most small segments that are kept before they are merged. Each edit leaves one."""


def read_text(root: Path, path: str, redact: Redactor) -> FileText | None:
    """Return a file's text as the index and a snippet have it. None for a binary file."""
    if is_binary(data := _read_bytes(root, path)):
        return None
    if is_packed(path) and (document := read_packed_text(path, decode(data))):
        return FileText(with_folds_blank(redacted(document, redact)), UTF_8)  # Numbered as `read` and `search` do.
    return text_from(data, path, redact)


def _read_bytes(root: Path, path: str) -> bytes:
    with open_checked(os.path.join(root, path)) as file:
        return file.read(min(MAX_FILE_BYTES, os.fstat(file.fileno()).st_size))


class SegmentIndex:
    """The segments that index one root. Only one thread may use it at a time."""

    def __init__(self, root: Path, store: DiskStore, redact: Redactor) -> None:
        self.redact = redact
        self._root = root
        self._store = store
        self._prefix = hashlib.sha256(ascii((FORMAT, __version__, stemmer_stamp(), root)).encode()).hexdigest()[:24]
        self._segments: dict[str, Segment] = {}

    def update(
        self, selection: FileSelection, report: Callable[[int, int], None]
    ) -> tuple[list[SegmentPart], list[Problem]]:
        """Index the selected files, and say which could not be read.

        `report` is told how many files have been read, of how many. If cancelled, the finished segments are kept.
        """
        files, current = selection.files, self._current_files(selection)
        if sum(map(len, current.values())) < len(files):
            self._load(selection)
            current = self._current_files(selection)
        self._forget_unused(current, room=MAX_INDEXED_BYTES - selection.total_bytes)
        small = [name for name in current if self._segments[name].source_bytes < SMALL_SEGMENT_BYTES]
        if len(small) > MAX_SMALL_SEGMENTS:
            for name in small:
                self._delete(name)
                del current[name]

        indexed = {self._segments[name].paths[number] for name, numbers in current.items() for number in numbers}
        missing = sorted(files.keys() - indexed)
        problems: list[Problem] = []
        texts = self._read(missing, files, problems, report)
        while (segment := Segment.of(_next_batch(texts))).paths:
            name = f"{self._prefix}-{os.urandom(8).hex()}"
            self._store.write(
                "code", name, [segment.paths, segment.stamps, self.redact.fingerprint], segment.to_bytes()
            )
            self._segments[name], current[name] = segment, list(range(len(segment.paths)))
        return [SegmentPart(self._segments[name], numbers) for name, numbers in current.items()], problems

    def transient(self, selection: FileSelection, paths: list[str]) -> tuple[list[SegmentPart], list[Problem]]:
        """Index a few of the selected files, as `update` does, but keep nothing in memory or on disk."""
        problems: list[Problem] = []
        segment = Segment.of(self._read(paths, selection.files, problems, lambda *_: None))
        return [SegmentPart(segment, list(range(len(segment.paths))))], problems

    def _load(self, selection: FileSelection) -> None:
        """Read the stored segments that are not yet in memory, and that have a file in the selection's folder."""
        for name in self._store.names("code"):
            if not name.startswith(self._prefix) or name in self._segments:
                continue
            if entry := self._store.read("code", name, lambda header: any(map(selection.covers, header[0]))):
                (paths, stamps, fingerprint), body = entry
                # It was made when other secrets were known.
                if fingerprint != self.redact.fingerprint and any(map(self._holds_known_secret, paths)):
                    self._store.remove("code", name)
                    continue
                self._store.touch("code", name)
                self._segments[name] = Segment.from_bytes(paths, [*map(Stamp._make, stamps)], body)

    def _holds_known_secret(self, path: str) -> bool:
        checkpoint()
        with suppress(OSError):
            return bool(self.redact.fingerprint) and self.redact.knows_any_in(decode(_read_bytes(self._root, path)))
        return False

    def _current_files(self, selection: FileSelection) -> dict[str, list[int]]:
        """Return the numbers of the up-to-date files in each segment, each file once. Deletes outdated segments."""
        remaining, current = dict(selection.files), {}
        for name, segment in sorted(self._segments.items(), key=lambda item: (-len(item[1].paths), item[0])):
            numbers = [
                number
                for number, (path, stamp) in enumerate(zip(segment.paths, segment.stamps, strict=True))
                if remaining.get(path) == stamp
            ]
            outdated = sum(map(selection.covers, segment.paths)) - len(numbers)
            # The words of a file that has since been denied do not stay on disk.
            if outdated > len(segment.paths) / 2 or not selection.denied.isdisjoint(segment.paths):
                self._delete(name)
            elif numbers:
                current[name] = numbers
                for number in numbers:
                    del remaining[segment.paths[number]]
        return current

    def _delete(self, name: str) -> None:
        del self._segments[name]
        self._store.remove("code", name)

    def _forget_unused(self, current: Mapping[str, object], room: int) -> None:
        """Drop the segments of other folders from memory if they exceed `room`. They stay on disk."""
        if sum(segment.source_bytes for name, segment in self._segments.items() if name not in current) > room:
            self._segments = {name: self._segments[name] for name in current}

    def _read(
        self, paths: list[str], files: Mapping[str, Stamp], problems: list[Problem], report: Callable[[int, int], None]
    ) -> Iterator[tuple[str, Stamp, str | None]]:
        for done, path in enumerate(paths):
            checkpoint()
            report(done, len(paths))
            try:
                file = read_text(self._root, path, self.redact)
                yield path, files[path], file.text if file else None
            except OSError as error:
                problems.append(Problem(path, error.strerror or str(error)))


def _next_batch(texts: Iterator[tuple[str, Stamp, str | None]]) -> Iterator[tuple[str, Stamp, str | None]]:
    room = SEGMENT_BYTES
    while room > 0 and (file := next(texts, None)):
        room -= file[1].size
        yield file
