"""Reading the web pages inside a package: the chapters of an EPUB, and the pages that are inserted in a Word file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError

from nearfar.documents.document import Document
from nearfar.documents.html import convert_html
from nearfar.documents.office.content import Content, Paragraph, placeholder, plain
from nearfar.documents.office.losses import paragraphs
from nearfar.documents.office.package import OfficePackage, joined, value
from nearfar.errors import ToolError
from nearfar.text.decoding import decode

CONTAINER = "META-INF/container.xml"

# XHTML may close any tag in itself, which HTML's parser does not heed.
_SELF_CLOSED = re.compile(rb"<(?!(?:br|img|hr|meta|link|col|input|wbr)\b)([a-z][\w:-]*+)([^<>]*+)(?<=/)>")


def _chapter_names(package: OfficePackage) -> list[str]:
    """List the parts of an EPUB in the order of reading."""
    name = value(package.tree(CONTAINER), ".//rootfile", "full-path")
    root = package.tree(name)
    parts = {
        each.get("id"): joined(name, unquote(each.get("href", "")))
        for each in root.iterfind("manifest/item")
        if "html" in each.get("media-type", "")
    }
    names = list(
        dict.fromkeys(parts[own] for each in root.iterfind("spine/itemref") if (own := each.get("idref")) in parts)
    )
    locked = {
        joined("", unquote(each.get("URI", "")))
        for each in package.tree("META-INF/encryption.xml").iter("CipherReference")
    }
    if locked.intersection(names):
        raise ToolError("the book is encrypted against copying. Look for an unprotected copy.")
    if not names:
        raise ValueError
    return names


def chapter_paragraphs(package: OfficePackage) -> Iterator[list[str]]:
    """Yield the pieces of text in the chapters' XML, for the check. A chapter that is only valid HTML has none."""
    for name in _chapter_names(package):
        with suppress(ParseError):
            yield from paragraphs(package.tree(name))


def chapters(package: OfficePackage) -> Iterator[Document]:
    for name in _chapter_names(package):
        source = _SELF_CLOSED.sub(lambda tag: b"<%b%b></%b>" % (tag[1], tag[2][:-1], tag[1]), package.read(name))
        yield _convert(source)


def inserted_page(package: OfficePackage, name: str) -> Content:
    """Read a file that Word is to insert when it opens the document."""
    data, suffix = package.read(name), name.lower().rpartition(".")[2]
    if suffix in ("mht", "mhtml"):
        pages = [
            each.get_payload(decode=True)
            for each in message_from_bytes(data).walk()
            if each.get_content_type() == "text/html"
        ]
        return [Paragraph(markdown=_convert(each).text) for each in pages if isinstance(each, bytes)]
    if suffix in ("htm", "html", "xhtml") or re.match(rb"\W{0,10}(?i:!doctype html|html)", data):
        return [Paragraph(markdown=_convert(data).text)]
    return plain(decode(data)) if suffix == "txt" else [Paragraph([placeholder("embedded document, not shown")])]


def _convert(source: bytes) -> Document:
    return convert_html(decode(source), full_page=True)
