"""Reading an Excel binary workbook (`.xlsb`). Its parts are those of an `.xlsx`, with records in place of XML."""

import struct
from collections.abc import Iterator
from functools import cached_property, partial

from nearfar.documents.office.content import NORMAL, Content, Look, Run
from nearfar.documents.office.number_formats import BUILT_IN
from nearfar.documents.office.package import OfficePackage
from nearfar.documents.office.sheets.workbook import (
    ERRORS,
    LAST_COLUMN,
    Area,
    CellStyle,
    Sheet,
    SheetEntry,
    Workbook,
    note,
    rich_text,
    split_runs,
)
from nearfar.documents.office.sheets.xlsx import drawings_of
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import Row

# The numbers of the records, from [MS-XLSB] section 2.3.2.
_ROW, _STRING, _FONT, _FORMAT, _STYLE, _COLUMN, _SETTINGS, _SHEET, _FILTER = 0, 19, 43, 44, 47, 60, 153, 156, 161
_ROWS_END, _MERGE, _LINK, _CELL_STYLES, _AUTHOR, _COMMENT, _COMMENT_TEXT = 146, 176, 494, 617, 632, 635, 637
_CELLS = {2: "packed", 3: "error", 4: "truth", 5: "number", 6: "text", 7: "shared", 62: "rich", 1: "blank"}
_CELLS |= {8: "text", 9: "number", 10: "truth", 11: "error"}  # The results of formulas.
_SHORT_CELLS = range(12, 19)
"""The records that are those 11 before them, but for the next column."""


def read_xlsb(package: OfficePackage, main: str, writer: Writer) -> Workbook:
    return _BinaryFile(package, main, writer).workbook


