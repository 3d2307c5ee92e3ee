"""What a page says about other pages: where it links, and in which words. This parses untrusted bytes."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.reading.parsing import parse_page

MAX_LINKS = 60_000
CONTEXT_CHARS = 120

_MAX_NEIGHBOURS = 8
_ONE_PAGE_COPY = re.compile(r"(?i)(?:view |read )?(?:all )?(?:on|as|in) (?:a single|single|one) page")
_NAMED_INDEX = re.compile(r"""path_to_searchindex_js\s*=\s*["']([^"']{1,300})""")
_INLINE = frozenset({"a", "abbr", "b", "cite", "code", "em", "font", "i", "kbd", "samp", "span", "strong", "tt", "var"})
# `- [Title](https://example.com/a.md): what it covers`
_MARKDOWN_LINK = re.compile(r"(?<!!)\[([^\[\]\n]{1,300})\]\(<?([^()\s<>]{1,2000})>?(?: \"[^\"\n]*\")?\)([^\[\n]*)")


class Link(NamedTuple):
    reference: str
    """The address as the page has it, perhaps relative."""
    label: str = ""
    context: str = ""
    """The words around the link, which in a book's index are the only ones that tell anything."""
    text: str = ""
    """From a search index: the words of the page, or of one section."""
    fragment: str = ""
    """The part after `#`, which moves here when the reference is resolved."""


class HtmlLinks(NamedTuple):
    links: list[Link]
    base: str
    scripts: list[str]
    language: str
    link_share: float
    """How much of the page's text is the labels of links."""
    named_index: str
    """The search index that a script names, as mdBook's does."""


def html_links(body: bytes, content_type: str | None, url: str) -> HtmlLinks:
    tree = parse_page(body, content_type)
    scripts = [str(script.attr("src")) for script in tree.select("script[src]")]
    named = (_NAMED_INDEX.search(script.text) for script in tree.select("script:not([src])"))
    index = next((found[1] for found in named if found), "")
    for hidden in tree.select("script, style"):
        hidden.extract()
    links = list(islice(_links(tree, url), MAX_LINKS))
    page = tree.select_one("html")
    language, text = (page.attr("lang") or "", page.text) if page else ("", "")
    share = sum(len(link.label) for link in links) / max(1, len(" ".join(text.split())))
    return HtmlLinks(links, tree.base_url(url), scripts, language[:2].lower(), share, index)


def markdown_links(text: str) -> list[Link]:
    found = islice(_MARKDOWN_LINK.finditer(text), MAX_LINKS)
    return [Link(link[2], _tidy(link[1]), _tidy(link[3])) for link in found]


def _links(tree: Document, url: str) -> Iterator[Link]:
    if refresh := tree.meta_refresh(url):
        yield Link(refresh[1])
    yield from (Link(str(frame.attr("src")), "contents") for frame in tree.select("frame[src], iframe[src]"))
    for link in tree.select("a[href], area[href]"):
        if not (reference := str(link.attr("href"))).startswith("#") and "nofollow" not in (link.attr("rel") or ""):
            label = _tidy(link.text)
            yield from () if _ONE_PAGE_COPY.fullmatch(label) else [Link(reference, label, _context(link))]


def _context(link: Element) -> str:
    """The rest of the link's line; or if it stands alone, the description beside it."""
    node = link
    for _ in range(_MAX_NEIGHBOURS):
        if not (isinstance(node.parent, Element) and node.parent.tag in _INLINE):
            break
        node = node.parent
    before, after = "".join(_run(node.previous_siblings)[::-1]), "".join(_run(node.next_siblings))
    line = f"{_tidy(before[-CONTEXT_CHARS:])} {_tidy(after)}"
    if not isinstance(block := node.parent, Element):
        return line
    if block.tag == "dt" and (entry := block.closest("dd")) and (term := _beside(entry.previous_siblings, "dt")):
        line = f"{''.join(_run(term.children))[:CONTEXT_CHARS]} {line}"  # A subentry of an index.
    if not any(map(str.isalpha, before + after)) and block.tag in ("dt", "td", "th", "div"):
        description = _beside(block.next_siblings, "dd", "td", "div")
        if description and not description.select_one("dl, ul, table"):
            line += f" {_tidy(description.text)}"
    return _tidy(line, 2 * CONTEXT_CHARS)


def _run(nodes: Iterable[Node]) -> list[str]:
    """The text of the nodes up to the end of the line, less that of other links."""
    texts = []
    for node in islice(nodes, _MAX_NEIGHBOURS):
        if isinstance(node, Element) and node.tag not in _INLINE:
            break
        if isinstance(node, Text) or (isinstance(node, Element) and not node.attr("href")):
            texts.append(node.text)
    return texts


def _beside(siblings: Iterable[Node], *tags: str) -> Element | None:
    nearest = next((node for node in islice(siblings, _MAX_NEIGHBOURS) if isinstance(node, Element)), None)
    return nearest if nearest and nearest.tag in tags else None


def _tidy(text: str, most_chars: int = CONTEXT_CHARS) -> str:
    return " ".join(text[: 4 * most_chars].split())[:most_chars]
