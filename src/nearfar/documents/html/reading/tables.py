"""Tell a table of data from one used for layout, and lay its cells out on a grid."""

import re
from collections.abc import Callable
from itertools import chain, takewhile

from turbohtml import Element

from nearfar.documents.html.flow import Cell

_MAX_COLUMN_SPAN = 100
_MAX_REPEATED_CHARS = 80
_MAX_REPEATED_SOURCE_CHARS = 1000
_MAX_SPANNED_SLOTS_PER_CELL = 20
_MAX_UNHEADED_CELL_CHARS = 600
_LABEL = re.compile(r"[^\d.:]{0,30}")  # Short text that could head a column: "Default value"
_LEADING_DIGITS = re.compile(r"\s*(\d{1,6})")

Rows = list[list[Element]]


def rows_of(table: Element, is_hidden: Callable[[Element], bool]) -> Rows:
    """Return the cells of each visible row, in the order that a browser shows the rows."""
    groups: dict[str, Rows] = {"thead": [], "tbody": [], "tfoot": []}
    for group in table:
        if type(group) is not Element or group.tag not in groups or is_hidden(group):
            continue
        rows = groups["tbody" if group.tag == "thead" and groups["thead"] else group.tag]
        for row in group:
            if type(row) is Element and row.tag == "tr" and not is_hidden(row):
                cells = [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]
                if not cells:  # An empty row still counts towards a span.
                    row.append(filler := Element("td"))
                    cells.append(filler)
                rows.append(cells)
    return [row for rows in groups.values() for row in rows]


def replace_with_table(grid: Element, rows: Rows, headers: set[Element]) -> None:
    """Make a real table of elements that are only styled as one."""
    for cell in chain.from_iterable(rows):
        cell.tag = "th" if cell in headers else "td"
        for name in ("colspan", "rowspan"):
            if span := cell.attr(f"aria-{name}"):
                cell.attrs[name] = span
    body = Element("tbody")
    grid.insert(0, body)
    for row in rows:
        body.append(line := Element("tr"))
        line.extend(row)
    grid.tag = "table"


def holds_data(table: Element, rows: Rows) -> bool:
    if not rows or table.attr("role") in ("presentation", "none"):
        return False
    has_header = len(rows) > 1 and any(_is_header(row) and len(row) > 1 for row in rows[:3])
    if all(len(row) == 1 for row in rows):
        return len(rows) > 1 and _is_header(rows[0]) and not table.select_one("p + p, pre, table, ul, ol, h1, h2, h3")
    if has_header:
        return not table.select_one("td h1, td h2")
    if _has_unmarked_header(rows) and not table.select_one("h1, h2, h3, h4, form, nav"):
        return True
    if table.select_one("table, pre, h1, h2, h3, h4, form, blockquote, hr, nav"):
        return False
    if len(rows) == 1:
        return not table.select_one("p, div, br, ul, ol, img")
    return all(len(cell.text) <= _MAX_UNHEADED_CELL_CHARS for cell in table.select("td:has(> p, > div, > br, > ul)"))


def lay_out(table: Element, rows: Rows, read: Callable[[Element], Cell | None]) -> list[list[Cell]]:
    """Return one header row, then the body, with every value in its own column. `read` gives None for a hidden cell."""
    header_rows = len(list(takewhile(_is_header, rows[:-1])))
    if table.select_one("[rowspan], [colspan]"):
        grid = _spread(rows, read, header_rows)
    else:
        grid = [[value for cell in row if (value := read(cell)) is not None] for row in rows]
    for row in grid:
        while row and not row[-1]:
            row.pop()
    width = max(map(len, grid))
    if not header_rows and len(rows) > 1 and all(cell.tag == "td" for cell in rows[0]):
        header_rows = int(all(_LABEL.fullmatch(text_of(cell)) for cell in grid[0]) or _is_bold(rows[0]))
    columns: list[list[Cell]] = [[] for _ in range(width)]
    for row in grid[:header_rows]:
        for column, cell in zip(columns, row, strict=False):
            column.append(cell)
    return [list(map(_join_headers, columns)), *(row for row in grid[header_rows:] if any(row))]


def _is_header(row: list[Element]) -> bool:
    group = row[0].parent and row[0].parent.parent
    if isinstance(group, Element) and group.tag == "thead":
        return True
    return row[-1].tag == "th" and all(cell.tag == "th" or not cell.text.strip() for cell in row)


def _has_unmarked_header(rows: Rows) -> bool:
    """Check for a regular grid under a row of short labels. It holds data, even with code or a table in a cell."""
    labels = rows[0]
    return (
        len(rows) > 1
        and len(labels) > 1
        and all(len(row) == len(labels) for row in rows)
        and not any(cell.select_one("a, img, table") for cell in labels)
        and all((text := cell.text.strip()) and _LABEL.fullmatch(text) for cell in labels)
    )


def _is_bold(row: list[Element]) -> bool:
    return all(cell.select_one("b, strong") or not cell.text.strip() for cell in row)


def _spread(rows: Rows, read: Callable[[Element], Cell | None], header_rows: int) -> list[list[Cell]]:
    """Repeat a short spanning value in every slot that it covers, so that each row can be read alone."""
    grid: list[list[Cell]] = []
    from_above: dict[int, tuple[Cell, int]] = {}  # By column: a spanning value, and the last row that it covers.
    spare_slots = 1000 + _MAX_SPANNED_SLOTS_PER_CELL * sum(map(len, rows))  # Once these are used, spans are ignored.
    group = None
    for number, row in enumerate(rows):
        if (row_group := row[0].parent and row[0].parent.parent) != group or spare_slots <= 0:
            group, from_above = row_group, {}
        line: list[Cell] = []
        for cell in row:
            if (value := read(cell)) is None:
                continue
            while len(line) in from_above:
                line.append(from_above[len(line)][0])
            across = min(_span(cell, "colspan") or 1, _MAX_COLUMN_SPAN) if spare_slots > 0 else 1
            down = _span(cell, "rowspan") or len(rows)
            copy = value if _is_short(value) else ""
            if down > 1:
                from_above.update(dict.fromkeys(range(len(line), len(line) + across), (copy, number + down - 1)))
            is_banner = len(row) == 1 and not line
            line += [value, *[copy if number < header_rows or not is_banner else ""] * (across - 1)]
            spare_slots -= across - 1
        if from_above:
            line += [from_above.get(column, ("", 0))[0] for column in range(len(line), max(from_above) + 1)]
            spare_slots -= max(from_above)
            from_above = {column: held for column, held in from_above.items() if held[1] > number}
        grid.append(line)
    return grid


def _span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    digits = _LEADING_DIGITS.match(value) if value else None
    return int(digits[1]) if digits else 1


def _is_short(cell: Cell) -> bool:
    """Check whether a cell is short enough to repeat, counting images and white space as well as its text."""
    blocks = [] if isinstance(cell, str) else cell
    source_chars = sum(len(text) + 1 for block in blocks for text, _ in block.spans or ())
    return len(blocks) < 2 and len(text_of(cell)) <= _MAX_REPEATED_CHARS and source_chars <= _MAX_REPEATED_SOURCE_CHARS


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else " ".join([block.text for block in cell])


def _join_headers(stacked: list[Cell]) -> Cell:
    """Join the headers of a column that lies under several header rows."""
    if len(stacked) == 1:
        return stacked[0]
    return " / ".join(dict.fromkeys(filter(None, map(text_of, stacked))))
