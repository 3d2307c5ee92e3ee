"""A PDF as text with page markers, its bookmarks being its headings. Call it only in a worker: PDFium is not
thread-safe, and a hostile file can crash it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from nearfar.errors import ToolError
from nearfar.pages.document import Block, Document

MAX_PAGES = 10_000
MAX_TEXT_CHARS = 10_000_000
MAX_BOOKMARKS = 20_000

_NUMBERING = re.compile(r"(?:chapter|appendix|section|part)? ?(?:[\d.]+|[a-z](?:\.\d+)*\.?) ")
_FULL_LINE = 0.8
"""A line shorter than this share of the page's usual line is the last of its paragraph."""


def read_pdf(body: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ToolError("the PDF is encrypted, and needs a password. Look for an unprotected copy.") from None
        raise ToolError("the PDF is damaged, incomplete or not a PDF. Look for another copy.") from None
    with closing(pdf):
        return _read_pages(pdf)


def _read_pages(pdf: pdfium.PdfDocument) -> Document:
    bookmarks, total = _bookmarks(pdf), len(pdf)
    parts: list[str] = []
    blocks: list[Block] = []
    anchors: dict[str, int] = {}
    scanned, damaged, notices = [], [], []
    size, has_text = 0, False
    for number in range(1, total + 1):
        if number > MAX_PAGES or size > MAX_TEXT_CHARS:
            notices.append(
                f"Only the first {number - 1} of {total} pages were read: "
                f"the limits are {MAX_PAGES:,} pages and {MAX_TEXT_CHARS:,} characters."
            )
            break
        try:
            with closing(pdf[number - 1]) as page:
                text = _text_of(page)
                if not text and any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
        except pdfium.PdfiumError:
            text = ""
            damaged.append(number)
        marker = f"--- Page {number} of {total} ---"
        anchors[f"page={number}"] = len(blocks)
        blocks.append(Block("page", size, size + len(marker)))
        blocks += _blocks(text, size + len(marker) + 2, bookmarks[number - 1])
        parts.append(f"{marker}\n\n{text}\n\n" if text else f"{marker}\n\n")
        size, has_text = size + len(parts[-1]), has_text or bool(text)
    if damaged:
        notices.append(f"The PDF is damaged: these pages could not be read: {_some(damaged)}.")
    if not has_text:
        cause = "it is probably scanned, and reading its images takes OCR, which nearfar does not do"
        return Document("", notices=notices or [f"This PDF of {total} page(s) has no text layer: {cause}."])
    if scanned:
        notices.append(f"These pages are images with no text, probably scanned: {_some(scanned)}.")
    return Document("".join(parts)[:-1], blocks, anchors, notices=notices)


def _text_of(page: pdfium.PdfPage) -> str:
    with closing(page.get_textpage()) as layer:
        text: str = layer.get_text_bounded()
    # PDFium joins the two lines of a hyphenated word, and puts one of these in place of the hyphen.
    text = re.sub("[\x02\ufffe]", "-\n", text.replace("\r\n", "\n").replace("\r", "\n"))
    return text.strip()


def _bookmarks(pdf: pdfium.PdfDocument) -> dict[int, dict[str, int]]:
    """For each page, the titles that point at it, with their levels."""
    pages: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in islice(pdf.get_toc(max_depth=6), MAX_BOOKMARKS):
        if (target := bookmark.get_dest()) and (title := _comparable(bookmark.get_title())):
            pages[target.get_index()].setdefault(title, bookmark.level + 1)
    return pages


def _comparable(title: str) -> str:
    """A title's letters and digits, less its number, which a bookmark and its heading often don't share."""
    title = title.casefold().strip()
    numbering = _NUMBERING.match(title)
    return re.sub(r"[\W_]+", "", title[numbering.end() :] if numbering else title)


def _blocks(text: str, offset: int, titles: dict[str, int]) -> Iterator[Block]:
    lines = list(re.finditer(r".+", text))
    if not lines:
        return
    # A running head can repeat a title above the heading itself, so the last such line wins.
    matching = {title: line for line in lines if (title := _comparable(line[0])) in titles} if titles else {}
    levels = {line.start(): titles[title] for title, line in matching.items()}
    usual = sorted(len(line[0]) for line in lines)[len(lines) * 3 // 4]
    start = None
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        start = line.start() if start is None else start
        if level := levels.get(line.start()):
            yield Block("heading", offset + start, offset + line.end(), level)
        elif (
            following is None
            or following.start() in levels
            or (len(line[0]) < usual * _FULL_LINE and line[0].rstrip().endswith((".", "?", "!", "。")))
        ):
            yield Block("text", offset + start, offset + line.end())
        else:
            continue
        start = None


def _some(pages: list[int]) -> str:
    return ", ".join(map(str, pages[:10])) + (f" and {len(pages) - 10} more" if len(pages) > 10 else "")
