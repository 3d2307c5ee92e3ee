"""Telling the format of a body, and decoding it by a browser's rules."""

import io
import re
import zlib
from contextlib import suppress
from gzip import GzipFile

from turbohtml.detect import detect

from nearfar.documents.formats import BINARY, FORMATS, HTML, Format, Sample
from nearfar.text.signatures import SIGNATURES, signed_type

_HEAD_BYTES = 1445
"""The number of bytes that the MIME Sniffing standard looks at."""
_DETECTION_BYTES = 500_000

# Servers give TypeScript files the type of MPEG streams, which share their extension.
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!mp2t|.*\+xml)|application/(x-)?(g?zip|tar|wasm)$")
_COMMON_TYPE = re.compile(r"font/(woff2?|[to]tf)|(audio|video)/(ogg|mp4|webm|wav|flac)|image/(avif|x-icon)")
_TEXT_TYPE = re.compile(r"text/|.*[/+](json|xml|javascript|yaml)$")

_BINARY_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
    r"<(!doctype\s+html|html|head|body|meta|title|script|style|iframe|main|article|div|table|font|h1|br|[abp])[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# text/html; charset="koi8-r"
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
# <?xml version="1.0" encoding="koi8-r"?>. A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.IGNORECASE)


def media_type(body: bytes, content_type: str | None) -> str:
    """Return the type that the body's signature shows, else the declared one, else ""."""
    if signed := signed_type(body):
        return signed
    declared = re.match(r"\s*([\w.+-]{1,40}/[\w.+-]{1,100})", content_type or "", re.ASCII)
    return declared[1].lower() if declared else ""


def known_media_type(body: bytes, content_type: str | None) -> str:
    """Return `media_type` if it is a well-known one, else "", so that a notice never has words a server made up."""
    from mimetypes import types_map

    media = media_type(body, content_type)
    return media if media in SIGNATURES or media in types_map.values() or _COMMON_TYPE.fullmatch(media) else ""


def format_of(body: bytes, content_type: str | None, path: str) -> Format:
    """Tell how to read a body. A declared text type is trusted, so an HTML file served as plain text stays source."""
    media, head = media_type(body, content_type), decode(body[:_HEAD_BYTES], content_type)
    declared_text = bool(_TEXT_TYPE.match(media))
    if not declared_text and _HTML_START.match(head) and b"%PDF-" not in body[:_HEAD_BYTES]:
        return HTML
    start = gunzip(body[: 10 * _HEAD_BYTES], _HEAD_BYTES)[0] if media == "application/gzip" else b""
    packs_text = bool(start) and not signed_type(start) and format_of(start, None, "") is not BINARY
    controls = len(_BINARY_CHARACTER.findall(head))
    # A log or a hostile page can hold a few control characters and still be text.
    is_binary = controls > max(8, len(head) // 50) and "\0" in head if declared_text else controls > 0
    is_binary = is_binary or media in SIGNATURES or bool(_BINARY_TYPE.match(media))
    sample = Sample(body, head, media, path.lower(), is_binary, packs_text)
    return next(each for each in FORMATS.values() if each.matches(sample))


def gunzip(body: bytes, most_bytes: int) -> tuple[bytes, bool]:
    """Return as much as can be unpacked, up to `most_bytes`, and whether that is all."""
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
    """Return the encodings named by the header and then by an XML declaration. Browsers skip an unknown one."""
    header, prolog = _CHARSET.search(content_type or ""), _XML_ENCODING.match(body)
    return [label for label in (header and header[1], prolog and prolog[1].decode()) if label]


def decode(body: bytes, content_type: str | None, *, html: bool = False) -> str:
    """Decode by the byte order mark, else the header, else the document's own declaration, else detection."""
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
