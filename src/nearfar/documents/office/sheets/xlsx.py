"""Reading an Excel workbook (`.xlsx`): its sheets' names, its styles and strings, and all that lies around the rows."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import NORMAL, Aside, Content, Look, Paragraph, Run, check_box, comment, plain
from nearfar.documents.office.drawings import DrawingReader
from nearfar.documents.office.number_formats import BUILT_IN
from nearfar.documents.office.package import OfficePackage, integer, is_on, is_true, value
from nearfar.documents.office.sheets.workbook import (
    LAST_COLUMN,
    Area,
    CellStyle,
    Sheet,
    SheetEntry,
    Workbook,
    area_of,
    note,
    rich_text,
)
from nearfar.documents.office.sheets.xlsx_rows import RowReader, StreamedPart, unescaped
from nearfar.documents.office.writing import Writer

_SHIFTS = {"superscript": 1, "subscript": -1}
_PLAIN_STRING = re.compile(r'<si><t(?: xml:space="preserve")?>([^<]*+)</t></si>')
_STRING_NUMBER = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<(?:\w+:)?v>(\d++)""")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[\w+-]{6}|.)')  # &C centres, and &"Arial,Bold" sets a font.


def read_xlsx(package: OfficePackage, main: str, writer: Writer, *, is_exact: bool) -> Workbook:
    """Open a workbook. With `is_exact`, its rows have their unrounded values and formulas."""
    return _ExcelFile(package, main, writer, is_exact).workbook


def drawings_of(package: OfficePackage, part: str) -> Content:
    """Read the charts, pictures and text boxes that lie on a sheet."""
    readers = ((DrawingReader(package, each, is_in_workbook=True), each) for each in package.related(part, "drawing"))
    return [block for reader, name in readers for block in reader.shapes(package.tree(name))]


def margin_text(code: str) -> Content:
    """Return the words of a printed header or footer."""
    text = _MARGIN_CODE.sub(lambda found: {"&&": "&", "&L": " ", "&C": " ", "&R": " "}.get(found[0], ""), code)
    return plain(text) if re.search(r"[^\W\d]{2}", re.sub(r"\b(?:Page|of)\b", "", text)) else []


