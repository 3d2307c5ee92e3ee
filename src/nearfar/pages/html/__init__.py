"""HTML to Markdown or plain text: parse, walk the tree once, choose the main content, and write it."""

from turbohtml import Document as Tree

from nearfar.pages.document import Document
from nearfar.pages.html.assembly import assemble
from nearfar.pages.html.links import Links
from nearfar.pages.html.parsing import parse_page
from nearfar.pages.html.selection import select_main_content
from nearfar.pages.html.visibility import Visibility
from nearfar.pages.html.walk import Walker
from nearfar.pages.html.writer import printable, write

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
    tree = parse_page(source, content_type)
    assemble(tree)
    walker = Walker(Visibility(tree))
    flow = walker.read(tree)
    kept = list(range(len(flow.pieces))) if full_page else select_main_content(flow)
    text, blocks, anchors = write(flow, kept, Links(tree.base_url(url or ""), url or ""), plain=plain)
    visible_chars = sum(len(piece.text) for piece in flow.pieces)
    kept_chars = sum(len(flow.pieces[position].text) for position in kept)
    needs_scripts = kept_chars < 50 and bool(tree.select_one("script"))
    return Document(text, blocks, anchors, _title_of(tree), visible_chars - kept_chars, needs_scripts)


def _title_of(tree: Tree) -> str:
    title = tree.select_one("title:not(svg *)")
    return printable(" ".join(title.text.split())) if title else ""
