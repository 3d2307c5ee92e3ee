"""Links that one reply would show twice. A document keeps them all, so that any part of it can be shown alone."""

import re
from bisect import bisect_right

from nearfar.documents.document import Document

# In the HTML converter's Markdown: an escape, a code span, a bracket, or the end of a link, as in `](/a_(b))`.
_TOKEN = re.compile(
    r"\\.|`(?<!``)(?P<ticks>`*+).+?(?<!`)`(?P=ticks)(?!`)|\[|](?:\((?P<target>(?:[^\s()]++|\([^\s()]*+\))++)\))?"
)
# A label that would become a list item, heading, quotation or the like at the start of a line: "1.", "#", "> a".
_OPENS_BLOCK = re.compile(r"\d+[.)]?(?: |\Z)|[-+*#=_:|]+(?: |\Z)|[><\[~]")
_LINE_PREFIX = " >-.0123456789"
_MAX_PREFIX_CHARS = 100


class RepeatedLinks:
    """A filter for the parts of one reply, taken in order. It reduces a repeated link to its label."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._shown: set[str] = set()

    def text(self, start: int = 0, end: int | None = None) -> str:
        text, blocks = self._document.text, self._document.blocks
        end = len(text) if end is None else end
        if not self._document.repeated_links:
            return text[start:end]
        parts: list[str] = []
        copied = start
        first = bisect_right(blocks, start, key=lambda block: block.end)
        for block in blocks[first : bisect_right(blocks, end, key=lambda block: block.start)]:
            stop = min(end, block.end)
            if block.kind != "code" and text.find("](", block.start, stop) >= 0:
                for opening, label_end, closing in self._repeats(max(start, block.start), stop):
                    parts += (text[copied:opening], text[opening + 1 : label_end])
                    copied = closing
        return "".join([*parts, text[copied:end]])

    def _repeats(self, start: int, end: int) -> list[tuple[int, int, int]]:
        """Return where each repeated link starts, where its label ends, and where it ends."""
        text, opened, repeats = self._document.text, [], []
        for token in _TOKEN.finditer(text, start, end):
            if token[0] == "[":
                opened.append(token.start())
            elif token[0][0] == "]" and opened:
                opening = opened.pop()
                is_image = text.endswith("!", 0, opening) and not text.endswith("\\!", 0, opening)
                if is_image or token["target"] not in self._document.repeated_links:
                    continue
                if (link := text[opening : token.end()]) not in self._shown:
                    self._shown.add(link)
                elif not _label_becomes_markup(text, opening, token.start(), token.end()):
                    repeats.append((opening, token.start(), token.end()))
        return repeats


def _label_becomes_markup(text: str, opening: int, label_end: int, closing: int) -> bool:
    label, before = text[opening + 1 : label_end], text[max(0, opening - _MAX_PREFIX_CHARS) : opening]
    if label.startswith("`") and before.endswith(("`", ")")):  # Code spans that touch would run together.
        return True
    if label.endswith("`") and text.startswith("`", closing):
        return True
    return bool(_OPENS_BLOCK.match(label)) and not before.rpartition("\n")[2].strip(_LINE_PREFIX)
