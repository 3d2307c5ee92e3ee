"""A PDF is converted in batches of pages, so that a call can stop between two, and the next call go on from there.

This module loads no PDFium, so the parent process can name the jobs here. Run them in a worker.
"""

from collections.abc import Sequence
from typing import NamedTuple

from nearfar.documents.blocks import redacted
from nearfar.documents.conversion import finished
from nearfar.documents.sections import Sections
from nearfar.permissions.redaction import MARK, Redactor

MAX_PAGES = 10_000
MAX_TEXT_CHARS = 20_000_000
RUNNING_HEADS_NOTICE = "Lines that repeat at the top or bottom of the pages are shown once."


class PageBatch(NamedTuple):
    first: int
    last: int
    total: int
    """The number of pages in the file."""
    chars: int
    has_bookmarks: bool
    content: bytes
    """JSON, which only a worker unpacks."""


def count_pages(body: bytes) -> int:
    from nearfar.documents import pdf

    return pdf.count_pages(body)


def read_batch(body: bytes, first: int, last: int, seconds: float, redact: Redactor) -> PageBatch:
    from nearfar.documents import pdf

    return pdf.read_batch(body, first, last, seconds, redact)


def join_batches(batches: Sequence[PageBatch], is_one_page: bool, redact: Redactor) -> Sections:
    from nearfar.documents import pdf

    document = pdf.join_batches(batches, is_one_page=is_one_page)
    redact.has_redacted |= MARK in document.text  # The batches come redacted, but for a key that spans two.
    return finished(redacted(document, redact))
