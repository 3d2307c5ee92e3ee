"""Reading an Excel 97-2003 workbook (`.xls`), which xlrd parses."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import xlrd

from nearfar.documents.office.content import NORMAL, Content, Look, Paragraph, Run, placeholder, plain
from nearfar.documents.office.number_formats import BUILT_IN
from nearfar.documents.office.package import NEEDS_PASSWORD
from nearfar.documents.office.sheets.workbook import (
    ERRORS,
    Area,
    CellStyle,
    Sheet,
    SheetEntry,
    Workbook,
    note,
    rich_text,
    split_runs,
)
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import Row
from nearfar.errors import ToolError

_SHIFTS = {1: 1, 2: -1}
_START, _END, _OBJECT, _TEXT, _CONTINUED = 0x809, 0x0A, 0x5D, 0x1B6, 0x3C
_WORKSHEET, _NOTE = 0x10, 0x19
_OBJECTS = {5: "chart", 8: "image", 11: "check box, whose state is not read"}


def read_xls(stream: bytes, writer: Writer) -> Workbook:
    """Open a workbook, given its stream in the compound file."""
    if not stream:
        raise ValueError("no workbook")
    try:
        book = xlrd.open_workbook(
            file_contents=stream,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
        )
    except xlrd.XLRDError as error:
        raise ToolError(NEEDS_PASSWORD) if "encrypted" in str(error) else ValueError() from None
    fonts = {
        number: Look(
            each.weight >= 700, is_struck=bool(each.struck_out), shift=_SHIFTS.get(each.escapement, 0), font=each.name
        )
        for number, each in enumerate(book.font_list)
    }
    codes = {key: each.format_str or BUILT_IN.get(key, "") for key, each in book.format_map.items()}
    styles = {
        number: CellStyle(codes.get(each.format_key, ""), fonts.get(each.font_index, NORMAL), bool(book.datemode))
        for number, each in enumerate(book.xf_list)
    }

    drawings = _drawings(stream)

    def rows(sheet: Any) -> Iterator[Row]:
        for at in range(sheet.nrows):
            exact: dict[int, tuple[str, str]] = {}
            row = Row(at + 1, {}, is_hidden=at in sheet.rowinfo_map and bool(sheet.rowinfo_map[at].hidden), exact=exact)
            for column, (kind, saved) in enumerate(zip(sheet.row_types(at), sheet.row_values(at), strict=True)):
                if saved == "":
                    continue
                style = styles.get(sheet.cell_xf_index(at, column)) or CellStyle()
                if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    text, exact[column] = style.number(float(saved), writer), (style.exact(float(saved)), "")
                elif changes := sheet.rich_text_runlist_map.get((at, column)):
                    looks = ((start, fonts.get(font, NORMAL)) for start, font in changes)
                    text = rich_text(split_runs(saved, looks, style.look), writer)
                elif kind == xlrd.XL_CELL_TEXT:
                    text = style.text(saved, writer)
                else:
                    text = ERRORS.get(saved, "#N/A") if kind == xlrd.XL_CELL_ERROR else str(bool(saved)).upper()
                if text.strip():
                    row.is_bold = row.is_bold if row.cells else style.is_bold
                    row.cells[column] = text
            yield row

    def read(number: int) -> Sheet:
        sheet = book.sheet_by_index(number)
        return Sheet(
            rows(sheet),
            [Area(top + 1, left, bottom, right - 1) for top, bottom, left, right in sheet.merged_cells],
            [
                (
                    Area(each.frowx + 1, each.fcolx, each.lrowx + 1, each.lcolx),
                    "#".join(filter(None, (each.url_or_path, each.textmark))),
                )
                for each in sheet.hyperlink_list
                if each.type == "url"
            ],
            [
                (Area(at + 1, column, at + 1, column), [note(each.author, [Run(each.text)])])
                for (at, column), each in sheet.cell_note_map.items()
            ],
            after=drawings[number],
            hidden_columns={column for column, each in sheet.colinfo_map.items() if each.hidden},
        )

    def sheets() -> Iterator[SheetEntry]:
        for number, title in enumerate(book.sheet_names()):
            yield SheetEntry(title, bool(book.sheet_by_index(number).visibility), partial(read, number))

    return Workbook(sheets, {each.name.lower(): getattr(each.result, "text", "") for each in book.name_obj_list})


def _drawings(stream: bytes) -> dict[int, Content]:
    """Return the text boxes, and the marks for the charts and pictures, of each sheet. xlrd passes over them."""
    found: dict[int, Content] = defaultdict(list)
    at, depth, sheet, kind, chars_left = 0, 0, -1, 0, 0
    while at + 4 <= len(stream):
        record, size = struct.unpack_from("<HH", stream, at)
        data = stream[at + 4 : (at := at + 4 + size)]
        if record == _START:
            sheet, depth = sheet + (not depth and data[2:3] == bytes([_WORKSHEET])), depth + 1
        elif record == _END:
            depth -= 1
        elif record == _OBJECT and (kind := int.from_bytes(data[4:6], "little")) in _OBJECTS:
            found[sheet].append(Paragraph([placeholder(_OBJECTS[kind])]))
        elif record == _CONTINUED and chars_left > 0 and data:
            text = data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")
            found[sheet] += plain(text[:chars_left])
            chars_left -= len(data[1:]) >> (data[0] & 1)
        else:
            chars_left = int.from_bytes(data[10:12], "little") if record == _TEXT and kind != _NOTE else 0
    return found
