"""`read` of a document, such as a PDF or a notebook: the numbered lines of its converted text."""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from nearfar.documents.conversion import ConversionOptions
from nearfar.documents.media import kind_of
from nearfar.documents.notebook import folds
from nearfar.documents.reader.fragments import Part, find_part, nearest_names, page_number
from nearfar.documents.reader.reader import Resource, ViewRequest
from nearfar.documents.reader.views import PageView
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.files.reading import HTML_SUFFIXES, binary_file_error, open_checked, require_text
from nearfar.places.target import Target
from nearfar.runtime.limits import Lease
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line
from nearfar.tools.declaration import Call
from nearfar.tools.replies import (
    StyledText,
    count_fitting,
    fitting_start,
    join_lines,
    numbered,
    plain,
    plural,
    with_notices,
)
from nearfar.tools.web_fetch import QUERY_LENGTH

MAX_DOCUMENT_BYTES = 100_000_000

_WHOLE = ConversionOptions(full_page=True)
"""A file of the user's has no clutter to leave out."""


class DocumentRequest(NamedTuple):
    offset: int
    limit: int
    column: int
    symbol: str
    outline: bool
    query: str


class _Row(NamedTuple):
    first: int
    last: int
    text: str
    is_fold: bool = False


class DocumentView(NamedTuple):
    path: str
    entries: list[StyledText]
    notices: list[str]
    values: dict[str, Any]

    @property
    def found(self) -> bool:
        return bool(self.entries) or "image" in self.values

    def data(self) -> dict[str, Any]:
        usual = {"path": self.path, "content": plain(join_lines(self.entries)), "next_offset": None}
        return {**usual, "notices": self.notices, **self.values}

    def render(self) -> StyledText:
        return with_notices(self.entries, *self.notices)


async def read_document(call: Call, file: Target, request: DocumentRequest) -> DocumentView:
    reader = call.services.reader
    name = request.symbol or (file.lines.fragment if file.lines else "")
    if (lines := file.lines) and not lines.fragment:
        offset = max(request.offset, lines.first)
        request = request._replace(
            offset=offset, limit=max(1, lines.last - offset + 1) if lines.last else request.limit
        )
    with Lease(call.services.body_budget) as lease:
        resource, kind = await _load(file, lease)
        if kind == "image":
            return _with_picture(
                call, DocumentView(file.name, [], [], {}), await reader.picture(resource, call.image_room)
            )
        try:
            asked = ViewRequest(0, 0, 0, name, request.query, request.outline)
            options = await reader.narrowed(resource, _WHOLE, asked, call.redact)
            sections = await reader.sections(resource, options, call.redact)
            document = await in_thread(_LinedDocument, call, file, sections, request)
            part = await in_thread(document.part, name) if name else None
            if request.query or (name and not part and "=" not in name):
                room = min(call.settings.max_length, QUERY_LENGTH)
                wanted = ViewRequest(0, room, room, name if part else "", request.query or name)
                found = (await reader.read(resource, options, wanted, call.redact)).view
                view = document.passages(
                    found.data["passages"], found.data["total"], found.left_out, request.query or name
                )
            elif name and not part:
                view = DocumentView(file.name, [], [], {})
            else:
                view = await in_thread(document.outline if request.outline else document.page, part)
            is_scan = page_number(name) in sections.document.scanned_pages and not (request.query or request.outline)
            if is_scan:
                view = _with_picture(call, view, await reader.picture(resource, call.image_room, page_number(name)))
        except ToolError as error:
            raise ToolError(f"Cannot read {file.shown}: {error}") from None
    call.redact.has_redacted |= sections.document.is_redacted
    notices = [*sections.document.notices, *view.notices]
    if name and not (part or is_scan):
        nearest = await in_thread(nearest_names, sections, name)
        guess = ", so it was looked up as words" if view.entries and not request.query else ""
        offered = f" Nearest: {', '.join(nearest)}." if nearest else ""
        notices.insert(0, one_line(f"{file.shown} has no part named {name[:100]}{guess}.{offered}"))
    if kind == "html":
        notices.append(
            "Line numbers are those of the converted page. Read a section with symbol, or the source without."
        )
    return view._replace(notices=notices)


