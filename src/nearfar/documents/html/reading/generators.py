"""Rewriting the constructs of documentation tools as the plain HTML that they stand for."""

import re

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.characters import collapse_spaces
from nearfar.documents.html.reading.selectors import outermost, select_within
from nearfar.documents.html.reading.tables import replace_with_table
from nearfar.documents.html.reading.visibility import Visibility

_FLATTENED = ".memproto, table.memname, :is(h3, h4).code-header, .memItemRight, .rightside, .out-of-band"
"""The elements that the rewrites for documentation tools replace with their text."""
PAGED_TEXT = "pre > span > a.selflink, pre > h2"
"""The headings of an RFC that is set as pages of preformatted text."""


def simplify_generated_markup(tree: Document, generator: str, visibility: Visibility) -> None:
    """Rewrite a documentation tool's own constructs as the plain HTML that they stand for."""
    for name, rewrite in (("docbook", _docbook), ("doxygen", _doxygen), ("javadoc", _javadoc), ("rustdoc", _rustdoc)):
        if name in generator.lower():
            for signature in outermost(tree, _FLATTENED):
                visibility.remove_hidden(signature)
            rewrite(tree)


def _docbook(tree: Document) -> None:
    """Turn DocBook's tables of contents into ordinary lists. They are definition lists, but define nothing."""
    for tag, list_tag in (("dt", "li"), ("dd", "ul")):
        for entry in select_within(tree, ".toc", tag):
            entry.tag = list_tag
    for nested in select_within(tree, ".toc", "ul"):
        if isinstance(item := nested.previous_sibling, Element) and item.tag == "li":
            item.append(nested)


def _doxygen(tree: Document) -> None:
    for title in select_within(tree, ".headertitle", ".title"):
        title.tag = "h1"
    for member in tree.select("h2.memtitle"):
        member.tag = "h3"
    for table in outermost(tree, "table.memberdecls"):
        _list_members(table)
    for prototype in outermost(tree, ".memproto"):
        for labels in outermost(prototype, ".mlabels-right"):
            prototype.insert_after(_paragraph_of(outermost(labels.extract(), ".mlabel")))
    for prototype in outermost(tree, "table.memname"):  # Its cells only align the parameters.
        words = collapse_spaces(" ".join(cell.text for cell in outermost(prototype, "td")))
        prototype.replace_with(Text(words.replace(" ( ", "(").replace(" )", ")").replace("( ", "(")))


def _list_members(table: Element) -> None:
    """Turn a summary into a list. A member that has no entry further down becomes a term, with its description."""
    parts: list[Element] = []
    is_term = False
    for row in outermost(table, "tr"):
        cells, kind = outermost(row, "td"), row.attr("class") or ""
        is_description = is_term and kind.startswith("memdesc")
        is_term = kind.startswith("memitem") and bool(row.select_one("a[id]"))
        marks: list[Node] = [Element("a", {"id": each.attr("id") or ""}) for each in row.select("a[id]") if is_term]
        if is_term:
            name = Text(collapse_spaces(" ".join(cell.text for cell in cells)))
            parts.append(Element("dl", row.attrs, [Element("dt", {"class": "sig"}, [*marks, name])]))
        elif is_description:
            parts[-1].append(Element("dd", None, list(cells[-1]) if cells else []))
        else:
            parts.append(Element("div", row.attrs, [node for cell in cells for node in (*cell, Text(" "))]))
    table.clear()
    table.tag = "div"
    table.extend(parts)


def _javadoc(tree: Document) -> None:
    for grid in tree.select("div.summary-table"):
        cells = [cell for cell in grid if isinstance(cell, Element)]
        if width := sum(cell.has_class("table-header") for cell in cells):
            rows = [cells[at : at + width] for at in range(0, len(cells), width)]
            replace_with_table(grid, rows, set(rows[0]))


def _rustdoc(tree: Document) -> None:
    tree.remove(".sub-logo-container, .notable-traits, .test-arrow, .hideme, a.srclink, #toggle-all-docs")
    for margin in outermost(tree, ".rightside, .out-of-band"):  # Left before its item, it would join the previous one.
        if isinstance(item := margin.parent, Element):
            item.append(_paragraph_of(outermost(margin.extract(), ".since"), "Since "))
    tree.remove(".stab > .emoji")
    for label in tree.select("dt > .stab"):
        label.insert_before(Text(" "))
    for info in tree.select("summary > .item-info"):  # It belongs to the definition, and not to the heading.
        if summary := info.parent:
            summary.insert_after(info)
    for header in outermost(tree, "h4.code-header"):
        if "(\n" in header.text:
            header.text = re.sub(r"(?<=\()\n\s*|,\n *(?=\))", "", header.text)
    for header in outermost(tree, "h3.code-header"):
        header.text = header.text
        header.wrap_children(Element("code"))


def split_paged_text(tree: Document, visibility: Visibility) -> None:
    """Take an RFC's headings out of its preformatted pages, and drop the pages' heads and feet."""
    for page in outermost(tree, "pre"):
        if visibility.hides(page):
            continue
        parts = [Element("pre")]
        for node in list(page.remove("span.grey")):
            name = (node.attr("class") or "" if node.tag == "span" else node.tag) if type(node) is Element else ""
            if type(node) is Element and re.fullmatch("h[1-6]", name):
                node.tag = name
                parts += [node, Element("pre")]
            else:
                parts[-1].append(node)
        page.clear()
        page.tag = "div"
        page.extend(parts)
    tree.remove("hr")


def _paragraph_of(labels: list[Element], lead: str = "") -> Element:
    text = ", ".join(label.text for label in labels)
    return Element("p", None, [Text(text and lead + text)])
