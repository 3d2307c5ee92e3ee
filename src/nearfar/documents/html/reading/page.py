"""Read a page's source: parse it, take its metadata, simplify the tree, and walk it into a flow of blocks."""

import re
from typing import NamedTuple

from turbohtml import Document, Element, Namespace, parse

from nearfar.documents.html.characters import collapse_spaces, visible_line
from nearfar.documents.html.flow import Flow
from nearfar.documents.html.reading.embedding import EMBEDDING_TAGS, PROTECTED_ADDRESSES, link_embeds, reveal_addresses
from nearfar.documents.html.reading.generators import PAGED_TEXT, simplify_generated_markup, split_paged_text
from nearfar.documents.html.reading.parsing import (
    FORMATTING_TAGS,
    MAX_COPIED_ATTRIBUTE_CHARS,
    drop_large_copies,
    parse_page,
)
from nearfar.documents.html.reading.rewriting import (
    WIDGETS,
    expand_templates,
    remove_navigation,
    separate_kickers,
    simplify_widgets,
)
from nearfar.documents.html.reading.shells import is_shell
from nearfar.documents.html.reading.strikes import mark_struck_text
from nearfar.documents.html.reading.visibility import Visibility, own_text
from nearfar.documents.html.reading.walker import MAX_NESTED_SEARCHES, TreeWalker
from nearfar.documents.html.threads import Thread, ThreadPage, read_thread
from nearfar.documents.html.threads.signs import thread_likelihood

_WANTED_METAS = ("generator", "description", "og:description", "og:type")
_MAX_SCHEMA_CHARS = 20_000
_DOCUMENTATION_GENERATORS = re.compile(
    r"sphinx|docutils|mkdocs|zensical|javadoc|doxygen|rustdoc|docbook|asciidoc|antora|makeinfo|texi2|pandoc|groff"
    r"|gtk-doc|pdoc|docusaurus|vitepress|starlight|docfx|haddock|latex2html|mediawiki",
    re.IGNORECASE,
)
# The themes of Sphinx, MkDocs and mdBook often name no generator.
_DOCUMENTATION_MARKS = 'a.headerlink, main a.header[href^="#"], script[src*="_static/doctools"]'
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*"(\w+)')  # "@type": "NewsArticle"

_COPIES_NOTICE = (
    f"An unclosed tag has over {MAX_COPIED_ATTRIBUTE_CHARS} characters of attributes. Its link or style was applied to "
    "its own paragraph only; all text is kept."
)
_NESTING_NOTICE = (
    f"Tables, formulas or other markup nested more than {MAX_NESTED_SEARCHES} deep were read as ordinary text, or left "
    "out if hidden. raw=true reads the source."
)


class PageMetadata(NamedTuple):
    """The facts that a page states about itself."""

    title: str
    generator: str
    is_documentation: bool
    """Whether a documentation tool made the page."""
    has_scripts: bool
    description: str
    address: str
    """The address that the page calls canonical."""
    types: list[str]
    """The page's Open Graph and schema.org types."""


def _read_metadata(tree: Document, found: dict[str, list[Element]]) -> PageMetadata:
    titles = [title for title in found["title"] if title.namespace is Namespace.HTML]
    names = [((meta.attr("name") or meta.attr("property") or "").lower(), meta) for meta in found["meta"]]
    metas = {name: meta.attr("content") or "" for name, meta in reversed(names) if name in _WANTED_METAS}
    scripts = [(script.attr("type") or "", script) for script in found["script"]]
    data = " ".join(own_text(script) for kind, script in scripts if kind == "application/ld+json")[:_MAX_SCHEMA_CHARS]
    generator = metas.get("generator", "")
    return PageMetadata(
        title=visible_line(titles[0].text if titles else ""),
        generator=generator,
        is_documentation=bool(_DOCUMENTATION_GENERATORS.search(generator) or tree.select_one(_DOCUMENTATION_MARKS)),
        has_scripts=any("json" not in kind and "math" not in kind for kind, _ in scripts),
        description=visible_line((metas.get("og:description") or metas.get("description", ""))[:1000]),
        address=next((each.attr("href") or "" for each in found["link"] if each.attr("rel") == "canonical"), ""),
        types=["og:" + "".join(metas.get("og:type", "").split()), *_SCHEMA_TYPE.findall(data)],
    )


class ParsedPage(NamedTuple):
    flow: Flow
    metadata: PageMetadata
    base_url: str
    navigation_chars: int
    """The length of the text in the menus, headers and footers that were removed before the walk."""
    is_shell: bool
    """Whether the page is empty until its scripts run."""
    notices: list[str]
    thread: Thread | None
    """The page's thread, if the flow is only that."""


def read_page(
    source: str | bytes, url: str, content_type: str | None, *, keep_navigation: bool = False, as_thread: bool = False
) -> ParsedPage:
    """Read a page. With `as_thread`, one that holds a thread gives only its posts."""
    tree = parse_page(source, content_type)
    # Each search of the tree costs a hundredth of a conversion, so one finds what several steps need.
    found: dict[str, list[Element]] = {
        tag: [] for tag in ("title", "meta", "script", "base", "link", "template", "pre", "h1", "h2", *EMBEDDING_TAGS)
    }
    formatting: list[Element] = []
    for element in tree.iter_elements((*found, *FORMATTING_TAGS)):
        found.get(element.tag, formatting).append(element)
    visibility = Visibility(tree)
    notices = [_COPIES_NOTICE] if drop_large_copies(formatting, len(source), visibility) else []
    metadata = _read_metadata(tree, found)
    marked = tree.select(f"{WIDGETS}, {PROTECTED_ADDRESSES}")
    reveal_addresses([each for each in marked if each.matches(PROTECTED_ADDRESSES)])
    link_embeds([each for tag in EMBEDDING_TAGS for each in found[tag]], found["script"])
    separate_kickers(found["h1"] + found["h2"], metadata.title)
    widgets = [each for each in marked if each.matches(WIDGETS)]
    if found["template"]:
        expand_templates(tree, found["template"])
        widgets, visibility = tree.select(WIDGETS), Visibility(tree)
    simplify_widgets(tree, widgets, visibility)
    simplify_generated_markup(tree, metadata.generator, visibility)
    if any(page.select_one(PAGED_TEXT) for page in found["pre"][:4]):
        split_paged_text(tree, visibility)
    if ("line-through" in source) if isinstance(source, str) else (b"line-through" in source or b"\0" in source[:200]):
        mark_struck_text(tree, visibility.sheets)
    base_url = (tree if found["base"] else parse("")).base_url(url)  # An empty page only normalises `url`.
    thread = None
    if (
        as_thread
        and not metadata.is_documentation
        and (kind := thread_likelihood(source, f"{url} {metadata.address}", metadata.types)) != "none"
    ):
        page = ThreadPage(tree, visibility, found["script"], url, base_url, metadata.title, kind)
        thread = read_thread(page)
    if thread and (body := tree.select_one("body")):
        navigation_chars = len(collapse_spaces(body.remove("script, style, svg, template, [hidden], select").text))
        body.clear()
        body.append(thread.root)
        notices += thread.notices
    else:
        navigation_chars = 0 if keep_navigation else remove_navigation(tree, is_documentation=metadata.is_documentation)
    walker = TreeWalker(tree, visibility)
    flow = walker.read(tree)
    notices += [_NESTING_NOTICE] if walker.is_too_deep else []
    needs_scripts = not thread and metadata.has_scripts and is_shell(tree, flow, found["script"])
    return ParsedPage(flow, metadata, base_url, navigation_chars, needs_scripts, notices, thread)
