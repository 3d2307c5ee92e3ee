"""Rewrite the habits of documentation generators as the plain HTML that they stand for."""

from collections.abc import Callable

from turbohtml import Document, Element, Text

from nearfar.pages.html.tables import replace_with_table


def normalise(tree: Document, generator: str) -> None:
    for name, rewrite in _REWRITES.items():
        if name in generator.lower():
            rewrite(tree)


def _docbook(tree: Document) -> None:
    """Its tables of contents are definition lists, but define nothing."""
    for tag, list_tag in (("dt", "li"), ("dd", "ul")):
        for entry in tree.select(f".toc {tag}"):
            entry.tag = list_tag
    for nested in tree.select(".toc ul"):
        if isinstance(item := nested.previous_sibling, Element) and item.tag == "li":
            item.append(nested)


def _doxygen(tree: Document) -> None:
    for title in tree.select(".headertitle > .title"):
        title.tag = "h1"
    for member in tree.select("h2.memtitle"):
        member.tag = "h3"
    for labels in tree.select(".memproto .mlabels-right"):
        if prototype := labels.closest(".memproto"):
            prototype.insert_after(_paragraph_of(labels.extract().select(".mlabel")))
    for prototype in tree.select("table.memname"):  # Its cells only align the parameters.
        words = " ".join(" ".join(cell.text for cell in prototype.select("td")).split())
        prototype.replace_with(Text(words.replace(" ( ", "(").replace(" )", ")").replace("( ", "(")))


def _javadoc(tree: Document) -> None:
    for grid in tree.select("div.summary-table"):
        cells = [cell for cell in grid if isinstance(cell, Element)]
        if width := sum(cell.has_class("table-header") for cell in cells):
            rows = [cells[at : at + width] for at in range(0, len(cells), width)]
            replace_with_table(grid, rows, set(rows[0]))


def _rustdoc(tree: Document) -> None:
    tree.remove(".sub-logo-container, .notable-traits, .test-arrow, .hideme, a.srclink, #toggle-all-docs")
    for margin in tree.select(".rightside, .out-of-band"):  # It precedes its item, and would end the one before.
        if isinstance(item := margin.parent, Element):
            item.append(_paragraph_of(margin.extract().select(".since"), "Since "))
    for header in tree.select("h3.code-header"):
        header.text = header.text
        header.wrap_children(Element("code"))


def _paragraph_of(labels: list[Element], lead: str = "") -> Element:
    text = ", ".join(label.text for label in labels)
    return Element("p", None, [Text(text and lead + text)])


_REWRITES: dict[str, Callable[[Document], None]] = {
    "docbook": _docbook,
    "doxygen": _doxygen,
    "javadoc": _javadoc,
    "rustdoc": _rustdoc,
}
