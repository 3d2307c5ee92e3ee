"""Streaming the sheets of an OpenDocument spreadsheet (`.ods`), which all lie in one part."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from xml.etree.ElementTree import Element, XMLPullParser

from nearfar.documents.office.content import NORMAL, Look, Paragraph, Run
from nearfar.documents.office.odf import CONTENT, OdfReader
from nearfar.documents.office.package import OfficePackage, integer, local_name, without_namespaces
from nearfar.documents.office.sheets.workbook import (
    LAST_COLUMN,
    LAST_ROW,
    Area,
    Markup,
    Sheet,
    SheetEntry,
    Workbook,
    cell_look,
)
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import Row

_GROUPS = (
    "table-header-rows",
    "table-rows",
    "table-row-group",
    "table-columns",
    "table-header-columns",
    "table-column-group",
)
_REFERENCE = re.compile(r'("[^"]*")|\[([^\]]*)\]')  # A string, or [$Fees.A1:.B2]


def read_ods(package: OfficePackage, writer: Writer) -> Workbook:
    reader = OdfReader(package)

    def sheets() -> Iterator[SheetEntry]:
        for table, items in groupby(_items(package, reader), lambda each: each[0]):
            facts = {local_name(name): text for name, text in table.items()}
            is_hidden = reader.styles.setting("table", facts.get("style-name"), "display") == "false"
            yield SheetEntry(
                facts.get("name", ""), is_hidden, partial(_SheetReader(reader, writer, workbook).sheet, items)
            )

    workbook = Workbook(sheets, has_formulas=True)
    return workbook


def _items(package: OfficePackage, reader: OdfReader) -> Iterator[tuple[Element, Element]]:
    """Yield each sheet with each of its rows, columns and shapes in turn, and keep none of them."""
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    around: list[Element] = []
    for chunk in chain(package.stream(CONTENT), [b""]):
        parser.feed(chunk) if chunk else parser.close()
        for event, element in parser.read_events():  # type: ignore[misc]
            assert isinstance(element, Element)
            if event == "start":
                around.append(element)
                continue
            around.pop()
            if len(around) == 1 and local_name(element.tag) != "body":
                reader.styles.add([without_namespaces(element)])
            elif len(around) == 3 and local_name(element.tag) == "table":
                yield element, Element("")
            elif len(around) == 4 or (
                len(around) > 4 and local_name(around[-1].tag) in _GROUPS and local_name(around[4].tag) in _GROUPS
            ):
                if local_name(around[3].tag) == "table":
                    yield around[3], without_namespaces(element)
                around[-1].remove(element)


class _SheetReader:
    def __init__(self, reader: OdfReader, writer: Writer, workbook: Workbook) -> None:
        self._reader, self._writer, self._workbook, self._sheet = reader, writer, workbook, Sheet()
        self._column_styles: list[str | None] = []
        self._merges: list[Area] = []

    def sheet(self, items: Iterator[tuple[Element, Element]]) -> Sheet:
        self._sheet.rows, self._sheet.merges = self._rows(items), self._merges
        return self._sheet

    def _rows(self, items: Iterator[tuple[Element, Element]]) -> Iterator[Row]:
        number = 1
        for _, item in items:
            is_hidden = item.get("visibility", "visible") != "visible"
            if item.tag == "table-column":
                first = len(self._column_styles)
                count = min(integer(item.get("number-columns-repeated"), 1), LAST_COLUMN + 1 - first)
                self._column_styles += [item.get("default-cell-style-name")] * count
                self._sheet.hidden_columns.update(range(first, first + count * is_hidden))
            elif item.tag == "table-row":
                row, count = self._row(item, number), max(integer(item.get("number-rows-repeated"), 1), 1)
                for each in range(number, min(number + count, LAST_ROW + 1)) if row.cells else ():
                    yield Row(each, dict(row.cells), row.is_bold, is_hidden, exact=row.exact)
                number += count
            elif item.tag == "shapes":
                self._sheet.after += self._reader.blocks(item)

    def _row(self, element: Element, number: int) -> Row:
        exact: dict[int, tuple[str, str]] = {}
        row, column = Row(number, {}, exact=exact), 0
        for cell in element:
            count = max(integer(cell.get("number-columns-repeated"), 1), 1)
            style = cell.get("style-name") or next(iter(self._column_styles[column : column + 1]), None)
            if len(cell) or cell.get("value-type") or cell.get("formula"):
                look = self._reader.styles.look("table-cell", style, NORMAL)
                text, value, formula = self._cell(cell, cell_look(look))
                row.is_bold = row.is_bold if row.cells else look.is_bold
                for each in range(column, min(column + count, LAST_COLUMN + 1)):
                    row.cells.update({each: text} if text else {})
                    exact[each] = value, formula
                down, across = (integer(cell.get(f"number-{each}-spanned"), 1) for each in ("rows", "columns"))
                if down > 1 or across > 1:
                    self._merges.append(Area(number, column, number + down - 1, column + across - 1))
            column += count
        return row

    def _cell(self, cell: Element, look: Look) -> tuple[str, str, str]:
        """Return a cell's shown text, its value and its formula."""
        lines, comments = Element(""), [self._reader.comment(each) for each in cell.iterfind("annotation")]
        shapes = Element("")
        for each in cell:
            (lines if each.tag == "p" else shapes).extend([each] * (each.tag != "annotation"))
        self._sheet.after += self._reader.blocks(shapes)
        runs = [
            run
            for each in self._reader.blocks(lines, look)
            if isinstance(each, Paragraph)
            for run in (*each.runs, Run("\n"))
        ][:-1]
        runs = [Run(run.text, cell_look(run.look)._replace(link=run.look.link)) for run in runs]
        is_plain = all(run.look == NORMAL for run in runs)
        text = "".join(run.text for run in runs).strip()
        value = (
            cell.get("value") or cell.get("date-value", "").replace("T", " ") or cell.get("boolean-value", "").upper()
        )
        if cell.get("date-value"):  # The saved text is in the order of its author's country.
            text = value.removesuffix(" 00:00:00") if ":" in text or not text else value[:10]
            runs = [Run(text, look)]
        formula = _REFERENCE.sub(_reference, re.sub(r"^\w+:(?==)", "", cell.get("formula", "")))
        if formula and not cell.get("value-type") and not len(lines):
            self._workbook.uncalculated += 1
            return formula, "", formula
        text = (text if is_plain else Markup(self._writer.inline(runs))) or value or cell.get("string-value", "")
        shown = (
            Markup(self._writer.in_one_line([Paragraph(runs), *comments]).replace("<br>[comment", " [comment"))
            if comments
            else text
        )
        return shown, value or text, formula


def _reference(found: re.Match[str]) -> str:
    """Write `[$Fees.A1:.B2]` as `Fees!A1:B2`."""
    corners = (each.rpartition(".") for each in (found[2] or "").split(":"))
    return found[1] or ":".join(f"{sheet.removeprefix('$')}{'!' * bool(sheet)}{cell}" for sheet, _, cell in corners)
