"""The sections of a Markdown or reStructuredText document, as definitions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nearfar.languages.definition import MAX_SIGNATURE_CHARS, Definition, DefinitionKind
from nearfar.languages.registry import Language
from nearfar.text.markdown import heading_title, markdown_blocks

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1*+")  # `=====` or `~~~~~`
_LONG_ADORNMENT_CHARS = 4
"""The length from which docutils takes a line for an underline even if it is shorter than its title."""


class _Heading(NamedTuple):
    level: int
    line: int
    title: str


def sections_of(language: Language, text: str) -> list[Definition]:
    """Return each heading as a definition that ends with the last text before a heading of its level or above."""
    lines = text.split("\n")
    sections: list[Definition] = []
    unclosed: list[_Heading] = []
    for heading in (*globals()[language.heading_finder](text), _Heading(0, len(lines) + 1, "")):  # The last closes all.
        last = heading.line - 1
        while last > 1 and not lines[last - 1].strip():
            last -= 1
        while unclosed and unclosed[-1].level >= heading.level:
            level, first, title = unclosed.pop()
            signature = f"{'#' * level} {title}"
            sections.append(Definition((title,), DefinitionKind.TYPE, signature, (first, 0), (last, 1), first))
        unclosed.append(heading._replace(title=heading.title[:MAX_SIGNATURE_CHARS]))
    return sections


def markdown_headings(text: str) -> Iterator[_Heading]:
    line, position = 1, 0
    for block in markdown_blocks(text):
        if block.kind == "heading":
            line, position = line + text.count("\n", position, block.start), block.start
            yield _Heading(block.level, line, heading_title(text[block.start : block.end]))


def rst_headings(text: str) -> Iterator[_Heading]:
    """Yield the titles underlined, and perhaps overlined, with punctuation. Each new style is the next level."""
    lines = ["", "", *(line.rstrip() for line in text.split("\n"))]  # So line n is at n + 1.
    levels: dict[tuple[str, bool], int] = {}
    last_underline = 0
    for row, (above, title, under) in enumerate(zip(lines, lines[1:], lines[2:], strict=False)):
        if not title or not _ADORNMENT.fullmatch(under) or len(under) < min(len(title), _LONG_ADORNMENT_CHARS):
            continue
        has_overline = above == under and row != last_underline
        before = row - has_overline
        starts_block = before == last_underline or lines[before][:1] in ("", " ", "\t") or lines[before][:3] == ".. "
        if starts_block and (has_overline or not title[0].isspace()) and not _ADORNMENT.fullmatch(title):
            level = levels.setdefault((under[0], has_overline), len(levels) + 1)
            yield _Heading(level, before, " ".join(title.replace("``", "").split()))
            last_underline = row + 2
