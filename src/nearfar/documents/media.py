"""What kind of thing a body is, and its bytes as text, by a browser's rules."""

import io
import re
import zlib
from contextlib import suppress
from gzip import GzipFile
from typing import Literal

from turbohtml.detect import detect

from nearfar.text.signatures import IMAGE_TYPES, SIGNATURES, signed_type

MediaKind = Literal["html", "markdown", "text", "pdf", "office", "notebook", "feed", "gzip", "image", "binary"]

_HEAD_BYTES = 1445
"""As much as the MIME Sniffing standard looks at."""
_DETECTION_BYTES = 500_000

# Servers give TypeScript files the type of MPEG streams, which share their extension.
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!mp2t|.*\+xml)|application/(x-)?(g?zip|tar|wasm)$")
_COMMON_TYPE = re.compile(r"font/(woff2?|[to]tf)|(audio|video)/(ogg|mp4|webm|wav|flac)|image/(avif|x-icon)")
_TEXT_TYPE = re.compile(r"text/|.*[/+](json|xml|javascript|yaml)$")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_MARKDOWN_TYPES = ("text/markdown", "text/x-markdown")
_MARKDOWN_PATH = re.compile(r"(\.(md|mdx|markdown)|/llms(-full)?\.txt)$", re.IGNORECASE)

_BINARY_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
    r"<(!doctype\s+html|html|head|body|meta|title|script|style|iframe|main|article|div|table|font|h1|br|[abp])[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# <?xml version="1.0"?><rss version="2.0">, or the same for Atom and RSS 1.0
_FEED_START = re.compile(
    r"\s*+(?:(?:<\?[^>]*+>|<!--(?>.*?-->)|<!DOCTYPE rss[^>\[]*+>)\s*+)*+"
    r"<(?:rss[\s>]|feed\s[^>]*/2005/Atom|rdf:RDF\s[^>]*/rss/1\.0)",
    re.DOTALL,
)
# The header of a document's main part in a zip archive, with its name. In a folder of the archive, it does not count.
_OFFICE_PART = re.compile(
    rb"PK\x03\x04.{26}(?:word/document\d?|xl/workbook|ppt/presentation|META-INF/container)\.xml", re.DOTALL
)
_JSON_START = re.compile(r'\s*(\{\s*"[^"]*"\s*:|\[\s*(\{\s*"|"[^"]*"\s*[,\]]))')
# text/html; charset="koi8-r"
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
# <?xml version="1.0" encoding="koi8-r"?>. A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.IGNORECASE)


def media_type(body: bytes, content_type: str | None) -> str:
    """The type that the body's signature shows, else the declared one, else nothing."""
    if signed := signed_type(body):
        return signed
    declared = re.match(r"\s*([\w.+-]{1,40}/[\w.+-]{1,100})", content_type or "", re.ASCII)
    return declared[1].lower() if declared else ""


def known_media_type(body: bytes, content_type: str | None) -> str:
    """Like `media_type`, but never words that a server made up, so it is fit for a notice."""
    from mimetypes import types_map

    media = media_type(body, content_type)
    return media if media in SIGNATURES or media in types_map.values() or _COMMON_TYPE.fullmatch(media) else ""


def kind_of(body: bytes, content_type: str | None, path: str) -> MediaKind:
    """How to read a body. A declared text type is trusted, so an HTML file served as plain text stays source."""
    media = media_type(body, content_type)
    head = decode(body[:_HEAD_BYTES], content_type)
    declared_text = bool(_TEXT_TYPE.match(media))
    if not declared_text and _HTML_START.match(head):
        return "html"
    if signed_type(body) in IMAGE_TYPES:
        return "image"
    if media == "application/pdf":
        return "pdf"
    if media == "application/zip" and _OFFICE_PART.search(body):
        return "office"
    if media == "application/gzip" and (start := gunzip(body[: 10 * _HEAD_BYTES], _HEAD_BYTES)[0]):
        is_text = not signed_type(start) and kind_of(start, None, "") != "binary"
        return "gzip" if is_text else "binary"
    controls = len(_BINARY_CHARACTER.findall(head))
    # A log or a hostile page can hold a few control characters and still be text.
    is_binary = controls > max(8, len(head) // 50) and "\0" in head if declared_text else controls > 0
    if is_binary or media in SIGNATURES or _BINARY_TYPE.match(media):
        return "binary"
    if _FEED_START.match(head) and (media != "text/plain" or path.lower().endswith((".atom", ".rss"))):
        return "feed"
    if media == "application/x-ipynb+json" or (path.lower().endswith(".ipynb") and _JSON_START.match(head)):
        return "notebook"
    if media in _HTML_TYPES:
        return "text" if _JSON_START.match(head) else "html"
    if media in _MARKDOWN_TYPES and head.lstrip().lower().startswith("<!doctype html"):
        return "html"
    return "markdown" if media in _MARKDOWN_TYPES or _MARKDOWN_PATH.search(path) else "text"


def gunzip(body: bytes, most_bytes: int) -> tuple[bytes, bool]:
    """As much as can be unpacked, and whether that is all."""
    pieces: list[bytes] = []
    size = 0
    with suppress(OSError, EOFError, zlib.error), GzipFile(fileobj=io.BytesIO(body)) as packed:
        while size <= most_bytes:
            if not (piece := packed.read1(min(most_bytes + 1, 1 << 16))):
                return b"".join(pieces), True
            pieces.append(piece)
            size += len(piece)
    return b"".join(pieces)[:most_bytes], False


def declared_encodings(body: bytes, content_type: str | None) -> list[str]:
    """The labels in the header and in an XML declaration, in that order. Browsers skip one that they don't know."""
    header, prolog = _CHARSET.search(content_type or ""), _XML_ENCODING.match(body)
    return [label for label in (header and header[1], prolog and prolog[1].decode()) if label]


def decode(body: bytes, content_type: str | None, *, html: bool = False) -> str:
    """By the byte order mark, else the header, else the document's own declaration, else detection."""
    if (marked := detect(body[:3])).bom and marked.codec:
        return body.decode(marked.codec).removeprefix("\ufeff")
    for label in declared_encodings(body, content_type):
        with suppress(LookupError):
            return body.decode(f"whatwg-{label}")
    # A body that was cut may end inside a character, which would rule out its own encoding.
    sample = body[:_DETECTION_BYTES]
    sample = sample.rstrip(bytes(range(0x80, 0x100))) if len(sample) >= _HEAD_BYTES else sample
    # Outside HTML, a <meta> tag is only an example of one.
    found = detect(sample if html else sample.replace(b"<", b" "))
    if sample.isascii() and found.encoding in (None, "windows-1252"):
        with suppress(UnicodeDecodeError):
            return body.decode()
    return body.decode(found.codec or "utf-8", "replace")
