"""HTML to Markdown or plain text: read the page into blocks, select its main content, and write that."""

from dataclasses import replace
from typing import TYPE_CHECKING

from nearfar.documents.document import Document
from nearfar.documents.html.reading.page import read_page
from nearfar.documents.html.selecting.selection import select_main_content
from nearfar.documents.html.writing.links import LinkResolver
from nearfar.documents.html.writing.writer import write
from nearfar.documents.repeats import RepeatedLinks

if TYPE_CHECKING:
    from nearfar.documents.html.selecting.model import ContentModel

__all__ = ["convert_html", "to_markdown"]


def to_markdown(html: str | bytes, url: str | None = None, content_type: str | None = None) -> str:
    """Return the main content of a page as Markdown.

    Links resolve against `url`. Bytes are decoded as a browser would, given the `content_type` header.
    """
    return RepeatedLinks(convert_html(html, url=url, content_type=content_type)).text()


def convert_html(
    source: str | bytes,
    *,
    url: str | None = None,
    content_type: str | None = None,
    full_page: bool = False,
    plain: bool = False,
    model: "ContentModel | None" = None,
) -> Document:
    """Convert a page. `full_page` keeps everything visible, and `plain` leaves out the Markdown marks.

    `model` replaces the shipped one, for cross-validation.
    """
    url = url or ""
    page = read_page(source, url, content_type, keep_navigation=full_page, as_thread=not full_page)
    blocks = page.flow.blocks
    is_whole = full_page or page.thread
    kept = list(range(len(blocks))) if is_whole else select_main_content(page.flow, page.metadata, model)
    links = LinkResolver(page.base_url, url, len(source))
    written = write(page.flow, kept, links, plain=plain)
    omitted_chars = sum(len(block.text) for block in blocks) - sum(len(blocks[position].text) for position in kept)
    omitted_chars += page.navigation_chars
    return replace(
        written,
        title=page.metadata.title,
        omitted_chars=omitted_chars,
        needs_scripts=page.is_shell,
        notices=[*page.notices, *written.notices],
        quoted=page.thread.quoted if page.thread else (),
    )
