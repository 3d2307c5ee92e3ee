"""The cells that an address names, as a table of their unrounded values and their formulas."""

import re
from collections.abc import Iterator

from nearfar.documents.document import Block, DataTable, Document
from nearfar.documents.html.writing.escaping import code_span
from nearfar.documents.office.sheets.layout import cell_text, completed_rows
from nearfar.documents.office.sheets.workbook import Area, Markup, SheetEntry, Workbook, area_of
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import column_letters
from nearfar.errors import ToolError

MAX_SELECTED_CELLS = 100_000
MAX_RANGES = 30

_LISTED = re.compile(r"(?:'[^']*+'|[^,])++")
_COLUMNS = ("Cell", "Value", "Shown as", "Formula")


def selected_cells(workbook: Workbook, addresses: str, writer: Writer) -> Document | None:
    """List the cells at `Fees!D6`, at a range, at a defined name, or at several of those. None if it is no address."""
    titles = [each.title for each in workbook.sheets()]
    wanted = None if addresses.lower() in map(str.lower, titles) else _parse(addresses, titles, workbook)
    if not wanted:
        return None
    cells: list[tuple[str, ...]] = []
    for entry in workbook.sheets():
        if areas := [area for title, area in wanted if title == entry.title]:
            sheet = f"{entry.title}!" * (len({title for title, _ in wanted}) > 1)
            cells += (
                (sheet + address, *rest)
                for address, *rest in _cells(entry, areas, MAX_SELECTED_CELLS + 1 - len(cells), writer)
            )
    notices = ["Formulas are not read from this format, so a calculated cell has only its value."] * (
        not workbook.has_formulas
    )
    if len(cells) > MAX_SELECTED_CELLS:
        notices.append(f"Only the first {MAX_SELECTED_CELLS:,} cells are listed. Ask for a smaller range.")
    if len(titles) > 1 and "!" not in addresses and area_of(addresses.partition(",")[0]):
        notices.append("No sheet was named, so this is the first.")
    if not cells:
        return Document("", notices=["There is nothing in those cells.", *notices[not workbook.has_formulas :]])
    used = [at for at in range(len(_COLUMNS)) if at < 2 or any(each[at] for each in cells)]
    rows = [_COLUMNS, ("---",) * len(_COLUMNS), *cells[:MAX_SELECTED_CELLS]]
    text = "\n".join(f"| {' | '.join(cell_text(row[at]) for at in used)} |" for row in rows)
    table = DataTable(0, 2, [_COLUMNS[at] for at in used], len(rows) - 2)
    return Document(text, [Block("table", 0, len(text))], notices=notices, tables=[table])


def _parse(addresses: str, titles: list[str], workbook: Workbook) -> list[tuple[str, Area]] | None:
    known, wanted = {each.lower(): each for each in titles}, list[tuple[str, Area]]()
    is_one = addresses.rpartition("!")[0].lower() in known  # A sheet's name may have a comma.
    named = (workbook.names.get(each.strip().lower(), each) for each in _LISTED.findall(addresses))
    for address in [addresses] if is_one else (own for each in named for own in _LISTED.findall(each)):
        sheet, _, reference = address.strip().removeprefix("=").rpartition("!")
        if not (area := area_of(reference)) or not titles:
            return None
        sheet = sheet[1:-1].replace("''", "'") if sheet[:1] == sheet[-1:] == "'" else sheet
        title = known.get(sheet.lower()) if sheet else wanted[-1][0] if wanted else titles[0]
        if title is None:
            raise ToolError("it has no sheet of that name. outline=true lists its sheets.")
        wanted.append((title, area))
    if len(wanted) > MAX_RANGES:
        raise ToolError(f"that is {len(wanted)} ranges, and the limit is {MAX_RANGES}.")
    return wanted


def _cells(entry: SheetEntry, areas: list[Area], most: int, writer: Writer) -> Iterator[tuple[str, str, str, str]]:
    """Yield the address, value, shown text and formula of each cell that holds anything."""
    sheet = entry.read()
    top, bottom = min(each.top for each in areas), max(each.bottom for each in areas)
    for row in completed_rows(sheet, writer):
        if row.number > bottom or most <= 0:
            return
        inside = [each for each in areas if each.top <= row.number <= each.bottom] if row.number >= top else ()
        exact = row.exact or {}
        for column in sorted({*row.cells, *exact}) if inside else ():
            last = (row.spans or {}).get(column, column)
            if any(each.left <= last and column <= each.right for each in inside):
                shown = row.cells.get(column, "")
                value, formula = exact.get(column, (shown, ""))
                address = ":".join(f"{column_letters(each)}{row.number}" for each in dict.fromkeys((column, last)))
                yield address, value, shown if shown != value else "", formula and Markup(code_span(formula))
                most -= 1
