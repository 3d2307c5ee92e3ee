"""Checking that each piece of text in a file's XML reached the converted text, however that was made."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from nearfar.documents.document import Block, Document
from nearfar.documents.html.writing.escaping import escape_line_starts, escape_text
from nearfar.documents.office.package import OfficePackage
from nearfar.documents.office.symbols import as_drawn, is_symbol_font

MAX_SCANNED_CHARS = 3_000_000_000
"""The most characters to pass over in seeking pieces, which takes about a second."""

_NOT_A_LETTER = re.compile(r"<br>|[^\w<]++|[<_]")
_NEARBY_CHARS = 3_000
_TEXT_KINDS = {"header", "footer", "footnotes", "endnotes", "comments", "slide", "notesSlide", "worksheet"}
_TEXT_KINDS |= {"chartsheet", "drawing", "chart", "chartEx", "chartUserShapes", "diagramData", "threadedComment"}
_TEXT_TAGS = ("t", "delText", "text")
_NOT_CONTENT = {
    "Fallback",
    "rPh",
    "head",
    "script",
    "style",
    "binary-data",
    "change-info",
    "desc",
    "title",
    "annotation-xml",
}
_GENERATED = {"note-citation", "number", "page-number", "date", "creator-initials", "sender-initials", "date-string"}


class LossCheck:
    """A test of pieces against one text. Only their letters and digits count, since marks come between them."""

    def __init__(self, text: str) -> None:
        self._text, self._letters = text, ""
        self._position = self._letters_position = 0
        self._found: set[str] = set()
        self._budget = MAX_SCANNED_CHARS

    @property
    def is_complete(self) -> bool:
        return self._budget > 0

    def has(self, piece: str) -> bool:
        """Look for a piece, first just after the last one, where it most often is."""
        if (found := self._text.find(piece, self._position, self._position + len(piece) + _NEARBY_CHARS)) >= 0:
            self._position = found
            return True
        if not self.is_complete or not (letters := _NOT_A_LETTER.sub("", piece)) or letters in self._found:
            return True
        self._letters = self._letters or _NOT_A_LETTER.sub("", self._text)
        start = self._letters_position
        if (found := self._letters.find(letters, start)) < 0:
            found = self._letters.find(letters, 0, start + len(letters))
        self._budget -= len(self._letters) if found < 0 else (found - start) % len(self._letters)
        if found >= 0:
            self._found.add(letters)
            self._letters_position = found
        return found >= 0

    def missing(self, paragraphs: Iterable[list[str]]) -> Iterator[str]:
        """Yield, for each paragraph that has any, the pieces that are nowhere."""
        for pieces in paragraphs:
            if not self.has("".join(pieces)):
                # A style may have put a piece in the Symbol font.
                lost = [not self.has(each) and not self.has(as_drawn(each, "symbol")) for each in pieces]
                if any(lost):
                    yield "".join(pieces[lost.index(True) : len(lost) - lost[::-1].index(True)])


def with_losses(document: Document, lost: Iterable[str], check: LossCheck) -> Document:
    """Add the text that was lost under a heading of its own, and say so."""
    lines = list(dict.fromkeys(escape_line_starts(escape_text(" ".join(each.split()))) for each in lost))
    notices = [] if check.is_complete else ["The file is too large to check in full that none of its text was lost."]
    text, blocks = document.text, list(document.blocks)
    if lines:
        notices.append(
            f"The conversion found no place for {len(lines):,} piece(s) of the file's text. They are at the end, "
            'unformatted, under "Text without a place".'
        )
        heading, rest = "## Text without a place", "\n".join(lines)
        start = len(text) + 2 * bool(text)
        text = "\n\n".join(filter(None, (text, heading, rest)))
        blocks += (Block("heading", start, start + len(heading), 2), Block("text", len(text) - len(rest), len(text)))
    return replace(document, text=text, blocks=blocks, notices=[*document.notices, *notices])


def office_paragraphs(package: OfficePackage, main: str) -> Iterator[list[str]]:
    """Yield the pieces of each paragraph in the parts of a Word, PowerPoint or Excel file, but for its cells."""
    names, kinds = [main], {main: "main"}
    for name in names:
        relations = package.relations(name).values()
        for each in relations:
            is_repeat = each.kind == "comments" and any(own.kind == "threadedComment" for own in relations)
            if each.kind in _TEXT_KINDS and not (each.is_external or each.target in kinds or is_repeat):
                names.append(each.target)
                kinds[each.target] = each.kind
        if kinds[name] != "worksheet" and name.lower().endswith(".xml"):
            yield from paragraphs(package.tree(name), _TEXT_TAGS)


def paragraphs(root: Element, tags: Iterable[str] = ()) -> Iterator[list[str]]:
    """Yield the pieces of text in a tree, by paragraph. With `tags`, only the text in those elements counts."""
    pieces: list[str] = []
    waiting: list[Element | str | None] = [root]
    while waiting:
        node = waiting.pop()
        if node is None:
            yield pieces
            pieces = []
        elif isinstance(node, str):
            pieces += [node] if node.strip() else [" "] * bool(node)
        elif node.tag not in _NOT_CONTENT and not _is_drawn_otherwise(node, bool(tags)):
            waiting += [None] * (node.tag in ("p", "h", "comment", "cm", "threadedComment", "li", "td", "div"))
            for child in reversed(node):
                waiting += ("" if tags else child.tail or "", child)
            waiting.append(node.text or "" if not tags or node.tag in tags else "")
    yield pieces


def _is_drawn_otherwise(node: Element, is_office: bool) -> bool:
    """Whether an element's text is not what a reader sees: a page's number, or the codes of a symbol font."""
    if not is_office:
        return (
            node.tag in _GENERATED
            or "hidden" in node.attrib
            or "encoding" in node.attrib
            or "date-value" in node.attrib
            or node.tag.endswith("-source")
        )
    fonts = (own for each in node.iterfind("rPr/*") for own in each.attrib.values()) if node.tag == "r" else ()
    return node.get("type") == "slidenum" or any(map(is_symbol_font, fonts))
