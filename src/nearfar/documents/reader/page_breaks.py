"""Where to cut a document, so that its pages join up exactly and each ends at a natural break."""

from nearfar.documents.sections import TOP, Sections

_LEADS_IN = ("heading", "term", "page")
_BREAKS = ("\n\n", "\n", ". ", "。", " ", ",")


def page_end(sections: Sections, start: int, stop: int, limit: int) -> int:
    """Return the end of the page that begins at `start`, has 1 to `limit` characters, and does not pass `stop`."""
    most = start + limit
    if most >= stop:
        return stop
    text, blocks = sections.document.text, sections.document.blocks
    index = sections.block_at(most)
    if index != TOP and blocks[index].start > start:
        block = blocks[index]
        if block.end <= most:
            if block.kind not in _LEADS_IN:
                return most
        elif block.end - block.start > limit and block.start < start + limit // 2:
            return _inside_block(text, start, most)  # It must be cut anyway, and the page is still half empty.
        while index and blocks[index - 1].kind in _LEADS_IN and blocks[index - 1].start > start + limit // 2:
            index -= 1
        return blocks[index].start
    return most if index == TOP or blocks[index].end <= most else _inside_block(text, start, most)


def _inside_block(text: str, start: int, most: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, (start + most) // 2, most)) >= 0:
            return found + len(mark)
    return most - 1 if most - 1 > start and text[most - 1] == "\r" else most
