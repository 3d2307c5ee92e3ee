"""Reading a Word 97-2003 file (`.doc`). Its body, notes, headers, comments and text boxes are ranges of one text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from nearfar.documents.office import doc_properties as codes
from nearfar.documents.office.content import (
    Aside,
    Content,
    Footnotes,
    Look,
    Paragraph,
    Run,
    check_box,
    comment,
    placeholder,
)
from nearfar.documents.office.doc_properties import Formatting, Properties, cell_shapes, counted_text, indexed, number
from nearfar.documents.office.fields import FieldStack
from nearfar.documents.office.package import NEEDS_PASSWORD
from nearfar.documents.office.word_tables import FlatStory
from nearfar.errors import ToolError

_PARAGRAPH = re.compile("[^\r\x07\x0c]*+.?")
_PIECE = re.compile("[^\0-\x1f]++|.", re.DOTALL)
_CHARACTERS = {"\t": "\t", "\x0b": "\n", "\x0e": "\n", "\x1e": "-"}
_FIRST_VERSION = 0xC0
# The ranges of the text in their order, and the numbers of the tables of their marks and their parts.
_FOOTNOTES, _MARGINS, _COMMENTS, _ENDNOTES, _TEXT_BOXES, _MARGIN_BOXES = 1, 2, 4, 5, 6, 7
_MARKS = {_FOOTNOTES: (2, 3, 2), _COMMENTS: (4, 5, 30), _ENDNOTES: (46, 47, 2)}
_MARGIN_PARTS, _PIECES, _AUTHORS, _SHAPES, _BOX_PARTS = 11, 33, 36, 40, 56


def read_doc(stream: Callable[[str], bytes]) -> Content:
    return _BinaryWordFile(stream).read()


class _BinaryWordFile:
    def __init__(self, stream: Callable[[str], bytes]) -> None:
        self._main = main = stream("WordDocument")
        if main[11] & 1:
            raise ToolError(NEEDS_PASSWORD)
        if number(main, 2, 2) < _FIRST_VERSION:
            raise ToolError("it was saved by Word 95 or older, which is not read. Look for a newer copy.")
        self._tables, self._data = stream("1Table" if main[11] & 2 else "0Table"), stream("Data")
        self._formatting, self._footnotes = Formatting(main, self._data, self._table), Footnotes()
        self._starts = [0, *accumulate(number(main, 0x4C + 4 * each) for each in range(8))]
        self._pieces = list(self._read_pieces())
        self._text = "".join(text for *_, text in self._pieces)
        self._notes: dict[int, tuple[int, int, int, bytes]] = {}
        """By the position of its mark, each note's range, its start and end in the text, and its data."""
        for story, (marks, parts, size) in _MARKS.items():
            for (mark, _, data), (start, end, _) in zip(
                indexed(self._table(marks), size), indexed(self._table(parts), 0), strict=False
            ):
                self._notes[mark] = story, self._starts[story] + start, self._starts[story] + end, data
        boxes = {number(data, 14): (start, end) for start, end, data in indexed(self._table(_BOX_PARTS), 22)}
        self._boxes = {
            mark: boxes.pop(number(data))
            for mark, _, data in indexed(self._table(_SHAPES), 26)
            if number(data) in boxes
        }
        self._loose_boxes = list(boxes.values())

    def read(self) -> Content:
        margins: dict[str, Content] = {"header": [], "footer": []}
        # Six parts for the lines above notes come first. Then each section has six, of which 0, 1 and 4 are headers.
        for at, (start, end, _) in enumerate(indexed(self._table(_MARGIN_PARTS), 0)[6:]):
            kind = "header" if at % 6 in (0, 1, 4) else "footer"
            margins[kind].append(Aside(kind, self._part(_MARGINS, start, end), is_repeated=True))
        margins["header"].append(Aside("header", self._part(_MARGIN_BOXES, 0, 2**32), is_repeated=True))
        body = self._part(0, 0, 2**32)
        body += (
            block for each in (*self._boxes.values(), *self._loose_boxes) for block in self._part(_TEXT_BOXES, *each)
        )
        return [*margins["header"], *body, *self._footnotes.content, *margins["footer"]]

    def _table(self, position: int, with_rest: bool = False) -> bytes:
        start, size = (number(self._main, 0x9A + 8 * position + each) for each in (0, 4))
        return self._tables[start : None if with_rest and size else start + size]

    def _read_pieces(self) -> Iterator[tuple[int, int, int, str]]:
        """Yield each piece of the text: its start, its position in the file, its bytes a character, and itself."""
        data, at, room = self._table(_PIECES), 0, len(self._main)
        while data[at] == 1:
            at += 3 + number(data, at + 1, 2)
        for start, end, item in indexed(data[at + 5 :], 8):
            position, is_narrow = number(item, 2) & 0x3FFFFFFF, item[5] & 0x40
            position, size = (position // 2, 1) if is_narrow else (position, 2)
            source = self._main[position : position + size * (end - start)]
            if (room := room - (end - start)) < 0 or len(source) != size * (end - start):
                raise ValueError
            # Positions count 16 bits each, so the halves of a larger character stay apart until it is shown.
            text = source.decode("cp1252", "replace") if is_narrow else "".join(map(chr, memoryview(source).cast("H")))
            yield start, position, size, text

    def _part(self, story: int, start: int, end: int) -> Content:
        return self._read(self._starts[story] + start, min(self._starts[story] + end, self._starts[story + 1]))

    def _read(self, start: int, end: int) -> Content:
        flat, fields, inner_row = FlatStory(), FieldStack(), list[Run]()
        for found in filter(lambda each: each[0], _PARAGRAPH.finditer(self._text, start, end)):
            own = self._formatting.paragraph_at(self._place(found.end() - 1)[0])
            is_in_table, ends_row, ends_inner_cell, ends_inner_row = (
                bool(number(own.get(each, b"")))
                for each in (codes.IS_IN_TABLE, codes.ENDS_ROW, codes.ENDS_INNER_CELL, codes.ENDS_INNER_ROW)
            )
            if ends_row:
                flat.end_row(list(cell_shapes(own)))
                continue
            paragraph, after = self._formatting.paragraph(own), Content()
            for position, text, run in self._runs(*found.span()):
                paragraph.runs += self._shown(position, text, run, self._formatting.look(run, own), fields, after)
            if ends_inner_row:
                paragraph, inner_row = Paragraph(inner_row[1:]), []
            elif ends_inner_cell:
                inner_row += (Run(" · "), *paragraph.runs)
                paragraph = Paragraph()
            flat.add([paragraph, *after], is_in_table=is_in_table)
            if is_in_table and found[0].endswith("\x07"):
                flat.end_cell()
        return flat.finish()

    def _place(self, position: int) -> tuple[int, int, int]:
        """Return a character's position in the file, its size, and the end of its piece in the text."""
        start, first, size, text = self._pieces[bisect_right(self._pieces, position, key=lambda each: each[0]) - 1]
        return first + size * (position - start), size, start + len(text)

    def _runs(self, start: int, end: int) -> Iterator[tuple[int, str, Properties]]:
        """Yield the runs of a paragraph with their positions. Each control character is a run of its own."""
        while start < end:
            position, size, piece_end = self._place(start)
            own, last = self._formatting.run_at(position)
            stop = max(start + 1, min(end, piece_end, start + (last - position) // size))
            yield from ((each.start(), each[0], own) for each in _PIECE.finditer(self._text, start, stop))
            start = stop

    def _shown(
        self, position: int, text: str, own: Properties, look: Look, fields: FieldStack, after: Content
    ) -> list[Run]:
        if note := self._notes.pop(position, None):
            story, start, end, data = note
            if story != _COMMENTS:
                return [self._footnotes.add(self._read(start, end), look)]
            after.append(comment(self._author(number(data, 20, 2)), self._read(start, end)))
        elif symbol := own.get(codes.SYMBOL) if text[0] >= " " else None:
            font = self._formatting.font(number(symbol, 0, 2))
            return fields.shown(chr(number(symbol, 2, 2)) * len(text), look._replace(font=font))
        elif text in ("\x13", "\x14"):
            fields.begin() if text == "\x13" else fields.separate()
        elif text == "\x15":
            return fields.end(look)
        elif text == "\x01" and number(own.get(codes.IS_DATA, b"")):
            return _form_field(self._data[number(own.get(codes.DATA_POSITION, b"")) + 68 :][:50_000], look)
        elif box := self._boxes.pop(position, None):
            after += self._part(_TEXT_BOXES, *box)
        elif text in ("\x01", "\x08"):
            return fields.shown(*placeholder("image" if text == "\x01" else "drawing", look=look)[:2])
        elif text[0] >= " " or text in _CHARACTERS:
            return fields.shown(
                _CHARACTERS.get(text) or text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), look
            )
        return []

    def _author(self, position: int) -> str:
        name, at, names = "", 0, self._table(_AUTHORS)
        for _ in range(position + 1):
            name, at = counted_text(names, at)
        return name


def _form_field(data: bytes, look: Look) -> list[Run]:
    """Return the state of a check box or of a list of choices (an FFData)."""
    kind, chosen, at = number(data, 4, 2) & 3, number(data, 4, 2) >> 2 & 31, counted_text(data, 10)[1] + 2
    if number(data) != 0xFFFFFFFF or kind not in (1, 2):
        return []
    chosen, at = number(data, at, 2) if chosen == 25 else chosen, at + 2
    if kind == 1:
        return [check_box(bool(chosen), look)]
    for _ in range(5):  # Its format, its help and its macros.
        at = counted_text(data, at)[1] + 2
    text, at = "", at + 6
    for _ in range(min(chosen, 25) + 1):
        text, at = counted_text(data, at)
    return [Run(text, look)]
