"""HTML to Markdown or plain text: parse, walk the tree once, choose the main content, and write it."""

from nearfar.pages.document import Document
from nearfar.pages.html.links import Links
from nearfar.pages.html.page import read_page
from nearfar.pages.html.selection import select_main_content
from nearfar.pages.html.writer import write

__all__ = ["convert_html", "to_markdown"]


def to_markdown(html: str | bytes, url: str | None = None, content_type: str | None = None) -> str:
    """The main content of a page as Markdown.

    Links resolve against `url`. Bytes are decoded as a browser would, given the `content_type` header.
    """
    return convert_html(html, url=url, content_type=content_type).text


def convert_html(
    source: str | bytes,
    *,
    url: str | None = None,
    content_type: str | None = None,
    full_page: bool = False,
    plain: bool = False,
) -> Document:
    """Convert a page. `full_page` keeps everything visible, and `plain` leaves out the Markdown marks."""
    url = url or ""
    page = read_page(source, url, content_type, keep_chrome=full_page)
    pieces = page.flow.pieces
    kept = list(range(len(pieces))) if full_page else select_main_content(page.flow, page.head)
    written = write(page.flow, kept, Links(page.base_url, url), plain=plain)
    omitted_chars = sum(len(piece.text) for piece in pieces) - sum(len(pieces[position].text) for position in kept)
    return Document(
        text=written.text,
        blocks=written.blocks,
        anchors=written.anchors,
        anchor_stops=written.anchor_stops,
        title=page.head.title,
        omitted_chars=page.chrome_chars + omitted_chars,
        needs_scripts=page.is_shell,
    )
