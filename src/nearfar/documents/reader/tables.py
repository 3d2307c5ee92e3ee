"""The ways to show a table of data: the rows that match a query, and its entry in an outline."""

import re
from itertools import islice
from typing import Any, NamedTuple

from nearfar.documents.document import DataTable
from nearfar.documents.reader.fragments import Part
from nearfar.documents.sections import Sections
from nearfar.documents.tables.headers import column_letters
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

PREVIEW_ROWS = 3
MAX_PREVIEW_CHARS = 300
MAX_COLUMN_LIST_CHARS = 2_000
MAX_NUMBERED_ROWS = 10

_LINE = re.compile(r"[^\r\n]++")
_LINE_CHARS = 9
"""The room for a line's number and its end."""


class FoundRows(NamedTuple):
    passages: list[dict[str, Any]]
    """For each table, its header and the matching rows that fit. A line outside the tables is a passage by itself."""
    total: int
    left_out: int
    notes: list[str]
    is_miss: bool


def find_rows(sections: Sections, query: str, part: Part | None, limit: int) -> FoundRows:
    """Take the best rows that come to at most `limit` characters, with their headers and labels."""
    from nearfar.documents.tables.rows import matching_rows

    text = sections.document.text
    found = matching_rows(sections, query, *(part[:2] if part else (0, len(text))))
    chosen: dict[int, list[tuple[int, int]]] = {}
    count = 0
    for start, end in found.spans:
        table, block = sections.table_at(start), sections.block_at(start)
        cost = end - start + _LINE_CHARS
        if (key := sections.document.blocks[block].start if table else start) not in chosen:
            cost += (
                len(" > ".join(sections.trail(block))) + 4 * _LINE_CHARS + (len(sections.header(table)) if table else 0)
            )
        if (limit := limit - cost) < 0:
            break
        chosen.setdefault(key, []).append((start, end))
        count += 1
    notes = [f"Not in the file: {one_line(', '.join(found.absent))[:80]}."] if found.absent and found.spans else []
    notes += ["No row has all of the words."] * found.is_partial
    if found.weaker:
        notes.append(f"Left out: {plural(found.weaker, 'row')} with only some of the words.")
    passages = [_passage(sections, sorted(spans)) for spans in chosen.values()]
    return FoundRows(passages, len(found.spans), len(found.spans) - count, notes, not found.spans)


def _passage(sections: Sections, spans: list[tuple[int, int]]) -> dict[str, Any]:
    text, table = sections.document.text, sections.table_at(spans[0][0])
    trail, header = sections.trail(sections.block_at(spans[0][0])), sections.header(table) if table else ""
    if table and table.row_numbers and len(spans) <= MAX_NUMBERED_ROWS:
        trail.append(f"row{'s' * (len(spans) > 1)} {', '.join(str(sections.row_number(start)) for start, _ in spans)}")
    lines = [header] * bool(header) + [text[start:end].removesuffix("\r") for start, end in spans]
    return {
        "trail": trail,
        "start_index": spans[0][0],
        "end_index": spans[-1][1],
        "text": "\n".join(lines),
        "rows": spans,
    }


def header_above(sections: Sections, start: int, limit: int) -> str:
    """Return the header for a page that starts inside a sheet's table, unless it would take half of the page."""
    table = sections.table_at(start)
    header = sections.header(table) if table and not table.is_source else ""
    return header if 2 * len(header) <= limit else ""


def table_title(table: DataTable) -> str:
    """Say how large a table is, and where it lies in its sheet: `600 rows, A4:C603`."""
    if not (table.columns and table.rows):
        return plural(table.rows, "row")
    corners = (f"{column_letters(table.columns[at])}{table.row_number(at % table.rows)}" for at in (0, -1))
    return f"{plural(table.rows, 'row')}, {':'.join(corners)}"


def table_preview(sections: Sections, table: DataTable) -> list[str]:
    """Return lines that name a table's columns and show its first rows."""
    text, header = sections.document.text, " ".join(sections.header(table).splitlines())
    if table.columns and table.names:
        names = re.split(r"(?<!\\)\|", header)[1:-1]
        header = (
            f"|{'|'.join(f' {column_letters(at)}:{name}' for at, name in zip(table.columns, names, strict=False))}|"
        )
    rows = _LINE.finditer(text, sections.body_start(table), sections.document.blocks[table.block].end)
    lines = [_cut(row[0], MAX_PREVIEW_CHARS) for row in islice(rows, PREVIEW_ROWS)]
    return [_cut(header, MAX_COLUMN_LIST_CHARS) or "No row names the columns.", *lines]


def table_record(sections: Sections, table: DataTable) -> dict[str, Any]:
    return {"sheet": "".join(sections.trail(table.block)) or None, "columns": list(table.names), "rows": table.rows}


def _cut(line: str, most: int) -> str:
    return line if len(line) <= most else f"{line[:most]}…"
