"""Write the chosen blocks as one text, noting where each block and anchor lies."""

from bisect import bisect_left, bisect_right
from typing import get_args

from nearfar.documents.document import Block, BlockKind, Document
from nearfar.documents.html.characters import without_unseen
from nearfar.documents.html.flow import Box, Cell, Flow, TextBlock
from nearfar.documents.html.writing.escaping import code_span, defuse_tex, escape_line_starts, escape_text
from nearfar.documents.html.writing.inline import markdown_text, plain_text
from nearfar.documents.html.writing.links import MAX_TARGET_CHARS, LinkResolver
from nearfar.documents.markdown import fence_for
from nearfar.text.numerals import roman

MAX_INDENT_LEVELS = 9
"""The deepest indentation of lists and quotations, which Markdown parsers still accept. Deeper ones get this."""

_BLOCK_KINDS: dict[str, BlockKind] = {kind: kind for kind in get_args(BlockKind)} | {"signature": "term"}
_LONG_TARGETS_NOTICE = (
    f"Some links are shown without their address: it is over {MAX_TARGET_CHARS:,} characters, or together the "
    "addresses are many times longer than the page. raw=true reads the source."
)
_ZERO_WIDTH_SPACE = "\u200b"
_MAX_PADDED_COLUMNS = 30
_MAX_ROMAN = 1000
_ANCHOR_REACH = 3
"""The distance in blocks within which an anchor whose own block was dropped leads to the next one written."""


def write(flow: Flow, kept: list[int], links: LinkResolver, *, plain: bool) -> Document:
    """Write the blocks whose indexes are in `kept`, which is in order, as a document."""
    writer = _DocumentWriter(flow, links, plain)
    positions, first_blocks = [], []
    last = next((position for position in reversed(kept) if flow.blocks[position].kind != "rule"), -1)
    for position in kept[: bisect_right(kept, last)]:
        count = len(writer.written)
        writer.add(flow.blocks[position])
        if len(writer.written) > count:
            positions.append(position)
            first_blocks.append(count)
    first_blocks.append(len(writer.written))
    starts, stops = _locate_anchors(flow, positions, first_blocks)
    notices = [_LONG_TARGETS_NOTICE] if links.has_dropped else []
    text = "".join(writer.parts)
    return Document(text, writer.written, starts, notices=notices, anchor_stops=stops, repeated_links=links.repeated)


def _locate_anchors(flow: Flow, positions: list[int], first_blocks: list[int]) -> tuple[dict[str, int], dict[str, int]]:
    """Return `Document.anchors` and `Document.anchor_stops`.

    `positions` are the indexes in the flow of what was written. `first_blocks` has the index in the document of each,
    then the document's length in blocks. The two differ because a table can be followed by the code from its cells.
    """
    starts: dict[str, int] = {}
    stops: dict[str, int] = {}
    for name, position, box in flow.anchors:
        at = bisect_left(positions, position)
        end = box.end if box and box.end > box.start else None
        if at < len(positions) and positions[at] < (end or position + _ANCHOR_REACH):
            if (name := without_unseen(name)) in starts:
                continue
            starts[name] = first_blocks[at]
            if end and (after := bisect_left(positions, end)) > at + 1:
                stops[name] = first_blocks[after]
        elif positions and position > positions[-1] == len(flow.blocks) - 1:
            starts.setdefault(without_unseen(name), first_blocks[-2])
    return starts, stops


