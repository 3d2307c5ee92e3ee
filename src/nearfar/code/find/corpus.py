"""The files that one search covers, seen as a single index though they lie in many segments."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nearfar.code.find.segment import DEFINITION_FIELDS, FILE_FIELDS, Segment
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind, is_stub
from nearfar.languages.registry import UNKNOWN, language_of
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers, Postings
from nearfar.runtime.threads import checkpoint

MAIN_LANGUAGE_SHARE = 0.2
"""The share of the lines from which a language without a parser counts as source. A Makefile beside C does not."""

PERIPHERAL_FOLDERS = frozenset(
    "internal internals detail details private impl legacy compat deprecated old experimental "  # noqa: SIM905
    "bench benchmark benchmarks demo demos".split()
)
# The `v1` in `api/v1/models`.
_VERSION = re.compile(r"(?:^|/)v(\d{1,4})(?:/|$)")
AMALGAM_SHARE = 0.5
MIN_AMALGAM_REPEATS = 60
MIN_AMALGAM_PARTS = 5
PAIR_K1 = 1.2
_FINGERPRINT_LINES = 4
_LEFT_OUT = -1


class IndexMatches(NamedTuple):
    """The lines, definitions or paths that match a word or a name, with the file and the weight of each."""

    numbers: Integers
    """The numbers of the lines, definitions or paths, ascending."""
    files: Integers
    weights: Floats


class SegmentPart(NamedTuple):
    segment: Segment
    kept: list[int]
    """The numbers of the segment's files that belong to the corpus."""
    folder: str = ""
    """A prefix for the files' paths, which keeps the files of several places apart."""


class _Field:
    """The postings of one field from every segment, with lines numbered through one segment after another."""

    def __init__(self, postings: list[Postings], files: Sequence[Integers]) -> None:
        self._postings = postings
        self.starts = np.cumsum([0, *map(len, files)])
        self.files = np.concatenate([np.zeros(0, np.int32), *files])
        """The file that each line belongs to."""

    def find(self, forms: Mapping[str, float]) -> IndexMatches:
        """The lines that hold any of the terms, each with the greatest weight among those it holds."""
        # Marking a byte for each line is much faster than merging long lists. Greater weights are marked last.
        levels, ascending = sorted({0.0, *forms.values()}), dict(sorted(forms.items(), key=lambda form: form[1]))
        marks = np.zeros(len(self.files), np.uint8)
        for postings, start in zip(self._postings, self.starts, strict=False):
            for weight, lines in postings.lookup(ascending):
                marks[start:].put(lines, levels.index(weight))
        found = np.flatnonzero(marks > 0)
        files = self.files.take(found)
        if not (belongs := files != _LEFT_OUT).all():
            found, files = found[belongs], files[belongs]
        return IndexMatches(found, files.astype(np.intp), np.take(levels, marks.take(found)))

    def occurrences(self, terms: Collection[str]) -> Iterator[Integers]:
        """For each term, a line's number for each time that it occurs. Files that are left out are included."""
        found = [dict(postings.occurrences(terms)) for postings in self._postings]
        for position in range(len(terms)):
            parts = (
                lines[position] + start for lines, start in zip(found, self.starts, strict=False) if position in lines
            )
            yield np.concatenate([np.zeros(0, np.intp), *parts])


