"""The files that one search covers, seen as a single index though they lie in many segments."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nearfar.find.paths import PathTable
from nearfar.find.segment import DEFINITION_FIELDS, Segment
from nearfar.find.terms import Integers, Numbers, Postings, as_terms

_LEFT_OUT = -1


class Hits(NamedTuple):
    numbers: Integers
    """Of lines or of definitions, in order."""
    files: Integers
    weights: Numbers


class Corpus:
    """Files are numbered in the order of their paths, and lines and definitions through one segment after another.

    A segment may also hold files that are outdated, denied or in another folder. Nothing here depends on those, so a
    ranking is the same whatever the cache held.
    """

    def __init__(self, parts: Sequence[tuple[Segment, list[int]]]) -> None:
        """Each part is a segment, and the numbers of those of its files that belong."""
        self._segments = [segment for segment, _ in parts]
        self.paths = sorted(
            segment.paths[each] for segment, kept in parts for each in kept if segment.line_counts[each]
        )
        self.path_table = PathTable(self.paths)
        self.first_lines, self.line_counts, self.term_counts = np.zeros((3, len(self.paths)), np.int64)
        self._first_lines = np.cumsum([0, *(len(segment.roles) for segment in self._segments)])
        self._first_definitions = np.cumsum([0, *(len(segment.definitions) for segment in self._segments)])
        self.roles = np.concatenate([np.zeros(0, np.uint8), *(segment.roles for segment in self._segments)])
        self.file_of_line = np.empty(len(self.roles), np.int32)
        self.definitions = np.empty(self._first_definitions[-1], DEFINITION_FIELDS)

        numbers = {path: number for number, path in enumerate(self.paths)}
        for place, (segment, kept) in enumerate(parts):
            files = np.full(len(segment.paths), _LEFT_OUT)
            files[kept] = [numbers.get(segment.paths[each], _LEFT_OUT) for each in kept]
            first_line, belongs = self._first_lines[place], files != _LEFT_OUT
            self.file_of_line[first_line : self._first_lines[place + 1]] = np.repeat(files, segment.line_counts)
            self.first_lines[files[belongs]] = (first_line + np.cumsum(segment.line_counts) - segment.line_counts)[
                belongs
            ]
            self.line_counts[files[belongs]] = segment.line_counts[belongs]
            self.term_counts[files[belongs]] = segment.term_counts[belongs]
            definitions = self.definitions[self._first_definitions[place] : self._first_definitions[place + 1]]
            definitions[:] = segment.definitions
            definitions["line"] += first_line
        self.file_of_definition = self.file_of_line[self.definitions["line"]]

    def lines_with(self, terms: Mapping[str, float]) -> Hits:
        """The lines that hold any of the terms, each with the greatest weight among those it holds."""
        postings = [segment.words for segment in self._segments]
        return _gather(postings, self._first_lines, self.file_of_line, terms)

    def definitions_with(self, terms: Mapping[str, float]) -> Hits:
        """Like `lines_with`, for the words in defined names."""
        postings = [segment.defined_words for segment in self._segments]
        return _gather(postings, self._first_definitions, self.file_of_definition, terms)

    def definitions_of(self, folded: int) -> Integers:
        """Those whose folded name has this fingerprint."""
        return np.flatnonzero((self.definitions["folded"] == folded) & (self.file_of_definition != _LEFT_OUT))

    def completions(self, prefix: str, extra_bytes: int) -> set[str]:
        return {term for segment in self._segments for term in segment.words.completions(prefix, extra_bytes)}

    def sum_by_file(self, files: Integers, values: Numbers | None = None) -> Numbers:
        return np.bincount(files, values, len(self.paths)).astype(float)

    def best_by_file(self, files: Integers, values: Numbers) -> Numbers:
        best = np.zeros(len(self.paths))
        np.maximum.at(best, files, values.astype(float))
        return best


def _gather(postings: list[Postings], firsts: Integers, files: Integers, terms: Mapping[str, float]) -> Hits:
    # Marking a byte for each line is much faster than merging long sorted lists.
    weakest_first = sorted(terms, key=terms.__getitem__)
    levels, wanted = sorted({0.0, *terms.values()}), as_terms(weakest_first)
    marks = np.zeros(len(files), np.uint8)
    for each, first in zip(postings, firsts, strict=False):
        for place, lines in each.runs(wanted):
            marks[first:].put(lines, levels.index(terms[weakest_first[place]]))
    found = np.flatnonzero(marks > 0)
    owners = files.take(found)
    if not (belongs := owners != _LEFT_OUT).all():
        found, owners = found[belongs], owners[belongs]
    return Hits(found, owners.astype(np.intp), np.take(levels, marks.take(found)))
