"""A CSV or TSV file as a document. Its text stays as it is, and its header and its rows are found in it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from nearfar.documents.document import Block, DataTable, Document, ReaderInput
from nearfar.documents.tables.headers import SAMPLE_ROWS, Row, header_position

SEPARATORS = "\t;,|"
"""The separators that are tried. Of two that fit equally well, the first is less likely to be part of a value."""

_SAMPLE_CHARS = 200_000
_LINE = re.compile(r".*+\n|.++")
_DECLARED = re.compile(r'"?sep=(.)"?\r?$', re.MULTILINE)  # Excel's own first line.


def read_delimited(source: ReaderInput) -> Document:
    csv.field_size_limit(2**31 - 1)
    text = source.redact(source.text)
    sample = text[:_SAMPLE_CHARS]
    declared = _DECLARED.match(sample)
    separator = (
        declared[1] if declared and declared[1] in SEPARATORS else max(SEPARATORS, key=lambda each: _fit(sample, each))
    )
    records = [each for each in islice(_records(sample, separator), bool(declared), 5 * SAMPLE_ROWS) if any(each[2])]
    rows = [
        Row(first, {at: own for at, each in enumerate(cells) if (own := each.strip())}) for first, _, cells in records
    ]
    records, rows = (
        [each for each, row in zip(records, rows, strict=True) if row.cells],
        [row for row in rows if row.cells],
    )
    if not rows:
        return Document(text, [Block("text", 0, len(text))] if text else [])
    # Files that are written by programs often start with lines of comment.
    comments = next((at for at, row in enumerate(rows) if not row.cells.get(0, "").startswith("# ")), 0)
    position = header_position(rows[comments:])
    first, stop, names = records[comments + (position or 0)]
    start = sum(len(line[0]) for line in islice(_LINE.finditer(text), first))
    body = text[start:].rstrip("\r\n")
    count, continued = 0, set[int]()
    for line, following, cells in _records(body, separator):
        count += any(cells)
        continued.update(range(line + 1, following))
    has_header = position is not None
    titles = [Block("text", 0, start - 1)] if text[:start].strip() else []
    table = DataTable(
        len(titles),
        (stop - first) * has_header,
        [each.strip() for each in names] * has_header,
        count - has_header,
        continued=continued,
        is_source=True,
    )
    return Document(text, [*titles, Block("table", start, start + len(body))], tables=[table])


def _records(text: str, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each record's first line, the line after its last, both from 0, and its cells."""
    lines = (line[0] for line in _LINE.finditer(text))
    reader, first = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        yield first, reader.line_num, cells
        first = reader.line_num


def _fit(sample: str, separator: str) -> int:
    """Count the first records that have the commonest number of cells, if that is several."""
    widths = Counter(len(cells) for *_, cells in islice(_records(sample, separator), 5 * SAMPLE_ROWS) if len(cells) > 1)
    return max(widths.values(), default=0)
