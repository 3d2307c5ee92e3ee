"""The terms under which text is indexed, and the lists that say where each term occurs."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable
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

_TERM_TYPE = f"S{MAX_TERM_BYTES}"
_LINE_END = b"\1"
# Bytes beyond ASCII stay in their token, for `split_words` to judge.
_TOKEN_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_\n" else ord(" ") for byte in range(256))


def spellings(token: str) -> list[str]:
    """The words of a token, then those joined in pairs and all together, so that `websocket` finds `WebSocket`."""
    words = split_words(token)
    if len(words) < 2 or not token.isascii():
        return words
    pairs = [first + second for first, second in itertools.pairwise(words)]
    return words + pairs if len(words) == 2 else [*words, *pairs, "".join(words)]


def fold(name: str) -> str:
    """Equal for `fooBar`, `FooBar` and `foo_bar`."""
    return name.replace("_", "").replace("-", "").casefold()


def fingerprint(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace"))


def as_terms(stems: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([stem.encode() for stem in stems], dtype=_TERM_TYPE)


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
        first_terms, first_entries = np.cumsum(term_counts) - term_counts, np.cumsum(counts) - counts
        entries = np.repeat(first_terms[stream] - first_entries, counts) + np.arange(len(lines))
        pairs = np.sort(token_terms[entries] << 32 | lines)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        starts = np.searchsorted(pairs, np.arange(len(terms) + 1, dtype=np.int64) << 32)
        return cls(terms, starts.astype(np.uint32), pairs.astype(np.uint32))

    def lines_with(self, term: str) -> Integers:
        wanted = term.encode()[:MAX_TERM_BYTES]
        place = int(self.terms.searchsorted(wanted))
        found = place < len(self.terms) and self.terms[place] == wanted
        return self.lines[self.starts[place] : self.starts[place + 1]] if found else self.lines[:0]

    def completions(self, prefix: str, extra_bytes: int) -> list[str]:
        """The terms that are `prefix` and at most so much more."""
        start = prefix.encode()
        if len(start) + extra_bytes >= MAX_TERM_BYTES:
            return []
        longer = self.terms[self.terms.searchsorted(start) : self.terms.searchsorted(start + b"\xff")]
        return [term.decode() for term in longer[np.strings.str_len(longer) <= len(start) + extra_bytes]]


def _terms_of_tokens(tokens: Iterable[bytes]) -> tuple[NDArray[np.bytes_], Integers, Integers]:
    """The sorted terms; the numbers of each token's terms, one token after another; and how many each token has."""
    by_token = [
        spellings(token.decode()) if len(token) <= MAX_TOKEN_BYTES or not token.isascii() else [] for token in tokens
    ]
    word_ids: dict[str, int] = defaultdict(itertools.count().__next__)
    token_words = np.fromiter(map(word_ids.__getitem__, itertools.chain.from_iterable(by_token)), np.int32)
    terms, word_terms = np.unique(as_terms(stem_words(list(word_ids))), return_inverse=True)
    return terms, word_terms[token_words].astype(np.int64), np.fromiter(map(len, by_token), np.int32)
