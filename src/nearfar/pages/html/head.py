"""What a page says about itself."""

from typing import NamedTuple

from turbohtml import Document, Namespace


class Head(NamedTuple):
    title: str
    generator: str
    has_scripts: bool


def read_head(tree: Document) -> Head:
    titles = (title.text for title in tree.iter_elements("title") if title.namespace is Namespace.HTML)
    metas = (meta for meta in tree.iter_elements("meta") if (meta.attr("name") or "").lower() == "generator")
    scripts = (script for script in tree.iter_elements("script") if "json" not in (script.attr("type") or ""))
    return Head(
        title=" ".join(next(titles, "").split()),
        generator=" ".join(meta.attr("content") or "" for meta in metas),
        has_scripts=next(scripts, None) is not None,
    )
