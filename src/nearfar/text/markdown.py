"""Split Markdown into its blocks, in one pass. Headings are those of CommonMark, with GitHub's tables and front matter.

Two things are read as their writer meant them instead: a fence opens code even if it is indented or directly under an
HTML tag, and a capitalised tag, which is a component in MDX, does not hide the heading under it.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

_CODE_INDENT = 4
# `---`, a first line such as `title: Home`, and the rest up to `---`. Hugo writes `+++` and `title = ...`.
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \r]*+\n(?:#.*+\n)*+[\w\"'$.-][^\n:=]*+[:=](?s:.*?)\n(?:\1|\.\.\.)[ \r]*+$", re.M
)
_RULE = r"(?:(?:\*[ \t]*+){3,}+|(?:-[ \t]*+){3,}+|(?:_[ \t]*+){3,}+)\r?$"  # * * *
# A line that is not blank. In `  1. > text`, `1. ` starts a list item and `> ` a quotation.
_LINE = re.compile(
    rf"^(?P<indent>[ \t]*+)(?=[^\r\n])(?P<item>(?!{_RULE})(?:[-*+]|\d{{1,9}}[.)])"
    r"(?:[ \t]{1,4}+(?![ \t])|[ \t]|\r?$))?(?P<quote>>[> \t]*+)?(?P<content>.*+)",
    re.M,
)
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_HASHES = re.compile(r"#{1,6}+(?![^ \t\r])")
_UNDERLINE = re.compile(r"(?:=++|-++)\s*+$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]++\r?$")  # | --- | :-: |
_RAW_HTML = re.compile(r"<(?:!--|((?i:pre|script|style|textarea))(?![^\s>]))")
_HTML_BLOCK = re.compile(
    r"</?(?:p|div|h[1-6r]|[oud]l|li|d[dt]|table|t[rdh]|details|summary|section|center|blockquote|figure)(?![^\s/>])"
)
_LONE_TAG = re.compile(r"</?[a-z][a-z\d-]*+(?:\s[^<>]*+)?/?>\s*+$")  # <img src="logo.png">
# A sentence may go on with "2. ", so a numbered list interrupts it only from 1.
_ENDS_PARAGRAPH = re.compile(
    rf"\r?$|(?:[-*+]|1[.)])\s|{_HASHES.pattern}|{_RULE}|{_RAW_HTML.pattern}|{_HTML_BLOCK.pattern}"
)

MarkdownKind = Literal["heading", "text", "code", "table"]


class MarkdownBlock(NamedTuple):
    """Whole lines, `text[start:end]`. `code` is all that is not read as Markdown, such as a comment or front matter."""

    kind: MarkdownKind
    start: int
    end: int
    level: int = 0
    """A heading's level, from 1 to 6. A heading after a list's or quotation's mark opens no section, and is text."""


def markdown_blocks(text: str) -> Iterator[MarkdownBlock]:
    position = 0
    if front_matter := _FRONT_MATTER.match(text):
        position = front_matter.end()
        yield MarkdownBlock("code", 0, position)
    margins = [0]  # The column at which the content of each open list item starts.
    while line := _LINE.search(text, position):
        indent = _column(line, "indent")
        while indent < margins[-1]:
            margins.pop()
        is_indented = indent >= margins[-1] + _CODE_INDENT
        if line["item"] and not is_indented:
            margins.append(max(_column(line, "item"), indent + len(line["item"].rstrip()) + 1))
        block = _block(line, margins[-1] + _CODE_INDENT * is_indented, is_indented)
        is_marked = block.kind == "heading" and (line["item"] or line["quote"])
        yield MarkdownBlock("text", block.start, block.end) if is_marked else block
        position = block.end


def heading_title(source: str) -> str:
    """Return a heading block's text on one line, without its `#` marks or underline."""
    title, _, _ = source.rpartition("\n")
    return " ".join((title or re.sub(r"^\s*+#++|(?<=\s)#++\s*+$", "", source)).split())


def _block(first: re.Match[str], margin: int, is_indented: bool) -> MarkdownBlock:
    """Return the block that starts with the line `first`, in a container whose content starts at column `margin`."""
    content, last = first["content"], first
    if fence := _FENCE.match(content):
        for last in _lines_inside(first, margin):
            closing = last["content"].rstrip()
            is_plain = not last["item"] and bool(last["quote"]) == bool(first["quote"])
            is_level = _column(last, "indent") < max(margin, _column(first, "indent") * is_indented) + _CODE_INDENT
            if closing.startswith(fence[0]) and not closing.strip(fence[0]) and is_plain and is_level:
                break
    elif is_indented:
        for line in _lines_inside(first, margin):
            if _FENCE.match(line["content"]):
                break
            last = line
    elif raw := _RAW_HTML.match(content):
        closing = f"</{raw[1].lower()}>" if raw[1] else "-->"
        for last in chain([first], _lines_inside(first, margin)):
            if closing in last[0].lower():
                break
    elif hashes := _HASHES.match(content):
        return MarkdownBlock("heading", *first.span(), level=len(hashes[0]))
    elif not content.strip() or re.match(_RULE, content):
        return MarkdownBlock("text", *first.span())
    else:
        return _paragraph(first, margin)
    return MarkdownBlock("code", first.start(), last.end())


def _paragraph(first: re.Match[str], margin: int) -> MarkdownBlock:
    """Return the paragraph, table, underlined heading or run of HTML that starts with the line `first`."""
    kind: MarkdownKind = "text"
    is_html = _HTML_BLOCK.match(first["content"]) or _LONE_TAG.match(first["content"])
    last = first
    while (line := _LINE.match(first.string, last.end() + 1)) and not _FENCE.match(line["content"]):
        indent = _column(line, "indent")
        is_inside = indent >= margin and bool(line["quote"]) == bool(first["quote"])
        if is_html or indent >= margin + _CODE_INDENT:
            if is_html and not is_inside:
                break
        elif kind == "text" and is_inside and (underline := _UNDERLINE.match(line[0].lstrip())):
            return MarkdownBlock("heading", first.start(), line.end(), level=1 if underline[0][0] == "=" else 2)
        elif kind == "text" and _TABLE_RULE.match(line[0]):
            if last is not first:  # The line above is the table's header, and starts the next block.
                return MarkdownBlock("text", first.start(), last.start() - 1)
            kind = "table"
        elif ((line["item"] or line["quote"]) and not is_inside) or _ENDS_PARAGRAPH.match(line[0].lstrip("> \t")):
            break
        last = line
    return MarkdownBlock(kind, first.start(), last.end())


def _lines_inside(first: re.Match[str], margin: int) -> Iterator[re.Match[str]]:
    """Yield the lines after `first`, up to the end of the list item or quotation that holds it."""
    for line in _LINE.finditer(first.string, first.end()):
        if _column(line, "indent") < margin or (first["quote"] and not line["quote"]):
            return
        yield line


def _column(line: re.Match[str], part: str) -> int:
    """Return the column at which the group `part` of the line ends."""
    return len(line.string[line.start() : line.end(part)].expandtabs(_CODE_INDENT))
