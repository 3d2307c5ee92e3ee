"""One record for each format of document: how to tell it, what reads it, and how the tools treat its files.

A reader goes by its name, so that importing this table loads none.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from nearfar.documents.logs.recognition import is_gzipped_log, is_log
from nearfar.text.signatures import IMAGE_TYPES, signed_type


class Sample(NamedTuple):
    """The facts about a body from which its format is recognised."""

    body: bytes
    head: str
    """The start of the body, decoded."""
    media: str
    """The media type that the body shows, or else the declared one."""
    path: str
    """The path of the file or URL, in lower case."""
    is_binary: bool
    packs_text: bool
    """Whether the body is compressed text."""


class Format(NamedTuple):
    name: str
    matches: Callable[[Sample], object]
    reader: str = ""
    """The `module:function` in this package that converts a ReaderInput. It returns None for a damaged one."""
    suffixes: tuple[str, ...] = ()
    """The suffixes of this format's files, in lower case."""
    is_text: bool = False
    """Whether the bytes are text, so that they can be redacted and stored as they are, and `raw` shows them."""
    is_packed: bool = False
    """Whether a search must convert the file to see its words. Unless it `is_text`, that is done only on request."""
    opens_converted: bool = False
    """Whether `read` converts the file unless asked for its source."""
    has_parts: bool = False
    """Whether a path may name a part of the file after `#`."""
    has_own_lines: bool = False
    """Whether conversion keeps the file's lines, so that a fragment can name them."""
    is_escaped: bool = False
    """Whether conversion adds Markdown's escapes and emphasis inside sentences."""


# <?xml version="1.0"?><rss version="2.0">, or the same for Atom and RSS 1.0
_FEED_START = (
    r"(?s)\s*+(?:(?:<\?[^>]*+>|<!--(?>.*?-->)|<!DOCTYPE rss[^>\[]*+>)\s*+)*+"
    r"<(?:rss[\s>]|feed\s[^>]*/2005/Atom|rdf:RDF\s[^>]*/rss/1\.0)"
)
# The header of a document's main part in a zip archive, with its name. In a folder of the archive, it does not count.
_OFFICE_PART = (
    rb"(?s)PK\x03\x04.{26}(?:(?i:(?:word.document\d?|xl.workbook|ppt.presentation|META-INF/container)\.(?:xml|bin))"
    rb"|mimetype.{0,60}?application/vnd\.oasis)"
)
_OFFICE_STREAMS = ("WordDocument", "Workbook", "Book", "PowerPoint Document", "EncryptedPackage")
_OFFICE_SUFFIXES = (
    ".doc .docm .docx .dotx .epub .odp .ods .odt .potx .pps .ppsx .ppt .pptm .pptx .rtf .xls .xlsb .xlsm .xlsx .xltx"
)
_LATE_PDF_HEADER = rb"(?s).{0,1024}%PDF-\d"
_JSON_START = r'\s*(\{\s*"[^"]*"\s*:|\[\s*(\{\s*"|"[^"]*"\s*[,\]]))'
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_LOG_TYPES = ("", "text/plain", "text/x-log", "application/octet-stream")
_MARKDOWN_TYPES = ("text/markdown", "text/x-markdown")
_MARKDOWN_ENDINGS = (".md", ".mdx", ".markdown", "/llms.txt", "/llms-full.txt")


def _is_pdf(sample: Sample) -> object:
    """Readers take a PDF with a kilobyte before its header. A text that only quotes a header is not one."""
    may_be = sample.path.endswith(PDF.suffixes) or (
        not sample.media.startswith("text/") and b"%%EOF" in sample.body[-100:]
    )
    return sample.media == "application/pdf" or (may_be and re.match(_LATE_PDF_HEADER, sample.body))


def _is_office(sample: Sample) -> object:
    is_named = sample.path.endswith(OFFICE.suffixes)
    if sample.media == "application/x-ole-storage":
        return is_named or any(f"{name}\0".encode("utf-16-le") in sample.body for name in _OFFICE_STREAMS)
    if sample.media == "application/zip":
        return is_named or re.search(_OFFICE_PART, sample.body)
    return sample.head.lstrip().startswith("{\\" if is_named else "{\\rtf")


def _is_delimited(sample: Sample) -> bool:
    is_named = sample.path.endswith(DELIMITED.suffixes) and sample.media not in _HTML_TYPES
    return is_named or sample.media in ("text/csv", "application/csv", "text/tab-separated-values")


