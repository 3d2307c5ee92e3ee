"""The index of one batch of files. It never changes: a file that is edited is indexed again in a new segment."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearfar.files.stamps import Stamp
from nearfar.languages.kinds import FileKind, file_kind, says_generated
from nearfar.languages.recognition import defining_lines
from nearfar.languages.registry import language_of
from nearfar.languages.roles import line_roles
from nearfar.ranking.postings import Integers, Postings, index_lines, token_words
from nearfar.ranking.words import name_hashes, path_text, qualified_parts

FORMAT = 9
"""The format's version. Raise it when the same files would give another segment, so stored ones are not used."""

FILE_FIELDS = np.dtype([("line_count", "<i4"), ("term_count", "<i4"), ("kind", "u1"), ("is_data", "?")])
DEFINITION_FIELDS = np.dtype(
    [
        ("line", "<i4"),
        ("kind", "u1"),
        ("indented", "?"),
        ("word_count", "<i4"),
        # The three hashes that `name_hashes` gives.
        ("exact", "<u4"),
        ("folded", "<u4"),
        ("qualified", "<u4"),
    ]
)


@dataclass(frozen=True, eq=False)
class Segment:
    """The index of a batch of files. Lines are numbered from 0 through all of them; a binary file has no lines."""

    paths: list[str]
    stamps: list[Stamp]
    files: NDArray[np.void]
    definitions: NDArray[np.void]
    roles: Integers
    lengths: Integers
    """The number of terms in each line, up to 255. `roles` has each line's LineRole."""
    by_line: Postings
    by_definition: Postings
    """The words of defined names."""
    by_path: Postings

    @classmethod
    def of(cls, files: Iterable[tuple[str, Stamp, str | None]]) -> Self:
        """Build a segment from each file's path, stamp and text. The text is None for a binary file."""
        paths, stamps, kinds, texts, roles, names, records = [], [], [], [], [], [], []
        first_line = 0
        for path, stamp, text in files:
            own_roles = line_roles(text) if text is not None else bytearray()
            for line, name, kind, indented in defining_lines(path, text or "", own_roles):
                names.append(name)
                records.append((first_line + line, kind, indented))
            paths.append(path)
            stamps.append(stamp)
            kinds.append(FileKind.GENERATED if says_generated(text or "") else file_kind(path))
            roles.append(own_roles)
            texts += [text] if text is not None else []
            first_line += len(own_roles)
        by_line, line_lengths = index_lines(texts)
        line_counts = [len(each) for each in roles]
        term_counts = np.diff(np.append(0, line_lengths.cumsum())[np.cumsum([0, *line_counts])])
        is_data = [language_of(path).is_data for path in paths]
        parts = {name: qualified_parts(name) for name in set(names)}
        described = {name: (len(token_words(each[-1])), *name_hashes(each)) for name, each in parts.items()}
        return cls(
            paths,
            stamps,
            np.fromiter(zip(line_counts, term_counts, kinds, is_data, strict=True), FILE_FIELDS),
            np.fromiter(
                (record + described[name] for record, name in zip(records, names, strict=True)), DEFINITION_FIELDS
            ),
            np.frombuffer(b"".join(roles), np.uint8),
            line_lengths.clip(max=255).astype(np.uint8),
            by_line,
            by_definition=index_lines(["\n".join(parts[name][-1] for name in names)])[0],
            by_path=index_lines(map(path_text, paths))[0],
        )

    @classmethod
    def from_bytes(cls, paths: list[str], stamps: list[Stamp], body: bytes) -> Self:
        file = io.BytesIO(body)
        arrays = [np.load(file) for _ in range(4)]
        postings = (Postings(*(np.load(file) for _ in Postings._fields)) for _ in range(3))
        return cls(paths, stamps, *arrays, *postings)

    def to_bytes(self) -> bytes:
        """Serialise everything but the paths and stamps."""
        file = io.BytesIO()
        arrays = (self.files, self.definitions, self.roles, self.lengths)
        for array in (*arrays, *self.by_line, *self.by_definition, *self.by_path):
            np.save(file, array)
        return file.getvalue()

    @property
    def source_bytes(self) -> int:
        return sum(stamp.size for stamp in self.stamps)
