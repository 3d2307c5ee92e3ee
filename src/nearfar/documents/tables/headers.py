"""Telling which row of a table names its columns. Titles and notes may stand above it, or it may be missing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

SAMPLE_ROWS = 40
MAX_TITLE_ROWS = 20

_NUMBER = re.compile(r"[-−+(]?[$€£¥₹]? ?[-−(]?\.?\d[\d.,:/ -]*+(?:[Ee][-+]?\d+)?[%$€£)]{0,2}|TRUE|FALSE")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}")


@dataclass(slots=True)
class Row:
    number: int
    """The row's number in its sheet, from 1."""
    cells: dict[int, str]
    """The text of each cell that has any, by its column, from 0."""
    is_bold: bool = False
    is_hidden: bool = False
    is_header: bool = False
    """Whether the file says that this row is a header, as it does for a row with filters."""
    spans: Mapping[int, int] | None = None
    """The last column of each cell that is merged across several, by its first."""
    exact: Mapping[int, tuple[str, str]] | None = None
    """The unrounded value and the formula of cells, if they were asked for."""


def is_number(text: str) -> bool:
    """Whether a cell holds a number, an amount, a date or a truth value."""
    return _NUMBER.fullmatch(text) is not None


def is_labels(row: Row) -> bool:
    """Whether a row could name columns: it has only words, but for a series of years or dates."""
    numbers = [text for text in row.cells.values() if is_number(text)]
    is_series = len(set(numbers)) == len(numbers) > 1 and all(map(_PERIOD.fullmatch, numbers))
    return not numbers or row.is_header or row.is_bold or (is_series and list(row.cells.values())[-1] == numbers[-1])


def header_position(rows: Sequence[Row]) -> int | None:
    """Return the position of the header among a table's first rows, or None if it has none."""
    rows = rows[:SAMPLE_ROWS]
    if (marked := next((at for at, row in enumerate(rows) if row.is_header), None)) is not None:
        return marked
    rows = rows[: max(3, len(rows) - 1)]  # The last of many rows is no header, however wide it is.
    left, widest = min(min(row.cells) for row in rows), max(len(row.cells) for row in rows)
    widths: dict[int, int] = {}
    for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if is_labels(row) and (not row.is_bold or not widths or not any(map(is_number, row.cells.values()))):
            widths[at] = len(row.cells) + (
                left not in row.cells and (len(row.cells) > 1 or widest == 2)
            )  # A corner may be blank.
        elif len(row.cells) >= 0.75 * widest:
            break
    best = max(widths.values(), default=0)
    if 2 * best <= median(len(row.cells) for row in rows) or best < min(2, widest):
        return None
    return next(at for at, width in widths.items() if width >= 0.75 * best)


def stands_out(header: Row, below: Sequence[Row]) -> bool:
    """Whether a row is plainly a header: it is marked as one, or it has distinct words above numbers."""
    if header.is_header or not below:
        return header.is_header
    if len(set(header.cells.values())) < max(2, len(header.cells) - 1):
        return False
    has_numbers = any(
        not is_number(text) and all(is_number(row.cells.get(column, "")) for row in below[:2])
        for column, text in header.cells.items()
    )
    return has_numbers or (header.is_bold and not any(row.is_bold for row in below[:2]) and is_wordy(header))


def is_wordy(row: Row) -> bool:
    return all(not is_number(text) or _PERIOD.fullmatch(text) for text in row.cells.values())


def column_letters(column: int) -> str:
    """Name a column as a spreadsheet does: 0 is A, and 26 is AA."""
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
