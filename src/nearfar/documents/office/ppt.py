"""Reading a PowerPoint 97-2003 file (`.ppt`), which is a tree of records. [MS-PPT] describes them."""

import struct
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from nearfar.documents.office.content import (
    NORMAL,
    Aside,
    Content,
    Grid,
    Look,
    Merged,
    Paragraph,
    Run,
    Slide,
    comment,
    placeholder,
    plain,
)
from nearfar.documents.office.doc_properties import number
from nearfar.documents.office.package import NEEDS_PASSWORD
from nearfar.errors import ToolError

_SLIDE_FACTS, _SLIDE_ENTRY, _SHOW, _DRAWING, _OBJECT, _OUTLINE_TEXT, _TEXT_START = (
    1007,
    1011,
    1017,
    1036,
    3009,
    3998,
    3999,
)
_WIDE_TEXT, _TEXT_STYLE, _NARROW_TEXT, _FONT, _STRING, _LINK_ID, _LINK, _MARGINS = (
    4000,
    4001,
    4008,
    4023,
    4026,
    4051,
    4055,
    4057,
)
_LINK_RANGE, _SLIDE_LIST, _ACTION, _TAG_DATA, _COMMENT = 4063, 4080, 4083, 5003, 12000
_GROUP, _SHAPE, _OPTIONS, _TEXT_BOX, _ANCHOR, _MORE_OPTIONS = 0xF003, 0xF004, 0xF00B, 0xF00D, 0xF00F, 0xF122
_FIELDS = (4056, 4087, 4088, 4089, 4090, 4117)
"""The records that say that a `*` stands for a slide's number, its date or its footer."""
_PICTURE_OPTION, _TABLE_OPTION, _ENCRYPTED = 0x104, 0x39F, 0xF3D1C4DF
_TITLES, _BODIES = (0, 6), (1, 7, 8)
# The size of each optional field of a paragraph's and a run's format, in their order, by the bits that announce it.
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2, 0x100: 2}
_PARAGRAPH_FIELDS |= {0x400: 2, 0x8000: 2, 0x100000: 0, 0x10000: 2, 0xE0000: 2, 0x200000: 2}
_RUN_FIELDS = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2, 0x40000: 4, 0x80000: 2}


class _PptRecord(NamedTuple):
    kind: int
    instance: int
    data: memoryview
    is_container: bool

    def children(self) -> list["_PptRecord"]:
        return list(_records(self.data)) if self.is_container or self.kind in (_TAG_DATA, _TEXT_BOX) else []

    def all(self, kind: int) -> Iterator["_PptRecord"]:
        for each in self.children():
            yield from [each] if each.kind == kind else each.all(kind)

    def first(self, kind: int) -> bytes:
        return next((bytes(each.data) for each in self.all(kind)), b"")

    def strings(self) -> dict[int, str]:
        return {each.instance: bytes(each.data).decode("utf-16-le", "replace") for each in self.all(_STRING)}

    def has_option(self, option: int) -> bool:
        tables = (each for each in self.children() if each.kind in (_OPTIONS, _MORE_OPTIONS))
        return any(
            number(bytes(each.data[at : at + 2])) & 0x3FFF == option
            for each in tables
            for at in range(0, 6 * each.instance, 6)
        )


def read_ppt(stream: Callable[[str], bytes]) -> Iterator[Slide]:
    return _BinaryDeck(stream).slides()


