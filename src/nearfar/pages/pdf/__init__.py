"""A PDF as Markdown with page markers. Call it only in a worker: PDFium is not thread-safe, and a hostile file can
crash it."""

import re
from collections import defaultdict
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from nearfar.errors import ToolError
from nearfar.pages.document import Document
from nearfar.pages.pdf.layout import Piece, lay_out
from nearfar.pages.pdf.words import BROKEN, read_content, web_links
from nearfar.pages.pdf.writing import comparable, write

MAX_PAGES = 10_000
MAX_TEXT_CHARS = 10_000_000
MAX_BOOKMARKS = 20_000

_MAX_STAMP_CHARS = 200
_SCAN_SHARE = 0.7
"""A page is taken for a scan if one image covers this much of it, and it has no more text than a stamp."""


def count_pages(body: bytes) -> int:
    with closing(_open(body)) as pdf:
        return len(pdf)


def read_pdf(body: bytes, only_page: int, laid_out_pages: int) -> Document:
    with closing(_open(body)) as pdf:
        pdf.init_forms()
        return _read_pages(pdf, only_page, laid_out_pages)


def _open(body: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ToolError("the PDF is encrypted, and needs a password. Look for an unprotected copy.") from None
        raise ToolError("the PDF is damaged, incomplete or not a PDF. Look for another copy.") from None


def _read_pages(pdf: pdfium.PdfDocument, only_page: int, laid_out_pages: int) -> Document:
    pages: dict[int, list[Piece]] = {}
    scanned, damaged, notices = [], [], []
    size, total = 0, len(pdf)
    for number in [only_page] if only_page else range(1, total + 1):
        if len(pages) == MAX_PAGES or size > MAX_TEXT_CHARS:
            notices.append(
                f"Only the first {number - 1} of {total} pages were read: "
                f"the limits are {MAX_PAGES:,} pages and {MAX_TEXT_CHARS:,} characters."
            )
            break
        try:
            pieces = _laid_out(pdf, number - 1) if len(pages) < laid_out_pages else _plain(pdf, number - 1)
            size += (chars := sum(len(piece.text) for piece in pieces))
            if chars <= _MAX_STAMP_CHARS and _is_scan(pdf, number - 1, has_text=chars > 0):
                scanned.append(number)
        except pdfium.PdfiumError:
            pieces = []
            damaged.append(number)
        pages[number] = pieces
    if damaged:
        notices.append(f"The PDF is damaged: these pages could not be read: {_some(damaged)}.")
    if not size and not only_page:
        cause = "it is probably scanned, and reading its images takes OCR, which nearfar does not do"
        return Document("", notices=notices or [f"This PDF of {total} page(s) has no text layer: {cause}."])
    if scanned:
        notices.append(f"These pages are images with little or no text, probably scanned: {_some(scanned)}.")
    if only_page:
        notices.append(f"The PDF is long, so only page {only_page} was converted, and positions count from its start.")
    elif len(pages) > laid_out_pages:
        notices.append(
            f"After page {laid_out_pages}, tables, raised numbers and forms are not recognised. "
            "Ask for such a page alone, with #page=N."
        )
    return write(pages, total, _bookmarks(pdf), notices)


def _laid_out(pdf: pdfium.PdfDocument, index: int) -> list[Piece]:
    with closing(pdf[index]) as page:
        links = web_links(pdf, page)
        if not (pdf.formenv and _has_fields(page)):
            return lay_out(read_content(page, links), by_position=False)
        raw.FPDFPage_Flatten(page.raw, raw.FLAT_NORMALDISPLAY)
    # What was typed into the form is text once the page is loaded again. It is drawn last, far from its labels.
    with closing(pdf[index]) as page:
        return lay_out(read_content(page, links), by_position=True)


def _has_fields(page: pdfium.PdfPage) -> bool:
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            return True
    return False


def _plain(pdf: pdfium.PdfDocument, index: int) -> list[Piece]:
    with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
        text: str = layer.get_text_range()
    lines = re.sub(f"[\x02{BROKEN}]", f"{BROKEN}\n", text).splitlines()
    return [Piece("text", line.strip(), follows_gap=False) for line in lines if line.strip()]


def _is_scan(pdf: pdfium.PdfDocument, index: int, *, has_text: bool) -> bool:
    with closing(pdf[index]) as page:
        least = _SCAN_SHARE * page.get_width() * page.get_height() if has_text else 0
        images = (image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
        return any((right - left) * (top - bottom) >= least for left, bottom, right, top in images)


def _bookmarks(pdf: pdfium.PdfDocument) -> dict[int, dict[str, int]]:
    """For each page number, the titles that point at it, with their levels."""
    pages: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in islice(pdf.get_toc(max_depth=6), MAX_BOOKMARKS):
        index = target.get_index() if (target := bookmark.get_dest()) else None
        if index is not None and (title := comparable(bookmark.get_title())):
            pages[index + 1].setdefault(title, bookmark.level + 1)
    return pages


def _some(pages: list[int]) -> str:
    return ", ".join(map(str, pages[:10])) + (f" and {len(pages) - 10} more" if len(pages) > 10 else "")
