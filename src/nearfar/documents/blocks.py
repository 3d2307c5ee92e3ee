"""Making a document from blocks, and changing its text without losing them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from nearfar.documents.document import Block, Document
from nearfar.permissions.redaction import MARK, Redactor

MAX_BLOCKS = 100_000
MAX_SECTIONS = 25_000

_ESCAPED_MARK = re.compile(r"\\\[REDACTED\\?\]")


def bounded(text: str, blocks: Iterator[Block]) -> Document:
    """Return a document of `text`, in which all that follows the first MAX_BLOCKS blocks is one block."""
    kept = list(islice(blocks, MAX_BLOCKS))
    if (following := next(blocks, None)) is None:
        return Document(text, kept)
    notice = f"Headings after character {following.start} are not recognised: the limit is {MAX_BLOCKS:,} blocks."
    return Document(text, [*kept, Block("text", following.start, len(text))], notices=[notice])


def with_bounded_sections(document: Document) -> Document:
    """Turn the headings and terms past MAX_SECTIONS into ordinary text, which costs far less to index."""
    openers = [index for index, block in enumerate(document.blocks) if block.kind in ("heading", "term")]
    if not (excess := openers[MAX_SECTIONS:]):
        return document
    blocks = list(document.blocks)
    for index in excess:
        blocks[index] = blocks[index]._replace(kind="text", level=0)
    notice = f"Headings after character {blocks[excess[0]].start} are read as text: the limit is {MAX_SECTIONS:,}."
    return replace(document, blocks=blocks, notices=[*document.notices, notice])


def invisible_notice(count: int) -> str:
    return f"{count:,} invisible characters, which can hide text or reorder it, were removed."


def rewrite(document: Document, change: Callable[[str], str]) -> Document:
    """Apply `change`, which must work within lines, to a document's text, and move its blocks to match."""
    return document if change(document.text) == document.text else _rewritten(document, change)


def redacted(document: Document, redact: Redactor) -> Document:
    """Return `document` without secrets, and without the anchors that may be named after one."""
    document = rewrite(document, lambda text: _ESCAPED_MARK.sub(MARK, text)) if redact.has_redacted else document
    if redact(document.text) is not document.text:
        before, document = document, _rewritten(document, redact.stream())

        def is_changed(index: int) -> bool:
            old, new = before.blocks[index], document.blocks[index]
            return old.kind == "heading" and before.text[old.start : old.end] != document.text[new.start : new.end]

        anchors = {name: at for name, at in document.anchors.items() if at >= len(before.blocks) or not is_changed(at)}
        document = replace(document, anchors=anchors)
    title, quoted = redact(document.title), list(map(redact, document.quoted))
    tables = [each._replace(names=list(map(redact, each.names))) for each in document.tables]
    return replace(document, title=title, quoted=quoted, tables=tables, is_redacted=redact.has_redacted)


def _rewritten(document: Document, change: Callable[[str], str]) -> Document:
    parts: list[str] = []
    text, blocks, read, written = document.text, [], 0, 0
    for block in document.blocks:
        # The line break stays with the block, so that `change` never sees half of a CRLF.
        stop = block.end + text.startswith("\n", block.end)
        gap, body = change(text[read : block.start]), change(text[block.start : stop])
        start = written + len(gap)
        read, written = stop, start + len(body)
        parts += (gap, body)
        blocks.append(block._replace(start=start, end=written - (stop - block.end)))
    return replace(document, text="".join(parts) + change(text[read:]), blocks=blocks)


def joined(unit: str, parts: Sequence[tuple[str, Document]]) -> Document:
    """Join slides or cells, each with a remark, into one document, under lines like `--- Cell 2 of 9 (code) ---`.

    In a part, an anchor at index -1 leads to that line, and so means the whole part.
    """
    texts: list[str] = []
    blocks: list[Block] = []
    anchors: dict[str, int] = {}
    long_outputs: list[int] = []
    size = 0
    for number, (remark, part) in enumerate(parts, 1):
        marker = f"--- {unit} {number} of {len(parts)}{remark and f' ({remark})'} ---"
        anchors[f"page={number}"] = len(blocks)
        blocks.append(Block("page", size, size + len(marker)))
        for name, index in part.anchors.items():
            anchors.setdefault(name, len(blocks) + index)
        long_outputs += [len(blocks) + index for index in part.long_outputs]
        offset = size + len(marker) + 2
        blocks += [block._replace(start=block.start + offset, end=block.end + offset) for block in part.blocks]
        texts.append(f"{marker}\n\n{part.text}" if part.text else marker)
        size += len(texts[-1]) + 2
    notices = [each for _, part in parts for each in part.notices]
    return Document("\n\n".join(texts), blocks, anchors, notices=notices, long_outputs=long_outputs)
