"""The records of what stands on a PDF's page: its words with their positions, and its ruled lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

BROKEN = "\ufffe"
"""The stand-in for a hyphen at the end of a line, which may or may not belong to its word."""


class Rectangle(NamedTuple):
    """A rectangle in points, turned so that the page's text runs from left to right. `top` is less than `bottom`."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True, eq=False)
class Word:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    is_monospaced: bool = False
    font_size: float = 0
    """The font size. Like `is_monospaced`, it is known only for the first and the last word of a line."""
    characters: range = range(0)
    """The indexes that PDFium gives its characters."""

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Line = list[Word]


class PageContent(NamedTuple):
    lines: list[Line]
    """The lines of words, in the order in which the file draws them."""
    rules: list[Rectangle]
    area: Rectangle
    margin_lines: list[Line]
    """The lines that run up or down beside all the others."""
    remarks: Mapping[Word | None, Sequence[str]]
    """What reviewers wrote, by the word that it is to follow. On a page without words, that is None."""
