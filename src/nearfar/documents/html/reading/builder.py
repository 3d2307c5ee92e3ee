"""Collect text into blocks and boxes as a walk meets it."""

from nearfar.documents.html.characters import visible_line
from nearfar.documents.html.flow import LINE_BREAK, PLAIN, Anchor, Box, Flow, Span, TextBlock, TextBlockKind
from nearfar.documents.html.reading.code import CodeWrappers

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_MAX_JOINED_CHARS = {"text": 300, "heading": 300, "term": 300, "signature": 3000}
_JOINS_PER_SPAN = 10
_INVISIBLE = " \u200b\u200c\u200d\u2060\ufeff\xad"


class FlowBuilder:
    def __init__(self, wrappers: CodeWrappers, is_cell: bool) -> None:
        self.wrappers, self.is_cell = wrappers, is_cell
        self.box = Box("", "", "", None, 0, 0)
        self.flow = Flow(boxes=[self.box])
        self.spans: list[Span] = []
        """The paragraph being read. It never starts with white space."""
        self.names = ""
        """The classes of the inline elements that the paragraph starts with."""
        self._inline_anchors: list[tuple[str, int]] = []
        self._join_budget = 1000
        """The work left for joining lines, as nested titles and rows rejoin text at each level. Then joining stops."""

    def open_box(self, tag: str, classes: str, names: str) -> Box:
        if self.spans:
            self.end_paragraph()
        parent, flow = self.box, self.flow
        box = Box(
            tag, classes, names, parent, len(flow.boxes), len(flow.blocks), 0, parent.kind, parent.level, parent.depth
        )
        if tag in _HEADING_LEVELS:
            box.kind, box.level = "heading", _HEADING_LEVELS[tag]
            # A callout's or quotation's heading goes one level deeper, so that it does not end the section around it.
            box.depth += parent.is_callout or parent.tag in ("blockquote", "aside", "figure")
        elif tag == "dt":
            box.kind = "term"
        elif tag == "dd":
            box.depth += 1
        flow.boxes.append(box)
        self.box, self.names = box, ""
        return box

    def close_box(self) -> None:
        if self.spans:
            self.end_paragraph()
        box = self.box
        box.end, self.names = len(self.flow.blocks), ""
        if (parent := box.parent) is None:
            return
        self.box = parent
        if box.end == box.start:
            del self.flow.boxes[box.index :]
        elif box.kind != parent.kind:
            if box.end - box.start > 1:
                self._join(box)
            if box.kind == "signature":
                _define_what_follows(box, parent)
            parent.has_heading |= box.kind == "heading"
        elif box.has_heading:
            parent.has_heading = True
        elif box.tag == "tr" and not self.is_cell and self._is_one_line(box):
            self._join(box)

    def add_anchor(self, name: str, box: Box | None = None) -> None:
        if self.spans and box is None:
            self._inline_anchors.append((name, len(self.spans)))
        else:
            self.flow.anchors.append(Anchor(name, len(self.flow.blocks), box))

    def add_block(self, kind: TextBlockKind, text: str) -> TextBlock:
        """Add a block that is not a paragraph."""
        if self.spans:
            self.end_paragraph()
        block = TextBlock(kind, self.box, text, None, self.box.depth)
        self.flow.blocks.append(block)
        return block

    def break_line(self) -> None:
        """Add a line break. Two in a row end the paragraph."""
        spans = self.spans
        while spans and spans[-1][0].isspace():
            spans.pop()
        if spans and spans[-1][0] == LINE_BREAK and self.box.kind == "text":
            spans.pop()
            self.end_paragraph()
        elif spans:
            spans.append((LINE_BREAK, PLAIN))

    def end_paragraph(self) -> None:
        spans, box, blocks = self.spans, self.box, self.flow.blocks
        position = len(blocks)
        self._join_budget += _JOINS_PER_SPAN * len(spans)
        link_chars, is_marked, has_image, texts = 0, False, False, []
        for text, style in spans:
            if style is not PLAIN:
                is_marked = True
                if style.role == "image":
                    has_image = True
                    continue
                if style.href is not None:
                    link_chars += len(text.strip())
            elif text == LINE_BREAK:
                text, is_marked = " ", True
            texts.append(text)
        text = visible_line("".join(texts)).strip(_INVISIBLE)
        if text or has_image:
            kind = box.kind if text else "image"
            marked = spans[:] if is_marked else None
            blocks.append(TextBlock(kind, box, text, marked, box.depth, min(link_chars, len(text)), self.names))
        if self._inline_anchors:
            # An empty anchor that ends a paragraph marks what follows it.
            filled = max((at for at, (text, _) in enumerate(spans) if text.strip(" \t\n\0")), default=-1)
            self.flow.anchors += [
                Anchor(name, position if at <= filled else len(blocks), None) for name, at in self._inline_anchors
            ]
            self._inline_anchors.clear()
        spans.clear()
        self.names = ""

    def _is_one_line(self, row: Box) -> bool:
        """Whether each cell of a layout table's row is a single block, so that the row reads as one line."""
        boxes = self.flow.boxes
        cells = (boxes[index] for index in range(row.index + 1, len(boxes)))
        return 1 < len(boxes) - row.index - 1 == row.end - row.start and all(
            cell.parent is row and cell.end - cell.start == 1 for cell in cells
        )

    def _join(self, box: Box) -> None:
        """Make one line of a heading, term or signature that block elements had cut up."""
        if self._join_budget < 0:
            return
        flow = self.flow
        parts = flow.blocks[box.start :]
        self._join_budget -= sum(len(part.spans or ()) + 1 for part in parts)
        is_line = all(part.kind in (box.kind, "image") for part in parts)
        if not is_line or sum(len(part.text) for part in parts) > _MAX_JOINED_CHARS.get(box.kind, 0):
            for part in parts[1:]:  # Too long for a title: an unclosed tag took in the text after it.
                if part.kind == box.kind:
                    part.kind = "text"
            return
        spans = [span for part in parts for span in (*(part.spans or [(part.text, PLAIN)]), (" ", PLAIN))]
        text = " ".join(part.text for part in parts if part.text)
        link_chars = sum(part.link_chars for part in parts)
        flow.blocks[box.start :] = [
            TextBlock(box.kind if text else "image", box, text, spans, parts[0].depth, link_chars)
        ]
        del flow.boxes[box.index + 1 :]
        box.end = box.start + 1
        for at in range(len(flow.anchors) - 1, -1, -1):
            if flow.anchors[at].position <= box.start:
                break
            self._join_budget -= 1
            flow.anchors[at] = Anchor(flow.anchors[at].name, box.start, None)


def _define_what_follows(signature: Box, holder: Box) -> None:
    """Mark the rest of the element that holds a signature as its definition, unless the signature is a `<dt>`."""
    holders = [holder]
    if holder.parent and holder.parent.tag == "summary" and holder.parent.parent:  # rustdoc
        holders.append(holder.parent.parent)
    for box in holders:
        if signature.tag != "dt" and not box.defines:
            box.defines = True
            box.depth += 1
