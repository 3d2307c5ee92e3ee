"""Converting the bytes of any readable format to a document that is safe to print."""

import re
from dataclasses import replace
from pkgutil import resolve_name

from nearfar.documents.blocks import invisible_notice, redacted, rewrite, with_bounded_sections
from nearfar.documents.document import ConversionOptions, Document, ReaderInput
from nearfar.documents.formats import FORMATS, HTML, LOG, MARKDOWN, TEXT, Format, format_named
from nearfar.documents.markdown import read_markdown
from nearfar.documents.media import decode, format_of, gunzip, media_type
from nearfar.documents.plain import read_text
from nearfar.documents.sections import Sections
from nearfar.errors import ToolError
from nearfar.permissions.redaction import Redactor
from nearfar.text.printable import printable, without_invisible
from nearfar.text.terminal import CLEANED_NOTICE, as_displayed, without_split_secrets

MAX_GUNZIPPED_BYTES = 20_000_000
MAX_CONTROL_CHARS = 500_000
"""The most control characters to keep. Spelling one out takes time and makes it four times as long."""

_CONTROLS = r"\x00-\x08\x0b\x0e-\x1f\x7f-\x9f"
_MOST_CONTROLS = re.compile(rf"(?:[^{_CONTROLS}]*+[{_CONTROLS}]){{{MAX_CONTROL_CHARS}}}+(?=.)", re.DOTALL)
_PROSE_PATH = re.compile(r"(/[^./]*|\.(txt|text|rst))$", re.IGNORECASE)


def convert(source: ReaderInput, format_name: str) -> Sections:
    """Convert a body. Call this in a worker: it parses bytes that nobody has vouched for."""
    form = FORMATS[format_name]
    # From HTML, all that a reader cannot see is dropped without a word. Other text is expected to arrive as it is.
    return finished(
        redacted(_read(source, form), source.redact), reports_invisible=form is not HTML or source.options.raw
    )


def read_packed_text(path: str, text: str) -> Document | None:
    """Convert a text file whose words a search cannot find in its bytes, such as a notebook, or else return None."""
    if not ((form := format_named(path)).is_packed and form.is_text):
        return None
    return _run_reader(
        ReaderInput(
            text.encode("utf-8", "replace"), None, path, ConversionOptions(full_page=True), Redactor((), {}), text
        ),
        form,
    )


def finished(document: Document, *, reports_invisible: bool = True) -> Sections:
    document = with_bounded_sections(document)
    visible = replace(rewrite(document, without_invisible), title=without_invisible(document.title))
    if (dropped := len(document.text) - len(visible.text)) and reports_invisible:
        visible = replace(visible, notices=[*visible.notices, invisible_notice(dropped)])
    return Sections(rewrite(visible, printable))


def read_gzip(source: ReaderInput) -> Document:
    unpacked, is_whole = gunzip(source.body, MAX_GUNZIPPED_BYTES)
    name = source.url.partition("?")[0].removesuffix(".gz")
    document = _read(
        source._replace(body=unpacked, content_type="text/plain", url=name), format_of(unpacked, "text/plain", name)
    )
    cause = "that is the limit" if len(unpacked) == MAX_GUNZIPPED_BYTES else "the rest is missing or damaged"
    notices = [] if is_whole else [f"Only the first {len(unpacked):,} bytes were unpacked: {cause}."]
    return replace(document, notices=[*document.notices, *notices])


def _read(source: ReaderInput, form: Format) -> Document:
    body, content_type, url, options, redact, _ = source
    has_reader = form.reader and not (options.raw and form.is_text)
    # An HTML page is decoded by its own parser.
    if has_reader and (form is HTML or not form.is_text):
        if not (document := _run_reader(source, form)):
            raise ToolError(f"it is not a whole {form.name} file.")
        return document
    text, notices = decode(body, content_type, html=form is HTML), []
    if form is LOG and not options.raw and len(displayed := as_displayed(text)) < len(text):
        text, notices = displayed, [CLEANED_NOTICE]
    text = without_split_secrets(text, redact)
    # A browser shows a lone carriage return as a line break. On a terminal it would overwrite the line.
    text = re.sub(r"\r(?!\n)", "\n", text)
    if bearable := _MOST_CONTROLS.match(text):
        text = bearable[0]
        notices += [f"The rest of the body is left out: the limit is {MAX_CONTROL_CHARS:,} control characters."]
    if has_reader:
        if document := _run_reader(source._replace(text=text), form):
            return replace(document, notices=[*document.notices, *notices])
        notices.append(f"This is not a whole {form.name} of a known version, so it is shown as it is.")
    if form is MARKDOWN:
        document = read_markdown(redact(text), plain=options.plain and not options.raw)
    else:
        is_plain = form is TEXT and media_type(body, content_type) in ("", "text/plain", "text/x-rst")
        document = read_text(text, prose=is_plain and bool(_PROSE_PATH.search(url.partition("?")[0])))
    return replace(document, notices=[*document.notices, *notices], is_log=form is LOG)


def _run_reader(source: ReaderInput, form: Format) -> Document | None:
    document: Document | None = resolve_name(f"{__package__}.{form.reader}")(source)
    return document
