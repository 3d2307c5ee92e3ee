"""Markdown that a site offers, as a document: its blocks and anchors, and its text without the markup."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nearfar.pages.blocks import bounded
from nearfar.pages.document import Block, BlockKind, Document

_FRONT_MATTER = re.compile(r"---\r?\n[\w-]+:.*\n(?:.*\n){0,200}?---\r?$", re.MULTILINE)
_LINE = re.compile(r"^[^\S\n]*+\S.*+", re.MULTILINE)
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)]) ++)?(`{3,}+(?!.*`)|~{3,}+)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|$)")
_UNDERLINE = re.compile(r" {0,3}(=++|-++)\s*+$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]++\r?$")
_ITEM = re.compile(r"\s*+(?:[-*+]|\d{1,9}[.)])\s")
_NAMED = re.compile(r"""<\w[^<>]{0,200}?\s(?:id|name)=["']([^"'<>\s]{1,200})["']|\{[ :]{0,2}#([\w.:-]{1,200}) ?\}""")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)++\s*+")

_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|!?\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}+\]){0,500}+)\]\((?:[^()\n]|\([^()\n]{0,200}+\)){0,2000}+\)"
    r"|(?<![\w*])(?P<stars>\*{1,3}|~~)(?P<stressed>[^\s*~][^*~\n]{0,500}+)(?<!\s)(?P=stars)"
    r"|(?<!\w)_(?P<slanted>[^\s_][^_\n]{0,500}+)_(?!\w)"
)
_HEADING_MARKS = re.compile(r"^ {0,3}#{1,6}(?:\s+|$)|\s#+\s*+$|\{[ :]{0,2}#[\w.:-]{1,200} ?\}|</?a\b[^<>]*+>")


def read_markdown(text: str, *, plain: bool) -> Document:
    """`text` as it is, or with `plain` without its markup."""
    document = bounded(text, _blocks(text))
    document = replace(document, anchors=_named_anchors(document))
    return _without_markup(document) if plain else document


def strip_inline(markdown: str) -> str:
    """The words that a reader sees, without link targets, emphasis, backticks and escapes."""
    return _INLINE.sub(_shown, markdown)


def heading_text(markdown: str) -> str:
    return strip_inline(_HEADING_MARKS.sub("", markdown)).strip()


def _shown(found: re.Match[str]) -> str:
    return (
        found["code"] or found["escaped"] or strip_inline(found["label"] or found["stressed"] or found["slanted"] or "")
    )


def _blocks(text: str) -> Iterator[Block]:
    position = 0
    if front_matter := _FRONT_MATTER.match(text):
        position = front_matter.end()
        yield Block("code", 0, position)
    while first := _LINE.search(text, position):
        if fence := _FENCE.match(first[0]):
            closing = re.compile(rf"^[ \t>]*+{fence[1][0]}{{{len(fence[1])},}}+[ \t\r]*+$", re.MULTILINE)
            last = closing.search(text, first.end())
            block = Block("code", first.start(), last.end() if last else len(text))
        elif heading := _HEADING.match(first[0]):
            block = Block("heading", *first.span(), level=len(heading[1]))
        else:
            block = _paragraph(text, first)
        yield block
        position = block.end


def _paragraph(text: str, first: re.Match[str]) -> Block:
    """The paragraph, list item, table or underlined heading that starts with the line `first`."""
    kind: BlockKind = "text"
    start, end = first.span()
    while (line := _LINE.match(text, end + 1)) and not (_FENCE.match(line[0]) or _HEADING.match(line[0])):
        is_second = end == first.end()
        if is_second and (underline := _UNDERLINE.match(line[0])) and not _ITEM.match(first[0]):
            return Block("heading", start, line.end(), level=1 if underline[1][0] == "=" else 2)
        if kind == "text" and _TABLE_RULE.match(line[0]):
            if not is_second:
                return Block("text", start, text.rfind("\n", start, end))
            kind = "table"
        elif kind == "text" and _ITEM.match(line[0]):
            break
        end = line.end()
    return Block(kind, start, end)


def _named_anchors(document: Document) -> dict[str, int]:
    """The names given by `{#name}` or an HTML tag. One on a line of its own leads to the block after it."""
    anchors: dict[str, int] = {}
    for index, block in enumerate(document.blocks):
        if block.kind != "code" and (names := _NAMED.findall(document.text, block.start, block.end)):
            is_empty = _ONLY_TAGS.fullmatch(document.text, block.start, block.end) and block is not document.blocks[-1]
            for in_tag, in_braces in names:
                anchors.setdefault(in_tag or in_braces, index + bool(is_empty))
    return anchors


def _without_markup(document: Document) -> Document:
    parts: list[str] = []
    blocks, read, written = [], 0, 0
    for block in document.blocks:
        gap, source = document.text[read : block.start], document.text[block.start : block.end]
        lines = source.split("\n")
        if block.kind == "code":
            shown = "\n".join(lines[1 : -1 if _FENCE.match(lines[-1]) else None]) if _FENCE.match(source) else source
        else:
            shown = heading_text(lines[0]) if block.kind == "heading" else strip_inline(source)
        start = written + len(gap)
        read, written = block.end, start + len(shown)
        parts += (gap, shown)
        blocks.append(block._replace(start=start, end=written))
    return replace(document, text="".join(parts), blocks=blocks)
