"""Linking to a page's embedded content, and revealing the addresses that Cloudflare hides."""

import re
from contextlib import suppress
from itertools import islice

from turbohtml import Element, Text

from nearfar.documents.html.characters import visible_line

EMBEDDING_TAGS = ("iframe", "object", "embed", "video", "audio", "lite-youtube")
EMBED_LABEL = "Embedded"
_PROTECTED_LINK = "/cdn-cgi/l/email-protection"
PROTECTED_ADDRESSES = f'[data-cfemail], a[href*="{_PROTECTED_LINK}#"]'

_MAX_EMBEDS = 200
_MAX_TITLE_CHARS = 100
_MAX_WRAPPERS = 4
_MIN_PARAGRAPH_CHARS = 30
_ADDRESSES = ("data-src", "data-lazy-src", "src", "data")
# A script that writes a gist, a recording or a snippet into the page: https://gist.github.com/name/0123abcd.js
_EMBEDDING_SCRIPT = re.compile(
    r"(?:https?:)?//(?:(?:gist\.github\.com|asciinema\.org/a|gitlab\.com(?=.*/snippets/))/[\w/-]+(?=\.js)"
    r"|jsfiddle\.net/[\w/-]+(?=/embed)|pastebin\.com/embed_js/\w+)"
)
_ADVERTISEMENT = re.compile(r"(?<![a-z])(?:ads?|advert\w*|sponsor\w*|doubleclick|googletagmanager)(?![a-z])")


def link_embeds(embeds: list[Element], scripts: list[Element]) -> None:
    """Leave a link where the content has a video, a figure or a gist that is not in the page itself."""
    gists = [(script, found[0]) for script in scripts if (found := _EMBEDDING_SCRIPT.match(script.attr("src") or ""))]
    others = [(each, _address_of(each)) for each in embeds[:_MAX_EMBEDS]]
    for element, address in gists[:_MAX_EMBEDS] + others:
        is_shown = element.attr("width") not in ("0", "1") and element.attr("height") not in ("0", "1")
        if is_shown and address and (element.tag == "script" or _is_in_content(element)):
            title = visible_line(element.attr("title") or element.attr("aria-label") or "")[:_MAX_TITLE_CHARS]
            element.clear()
            element.tag = "a"  # It keeps its attributes, since they may hide it.
            element.attrs["href"] = address
            element.append(Text(f"{EMBED_LABEL}: {title}" if title else EMBED_LABEL))


def _address_of(element: Element) -> str:
    if element.tag == "lite-youtube":
        return f"https://www.youtube.com/watch?v={name}" if (name := element.attr("videoid")) else ""
    if element.tag in ("video", "audio") and element.attr("controls") is None:
        return ""  # It is decoration.
    holders = (element, *(child for child in islice(element, 5) if type(child) is Element and child.tag == "source"))
    addresses = (address for holder in holders for name in _ADDRESSES if (address := holder.attr(name)))
    return next((each for each in addresses if not each.startswith(("about:", "javascript:", "data:", "blob:"))), "")


def _is_in_content(element: Element) -> bool:
    """Check whether an element is in an article or next to a paragraph, and is not an advertisement's slot."""
    wrappers = [each for each in (element, *islice(element.ancestors, _MAX_WRAPPERS)) if isinstance(each, Element)]
    names = " ".join(
        (each.attr(name) or "")[:200] for each in wrappers[:3] if len(each) <= 5 for name in ("class", "id")
    )
    if _ADVERTISEMENT.search(names.lower()):
        return False
    beside = (node for each in wrappers for node in (each, *islice(each.previous_siblings, 2)))
    paragraphs = (node for node in beside if type(node) is Element and node.tag == "p")
    return bool(element.closest("article, main, figure")) or any(
        len(p.text) >= _MIN_PARAGRAPH_CHARS for p in paragraphs
    )


def reveal_addresses(placeholders: list[Element]) -> None:
    """Restore what Cloudflare hides as an e-mail address, which includes text such as `npm@2.4.1`."""
    for hidden in placeholders:
        if text := _unscrambled(hidden.attr("data-cfemail") or ""):
            hidden.replace_with(Text(text))
        elif address := _unscrambled((hidden.attr("href") or "").partition("#")[2]):
            hidden.attrs["href"] = f"mailto:{address}"


def _unscrambled(digits: str) -> str:
    """Decode Cloudflare's hexadecimal digits. The first byte is a key, with which each of the others is XORed."""
    with suppress(ValueError):
        key, *rest = bytes.fromhex(digits)
        return bytes(each ^ key for each in rest).decode().replace("\0", "")
    return ""
