"""Read a page's source into a flow of pieces, with what else selection and writing need to know."""

import re
from typing import NamedTuple

from turbohtml import Document

from nearfar.pages.html.assembly import assemble
from nearfar.pages.html.chrome import remove_site_chrome
from nearfar.pages.html.flow import Flow
from nearfar.pages.html.generators import normalise
from nearfar.pages.html.head import Head, read_head
from nearfar.pages.html.parsing import parse_page
from nearfar.pages.html.visibility import Visibility
from nearfar.pages.html.walk import Walker

_MAX_SHELL_CHARS = 400
_MOUNT_POINTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #main, #app-root, #react-root, #swagger-ui, #mount, "
    "app-root, redoc, [ng-app], [ng-view], [data-reactroot], main"
)
_WAITING = re.compile(
    r"\b(?:loading|please wait|just a moment)\b|(?:enable|requires?|turn on) javascript", re.IGNORECASE
)


class Page(NamedTuple):
    flow: Flow
    head: Head
    base_url: str
    chrome_chars: int
    """How much text went with the menus that were removed unread."""
    is_shell: bool


def read_page(source: str | bytes, url: str, content_type: str | None, *, keep_chrome: bool = False) -> Page:
    tree = parse_page(source, content_type)
    head = read_head(tree)
    assemble(tree)
    normalise(tree, head.generator)
    visibility = Visibility(tree)
    chrome_chars = 0 if keep_chrome else remove_site_chrome(tree, is_manual=head.is_manual)
    flow = Walker(visibility).read(tree)
    is_shell = head.has_scripts and _is_shell(tree, flow)
    return Page(flow, head, tree.base_url(url), chrome_chars, is_shell)


def _is_shell(tree: Document, flow: Flow) -> bool:
    """A short page is not a shell for that alone: it must also be blank, say so, or have an empty place for an app."""
    own = [piece.text for piece in flow.pieces if 2 * piece.link_chars < len(piece.text)]
    if sum(map(len, own)) > _MAX_SHELL_CHARS or sum(piece.link_chars for piece in flow.pieces) > 2 * _MAX_SHELL_CHARS:
        return False
    has_article = len(own) > 1 and any(piece.box.level == 1 for piece in flow.pieces)
    if (flow.asks_for_scripts and not has_article) or not any(piece.text for piece in flow.pieces):
        return True
    if any(len(text) < 120 and _WAITING.search(text) and (len(text) < 40 or "cript" in text) for text in own):
        return True
    return any(not mount.text.strip() for mount in tree.select(_MOUNT_POINTS))
