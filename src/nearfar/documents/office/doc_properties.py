"""The formatting in a Word 97-2003 file (`.doc`): that of each run and paragraph, its styles, and its lists.

[MS-DOC] describes the structures, whose names are in the comments. A property is a code and its operand (a sprm).
"""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from nearfar.documents.office.content import Look, Merged, Paragraph
from nearfar.documents.office.docx_styles import MAX_STYLE_DEPTH
from nearfar.documents.office.numbering import Level, ListCounter
from nearfar.documents.office.word_tables import CellShape

Properties = dict[int, bytes]

SYMBOL, DATA_POSITION, IS_DATA = 0x6A09, 0x6A03, 0x0806
IS_IN_TABLE, ENDS_ROW, ENDS_INNER_CELL, ENDS_INNER_ROW = 0x2416, 0x2417, 0x244B, 0x244C

_STYLE, _CHARACTER_STYLE, _FONT, _SHIFT, _INSERTED, _DELETED = 0x4600, 0x4A30, 0x4A4F, 0x2A48, 0x0801, 0x0800
_OUTLINE_LEVEL, _LIST, _LIST_DEPTH, _CELLS, _IN_DATA = 0x2640, 0x460B, 0x260A, 0xD608, (0x6646, 0x646B)
_SWITCHES = {0x0835: "is_bold", 0x0836: "is_italic", 0x0837: "is_struck", 0x2A53: "is_struck", 0x083C: "is_hidden"}
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_NUMERALS = {
    1: "upperRoman",
    2: "lowerRoman",
    3: "upperLetter",
    4: "lowerLetter",
    22: "decimalZero",
    23: "bullet",
    255: "none",
}
_PAGE_BYTES = 512


def number(data: bytes, at: int = 0, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size], "little")


def counted_text(data: bytes, at: int) -> tuple[str, int]:
    """Return the text that its length precedes (an Xst), and the position after it."""
    end = at + 2 + 2 * number(data, at, 2)
    return data[at + 2 : end].decode("utf-16-le", "replace"), end


