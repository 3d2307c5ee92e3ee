"""The words of a page that the model weighs, and their learned weights."""

import re
from collections.abc import Mapping
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from nearfar.pages.html.flow import Flow
from nearfar.pages.html.head import Head
from nearfar.pages.html.layout import Numbers

PAGE_KINDS = (("forum",), ("article", "news"), ("collection", "listing"), ("product",), ("service",))
"""The groups of page types that a whole page is scored for."""

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|\0")
_NAME_CHARS = 100
_OPENING_CHARS = 50


class Words(NamedTuple):
    names: list[list[str]]
    """The tag and class words of each distinct kind of element. The first entry has the page's declared types."""
    box_names: Numbers
    """For each box, an index into `names`."""
    piece_names: Numbers
    """The same for the inline elements that each piece starts with."""
    openings: list[list[str]]
    """The first words of each piece."""


def words_of(flow: Flow, head: Head) -> Words:
    distinct: dict[tuple[str, str], int] = {}
    boxes = [distinct.setdefault((box.tag, box.names), len(distinct)) for box in flow.boxes]
    pieces = [distinct.setdefault(("span", piece.names), len(distinct)) for piece in flow.pieces]
    # One pass over all the names at once is much faster than one for each.
    joined = "\0".join([names[:_NAME_CHARS] for _, names in distinct])
    spelled = " ".join(_NAME_WORD.findall(joined)).lower().split("\0")
    names = [[f"<{tag}>", *words.split()] for (tag, _), words in zip(distinct, spelled, strict=True)]
    names[0] += sorted({f"@{name}" for name in head.types})
    openings = [piece.text[:_OPENING_CHARS].lower().split() for piece in flow.pieces]
    return Words(names, np.array(boxes), np.array(pieces), openings)


class Scores(NamedTuple):
    """Log-odds, each a sum of word weights."""

    purity: Numbers
    """For each entry of `Words.names`: that the text in such an element is content."""
    holding: Numbers
    """For the same: that the page's content is in it."""
    openings: Numbers
    """For each piece: that text which starts so is content."""
    page_kinds: Numbers


class Lexicon:
    def __init__(self, arrays: Mapping[str, Numbers]) -> None:
        names, text = (arrays[key].tobytes().decode().split("\n") for key in ("name_words", "text_words"))
        # Row 0 stands for unknown words.
        self._name_rows = {word: row for row, word in enumerate(names, 1)}
        self._text_rows = {word: row for row, word in enumerate(text, 1)}
        self._name_weights = np.pad(arrays["name_weights"].astype(float), ((1, 0), (0, 0)))
        self._text_weights = np.pad(arrays["text_weights"].astype(float), (1, 0))

    def score(self, words: Words) -> Scores:
        rows, owners = _look_up(words.names, self._name_rows)
        text_rows, pieces = _look_up(words.openings, self._text_rows)
        present = np.bincount(rows).nonzero()[0]
        return Scores(
            purity=np.bincount(owners, self._name_weights[rows, 0]),
            holding=np.bincount(owners, self._name_weights[rows, 1]),
            openings=np.bincount(pieces, self._text_weights[text_rows], len(words.openings)),
            page_kinds=self._name_weights[present, 2:].sum(axis=0) / np.sqrt(len(present)),
        )


def _look_up(lists: list[list[str]], rows: Mapping[str, int]) -> tuple[Numbers, Numbers]:
    """For every word: its row of weights, and the index of the list that it is in."""
    found = np.fromiter(map(rows.get, chain.from_iterable(lists), repeat(0)), np.intp)
    return found, np.repeat(np.arange(len(lists)), list(map(len, lists)))
