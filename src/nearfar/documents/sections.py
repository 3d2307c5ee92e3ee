"""How a document's blocks nest: which heading or term each lies under, and where each section ends."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from nearfar.documents.document import Block, DataTable, Document
from nearfar.documents.markdown import heading_text

TOP = -1
"""The parent of a block that lies under no heading."""
MAX_TRAIL_STEPS = 8
MAX_LABEL_CHARS = 80

_BYTES_PER_BLOCK = 250
_MAX_HEADING_CHARS = 1_000
_ORNAMENT = re.compile(r"[\W\d]{0,30}(\[[^\]]{1,30}\]\(\S*\))?")
"""The text that can stand between an anchor and its heading: a rule, a version number, a link back to the top."""
_DASHES = re.compile(r"\n\|(?: --- \|)++\Z")
_PARAMETERS = re.compile(r"(?<=[\w>])\(.*")


class Sections:
    """A document's tree of sections, each a heading or term with all that lies under it. Blocks go by their index."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.parents: list[int] = []
        self.stops: dict[int, int] = {}
        """The first block after each section."""
        self._starts = [block.start for block in document.blocks]
        self._labels: dict[int, str] = {}
        self.headings = [index for index, block in enumerate(document.blocks) if block.kind == "heading"]
        self.pages = [index for index, block in enumerate(document.blocks) if block.kind == "page"]
        marker = document.blocks[self.pages[0]] if self.pages else None
        self.unit = document.text[marker.start : marker.end].split()[1].lower() if marker else "page"
        """The word for the document's pages, such as `slide` for `--- Slide 2 of 9 ---`."""
        self.fragments = {name: index for name, index in document.anchors.items() if index < len(self._starts)}
        """The document's anchors, and for each heading the name that GitHub would give it."""
        self.tables = {table.block: table for table in document.tables}
        self._nest()
        self._add_slugs()

    def block_at(self, offset: int) -> int:
        """Return the last block that starts at or before `offset`, or TOP."""
        return bisect_right(self._starts, offset) - 1

    def body_start(self, table: DataTable) -> int:
        """Return the offset of a table's first row."""
        block = self.document.blocks[table.block]
        start = block.start
        for _ in range(table.header_lines):
            start = self.document.text.find("\n", start, block.end) + 1 or block.end
        return start

    def table_at(self, offset: int) -> DataTable | None:
        """Return the table of data that has a row at `offset`."""
        table = self.tables.get(index := self.block_at(offset))
        return table if table and self.body_start(table) <= offset < self.document.blocks[index].end else None

    def row_number(self, offset: int) -> int:
        """Return the number that the row at `offset` has in its sheet, or 0."""
        if not ((table := self.table_at(offset)) and table.row_numbers):
            return 0
        return table.row_number(self.document.text.count("\n", self.body_start(table), offset))

    def header(self, table: DataTable) -> str:
        """Return the text that names a table's columns, without the dashes under it."""
        text = self.document.text[self.document.blocks[table.block].start : self.body_start(table)]
        return _DASHES.sub("", text.rstrip("\r\n"))

    def span(self, index: int) -> tuple[int, int]:
        """Return the span that a link to a block means: its section or page, else the text up to the next heading."""
        blocks = self.document.blocks
        if index in self.stops or index in self.tables:
            stop = self.stops.get(index, index + 1)
        elif blocks[index].kind == "page":
            following = bisect_right(self.pages, index)
            stop = self.pages[following] if following < len(self.pages) else len(blocks)
        else:
            limit = self.stops.get(self.parents[index], len(blocks))
            stop = next((each for each in range(index + 1, limit) if blocks[each].kind == "heading"), limit)
            is_ornament = _ORNAMENT.fullmatch(self.document.text, blocks[index].start, blocks[index].end)
            if is_ornament and index + 1 in self.stops:
                stop = self.stops[index + 1]
        return blocks[index].start, blocks[stop - 1].end

    def ancestors(self, index: int) -> Iterator[int]:
        """Yield the nearest sections around a block, from the inside out."""
        for _ in range(MAX_TRAIL_STEPS):
            if index == TOP or (index := self.parents[index]) == TOP:
                return
            yield index

    def trail(self, index: int) -> list[str]:
        """Return the labels of the sections around a block from the outside in, and last its page, slide or cell."""
        steps = [self.label(each) for each in self.ancestors(index)][::-1]
        if (page := bisect_right(self.pages, index)) and self.pages[page - 1] != index:
            steps.append(f"{self.unit} {page}")
        return steps

    def title(self, index: int) -> str:
        """Return a heading or term without its markup."""
        block = self.document.blocks[index]
        source = self.document.text[block.start : min(block.end, block.start + _MAX_HEADING_CHARS)]
        lines = [line for line in source.splitlines() if line.strip("=~^*#- ")] or [source]
        return " ".join(heading_text(" ".join(lines)).split())

    def label(self, index: int) -> str:
        """Return a title cut short, and for a signature without its parameters."""
        if index not in self._labels:
            title = self.title(index)
            if self.document.blocks[index].kind == "term":
                title = _PARAMETERS.sub("()", title)
            self._labels[index] = title if len(title) <= MAX_LABEL_CHARS else title[: MAX_LABEL_CHARS - 1] + "…"
        return self._labels[index]

    def _nest(self) -> None:
        blocks = self.document.blocks
        around: list[list[int]] = []  # Terms in a row share one definition, so each entry is a list.
        for index, block in enumerate(blocks):
            before = blocks[index - 1]
            if index and block.kind == before.kind == "term" and block.depth == before.depth:
                self.parents.append(self.parents[-1])
                around[-1].append(index)
                continue
            is_new_slide = block.kind == "page" and self.unit == "slide"
            while around and (is_new_slide or not _holds(blocks[around[-1][-1]], blocks[around[-1][-1] + 1], block)):
                self.stops.update(dict.fromkeys(around.pop(), index - (before.kind == "page")))
            self.parents.append(around[-1][0] if around else TOP)
            if block.kind in ("heading", "term"):
                around.append([index])
        self.stops.update((index, len(blocks)) for group in around for index in group)

    def _add_slugs(self) -> None:
        seen: Counter[str] = Counter()
        for index in self.headings:
            slug = re.sub(r"[^\w -]", "", self.title(index).lower()).replace(" ", "-") or "section"
            name = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            while self.fragments.setdefault(name, index) != index:
                name = f"{slug}-{seen[slug]}"
                seen[slug] += 1


def size_of(sections: Sections) -> int:
    """Estimate a document's bytes in memory. Its index takes about as many."""
    return len(sections.document.text) + _BYTES_PER_BLOCK * len(sections.document.blocks)


def _holds(section: Block, first: Block, block: Block) -> bool:
    """Whether `block` lies under a heading or term, given the `first` block after that."""
    if section.kind == "heading" and first.depth <= block.depth < section.depth:
        # A heading in a box is deeper than the text around it, so that it ends no section outside the box.
        return block.kind not in ("heading", "term")
    if block.depth != section.depth:
        return block.depth > section.depth
    if section.kind == "term":
        # Some manuals leave the definition empty, and describe the term in the paragraphs that follow.
        return first.depth == section.depth and block.kind not in ("heading", "term")
    return block.kind != "heading" or block.level > section.level
