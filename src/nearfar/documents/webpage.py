"""Reading an HTML page within a limit, and saying where to go from one that only forwards or holds frames."""

import re
from dataclasses import replace

from nearfar.documents.document import Document, ReaderInput
from nearfar.documents.html import convert_html
from nearfar.documents.html.reading.parsing import parse_page
from nearfar.documents.signposts import MAX_OWN_CHARS, MAX_SIGNPOST_BYTES, fetchable, signpost_in

MAX_HTML_ELEMENTS = 250_000
BYTES_PER_ELEMENT = 125
"""The bytes of source that count as one more element. Each takes up to a kilobyte while it is converted."""
_ELEMENT = re.compile(rb"<[A-Za-z]")
_MAX_NAMED = 5


def read_html(page: ReaderInput) -> Document:
    body, (_, content_type, url, options, *_) = page.redact.in_markup(page.body), page
    source = _within_limit(body)
    document = convert_html(
        source, url=url, content_type=content_type, full_page=options.full_page, plain=options.plain
    )
    if len(source) == len(body):
        return _with_signposts(document, body, url)
    notice = (
        f"Only the first {len(source):,} of {len(body):,} bytes were converted: "
        f"the limit is {MAX_HTML_ELEMENTS:,} elements, or fewer if they are long. raw=true reads all of the source."
    )
    return replace(document, notices=[*document.notices, notice])


def _within_limit(body: bytes) -> bytes:
    if body.count(b"<") - body.count(b"</") + len(body) // BYTES_PER_ELEMENT < MAX_HTML_ELEMENTS:
        return body
    starts = (found.start() for found in _ELEMENT.finditer(body))
    beyond = (start for count, start in enumerate(starts) if count + start // BYTES_PER_ELEMENT >= MAX_HTML_ELEMENTS)
    return body[: next(beyond, None)]


def _with_signposts(document: Document, body: bytes, url: str) -> Document:
    """Add a notice that says where to go, if the page is little more than a way there."""
    if len(document.text) > MAX_OWN_CHARS or len(body) > MAX_SIGNPOST_BYTES:
        return document
    if (signpost := signpost_in(body, None, url)) and signpost.kind == "forward":
        notice = "This page only forwards to another; fetch the address below."
        return replace(
            document, notices=[*document.notices, notice], quoted=[f"Forwards to {signpost.url}"], needs_scripts=False
        )
    tree = parse_page(body, None)
    # Beside any text, an iframe is more likely a video or an advertisement than the content.
    frames = tree.select("frame[src]" if document.text else "frame[src], iframe[src]:not(noscript *)")
    if targets := fetchable([str(frame.attr("src")) for frame in frames], tree.base_url(url), url):
        more = f" and {len(targets) - _MAX_NAMED} more" if len(targets) > _MAX_NAMED else ""
        notice = f"This page shows others in frames, which must each be fetched: those below{more}."
        frames_named = [f"Frame: {target}" for target in targets[:_MAX_NAMED]]
        return replace(document, notices=[*document.notices, notice], quoted=frames_named)
    return document
