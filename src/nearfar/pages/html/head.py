"""What a page says about itself."""

import re
from typing import NamedTuple

from turbohtml import Document, Namespace

from nearfar.pages.html.characters import one_line

_WANTED_METAS = ("generator", "description", "og:description", "og:type")
_MAX_SUMMARY_CHARS = 20_000
_MANUAL_GENERATORS = re.compile(
    r"sphinx|docutils|mkdocs|zensical|javadoc|doxygen|rustdoc|docbook|asciidoc|antora|makeinfo|texi2|pandoc|groff"
    r"|gtk-doc|pdoc|docusaurus|vitepress|starlight|docfx|haddock|latex2html|mediawiki",
    re.IGNORECASE,
)
# The themes of Sphinx, MkDocs and mdBook often name no generator.
_MANUAL_MARKS = 'a.headerlink, main a.header[href^="#"], script[src*="_static/doctools"]'
_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*"(\w+)')


class Head(NamedTuple):
    title: str
    generator: str
    is_manual: bool
    """A documentation tool made it."""
    has_scripts: bool
    summary: str
    """Its descriptions and structured data, which often quote the main content."""
    types: list[str]
    """Its Open Graph and schema.org types."""


def read_head(tree: Document) -> Head:
    titles, metas, scripts = [], {}, []
    for element in tree.iter_elements(("title", "meta", "script")):
        if (tag := element.tag) == "script":
            scripts.append((element.attr("type") or "", element))
        elif tag == "meta":
            name = (element.attr("name") or element.attr("property") or "").lower()
            if name in _WANTED_METAS and name not in metas:
                metas[name] = element.attr("content") or ""
        elif element.namespace is Namespace.HTML:
            titles.append(element.text)
    data = " ".join(script.text for kind, script in scripts if kind == "application/ld+json")[:_MAX_SUMMARY_CHARS]
    generator = metas.get("generator", "")
    return Head(
        title=one_line(titles[0] if titles else ""),
        generator=generator,
        is_manual=bool(_MANUAL_GENERATORS.search(generator) or tree.select_one(_MANUAL_MARKS)),
        has_scripts=any("json" not in kind and "math" not in kind for kind, _ in scripts),
        summary=f"{metas.get('description', '')[:1000]} {metas.get('og:description', '')[:1000]} {data}",
        types=["og:" + "".join(metas.get("og:type", "").split()), *_SCHEMA_TYPE.findall(data)],
    )
