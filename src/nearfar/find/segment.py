"""The index of one batch of files. It never changes: a file that is edited is indexed again in a new segment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearfar.find.terms import Integers, Postings, fingerprint, fold, index_lines, name_words
from nearfar.languages.recognition import defining_lines
from nearfar.languages.roles import line_roles
from nearfar.sources.stamps import Stamp

DEFINITION_FIELDS = np.dtype(
    [
        ("line", "<i4"),
        ("kind", "u1"),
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
        paths, stamps, texts, roles, names, places = [], [], [], [], [], []
        first_line = 0
        for path, stamp, text in files:
            own_roles = line_roles(text) if text is not None else bytearray()
            for line, name, sort, indented in defining_lines(path, text or "", own_roles):
                names.append(name)
                places.append((first_line + line, sort, indented))
            paths.append(path)
            stamps.append(stamp)
            roles.append(own_roles)
            texts += [text] if text is not None else []
            first_line += len(own_roles)
        line_counts, term_counts = np.array([*map(len, roles)], np.int32), np.zeros(len(paths), np.int64)
        words, term_counts[line_counts > 0] = index_lines(texts)
        described = {name: _describe(name) for name in set(names)}
        definitions = [place + described[name][1] for place, name in zip(places, names, strict=True)]
        return cls(
            paths,
            stamps,
            line_counts,
            term_counts,
            np.frombuffer(b"".join(roles), np.uint8),
            words,
            np.array(definitions, DEFINITION_FIELDS),
            defined_words=index_lines(["\n".join(described[name][0] for name in names)])[0],
        )

    @property
    def source_bytes(self) -> int:
        return sum(stamp.size for stamp in self.stamps)


def _describe(name: str) -> tuple[str, tuple[int, int, int, int]]:
    """The last part of a defined name, and the last four of DEFINITION_FIELDS."""
    parts = [name] if name.isidentifier() else qualified_parts(name)
    last = parts[-1]
    return last, (len(name_words(last)), fingerprint(last), fingerprint(fold(last)), fingerprint(".".join(parts)))