class _BinaryDeck:
    def __init__(self, stream: Callable[[str], bytes]) -> None:
        source, user = stream("PowerPoint Document"), stream("Current User")
        if number(user, 12) == _ENCRYPTED or stream("EncryptedSummary"):
            raise ToolError(NEEDS_PASSWORD)
        self._source, self._positions = memoryview(source), dict[int, int]()
        # Each save adds a directory of the records that it rewrote. The latest version of each one counts.
        edit = latest = number(user, 16)
        while edit:
            directory, at = bytes(self._at(number(source, edit + 20)).data), 0
            while at < len(directory):
                count, first = divmod(number(directory, at), 1 << 20)
                for each in range(count):
                    self._positions.setdefault(first + each, number(directory, at + 4 + 4 * each))
                at += 4 + 4 * count
            edit = earlier if (earlier := number(source, edit + 16)) < edit else 0
        self._root = self._at(self._positions[number(source, latest + 24)])
        self._fonts = {
            each.instance: bytes(each.data[:64]).decode("utf-16-le", "replace").partition("\0")[0]
            for each in self._root.all(_FONT)
        }
        self._links = {number(each.first(_LINK_ID)): each.strings().get(1, "") for each in self._root.all(_LINK)}

    def slides(self) -> Iterator[Slide]:
        notes = {number(entry, 12): (page, texts) for entry, page, texts in self._pages(2)}
        usual = [each for each in self._root.all(_MARGINS) if each.instance == 3]
        for _, page, texts in self._pages(0):
            content = self._page(page, texts)
            content.sort(key=lambda each: not (isinstance(each, Paragraph) and each.level))
            for each in list(page.all(_MARGINS)) or usual:
                content.append(Aside("footer", plain(each.strings().get(2, "")), is_repeated=True))
            content += (
                comment(each.strings().get(0, ""), plain(each.strings().get(1, ""))) for each in page.all(_COMMENT)
            )
            own_notes = notes.get(number(page.first(_SLIDE_FACTS), 16))
            yield Slide(
                content, self._page(*own_notes) if own_notes else [], bool(number(page.first(_SHOW), 10, 2) & 4)
            )

    def _at(self, position: int) -> _PptRecord:
        for record in _records(self._source[position:]):
            return record
        raise ValueError

    def _pages(self, instance: int) -> Iterator[tuple[bytes, _PptRecord, list[list[_PptRecord]]]]:
        """Yield each slide or page of notes: its entry, its record, and the texts that the list keeps for it."""
        pages: dict[int, tuple[bytes, list[list[_PptRecord]]]] = {}
        texts: list[list[_PptRecord]] = []
        for each in (
            own for listed in self._root.all(_SLIDE_LIST) if listed.instance == instance for own in listed.children()
        ):
            if each.kind == _SLIDE_ENTRY:
                pages[number(bytes(each.data))] = bytes(each.data), (texts := [])
            elif each.kind == _TEXT_START:
                texts.append([each])
            elif texts:
                texts[-1].append(each)
        return ((entry, self._at(self._positions[name]), texts) for name, (entry, texts) in pages.items())

    def _page(self, page: _PptRecord, texts: list[list[_PptRecord]]) -> Content:
        unused = dict(enumerate(texts))
        content = [block for each in page.all(_DRAWING) for block in self._shapes(each, unused)]
        return content + [paragraph for each in unused.values() for paragraph in self._paragraphs(each)]

    def _shapes(self, record: _PptRecord, texts: dict[int, list[_PptRecord]]) -> Content:
        inside = record.children()
        if record.kind == _SHAPE:
            if record.has_option(_PICTURE_OPTION):
                return [Paragraph([placeholder("embedded object" if record.first(_OBJECT) else "image")])]
            if outline := record.first(_OUTLINE_TEXT):
                return self._paragraphs(texts.pop(number(outline), []))
            return self._paragraphs([own for each in record.all(_TEXT_BOX) for own in each.children()])
        if record.kind == _GROUP and inside and inside[0].has_option(_TABLE_OPTION):
            boxes = [
                (struct.unpack("<4i", anchor), each) for each in inside if len(anchor := each.first(_ANCHOR)) == 16
            ]
            return [
                _table(
                    [
                        (box, self._shapes(each, texts))
                        for box, each in boxes
                        if box[0] < box[2] and box[1] < box[3] and each is not inside[0]
                    ]
                )
            ]
        return [block for each in inside for block in self._shapes(each, texts)]

    def _paragraphs(self, records: list[_PptRecord]) -> Content:
        own = {each.kind: bytes(each.data) for each in records}
        # Positions count 16 bits each, so the halves of a larger character stay apart until it is shown.
        text = "".join(map(chr, memoryview(own.get(_WIDE_TEXT, b"")).cast("H"))) or own.get(_NARROW_TEXT, b"").decode(
            "latin-1"
        )
        kind, style = number(own.get(_TEXT_START, b"\4")), own.get(_TEXT_STYLE, b"")
        formats, at = _formats(style, 0, len(text), _PARAGRAPH_FIELDS, has_depth=True)
        looks = [self._look(each) for each in _formats(style, at, len(text), _RUN_FIELDS, has_depth=False)[0]]
        link, fields = "", {number(bytes(each.data[:4])) for each in records if each.kind in _FIELDS}
        for each in records:
            link = self._links.get(number(action, 4), "") if (action := each.first(_ACTION)) else link
            for position in range(*struct.unpack("<2i", each.data))[: len(text)] if each.kind == _LINK_RANGE else ():
                if 0 <= position < len(text) and ":" in link:
                    looks[position] = looks[position]._replace(link=link)
        paragraphs, start = Content(), 0
        for line in text.split("\r"):
            positions = (each for each in range(start, start + len(line)) if each not in fields)
            groups = (
                ("".join(map(text.__getitem__, group)), look) for look, group in groupby(positions, looks.__getitem__)
            )
            runs = [
                Run(each.replace("\x0b", "\n").encode("utf-16", "surrogatepass").decode("utf-16", "replace"), look)
                for each, look in groups
            ]
            settings = formats[start]
            has_bullet = settings[0xF] & 1 if settings[0] & 1 else kind in _BODIES
            paragraphs.append(Paragraph(runs, 2 * (kind in _TITLES), "-" * bool(has_bullet), settings[-1]))
            start += len(line) + 1
        return paragraphs

    def _look(self, settings: dict[int, int]) -> Look:
        if not settings[0]:
            return NORMAL
        flags, offset = settings.get(0xFFFF, 0) & settings[0], settings.get(0x80000, 0)
        font = self._fonts.get(settings.get(0x10000, -1), "")
        return Look(
            bool(flags & 1),
            bool(flags & 2),
            shift=-1 if offset >> 15 else int(offset > 0),
            font=font,
        )


