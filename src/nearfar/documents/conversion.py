"""Bytes of any readable kind, as a document that is safe to print."""

import re
from dataclasses import replace
from typing import NamedTuple

from nearfar.documents.blocks import redacted, rewrite, with_bounded_sections
from nearfar.documents.document import Document
from nearfar.documents.markdown import read_markdown
from nearfar.documents.media import MediaKind, decode, gunzip, kind_of, media_type
from nearfar.documents.notebook import read_notebook, shortened
from nearfar.documents.plain import read_text
from nearfar.documents.sections import Sections
from nearfar.permissions.redaction import Redactor
from nearfar.text.printable import printable, without_invisible

MAX_HTML_ELEMENTS = 250_000
BYTES_PER_ELEMENT = 125
"""An element takes up to a kilobyte while it is converted, and so does this much source, which counts as one more."""
MAX_GUNZIPPED_BYTES = 20_000_000
MAX_CONTROL_CHARS = 500_000
"""Each is spelled out, which takes time and makes it four times as long."""

_CONTROLS = r"\x00-\x08\x0b\x0e-\x1f\x7f-\x9f"
_MOST_CONTROLS = re.compile(rf"(?:[^{_CONTROLS}]*+[{_CONTROLS}]){{{MAX_CONTROL_CHARS}}}+(?=.)", re.DOTALL)
_ELEMENT = re.compile(rb"<[A-Za-z]")
_PROSE_PATH = re.compile(r"(/[^./]*|\.(txt|text|rst))$", re.IGNORECASE)


class ConversionOptions(NamedTuple):
    plain: bool = False
    full_page: bool = False
    raw: bool = False
    only_page: int = 0
    last_page: int = 0
    """Of a PDF: the one page to convert, or else how many from its start. `Reader.narrowed` sets one of the two."""


def convert(
    body: bytes, kind: MediaKind, content_type: str | None, url: str, options: ConversionOptions, redact: Redactor
) -> Sections:
    """Call this in a worker: it parses bytes that nobody has vouched for. For a PDF, see `batches.py`."""
    document = redacted(_read(body, kind, content_type, url, options, redact), redact)
    # From HTML, all that a reader cannot see is dropped without a word. Other text is expected to arrive as it is.
    return finished(document, reports_invisible=kind != "html" or options.raw)


def finished(document: Document, *, reports_invisible: bool = True) -> Sections:
    document = with_bounded_sections(document)
    visible = replace(rewrite(document, without_invisible), title=without_invisible(document.title))
    if (dropped := len(document.text) - len(visible.text)) and reports_invisible:
        notice = f"{dropped:,} invisible characters, which can hide text or reorder it, were removed."
        visible = replace(visible, notices=[*visible.notices, notice])
    return Sections(rewrite(visible, printable))


def _read(
    body: bytes, kind: MediaKind, content_type: str | None, url: str, options: ConversionOptions, redact: Redactor
) -> Document:
    if kind == "office":
        from nearfar.documents.office import read_office

        return read_office(body, plain=options.plain)
    if kind == "gzip":
        return _read_gzip(body, url, options, redact)
    if kind == "html" and not options.raw:
        return _read_html(redact.in_markup(body), content_type, url, options)
    # A browser shows a lone carriage return as a line break. On a terminal it would overwrite the line.
    text = re.sub(r"\r(?!\n)", "\n", decode(body, content_type, html=kind == "html"))
    notices = []
    if bearable := _MOST_CONTROLS.match(text):
        text = bearable[0]
        notices = [f"The rest of the body is left out: the limit is {MAX_CONTROL_CHARS:,} control characters."]
    if kind in ("notebook", "feed") and not options.raw:
        if converted := _read_structured(text, kind, url, options, redact):
            return replace(converted, notices=[*converted.notices, *notices])
        notices.append(f"This is not a whole {kind} of a known version, so it is shown as it is.")
    if kind == "markdown":
        document = read_markdown(redact(text), plain=options.plain and not options.raw)
    else:
        is_plain = kind == "text" and media_type(body, content_type) in ("", "text/plain", "text/x-rst")
        document = read_text(text, prose=is_plain and bool(_PROSE_PATH.search(url.partition("?")[0])))
    return replace(document, notices=[*document.notices, *notices])


def _read_structured(
    text: str, kind: MediaKind, url: str, options: ConversionOptions, redact: Redactor
) -> Document | None:
    if kind == "notebook":
        shorten = (lambda output: output) if options.full_page else (lambda output: shortened(redact(output)))
        return read_notebook(text, plain=options.plain, shorten=shorten)
    from nearfar.documents.feed import read_feed

    return read_feed(redact.in_reply(text), url, plain=options.plain)


def _read_gzip(body: bytes, url: str, options: ConversionOptions, redact: Redactor) -> Document:
    unpacked, is_whole = gunzip(body, MAX_GUNZIPPED_BYTES)
    name = url.partition("?")[0].removesuffix(".gz")
    document = _read(unpacked, kind_of(unpacked, "text/plain", name), "text/plain", name, options, redact)
    cause = "that is the limit" if len(unpacked) == MAX_GUNZIPPED_BYTES else "the rest is missing or damaged"
    notices = [] if is_whole else [f"Only the first {len(unpacked):,} bytes were unpacked: {cause}."]
    return replace(document, notices=[*document.notices, *notices])


def _read_html(body: bytes, content_type: str | None, url: str, options: ConversionOptions) -> Document:
    from nearfar.documents.html import convert_html
    from nearfar.documents.signposts import with_signposts

    source = _within_limit(body)
    document = convert_html(
        source, url=url, content_type=content_type, full_page=options.full_page, plain=options.plain
    )
    if len(source) == len(body):
        return with_signposts(document, body, url)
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
