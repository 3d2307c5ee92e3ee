"""Ranking the lines of a file for a bug report: how likely each is to be near what the fix changes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nearfar.code.find.report import Mention
from nearfar.code.find.report_ranking import ReportRanker, chances
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import inline_tests
from nearfar.languages.roles import LineRole
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers
from nearfar.runtime.threads import checkpoint

# `benchmarks/reports.py fit` gives these weights too.
WEIGHTS = {
    "chunk": 1.3,  # BM25 of the definition around the line.
    "function": 1.4,  # The report's prose names that function.
    "fit": 1.1,  # Its name fits the title.
    "near": 0.8,  # The report's words within three lines.
    "near_code": 0.8,  # The same, outside comments.
    "around": 1.8,  # The report's words within ten lines.
    "title": -1.1,  # The title's words within three lines, as written and in any form. What counts is the sum.
    "title_forms": 1.1,
    "frame": 2.1,  # How near a frame's line or a linked line it is.
    "quoted": 1.6,  # How near it is to a line of code that the report has.
    "depth": 0.3,  # How far into its definition it is.
    "type": -0.5,  # It belongs to a type, and to none of its functions.
    "comments": -1.2,  # The share of comments within three lines.
    "imports": -4.4,
    "test": -0.9,  # It is in a test that Rust keeps beside the code.
}
NEAR_LINES, AROUND_LINES = 3, 10
MAX_TERMS = 60
"""The most terms that are weighed in one file. The others count for least there."""
MAX_FRAMES = 5


class LineChances(NamedTuple):
    chances: Floats
    """Each line's chance of being near the fix, if that is in this file."""
    matches: Floats
    """How much of the report each line has itself."""
    has_reason: np.ndarray
    """Marks the lines near something that the report has."""


