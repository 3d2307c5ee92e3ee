"""A PDF as Markdown with page markers. Call it only in a worker: PDFium is not thread-safe, and a hostile file can
crash it."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from nearfar.documents.document import Document
from nearfar.documents.pdf import MAX_PAGES, MAX_TEXT_CHARS, PageBatch
from nearfar.documents.pdf.annotations import remarks_on
from nearfar.documents.pdf.layout import Piece, lay_out
from nearfar.documents.pdf.words import Annotations, read_content, web_links
from nearfar.documents.pdf.writing import comparable, write
from nearfar.errors import ToolError
from nearfar.permissions.redaction import Redactor

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BOOKMARKS = 20_000

_MIN_DRAWN_OBJECTS = 20
"""The number of shapes from which a page with no text is a drawing, or has its letters as outlines."""
_MAX_STAMP_CHARS = 200
_SCAN_SHARE = 0.7
"""The share of a page that one image must cover to make it a scan, if it has no more text than a stamp."""


def count_pages(body: bytes) -> int:
    with closing(_open(body)) as pdf:
        return len(pdf)


def read_batch(body: bytes, first: int, last: int, seconds: float, redact: Redactor) -> PageBatch:
    """Read the pages from `first` to `last`, or as many as there is time for, which is at least one."""
    stop, stream = time.monotonic() + seconds, redact.stream()
    with closing(_open(body)) as pdf:
        pdf.init_forms()
        total, chars = len(pdf), 0
        pages: list[tuple[str, list[Piece]]] = []
        for index in range(first - 1, min(last, total)):
            fault, pieces = _read_page(pdf, index)
            pages.append((fault, [piece._replace(text=stream(piece.text)) for piece in pieces]))
            chars += sum(len(piece.text) for piece in pieces)
            if chars > MAX_TEXT_CHARS or time.monotonic() > stop:
                break
        numbers, bookmarks = range(first, first + len(pages)), _bookmarks(pdf)
    content = [(*page, bookmarks.get(number)) for number, page in zip(numbers, pages, strict=True)]
    return PageBatch(first, numbers.stop - 1, total, chars, bool(bookmarks), json.dumps(content).encode())


def join_batches(batches: Sequence[PageBatch], *, is_one_page: bool) -> Document:
    pages: dict[int, list[Piece]] = {}
    faults: dict[str, list[int]] = defaultdict(list)
    bookmarks: dict[int, dict[str, int]] = {}
    for batch in batches:
        for number, (fault, pieces, titles) in enumerate(json.loads(batch.content), batch.first):
            pages[number] = [Piece(*piece) for piece in pieces]
            faults[fault].append(number)
            if batch.has_bookmarks:
                bookmarks[number] = titles or {}
    last, total, chars = batches[-1].last, batches[-1].total, sum(batch.chars for batch in batches)
    notices = []
    if is_one_page:
        notices.append(f"The PDF is long, so only page {last} was converted, and positions count from its start.")
    elif last < total and (last >= MAX_PAGES or chars > MAX_TEXT_CHARS):
        notices.append(
            f"Only the first {last} of {total} pages were read: the limits are {MAX_PAGES:,} pages and "
            f"{MAX_TEXT_CHARS:,} characters. Ask for a later one with #page=N."
        )
    elif last < total:
        notices.append(
            f"Only pages 1-{last} of {total} have been converted so far, so this reply covers only those. "
            f"Repeat the call to go on from page {last + 1}, or ask for one page with #page=N."
        )
    if damaged := faults["damaged"]:
        notices.append(f"The PDF is damaged: these pages could not be read: {_some(damaged)}.")
    scanned, advice = faults["scanned"], "" if is_one_page else " #page=N gives one as an image."
    if not chars and not is_one_page and len(damaged) < len(pages):
        cause = "it is probably scanned, and reading its images takes OCR, which nearfar does not do"
        notices.append(f"This PDF of {total} page(s) has no text layer: {cause}.{advice}")
    elif scanned:
        notices.append(f"These pages are images with little or no text, probably scanned: {_some(scanned)}.{advice}")
    document = write(pages, total, bookmarks, notices) if chars or is_one_page else Document("", notices=notices)
    return replace(document, scanned_pages=scanned)


def render_page(body: bytes, number: int, longest_side: int) -> "Image":
    with closing(_open(body)) as pdf, closing(pdf[number - 1]) as page:
        # The size is rounded up, so half a pixel less keeps it within the limit.
        image: Image = page.render(scale=(longest_side - 0.5) / max(page.get_size())).to_pil().copy()
        return image


def _open(body: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise ToolError("the PDF is encrypted, and needs a password. Look for an unprotected copy.") from None
        raise ToolError("the PDF is damaged, incomplete or not a PDF. Look for another copy.") from None


def _read_page(pdf: pdfium.PdfDocument, index: int) -> tuple[str, list[Piece]]:
    """Return what is wrong with the page ("scanned", "damaged" or ""), and its text."""
    try:
        pieces = _laid_out(pdf, index)
        chars = sum(len(piece.text) for piece in pieces)
        return "scanned" if chars <= _MAX_STAMP_CHARS and _is_scan(pdf, index, has_text=chars > 0) else "", pieces
    except pdfium.PdfiumError:
        return "damaged", []


def _laid_out(pdf: pdfium.PdfDocument, index: int) -> list[Piece]:
    with closing(pdf[index]) as page:
        links, remarks = web_links(pdf, page), remarks_on(page)
        has_fields, check_boxes = _fields(pdf, page) if pdf.formenv else (False, [])
        if not has_fields:
            return lay_out(read_content(page, links, [], remarks), by_position=False)
        raw.FPDFPage_Flatten(page.raw, raw.FLAT_NORMALDISPLAY)
    # What was typed into the form is text once the page is loaded again. It is drawn last, far from its labels.
    with closing(pdf[index]) as page:
        return lay_out(read_content(page, links, check_boxes, remarks), by_position=True)


def _fields(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> tuple[bool, Annotations]:
    """Return whether the page has a form's fields, and the state of its check boxes and radio buttons."""
    has_fields, check_boxes = False, []
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation, rect = raw.FPDFPage_GetAnnot(page.raw, index), raw.FS_RECTF()
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET:
            has_fields, kind = True, raw.FPDFAnnot_GetFormFieldType(pdf.formenv.raw, annotation)
            is_box = kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
            if is_box and raw.FPDFAnnot_GetRect(annotation, rect):
                check_boxes.append((rect, "[x]" if raw.FPDFAnnot_IsChecked(pdf.formenv.raw, annotation) else "[ ]"))
        raw.FPDFPage_CloseAnnot(annotation)
    return has_fields, check_boxes


def _is_scan(pdf: pdfium.PdfDocument, index: int, *, has_text: bool) -> bool:
    with closing(pdf[index]) as page:
        if not has_text and raw.FPDFPage_CountObjects(page.raw) >= _MIN_DRAWN_OBJECTS:
            return True
        least = _SCAN_SHARE * page.get_width() * page.get_height() if has_text else 0
        images = (image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
        return any((right - left) * (top - bottom) >= least for left, bottom, right, top in images)


def _bookmarks(pdf: pdfium.PdfDocument) -> dict[int, dict[str, int]]:
    """Return, for each page number, the titles that point at it, with their levels."""
    pages: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in islice(pdf.get_toc(max_depth=6), MAX_BOOKMARKS):
        index = target.get_index() if (target := bookmark.get_dest()) else None
        if index is not None and (title := comparable(bookmark.get_title())):
            pages[index + 1].setdefault(title, bookmark.level + 1)
    return pages


def _some(pages: list[int]) -> str:
    return ", ".join(map(str, pages[:10])) + (f" and {len(pages) - 10} more" if len(pages) > 10 else "")
