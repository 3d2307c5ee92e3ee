"""The records of a conversion: the bytes that go in, and the text with its blocks and anchors that comes out."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Literal, NamedTuple

from nearfar.permissions.redaction import Redactor

BlockKind = Literal["heading", "term", "text", "code", "table", "page"]


class Resource(NamedTuple):
    """Bytes to be read, from wherever they came."""

    body: bytes
    digest: str
    """A hash of the body, equal for equal bodies."""
    content_type: str | None
    url: str
    """The URL that links resolve against, without a login or fragment."""
    declared_bytes: int | None = None
    """The size of the whole, if `body` may be only its start."""
    is_storable: bool = False
    """Whether anything made from the body may be written to disk."""


class ConversionOptions(NamedTuple):
    plain: bool = False
    full_page: bool = False
    raw: bool = False
    only_page: int = 0
    last_page: int = 0
    """The number of a PDF's pages to convert from its start. `Reader.narrowed` sets this or `only_page`."""
    only_start: bool = False
    """Whether to convert only as much of a workbook as its first pages need."""
    cells: str = ""
    """The addresses of the cells to list, in place of the workbook."""


class ReaderInput(NamedTuple):
    """The input to a format's reader."""

    body: bytes
    content_type: str | None
    url: str
    options: ConversionOptions
    redact: Redactor
    """The redactor, for a reader that must redact before it cuts or escapes text. The result is redacted anyway."""
    text: str = ""
    """The body decoded, if its format is one of text."""


class Block(NamedTuple):
    """Whole lines of a document, `text[start:end]`, that belong together. Blocks are in order and never overlap.

    A `text` block is one paragraph or list item. A `term` is a defined name or an API signature; its definition is the
    run of deeper blocks after it. A Markdown `table` has one row a line, the first two being its header. A
    `page` is the marker that opens a page of a PDF.
    """

    kind: BlockKind
    start: int
    end: int
    level: int = 0
    """A heading's level, from 1 to 6."""
    depth: int = 0
    """The number of definitions that enclose the block."""


class DataTable(NamedTuple):
    """A table of a sheet or a CSV file, whose rows are to be shown under its header."""

    block: int
    header_lines: int
    """The number of lines above the first row. A CSV file may have none."""
    names: Sequence[str]
    """The names of the columns, if the file gives any."""
    rows: int
    columns: Sequence[int] = ()
    """The sheet's columns that are shown, from 0."""
    row_numbers: Mapping[int, int] = {}
    """The number that a row has in its sheet, by its position in the table, for each row that follows a gap."""
    continued: Collection[int] = ()
    """The lines of the block, from 0, that go on with the row above, since a CSV's value may have several."""
    is_source: bool = False
    """Whether the table's text is the file's own."""

    def row_number(self, position: int) -> int:
        """Return the number that a row has in its sheet."""
        first = max(each for each in self.row_numbers if each <= position)
        return self.row_numbers[first] + position - first


@dataclass(frozen=True)
class Document:
    text: str
    blocks: Sequence[Block] = ()
    anchors: Mapping[str, int] = field(default_factory=dict)
    """Each fragment name, in document order, with the index of the block that it leads to."""
    title: str = ""
    omitted_chars: int = 0
    """The length of the visible text that was left out as not being the main content."""
    needs_scripts: bool = False
    """Whether the page is an empty shell that JavaScript would fill."""
    notices: Sequence[str] = ()
    """Sentences for the reader about limits that the conversion reached."""
    quoted: Sequence[str] = ()
    """Lines that the notices refer to. The page chose their words, so they are as untrusted as its text."""
    is_redacted: bool = False
    anchor_stops: Mapping[str, int] = field(default_factory=dict)
    """The index of the first block after each named element that holds several blocks."""
    repeated_links: Collection[str] = ()
    """The targets of links that the HTML converter wrote more than once. A reply need show each only once."""
    scanned_pages: Collection[int] = ()
    """The pages of a PDF that say more as an image than as text."""
    long_outputs: Collection[int] = ()
    """The blocks of a notebook whose middle is shown only on request."""
    tables: Sequence[DataTable] = ()
    is_log: bool = False
    is_start: bool = False
    """Whether this is only the start of a workbook."""

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the blocks as columns, which makes sending a document from a worker many times faster."""
        return vars(self) | {"blocks": list(zip(*self.blocks, strict=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows = zip(*state["blocks"], strict=True)
        vars(self).update(state, blocks=list(map(tuple.__new__, repeat(Block), rows)))


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer(r"\n(?!\Z)", text))] if text else []
