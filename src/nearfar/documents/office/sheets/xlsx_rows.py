"""Streaming the rows of an Excel sheet, whose XML can take hundreds of megabytes.

A batch of rows in the form that nearly all programs write is read by one regex, three times as fast as by a parser.
If that does not account for every cell, the batch is parsed.
"""

import codecs
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import unescape
from itertools import chain
from math import isfinite
from xml.etree.ElementTree import Element, ParseError

from nearfar.documents.office.package import MAX_UNPACKED_BYTES, OfficePackage, integer, is_true, parse
from nearfar.documents.office.sheets.workbook import LAST_COLUMN, CellStyle, Workbook, column_number
from nearfar.documents.office.writing import Writer
from nearfar.documents.tables.headers import Row, column_letters
from nearfar.errors import ToolError

_CELL = re.compile(
    r'<c r="([A-Z]{1,3}+)(\d{1,7}+)"(?: s="(\d++)")?(?: t="(\w++)")?(?: s="(\d++)")?(?: ?/>|>'
    r"(?:(?:<f\b[^<>]*+(?:(?<=/)>|>[^<]*+</f>))?<v>([^<]++)</v>"
    r'|<is><t(?: xml:space="preserve")?>([^<]*+)</t></is>|)</c>)'
)
_HIDDEN_ROW = re.compile(r'<row r="(\d++)"[^<>]*? hidden="(?:1|true)"')
_NUMBERS = ("", "n")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_ENTITY = re.compile(r"&(?:#\w++|amp|lt|gt|quot|apos);")
_ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
# A string or a quoted name, which stays; a cell such as $A1; or one end of a range of columns or rows.
_REFERENCE = re.compile(
    r"""("[^"]*"|'[^']*'|\[[^\]]*\])|(?<![\w.$])(?:(\$?)([A-Z]{1,3})(\$?)(\d{1,7})"""
    r"|(\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d{1,7}:\$?\d{1,7}))(?![\w(!.])"
)

RawCell = tuple[str, str, str, str, str, str, str]
"""A cell's column, row, style, type, style if it comes after the type, saved value, and inline text."""


