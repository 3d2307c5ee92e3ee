"""Where each word occurs among a document's passages."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking import split_words, stem_words

MAX_WORDS = 4_000_000
MAX_DISTINCT_WORDS = 400_000

Integers = NDArray[np.int32]
Floats = NDArray[np.float64]

_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")


def without_links(text: str) -> str:
    return _LINK_TARGET.sub("]", text)


class WordIndex:
    """A word's position is the number of words before it. Texts past the limits are left out."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers: dict[str, int] = defaultdict(count().__next__)
        sequence, ends = array("i"), array("i")
        self.indexed = 0
        """How many of the texts were within the limits."""
        for text in texts:
            if len(sequence) < MAX_WORDS and len(numbers) < MAX_DISTINCT_WORDS:
                sequence.extend(map(numbers.__getitem__, split_words(without_links(text))))
                self.indexed += 1
            ends.append(len(sequence))
        stems = stem_words(list(numbers))
        self._stems = sorted(set(stems))
        rank = {stem: index for index, stem in enumerate(self._stems)}
        ranks = np.array([rank[stem] for stem in stems], np.int32)[np.frombuffer(sequence, np.int32)]
        self._positions = np.argsort(ranks, kind="stable").astype(np.int32)
        self._offsets = np.concatenate([[0], np.bincount(ranks, minlength=len(rank)).cumsum()])
        self._ends = np.array(ends, np.int32)
        self.lengths = np.diff(self._ends, prepend=0)

    def positions(self, stem: str) -> Integers:
        index = bisect_left(self._stems, stem)
        stop = index + (self._stems[index : index + 1] == [stem])
        return self._positions[self._offsets[index] : self._offsets[stop]]

    def starting_with(self, prefix: str, most: int) -> list[str]:
        index = bisect_left(self._stems, prefix)
        return [stem for stem in self._stems[index : index + most] if stem.startswith(prefix)]

    def counts(self, positions: Integers) -> NDArray[np.intp]:
        """How many of `positions` lie in each text."""
        return np.bincount(np.searchsorted(self._ends, positions, side="right"), minlength=len(self._ends))