class LineRanker:
    """Ranks the lines of some of a ranker's files. Lines count from 0 in their file."""

    def __init__(self, ranker: ReportRanker, files: Integers) -> None:
        self._ranker, self._corpus, self._layout = ranker, ranker.corpus, ranker.layout
        corpus, layout, hits = ranker.corpus, ranker.layout, list(ranker.hits.values())
        is_wanted = np.isin(corpus.by_line.files, files, kind="table")
        kept = [each.lines[is_wanted[each.lines]] for each in hits]
        self._lines = np.concatenate([np.zeros(0, np.intp), *kept])
        self._terms = np.repeat(np.arange(len(hits)), np.array([len(each) for each in kept], int))
        self._weights = np.array([each.weight for each in hits])
        self._is_in_title = np.array([each.is_in_title for each in hits], bool)
        self._chunk_scores = bm25.scale_to_best(ranker.chunk_scores, layout.is_source[layout.files])
        self._named, self._fits = np.zeros((2, len(layout.starts) + 1))
        for found in ranker.names.values():
            lines = corpus.definitions["line"][found[corpus.definitions["kind"][found] == DefinitionKind.FUNCTION]]
            np.add.at(self._named, layout.chunk_of_line[lines], 1 / np.sqrt(len(lines) or 1))
        fitting = np.flatnonzero(ranker.title.definition_fit)
        chunks = layout.chunk_of_line[corpus.definitions["line"][fitting]]
        np.maximum.at(self._fits, chunks, ranker.title.definition_fit[fitting])

    def chances(self, file: int, text: str) -> LineChances:
        signals = self.signals(file, text)
        scores = np.sum([weight * signals[name] for name, weight in WEIGHTS.items()], axis=0)
        is_pointed_at = np.maximum(signals["frame"], signals["quoted"]) >= 0.5
        return LineChances(
            chances(scores), signals["own"], is_pointed_at | (signals["around"] + signals["title_forms"] > 0)
        )

    def signals(self, file: int, text: str) -> dict[str, Floats]:
        checkpoint()
        corpus, layout = self._corpus, self._layout
        first, count = int(corpus.first_lines[file]), int(corpus.files["line_count"][file])
        chunks, roles = layout.chunk_of_line[first : first + count], corpus.roles[first : first + count]
        in_test = np.zeros(count)
        for lines in inline_tests(corpus.paths[file], text.encode(errors="replace")):
            in_test[lines.start - 1 : lines.stop - 1] = 1
        frames = [(line, 1 / (1 + 0.3 * rank)) for rank, line in enumerate(self.pointed_lines(file))]
        return self._word_signals(first, roles) | {
            "chunk": self._chunk_scores[chunks],
            "function": np.log1p(self._named[chunks]),
            "fit": np.sqrt(self._fits[chunks]),
            "title_forms": self._title_forms(file, first, count),
            "frame": _nearness(count, frames, 8),
            "quoted": _nearness(count, _quoted_in(text, self._ranker.report.code), 6),
            "depth": np.log1p(np.maximum(0, first + np.arange(count) - np.maximum(first, layout.defined_at[chunks])))
            / 3,
            "type": layout.is_type[chunks].astype(float),
            "comments": _within(roles >= LineRole.COMMENT, NEAR_LINES) / (2 * NEAR_LINES + 1),
            "imports": _within(roles == LineRole.IMPORT, NEAR_LINES) / (2 * NEAR_LINES + 1),
            "test": in_test,
        }

    def pointed_lines(self, file: int) -> list[int]:
        """List the lines that the report's frames and links mean, from the failure outwards."""
        lines = (
            self._line_of(each, file) for each in self._ranker.mentions.get(file, ()) if each.line or each.function
        )
        return [line for line, _ in zip((each for each in lines if each is not None), range(MAX_FRAMES), strict=False)]

    def _word_signals(self, first: int, roles: Integers) -> dict[str, Floats]:
        count = len(roles)
        is_here = (self._lines >= first) & (self._lines < first + count)
        terms, lines = np.divmod(np.unique(self._terms[is_here] * count + self._lines[is_here] - first), count)
        # A word that is all over the file does not tell its lines apart.
        frequencies = np.bincount(terms, minlength=len(self._weights))
        weights = self._weights * np.log1p(count / np.maximum(1, frequencies)) * (frequencies > 0)
        chosen = np.argsort(-weights, kind="stable")[:MAX_TERMS]
        rows = np.full(len(weights), len(chosen))
        rows[chosen] = np.arange(len(chosen))
        marks = np.zeros((len(chosen) + 1, count), bool)
        marks[rows[terms], lines] = True
        marks, weights = marks[:-1], weights[chosen].astype(np.float32)
        near = _within(marks, NEAR_LINES) > 0
        sums = {
            "own": (weights, marks),
            "near": (weights, near),
            "near_code": (weights, _within(marks & (roles == LineRole.CODE), NEAR_LINES) > 0),
            "around": (weights, np.sqrt(np.minimum(3, _within(marks, AROUND_LINES)))),
            "title": (weights * self._is_in_title[chosen], near),
        }
        return {name: bm25.scale_to_best(bm25.weighted_sum(*each)) for name, each in sums.items()}

    def _title_forms(self, file: int, first: int, count: int) -> Floats:
        title, scores = self._ranker.title, np.zeros(count)
        for word_weight, (lines, files, weights) in zip(title.word_weights, title.lines, strict=True):
            marks = np.bincount(lines[files == file] - first, weights[files == file], count)
            scores += word_weight * np.minimum(1, _within(marks, NEAR_LINES)) * np.log1p(count / (1 + marks.sum()))
        return bm25.scale_to_best(scores)

    def _line_of(self, mention: Mention, file: int) -> int | None:
        """Find the line that a mention means. A frame's function wins over its line, as versions may differ."""
        corpus, layout = self._corpus, self._layout
        first, line = int(corpus.first_lines[file]), mention.line - 1
        is_in_file = 0 <= line < corpus.files["line_count"][file]
        found = layout.definitions_of(mention.function) if mention.function else np.zeros(0, int)
        defined = corpus.definitions["line"][found[corpus.by_definition.files[found] == file]]
        if not len(defined) or (is_in_file and layout.chunk_of_line[first + line] in layout.chunk_of_line[defined]):
            return line if is_in_file else None
        return int(defined[abs(defined - first - line).argmin()]) - first


def _within(marks: np.ndarray, reach: int) -> Floats:
    """Sum, for each line, the marks within so many lines of it. Lines run along the last axis."""
    padding = [(0, 0)] * (marks.ndim - 1) + [(reach + 1, reach)]
    totals = np.pad(marks, padding).cumsum(axis=-1, dtype=np.float32)
    sums: Floats = totals[..., 2 * reach + 1 :] - totals[..., : -2 * reach - 1]
    return sums


def _nearness(count: int, spots: Iterable[tuple[int, float]], half: int) -> Floats:
    """Give each line the greatest weight of the spots, which has fallen to half at a distance of `half` lines."""
    scores = np.zeros(count)
    for line, weight in spots:
        scores = np.maximum(scores, weight / (1 + abs(np.arange(count) - line) / half))
    return scores


def _quoted_in(text: str, quotations: Sequence[str]) -> list[tuple[int, float]]:
    """Find the first line that holds each quotation. One that the text has several times weighs less."""
    return [(text.count("\n", 0, at), 1 / text.count(each)) for each in quotations if (at := text.find(each)) >= 0]
