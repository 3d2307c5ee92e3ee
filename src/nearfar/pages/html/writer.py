"""Write the chosen pieces as one text, noting where each block and anchor lies."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from nearfar.pages.document import Block, BlockKind
from nearfar.pages.html.characters import without_unseen
from nearfar.pages.html.escaping import code_span, defuse_tex, escape_line_starts, escape_text, fence_for
from nearfar.pages.html.flow import Box, Cell, Flow, Piece
from nearfar.pages.html.inline import markdown_text, plain_text
from nearfar.pages.html.links import Links

MAX_INDENT_LEVELS = 9
"""Lists and quotations nested deeper than this are written at this depth, which Markdown parsers still accept."""

_BLOCK_KINDS: dict[str, BlockKind] = {
    "heading": "heading",
    "term": "term",
    "signature": "term",
    "code": "code",
    "table": "table",
}
_ZERO_WIDTH_SPACE = "\u200b"
_MAX_PADDED_COLUMNS = 30
_ANCHOR_REACH = 3


class Written(NamedTuple):
    text: str
    blocks: list[Block]
    anchors: dict[str, int]
    anchor_stops: dict[str, int]


def write(flow: Flow, kept: list[int], links: Links, *, plain: bool) -> Written:
    """`kept` holds the indexes of the pieces to write, in order."""
    writer = _Writer(flow, links, plain)
    positions, first_blocks = [], []
    last = next((position for position in reversed(kept) if flow.pieces[position].kind != "rule"), -1)
    for position in kept[: bisect_right(kept, last)]:
        count = len(writer.blocks)
        writer.add(flow.pieces[position])
        if len(writer.blocks) > count:
            positions.append(position)
            first_blocks.append(count)
    first_blocks.append(len(writer.blocks))
    return Written("".join(writer.parts), writer.blocks, *_place_anchors(flow, positions, first_blocks))


def _place_anchors(flow: Flow, positions: list[int], first_blocks: list[int]) -> tuple[dict[str, int], dict[str, int]]:
    """The block at which each anchor starts and, for an element of several blocks, the block after its last.

    `positions` are the pieces written, and `first_blocks` has the first block of each, then the number of blocks.
    """
    starts: dict[str, int] = {}
    stops: dict[str, int] = {}
    for name, position, box in flow.anchors:
        if (name := without_unseen(name)) in starts:
            continue
        at = bisect_left(positions, position)
        end = box.end if box and box.end > box.start else None
        if at < len(positions) and positions[at] < (end or position + _ANCHOR_REACH):
            starts[name] = first_blocks[at]
            if end and (after := bisect_left(positions, end)) > at + 1:
                stops[name] = first_blocks[after]
        elif positions and position > positions[-1] == len(flow.pieces) - 1:
            starts[name] = first_blocks[-2]
    return starts, stops


class _Writer:
    def __init__(self, flow: Flow, links: Links, plain: bool) -> None:
        self.parts: list[str] = []
        self.blocks: list[Block] = []
        self._links, self._plain = links, plain
        self._length = 0
        self._frames = _frames_of(flow.boxes)
        self._started: set[Box] = set()
        self._previous: tuple[Box, ...] = ()

    def add(self, piece: Piece) -> None:
        if piece.rows is None:
            self._emit(piece, self._render(piece))
            return
        listings: list[Piece] = []
        rows = [[self._cell(cell, listings) for cell in row] for row in piece.rows]
        if self._plain:
            self._emit(piece, "\n".join("\t".join(row) for row in rows if any(row)))
        else:
            width = len(rows[0])
            rows.insert(1, ["---"] * width)
            if width <= _MAX_PADDED_COLUMNS:  # Markdown does not need it, but a reader who counts bars does.
                rows = [row + [""] * (width - len(row)) for row in rows]
            self._emit(piece, "\n".join([f"| {' | '.join(row)} |" for row in rows]))
        for number, listing in enumerate(listings, 1):
            self._emit(Piece("text", piece.box, "", None, piece.depth), f"Code {number}:")
            self._emit(Piece("code", piece.box, "", None, piece.depth), self._render(listing))

    def _render(self, piece: Piece) -> str:
        if self._plain:
            text = plain_text(piece)
            return text.replace("\n", " ") if piece.kind == "heading" else text
        match piece.kind:
            case "text":
                return escape_line_starts(markdown_text(piece, self._links))
            case "code":
                fence = fence_for(piece.text)
                return f"{fence}{piece.language}\n{piece.text}\n{fence}"
            case "formula":
                return f"$${defuse_tex(piece.text)}$$"
            case "rule":
                return "---" if self.blocks and self.parts[-1] != "---" else ""
            case "signature":
                heading_mark = "#" * piece.box.level
                return f"{heading_mark} {code_span(piece.text.replace(_ZERO_WIDTH_SPACE, ''))}".lstrip()
        text = markdown_text(piece, self._links)
        if piece.kind == "heading":
            text = text.replace("\n", " ")
            return f"{'#' * piece.box.level} {text[:-1] + chr(92) + '#' if text.endswith(' #') else text}"
        if piece.kind == "term" and "\\" in text and "](" not in text:
            return code_span(piece.text)  # An option such as --file=<path> needs no escapes there.
        if piece.kind == "term" and "`" not in text and "*" not in text:
            return f"**{text.replace(chr(10), ' ')}**"
        return escape_line_starts(text)

    def _cell(self, cell: Cell, listings: list[Piece]) -> str:
        """A cell is one line. Code of several lines can't be, so it goes to `listings`, to follow the table."""
        if isinstance(cell, str):
            return cell if self._plain or cell.isalnum() else escape_text(cell).replace("|", "\\|")
        parts: list[str] = []
        previous_row = None
        for piece in cell:
            if piece.kind == "code" and "\n" in piece.text:
                listings.append(piece)
                text = f"(code {len(listings)} below)"
            elif self._plain:
                text = plain_text(piece)
            else:
                text = code_span(piece.text) if piece.kind == "code" else markdown_text(piece, self._links)
            row = piece.box.parent if piece.box.tag in ("td", "th") else None  # Of a nested table.
            if text:
                parts += [", " if row and row is previous_row else "\n", text]
            previous_row = row
        text = "".join(parts[1:])
        return text.replace("\n", " ") if self._plain else text.replace("\n", "<br>").replace("|", "\\|")

    def _emit(self, piece: Piece, text: str) -> None:
        if not text:
            return
        frames = self._frames[piece.box.index]
        gap = "\n\n" if self.blocks else ""
        if frames and piece.kind != "heading":
            gap = gap and self._gap_before(frames)
            text = self._indent(text, frames)
        self._previous = frames
        start = self._length + len(gap)
        self._length = start + len(text)
        self.parts += (gap, text)
        level = piece.box.level if piece.kind == "heading" else 0
        self.blocks.append(Block(_BLOCK_KINDS.get(piece.kind, "text"), start, self._length, level, piece.depth))

    def _gap_before(self, frames: tuple[Box, ...]) -> str:
        """Items of one list stand on adjacent lines, and the blank lines of one quotation are part of it."""
        previous, item = self._previous, frames[-1]
        if not previous:
            return "\n\n"
        if item.tag == "li" and item not in self._started and self.blocks[-1].kind != "table":
            is_sibling = len(previous) >= len(frames) and previous[len(frames) - 1].parent is item.parent
            if is_sibling or (frames[:-1] == previous and item.number in (None, 1)):
                return "\n"
        shared = [frame for frame, other in zip(frames, previous, strict=False) if frame is other]
        return f"\n{''.join(map(self._continuation, shared)).rstrip()}\n"

    def _indent(self, text: str, frames: tuple[Box, ...]) -> str:
        started = self._started
        first = "".join(
            [self._continuation(box) if box in started or box.tag != "li" else _marker(box) for box in frames]
        )
        started.update(frames)
        if "\n" not in text:
            return first + text
        rest = "".join(map(self._continuation, frames))
        head, *lines = text.split("\n")
        return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])

    def _continuation(self, frame: Box) -> str:
        if frame.tag == "li":
            return " " * len(_marker(frame))
        return "" if self._plain else "> "


def _marker(item: Box) -> str:
    return "- " if item.number is None else f"{item.number}. "


def _frames_of(boxes: list[Box]) -> list[tuple[Box, ...]]:
    """For each box, the list items and quotations that indent it. An item with a heading in it is only layout."""
    frames: list[tuple[Box, ...]] = []
    last_items: dict[Box | None, tuple[Box, ...]] = {}
    for box in boxes:
        outer = frames[box.parent.index] if box.parent else ()
        if box.tag in ("li", "blockquote") and not box.has_heading:
            outer = last_items[box.parent] = (*outer[: MAX_INDENT_LEVELS - 1], box)
        elif box.tag in ("ul", "ol") and box.parent and box.parent.tag in ("ul", "ol"):
            outer = last_items.get(box.parent, outer)  # A list put straight in a list belongs to the item before it.
        frames.append(outer)
    return frames