def _is_feed(sample: Sample) -> object:
    may_be = sample.media != "text/plain" or sample.path.endswith(FEED.suffixes)
    return may_be and re.match(_FEED_START, sample.head)


def _is_notebook(sample: Sample) -> object:
    is_named = sample.path.endswith(NOTEBOOK.suffixes)
    return sample.media == "application/x-ipynb+json" or (is_named and re.match(_JSON_START, sample.head))


def _is_html(sample: Sample) -> bool:
    if sample.media in _MARKDOWN_TYPES:
        return sample.head.lstrip().lower().startswith("<!doctype html")
    return sample.media in _HTML_TYPES and not re.match(_JSON_START, sample.head)


def _is_markdown(sample: Sample) -> bool:
    is_named = sample.path.endswith(_MARKDOWN_ENDINGS) and sample.media not in _HTML_TYPES
    return is_named or sample.media in _MARKDOWN_TYPES


def _is_log(sample: Sample) -> bool:
    return sample.media in _LOG_TYPES and is_log(sample.path, sample.body)


IMAGE = Format("image", lambda sample: signed_type(sample.body) in IMAGE_TYPES)
PDF = Format(
    "pdf",
    _is_pdf,
    suffixes=(".pdf",),
    is_packed=True,
    opens_converted=True,
    has_parts=True,
)
"""The PDF format. It has no reader, since it is converted in batches of pages: see `reader/pdfs.py`."""
OFFICE = Format(
    "office",
    _is_office,
    "office.reading:read_office",
    tuple(_OFFICE_SUFFIXES.split()),
    is_packed=True,
    opens_converted=True,
    has_parts=True,
    is_escaped=True,
)
GZIP = Format("gzip", lambda sample: sample.packs_text, "conversion:read_gzip", (".gz",), has_own_lines=True)
BINARY = Format("binary", lambda sample: sample.is_binary)
FEED = Format("feed", _is_feed, "feed:read_feed", (".atom", ".rss"), is_text=True, opens_converted=True)
NOTEBOOK = Format(
    "notebook",
    _is_notebook,
    "notebook:read_notebook",
    (".ipynb",),
    is_text=True,
    is_packed=True,
    opens_converted=True,
    has_parts=True,
)
HTML = Format("html", _is_html, "webpage:read_html", (".html", ".htm", ".xhtml"), is_text=True, has_parts=True)
DELIMITED = Format(
    "delimited",
    _is_delimited,
    "tables.delimited:read_delimited",
    (".csv", ".tsv", ".tab", ".psv"),
    is_text=True,
    has_parts=True,
    has_own_lines=True,
)
MARKDOWN = Format("markdown", _is_markdown, is_text=True, has_own_lines=True)
LOG = Format("log", _is_log, is_text=True, has_own_lines=True)
TEXT = Format("text", lambda _: True, is_text=True, has_own_lines=True)

FORMATS = {
    each.name: each for each in (IMAGE, PDF, OFFICE, GZIP, BINARY, FEED, NOTEBOOK, HTML, DELIMITED, MARKDOWN, LOG, TEXT)
}
"""All formats by name, in the order tried. The first that matches a body is its format."""
PACKED_SUFFIXES = tuple(suffix for each in FORMATS.values() if each.is_packed for suffix in each.suffixes)
ARCHIVE_SUFFIXES = tuple(
    ".zip .jar .war .ear .aar .apk .whl .egg .nupkg .snupkg .vsix .xpi .gem .crate "  # noqa: SIM905
    ".tar .tar.gz .tgz .tar.bz2 .tbz2 .tbz .tar.xz .txz .tar.zst .tzst".split()
)
"""The suffixes of the files that a path can name as a folder."""
_BY_SUFFIX = {suffix: each for each in FORMATS.values() for suffix in each.suffixes}


def format_named(path: str) -> Format:
    """Tell a file's format by its suffix alone."""
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower(), TEXT)


def is_packed(path: str) -> bool:
    return path.lower().endswith(PACKED_SUFFIXES)


def is_archive(path: str) -> bool:
    return path.lower().endswith(ARCHIVE_SUFFIXES)


def is_set_aside(path: str) -> bool:
    """Whether a search of a folder lists the file for later, as its words are not in its bytes."""
    return is_packed(path) or is_gzipped_log(path)


def is_opaque(path: str) -> bool:
    """Whether a file is a document whose bytes are not text, as a PDF is."""
    return is_packed(path) and not format_named(path).is_text