class Corpus:
    """The index of the files that one search covers. Files are numbered in the order of their paths.

    A segment may also hold files that are outdated, denied or in another folder. Nothing here depends on those, so a
    ranking is the same whatever the cache held.
    """

    def __init__(self, parts: Sequence[SegmentPart], worktrees: tuple[str, ...]) -> None:
        parts = [
            part._replace(kept=[*np.compress(part.segment.files["line_count"][part.kept], part.kept)]) for part in parts
        ]
        segments = [part.segment for part in parts]
        self.paths = sorted(folder + segment.paths[each] for segment, kept, folder in parts for each in kept)
        self.files, self.first_lines = np.zeros(len(self.paths), FILE_FIELDS), np.zeros(len(self.paths), np.int64)
        numbers = {path: number for number, path in enumerate(self.paths)}
        file_of_path, file_of_line, definitions, first_line = [], [], [], 0
        for segment, kept, folder in parts:
            files, line_counts = np.full(len(segment.paths), _LEFT_OUT, np.int32), segment.files["line_count"]
            files[kept] = [numbers[folder + segment.paths[each]] for each in kept]
            self.files[files[kept]] = segment.files[kept]
            self.first_lines[files[kept]] = (first_line + line_counts.cumsum() - line_counts)[kept]
            file_of_path.append(files)
            file_of_line.append(np.repeat(files, line_counts))
            definitions.append(segment.definitions.copy())
            definitions[-1]["line"] += first_line
            first_line += len(segment.roles)
        self.roles = np.concatenate([np.zeros(0, np.uint8), *(segment.roles for segment in segments)])
        self.lengths = np.concatenate([np.zeros(0, np.uint8), *(segment.lengths for segment in segments)])
        self.definitions = np.concatenate([np.zeros(0, DEFINITION_FIELDS), *definitions])
        self.by_path = _Field([segment.by_path for segment in segments], file_of_path)
        self.by_line = _Field([segment.by_line for segment in segments], file_of_line)
        file_of_definition = [self.by_line.files[each["line"]] for each in definitions]
        self.by_definition = _Field([segment.by_definition for segment in segments], file_of_definition)
        self.is_peripheral, self.depths = are_peripheral(self.paths), _depths(self.paths)
        self.is_code, self.is_header = _are_code(self.paths, self.files), _are_headers(self.paths)
        self.is_copy = are_copies(self.paths, worktrees)
        self.is_copy[self._amalgams()] = 1

    def _amalgams(self) -> Integers:
        """List the files that mostly repeat the definitions of several smaller ones, as a single header does.

        A definition is known again by its name, and by the number of words in each of its first lines.
        """
        files, sizes = self.by_definition.files, self.files["term_count"]
        is_source = np.append(self.is_code & (self.is_copy == 0), False)  # The last is for files that are left out.
        heads = np.flatnonzero(is_source[files] & (self.definitions["kind"] <= DefinitionKind.FUNCTION))
        heads = heads[np.argsort(sizes[files[heads]], kind="stable")]
        files, fingerprints = files[heads], self.definitions["exact"][heads].astype(np.uint64)
        for later in range(_FINGERPRINT_LINES):
            lengths = self.lengths.take(self.definitions["line"][heads] + later, mode="clip")
            fingerprints = fingerprints << np.uint64(8) | lengths
        _, firsts, numbers = np.unique(fingerprints, return_index=True, return_inverse=True)
        origins = files[firsts][numbers]
        is_repeat = 2 * sizes[origins] < sizes[files]
        repeats, totals = np.bincount(files[is_repeat], minlength=len(sizes)), np.bincount(files, minlength=len(sizes))
        suspects = np.flatnonzero(repeats >= np.maximum(MIN_AMALGAM_REPEATS, AMALGAM_SHARE * totals)).tolist()
        counts = [len(np.unique(origins[is_repeat & (files == each)])) for each in suspects]
        return np.compress(np.array(counts) >= MIN_AMALGAM_PARTS, suspects).astype(int)

    def definitions_of(self, folded_hash: int) -> Integers:
        return np.flatnonzero((self.definitions["folded"] == folded_hash) & (self.by_definition.files != _LEFT_OUT))

    def pair_scores(self, pairs: Iterable[tuple[Integers, Integers, float]], among: np.ndarray) -> Floats:
        """Score each file by its lines that hold both words of a pair. A pair is each word's lines, and a divisor.

        Rarity, lengths and the best score are judged among the files that the mask `among` marks.
        """
        scores, marks = np.zeros(len(self.paths)), np.full(len(self.roles), -1, np.int16)
        lengths = np.sqrt(bm25.relative_lengths(self.files["term_count"], among))
        for number, (first, second, divisor) in enumerate(pairs):
            checkpoint()
            marks[first] = number
            files = self.by_line.files[np.unique(second[marks[second] == number])]
            counts = np.bincount(files[files != _LEFT_OUT], minlength=len(scores)).astype(float)
            weight = bm25.idf(int(np.count_nonzero(counts[among])), int(among.sum())) / divisor
            scores += weight * bm25.saturate_relative(counts, lengths, PAIR_K1)
        return np.minimum(1, bm25.scale_to_best(scores, among))

    def sum_by_file(self, files: Integers, values: Floats) -> Floats:
        return np.bincount(files, values, len(self.paths)).astype(float)

    def max_by_file(self, files: Integers, values: Floats) -> Floats:
        best = np.zeros(len(self.paths))
        np.maximum.at(best, files, values.astype(float))
        return best


def _are_code(paths: list[str], files: np.ndarray) -> np.ndarray:
    """Mark the files that are neither tests, documents, data nor generated, and not in a language of the build."""
    languages = [language_of(path) for path in paths]
    is_code = (files["kind"] == FileKind.SOURCE) & ~files["is_data"]
    lines = Counter[str]()
    for language, count in zip(languages, (files["line_count"] * is_code).tolist(), strict=True):
        lines[language.name] += count
    # Files of no known language are the source only where there is little else.
    enough = {name: MAIN_LANGUAGE_SHARE * lines.total() for name in lines} | {UNKNOWN.name: 0.9 * lines.total()}
    is_main = np.array([each.is_parsed or lines[each.name] >= enough[each.name] for each in languages], bool)
    return np.logical_and(is_code, is_main)  # type: ignore[no-any-return]


def _are_headers(paths: list[str]) -> Floats:
    """Mark each header of C or C++ that has a source file of its name."""
    parts = [path.rpartition("/")[2].rpartition(".") for path in paths]
    sources = {name for name, _, extension in parts if extension in ("c", "cc", "cpp")}
    return np.array([extension in ("h", "hpp") and name in sources for name, _, extension in parts], float)


def are_copies(paths: list[str], worktrees: tuple[str, ...]) -> Floats:
    return np.array([path.startswith(worktrees) or is_stub(path) for path in paths], float)


def are_peripheral(paths: list[str]) -> Floats:
    """Mark with 1 each file under a folder such as `internal` or `legacy`, or under a `v1` beside a `v2`."""
    folders = [path.rpartition("/")[0] for path in paths]
    versions = [(each[: found.start()], int(found[1]), each) for each in {*folders} if (found := _VERSION.search(each))]
    latest = {parent: version for parent, version, _ in sorted(versions)}
    peripheral = {folder for parent, version, folder in versions if version < latest[parent]}
    peripheral |= {
        each for each in {*folders} if not PERIPHERAL_FOLDERS.isdisjoint(each.lower().replace("_", "").split("/"))
    }
    return np.array([folder in peripheral for folder in folders], float)


def _depths(paths: list[str]) -> Integers:
    """How many folders above each file's own hold files with its extension. So `src/main/java/org` adds nothing."""
    keys = [(path.rpartition("/")[0], path.rpartition(".")[2]) for path in paths]
    depths = dict.fromkeys(keys, 0)
    for folder, extension in depths:
        above = folder
        while above:
            above = above.rpartition("/")[0]
            depths[folder, extension] += (above, extension) in depths
    return np.array([depths[key] for key in keys], int)
