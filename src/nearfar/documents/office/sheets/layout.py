"""Writing a workbook as a document: each sheet under its name, as tables whose headers name their columns.

A table's columns are fixed by its first rows, so that the start of a workbook reads the same as in the whole.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat

from nearfar.documents.document import Block, BlockKind, DataTable, Document
from nearfar.documents.html.writing.escaping import escape_line_starts, escape_text
from nearfar.documents.office.content import NORMAL, Content, Run
from nearfar.documents.office.sheets.workbook import Area, Markup, Sheet, Workbook
from nearfar.documents.office.writing import MAX_COPIED_CHARS, Writer
from nearfar.documents.tables.headers import (
    MAX_TITLE_ROWS,
    Row,
    column_letters,
    header_position,
    is_labels,
    is_number,
    stands_out,
)
from nearfar.text.markdown import markdown_blocks

MAX_CELLS = 8_000_000
MAX_CHARS = 100_000_000
START_CELLS = 200_000
"""The number of cells that are converted for the first pages of a large workbook."""

_BATCH_ROWS = 1_000
_MAY_NEED_ESCAPES = re.compile(r"[|*\]&<`~\\\n\r]")


def workbook_document(workbook: Workbook, writer: Writer, *, only_start: bool) -> Document:
    out, notices = _Output(START_CELLS if only_start else MAX_CELLS), []
    for entry in workbook.sheets():
        title = writer.inline([Run(entry.title)]).replace("\n", " ")
        out.anchors.setdefault(entry.title, len(out.blocks))
        out.add("heading", f"## {title}{' (hidden)' * entry.is_hidden}")
        sheet = entry.read()
        out.add_markdown(writer.markdown(sheet.before))
        tables = _SheetTables(out, sheet.hidden_columns)
        for rows, follows_gap in _regions(completed_rows(sheet, writer)):
            tables.add(rows, follows_gap)
            if out.is_full:
                break
        if out.is_full:
            tables.close()
            break
        tables.finish()
        out.add_markdown(writer.markdown(sheet.after))
    if out.is_full and only_start:
        notices.append("The workbook is large, so only its start was converted. outline=true lists all of its sheets.")
    elif out.is_full:
        notices.append(
            f"The rest of the workbook is left out: the limits are {MAX_CELLS:,} cells and {MAX_CHARS:,} characters. "
            "A range such as Sheet1!A900000:F900100 can still be read."
        )
    if workbook.uncalculated:
        notices.append(f"{workbook.uncalculated:,} cell(s) show their formula, since its value was never saved.")
    if workbook.unreadable:
        notices.append(f"The file is damaged: {workbook.unreadable:,} cell(s) refer to text that it lacks.")
    text = "".join(out.parts)
    return Document(text, out.blocks, out.anchors, notices=notices, tables=out.tables, is_start=out.is_full)


def completed_rows(sheet: Sheet, writer: Writer) -> Iterator[Row]:
    """Yield the rows that hold anything, with their links and comments, and with merged cells repeated downwards."""
    merges, known, links = list[Area](), 0, sorted(sheet.links, reverse=True)
    open_merges: list[tuple[Area, str]] = []
    open_links: list[tuple[Area, str]] = []
    header_rows = set(sheet.header_rows)
    for row, comments in _with_comments(sheet.rows, sheet.comments):
        cells, number = row.cells, row.number
        while links and links[-1][0].top <= number:
            open_links.append(links.pop())
        if open_links:
            open_links = [each for each in open_links if each[0].bottom >= number]
            for area, address in open_links:
                for column in (each for each in ([area.left] if area.left == area.right else cells) if each in cells):
                    if area.left <= column <= area.right:
                        run = Run(cells[column], NORMAL._replace(link=address), isinstance(cells[column], Markup))
                        cells[column] = Markup(writer.inline([run]))
        if len(sheet.merges) > known:
            merges, known = sorted([*merges, *sheet.merges[known:]], reverse=True), len(sheet.merges)
        while merges and merges[-1].top <= number:
            if (area := merges.pop()).top == number and area.left in cells:
                open_merges.append((area, cells[area.left]))
        for column, content in comments:
            cells[column] = Markup(f"{_markdown(cells.get(column, ''))} {writer.in_one_line(content)}".strip())
        if not cells:
            continue
        if open_merges:
            open_merges = [each for each in open_merges if each[0].bottom >= number]
            copied = {area.left: text for area, text in open_merges if len(text) <= MAX_COPIED_CHARS}
            row.cells = dict(sorted((copied | cells).items()))
            row.spans = {area.left: area.right for area, _ in open_merges if area.right > area.left in copied}
        row.is_header |= number in header_rows
        yield row


def cell_text(text: str) -> str:
    """Return a cell as it stands in a Markdown table."""
    return "<br>".join(_markdown(text).strip().replace("|", "\\|").splitlines())


def _markdown(text: str) -> str:
    return text if isinstance(text, Markup) else escape_text(text)


def _with_comments(
    rows: Iterable[Row], comments: Sequence[tuple[Area, Content]]
) -> Iterator[tuple[Row, Sequence[tuple[int, Content]]]]:
    """Pair each row with its comments by their column. A comment in an empty row brings that row in."""
    by_row: dict[int, list[tuple[int, Content]]] = {}
    for area, content in comments:
        by_row.setdefault(area.top, []).append((area.left, content))
    waiting = sorted(by_row, reverse=True)
    for row in rows:
        while waiting and waiting[-1] <= row.number:
            if (number := waiting.pop()) < row.number:
                yield Row(number, {}), by_row.pop(number, ())
        yield row, by_row.pop(row.number, ())
    yield from ((Row(number, {}), by_row.pop(number, ())) for number in reversed(waiting))


def _regions(rows: Iterator[Row]) -> Iterator[tuple[list[Row], bool]]:
    """Yield rows in runs with no empty row inside, each with whether a table could start there."""
    run, follows_gap = list[Row](), True
    for row in rows:
        if run and ((is_gap := row.number != run[-1].number + 1 or row.is_header) or len(run) == _BATCH_ROWS):
            yield run, follows_gap
            run, follows_gap = [], is_gap
        run.append(row)
    if run:
        yield run, follows_gap


class _Output:
    def __init__(self, most_cells: int) -> None:
        self.parts: list[str] = []
        self.blocks: list[Block] = []
        self.tables: list[DataTable] = []
        self.anchors: dict[str, int] = {}
        self.cells_left, self._size = most_cells, 0

    @property
    def is_full(self) -> bool:
        return self.cells_left <= 0 or self._size >= MAX_CHARS

    def add(self, kind: BlockKind, text: str) -> None:
        start = self._size + 2 * bool(self.blocks)
        self.blocks.append(Block(kind, start, start, 2 * (kind == "heading")))
        self.extend("\n\n" * (start > 0) + text)

    def add_markdown(self, text: str) -> None:
        for block in markdown_blocks(text):
            self.add("table" if block.kind == "table" else "text", text[block.start : block.end])

    def extend(self, text: str) -> None:
        """Add to the last block."""
        self.parts.append(text)
        self._size += len(text)
        self.blocks[-1] = self.blocks[-1]._replace(end=self._size)


class _SheetTables:
    """A writer of one sheet's rows. After an empty row, a new header starts a new table."""

    def __init__(self, out: _Output, hidden_columns: set[int]) -> None:
        self._out, self._hidden_columns = out, hidden_columns
        self._lone: list[Row] = []
        """The last rows of one text each. They are titles if a header follows."""
        self._header: list[Row] | None = None
        """The rows that name the open table's columns. None if no table is open."""
        self._waiting: list[Row] = []
        self._columns: list[int] = []
        self._row_numbers: dict[int, int] = {}
        self._count = self._width = self._last_number = 0

    def add(self, rows: list[Row], follows_gap: bool) -> None:
        if follows_gap:
            rows, self._lone = [*self._lone, *rows], []
            if len(rows) < MAX_TITLE_ROWS and all(map(_is_title, rows)) and not rows[-1].is_header:
                self._lone = rows
                return
            position = header_position(rows)
            if self._header is None or (position is not None and self._is_new(rows[position], rows[position + 1 :])):
                rows = self._open(rows, position)
        self._waiting += rows
        if len(self._waiting) >= _BATCH_ROWS:
            self._write_waiting()

    def finish(self) -> None:
        if self._header is None and len(self._lone) > 1 and len({min(row.cells) for row in self._lone}) == 1:
            if self._lone[-1].number - self._lone[0].number < len(self._lone):  # A sheet of one column.
                self._waiting, self._lone = self._open(self._lone, 0), []
        elif self._width == 1:
            self._waiting, self._lone = [*self._waiting, *self._lone], []
        self._write_waiting()
        self.close()
        self._write_titles(self._lone)

    def close(self) -> None:
        if self._columns:
            names = [self._name(each, str) for each in self._columns] if self._header else []
            table = DataTable(len(self._out.blocks) - 1, 2, names, self._count, self._columns, self._row_numbers)
            self._out.tables.append(table)
        self._columns, self._row_numbers, self._count, self._last_number = [], {}, 0, -1

    def _is_new(self, header: Row, below: list[Row]) -> bool:
        is_wider = len(header.cells) > self._width and not any(map(is_number, header.cells.values()))
        return is_wider or stands_out(header, below)

    def _open(self, rows: list[Row], position: int | None) -> list[Row]:
        """End the open table, write the titles of the next, and return the rows below its header."""
        self._write_waiting()
        self.close()
        self._width = max(len(row.cells) for row in rows)
        if position is None:
            first = stop = next((at for at, row in enumerate(rows[:MAX_TITLE_ROWS]) if not _is_title(row)), 0)
        else:
            first, stop = position, position + 1
            while first and _groups(rows[first - 1], rows[first]):
                first -= 1
            while stop < len(rows) and _groups(rows[stop - 1], rows[stop]) and is_labels(rows[stop]):
                stop += 1
        self._write_titles(rows[:first])
        self._header = rows[first:stop]
        return rows[stop:]

    def _write_titles(self, rows: list[Row]) -> None:
        for row in rows:
            self._out.add("text", escape_line_starts(" · ".join(map(cell_text, row.cells.values()))) + _mark(row))

    def _write_waiting(self) -> None:
        rows, self._waiting = self._waiting, []
        used = set[int]().union(*(row.cells for row in (*(self._header or ()), *rows)))
        if not used.issubset(self._columns):
            columns = sorted(used.union(self._columns))
            self.close()
            self._columns = columns
            names = (self._name(each, cell_text) + " (hidden)" * (each in self._hidden_columns) for each in columns)
            self._out.add("table", f"| {' | '.join(names)} |\n|{' --- |' * len(columns)}")
        lines, columns, blank = [""], self._columns, repeat("")
        for row in rows:
            if (room := self._out.cells_left) <= 0:
                break
            self._out.cells_left = room - len(columns)
            cells = list(map((_spread(row, columns) if row.spans else row.cells).get, columns, blank))
            if _MAY_NEED_ESCAPES.search("".join(cells)):
                cells = list(map(cell_text, cells))
            lines.append(f"| {' | '.join(cells)} |{_mark(row) if row.is_hidden else ''}")
            if row.number != self._last_number + 1:
                self._row_numbers[self._count] = row.number
            self._count, self._last_number = self._count + 1, row.number
        if lines[1:]:
            self._out.extend("\n".join(lines))

    def _name(self, column: int, write: Callable[[str], str]) -> str:
        names = (
            own.get(column) for row in self._header or () if (own := _spread(row, [column]) if row.spans else row.cells)
        )
        return " ".join(dict.fromkeys(map(write, filter(None, names)))) if self._header else column_letters(column)


def _is_title(row: Row) -> bool:
    return len(row.cells) == 1 and not any(map(is_number, row.cells.values()))


def _groups(upper: Row, lower: Row) -> bool:
    """Whether a row has headings that each stand over several of the columns of the next."""
    is_banner = len(upper.cells) == 1 and min(upper.cells) <= min(lower.cells)
    covered = (sum(first <= each <= last for each in lower.cells) for first, last in (upper.spans or {}).items())
    return lower.number == upper.number + 1 and not is_banner and any(count > 1 for count in covered)


def _spread(row: Row, columns: list[int]) -> dict[int, str]:
    """Repeat each cell that is merged across in those of its columns that are shown, unless it is a row's only one."""
    if not row.spans or (len(row.cells) == 1 and len(columns) > 1):
        return row.cells
    spans = row.spans.items()
    return {
        each: row.cells[first]
        for first, last in spans
        for each in columns[bisect_left(columns, first) : bisect_right(columns, last)]
    } | row.cells


def _mark(row: Row) -> str:
    return " [hidden row]" * row.is_hidden
