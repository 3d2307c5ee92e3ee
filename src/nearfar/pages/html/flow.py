"""A page as a flow of pieces (paragraphs, headings, code, tables), each inside a chain of boxes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

PieceKind = Literal["text", "heading", "term", "signature", "code", "formula", "table", "image", "rule"]

LINE_BREAK = "\0"
"""Stands for `<br>` among collapsible white space. The parser never puts this character in text."""


class Style(NamedTuple):
    """How a span of text is marked."""

    emphasis: str = ""
    """The Markdown delimiter."""
    href: str | None = None
    role: Literal["text", "code", "formula", "image"] = "text"
    source: str = ""
    """An image's address."""


PLAIN = Style()
Span = tuple[str, Style]


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. It holds the pieces from `start` up to `end`."""

    tag: str
    classes: str
    names: str
    """Its classes, id and roles."""
    parent: "Box | None"
    index: int
    start: int
    end: int = 0
    kind: PieceKind = "text"
    """What text directly inside it is."""
    level: int = 0
    depth: int = 0
    """How many definitions enclose whatever comes next inside it."""
    number: int | None = None
    """An ordered item's number; for an ordered list, that of its next item."""
    has_heading: bool = False
    is_callout: bool = False
    defines: bool = False
    """A signature has made the rest of it a definition."""


@dataclass(slots=True, eq=False)
class Piece:
    """What becomes one Markdown block."""

    kind: PieceKind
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


Cell = str | list[Piece]
"""Bare text, or the pieces of a cell with markup."""


class Anchor(NamedTuple):
    name: str
    position: int
    """The index of the first piece inside or after the element."""
    box: Box | None


@dataclass(slots=True)
class Flow:
    """Pieces, boxes and anchors, each in document order."""

    pieces: list[Piece] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    asks_for_scripts: bool = False
    """The page has a `<noscript>` notice."""
