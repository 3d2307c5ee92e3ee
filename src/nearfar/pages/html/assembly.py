"""Do to the tree what a browser and a framework's first scripts would: shadow roots, streamed parts, widgets."""

import re

from turbohtml import Document, Element, Node, Text

from nearfar.pages.html.tables import replace_with_table

_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")
_TAB_STRIPS = "[role=tablist], .tabbed-labels, .nav-tabs"
_MAX_TAB_LABEL_CHARS = 80


def assemble(tree: Document) -> None:
    templates = list(tree.iter_elements("template"))
    for template in reversed(templates):
        if template.attr("shadowrootmode", template.attr("shadowroot")) in ("open", "closed"):
            _attach_shadow_root(template)
    if templates:
        _place_streamed_parts(tree, {template.attr("id"): template for template in templates})
    widgets = tree.select(f"{_TAB_STRIPS}, div[role=table], div[role=grid]")
    _label_tab_panels(tree, [widget for widget in widgets if widget.matches(_TAB_STRIPS)])
    for widget in reversed(widgets):
        if not widget.matches(_TAB_STRIPS):
            _make_table(widget)


def _make_table(grid: Element) -> None:
    cells = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]"
    if grid.select_one("table"):
        return
    rows = [row.select(cells) for row in grid.select("[role=row]:not([hidden])")]
    if rows and all(rows) and not grid.select_one("[role=row] [role=row]"):
        replace_with_table(grid, rows, set(grid.select("[role=columnheader], [role=rowheader]")))


def _attach_shadow_root(template: Element) -> None:
    host = template.parent
    if not isinstance(host, Element):
        return
    template.extract()
    slotted: dict[str | None, list[Node]] = {}
    for child in list(host):
        slotted.setdefault(child.attr("slot", "") if isinstance(child, Element) else "", []).append(child.extract())
    for slot in template.select("slot"):
        nodes = slotted.pop(slot.attr("name", ""), [])
        if any(isinstance(node, Element) or (isinstance(node, Text) and node.data.strip()) for node in nodes):
            slot.clear()
            slot.extend(nodes)
        slot.tag = "span"  # Filled, so that an enclosing root does not take it for one of its own.
    for content in template:
        host.extend(list(content))


def _place_streamed_parts(tree: Document, templates: dict[str | None, Element]) -> None:
    """React sends late content as hidden `S:n`, to replace the template `P:n`, or `B:n` and the fallback after it."""
    for part in tree.select('[hidden][id*="S:"], [hidden] [id*="S:"]'):
        if not (match := _STREAMED_ID.fullmatch(part.attr("id") or "")):
            continue
        boundary = templates.pop(f"{match[1]}B:{match[2]}", None)
        place = boundary or templates.pop(f"{match[1]}P:{match[2]}", None)
        if place is None or part in place.ancestors:
            if not match[1]:
                part.attrs.pop("hidden", None)
            continue
        if boundary:
            _remove_fallback(boundary, part)
        place.insert_before(*part)


def _remove_fallback(boundary: Element, part: Element) -> None:
    """The fallback ends at the comment `/$` that closes this boundary. Without one, nothing is removed."""
    fallback: list[Node] = []
    open_boundaries = 1
    for node in boundary.next_siblings:
        if node == part or (isinstance(node, Element) and node.tag == "template" and open_boundaries == 1):
            return
        if not isinstance(node, Element | Text):
            open_boundaries += {"<!--/$-->": -1, "<!--$-->": 1, "<!--$?-->": 1, "<!--$!-->": 1}.get(node.html, 0)
        if not open_boundaries:
            for shown in fallback:
                shown.extract()
            return
        fallback.append(node)


def _label_tab_panels(tree: Document, strips: list[Element]) -> None:
    """Move each tab's name from the strip to the top of its panel, where it says what the panel is."""
    if not strips:
        return
    by_id = {element.attr("id"): element for element in tree.select("[id]")}
    by_label = {panel.attr("aria-labelledby"): panel for panel in tree.select("[role=tabpanel][aria-labelledby]")}
    for strip in strips:
        if strip.select_one(_TAB_STRIPS):
            continue
        tabs = strip.select("[role=tab]") or strip.select("label, a, button")
        panels = [by_id.get(_target_of(tab)) or by_label.get(tab.attr("id")) for tab in tabs]
        if not all(panels):
            panels = [*_panels_after(strip)]
        if len(panels) != len(tabs):
            continue
        only_filters = len(panels) > len(set(panels))
        for tab, panel in zip(tabs, panels, strict=True):
            label = " ".join(tab.text.split())
            if panel and len(label) <= _MAX_TAB_LABEL_CHARS and not tab.select_one("h1, h2, h3, h4, h5, h6, style"):
                tab.clear()
                panel.attrs["role"] = "tabpanel"
                caption = Element("p", {"class": "tab-label"}, [Element("b", None, [Text(label)])])
                if panel.tag in ("pre", "code"):
                    panel.insert_before(caption)
                elif panel.text.strip() and not only_filters:
                    panel.insert(0, caption)


def _target_of(tab: Element) -> str:
    reference = tab.attr("aria-controls") or tab.attr("data-bs-target") or tab.attr("href") or ""
    return reference.removeprefix("#")


def _panels_after(strip: Element) -> list[Element]:
    """Panels that no tab names follow the strip, as its siblings or as the children of its next sibling."""
    siblings = []
    for node in strip.next_siblings:
        if isinstance(node, Element):
            if node.matches(_TAB_STRIPS):
                break
            siblings.append(node)
    children = [child for sibling in siblings[:1] for child in sibling if isinstance(child, Element)]
    is_panel = "[role=tabpanel], .tabbed-block, .tab-pane"
    return [node for node in siblings if node.matches(is_panel)] or [
        node for node in children if node.matches(is_panel)
    ]
