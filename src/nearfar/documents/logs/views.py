"""A fetched log's failures, or its lines that match a query, as a page's view."""

import re
from collections.abc import Iterator

from nearfar.documents.logs.excerpts import MAX_LINES
from nearfar.documents.logs.failures import outline_log
from nearfar.documents.logs.matching import match_lines
from nearfar.documents.logs.skimming import skim
from nearfar.documents.reader.views import PageView
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import checkpoint

_BLOCK = re.compile(r"(?s:.){1,262144}+.*+\n?")


def log_view(text: str, query: str, limit: int) -> PageView:
    """Show the failures of a redacted log, or with a `query` the lines that match it."""
    redact = Redactor((), {}).stream("text")
    if query:
        view = match_lines(_blocks(text), query, redact, MAX_LINES, limit)
    else:
        view = outline_log(skim(_blocks(text), redact), MAX_LINES, limit)
    spans = view.excerpts()
    ending = (
        "To read on, add a range of lines to the URL, as in #L{start_line}-L{end_line}.".format(**spans[0])
        if spans
        else ""
    )
    return PageView(view.text(), notes=view.notices, ending=ending, data={"excerpts": spans})


def _blocks(text: str) -> Iterator[str]:
    for block in _BLOCK.finditer(text):
        checkpoint()
        yield block[0]
