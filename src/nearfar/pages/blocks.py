"""Making a document from blocks, and changing its text without losing them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from nearfar.pages.document import Block, Document

MAX_BLOCKS = 100_000


def bounded(text: str, blocks: Iterator[Block]) -> Document:
    """A document of `text`, in which all that follows the first MAX_BLOCKS blocks is one block."""
    kept = list(islice(blocks, MAX_BLOCKS))
    if (following := next(blocks, None)) is None:
        return Document(text, kept)
    notice = f"Headings after character {following.start} are not recognised: the limit is {MAX_BLOCKS:,} blocks."
    return Document(text, [*kept, Block("text", following.start, len(text))], notices=[notice])


def rewrite(document: Document, change: Callable[[str], str]) -> Document:
    """`document` with a change that works within lines applied to its text, and its blocks moved to match."""
    if change(document.text) == document.text:
        return document
    text, parts, blocks, read, written = document.text, [], [], 0, 0
    for block in document.blocks:
        # The line break stays with the block, so that `change` never sees half of a CRLF.
        stop = block.end + text.startswith("\n", block.end)
        gap, body = change(text[read : block.start]), change(text[block.start : stop])
        start = written + len(gap)
        read, written = stop, start + len(body)
        parts += (gap, body)
        blocks.append(block._replace(start=start, end=written - (stop - block.end)))
    return replace(document, text="".join(parts) + change(text[read:]), blocks=blocks)
