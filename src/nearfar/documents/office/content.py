"""What every reader of an Office format gives: paragraphs of formatted runs, and tables of those."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

MAX_COLUMNS = 1_000
"""The most columns that one cell of a document's table can span."""

_CODE_STYLE = re.compile(r"source ?code|(?:html )?preformatted(?: text)?|code(?: ?block)?|verbatim", re.IGNORECASE)
_HEADING_STYLE = re.compile(r"heading ?([1-9])|title", re.IGNORECASE)


class Look(NamedTuple):
    """The formatting of a run that bears on its meaning."""

    is_bold: bool = False
    is_italic: bool = False
    is_struck: bool = False
    is_hidden: bool = False
    shift: int = 0
    """1 for raised text, and -1 for lowered text."""
    font: str = ""
    link: str = ""
    change: Literal["", "inserted", "deleted"] = ""
    """A tracked change that nobody has accepted yet."""


NORMAL = Look()


class Run(NamedTuple):
    text: str
    look: Look = NORMAL
    is_literal: bool = False
    """Whether the text is Markdown already, as a footnote's number or a formula is."""


@dataclass(slots=True)
class Paragraph:
    runs: list[Run] = field(default_factory=list)
    level: int = 0
    """A heading's level, from 1."""
    marker: str = ""
    """A list item's or a heading's number, or `-` for a bullet."""
    depth: int = 0
    is_code: bool = False
    is_quote: bool = False
    markdown: str = ""
    """Blocks that are converted already, in place of runs."""

    def with_style_name(self, name: str) -> "Paragraph":
        """Apply what the usual names of paragraph styles mean."""
        if not self.level and (heading := _HEADING_STYLE.fullmatch(name)):
            self.level = int(heading[1] or 1)
        self.is_code |= bool(_CODE_STYLE.fullmatch(name))
        self.is_quote |= name.lower() in ("quote", "intense quote", "block text", "quotations")
        return self


class Merged(Enum):
    """A slot of a table that is part of a neighbouring cell."""

    LEFT = 1
    ABOVE = 2


@dataclass(slots=True)
class Grid:
    rows: "list[list[Content | Merged]]"
    has_header: bool = False
    """Whether the first row is known to be the header. It is taken for one anyway, unless it is only numbers."""


@dataclass(slots=True)
class Aside:
    """Content that stands apart from the running text, such as a comment. It is written as `[label: content]`."""

    label: str
    content: "Content"
    is_repeated: bool = False
    """Whether the file may have it many times, as with a footer, and it is to be written once."""


Content = list[Paragraph | Grid | Aside]


class Slide(NamedTuple):
    content: Content
    notes: Content
    is_hidden: bool


class Footnotes:
    """A document's footnotes and endnotes, numbered in the order of their marks."""

    def __init__(self) -> None:
        self.content: Content = []

    def add(self, content: Content, look: Look) -> Run:
        """Keep a note, and return the mark that refers to it."""
        mark = f"[^{len(self.content) + 1}]"
        self.content.append(Aside(mark, content))
        return Run(mark, look, is_literal=True)


def plain(text: str) -> Content:
    return [Paragraph([Run(text)])]


def comment(author: str, content: Content, about: str = "") -> Aside:
    """Return a reviewer's comment. The words that it is `about` are quoted if they are few."""
    quoted = f' on "{about.strip()}"' if 0 < len(about.strip()) <= 60 else ""
    return Aside(f"comment{author.strip() and f' by {author.strip()}'}{quoted}", content)


def placeholder(kind: str, description: str = "", look: Look = NORMAL) -> Run:
    """Return the mark for something that is not text, such as `[image: A map]`."""
    words = " ".join(description.replace("[", "(").replace("]", ")").split())
    return Run(f"[{kind}{words and f': {words}'}]", look._replace(shift=0, font="", is_bold=False, is_italic=False))


def check_box(is_ticked: bool, look: Look = NORMAL) -> Run:
    return Run("☒" if is_ticked else "☐", look._replace(font=""))


def spanning(cell: Content | Merged, columns: int) -> list[Content | Merged]:
    return [cell, *[Merged.LEFT] * (min(columns, MAX_COLUMNS) - 1)]


def by_edges(rows: Sequence[Sequence[tuple[int, Content | Merged]]]) -> Grid:
    """Make a grid of rows whose cells each give their right edge, in twentieths of a point."""
    edges: list[int] = []
    for edge in sorted({edge for row in rows for edge, _ in row}):
        if edges and edge - edges[-1] < 60:
            edges.pop()
        edges.append(edge)
    grid = Grid([])
    for row in rows:
        grid.rows.append(slots := list[Content | Merged]())
        for edge, cell in row:
            slots += spanning(cell, bisect_left(edges, edge) + 1 - len(slots))
    return grid
