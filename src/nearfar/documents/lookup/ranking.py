"""Ranking the passages of a document for a query. A passage's score is a weighted sum of signals."""

from collections.abc import Mapping
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearfar.documents.lookup.index import PassageIndex, WordIndex
from nearfar.documents.lookup.names import as_name, grade_passages, is_identifier
from nearfar.documents.sections import Sections
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, count_forms
from nearfar.ranking.query import MAX_WORDS, STOP_WORDS, parse_words
from nearfar.ranking.words import split_words

Mask = NDArray[np.bool_]

MAX_NAMES = 6
MAX_NAME_CHARS = 200
MAX_PHRASE_WORDS = 8

# `benchmarks/lookups.py fit` gives these weights, and `ablate` what each signal and each constant below is worth.
WEIGHTS = {
    "passage": 4.2,  # BM25 of the passage, with its heading's words counted as its own.
    "neighbour": 0.7,  # BM25 of the passages before and after it in its section.
    "section": 1.8,  # BM25 of the whole section.
    "headings": 0.6,  # How much of the query is in that section's heading, or the two above it.
    "code": -2.3,  # How much of it is a code block. The answer is more often in the prose beside one.
    "name": 7.5,  # It defines an identifier in the query, or the whole query as written, such as `ON CONFLICT`.
}
K1 = 1.2


class Ranking(NamedTuple):
    passages: list[int]
    """The passages that match, best first."""
    absent: list[str]
    """The query's words and names that the document lacks."""
    coverage: float
    """The largest share of the query's words that one passage holds."""
    is_by_name: bool = False
    """Whether the query is one name, whose definition is ranked first."""


