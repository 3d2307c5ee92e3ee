"""The index of one batch of files. It never changes: a file that is edited is indexed again in a new segment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearfar.code.finder.terms import Integers, Postings, fingerprint, fold
from nearfar.code.stamps import Stamp
from nearfar.code.symbols.patterns import defining_lines
from nearfar.code.symbols.roles import line_roles
from nearfar.ranking import split_words

DEFINITION_FIELDS = np.dtype(
    [
        ("line", "<i4"),
        ("sort", "u1"),
        ("indented", "?"),
        ("word_count", "<i4"),
        # Fingerprints of the name: its last part as written, that part folded, and all its parts.
        ("exact", "<u4"),
        ("folded", "<u4"),
        ("qualified", "<u4"),
    ]
)
_QUALIFIER = re.compile(r"::|->|[.:#\\/]")


def qualified_parts(name: str) -> list[str]:
    return [part for part in _QUALIFIER.split(name.strip("$@?!()")) if part] or [name]


@dataclass(frozen=True, eq=False)
class Segment:
    """Lines are numbered from 0 through all its files."""

    paths: list[str]
    stamps: list[Stamp]
    line_counts: Integers
    """For each file. A binary file has no lines."""
    term_counts: Integers
    roles: Integers
    """For each line."""
    words: Postings
    definitions: NDArray[np.void]
    defined_words: Postings
    """Its lines are the definitions' names."""

    @classmethod
    def of(cls, files: Iterable[tuple[str, Stamp, str | None]]) -> Self:
        """From each file's path, stamp and text, which is None for a binary."""
        paths, stamps, line_counts, texts, names, definitions = [], [], [], [], [], []
        roles = bytearray()
        for path, stamp, text in files:
            first_line = len(roles)
            if text is not None:
                texts.append(text)
                own_roles = line_roles(text)
                roles += own_roles
                for line, name, sort, indented in defining_lines(path, text, own_roles):
                    parts = qualified_parts(name)
                    prints = map(fingerprint, (parts[-1], fold(parts[-1]), ".".join(parts)))
                    definitions.append((first_line + line, sort, indented, len(split_words(parts[-1])), *prints))
                    names.append(parts[-1])
            paths.append(path)
            stamps.append(stamp)
            line_counts.append(len(roles) - first_line)
        words = Postings.of(texts)
        file_of_line = np.repeat(np.arange(len(paths), dtype=np.int32), line_counts)
        return cls(
            paths,
            stamps,
            np.array(line_counts, np.int32),
            np.bincount(file_of_line[words.lines], minlength=len(paths)),
            np.frombuffer(roles, np.uint8),
            words,
            np.array(definitions, DEFINITION_FIELDS),
            Postings.of(["\n".join(names)]),
        )

    @property
    def source_bytes(self) -> int:
        return sum(stamp.size for stamp in self.stamps)
