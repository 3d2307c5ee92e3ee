"""What every reader of a workbook gives: its sheets, each as a stream of rows and the facts that lie outside them."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from nearfar.documents.office.content import NORMAL, Aside, Content, Look, Paragraph, Run, comment
from nearfar.documents.office.number_formats import exact, formatter, general
from nearfar.documents.office.symbols import is_symbol_font
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import Row

LAST_ROW, LAST_COLUMN = 1_048_576, 16_383
ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
"""The errors by their codes in the binary formats."""

_CORNER = r"(?:\$?([A-Za-z]{1,3}))?(?:\$?([1-9]\d{0,6}))?"
_AREA = re.compile(f"{_CORNER}(:{_CORNER})?")


class Markup(str):
    """A cell's text that is Markdown already. All other text is escaped as it is written."""


class Area(NamedTuple):
    """A rectangle of cells. Rows count from 1, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Sheet:
    rows: Iterable[Row] = ()
    merges: Sequence[Area] = ()
    """The merged cells. A reader may add those of a row just before it yields that."""
    links: Sequence[tuple[Area, str]] = ()
    comments: Sequence[tuple[Area, Content]] = ()
    header_rows: Sequence[int] = ()
    hidden_columns: set[int] = field(default_factory=set)
    before: Content = field(default_factory=list)
    after: Content = field(default_factory=list)
    """The charts, pictures and text boxes. A reader may add to them until its rows end."""


class SheetEntry(NamedTuple):
    title: str
    is_hidden: bool
    read: Callable[[], Sheet]


@dataclass
class Workbook:
    sheets: Callable[[], Iterator[SheetEntry]]
    """The sheets in order. The rows of each must be read before the next is taken, or not at all."""
    names: Mapping[str, str] = field(default_factory=dict)
    """What each defined name refers to, by the name in lower case."""
    has_formulas: bool = False
    """Whether the reader gives formulas."""
    uncalculated: int = 0
    """The number of formulas so far that have no saved value."""
    unreadable: int = 0
    """The number of cells so far whose value the file lacks."""
    texts: Callable[[Callable[[str], bool]], Iterable[str]] = lambda _: ()
    """A function that gives the cells' texts, as the file lists them, that fail a test."""


class CellStyle:
    """A cell's format and font."""

    def __init__(self, code: str = "", look: Look = NORMAL, is_1904: bool = False) -> None:
        self._code, self._is_1904, self.is_bold = code, is_1904, look.is_bold
        self.look = cell_look(look)
        self.is_marked = self.look != NORMAL
        self.write = formatter(code, is_1904)
        self.is_general = self.write is general and not self.is_marked

    def number(self, number: float, writer: Writer) -> str:
        return self.text(self.write(number) if math.isfinite(number) else str(number), writer)

    def text(self, text: str, writer: Writer) -> str:
        return rich_text([Run(text, self.look)], writer) if self.is_marked and not isinstance(text, Markup) else text

    def exact(self, number: float) -> str:
        return exact(number, self._code, self._is_1904)


def cell_look(look: Look) -> Look:
    """Keep only the formatting that changes what a cell says."""
    return Look(is_struck=look.is_struck, shift=look.shift, font=look.font if is_symbol_font(look.font) else "")


def rich_text(runs: Sequence[Run], writer: Writer) -> str:
    """Return the text of a cell whose runs differ."""
    if all(cell_look(run.look) == NORMAL for run in runs):
        return "".join(run.text for run in runs)
    return Markup(writer.inline([Run(run.text, cell_look(run.look)) for run in runs]))


def note(author: str, runs: list[Run]) -> Aside:
    """Return a cell's note. Excel starts its text with the author's name, which need not come twice."""
    is_signed = "".join(run.text for run in runs).startswith(author)
    return comment("" if is_signed else author, [Paragraph([Run(run.text, cell_look(run.look)) for run in runs])])


def split_runs(text: str, changes: Iterable[tuple[int, Look]], look: Look) -> list[Run]:
    """Cut a text at the positions where its font changes, as the binary formats give them."""
    starts = [(0, look), *changes, (len(text), look)]
    return [Run(text[start:end], own) for (start, own), (end, _) in pairwise(starts)]


def area_of(reference: str) -> Area | None:
    """Parse `D6`, `$A$1:C9`, `B:B` or `3:5`."""
    if not (found := _AREA.fullmatch(reference.strip())):
        return None
    left, top, is_range, right, bottom = found.groups()
    right, bottom = (right, bottom) if is_range else (left, top)
    if not (left and top) and not (
        is_range and (left or top) and (bool(left), bool(top)) == (bool(right), bool(bottom))
    ):
        return None
    rows = sorted((int(top or 1), int(bottom or LAST_ROW)))
    columns = sorted((column_number(left or "A"), column_number(right) if right else LAST_COLUMN))
    return Area(rows[0], columns[0], rows[1], columns[1]) if columns[1] <= LAST_COLUMN else None


@lru_cache(maxsize=LAST_COLUMN + 1)
def column_number(letters: str) -> int:
    return sum((ord(each) - ord("A") + 1) * 26**place for place, each in enumerate(reversed(letters.upper()))) - 1