async def converted(call: Call, file: Target) -> Sections:
    """The text that `read` numbers."""
    with Lease(call.services.body_budget) as lease:
        resource, _ = await _load(file, lease)
        sections = await call.services.reader.sections(resource, _WHOLE, call.redact)
    call.redact.has_redacted |= sections.document.is_redacted
    return sections


def line_starts(text: str) -> list[int]:
    return [found.start() for found in re.finditer(r"^(?!\Z)", text, re.MULTILINE)]


def _entry(row: _Row) -> StyledText:
    return [(row.text, "notice")] if row.is_fold else numbered(row.first, row.text)


def _with_picture(call: Call, view: DocumentView, picture: PageView) -> DocumentView:
    call.attach(picture.image)
    return view._replace(notices=[*view.notices, *picture.notes], values={**view.values, **picture.data})


async def _load(file: Target, lease: Lease) -> tuple[Resource, str]:
    if (size := file.absolute.stat().st_size) > MAX_DOCUMENT_BYTES:
        raise ToolError(f"{file.shown} has {size:,} bytes, and the limit for a document is {MAX_DOCUMENT_BYTES:,}.")
    await lease.take(size)
    return await in_thread(_read_file, file)


def _read_file(file: Target) -> tuple[Resource, str]:
    try:
        with open_checked(file.absolute) as opened:
            body = opened.read(MAX_DOCUMENT_BYTES)
    except OSError as error:
        raise ToolError(f"Cannot read {file.shown}: {error.strerror}.") from None
    name = os.path.basename(file.relative)
    content_type = "text/html" if name.lower().endswith(HTML_SUFFIXES) else "text/plain"
    if (kind := kind_of(body, content_type, name)) == "binary":
        raise binary_file_error(file.absolute, file.shown, may_convert=False)
    if kind in ("text", "markdown", "notebook"):  # Decoded and numbered as every other file tool does it.
        require_text(file.absolute, file.shown)
        body, content_type = re.sub(r"\r(?!\n)", " ", decode(body)).encode(), "text/plain; charset=utf-8"
    return Resource(body, hashlib.sha256(body).hexdigest(), content_type, name, is_storable=True), kind


