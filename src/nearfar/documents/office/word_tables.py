"""Building tables from a flat run of paragraphs and marks, which is how `.doc` and RTF files keep them."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from nearfar.documents.office.content import Content, Merged, Paragraph, by_edges


class CellShape(NamedTuple):
    right: int
    """The cell's right edge, in twentieths of a point."""
    merged: Merged | None = None


class FlatStory:
    """The content of one flow of text, which is added a paragraph at a time."""

    def __init__(self) -> None:
        self._content: Content = []
        self._rows: list[list[tuple[int, Content | Merged]]] = []
        self._cells: list[Content] = []
        self._cell: Content = []

    def add(self, content: Content, *, is_in_table: bool) -> None:
        if is_in_table:
            self._cell += content
        else:
            self.finish().extend(content)

    def end_cell(self) -> None:
        self._cells.append(self._cell)
        self._cell = []

    def end_row(self, shapes: Sequence[CellShape]) -> None:
        row: list[tuple[int, Content | Merged]] = []
        if self._cell:
            self.end_cell()
        for cell, shape in zip_longest(self._cells, shapes[: len(self._cells)]):
            is_empty = all(isinstance(each, Paragraph) and not each.runs for each in cell)
            row.append((shape.right if shape else 0, shape.merged if shape and shape.merged and is_empty else cell))
        self._rows.append(row)
        self._cells = []

    def finish(self) -> Content:
        """End the open table, and return all the content so far."""
        if self._cell or self._cells:
            self.end_row([])
        if self._rows:
            self._content.append(by_edges(self._rows))
            self._rows = []
        return self._content
