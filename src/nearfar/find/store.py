"""Segments on disk, so that the next process need not read the files again.

There is no list of what is stored. Each segment names its files and their stamps, and a process takes what still fits,
so any number of them can share the folder. Whatever cannot be read or written is simply built again.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import Stemmer

from nearfar.errors import NearfarError
from nearfar.find.segment import Segment
from nearfar.find.terms import Postings
from nearfar.sources.stamps import Stamp
from nearfar.version import __version__

MAX_STORED_BYTES = 500_000_000
MAX_STORED_SEGMENTS = 2_000

_FORMAT = 2
_SUBFOLDER = "code"
_SUFFIX = ".words"
_PARTIAL_SUFFIX = ".words-partial"
# `cache_dir` may hold the user's own files too.
_OWN_FILE = re.compile(rf"[0-9a-f]{{24}}-[0-9a-f]{{16}}{_SUFFIX}|tmp\w+{_PARTIAL_SUFFIX}")


class Store:
    """The segments of one root, each under a name."""

    def __init__(self, cache_folder: Path, root: Path) -> None:
        self._folder = cache_folder / _SUBFOLDER
        self._prefix = hashlib.sha256(ascii((_FORMAT, __version__, Stemmer.version(), root)).encode()).hexdigest()[:24]

    def load(self, known: Container[str], is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Segment]]:
        """The stored segments that are not yet known and hold a path that is wanted."""
        for entry in _entries(self._folder):
            name = entry.name.removesuffix(_SUFFIX)
            if name.startswith(self._prefix) and name != entry.name and name not in known:
                try:
                    segment = _read(entry.path, is_wanted)
                except Exception:  # Damage surfaces as any of a dozen errors of zipfile, json and numpy.
                    self.delete(name)
                    continue
                if segment:
                    with suppress(OSError):
                        os.utime(entry.path)
                    yield name, segment

    def save(self, segment: Segment) -> str:
        """Returns its name, whether or not it could be written."""
        name = f"{self._prefix}-{os.urandom(8).hex()}"
        with suppress(OSError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(_PARTIAL_SUFFIX, dir=self._folder)
            try:
                with open(descriptor, "wb") as file:
                    listing = np.frombuffer(json.dumps([segment.paths, segment.stamps]).encode(), np.uint8)
                    by_file = (listing, segment.line_counts, segment.term_counts)
                    np.savez(file, *by_file, segment.roles, segment.definitions, *segment.words, *segment.defined_words)
                os.replace(partial, self._folder / f"{name}{_SUFFIX}")
            finally:
                Path(partial).unlink(missing_ok=True)
            self._evict()
        return name

    def delete(self, name: str) -> None:
        with suppress(OSError):
            (self._folder / f"{name}{_SUFFIX}").unlink()

    def _evict(self) -> None:
        """Keep the most recently used segments, of whatever root, that fit within the limits."""
        total = 0
        for count, entry in enumerate(sorted(_entries(self._folder), key=lambda entry: -entry.stat().st_mtime), 1):
            total += entry.stat().st_size
            if total > MAX_STORED_BYTES or count > MAX_STORED_SEGMENTS:
                os.unlink(entry.path)


def clear_store(cache_folder: Path) -> int:
    """Remove the segments of every root, and return the number of bytes freed."""
    freed = 0
    for entry in _entries(cache_folder / _SUBFOLDER):
        try:
            freed += entry.stat().st_size
            os.unlink(entry.path)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise NearfarError(f"Could not remove {entry.path}: {error.strerror}.") from None
    return freed


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return [entry for entry in os.scandir(folder) if _OWN_FILE.fullmatch(entry.name)]
    except OSError:
        return []


def _read(path: str, is_wanted: Callable[[str], bool]) -> Segment | None:
    # The archive's checksums reveal damage.
    with open(path, "rb") as file, np.load(file, allow_pickle=False) as archive:
        arrays = (archive[name] for name in archive.files)
        paths, stamps = json.loads(next(arrays).tobytes())
        if not any(map(is_wanted, paths)):
            return None
        line_counts, term_counts, roles, definitions, *postings = arrays
    words, defined_words = Postings(*postings[:3]), Postings(*postings[3:])
    return Segment(
        paths, [*map(Stamp._make, stamps)], line_counts, term_counts, roles, words, definitions, defined_words
    )
