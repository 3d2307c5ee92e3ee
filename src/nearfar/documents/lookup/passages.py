"""A document cut into the small passages that a query ranks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.documents.document import Block
from nearfar.documents.sections import Sections

JOINED_CHARS = 250
"""The size up to which neighbouring blocks of one section are joined."""
SPLIT_CHARS = 450
"""The size above which a paragraph or table is split."""
MAX_WHOLE_CHARS = 20_000
"""The size above which a code block or row is split like text, as it is really a whole file."""

_LEADS_IN = ("heading", "term", "page")
_TABLE_HEADER = re.compile(r".*+\n(?:[ \t>|:-]++\r?\n)?")
_BREAKS = tuple(
    map(re.compile, (r"\n[^\S\n]*+\n", r"(?<![. ])[.?!]\s++(?=[^a-z\s])|[。！？]", r"\n", r"[;:,]\s", r",|\s"))
)


class Passage(NamedTuple):
    start: int
    end: int
    block: int
    """The block in which the passage starts."""
    section: int
    """The heading or term that it opens or lies under."""
    header: tuple[int, int] | None = None
    """The start and end of the table's header, if the passage is rows from the middle of a table."""


def split_passages(sections: Sections) -> list[Passage]:
    """Cut a document into passages, in order, that hold every block. A heading or term stays with the text after it."""
    document = sections.document
    passages: list[Passage] = []
    awaits_text = False
    for index, block in enumerate(document.blocks):
        opens = index in sections.stops
        section = index if opens else sections.parents[index]
        for start, end, header in _pieces(document.text, block):
            last = passages[-1] if passages and start == block.start and block.kind != "page" else None
            if last and awaits_text and opens and sections.stops.get(last.section, 0) > index:
                joins = end - last.start <= SPLIT_CHARS  # Another name for the term, or the first of a heading's terms.
                section = last.section if sections.parents[index] == sections.parents[last.section] else index
            else:
                is_small = last and last.section == section and end - last.start <= JOINED_CHARS
                joins = not opens and bool(awaits_text or is_small)
            if last and joins:
                passages[-1] = last._replace(end=end, section=section)
            else:
                passages.append(Passage(start, end, index, section, header))
        awaits_text = block.kind in _LEADS_IN
    return passages


def _pieces(text: str, block: Block) -> Iterator[tuple[int, int, tuple[int, int] | None]]:
    if block.kind == "table" and (header := _TABLE_HEADER.match(text, block.start, block.end)):
        start, row = block.start, header.end()
        while start < block.end:
            end = _line_end(text, row, block.end)
            while end < block.end and (further := _line_end(text, end + 1, block.end)) - row <= JOINED_CHARS:
                end = further
            if end - start > MAX_WHOLE_CHARS:
                yield from ((*span, None) for span in _split(text, start, end))
            else:
                yield start, end, None if start == block.start else header.span()
            start = row = end + 1
    elif block.kind == "code" and block.end - block.start <= MAX_WHOLE_CHARS:
        yield block.start, block.end, None
    else:
        yield from ((*span, None) for span in _split(text, block.start, block.end))


def _line_end(text: str, start: int, stop: int) -> int:
    found = text.find("\n", start, stop)
    return stop if found < 0 else found


def _split(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Yield pieces of like size, cut at the strongest break near each one's end."""
    while (left := stop - start) > SPLIT_CHARS:
        size = left // (left // SPLIT_CHARS + 1)
        ideal, least, most = start + size, start + size // 2, start + size * 3 // 2
        for pattern in _BREAKS:
            if ends := [found.end() for found in pattern.finditer(text, least, most)]:
                end = min(ends, key=lambda each: abs(each - ideal))
                break
        else:
            end = ideal
        # The next piece keeps the indentation of its first line.
        if (line := text.rfind("\n", least, end) + 1) and not text[line:end].strip():
            end = line
        yield start, end
        start = end
    yield start, stop
