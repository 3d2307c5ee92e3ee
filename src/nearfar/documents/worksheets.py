"""Converting large worksheets a few megabytes at a time. The converter takes forty times the room of a sheet's XML.

It writes only the columns that a sheet uses. So each slice gets a marker row that spans those of the whole sheet, and
the slices' tables are then joined at the markers.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from nearfar.errors import ToolError

MAX_BYTES_AT_ONCE = 6_000_000

_MARKER = "NearfarSlice"
_ROW = re.compile(rb'<(?:\w+:)?row\b(?:[^<>]*? r="(\d{1,7})")?')
_ROW_END = re.compile(rb"</(\w+:|)row>")
_CELL_WITH_CONTENT = re.compile(rb'c (?:[^<>]*? )?r="([A-Z]{1,3})\d+"[^<>]*+(?<!/)>')
_MERGE = re.compile(rb"<(?:\w+:)?mergeCell [^<>]*/>")
_NO_ROWS = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData/></worksheet>'

Parts = dict[str, bytes]
"""The files inside an archive, by name."""


def is_worksheet(name: str) -> bool:
    return name.startswith("xl/worksheets/") and name.endswith(".xml")


def convert_in_slices(parts: Parts, convert: Callable[[Parts], str]) -> str:
    """Return what `convert` would for the whole workbook."""
    sheets = {name: data for name, data in parts.items() if is_worksheet(name)}
    if sum(map(len, sheets.values())) <= MAX_BYTES_AT_ONCE:
        return convert(parts)
    first_bytes, starts, rests = MAX_BYTES_AT_ONCE // len(sheets), dict[str, bytes](), list[str]()
    for name, data in sheets.items():
        slices = _slices(data, first_bytes, f"{_MARKER}{len(rests)}".encode())
        starts[name] = next(slices)
        texts = (convert(parts | dict.fromkeys(sheets, _NO_ROWS) | {name: each}) for each in slices)
        rests.append("".join(map(_rows_between_markers, texts)))
    marker_row = rf"^\|.*?{_MARKER}(\d+).*\n?"
    text, joined = re.subn(marker_row, lambda row: rests[int(row[1])], convert(parts | starts), flags=re.MULTILINE)
    if joined < sum(map(bool, rests)):
        raise ToolError("its sheets are too large to convert at once, and could not be converted in parts.")
    return text.rstrip("\n")


def _slices(sheet: bytes, first_bytes: int, marker: bytes) -> Iterator[bytes]:
    """Yield worksheets that together hold the rows. Each has a marker row wherever another one adjoins it."""
    last_value = max(sheet.rfind(b"v>"), sheet.rfind(b"is>"))
    first_row, last_row = _ROW.search(sheet), _ROW_END.search(sheet, max(last_value, 0))
    if not (first_row and last_row) or len(sheet) <= first_bytes:
        yield sheet
        return
    prefix, cuts = last_row[1], [first_row]
    while row := _ROW.search(sheet, cuts[-1].end() + (MAX_BYTES_AT_ONCE if cuts[1:] else first_bytes), last_value):
        cuts.append(row)
    used = sorted(set(_CELL_WITH_CONTENT.findall(sheet)), key=lambda column: (len(column), column)) or [b"A"]
    head, tail = sheet[: first_row.start()], sheet[sheet.rindex(b"</%bsheetData>" % prefix) :]
    tail = _MERGE.sub(b"", tail)  # One could cover a marker. A merged cell shows its value once in any case.

    def marker_row(row: re.Match[bytes], shift: int) -> bytes:
        number = b"%d" % max(1, int(row[1]) + shift) if row[1] else b""
        refs = [b' r="%b%b"' % (column, number) for column in dict.fromkeys((used[0], used[-1]))] if number else [b""]
        cells = b"".join(b'<c%b t="inlineStr"><is><t>%b</t></is></c>' % (ref, marker) for ref in refs)
        return re.sub(rb"</?", rb"\g<0>" + prefix, b"<row%b>%b</row>" % (number and b' r="%b"' % number, cells))

    for row, following in pairwise([*cuts, None]):
        assert row
        rows = sheet[row.start() : following.start() if following else last_row.end()]
        before, after = b"" if row is first_row else marker_row(row, -1), marker_row(following, 0) if following else b""
        yield head + before + rows + after + tail


def _rows_between_markers(text: str) -> str:
    """Return the table rows between the marker rows, without the dashes under a marker taken for a header."""
    rows = re.split(rf"^\|.*?{_MARKER}\d.*\n?(?:(?:\| --- )+\|\n?)?", text, flags=re.MULTILINE)[1]
    return re.sub(r"\n\n.*", "\n", rows + "\n" * (not rows.endswith("\n")), flags=re.DOTALL)
