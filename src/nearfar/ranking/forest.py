"""Scoring with boosted trees, whose features are small whole numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LEVELS = 32
"""The number of values that a feature can have."""
MAX_LEAVES = 16
_ITEMS_AT_ONCE = 512  # Keeps the working set in the processor's cache.


class Forest:
    """Boosted trees that are all scored at once, by the QuickScorer method (Lucchese and others, 2015).

    A tree's leaves are the bits of a mask. Each split that sends an item right clears the leaves on its left, and the
    item ends at the lowest bit left. `splits` has a row (tree, feature, threshold, mask of the left leaves) for each.
    """

    def __init__(self, splits: Array, leaves: Array) -> None:
        tree, feature, threshold, left_leaves = splits.T
        self._features, rows = np.unique(feature, return_inverse=True)
        masks = np.full((len(self._features), LEVELS, len(leaves)), 2**MAX_LEAVES - 1, np.uint16)
        np.bitwise_and.at(masks, (rows, threshold + 1, tree), ~left_leaves)
        self._masks = list(np.bitwise_and.accumulate(masks, axis=1))
        self._leaves = leaves.ravel()
        self._first_leaves = np.arange(len(leaves)) * MAX_LEAVES

    def probabilities(self, features: Array) -> Array:
        used = features[self._features].astype(np.intp)
        scores = [self._score(used[:, at : at + _ITEMS_AT_ONCE]) for at in range(0, used.shape[1], _ITEMS_AT_ONCE)]
        return 1 / (1 + np.exp(-np.concatenate(scores).astype(float).clip(-12, 12)))  # type: ignore[no-any-return]

    def _score(self, features: Array) -> Array:
        reachable = self._masks[0].take(features[0], axis=0)
        for masks, values in zip(self._masks[1:], features[1:], strict=True):
            reachable &= masks.take(values, axis=0)
        lowest_bit = np.bitwise_count(~reachable & (reachable - 1))
        return self._leaves.take(self._first_leaves + lowest_bit).sum(axis=1)  # type: ignore[no-any-return]
