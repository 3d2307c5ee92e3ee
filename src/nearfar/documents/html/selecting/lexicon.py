"""The words of a page that the model weighs, and their learned weights."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.documents.html.flow import Flow
from nearfar.documents.html.reading.page import PageMetadata

Array = NDArray[Any]

PAGE_TYPES = (("forum",), ("article", "news"), ("collection", "listing"), ("product",), ("service",))
"""The groups of page types that a whole page is scored for."""

END = "\0"

_LOWER_LETTERS = bytes(code if not code or bytes([code]).isalpha() else ord(" ") for code in range(256)).lower()
_NAME_CHARS = 64
_OPENING_CHARS = 40


class PageWords(NamedTuple):
    """A page's words, in flat lists with END after each element's, which is much faster than many lists."""

    tags: list[str]
    """The tag of each distinct kind of element, as `<p>`."""
    names: list[str]
    """The class words of each kind of element. The first kind also has the page's declared types."""
    box_names: Array
    """The number of each box's kind."""
    block_names: Array
    """The number of the kind of the inline elements that each block starts with."""
    openings: list[str]
    """The first words of each block."""


def words_of(flow: Flow, metadata: PageMetadata) -> PageWords:
    distinct: dict[tuple[str, str], int] = {}
    boxes = [distinct.setdefault((box.tag, box.names), len(distinct)) for box in flow.boxes]
    blocks = [distinct.setdefault(("span", block.names), len(distinct)) for block in flow.blocks]
    joined = END.join([names[:_NAME_CHARS] for _, names in distinct]) + END
    names = sorted({f"@{name}" for name in metadata.types}) + _name_words(joined)
    openings = f" {END} ".join([block.text[:_OPENING_CHARS] for block in flow.blocks]).lower().split()
    return PageWords([f"<{tag}>" for tag, _ in distinct], names, np.array(boxes), np.array(blocks), [*openings, END])


def _name_words(names: str) -> list[str]:
    """Split names into words, as `postBody_2` into "post" and "body". A regular expression takes five times as long."""
    codes = np.frombuffer(names.encode("ascii", "replace"), np.uint8)
    is_upper = codes - ord("A") < 26
    is_after_lower = np.append(False, codes[:-1] - ord("a") < 26)
    spaced = np.insert(codes, np.flatnonzero(is_upper & is_after_lower), ord(" "))
    return spaced.tobytes().translate(_LOWER_LETTERS).decode().replace(END, f" {END} ").split()


class WordScores(NamedTuple):
    """Log-odds, each a sum of word weights."""

    precision: Array
    """The log-odds, for each kind of element, that the text in it is content."""
    recall: Array
    """The log-odds, for each kind of element, that the page's content is in it."""
    openings: Array
    """The log-odds, for each block, that text with its first words is content."""
    page_types: Array
    """The log-odds, for each of PAGE_TYPES, that the page is of that type."""


class Lexicon:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        names, text = (arrays[key].tobytes().decode().split("\n") for key in ("name_words", "text_words"))
        # Row 0 stands for unknown words, and row 1 for END. Neither has a weight.
        self._name_rows = {word: row for row, word in enumerate([END, *names], 1)}
        self._text_rows = {word: row for row, word in enumerate([END, *text], 1)}
        self._name_weights = np.pad(arrays["name_weights"].astype(float), ((2, 0), (0, 0)))
        self._text_weights = np.pad(arrays["text_weights"].astype(float), (2, 0))

    def score(self, words: PageWords) -> WordScores:
        tags, names = _look_up(words.tags, self._name_rows), _look_up(words.names, self._name_rows)
        openings = _look_up(words.openings, self._text_rows)
        precision, recall = (self._name_weights[tags, :2] + _sums(self._name_weights[names, :2], names)).T
        present = np.bincount(np.concatenate((tags, names))).nonzero()[0]
        page_types = self._name_weights[present, 2:].sum(axis=0) / np.sqrt(len(present))
        return WordScores(precision, recall, _sums(self._text_weights[openings], openings), page_types)


def _look_up(words: list[str], rows: Mapping[str, int]) -> Array:
    return np.fromiter(map(rows.get, words, repeat(0)), np.intp, len(words))


def _sums(weights: Array, rows: Array) -> Array:
    """Sum the weights of each element's words, which end at END."""
    return np.add.reduceat(weights, np.append(0, np.flatnonzero(rows == 1)[:-1] + 1))