class _BinaryFile:
    def __init__(self, package: OfficePackage, main: str, writer: Writer) -> None:
        self._package, self._main, self._writer = package, main, writer
        self._records = list(_records(package.read(main)))
        self.workbook = Workbook(self._sheets)
        is_1904 = any(kind == _SETTINGS and data[0] & 1 for kind, data in self._records)
        codes, self._fonts, self._styles = dict(BUILT_IN), dict[int, Look](), dict[int, CellStyle]()
        for kind, data in self._related(main, "styles"):
            if kind == _FORMAT:
                codes[int.from_bytes(data[:2], "little")] = _string(data, 2)[0]
            elif kind == _FONT:
                flags, weight, shift = struct.unpack_from("<3H", data, 2)
                look = Look(
                    weight >= 700,
                    is_struck=bool(flags & 8),
                    shift={1: 1, 2: -1}.get(shift, 0),
                    font=_string(data, 21)[0],
                )
                self._fonts[len(self._fonts)] = look
            elif kind == _CELL_STYLES:  # Those before it are the named styles.
                self._styles.clear()
            elif kind == _STYLE:
                code, font = struct.unpack_from("<2H", data, 2)
                self._styles[len(self._styles)] = CellStyle(codes.get(code, ""), self._fonts.get(font, NORMAL), is_1904)

    def _sheets(self) -> Iterator[SheetEntry]:
        for data in (data for kind, data in self._records if kind == _SHEET):
            relation, end = _string(data, 8)
            yield SheetEntry(
                _string(data, end)[0], bool(data[0]), partial(self._sheet, self._package.target(self._main, relation))
            )

    def _sheet(self, name: str) -> Sheet:
        source, merges, links, headers = self._package.read(name), list[Area](), list[tuple[Area, str]](), list[int]()
        sheet = Sheet(
            self._rows(source),
            merges,
            links,
            list(self._comments(name)),
            headers,
            after=drawings_of(self._package, name),
        )
        for kind, data in _records(source):
            if kind == _MERGE:
                merges.append(_area(data, 0))
            elif kind == _FILTER:
                headers.append(_area(data, 0).top)
            elif kind == _LINK and (address := self._package.target(name, _string(data, 16)[0])):
                links.append((_area(data, 0), address))
            elif kind == _COLUMN and data[16] & 1:
                first, last = struct.unpack_from("<2I", data)
                sheet.hidden_columns.update(range(first, min(last, LAST_COLUMN) + 1))
        return sheet

    def _rows(self, source: bytes) -> Iterator[Row]:
        row, column, exact, plain = Row(0, {}), -1, dict[int, tuple[str, str]](), CellStyle()
        for kind, data in _records(source):
            if kind in (_ROW, _ROWS_END):
                yield row
                if kind == _ROWS_END:
                    return
                row, column = (
                    Row(struct.unpack_from("<I", data)[0] + 1, {}, is_hidden=bool(data[11] & 16), exact=(exact := {})),
                    -1,
                )
            elif kind in _CELLS or kind in _SHORT_CELLS:
                if kind in _SHORT_CELLS:
                    kind, data = kind - 11, struct.pack("<I", column + 1) + data
                column, style_id = struct.unpack_from("<2I", data)
                style, saved = self._styles.get(style_id & 0xFFFFFF, plain), self._value(_CELLS[kind], data)
                if isinstance(saved, float):
                    exact[column] = style.exact(saved), ""
                text = (
                    style.number(saved, self._writer) if isinstance(saved, float) else style.text(saved, self._writer)
                )
                if text.strip():
                    row.is_bold = row.is_bold if row.cells else style.is_bold
                    row.cells[column] = text

    def _value(self, kind: str, data: bytes) -> str | float:
        match kind:
            case "number":
                return float(struct.unpack_from("<d", data, 8)[0])
            case "packed":  # 30 bits of an integer or a double, and a bit that divides it by 100.
                (bits,) = struct.unpack_from("<i", data, 8)
                number = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
                return float(number / 100 if bits & 1 else number)
            case "shared":
                text = self._strings.get(struct.unpack_from("<I", data, 8)[0])
                self.workbook.unreadable += text is None
                return "[missing]" if text is None else text
            case "text":
                return _string(data, 8)[0]
            case "rich":
                return rich_text(self._runs(data[8:]), self._writer)
        return "" if kind == "blank" else ERRORS.get(data[8], "#N/A") if kind == "error" else str(bool(data[8])).upper()

    @cached_property
    def _strings(self) -> dict[int, str]:
        records = (data for kind, data in self._related(self._main, "sharedStrings") if kind == _STRING)
        return dict(
            enumerate(
                rich_text(self._runs(data), self._writer) if data[0] & 1 else _string(data, 1)[0] for data in records
            )
        )

    def _runs(self, data: bytes) -> list[Run]:
        text, end = _string(data, 1)
        count = struct.unpack_from("<I", data, end)[0] if data[0] & 1 else 0
        changes = struct.iter_unpack("<2H", data[end + 4 : end + 4 + 4 * count])
        return split_runs(text, ((start, self._fonts.get(font, NORMAL)) for start, font in changes), NORMAL)

    def _comments(self, name: str) -> Iterator[tuple[Area, Content]]:
        authors, start = dict[int, str](), bytes(20)
        for kind, data in self._related(name, "comments"):
            if kind == _AUTHOR:
                authors[len(authors)] = _string(data, 0)[0]
            elif kind == _COMMENT:
                start = data
            elif kind == _COMMENT_TEXT:
                yield _area(start, 4), [note(authors.get(struct.unpack_from("<I", start)[0], ""), self._runs(data))]

    def _related(self, name: str, kind: str) -> Iterator[tuple[int, bytes]]:
        return (record for each in self._package.related(name, kind) for record in _records(self._package.read(each)))


def _records(source: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each record's number and data. The number and the size are written seven bits to a byte."""
    at = 0
    while at < len(source):
        fields = [0, 0]
        for field in (0, 1):
            for shift in (0, 7, 14, 21):
                fields[field] |= (source[at] & 127) << shift
                at += 1
                if source[at - 1] < 128:
                    break
        yield fields[0], source[at : (at := at + fields[1])]


def _string(data: bytes, at: int) -> tuple[str, int]:
    """Return the text at a position, and the position after it."""
    end = at + 4 + 2 * max(struct.unpack_from("<i", data, at)[0], 0)
    return data[at + 4 : end].decode("utf-16-le", "replace"), end


def _area(data: bytes, at: int) -> Area:
    top, bottom, left, right = struct.unpack_from("<4I", data, at)
    return Area(top + 1, left, bottom + 1, right)
