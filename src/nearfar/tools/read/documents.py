"""`read` of a document, such as a PDF or a notebook: the numbered lines of its converted text."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from nearfar.documents.document import DataTable, line_starts
from nearfar.documents.formats import HTML, IMAGE, format_named
from nearfar.documents.notebook import folds
from nearfar.documents.reader.fragments import Part, find_part, nearest_names, page_number
from nearfar.documents.reader.reader import ViewRequest
from nearfar.documents.reader.tables import table_preview, table_record, table_title
from nearfar.documents.reader.views import PageView
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.files.documents import WHOLE, load_document
from nearfar.places.target import Target
from nearfar.replies import StyledText, join_lines, plain, with_notices
from nearfar.replies.lines import Line, Window, page_of_lines, past_the_end
from nearfar.replies.paging import QUERY_LENGTH, count_fitting, page_notice
from nearfar.runtime.limits import Lease
from nearfar.runtime.threads import in_thread
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.arguments import UNLIMITED
from nearfar.tools.declaration import Call


class DocumentRequest(NamedTuple):
    window: Window
    symbol: str
    outline: bool
    query: str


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
    with Lease(call.services.body_budget) as lease:
        resource, form = await load_document(file.absolute, file.shown, lease)
        if form is IMAGE:
            return _with_picture(
                call, DocumentView(file.name, [], [], {}), await reader.picture(resource, call.image_room)
            )
        try:
            lines = min(request.window.limit, call.settings.max_length)
            start = request.window.offset if request.window.offset > 0 else UNLIMITED
            asked = ViewRequest(start, lines, 0, name, request.query, request.outline, counts_lines=True)
            options = await reader.narrowed(resource, WHOLE, asked, call.redact)
            name = "" if options.cells else name
            sections = await reader.sections(resource, options, call.redact)
            document = await in_thread(_LinedDocument, call, file, sections, request)
            part = await in_thread(document.part, name) if name else None
            if request.query or (name and not part and "=" not in name):
                room = min(call.settings.max_length, QUERY_LENGTH)
                wanted = ViewRequest(0, room, room, name if part else "", request.query or name)
                found = (await reader.read(resource, options, wanted, call.redact)).view
                view = document.rows(found) if sections.tables else document.passages(found, request.query or name)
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
    if form is HTML and format_named(file.name) is HTML:
        notices.append(
            "Line numbers are those of the converted page. Read a section with symbol, or the source without."
        )
    return view._replace(notices=notices)


def _with_picture(call: Call, view: DocumentView, picture: PageView) -> DocumentView:
    call.attach(picture.image)
    return view._replace(notices=[*view.notices, *picture.notes], values={**view.values, **picture.data})


class _LinedDocument:
    def __init__(self, call: Call, file: Target, sections: Sections, request: DocumentRequest) -> None:
        self._settings, self._file, self._sections, self._window = call.settings, file, sections, request.window
        self._path, self._size_bytes = file.name, file.absolute.stat().st_size
        self._text = sections.document.text
        self._starts = line_starts(self._text)
        is_range = bool(file.lines and file.lines.last)
        self._folds = dict(self._lines_of(*fold) for fold in ([] if is_range else folds(sections.document)))
        """The first and last line of the folded middle of each long output. A call that starts in a fold shows it."""

    def part(self, name: str) -> Part | None:
        return find_part(self._sections, name, has_lines=False)

    def page(self, part: Part | None) -> DocumentView:
        first, last = self._lines_of(part.start, part.end) if part else (1, len(self._starts))
        if not self._starts:
            return DocumentView(self._path, [], [] if self._sections.document.notices else ["It has no text."], {})
        offset = self._window.offset
        if (start := max(first, last + 1 + offset if offset < 0 else offset)) > len(self._starts):
            raise past_the_end(self._window, self._file.lines, "it", len(self._starts))
        if start > last:
            raise ToolError(f"offset={start} is past the end of that part, which is line {last}.")
        # A page that starts inside a sheet has its header too, unless that would take half of the page.
        header = [line.show() for line in self._header(start)]
        size, room = len(plain(join_lines(header)).encode()), self._settings
        if 2 * size < min(room.max_length, room.max_reply_bytes or room.max_length):
            room = replace(room, max_length=room.max_length - size, max_reply_bytes=max(0, room.max_reply_bytes - size))
        else:
            header = []
        page = page_of_lines(self._lines(start, last), self._window, room)._replace(
            total_lines=None if self._sections.document.is_start else len(self._starts), size_bytes=self._size_bytes
        )
        advice = ["To skip to what you need, pass query, or outline=true."] if page.has_more and start == 1 else []
        return DocumentView(
            self._path, [*header, *(line.show() for line in page.lines)], [*page.notices(), *advice], page.data()
        )

    def outline(self, part: Part | None) -> DocumentView:
        """List the headings, and the cells that define a name. Without headings, and for slides, the pages too."""
        sections, blocks = self._sections, self._sections.document.blocks
        named = [(index, sections.label(index)) for index in sorted(sections.stops)]
        if sections.pages and (not named or sections.unit == "slide"):
            named += [(index, f"{sections.unit}={number}") for number, index in enumerate(sections.pages, 1)]
        named += [(index, table_title(table)) for index, table in sections.tables.items()]
        pages, tables = set(sections.pages), dict[int, DataTable]()
        named += [
            (index, name) for name, index in sections.document.anchors.items() if index in pages and "=" not in name
        ]
        records: list[dict[str, Any]] = []
        for index, name in sorted(named, key=lambda each: each[0]):
            first, last = self._lines_of(*sections.span(index))
            if first >= self._window.offset and (not part or part.start <= blocks[index].start < part.end):
                depth = len(list(sections.ancestors(index)))
                tables |= {len(records): sections.tables[index]} if index in sections.tables else {}
                records.append({"name": name, "start_line": first, "end_line": last, "depth": depth})
        entries: list[StyledText] = [
            [(f"{each['start_line']}-{each['end_line']}", "number"), (f"\t{'  ' * each['depth']}{each['name']}", "")]
            for each in records[: self._window.limit]
        ]
        for position, table in tables.items():
            for entry in entries[position : position + 1]:
                indent = "  " * (records[position]["depth"] + 1)
                entry += ((f"\n\t{indent}{line}", "") for line in table_preview(sections, table))
        count = count_fitting(entries, self._settings)
        listed = [table_record(sections, table) for position, table in tables.items() if position < count]
        following = records[count]["start_line"] if count < len(records) else None
        notice = (
            page_notice(f"{count} of {len(records)} entries", following, "continue the outline with")
            if following
            else ""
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
            {"definitions": records[:count], "next_offset": following, **({"tables": listed} if listed else {})},
        )

    def rows(self, found: PageView) -> DocumentView:
        """Show the rows that match a query as numbered lines, each table's under its header."""
        entries: list[StyledText] = []
        records = []
        for passage in found.data["passages"]:
            label = " > ".join(passage["trail"])
            entries += [[("\n" * bool(entries), ""), (f"[{label}]", "path")]] * bool(label)
            spans = [self._lines_of(*each) for each in passage["rows"]]
            lines = [*self._header(spans[0][0]), *(line for span in spans for line in self._lines(*span))]
            entries += (line.show() for line in lines)
            records.append(
                {
                    "trail": passage["trail"],
                    "start_line": spans[0][0],
                    "end_line": spans[-1][1],
                    "text": passage["text"],
                }
            )
        notices = list(found.notes)
        if found.left_out:
            advice = "add a word, or use search" if entries else "they are too long to show whole, so use search"
            notices.append(f"{found.left_out:,} more match; {advice}.")
        return DocumentView(self._path, entries, notices, {"passages": records, "total": found.data["total"]})

    def passages(self, view: PageView, query: str) -> DocumentView:
        found, total, left_out = view.data["passages"], view.data["total"], view.left_out
        entries: list[StyledText] = []
        records = []
        for passage in found:
            first, last = self._lines_of(passage["start_index"], passage["end_index"])
            records.append({"trail": passage["trail"], "start_line": first, "end_line": last, "text": passage["text"]})
            where = " | ".join(filter(None, [" > ".join(passage["trail"]), f"lines {first}-{last}"]))
            entries.append([("\n" if entries else "", ""), (f"[{where}]", "path"), (f"\n{passage['text']}", "")])
        if entries:
            more = f" {left_out} more match; use a narrower query, or search." if left_out else ""
            notice = f"Best passages of {len(self._starts)} lines.{more} To read on, pass an offset and no query."
        elif total:
            notice = "The matching passages are too long to show whole. Use search, or read the file."
        else:
            notice = f'No passages match "{one_line(query[:100])}". Try other words, or outline=true.'
        return DocumentView(self._path, entries, [notice], {"passages": records, "total": total})

    def _header(self, line: int) -> list[Line]:
        """Return the lines that name the columns, if this line is a row of a table of data."""
        if not (
            (table := self._sections.table_at(self._starts[line - 1])) and (header := self._sections.header(table))
        ):
            return []
        start = self._sections.document.blocks[table.block].start
        return list(self._lines(*self._lines_of(start, start + len(header))))

    def _lines(self, start: int, last: int) -> Iterator[Line]:
        number = start
        while number <= last:
            if number > start and (end := self._folds.get(number)):
                note = f"[{plural(end - number + 1, 'line')} of output folded; offset={number} shows them]"
                yield Line(number, note, folded=end - number + 1)
                number = end + 1
            else:
                yield Line(number, self._line(number))
                number += 1

    def _lines_of(self, start: int, end: int) -> tuple[int, int]:
        while end > start + 1 and self._text[end - 1] in "\r\n":
            end -= 1
        return bisect_right(self._starts, start), bisect_right(self._starts, end - 1)

    def _line(self, number: int) -> str:
        stop = self._starts[number] if number < len(self._starts) else None
        return self._text[self._starts[number - 1] : stop].removesuffix("\n").removesuffix("\r")