class _LinedDocument:
    def __init__(self, call: Call, file: Target, sections: Sections, request: DocumentRequest) -> None:
        self._settings, self._path, self._sections, self._request = call.settings, file.name, sections, request
        self._text = sections.document.text
        self._starts = line_starts(self._text)
        is_range = bool(file.lines and file.lines.last)
        self._folds = dict(self._lines_of(*fold) for fold in ([] if is_range else folds(sections.document)))
        """The first and last line of the middle of each long output. One is shown if a call starts in it."""

    def part(self, name: str) -> Part | None:
        return find_part(self._sections, name, has_lines=False)

    def page(self, part: Part | None) -> DocumentView:
        offset, limit, column, *_ = self._request
        first, last = self._lines_of(part.start, part.end) if part else (1, len(self._starts))
        if not self._starts:
            return DocumentView(self._path, [], [] if self._sections.document.notices else ["It has no text."], {})
        if (start := max(first, offset)) > last:
            raise ToolError(f"offset={offset} is past the end, which is line {last}.")
        rows = list(islice(self._rows(start, last), limit))
        rows = rows[: count_fitting(map(_entry, rows), self._settings)]
        lines = [row.text for row in rows]
        notices, whole = [], lines[0]
        if column > 1 or fitting_start(whole, self._settings) != whole:
            lines = [fitting_start(whole[column - 1 :], self._settings)]
            rows, stop = [_Row(start, start, lines[0])], column - 1 + len(lines[0])
            rest = f"; for the rest use offset={start} and column={stop + 1}." if stop < len(whole) else "."
            notices.append(f"Line {start} is truncated to columns {column}-{stop} of {len(whole):,} characters{rest}")
        end = rows[-1].last
        if (start, end) != (1, len(self._starts)):
            onward = f"; continue with offset={end + 1}." if end < last else "."
            notices.append(f"Lines {start}-{end} of {len(self._starts)}{onward}")
        if end < last and start == 1:
            notices.append("To skip to what you need, pass query, or outline=true.")
        values = {"start_line": start, "end_line": end, "total_lines": len(self._starts), "content": "\n".join(lines)}
        entries = list(map(_entry, rows))
        return DocumentView(self._path, entries, notices, values | {"next_offset": end + 1 if end < last else None})

    def outline(self, part: Part | None) -> DocumentView:
        """Headings, and the cells that define a name. Without headings, and for slides, the pages too."""
        sections, blocks = self._sections, self._sections.document.blocks
        named = [(index, sections.label(index)) for index in sorted(sections.stops)]
        if sections.pages and (not named or sections.unit == "slide"):
            named += [(index, f"{sections.unit}={number}") for number, index in enumerate(sections.pages, 1)]
        pages = set(sections.pages)
        named += [
            (index, name) for name, index in sections.document.anchors.items() if index in pages and "=" not in name
        ]
        records: list[dict[str, Any]] = []
        for index, name in sorted(named, key=lambda each: each[0]):
            first, last = self._lines_of(*sections.span(index))
            if first >= self._request.offset and (not part or part.start <= blocks[index].start < part.end):
                depth = len(list(sections.ancestors(index)))
                records.append({"name": name, "start_line": first, "end_line": last, "depth": depth})
        entries: list[StyledText] = [
            [(f"{each['start_line']}-{each['end_line']}", "number"), (f"\t{'  ' * each['depth']}{each['name']}", "")]
            for each in records[: self._request.limit]
        ]
        count = count_fitting(entries, self._settings)
        following = records[count]["start_line"] if count < len(records) else None
        notice = (
            f"{count} of {len(records)} entries; continue the outline with offset={following}." if following else ""
        )
        notices = (
            [notice]
            if records
            else [f"There are no headings in its {len(self._starts)} lines. Read it, or pass query."]
        )
        return DocumentView(
            self._path,
            entries[:count],
            list(filter(None, notices)),
            {"definitions": records[:count], "next_offset": following},
        )

    def passages(self, found: list[dict[str, Any]], total: int, left_out: int, query: str) -> DocumentView:
        entries: list[StyledText] = []
        records = []
        for passage in found:
            first, last = self._lines_of(passage["start_index"], passage["end_index"])
            records.append({"trail": passage["trail"], "start_line": first, "end_line": last, "text": passage["text"]})
            place = " | ".join(filter(None, [" > ".join(passage["trail"]), f"lines {first}-{last}"]))
            entries.append([("\n" if entries else "", ""), (f"[{place}]", "path"), (f"\n{passage['text']}", "")])
        if entries:
            more = f" {left_out} more match; use a narrower query, or search." if left_out else ""
            notice = f"Best passages of {len(self._starts)} lines.{more} To read on, pass an offset and no query."
        elif total:
            notice = "The matching passages are too long to show whole. Use search, or read the file."
        else:
            notice = f'No passages match "{one_line(query[:100])}". Try other words, or outline=true.'
        return DocumentView(self._path, entries, [notice], {"passages": records, "total": total})

    def _rows(self, start: int, last: int) -> Iterator[_Row]:
        number = start
        while number <= last:
            if number > start and (end := self._folds.get(number)):
                note = f"[{plural(end - number + 1, 'line')} of output folded; offset={number} shows them]"
                yield _Row(number, end, note, is_fold=True)
                number = end + 1
            else:
                yield _Row(number, number, self._line(number))
                number += 1

    def _lines_of(self, start: int, end: int) -> tuple[int, int]:
        while end > start + 1 and self._text[end - 1] in "\r\n":
            end -= 1
        return bisect_right(self._starts, start), bisect_right(self._starts, end - 1)

    def _line(self, number: int) -> str:
        stop = self._starts[number] if number < len(self._starts) else None
        return self._text[self._starts[number - 1] : stop].removesuffix("\n").removesuffix("\r")
