"""The inverted index: for each term, the numbers of the lines that contain it.

A line is whatever is to be ranked: a line of source, a defined name, a path, or a passage without its line breaks.
"""

import itertools
import operator
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking.words import split_words, stem_words
from nearfar.runtime.threads import checkpoint

Integers = NDArray[np.integer]
Floats = NDArray[np.floating]

MAX_TERM_BYTES = 24
"""Terms are cut to this length, so that they fit in an array of fixed width."""
MAX_TOKEN_BYTES = 120
"""A longer run of ASCII letters and digits is data, such as a hash, and is not indexed."""
MAX_PAIRED_WORDS = 4
"""A longer identifier is usually a test's name, and indexing its pairs of words would double the vocabulary."""

_is_snake_case = re.compile("[a-z_]++").fullmatch
_LINE_END = b"\1"
# Turns ASCII punctuation into spaces. Other bytes stay in their token, for `split_words` to judge.
_TOKEN_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_\n" else ord(" ") for byte in range(256))


class Postings(NamedTuple):
    terms: NDArray[np.bytes_]
    """The distinct terms, sorted."""
    starts: Integers
    """The lines of term i are `lines[starts[i] : starts[i + 1]]`."""
    lines: Integers
    """The line numbers of each term in turn, once for each occurrence. A term's lines are not sorted."""

    def lookup(self, forms: Mapping[str, float]) -> Iterator[tuple[float, Integers]]:
        """The weight and the lines of each of the weighted terms that occurs, in the order given."""
        weights = list(forms.values())
        return ((weights[position], lines) for position, lines in self.occurrences(forms))

    def occurrences(self, terms: Iterable[str]) -> Iterator[tuple[int, Integers]]:
        """For each term that occurs, yield its position in `terms` and its lines."""
        wanted = _as_array(terms)
        firsts, lasts = self.terms.searchsorted(wanted), self.terms.searchsorted(wanted, "right")
        for position in (firsts < lasts).nonzero()[0].tolist():
            yield position, self.lines[self.starts[firsts[position]] : self.starts[lasts[position]]]


def index_lines(
    texts: Iterable[str], max_tokens: int = sys.maxsize, max_distinct_words: int = sys.maxsize
) -> tuple[Postings, Integers]:
    """The postings of `texts`, whose lines are numbered from 0 through them all, and each line's number of terms.

    The texts after one that passes a limit are left out. For speed, Python code runs once for each distinct token, and
    all work for each occurrence is left to `bytes` and numpy.
    """
    vocabulary, chunks, token_count = _Vocabulary(), [np.zeros(0, np.int32)], 0
    for text in texts:
        checkpoint()
        if token_count > max_tokens or len(vocabulary.word_ids) > max_distinct_words:
            break
        spaced = f"{text}\n".encode("utf-8", "replace").translate(_TOKEN_BYTES)
        tokens = spaced.replace(b"\n", b" %s " % _LINE_END).split()
        chunks.append(np.fromiter(map(vocabulary.__getitem__, tokens), np.int32, len(tokens)))
        token_count += len(tokens)
    token_ids, word_counts = np.concatenate(chunks), np.array(vocabulary.word_counts, np.int32)
    del chunks
    is_line_end = token_ids == vocabulary[_LINE_END]
    lengths = np.diff(word_counts.take(token_ids).cumsum(dtype=np.int32)[is_line_end], prepend=0)
    token_starts, token_lines = _group(token_ids, is_line_end.cumsum(dtype=np.int32), len(vocabulary))

    terms, term_of_word = np.unique(_as_array(stem_words(list(vocabulary.word_ids))), return_inverse=True)
    token_of_word = np.repeat(np.arange(len(vocabulary), dtype=np.int32), word_counts)
    first_tokens, tokens_by_term = _group(term_of_word.take(vocabulary.words), token_of_word, len(terms))

    # A term's lines are those of each token that contains it. `positions` lists those ranges of `token_lines` in turn.
    range_starts, range_ends = token_starts[tokens_by_term], token_starts[tokens_by_term + 1]
    ends = np.cumsum(range_ends - range_starts)
    positions: Integers = np.repeat((range_ends - ends).astype(np.int32), range_ends - range_starts)
    positions += np.arange(len(positions), dtype=np.int32)
    return Postings(terms, np.append(0, ends)[first_tokens].astype(np.uint32), token_lines[positions]), lengths


def join_postings(parts: Sequence[Postings], first_lines: Iterable[int]) -> Postings:
    """Merge several indexes into one. Each part's lines are numbered from its entry in `first_lines`."""
    terms, positions = np.unique(np.concatenate([part.terms for part in parts]), return_inverse=True)
    sizes = np.concatenate([np.diff(part.starts) for part in parts])
    lines = np.concatenate([part.lines + np.int32(first) for part, first in zip(parts, first_lines, strict=True)])
    starts, lines = _group(np.repeat(positions.astype(np.int32), sizes), lines, len(terms))
    return Postings(terms, starts.astype(np.uint32), lines)


def count_forms(words: Sequence[Mapping[str, float]], postings: Postings, total: int) -> Floats:
    """A row for each word: how often its forms occur in each of `total` lines, with each form at its weight."""
    counts = np.zeros((len(words), total))
    for row, forms in zip(counts, words, strict=True):
        for weight, lines in postings.lookup(forms):
            np.add.at(row, lines, float(weight))
    return counts


def token_words(token: str) -> list[str]:
    """Split a token as `split_words` does, with a short cut for snake case, the commonest kind."""
    return token.replace("_", " ").split() if _is_snake_case(token) else split_words(token)


def with_compounds(token: str) -> list[str]:
    """The words of a token, then those joined in pairs and all together, so that `websocket` finds `WebSocket`."""
    words = token_words(token) if len(token) <= MAX_TOKEN_BYTES or not token.isascii() else []
    if len(words) < 2 or not token.isascii():
        return words
    pairs = map(operator.add, words, words[1:]) if 2 < len(words) <= MAX_PAIRED_WORDS else ()
    return [*words, *pairs, "".join(words)]


class _Vocabulary(dict[bytes, int]):
    """Numbers each token when it is first looked up, and records its words."""

    def __init__(self) -> None:
        super().__init__({_LINE_END: 0})
        self.word_ids: dict[str, int] = defaultdict(itertools.count().__next__)
        self.words: list[int] = []
        """The ids of the first token's words, then those of the second, and so on."""
        self.word_counts = [0]

    def __missing__(self, token: bytes) -> int:
        words = with_compounds(token.decode())
        self.words += map(self.word_ids.__getitem__, words)
        self.word_counts.append(len(words))
        return self.setdefault(token, len(self))


def _as_array(terms: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([term.encode() for term in terms], f"S{MAX_TERM_BYTES}")


def _group(keys: Integers, values: Integers, key_count: int) -> tuple[Integers, Integers]:
    """Where each key's values start, and the values sorted by key. Sorting packed pairs is faster than `argsort`."""
    pairs = keys.astype(np.int64)
    pairs <<= 32
    pairs |= values
    pairs.sort()
    return pairs.searchsorted(np.arange(key_count + 1, dtype=np.int64) << 32), pairs.astype(np.int32)