class StreamedPart:
    """A part whose bulk is the `item` elements inside one `holder`."""

    def __init__(self, package: OfficePackage, name: str, holder: str, item: str) -> None:
        self._package, self._name, self._holder, self._item = package, name, holder, item
        self.prefix = self._head = self._tail = ""

    def batches(self) -> Iterator[str]:
        """Yield the XML of whole items, many at a time."""
        chunks = self._package.stream(self._name)
        first = next(chunks, b"")
        text = ""
        decoded = codecs.iterdecode(
            chain([first], chunks), "utf-16" if first[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace"
        )
        self._head = ""
        for more in decoded:
            if len(text := text + more) > MAX_UNPACKED_BYTES // 5:
                raise ToolError(f"a row, or what lies around the rows, is over {MAX_UNPACKED_BYTES // 5 // 10**6} MB.")
            if not self._head and (start := re.search(rf"<(\w+:|){self._holder}(?:\s[^<>]*+)?>", text)):
                self.prefix, self._head, text = (
                    start[1],
                    re.sub(r"\A\s*<\?xml[^>]*>", "", text[: start.end()]),
                    text[start.end() :],
                )
            # An item of the same name may come after the holder, as the row in a control's anchor does.
            stop = text.find(f"</{self.prefix}{self._holder}>") if not self._head.endswith("/>") else 0
            closing = f"</{self.prefix}{self._item}>"
            end = stop if stop >= 0 else last + len(closing) if (last := text.rfind(closing)) >= 0 else 0
            if self._head and end:
                yield text[:end]
                text = text[end:]
        self._tail = text if self._head else re.sub(r"\A\s*<\?xml[^>]*>", "", text)
        if self._head and not self._head.endswith("/>") and f"</{self.prefix}{self._holder}>" not in text:
            raise ParseError

    def outside(self) -> Element:
        """Parse all of the part but its items."""
        for _ in self.batches():
            pass
        return parse((self._head + self._tail).encode())

    def elements(self, batch: str) -> list[Element]:
        spaces = dict(re.findall(r"""\s(xmlns(?::[\w.-]+)?)\s*=\s*("[^"]*"|'[^']*')""", self._head))
        return parse(f"<all {' '.join(map('='.join, spaces.items()))}>{batch}</all>".encode()).findall(self._item)

    @staticmethod
    def text(source: str) -> str:
        """Decode the text of an element that was not parsed."""
        return unescaped(_ENTITY.sub(lambda found: unescape(found[0]), source) if "&" in source else source)


class RowReader:
    def __init__(
        self,
        workbook: Workbook,
        styles: Mapping[str, CellStyle],
        strings: Sequence[str],
        text_of: Callable[[Element], str],
        writer: Writer,
        is_exact: bool,
    ) -> None:
        self._workbook, self._styles, self._strings, self._text_of = workbook, styles, strings, text_of
        self._writer, self._is_exact = writer, is_exact
        self._shared: dict[str, tuple[str, int, int]] = {}
        """The text, the row and the column of each formula that others are copied from."""
        self._number = 0

    def rows(self, part: StreamedPart) -> Iterator[Row]:
        for text in part.batches():
            cells = [] if part.prefix or (self._is_exact and "<f" in text) else _CELL.findall(text)
            if cells and len(cells) == text.count("<c") and text.count("<row") == text.count('<row r="'):
                hidden = set(_HIDDEN_ROW.findall(text)) if " hidden=" in text else set()
                yield from self._rows(cells, hidden, {}, part.text if "&" in text or "_x" in text else None)
            else:
                for each in part.elements(text):
                    yield from self._parsed(each)

    def _parsed(self, row: Element) -> Iterator[Row]:
        self._number = integer(row.get("r"), self._number + 1)
        cells, formulas, column, number = list[RawCell](), dict[int, str](), -1, str(self._number)
        for cell in row.iterfind("c"):
            address = _ADDRESS.fullmatch(cell.get("r", "").upper())
            column = column_number(address[1]) if address else column + 1
            kind, saved, inline = cell.get("t", ""), cell.findtext("v"), cell.find("is")
            text = "" if inline is None else self._text_of(inline)
            if (source := cell.find("f")) is not None:
                formulas[column] = self._formula(source, column)
                if not (saved or text) and (saved is None or kind != "str"):
                    self._workbook.uncalculated += 1
                    kind, text = "inlineStr", formulas[column]
            cells.append((column_letters(column), number, cell.get("s", ""), kind, "", unescaped(saved or ""), text))
        return self._rows(cells, {number} if is_true(row.get("hidden")) else set(), formulas, None)

    def _rows(
        self, raw: list[RawCell], hidden: set[str], formulas: dict[int, str], decode: Callable[[str], str] | None
    ) -> Iterator[Row]:
        """Make rows of cells. This loop runs for every cell, so its common cases come first and call little."""
        styles, strings, writer, is_exact = self._styles, self._strings, self._writer, self._is_exact
        row, current, cells, exact = None, "", dict[int, str](), dict[int, tuple[str, str]]()
        for letters, row_name, style_id, kind, late_style_id, saved, text in raw:
            if not (saved or text or formulas):
                continue
            style = styles.get(style_id or late_style_id) or styles[""]
            if row_name != current:
                if row:
                    yield row
                current, cells, self._number = row_name, {}, int(row_name)
                row = Row(self._number, cells, style.is_bold, row_name in hidden)
                if is_exact:
                    row.exact = exact = {}
            number = None
            try:
                if kind == "s" and saved:
                    text = strings[int(saved)]
                elif kind in _NUMBERS and saved:
                    is_as_saved = style.is_general and len(saved) < 16 and not is_exact
                    if is_as_saved and (saved.isdigit() or (saved[-1] != "0" and "E" not in saved)):
                        cells[column_number(letters)] = saved
                        continue
                    text = style.write(number) if isfinite(number := float(saved)) else saved
                elif kind == "b":
                    text = "TRUE" if saved in ("1", "true") else "FALSE"
                else:
                    text = decode(text or saved) if decode else text or saved
            except (ValueError, IndexError):
                self._workbook.unreadable += kind == "s"
                text = "[missing]" if kind == "s" else saved
            column = column_number(letters)
            if text and not text.isspace():
                cells[column] = style.text(text, writer) if style.is_marked else text
            if is_exact and (number is not None or column in formulas):
                formula = formulas.get(column, "")
                shown = "" if text == formula else cells.get(column, "")
                exact[column] = shown if number is None else style.exact(number), formula
        if row:
            yield row

    def _formula(self, element: Element, column: int) -> str:
        text = element.text or ""
        if element.get("t") == "shared" and text:
            self._shared[element.get("si", "")] = text, self._number, column
        elif element.get("t") == "shared" and (first := self._shared.get(element.get("si", ""))):
            text = moved(first[0], self._number - first[1], column - first[2])
        text = re.sub(r"\b_xl(?:fn|ws|pm)\.", "", text)
        return f"{{={text}}}" if element.get("t") == "array" else f"={text}"


def moved(formula: str, rows: int, columns: int) -> str:
    """Return a formula as it reads when copied this far down and to the right."""

    def move(text: str, is_fixed: object) -> str:
        if is_fixed:
            return f"${text}"
        return (
            str(int(text) + rows)
            if text.isdigit()
            else column_letters((column_number(text) + columns) % (LAST_COLUMN + 1))
        )

    def reference(found: re.Match[str]) -> str:
        if found[6]:
            return ":".join(move(each.lstrip("$"), each[0] == "$") for each in found[6].split(":"))
        return found[1] or move(found[3], found[2]) + move(found[5], found[4])

    return _REFERENCE.sub(reference, formula)


def unescaped(text: str) -> str:
    """Decode Excel's own escapes, such as `_x000D_`."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text
