"""Reading a page with PDFium: its words with their positions, in lines, and its ruled lines."""

import ctypes
import math
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import compress

import pypdfium2 as pdfium
from pypdfium2 import raw

from nearfar.documents.pdf.annotations import Remark
from nearfar.documents.pdf.markup import Overprints, WordFinder
from nearfar.documents.pdf.page import BROKEN, Line, PageContent, Rectangle, Word

MAX_PATHS = 5_000
"""The most paths in which to look for ruled lines. A page with more is a drawing or a map."""

_WORD = re.compile(r"[^\s\0\ufffe]+\ufffe?")
_DIGIT = re.compile(r"\d")
_INNER_NUMBER_END = re.compile(r"\d(?=[^\d.,]|[.,](?!\d))")
_FOUR_FLOATS = struct.Struct("4f")
_EXPONENT = re.compile(r"[-−–+]?\d[\d.,]*|[^\W\d]")  # "6", "-3" or "n", but not the "st" of 1st
_MONOSPACE = re.compile(rb"mono(?!type)|courier|consol|menlo|typewriter|cmtt|sftt|nimbusmon", re.IGNORECASE)
_ENDS_IN_DIGITS = re.compile(r"\w[.,)]?(\d{1,3})[.,;:)]?\Z")  # "106", "people.2" or "m2,"
_MAX_BULLET_SIZE = 6.5
_MAX_SEGMENTS = 400
_MAX_RULE_WIDTH = 3


Annotations = list[tuple[raw.FS_RECTF, str]]
"""Rectangles on the page, each with its text."""


