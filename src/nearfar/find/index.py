"""Keeping the segments of a root in step with its files."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nearfar.find.corpus import Corpus
from nearfar.find.segment import Segment
from nearfar.find.selection import MAX_FILE_BYTES, MAX_SEARCHED_BYTES, Selection
from nearfar.find.store import StoredSegments
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import checkpoint
from nearfar.sources.reading import open_checked
from nearfar.sources.ripgrep import Problem
from nearfar.sources.stamps import Stamp
from nearfar.text.decoding import decode, is_binary

SEGMENT_BYTES = 16_000_000
"""Of source. It bounds the memory that indexing needs, and the work that a timeout loses."""
SMALL_SEGMENT_BYTES = 200_000
MAX_SMALL_SEGMENTS = 8
"""Each edit leaves a small segment. Past this many they are merged."""


def read_text(root: Path, path: str) -> str | None:
    """None for a binary file."""
    with open_checked(os.path.join(root, path)) as file:
        data = file.read(min(MAX_FILE_BYTES, os.fstat(file.fileno()).st_size))
    return None if is_binary(data) else decode(data).replace("\r\n", "\n")


class SegmentIndex:
    """For one thread at a time."""

    def __init__(self, root: Path, store: DiskStore) -> None:
        self._root = root
        self._store = StoredSegments(store, root)
        self._segments: dict[str, Segment] = {}

    def update(self, selection: Selection, report: Callable[[int, int], None]) -> tuple[Corpus, list[Problem]]:
        """Index the selected files, and say which could not be read.

        `report` is told how many files have been read, of how many. If cancelled, the finished segments are kept.
        """
        files, claims = selection.files, self._claim(selection)
        if sum(map(len, claims.values())) < len(files):
            self._segments.update(self._store.load(self._segments, selection.covers))
            claims = self._claim(selection)
        self._forget_unused(claims, room=MAX_SEARCHED_BYTES - selection.total_bytes)
        small = [name for name in claims if self._segments[name].source_bytes < SMALL_SEGMENT_BYTES]
        if len(small) > MAX_SMALL_SEGMENTS:
            for name in small:
                self._retire(name)
                del claims[name]

        claimed = {self._segments[name].paths[number] for name, numbers in claims.items() for number in numbers}
        missing = sorted(files.keys() - claimed)
        problems: list[Problem] = []
        texts = self._read(missing, files, problems, report)
        while (segment := Segment.of(_next_batch(texts))).paths:
            name = self._store.save(segment)
            self._segments[name], claims[name] = segment, list(range(len(segment.paths)))
        return Corpus([(self._segments[name], numbers) for name, numbers in claims.items()]), problems

    def _claim(self, selection: Selection) -> dict[str, list[int]]:
        """For each segment of use, the numbers of the files that it holds as they now are. No file is in two."""
        unclaimed, claims = dict(selection.files), {}
        for name, segment in sorted(self._segments.items(), key=lambda item: (-len(item[1].paths), item[0])):
            numbers = [
                number
                for number, (path, stamp) in enumerate(zip(segment.paths, segment.stamps, strict=True))
                if unclaimed.get(path) == stamp
            ]
            outdated = sum(map(selection.covers, segment.paths)) - len(numbers)
            # The words of a file that has since been denied do not stay on disk.
            if outdated > len(segment.paths) / 2 or not selection.denied.isdisjoint(segment.paths):
                self._retire(name)
            elif numbers:
                claims[name] = numbers
                for number in numbers:
                    del unclaimed[segment.paths[number]]
        return claims

    def _retire(self, name: str) -> None:
        del self._segments[name]
        self._store.delete(name)

    def _forget_unused(self, claims: Mapping[str, object], room: int) -> None:
        """Segments of other folders stay in memory while there is room, and on disk in any case."""
        if sum(segment.source_bytes for name, segment in self._segments.items() if name not in claims) > room:
            self._segments = {name: self._segments[name] for name in claims}

    def _read(
        self, paths: list[str], files: Mapping[str, Stamp], problems: list[Problem], report: Callable[[int, int], None]
    ) -> Iterator[tuple[str, Stamp, str | None]]:
        for done, path in enumerate(paths):
            checkpoint()
            report(done, len(paths))
            try:
                yield path, files[path], read_text(self._root, path)
            except OSError as error:
                problems.append(Problem(path, error.strerror or str(error)))


def _next_batch(texts: Iterator[tuple[str, Stamp, str | None]]) -> Iterator[tuple[str, Stamp, str | None]]:
    room = SEGMENT_BYTES
    while room > 0 and (file := next(texts, None)):
        room -= file[1].size
        yield file
