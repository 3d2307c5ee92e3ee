"""Converting a PDF. That is done in batches of pages, so that a call can stop between two, and the next go on."""

from typing import NamedTuple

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
    """The pages as JSON, which only a worker unpacks."""