class PassageRanker:
    """A ranker of the passages in an index for one query.

    Only a document's text shows what defines a name, so give `add_grades` those of each of `names` before ranking.
    """

    def __init__(self, query: str, index: WordIndex) -> None:
        self._index, total = index, len(index.lengths)
        self._words = parse_words(query)
        self._counts = count_forms([word.forms for word in self._words], index.by_passage, total)
        self._holds = count_forms([{word.term: 1} for word in self._words], index.by_passage, total) > 0
        """Whether each passage has each word itself, and not only another form of it."""
        self.coverage: Floats = self._holds.sum(axis=0) / max(1, len(self._words))
        """The share of the query's words that each passage holds."""

        written = query.split()[:MAX_WORDS]
        tokens = [token for token in written if as_name(token) not in STOP_WORDS] or written
        self._is_one_token, self._only_identifiers = len(written) == 1, all(map(is_identifier, tokens))
        names = [as_name(token) for token in tokens if is_identifier(token) or len(tokens) == 1]
        names = [name for name in dict.fromkeys(names) if len(name) <= MAX_NAME_CHARS][:MAX_NAMES]
        self.names = dict.fromkeys(names, len(names) / max(1, len(tokens)))
        """The names that a passage may define, with their weights: the identifiers, and the whole query if short."""
        if 1 < len(written) <= MAX_PHRASE_WORDS and len(query) <= MAX_NAME_CHARS and (self.coverage == 1).any():
            self.names[" ".join(written)] = 1
        self._unseen = [name for name in names if is_identifier(name)]
        self._named: Floats = np.zeros(total)

    @classmethod
    def of_document(cls, query: str, index: PassageIndex, sections: Sections) -> Self:
        ranker = cls(query, index.words)
        for name in ranker.names:
            ranker.add_grades(name, grade_passages(name, index, sections))
        return ranker

    def add_grades(self, name: str, grades: Floats) -> None:
        self._named += self.names[name] * grades
        if name in self._unseen and grades.any():
            self._unseen.remove(name)

    def rank(self, inside: Mask | None = None, scores: Floats | None = None) -> Ranking:
        """Rank only the passages `inside`: by `scores` if they are given, and else as WEIGHTS says."""
        inside = np.ones(len(self.coverage), bool) if inside is None else inside
        has_name, has_all_words = inside & (self._named > 0), inside & (self.coverage == 1)
        if self._is_one_token and has_name.any():
            # Equal definitions, such as overloads, keep the page's order.
            matching = has_name if self._only_identifiers else has_name | has_all_words
            return Ranking(_best_first(self._named, matching), [], 1, is_by_name=True)

        coverage, matching = float(self.coverage[inside].max(initial=0)), inside & self._counts.any(axis=0) | has_name
        if self._only_identifiers and not has_name.any():
            # The page lacks `oven_heat`, but may have `ovenHeat`. A passage with only `oven` is about something else.
            coverage, matching = coverage / 2, has_all_words
        elif not coverage and not (len(self._words) > 1 and self._counts[:, inside].any(axis=1).all()):
            # With none of the query's own words, it takes a synonym for each of several words to make a match.
            matching = has_name
        ranked = _best_first(weighted(self.signals(), WEIGHTS) if scores is None else scores, matching)
        return Ranking(_repeats_last(ranked, self._index), self._absent(), coverage)

    def signals(self) -> dict[str, Floats]:
        """Return the value of each signal in WEIGHTS for every passage."""
        return self._word_signals | {"code": self._index.code_shares, "name": self._named}

    @cached_property
    def _word_signals(self) -> dict[str, Floats]:
        index, counts = self._index, self._counts
        section_of, parent_of = index.section_of, index.parent_of
        containing = np.minimum(counts, 1).sum(axis=1)
        idf = bm25.idf(containing, len(section_of)) * (containing > 0)
        # Scores would otherwise grow with the length of the query, and one weight for names could not suit all.
        scale = np.sqrt(max(1, idf.sum()))
        weights = idf / scale

        in_label = np.minimum(1, count_forms([word.forms for word in self._words], index.by_label, len(parent_of)))
        in_headings = np.maximum.reduce([in_label, in_label[:, parent_of], in_label[:, parent_of[parent_of]]])
        in_section = np.zeros(in_label.shape)
        for row, word_counts in enumerate(counts):
            in_section[row] = np.bincount(section_of, word_counts, len(parent_of))
        in_passage = bm25.saturate(counts, index.lengths, K1)
        in_neighbour, continues = np.zeros(counts.shape), section_of[1:] == section_of[:-1]
        in_neighbour[:, 1:] = in_passage[:, :-1] * continues
        in_neighbour[:, :-1] = np.maximum(in_neighbour[:, :-1], in_passage[:, 1:] * continues)
        with_heading = np.maximum(in_passage, in_label[:, section_of] / 2)
        return {
            # With the square root, holding many of the words counts for more than holding one rare word.
            "passage": np.sqrt(idf[:, None] * with_heading).sum(axis=0) / scale,
            "neighbour": bm25.weighted_sum(weights, in_neighbour),
            "section": bm25.weighted_sum(weights, bm25.saturate(in_section, index.section_lengths, K1))[section_of],
            "headings": bm25.weighted_sum(weights, in_headings)[section_of],
        }

    def _absent(self) -> list[str]:
        words = [word.text for word, holds in zip(self._words, self._holds, strict=True) if not holds.any()]
        return self._unseen + [word for word in words if word not in split_words(" ".join(self._unseen))]


def weighted(signals: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    return sum((weight * signals[name] for name, weight in weights.items()), np.zeros(len(signals["passage"])))


def _repeats_last(ranked: list[int], index: WordIndex) -> list[int]:
    """Move each passage that has the same text as a better one, as the overloads of a method do, to the end."""
    is_first = np.zeros(len(ranked), bool)
    is_first[np.unique(index.checksums[ranked], return_index=True)[1]] = True
    return [*compress(ranked, is_first.tolist()), *compress(ranked, (~is_first).tolist())]


def _best_first(scores: Floats, matching: Mask) -> list[int]:
    numbers = np.flatnonzero(matching)
    best: list[int] = numbers[np.argsort(-scores[numbers], kind="stable")].tolist()
    return best
