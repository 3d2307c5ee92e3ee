"""A page as a flow of text blocks (paragraphs, headings, code, tables), each inside nested boxes, as in CSS."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

TextBlockKind = Literal["text", "heading", "term", "signature", "code", "formula", "table", "image", "rule"]

LINE_BREAK = "\0"
"""The stand-in for `<br>` among collapsible white space. The parser never puts this character in text."""


class InlineStyle(NamedTuple):
    """The formatting of a span of text."""

    emphasis: str = ""
    """The Markdown delimiter, such as `**`."""
    href: str | None = None
    role: Literal["text", "code", "formula", "image"] = "text"
    source: str = ""
    """An image's address."""


PLAIN = InlineStyle()
Span = tuple[str, InlineStyle]


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. It holds the blocks from `start` up to `end`."""

    tag: str
    classes: str
    names: str
    """The element's classes, id, ARIA role and itemprop, with spaces between."""
    parent: "Box | None"
    index: int
    start: int
    end: int = 0
    kind: TextBlockKind = "text"
    """The kind of block that text directly inside it becomes."""
    level: int = 0
    depth: int = 0
    """The `Block.depth` of the next block inside the box: the number of definitions that enclose it."""
    number: int | None = None
    """An ordered item's number; for an ordered list, that of its next item."""
    step: int = 1
    """The step between an ordered list's numbers: -1 if it counts down."""
    numerals: str = ""
    """An ordered list's `type`, such as `a` or `I`."""
    has_heading: bool = False
    is_callout: bool = False
    defines: bool = False
    """Whether the box holds a signature, and the rest of the box is that signature's definition."""


@dataclass(slots=True, eq=False)
class TextBlock:
    """A piece of the page that becomes one Markdown block."""

    kind: TextBlockKind
    box: Box
    text: str
    """The words that a reader sees; exact for code."""
    spans: list[Span] | None = None
    """The text with its marks, if it has any."""
    depth: int = 0
    link_chars: int = 0
    names: str = ""
    """The classes of the inline elements that it starts with."""
    language: str = ""
    rows: "list[list[Cell]] | None" = None
    """A table's grid. The first row is the header."""


Cell = str | list[TextBlock]
"""Bare text, or the blocks of a cell with markup."""


class Anchor(NamedTuple):
    name: str
    position: int
    """The index of the first block inside or after the element."""
    box: Box | None


@dataclass(slots=True)
class Flow:
    """Blocks, boxes and anchors, each in document order."""

    blocks: list[TextBlock] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """The text of the notes that were put into their sentences."""
    asks_for_scripts: bool = False
    """Whether the page has a `<noscript>` notice."""
