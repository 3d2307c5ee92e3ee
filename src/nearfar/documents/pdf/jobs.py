"""The jobs that a worker runs on a PDF. This module loads no PDFium, so that the parent process can name them."""

from collections.abc import Sequence

from nearfar.documents.blocks import redacted
from nearfar.documents.conversion import finished
from nearfar.documents.pdf import PageBatch
from nearfar.documents.sections import Sections
from nearfar.permissions.redaction import MARK, Redactor


def count_pages(body: bytes) -> int:
    from nearfar.documents.pdf import reading

    return reading.count_pages(body)


def read_batch(body: bytes, first: int, last: int, seconds: float, redact: Redactor) -> PageBatch:
    from nearfar.documents.pdf import reading

    return reading.read_batch(body, first, last, seconds, redact)


def join_batches(batches: Sequence[PageBatch], is_one_page: bool, redact: Redactor) -> Sections:
    from nearfar.documents.pdf import reading

    document = reading.join_batches(batches, is_one_page=is_one_page)
    redact.has_redacted |= MARK in document.text  # The batches come redacted, but for a key that spans two.
    return finished(redacted(document, redact))
