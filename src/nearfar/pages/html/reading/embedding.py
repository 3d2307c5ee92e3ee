"""What a page takes from elsewhere, or has a service hide: embedded content, and protected addresses."""

import re
from contextlib import suppress

from turbohtml import Document, Element, Text

from nearfar.pages.html.characters import one_line

EMBEDDING_TAGS = ("iframe", "object", "embed")
EMBED_LABEL = "Embedded"
PROTECTED_ADDRESSES = "[data-cfemail]"

_MAX_EMBEDS = 200
_MAX_TITLE_CHARS = 100
_GIST = re.compile(r"((?:https?:)?//gist\.github\.com/[\w/-]+)\.js")  # https://gist.github.com/name/0123abcd.js
_PROTECTED_LINK = "/cdn-cgi/l/email-protection"


def link_embeds(embeds: list[Element], scripts: list[Element]) -> None:
    """Leave a link where the content has a video, a figure or a gist that is not in the page itself."""
    gists = [(script, gist[1]) for script in scripts if (gist := _GIST.match(script.attr("src") or ""))]
    others = [(each, each.attr("data-src") or each.attr("src") or each.attr("data") or "") for each in embeds]
    for element, address in (gists + others)[:_MAX_EMBEDS]:
        is_shown = element.attr("width") not in ("0", "1") and element.attr("height") not in ("0", "1")
        is_address = address and not address.startswith(("about:", "javascript:", "data:"))
        if is_shown and is_address and (element.tag == "script" or element.closest("article, main, figure")):
            title = one_line(element.attr("title") or element.attr("aria-label") or "")[:_MAX_TITLE_CHARS]
            element.clear()
            element.tag = "a"  # It keeps its attributes, since they may hide it.
            element.attrs["href"] = address
            element.append(Text(f"{EMBED_LABEL}: {title}" if title else EMBED_LABEL))


def reveal_addresses(tree: Document, placeholders: list[Element]) -> None:
    """Cloudflare hides all that looks like an e-mail address, `npm@2.4.1` too, and has a script put it back."""
    if not placeholders:
        return
    for hidden in placeholders:
        if text := _unscrambled(hidden.attr("data-cfemail") or ""):
            hidden.replace_with(Text(text))
    for link in tree.select(f'a[href*="{_PROTECTED_LINK}#"]'):
        if address := _unscrambled((link.attr("href") or "").partition("#")[2]):
            link.attrs["href"] = f"mailto:{address}"


def _unscrambled(digits: str) -> str:
    """The first byte is a key, with which each of the others is XORed."""
    with suppress(ValueError):
        key, *rest = bytes.fromhex(digits)
        return bytes(each ^ key for each in rest).decode().replace("\0", "")
    return ""
