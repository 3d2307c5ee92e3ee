"""Segments in the disk store, so that the next process need not read the files again.

There is no list of what is stored. Each segment names its files and their stamps, and a process takes what still fits,
so any number of processes can share the store.
"""

import hashlib
import io
import os
from collections.abc import Callable, Container, Iterator
from pathlib import Path

import numpy as np
import Stemmer

from nearfar.find.segment import Segment
from nearfar.find.terms import Postings
from nearfar.runtime.store import DiskStore
from nearfar.sources.stamps import Stamp
from nearfar.version import __version__

_FORMAT = 3
_ARRAYS = 10


class StoredSegments:
    """The segments of one root, each under a name."""

    def __init__(self, store: DiskStore, root: Path) -> None:
        self._store = store
        self._prefix = hashlib.sha256(ascii((_FORMAT, __version__, Stemmer.version(), root)).encode()).hexdigest()[:24]

    def load(self, known: Container[str], is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Segment]]:
        """The stored segments that are not yet known and hold a path that is wanted."""
        for name in self._store.names("code"):
            is_new = name.startswith(self._prefix) and name not in known
            if is_new and (entry := self._store.read("code", name, lambda header: any(map(is_wanted, header[0])))):
                self._store.touch("code", name)
                (paths, stamps), body = entry[0], io.BytesIO(entry[1])
                line_counts, term_counts, roles, definitions, *postings = (np.load(body) for _ in range(_ARRAYS))
                words, defined_words = Postings(*postings[:3]), Postings(*postings[3:])
                stamps = [*map(Stamp._make, stamps)]
                yield name, Segment(paths, stamps, line_counts, term_counts, roles, words, definitions, defined_words)

    def save(self, segment: Segment) -> str:
        """Returns its name, whether or not it could be written."""
        name, body = f"{self._prefix}-{os.urandom(8).hex()}", io.BytesIO()
        by_file = (segment.line_counts, segment.term_counts)
        for array in (*by_file, segment.roles, segment.definitions, *segment.words, *segment.defined_words):
            np.save(body, array)
        self._store.write("code", name, [segment.paths, segment.stamps], body.getvalue())
        return name

    def delete(self, name: str) -> None:
        self._store.remove("code", name)
