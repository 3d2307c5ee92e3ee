"""The terms under which text is indexed, and the lists that say where each term occurs."""

import itertools
import operator
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking import split_words, stem_words

Integers = NDArray[np.integer]
Numbers = NDArray[np.floating]

MAX_TERM_BYTES = 24
"""Longer terms are told apart by their first bytes alone."""
MAX_TOKEN_BYTES = 120
"""A longer run of ASCII letters and digits is data, not a name, and is not indexed."""

_LINE_END = b"\1"
# Bytes beyond ASCII stay in their token, for `split_words` to judge.
_TOKEN_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_\n" else ord(" ") for byte in range(256))


def spellings(token: str) -> list[str]:
    """The words of a token, then those joined in pairs and all together, so that `websocket` finds `WebSocket`."""
    words = split_words(token)
    if len(words) < 2 or not token.isascii():
        return words
    pairs = map(operator.add, words, words[1:]) if len(words) > 2 else ()
    return [*words, *pairs, "".join(words)]


def fold(name: str) -> str:
    """Equal for `fooBar`, `FooBar` and `foo_bar`."""
    return name.replace("_", "").replace("-", "").casefold()


def fingerprint(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace"))


def as_terms(stems: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([stem.encode() for stem in stems], f"S{MAX_TERM_BYTES}")


class Postings(NamedTuple):
    """For each term, the numbers of the lines that hold it."""

    terms: NDArray[np.bytes_]
    """Sorted."""
    starts: Integers
    """Where each term's run in `lines` starts, and at last where they all end."""
    lines: Integers

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        """Number the lines of `texts` from 0, one text after another.

        Each distinct token is split once and each distinct word is stemmed once. What is done for every occurrence is
        done by `bytes` and numpy, which is what makes a first search take seconds and not minutes.
        """
        token_ids: dict[bytes, int] = defaultdict(itertools.count(1).__next__, {_LINE_END: 0})
        streams = [np.zeros(0, np.int32)]
        for text in texts:
            spaced = f"{text}\n".encode("utf-8", "replace").translate(_TOKEN_BYTES)
            tokens = spaced.replace(b"\n", b" %s " % _LINE_END).split()
            streams.append(np.fromiter(map(token_ids.__getitem__, tokens), np.int32, len(tokens)))
        stream = np.concatenate(streams)
        terms, token_terms, term_counts = _terms_of_tokens(token_ids)

        # Each token in the stream becomes as many entries as it has terms.
        counts = term_counts[stream]
        lines = np.repeat(np.cumsum(stream == 0, dtype=np.int32), counts)
        shifts = np.cumsum(term_counts, dtype=np.int32)[stream] - np.cumsum(counts, dtype=np.int32)
        entries: Integers = np.repeat(shifts, counts)
        entries += np.arange(len(lines), dtype=np.int32)
        pairs = (token_terms << 32)[entries]
        pairs |= lines
        pairs.sort()
        is_new = np.ones(len(pairs), bool)
        is_new[1:] = pairs[1:] != pairs[:-1]
        pairs = pairs[is_new]
        starts = np.searchsorted(pairs, np.arange(len(terms) + 1, dtype=np.int64) << 32)
        return cls(terms, starts.astype(np.uint32), pairs.astype(np.uint32))

    def runs(self, wanted: NDArray[np.bytes_]) -> Iterator[tuple[int, Integers]]:
        """For each of the wanted terms that occurs, its place among them and its lines."""
        firsts, lasts = self.terms.searchsorted(wanted), self.terms.searchsorted(wanted, "right")
        for place in (firsts < lasts).nonzero()[0].tolist():
            yield place, self.lines[self.starts[firsts[place]] : self.starts[lasts[place]]]

    def completions(self, prefix: str, extra_bytes: int) -> list[str]:
        """The terms that are `prefix` and at most so much more."""
        start = prefix.encode()
        if len(start) + extra_bytes >= MAX_TERM_BYTES:
            return []
        longer = self.terms[self.terms.searchsorted(start) : self.terms.searchsorted(start + b"\xff")]
        return [term.decode() for term in longer[np.strings.str_len(longer) <= len(start) + extra_bytes]]


def _terms_of_tokens(tokens: Iterable[bytes]) -> tuple[NDArray[np.bytes_], Integers, Integers]:
    """The sorted terms; the numbers of each token's terms, one token after another; and how many each token has."""
    words, counts = [], []
    for token in tokens:
        if token.isalpha() and token.islower():
            spelled = [token.decode()]
        else:
            spelled = spellings(token.decode()) if len(token) <= MAX_TOKEN_BYTES or not token.isascii() else []
        words += spelled
        counts.append(len(spelled))
    word_ids: dict[str, int] = defaultdict(itertools.count().__next__)
    token_words = np.fromiter(map(word_ids.__getitem__, words), np.int32, len(words))
    terms, word_terms = np.unique(as_terms(stem_words(list(word_ids))), return_inverse=True)
    return terms, word_terms[token_words].astype(np.int64), np.array(counts, np.int32)
