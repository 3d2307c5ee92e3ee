"""Marking the text that a page strikes out by its style, and not with `<del>` or `<s>`."""

import re

from turbohtml import Document, Element

_LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;}]*line-through", re.IGNORECASE)
_CLASS_SELECTOR = re.compile(r"[a-z\d]*(?:\.-?[A-Za-z_][\w-]*){1,3}")  # "span.old" or ".price.was"
_FRAMEWORK_SELECTORS = (".line-through", ".text-decoration-line-through")
_MAX_SELECTORS = 50
_NOT_TEXT = ("html", "body", "s", "del", "strike", "pre", "script", "style")


def mark_struck_text(tree: Document, sheets: str) -> None:
    """Wrap the content of each such element in `<s>`. `sheets` is the page's own CSS."""
    rules = (rule.rpartition("{") for rule in sheets.split("}")) if "line-through" in sheets else ()
    listed = (
        each.strip() for selectors, _, body in rules if _LINE_THROUGH.search(body) for each in selectors.split(",")
    )
    selectors = [*_FRAMEWORK_SELECTORS, *filter(_CLASS_SELECTOR.fullmatch, listed)][:_MAX_SELECTORS]
    for element in tree.select(", ".join([*selectors, '[style*="line-through" i]'])):
        style = (element.attr("style") or "").lower()
        if element.tag in _NOT_TEXT or ("text-decoration" in style and not _LINE_THROUGH.search(style)):
            continue
        is_rows = element.tag in ("table", "thead", "tbody", "tfoot", "tr", "ul", "ol")
        for holder in element.select("td, th, li") if is_rows else [element]:
            struck = Element("s")
            struck.extend(list(holder))
            holder.append(struck)