def read_content(
    page: pdfium.PdfPage, links: Annotations, check_boxes: Annotations, remarks: list[Remark]
) -> PageContent:
    with closing(page.get_textpage()) as layer:
        reader = _PageReader(layer.raw)
        lines = reader.lines()
        margin_lines = reader.take_margin_lines(lines)
        rules, dots = reader.shapes(page.raw)
        written: dict[Word | None, list[str]] = defaultdict(list)
        if rules or remarks:
            finder = WordFinder(lines, reader.centres)
            for remark in remarks:
                boxes = [reader.upright(*each) for each in remark.marked]
                about = [word for box in boxes for word in finder.under(box)]
                for box in boxes if remark.kind == "struck" else ():
                    finder.strike(box)
                if text := remark.written([word.text for word in about]):
                    written[about[-1] if about else finder.nearest(reader.upright(*remark.box))].append(text)
            rules = finder.without_strikes(rules)
            finder.mark_struck()
    for rect, address in links[: MAX_PATHS // 10]:
        _add_address(lines, reader.upright(rect.left, rect.bottom, rect.right, rect.top), address)
    for rect, mark in check_boxes[: MAX_PATHS // 10]:
        _add_check_box(lines, reader.upright(rect.left, rect.bottom, rect.right, rect.top), mark)
    for dot in dots if len(dots) <= len(lines) else ():
        _add_bullet(lines, dot)
    return PageContent(lines, rules, reader.upright(*page.get_bbox()), margin_lines, written)


def web_links(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Annotations:
    links, position, link = [], ctypes.c_int(0), raw.FPDF_LINK()
    address = ctypes.create_string_buffer(2000)
    while raw.FPDFLink_Enumerate(page.raw, position, ctypes.byref(link)):
        action, rect = raw.FPDFLink_GetAction(link), raw.FS_RECTF()
        size = raw.FPDFAction_GetURIPath(pdf.raw, action, address, len(address)) if action else 0
        if 1 < size <= len(address) and raw.FPDFLink_GetAnnotRect(link, rect):
            links.append((rect, "".join(address.value.decode(errors="replace").split())))
    # A link over several lines is one for each. The last has the address after it.
    return [
        each
        for each, following in zip(links, [*links[1:], None], strict=False)
        if not following or following[1] != each[1]
    ]


def _add_address(lines: list[Line], rect: Rectangle, address: str) -> None:
    for line in reversed(lines):
        if rect.top <= line[0].middle <= rect.bottom:
            inside = [word for word in line if word.left < rect.right - 1 and word.right > rect.left + 1]
            if inside:
                label = "".join(word.text for word in inside).strip(".,;()<>[]")
                if not (re.search(r"[./@]\w", label) and label in address):  # The label is the address already.
                    inside[-1].text += f" <{address}>"
                return


def _add_check_box(lines: list[Line], box: Rectangle, mark: str) -> None:
    """Add a check box's `mark`, and remove its tick, which is a letter of a symbol font if it is text at all."""
    for line in lines:
        line[:] = [
            word
            for word in line
            if len(word.text) > 1
            or not (box.left < (word.left + word.right) / 2 < box.right and box.top < word.middle < box.bottom)
        ]
    beside = [word for line in lines for word in line if box.top < word.middle < box.bottom]
    label = min(beside, key=lambda word: abs(word.left - box.left), default=box)
    lines[:] = [*filter(None, lines), [Word(mark, box.left, label.top, box.right, label.bottom)]]


def _add_bullet(lines: list[Line], dot: Rectangle) -> None:
    """Add a bullet to the line that starts beside `dot`, since browsers draw a list's bullets as shapes."""
    for line in lines:
        first = line[0]
        if first.top < dot.top and dot.bottom < first.bottom and 1 < first.left - dot.right < first.height:
            if first.text != "•":
                line.insert(0, Word("•", dot.left, first.top, dot.right, first.bottom, font_size=first.font_size))
            return


class _PageReader:
    def __init__(self, layer: raw.FPDF_TEXTPAGE) -> None:
        self._layer, self._box = layer, raw.FS_RECTF()
        self._box_pointer = ctypes.pointer(self._box)
        self._sides = [ctypes.c_double() for _ in range(4)]
        self._count = count = max(0, raw.FPDFText_CountChars(layer))
        angles = (raw.FPDFText_GetCharAngle(layer, index) for index in range(0, count, count // 15 + 1))
        turns = Counter(round(2 * angle / math.pi) % 4 for angle in angles)
        self._quarter_turns = max(turns, key=turns.__getitem__, default=0)

    def upright(self, left: float, bottom: float, right: float, top: float) -> Rectangle:
        """Convert PDF's own coordinates to a `Rectangle`."""
        if bottom > top:
            bottom, top = top, bottom
        match self._quarter_turns:
            case 0:
                return Rectangle(left, -top, right, -bottom)
            case 1:
                return Rectangle(-top, -right, -bottom, -left)
            case 2:
                return Rectangle(-right, bottom, -left, top)
        return Rectangle(bottom, left, top, right)

    def lines(self) -> list[Line]:
        text, end, overprints = self._text(), 0, Overprints()
        lines: list[Line] = []
        ends: list[list[int]] = []  # For each line, the indexes of its first and last characters.
        for found in _WORD.finditer(text):
            (start, stop), last = found.span(), lines[-1][-1] if lines else None
            word = self._word(found[0], start)
            if overprints.is_repeat(word):
                continue
            word.characters = range(start, stop)
            is_break = not last or "\n" in text[end:start] or last.text[-1] == BROKEN
            # PDFium sometimes sees no line's end after a running head.
            is_break |= bool(last and word.top > last.bottom and word.right < last.left)
            end = stop
            touches = last and 6 * abs(word.left - last.right) < last.bottom - last.top and _continues(word, last)
            is_exponent = touches and (word.text[0].isdigit() or _EXPONENT.fullmatch(word.text))
            if last and touches and is_exponent and self._is_raised(start, ends[-1][1]):
                last.text, last.right = f"{last.text}^{word.text.removeprefix('^')}", word.right
            elif last and touches and word.text[0].isdigit() and self._is_lowered(start, ends[-1][1]):
                last.text, last.right = f"{last.text}{'_' * last.text[-1].isdigit()}{word.text}", word.right
            elif last and touches and is_break and _goes_on_with(word, last):
                last.text, last.right = last.text + word.text, word.right
            elif last and (not is_break or _continues(word, last)):
                lines[-1].append(word)
                ends[-1][1] = end - 1
            else:
                lines.append([word])
                ends.append([start, end - 1])
        for line, (first, final) in zip(lines, ends, strict=True):
            line[-1].font_size, line[0].font_size = self._font_size(final), self._font_size(first)
            line[0].is_monospaced = self._is_monospaced(first)
            line[-1].is_monospaced = line[0].is_monospaced and self._is_monospaced(final)
        return lines

    def take_margin_lines(self, lines: list[Line]) -> list[Line]:
        """Remove and return the lines that are turned, and stand to one side of all the others."""
        angles = (raw.FPDFText_GetCharAngle(self._layer, line[0].characters[0]) for line in lines)
        is_turned = [round(2 * angle / math.pi) % 2 != self._quarter_turns % 2 for angle in angles]
        if not any(is_turned) or all(is_turned):
            return []
        level = [word for line, own in zip(lines, is_turned, strict=True) if not own for word in line]
        left, right = min(word.left for word in level), max(word.right for word in level)
        aside = [all(word.right <= left or word.left >= right for word in line) for line in lines]
        taken, lines[:] = (
            list(compress(lines, aside)),
            [line for line, own in zip(lines, aside, strict=True) if not own],
        )
        return taken

    def centres(self, word: Word) -> list[float]:
        """Return the horizontal centre of each of a word's characters, or nothing if marks were put among them."""
        boxes = map(self._char_box, word.characters) if len(word.characters) == len(word.text) else ()
        return [(left + right) / 2 for left, _, right, _ in boxes]

    def _text(self) -> str:
        """Return the page's text with one character for each index of PDFium's, so surrogates stay apart."""
        units = (ctypes.c_ushort * (2 * self._count + 1))()
        if self._count and raw.FPDFText_GetText(self._layer, 0, self._count, units) == self._count + 1:
            return "".join(map(chr, units[: self._count])).replace("\x02", BROKEN)
        codes = (raw.FPDFText_GetUnicode(self._layer, index) for index in range(self._count))
        return "".join(chr(min(code, 0x10FFFF)) for code in codes).replace("\x02", BROKEN)

    def _char_box(self, index: int) -> tuple[float, float, float, float]:
        """Return a character's box as a plain tuple. Making a `Rectangle` would take a twentieth of the time."""
        raw.FPDFText_GetLooseCharBox(self._layer, index, self._box_pointer)
        left, top, right, bottom = _FOUR_FLOATS.unpack(self._box)
        if self._quarter_turns or bottom > top:
            return self.upright(left, bottom, right, top)
        return left, -top, right, -bottom

    def _word(self, text: str, start: int) -> Word:
        left, top, right, bottom = first = self._char_box(start)
        last_left, _, last_right, last_bottom = self._char_box(start + len(text) - 1) if len(text) > 1 else first
        word = Word(
            text, left if left < last_left else last_left, top, right if right > last_right else last_right, bottom
        )
        is_uneven = abs(bottom - last_bottom) > 1
        if not is_uneven and text.isalpha():
            return word
        # The last digit of each number inside the word stands for all of that number.
        inner = (start + found.start() for found in _INNER_NUMBER_END.finditer(text))
        if is_uneven or any(abs(self._baseline(index) - self._baseline(start)) > 1 for index in inner):
            baselines = {index: self._baseline(index) for index in range(start, start + len(text))}
            if max(baselines.values()) - min(baselines.values()) > 1:
                base = max(baselines, key=self._font_size)
                _, word.top, _, word.bottom = self._char_box(base)
                marks = (
                    "^" if self._is_raised(index, base) else "_" if self._is_lowered(index, base) else " "
                    for index in baselines
                )
                word.text = _with_marks(text, "".join(marks))
                return word
        digits = _ENDS_IN_DIGITS.search(text)
        if digits and (raised := self._high_digits(start + digits.start(1) - 1, start + digits.end(1))):
            word.text = _with_marks(text, " " * (digits.end(1) - raised) + "^" * raised)
        return word

    def _high_digits(self, start: int, end: int) -> int:
        """Count the characters at the end of this range that their font itself draws small and high."""
        baseline, count = self._baseline(end - 1), 0
        while count < end - start:
            _, top, _, bottom = self._ink(end - 1 - count)
            if not 0 < (bottom - top) / 3 < baseline - bottom:
                break
            count += 1
        return count if count < end - start else 0

    def _ink(self, index: int) -> Rectangle:
        left, right, bottom, top = self._sides
        raw.FPDFText_GetCharBox(self._layer, index, left, right, bottom, top)
        return self.upright(left.value, bottom.value, right.value, top.value)

    def _baseline(self, index: int) -> float:
        x, y, _, _ = self._sides
        raw.FPDFText_GetCharOrigin(self._layer, index, x, y)
        return self.upright(x.value, y.value, x.value, y.value).bottom if self._quarter_turns else -y.value

    def _font_size(self, index: int) -> float:
        """Return a character's font size as it is drawn. Many files set a size of 1, and then scale it."""
        raw.FPDFText_GetMatrix(self._layer, index, matrix := raw.FS_MATRIX())
        return abs(float(raw.FPDFText_GetFontSize(self._layer, index))) * math.hypot(matrix.c, matrix.d)

    def _is_raised(self, index: int, base: int) -> bool:
        size = self._font_size(base)
        return (
            self._font_size(index) < 0.95 * size
            and 0.15 * size < self._baseline(base) - self._baseline(index) < 0.8 * size
        )

    def _is_lowered(self, index: int, base: int) -> bool:
        size = self._font_size(base)
        return (
            self._font_size(index) < 0.95 * size
            and 0.08 * size < self._baseline(index) - self._baseline(base) < 0.6 * size
        )

    def _is_monospaced(self, index: int) -> bool:
        name = ctypes.create_string_buffer(200)
        raw.FPDFText_GetFontInfo(self._layer, index, name, len(name), None)
        return _MONOSPACE.search(name.value) is not None

    def shapes(self, page: raw.FPDF_PAGE) -> tuple[list[Rectangle], list[Rectangle]]:
        """Return the horizontal and vertical lines, with the edges of boxes, and the shapes as small as a bullet."""
        rules: list[Rectangle] = []
        dots: list[Rectangle] = []
        count = raw.FPDFPage_CountObjects(page)
        objects = (raw.FPDFPage_GetObject(page, index) for index in range(min(count, 4 * MAX_PATHS)))
        paths = [each for each in objects if raw.FPDFPageObj_GetType(each) == raw.FPDF_PAGEOBJ_PATH]
        sides = [ctypes.c_float() for _ in range(4)]
        fill, is_stroked = ctypes.c_int(), ctypes.c_int()
        for path in paths if len(paths) <= MAX_PATHS else ():
            raw.FPDFPageObj_GetBounds(path, *sides)
            bounds = self.upright(*(side.value for side in sides))
            width, height = bounds.right - bounds.left, bounds.bottom - bounds.top
            if 2 < width < _MAX_BULLET_SIZE and abs(width - height) < 0.3:
                dots.append(bounds)
            if _is_thin(bounds):
                rules.append(bounds)
            elif raw.FPDFPath_GetDrawMode(path, fill, is_stroked):
                rules += self._rules_in(path, bool(is_stroked.value))
        return rules, dots

    def _rules_in(self, path: raw.FPDF_PAGEOBJECT, is_stroked: bool) -> Iterator[Rectangle]:
        if (count := raw.FPDFPath_CountSegments(path)) > _MAX_SEGMENTS or (count <= 5 and not is_stroked):
            return
        x, y, m = ctypes.c_float(), ctypes.c_float(), raw.FS_MATRIX()
        raw.FPDFPageObj_GetMatrix(path, m)
        figures: list[list[tuple[float, float]]] = []
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            if (kind := raw.FPDFPathSegment_GetType(segment)) == raw.FPDF_SEGMENT_BEZIERTO:
                return
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            if kind == raw.FPDF_SEGMENT_MOVETO or not figures:
                figures.append([])
            figures[-1].append((m.a * x.value + m.c * y.value + m.e, m.b * x.value + m.d * y.value + m.f))
        for points in figures:
            for piece in zip(points, [*points[1:], points[0]], strict=True) if is_stroked else [points]:
                xs, ys = zip(*piece, strict=True)
                if _is_thin(rule := self.upright(min(xs), min(ys), max(xs), max(ys))):
                    yield rule


def _is_thin(box: Rectangle) -> bool:
    return min(box.right - box.left, box.bottom - box.top) <= _MAX_RULE_WIDTH


def _continues(word: Word, last: Word) -> bool:
    """Check whether `word` follows `last` on its line. PDFium ends a line after a raised or lowered character."""
    return -1 < word.left - last.right < last.height and abs(word.middle - last.middle) < last.height / 2


def _goes_on_with(word: Word, last: Word) -> bool:
    """Whether it is punctuation after a raised or lowered character, or the rest of a formula such as H₂O."""
    is_formula = word.text[0].isupper() and last.text[-1].isdigit() and last.text[-2:-1].isalpha()
    return word.text[0] in ",.;:)" or (is_formula and word.left - last.right < last.height / 20)


def _with_marks(text: str, marks: str) -> str:
    """Insert `^` and `_` where `marks` shows raised and lowered characters, so that 10⁶ does not read as 106."""
    for run in reversed(list(re.finditer(r"\^+|_+", marks))):
        start, end = run.span()
        if run[0][0] == "_":
            if start and text[start - 1 : start + 1].isdigit():
                text = f"{text[:start]}_{text[start:]}"
            continue
        if start and (
            _EXPONENT.fullmatch(text, start, end) or (text[start - 1].isdigit() and _DIGIT.search(text, start, end))
        ):
            raised = f"({text[start:end]})" if text[end : end + 1].isalnum() else text[start:end]
            text = f"{text[:start]}^{raised}{text[end:]}"
        elif not start and text[end - 1].isdigit() and text[end : end + 1].isalnum():  # A footnote's own number.
            text = f"^{text[:end]} {text[end:]}"
    return text
