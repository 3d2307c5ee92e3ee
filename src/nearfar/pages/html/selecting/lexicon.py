"""The words of a page that the model weighs, and their learned weights."""

import re
from collections.abc import Mapping
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearfar.pages.html.flow import Flow
from nearfar.pages.html.reading.page import PageMetadata

Array = NDArray[Any]

PAGE_TYPES = (("forum",), ("article", "news"), ("collection", "listing"), ("product",), ("service",))
"""The groups of page types that a whole page is scored for."""

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|\0")  # "postBody_2" gives "post" and "Body".
_NAME_CHARS = 100
_OPENING_CHARS = 50


class PageWords(NamedTuple):
    names: list[list[str]]
    """The tag and class words of each distinct kind of element. The first entry has the page's declared types."""
    box_names: Array
    """For each box, an index into `names`."""
    block_names: Array
    """The same for the inline elements that each block starts with."""
    openings: list[list[str]]
    """The first words of each block."""


def words_of(flow: Flow, metadata: PageMetadata) -> PageWords:
    distinct: dict[tuple[str, str], int] = {}
    boxes = [distinct.setdefault((box.tag, box.names), len(distinct)) for box in flow.boxes]
    blocks = [distinct.setdefault(("span", block.names), len(distinct)) for block in flow.blocks]
    # One pass over all the names at once is much faster than one for each.
    joined = "\0".join([names[:_NAME_CHARS] for _, names in distinct])
    spelled = " ".join(_NAME_WORD.findall(joined)).lower().split("\0")
    names = [[f"<{tag}>", *words.split()] for (tag, _), words in zip(distinct, spelled, strict=True)]
    names[0] += sorted({f"@{name}" for name in metadata.types})
    openings = [block.text[:_OPENING_CHARS].lower().split() for block in flow.blocks]
    return PageWords(names, np.array(boxes), np.array(blocks), openings)


class WordScores(NamedTuple):
    """Log-odds, each a sum of word weights."""

    precision: Array
    """For each entry of `PageWords.names`: that the text in an element with those names is content."""
    recall: Array
    """For the same: that the page's content is in it."""
    openings: Array
    """For each block: that text with those first words is content."""
    page_types: Array
    """For each of PAGE_TYPES: that the page is one."""


class Lexicon:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        names, text = (arrays[key].tobytes().decode().split("\n") for key in ("name_words", "text_words"))
        # Row 0 stands for unknown words.
        self._name_rows = {word: row for row, word in enumerate(names, 1)}
        self._text_rows = {word: row for row, word in enumerate(text, 1)}
        self._name_weights = np.pad(arrays["name_weights"].astype(float), ((1, 0), (0, 0)))
        self._text_weights = np.pad(arrays["text_weights"].astype(float), (1, 0))

    def score(self, words: PageWords) -> WordScores:
        rows, owners = _look_up(words.names, self._name_rows)
        text_rows, blocks = _look_up(words.openings, self._text_rows)
        present = np.bincount(rows).nonzero()[0]
        return WordScores(
            precision=np.bincount(owners, self._name_weights[rows, 0]),
            recall=np.bincount(owners, self._name_weights[rows, 1]),
            openings=np.bincount(blocks, self._text_weights[text_rows], len(words.openings)),
            page_types=self._name_weights[present, 2:].sum(axis=0) / np.sqrt(len(present)),
        )


def _look_up(lists: list[list[str]], rows: Mapping[str, int]) -> tuple[Array, Array]:
    """For every word: its row of weights, and the index of the list that it is in."""
    found = np.fromiter(map(rows.get, chain.from_iterable(lists), repeat(0)), np.intp)
    return found, np.repeat(np.arange(len(lists)), list(map(len, lists)))
