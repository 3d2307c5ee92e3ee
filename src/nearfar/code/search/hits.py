"""Collecting ripgrep's hits in bounded memory, in a way that does not depend on the order they come in."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from nearfar.files.ripgrep import Diagnostics, run_ripgrep
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.places.place import Place
from nearfar.runtime.processes import MAX_MESSAGE_BYTES

MAX_RANKED_HITS = 100_000
MAX_RANKED_BYTES = 24_000_000
MAX_WHOLE_LINE_BYTES = 400
"""The length of the longest line that is shown whole. A longer one is shown as an excerpt."""
LONG_LINE = b"[Omitted long matching line]"
"""The text that ripgrep writes instead of a longer line."""

LARGE_FILE_FLAGS = (f"--max-count={MAX_RANKED_HITS + 1}",)
"""Flags that limit a file's hits when its size is not limited, since ripgrep holds them all in memory."""

# With memory maps, which it uses for a few named files, ripgrep would judge binary files differently.
_FLAGS = ("--with-filename", "--null", "--no-mmap")
_LINE_FLAGS = (*_FLAGS, "--heading", "--line-number", f"--max-columns={MAX_WHOLE_LINE_BYTES}")
_PATH_CODEC = (sys.getfilesystemencoding(), sys.getfilesystemencodeerrors())


class FileHits(NamedTuple):
    path: str
    hit_count: int
    lines: bytes
    """`NUMBER:TEXT` and a line end for each hit, perhaps with a blank line after. Empty when only counting."""
    kind: FileKind
    end_lines: Mapping[int, int]
    """The last line of each hit that spans lines, by its first line."""
    place: Place

    @property
    def name(self) -> str:
        return self.place.prefix + self.path


def by_interest(file: FileHits) -> tuple[FileKind, str, str]:
    return file.kind, file.place.prefix, file.path


class Collector:
    """A collector that counts every hit in an accepted file, and keeps the best files' lines."""

    def __init__(self, place: Place, accepts: Callable[[str], bool], *, counting: bool) -> None:
        self._place = place
        self._copies = place.tree.worktrees()
        """The folders of further worktrees. Their files rank last, as generated ones do."""
        self.counting = counting
        self.total = 0
        self.total_files = 0
        self.is_lower_bound = False
        self.met_binary = False
        self._accepts = accepts
        self._files: list[FileHits] = []
        self._kept_hits = self._kept_bytes = 0
        self._first_dropped: tuple[FileKind, str, str] | None = None
        self.paths: set[str] = set()
        """The paths of all the files with hits in its own place, kept or not."""
        self.large: Collection[str] = ()
        """The paths of large files, which rank last too."""
        self.folder = place.root
        """The folder in which ripgrep runs."""

    async def run(self, arguments: Sequence[str], max_log_bytes: int = MAX_MESSAGE_BYTES) -> Diagnostics:
        """Add the hits of one ripgrep process. Several may run at once."""
        path: bytes | None = None
        unfinished: list[bytes] = []

        def consume(data: bytes) -> None:
            nonlocal path
            *records, rest = data.split(b"\0")
            if records:
                records[0] = b"".join([*unfinished, records[0]])
                unfinished.clear()
            unfinished.append(rest)
            for record in records:
                path = record if path is None else self._take(path, record)

        diagnostics = await run_ripgrep(
            self.folder,
            [*((*_FLAGS, "--count") if self.counting else _LINE_FLAGS), *arguments],
            consume,
            max_log_bytes,
        )
        consume(b"\0")
        # Text with no NUL after it is the message about a binary file that was named as an argument.
        self.met_binary |= bool(path)
        return diagnostics

    def add(self, path: str, hit_count: int, lines: bytes, end_lines: Mapping[int, int]) -> None:
        if self._accepts(path):
            self.paths.add(path)
            kind = FileKind.GENERATED if path.startswith(self._copies) or path in self.large else file_kind(path)
            self._add(FileHits(path, hit_count, b"" if self.counting else lines, kind, end_lines, self._place))

    def absorb(self, other: "Collector") -> None:
        """Add the hits that another collector found in other files."""
        total, total_files = self.total + other.total, self.total_files + other.total_files
        for file in other.files():
            self._add(file)
        self.total, self.total_files = total, total_files
        self.is_lower_bound |= other.is_lower_bound

    def holding(self, files: Iterable[FileHits], *, counting: bool = False) -> "Collector":
        """Return a collector with just these hits."""
        other = Collector(self._place, self._accepts, counting=counting)
        for file in (each for each in files if each.hit_count):
            other._add(file)
        return other

    def discard(self, paths: Collection[str]) -> bool:
        """Forget the hits in these files. False, with nothing done, if they may have pushed out those of others."""
        if self.paths.isdisjoint(paths):
            return True
        if self._first_dropped or self.is_lower_bound:
            return False
        kept = [file for file in self._files if file.path not in paths]
        self._files, self.paths = [], self.paths.difference(paths)
        self.total = self.total_files = self._kept_hits = self._kept_bytes = 0
        for file in kept:
            self._add(file)
        return True

    def files(self) -> list[FileHits]:
        """Return the files that were kept, sorted by place and path."""
        if self._first_dropped or self._kept_hits >= MAX_RANKED_HITS or self._kept_bytes >= MAX_RANKED_BYTES:
            self._prune()
        return sorted(self._files, key=lambda file: (file.place.prefix, file.path))

    def _take(self, raw_path: bytes, record: bytes) -> bytes:
        """Add the hits in `record`, the text between two NULs, and return the next file's path, which ends it."""
        end = record.find(b"\n./") + 1 or len(record)
        lines, following = record[:end], record[end:]
        blank_lines = lines.endswith((b"\n\n", b"\n\r\n"))
        if following and not blank_lines and not self.counting:
            # A NUL turned up after these hits, and ripgrep says so on a line that starts with the file's path.
            self.met_binary = True
            return following[len(raw_path) :].partition(b"\n")[2].lstrip(b"\r\n")
        path = raw_path[2:].decode(*_PATH_CODEC)
        self.add(path, int(lines) if self.counting else lines.count(b"\n") - blank_lines, lines, {})
        return following

    def _add(self, file: FileHits) -> None:
        self.total += file.hit_count
        self.total_files += 1
        if file.hit_count == MAX_RANKED_HITS + 1 and not self.counting:
            self.is_lower_bound = True
        if self._first_dropped is None or by_interest(file) < self._first_dropped:
            self._files.append(file)
            self._kept_hits += 1 if self.counting else file.hit_count
            self._kept_bytes += len(file.lines)
            if self._kept_hits > 3 * MAX_RANKED_HITS or self._kept_bytes > 2 * MAX_RANKED_BYTES:
                self._prune()

    def _prune(self) -> None:
        """Keep the best files up to the limits."""
        self._files.sort(key=by_interest)
        self._kept_hits = self._kept_bytes = 0
        for index, file in enumerate(self._files):
            if self._kept_hits >= MAX_RANKED_HITS or self._kept_bytes >= MAX_RANKED_BYTES:
                self._first_dropped = by_interest(file)
                del self._files[index:]
                return
            self._kept_hits += 1 if self.counting else file.hit_count
            self._kept_bytes += len(file.lines.rstrip())
