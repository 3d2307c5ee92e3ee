"""Which of a document's passages hold each word."""

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking.words import split_words, stem_words

MAX_WORDS = 4_000_000
MAX_DISTINCT_WORDS = 300_000

Floats = NDArray[np.float64]

_LINK_TARGET = re.compile(r"\]\([^()\s]*+\)")


class WordIndex:
    """Stems, without those in link targets. Texts past the limits are left out."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers: dict[str, int] = defaultdict(count().__next__)
        sequence, lengths = array("i"), array("i")
        self.indexed = 0
        """How many of the texts were within the limits."""
        for text in texts:
            has_room = len(sequence) < MAX_WORDS and len(numbers) < MAX_DISTINCT_WORDS
            words = split_words(_LINK_TARGET.sub("]", text)) if has_room else []
            sequence.extend(map(numbers.__getitem__, words))
            lengths.append(len(words))
            self.indexed += has_room
        stems = stem_words(list(numbers))
        self._stems = sorted(set(stems))
        rank = {stem: index for index, stem in enumerate(self._stems)}
        ranks = np.array([rank[stem] for stem in stems], np.int32)[np.array(sequence, np.int32)]
        self.lengths = np.array(lengths, np.int32)
        self._holders = np.repeat(np.arange(len(lengths), dtype=np.int32), self.lengths)[ranks.argsort()]
        self._offsets = np.concatenate([[0], np.bincount(ranks, minlength=len(rank)).cumsum()])

    def __contains__(self, stem: str) -> bool:
        index = bisect_left(self._stems, stem)
        return index < len(self._stems) and self._stems[index] == stem

    def holders(self, stem: str) -> NDArray[np.int32]:
        """For each occurrence of `stem`, the text that holds it."""
        index = bisect_left(self._stems, stem)
        return self._holders[self._offsets[index] : self._offsets[index + (stem in self)]]

    def holds(self, stem: str) -> NDArray[np.bool_]:
        """For each text, whether it holds `stem`."""
        return np.bincount(self.holders(stem), minlength=len(self.lengths)) > 0

    def starting_with(self, prefix: str, most: int) -> list[str]:
        index = bisect_left(self._stems, prefix)
        return [stem for stem in self._stems[index : index + most] if stem.startswith(prefix)]
