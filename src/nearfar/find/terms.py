"""The terms under which text is indexed, and the lists that say where each term occurs."""

import itertools
import operator
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.ranking.words import split_words, stem_words

Integers = NDArray[np.integer]
Numbers = NDArray[np.floating]

MAX_TERM_BYTES = 24
"""Longer terms are told apart by their first bytes alone."""
MAX_TOKEN_BYTES = 120
"""A longer run of ASCII letters and digits is data, not a name, and is not indexed."""
MAX_PAIRED_WORDS = 4
"""Longer names are mostly sentences, as tests have, and their pairs would double the vocabulary."""

_is_snake_case = re.compile("[a-z_]++").fullmatch
_LINE_END = b"\1"
# Bytes beyond ASCII stay in their token, for `split_words` to judge.
_TOKEN_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_\n" else ord(" ") for byte in range(256))


def name_words(name: str) -> list[str]:
    """As `split_words`, with a short cut for the commonest kind of name."""
    return name.replace("_", " ").split() if _is_snake_case(name) else split_words(name)


def spellings(token: str) -> list[str]:
    """The words of a token, then those joined in pairs and all together, so that `websocket` finds `WebSocket`."""
    words = name_words(token)
    if len(words) < 2 or not token.isascii():
        return words
    pairs = map(operator.add, words, words[1:]) if 2 < len(words) <= MAX_PAIRED_WORDS else ()
    return [*words, *pairs, "".join(words)]


def fold(name: str) -> str:
    """Equal for `fooBar`, `FooBar` and `foo_bar`."""
    return name.replace("_", "").replace("-", "").casefold()


def fingerprint(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace"))


def as_terms(stems: Iterable[str]) -> NDArray[np.bytes_]:
    return np.array([stem.encode() for stem in stems], f"S{MAX_TERM_BYTES}")


class Postings(NamedTuple):
    """For each term, the numbers of the lines that hold it, in no order and perhaps more than once."""

    terms: NDArray[np.bytes_]
    """Sorted."""
    starts: Integers
    """Where each term's run in `lines` starts, and at last where they all end."""
    lines: Integers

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


def index_lines(texts: Iterable[str]) -> tuple[Postings, Integers]:
    """The postings of `texts`, whose lines are numbered from 0 through them all, and each text's number of terms.

    Each distinct token is split once and each distinct word is stemmed once. What is done for every occurrence is done
    by `bytes` and numpy, which is what makes a first search take seconds and not minutes.
    """
    token_ids: dict[bytes, int] = defaultdict(itertools.count(1).__next__, {_LINE_END: 0})
    streams = []
    for text in texts:
        spaced = f"{text}\n".encode("utf-8", "replace").translate(_TOKEN_BYTES)
        tokens = spaced.replace(b"\n", b" %s " % _LINE_END).split()
        streams.append(np.fromiter(map(token_ids.__getitem__, tokens), np.int32, len(tokens)))
    words, word_counts = _spell_all(token_ids)
    term_counts = np.array([word_counts.take(stream).sum() for stream in streams], np.int64)
    token_starts, token_lines = _lines_by_token(streams, len(token_ids))

    word_ids: dict[str, int] = defaultdict(itertools.count().__next__)
    spelled = np.fromiter(map(word_ids.__getitem__, words), np.int32, len(words))
    terms, term_of_word = np.unique(as_terms(stem_words(list(word_ids))), return_inverse=True)
    first_tokens, tokens_by_term = _grouped(
        term_of_word[spelled], np.repeat(np.arange(len(token_ids), dtype=np.int32), word_counts), len(terms)
    )

    # A term's lines are those of each of its tokens, one run after another.
    run_starts, run_ends = token_starts[tokens_by_term], token_starts[tokens_by_term + 1]
    ends = np.cumsum(run_ends - run_starts)
    places: Integers = np.repeat((run_ends - ends).astype(np.int32), run_ends - run_starts)
    places += np.arange(len(places), dtype=np.int32)
    return Postings(terms, np.append(0, ends)[first_tokens].astype(np.uint32), token_lines[places]), term_counts


def _spell_all(tokens: Iterable[bytes]) -> tuple[list[str], Integers]:
    """The spellings of one token after another, and how many each has."""
    words, counts = [], []
    for token in tokens:
        spelled = spellings(token.decode()) if len(token) <= MAX_TOKEN_BYTES or not token.isascii() else []
        words += spelled
        counts.append(len(spelled))
    return words, np.array(counts, np.int32)


def _lines_by_token(streams: list[NDArray[np.int32]], token_count: int) -> tuple[Integers, Integers]:
    stream = np.concatenate([np.zeros(0, np.int32), *streams])
    return _grouped(stream, np.cumsum(stream == 0, dtype=np.int32), token_count)


def _grouped(keys: Integers, values: Integers, key_count: int) -> tuple[Integers, Integers]:
    """Where each key's values start, and the values in order of key. Sorting pairs is far faster than `argsort`."""
    pairs = keys.astype(np.int64)
    pairs <<= 32
    pairs |= values
    pairs.sort()
    return pairs.searchsorted(np.arange(key_count + 1, dtype=np.int64) << 32), pairs.astype(np.int32)