class _DocumentWriter:
    def __init__(self, flow: Flow, links: LinkResolver, plain: bool) -> None:
        self.parts: list[str] = []
        self.written: list[Block] = []
        self._links, self._plain = links, plain
        self._length = 0
        self._containers = _containers_of(flow.boxes)
        self._started: set[Box] = set()
        self._previous: tuple[Box, ...] = ()

    def add(self, block: TextBlock) -> None:
        if block.rows is None:
            self._emit(block, self._render(block))
            return
        listings: list[TextBlock] = []
        rows = [[self._cell(cell, listings) for cell in row] for row in block.rows]
        if self._plain:
            self._emit(block, "\n".join("\t".join(row) for row in rows if any(row)))
        else:
            width = len(rows[0])
            rows.insert(1, ["---"] * width)
            if width <= _MAX_PADDED_COLUMNS:  # Short rows are valid Markdown, but easy to misread.
                rows = [row + [""] * (width - len(row)) for row in rows]
            self._emit(block, "\n".join([f"| {' | '.join(row)} |" for row in rows]))
        for number, listing in enumerate(listings, 1):
            self._emit(TextBlock("text", block.box, "", None, block.depth), f"Code {number}:")
            self._emit(TextBlock("code", block.box, "", None, block.depth), self._render(listing))

    def _render(self, block: TextBlock) -> str:
        if self._plain:
            text = plain_text(block)
            return text.replace("\n", " ") if block.kind == "heading" else text
        match block.kind:
            case "text":
                return escape_line_starts(markdown_text(block, self._links))
            case "code":
                fence = fence_for(block.text)
                return f"{fence}{block.language}\n{block.text}\n{fence}"
            case "formula":
                return f"$${defuse_tex(block.text)}$$"
            case "rule":
                return "---" if self.written and self.parts[-1] != "---" else ""
            case "signature":
                heading_mark = "#" * block.box.level
                return f"{heading_mark} {code_span(block.text.replace(_ZERO_WIDTH_SPACE, ''))}".lstrip()
        text = markdown_text(block, self._links)
        if block.kind == "heading":
            text = text.replace("\n", " ")
            return f"{'#' * block.box.level} {text[:-1] + chr(92) + '#' if text.endswith(' #') else text}"
        if block.kind == "term" and "\\" in text and "](" not in text:
            return code_span(block.text)  # An option such as --file=<path> needs no escapes there.
        if block.kind == "term" and "`" not in text and "*" not in text:
            return f"**{text.replace(chr(10), ' ')}**"
        return escape_line_starts(text)

    def _cell(self, cell: Cell, listings: list[TextBlock]) -> str:
        """Return a cell as one line. Code of several lines goes to `listings` instead, to follow the table."""
        if isinstance(cell, str):
            return cell if self._plain or cell.isalnum() else escape_text(cell).replace("|", "\\|")
        parts: list[str] = []
        previous_row = None
        for block in cell:
            if block.kind == "code" and "\n" in block.text:
                listings.append(block)
                text = f"(code {len(listings)} below)"
            elif self._plain:
                text = plain_text(block)
            else:
                text = code_span(block.text) if block.kind == "code" else markdown_text(block, self._links)
            row = block.box.parent if block.box.tag in ("td", "th") else None  # Of a nested table.
            if text:
                parts += [", " if row and row is previous_row else "\n", text]
            previous_row = row
        text = "".join(parts[1:])
        return text.replace("\n", " ") if self._plain else text.replace("\n", "<br>").replace("|", "\\|")

    def _emit(self, block: TextBlock, text: str) -> None:
        if not text:
            return
        containers = self._containers[block.box.index]
        gap = "\n\n" if self.written else ""
        if containers and block.kind != "heading":
            gap = gap and self._gap_before(containers)
            text = self._indent(text, containers)
        self._previous = containers
        start = self._length + len(gap)
        self._length = start + len(text)
        self.parts += (gap, text)
        # The "Note" above a callout is a label. As a heading, it would have all the text after the box under it.
        parent = block.box.parent
        is_label = block.kind == "heading" and parent and parent.is_callout and len(block.text.split()) == 1
        level = block.box.level if block.kind == "heading" and not is_label else 0
        kind = "text" if is_label else _BLOCK_KINDS.get(block.kind, "text")
        self.written.append(Block(kind, start, self._length, level, block.depth))

    def _gap_before(self, containers: tuple[Box, ...]) -> str:
        """Return the gap before an indented block: one newline between list items, a `>` line inside a quotation."""
        previous, item = self._previous, containers[-1]
        if not previous:
            return "\n\n"
        if item.tag == "li" and item not in self._started and self.written[-1].kind != "table":
            is_sibling = len(previous) >= len(containers) and previous[len(containers) - 1].parent is item.parent
            if is_sibling or (containers[:-1] == previous and item.number in (None, 1)):
                return "\n"
        shared = [container for container, other in zip(containers, previous, strict=False) if container is other]
        return f"\n{''.join(map(self._continuation, shared)).rstrip()}\n"

    def _indent(self, text: str, containers: tuple[Box, ...]) -> str:
        started = self._started
        first = "".join(
            [self._continuation(box) if box in started or box.tag != "li" else _marker(box) for box in containers]
        )
        started.update(containers)
        if "\n" not in text:
            return first + text
        rest = "".join(map(self._continuation, containers))
        head, *lines = text.split("\n")
        return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])

    def _continuation(self, container: Box) -> str:
        if container.tag == "li":
            return " " * (_marker(container).index(" ") + 1)
        return "" if self._plain else "> "


def _marker(item: Box) -> str:
    """Return a list item's marker. Markdown counts only in digits, so a letter or Roman numeral follows a bullet."""
    if item.number is None or item.parent is None:
        return "- "
    numerals = item.parent.numerals
    if numerals in ("a", "A", "i", "I") and 0 < item.number < _MAX_ROMAN:
        label = _letters(item.number) if numerals.lower() == "a" else roman(item.number)
        return f"- {label.upper() if numerals.isupper() else label}. "
    return f"{item.number}. "


def _letters(number: int) -> str:
    return _letters((number - 1) // 26) + chr(ord("a") + (number - 1) % 26) if number else ""


def _containers_of(boxes: list[Box]) -> list[tuple[Box, ...]]:
    """Return, for each box, the list items and quotations that indent it. An item with a heading is only layout."""
    containers: list[tuple[Box, ...]] = []
    last_items: dict[Box | None, tuple[Box, ...]] = {}
    for box in boxes:
        outer = containers[box.parent.index] if box.parent else ()
        if box.tag in ("li", "blockquote") and not box.has_heading:
            outer = last_items[box.parent] = (*outer[: MAX_INDENT_LEVELS - 1], box)
        elif box.tag in ("ul", "ol") and box.parent and box.parent.tag in ("ul", "ol"):
            outer = last_items.get(box.parent, outer)  # A list put straight in a list belongs to the item before it.
        containers.append(outer)
    return containers