class _ExcelFile:
    def __init__(self, package: OfficePackage, main: str, writer: Writer, is_exact: bool) -> None:
        self._package, self._main, self._writer, self._is_exact = package, main, writer, is_exact
        self._root = package.tree(main)
        names = {
            each.get("name", "").lower(): each.text or "" for each in reversed(self._root.findall("*/definedName"))
        }
        self.workbook = Workbook(self._sheets, names, has_formulas=True, texts=self._failing_strings)

    def _sheets(self) -> Iterator[SheetEntry]:
        for each in self._root.iterfind("sheets/sheet"):
            read = partial(self._sheet, self._package.target(self._main, each.get("r:id")))
            yield SheetEntry(unescaped(each.get("name", "")), each.get("state", "visible") != "visible", read)

    def _sheet(self, name: str) -> Sheet:
        package = self._package
        if name not in package:
            return Sheet(after=[Aside("damaged", plain("this sheet is missing from the file"))] if name else [])
        part = StreamedPart(package, name, "sheetData", "row")
        root, reader = (
            part.outside(),
            RowReader(self.workbook, self._styles, self._strings, self._text, self._writer, self._is_exact),
        )
        tables = [
            each for each in map(package.tree, package.related(name, "table")) if each.get("headerRowCount") != "0"
        ]
        sheet = Sheet(
            reader.rows(part),
            [area for area, _ in _areas(root.iterfind("mergeCells/mergeCell"))],
            [
                (area, "#".join(filter(None, (address, each.get("location")))))
                for area, each in _areas(root.iterfind("hyperlinks/hyperlink"))
                if (address := package.target(name, each.get("r:id")))
            ],
            [*self._comments(name), *self._check_boxes(name, root)],
            [area.top for area, _ in _areas([*tables, *root.iterfind("autoFilter")])],
            after=drawings_of(package, name),
        )
        for each in root.iterfind("cols/col"):
            if is_true(each.get("hidden")):
                sheet.hidden_columns.update(
                    range(max(integer(each.get("min")) - 1, 0), min(integer(each.get("max")), LAST_COLUMN + 1))
                )
        for each in root.iterfind("headerFooter/*"):
            label = "header" if each.tag.endswith("Header") else "footer"
            sheet.after.append(Aside(f"printed {label}", margin_text(unescaped(each.text or "")), is_repeated=True))
        return sheet

    def _comments(self, name: str) -> Iterator[tuple[Area, Content]]:
        """Yield the threads of comments, and the older notes. Each thread also has a note that only repeats it."""
        package, threads = self._package, set()
        people = {each.get("id"): each.get("displayName", "") for each in package.related_tree(self._main, "person")}
        for area, each in _areas(package.related_tree(name, "threadedComment")):
            threads.add(area)
            yield area, [comment(people.get(each.get("personId"), ""), plain(each.findtext("text", "")))]
        notes = package.related_tree(name, "comments")
        authors = dict(enumerate(each.text or "" for each in notes.iterfind("authors/author")))
        for area, each in _areas(notes.iterfind("commentList/comment")):
            runs = [run for text in each.iterfind("text") for run in _runs(text)]
            if area not in threads:
                yield area, [note(authors.get(integer(each.get("authorId")), ""), runs)]

    def _check_boxes(self, name: str, root: Element) -> Iterator[tuple[Area, Content]]:
        package = self._package
        shapes = (each for part in package.related(name, "drawing") for each in package.tree(part).iter("sp"))
        labels = {value(each, "*/cNvPr", "id"): "".join(own.text or "" for own in each.iter("t")) for each in shapes}
        forms = set(package.related(name, "ctrlProp"))
        for each in root.iter("control"):
            part, corner = package.target(name, each.get("r:id")), each.find("controlPr/anchor/from")
            if corner is not None and part in forms and package.tree(part).get("objectType") in ("CheckBox", "Radio"):
                row, column = integer(corner.findtext("row")) + 1, integer(corner.findtext("col")) % LAST_COLUMN
                box = check_box(package.tree(part).get("checked") == "Checked")
                yield (
                    Area(row, column, row, column),
                    [Paragraph([box, Run(f" {labels.get(each.get('shapeId', ''), '')}")])],
                )

    @cached_property
    def _styles(self) -> dict[str, CellStyle]:
        root, is_1904 = (
            self._package.related_tree(self._main, "styles"),
            is_true(value(self._root, "workbookPr", "date1904")),
        )
        codes = BUILT_IN | {
            integer(each.get("numFmtId")): each.get("formatCode", "") for each in root.iterfind("numFmts/numFmt")
        }
        fonts = dict(enumerate(map(_look, root.iterfind("fonts/font"))))
        styles = {
            str(number): CellStyle(
                codes.get(integer(each.get("numFmtId")), ""), fonts.get(integer(each.get("fontId")), NORMAL), is_1904
            )
            for number, each in enumerate(root.iterfind("cellXfs/xf"))
        }
        return styles | {"": styles.get("0") or CellStyle()}

    @cached_property
    def _strings(self) -> list[str]:
        strings: list[str] = []
        name = next(iter(self._package.related(self._main, "sharedStrings")), "xl/sharedStrings.xml")
        if name in self._package:
            part = StreamedPart(self._package, name, "sst", "si")
            for text in part.batches():
                if len(found := _PLAIN_STRING.findall(text)) == text.count("<si") and not part.prefix:
                    strings += map(part.text, found) if "&" in text or "_x" in text else found
                else:
                    strings += map(self._text, part.elements(text))
        return strings

    def _text(self, element: Element) -> str:
        return rich_text(list(_runs(element)), self._writer)

    def _failing_strings(self, is_shown: Callable[[str], bool]) -> Iterable[str]:
        """Test the shared strings. Those that fail count only if a cell uses them, since Excel keeps old ones too."""
        failing = {number for number, text in enumerate(self._strings) if not is_shown(text)}
        used = set[int]()
        for name in self._package.related(self._main, "worksheet") if failing else ():
            for text in (
                StreamedPart(self._package, name, "sheetData", "row").batches() if name in self._package else ()
            ):
                used |= failing.intersection(map(int, _STRING_NUMBER.findall(text.encode())))
        return [self._strings[each] for each in sorted(used)]


def _areas(elements: Iterable[Element]) -> Iterator[tuple[Area, Element]]:
    return ((area, each) for each in elements if (area := area_of(each.get("ref", ""))))


def _runs(element: Element) -> Iterator[Run]:
    for each in element:
        if each.tag == "t":
            yield Run(unescaped(each.text or ""))
        elif each.tag == "r":
            yield Run(unescaped(each.findtext("t", "")), _look(each.find("rPr")))


def _look(font: Element | None) -> Look:
    if font is None:
        return NORMAL
    shift, name = _SHIFTS.get(value(font, "vertAlign"), 0), value(font, "name") or value(font, "rFont")
    return Look(is_on(font.find("b")), is_struck=is_on(font.find("strike")), shift=shift, font=name)