def _records(data: memoryview) -> Iterator[_PptRecord]:
    at = 0
    while at + 8 <= len(data):
        head, kind, size = struct.unpack_from("<HHI", data, at)
        yield _PptRecord(kind, head >> 4, data[at + 8 : (at := at + 8 + size)], head & 15 == 15)


def _formats(
    data: bytes, at: int, length: int, sizes: dict[int, int], *, has_depth: bool
) -> tuple[list[dict[int, int]], int]:
    """Return the format of each character, and the position after them. Its bits are at 0, and its depth at -1."""
    formats: list[dict[int, int]] = []
    while len(formats) <= length and at < len(data):
        count, settings = number(data, at), {-1: number(data, at + 4, 2 * has_depth)}
        settings[0], at = number(data, at + 4 + 2 * has_depth), at + 8 + 2 * has_depth
        for bits, size in sizes.items():
            if settings[0] & bits:
                settings[bits], at = number(data, at, size), at + (size or 2 + 4 * number(data, at, 2))
        formats += [settings] * min(count, length + 1)
    return formats + [{0: 0, -1: 0}] * (length + 1 - len(formats)), at


def _table(cells: list[tuple[tuple[int, ...], Content]]) -> Grid:
    """Make a grid of shapes, each given with its left, top, right and bottom."""
    lefts, tops = (sorted({box[side] for box, _ in cells}) for side in (0, 1))
    if len(lefts) * len(tops) > 20 * len(cells):
        return Grid([[content] for _, content in cells])
    slots: dict[tuple[int, int], Content | Merged] = {}
    for (left, top, right, bottom), content in cells:
        for x, y in ((x, y) for x in lefts if left <= x < right for y in tops if top <= y < bottom):
            slots.setdefault((x, y), Merged.LEFT if x > left else Merged.ABOVE)
        slots[left, top] = content
    return Grid([[slots.get((x, y), []) for x in lefts] for y in tops])
