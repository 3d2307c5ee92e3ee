"""Okapi BM25. A word's score in a text is `idf` times `saturate`, and a query's score is the sum over its words."""

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking.postings import Floats, Integers

LENGTH_EFFECT = 0.75
"""BM25's b: how far a count is discounted in a long text, from 0 (not at all) to 1 (in proportion)."""


def idf(containing: Floats | Integers | int, total: int) -> Floats:
    """The weight of each word, given how many of the `total` texts contain it. Rare words weigh more."""
    weights: Floats = np.log1p((total - containing + 0.5) / (containing + 0.5))
    return weights


def saturate(counts: Floats, lengths: Floats | Integers, k1: float) -> Floats:
    """Maps counts, with a column for each text, to the range 0 to 1, so that each repeat adds less than the last.

    `k1` occurrences in a text of average length give one half.
    """
    return saturate_relative(counts, lengths / max(1, lengths.sum() / max(1, np.count_nonzero(lengths))), k1)


def saturate_relative(counts: Floats, relative_lengths: Floats, k1: float) -> Floats:
    """Saturate the counts of only some of the texts, given their lengths as multiples of the average."""
    return counts / (counts + k1 * (1 - LENGTH_EFFECT + LENGTH_EFFECT * relative_lengths))


def relative_lengths(lengths: Floats | Integers, among: NDArray[np.bool_]) -> Floats:
    """Give each length as a multiple of the average of those that the mask `among` marks."""
    relative: Floats = lengths / max(1, lengths[among].sum() / max(1, among.sum()))
    return relative


def weighted_sum(weights: Floats, scores: Floats) -> Floats:
    """Sum each text's scores over the words, given a weight and a row of scores for each word."""
    # Not a matrix product, which would start a pool of threads and round differently from one machine to another.
    total: Floats = (weights[:, None] * scores).sum(axis=0)
    return total


def scale_to_best(scores: Floats, among: NDArray[np.bool_] | None = None) -> Floats:
    """Divide scores by the best one, so that one weight suits any query and any texts. Negative scores become 0.

    With the mask `among`, the best of those texts is 1 and others may be more, unless none of those scores above 0.
    """
    best = 0 if among is None else scores[among].max(initial=0)
    scaled: Floats = np.maximum(scores, 0) / (best or scores.max(initial=0) or 1)
    return scaled