def indexed(data: bytes, item_bytes: int) -> list[tuple[int, int, bytes]]:
    """Return the start, the end and the data of each item in a table of positions (a Plc)."""
    count = max(0, (len(data) - 4) // (4 + item_bytes))
    items = data[4 * count + 4 :]
    return [
        (number(data, 4 * at), number(data, 4 * at + 4), items[at * item_bytes : (at + 1) * item_bytes])
        for at in range(count)
    ]


def properties(data: bytes) -> Properties:
    found, at = Properties(), 0
    while at + 2 < len(data):
        code, at = number(data, at, 2), at + 2
        size = _OPERAND_BYTES[code >> 13]
        if not size:
            size, at = (number(data, at, 2) - 1, at + 2) if code == _CELLS else (data[at], at + 1)
        found[code], at = data[at : at + size], at + max(size, 0)
    return found


def cell_shapes(row: Properties) -> Iterator[CellShape]:
    data = row.get(_CELLS) or b"\0"
    for at in range(data[0]):
        flags = number(data, 3 + 2 * data[0] + 20 * at, 2)
        merged = Merged.ABOVE if flags >> 5 & 3 == 1 else Merged.LEFT if flags & 3 == 2 else None
        yield CellShape(int.from_bytes(data[3 + 2 * at : 5 + 2 * at], "little", signed=True), merged)


class Formatting:
    def __init__(self, main: bytes, data: bytes, table: Callable[[int, bool], bytes]) -> None:
        """`table` gives a structure by its number in the file's index, or with True all from its start on."""
        self._data = data
        self._runs = sorted(_formatted(main, table(12, False), is_paragraph=False))
        self._paragraphs = sorted(_formatted(main, table(13, False), is_paragraph=True))
        self._styles, self._fonts = dict(_styles(table(1, False))), dict(enumerate(_fonts(table(15, False))))
        self._lists = dict(enumerate(_lists(table(73, True), table(74, False)), 1))
        self._counters: dict[int, ListCounter] = defaultdict(ListCounter)
        self._parse = cache(properties)

    def run_at(self, position: int) -> tuple[Properties, int]:
        """Return the properties of the character at a position in the file, and the position at which they end."""
        return self._at(self._runs, position)

    def paragraph_at(self, position: int) -> Properties:
        """Return the properties of the paragraph whose last character is at this position."""
        own, _ = self._at(self._paragraphs, position)
        for start in (number(own[code]) for code in _IN_DATA if code in own):
            own = own | self._parse(self._data[start + 2 : start + 2 + number(self._data, start, 2)])
        return own

    def font(self, font: int) -> str:
        return self._fonts.get(font, "")

    def look(self, own: Properties, paragraph: Properties) -> Look:
        look = Look()
        for *_, layer in reversed(self._chain(number(paragraph.get(_STYLE, b"")))):
            look = self._applied(look, layer)
        look = look._replace(is_bold=False, is_italic=False)
        for *_, layer in reversed(self._chain(number(own[_CHARACTER_STYLE])) if _CHARACTER_STYLE in own else []):
            look = self._applied(look, layer)
        change = (
            "deleted"
            if number(own.get(_DELETED, b"")) & 1
            else "inserted"
            if number(own.get(_INSERTED, b"")) & 1
            else ""
        )
        return self._applied(look, own)._replace(change=change)  # type: ignore[arg-type]

    def paragraph(self, own: Properties) -> Paragraph:
        """Return an empty paragraph with its level and its number."""
        chain = self._chain(number(own.get(_STYLE, b"")))
        for _, layer, _ in chain:
            own = layer | own
        paragraph = Paragraph(
            level=(number(own.get(_OUTLINE_LEVEL, b"\x09")) + 1) % 10, depth=number(own.get(_LIST_DEPTH, b"")) % 9
        )
        if listed := self._lists.get(number(own.get(_LIST, b""))):
            name, levels, restarts = listed
            if paragraph.depth in restarts:
                self._counters[name].restart(paragraph.depth, restarts.pop(paragraph.depth))
            paragraph.marker = self._counters[name].next_marker(levels, paragraph.depth)
        return paragraph.with_style_name(chain[0][0] if chain else "")

    def _at(self, spans: list[tuple[int, int, bytes]], position: int) -> tuple[Properties, int]:
        at = bisect_right(spans, position, key=lambda each: each[0])
        if at and position < spans[at - 1][1]:
            return self._parse(spans[at - 1][2]), spans[at - 1][1]
        return {}, spans[at][0] if at < len(spans) else 2**32

    def _chain(self, style: int) -> list[tuple[str, Properties, Properties]]:
        """Return the name, paragraph properties and run properties of a style and of those that it is based on."""
        chain: list[tuple[str, Properties, Properties]] = []
        while style in self._styles and len(chain) < MAX_STYLE_DEPTH:
            style, own = self._styles[style]
            chain.append(own)
        return chain

    def _applied(self, look: Look, own: Properties) -> Look:
        for code, operand in own.items():
            if (name := _SWITCHES.get(code)) and (state := number(operand)) != 0x80 and (state or code != 0x2A53):
                look = look._replace(**{name: not getattr(look, name) if state == 0x81 else bool(state)})  # type: ignore[arg-type]
            elif code == _SHIFT:
                look = look._replace(shift={1: 1, 2: -1}.get(number(operand), 0))
            elif code == _FONT:
                look = look._replace(font=self.font(number(operand)))
        return look


def _formatted(main: bytes, index: bytes, *, is_paragraph: bool) -> Iterator[tuple[int, int, bytes]]:
    """Yield the start, end and properties of each run or paragraph, from their pages (FKPs)."""
    for start in {_PAGE_BYTES * (number(item) & 0x3FFFFF) for *_, item in indexed(index, 4)}:
        page = main[start : start + _PAGE_BYTES].ljust(_PAGE_BYTES, b"\0")
        size = 13 if is_paragraph else 1
        for first, last, item in indexed(page[: 4 + page[-1] * (4 + size)], size):
            at, length = 2 * item[0] + 1, page[2 * item[0]] if item[0] else 0
            if is_paragraph and item[0]:
                at, length = (at, 2 * length - 1) if length else (at + 1, 2 * page[at])
            # A paragraph's properties start with its style, without that property's code.
            yield first, last, struct.pack("<H", _STYLE) * is_paragraph + page[at : at + length]


def _styles(sheet: bytes) -> Iterator[tuple[int, tuple[int, tuple[str, Properties, Properties]]]]:
    at = 2 + number(sheet, 0, 2)
    for style in range(number(sheet, 2, 2)):
        data, at = sheet[at + 2 : (end := at + 2 + number(sheet, at, 2))], end
        if data:
            built_in, is_paragraph = number(data, 0, 2) & 0xFFF, data[2] & 15 == 1
            name, start = counted_text(data, number(sheet, 4, 2))
            first = data[start + 4 : start + 4 + number(data, start + 2, 2)]
            start += 4 + len(first) + len(first) % 2
            second = data[start + 2 : start + 2 + number(data, start, 2)]
            own = (properties(first[2:]), properties(second)) if is_paragraph else ({}, properties(first))
            yield style, (number(data, 2, 2) >> 4, (f"heading {built_in}" if 0 < built_in < 10 else name, *own))


def _fonts(data: bytes) -> Iterator[str]:
    at = 4
    while at < len(data):
        yield data[at + 40 : at + 1 + data[at]].decode("utf-16-le", "replace").partition("\0")[0]
        at += 1 + data[at]


def _lists(designs: bytes, uses: bytes) -> Iterator[tuple[int, dict[int, Level], dict[int, int]]]:
    """Yield each use of a list (an LFO): the list's id, its levels, and the numbers at which this use restarts it."""
    levels: dict[int, dict[int, Level]] = defaultdict(dict)
    at = 2 + 28 * number(designs, 0, 2)
    for start in range(2, min(at, len(designs) - 27), 28):
        for depth in range(1 if designs[start + 26] & 1 else 9):
            levels[number(designs, start)][depth], at = _level(designs, at)
    at = 4 + 16 * number(uses)
    for start in range(4, min(at, len(uses) - 15), 16):
        own, restarts, at = dict(levels[number(uses, start)]), dict[int, int](), at + 4
        for _ in range(uses[start + 12]):
            first, flags, at = number(uses, at), number(uses, at + 4), at + 8
            if flags & 32:
                own[flags & 15], at = _level(uses, at)
            if flags & 16:
                restarts[flags & 15] = own[flags & 15].start if flags & 32 else first
        yield number(uses, start), own, restarts


def _level(data: bytes, at: int) -> tuple[Level, int]:
    """Return a level of a list (an LVL), and the position after it."""
    head = data[at : at + 28].ljust(28, b"\0")
    text, end = counted_text(data, at + 28 + head[24] + head[25])
    template = text.translate({depth: f"%{depth + 1}" for depth in range(9)})
    return Level(
        _NUMERALS.get(head[4], "decimal"), template, number(head), bool(head[5] & 4), head[26] if head[5] & 8 else 9
    ), end
