"""Markdown that a site offers, as a document: its blocks and anchors, and its text without the markup."""

import re
from dataclasses import replace

from nearfar.documents.blocks import bounded
from nearfar.documents.document import Block, Document
from nearfar.text.markdown import heading_title, markdown_blocks

_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d+[.)]) ++)?(?:```|~~~)")
# `<a id="name">` or `{#name}`
_NAMED = re.compile(r"""<\w[^<>]{0,200}?\s(?:id|name)=["']([^"'<>\s]{1,200})["']|\{[ :]{0,2}#([\w.:-]{1,200}) ?\}""")
_ONLY_TAGS = re.compile(r"(?:\s*+<[^<>]*+>)++\s*+")

_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"  # `code`
    r"|\\(?P<escaped>[!-/:-@\[-`{-~])"  # \*
    r"|!?\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}+\]){0,500}+)\]\((?:[^()\n]|\([^()\n]{0,200}+\)){0,2000}+\)"  # [a](b)
    r"|(?<![\w*])(?P<stars>\*{1,3})(?P<stressed>[^\s*~][^*~\n]{0,500}+)(?<!\s)(?P=stars)"  # **bold**
    r"|(?<!\w)_(?P<slanted>[^\s_][^_\n]{0,500}+)_(?!\w)"  # _italic_
)
# All but "Title" in `## Title {#name} <a id="name"></a> ##`
_HEADING_MARKS = re.compile(r"^ {0,3}#{1,6}(?:\s+|$)|\s#+\s*+$|\{[ :]{0,2}#[\w.:-]{1,200} ?\}|</?a\b[^<>]*+>")


def read_markdown(text: str, *, plain: bool) -> Document:
    """Return a document of `text` as it is, or with `plain` without its markup."""
    document = bounded(text, (Block(*block) for block in markdown_blocks(text)))
    document = replace(document, anchors=_named_anchors(document))
    return _without_markup(document) if plain else document


def strip_inline(markdown: str) -> str:
    """Return the words that a reader sees, without link targets, emphasis, backticks and escapes. `~~` stays."""
    return _INLINE.sub(_shown, markdown)


def heading_text(markdown: str) -> str:
    return strip_inline(_HEADING_MARKS.sub("", markdown)).strip()


def fence_for(code: str) -> str:
    return "`" * (longest_backtick_run(code) + 1) if "```" in code else "```"


def longest_backtick_run(code: str) -> int:
    return max(map(len, re.findall(r"`+", code)))


def _shown(found: re.Match[str]) -> str:
    return (
        found["code"] or found["escaped"] or strip_inline(found["label"] or found["stressed"] or found["slanted"] or "")
    )


def _named_anchors(document: Document) -> dict[str, int]:
    """Return the anchors of `{#name}` and HTML tags. A tag on a line of its own leads to the block after it."""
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
            shown = heading_text(heading_title(source)) if block.kind == "heading" else strip_inline(source)
        start = written + len(gap)
        read, written = block.end, start + len(shown)
        parts += (gap, shown)
        blocks.append(block._replace(start=start, end=written))
    return replace(document, text="".join(parts), blocks=blocks)
