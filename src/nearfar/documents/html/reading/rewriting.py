"""Changes to the tree before it is walked: what scripts would do, and site navigation."""

import re
from itertools import islice, pairwise, takewhile

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.characters import collapse_spaces
from nearfar.documents.html.reading.selectors import outermost, select_within
from nearfar.documents.html.reading.tables import replace_with_table
from nearfar.documents.html.reading.visibility import Visibility

_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")  # "S:1f", or with an app's prefix, "shop-S:1f"
_TAB_STRIPS = "[role=tablist], .tabbed-labels, .nav-tabs, div.tabs"
_GRIDS = "div[role=table], div[role=grid]"
WIDGETS = f"{_TAB_STRIPS}, {_GRIDS}"
_KICKER = re.compile(r"kicker|overline|eyebrow|topline")
_KICKER_TAGS = ("span", "small", "strong", "b", "em")
_JOINT = re.compile(r"\w\w[:.]?\0[A-ZÀ-ÞА-Я]")
_MAX_TITLES = 5
_MAX_TAB_LABEL_CHARS = 80
_MAX_FALLBACK_NODES = 100
_MAX_DEPTH = 512
_MAX_NESTED_CANDIDATES = 20
_MIN_PARAGRAPHS = 4
_MIN_PARAGRAPH_CHARS = 80
_MAX_ELEMENTS_TRIED = 1000
_MIN_LAYOUT_DIVS = 200
_BOILERPLATE = "nav, footer, header, [role=navigation]"
_LIKELY_BOILERPLATE = (
    "aside, :is(div, ul, section)"
    ":is([class*=menu], [class*=footer], [class*=sidebar], [class*=nav], #footer, #header, #sidebar)"
)
_CONTENT = "main, [role=main], article"


def expand_templates(tree: Document, templates: list[Element]) -> None:
    """Attach shadow roots, and move streamed parts to where they belong."""
    _attach_shadow_roots(tree, templates)
    _move_streamed_parts(tree, {template.attr("id"): template for template in templates})


def simplify_widgets(tree: Document, widgets: list[Element], visibility: Visibility) -> None:
    """Turn tabs and ARIA grids into plain HTML."""
    _label_tab_panels(tree, [widget for widget in widgets if widget.matches(_TAB_STRIPS)], visibility)
    for widget in reversed(widgets):
        if not widget.matches(_TAB_STRIPS):
            _make_table(widget, visibility)


def separate_kickers(headings: list[Element], page_title: str) -> None:
    """Add a space after a title's opening words where only a style sheet parts them from the rest."""
    for heading in headings[:_MAX_TITLES]:
        if len(heading) == 1 and isinstance(wrapper := heading[0], Element):
            heading = wrapper
        parts = [part for part in islice(heading, 5) if not isinstance(part, Text) or part.data.strip()]
        for kicker, rest in pairwise(parts):
            styled = [each for each in (kicker, rest) if isinstance(each, Element) and each.tag in _KICKER_TAGS]
            if (
                not styled
                or kicker.next_sibling != rest
                or not (joint := _JOINT.search(f"{kicker.text[-30:]}\0{rest.text[:30]}"))
            ):
                continue
            is_named = any(_KICKER.search(each.attr("class") or "") for each in styled)
            is_phrase = " " in kicker.text.strip() or (" " in rest.text.strip() and any(each.attrs for each in styled))
            # "<b>Git</b>Hub" is one word, as the page's title shows.
            if is_named or (is_phrase and joint[0].replace("\0", "") not in page_title):
                kicker.insert_after(Text(" "))


def _make_table(grid: Element, visibility: Visibility) -> None:
    cells = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]"
    if grid.select_one(f"table, {_GRIDS}") or select_within(grid, "[role=row]", "[role=row]"):
        return
    visibility.remove_hidden(grid, lambda each: each.matches(cells) or each.closest(cells))  # The walk judges those.
    rows = [row.select(cells) for row in grid.select("[role=row]")]
    if rows and all(rows):
        replace_with_table(grid, rows, set(grid.select("[role=columnheader], [role=rowheader]")))


def _attach_shadow_roots(tree: Document, templates: list[Element]) -> None:
    """Attach shadow roots from the inside out. As in a browser, only an element's first such template counts."""
    roots: dict[Element, Element] = {}
    for template in templates:
        is_root = template.attr("shadowrootmode", template.attr("shadowroot")) in ("open", "closed")
        if is_root and isinstance(host := template.parent, Element):
            roots.setdefault(host, template)
    slots: dict[Element | None, list[Element]] = {}
    for slot in tree.iter_elements("slot") if roots else ():
        slots.setdefault(slot.closest("template"), []).append(slot)
    for host, template in reversed(roots.items()):
        _attach_shadow_root(host, template, slots.get(template, []))


def _attach_shadow_root(host: Element, template: Element, slots: list[Element]) -> None:
    template.extract()
    slotted: dict[str | None, list[Node]] = {}
    for child in list(host):
        slotted.setdefault(child.attr("slot", "") if isinstance(child, Element) else "", []).append(child.extract())
    for slot in slots:
        nodes = slotted.pop(slot.attr("name", ""), [])
        if any(isinstance(node, Element) or (isinstance(node, Text) and node.data.strip()) for node in nodes):
            slot.clear()
            slot.extend(nodes)
        slot.tag = "span"
    for content in template:
        host.extend(list(content))


def _move_streamed_parts(tree: Document, templates: dict[str | None, Element]) -> None:
    """Move React's late content, a hidden `S:n`, to the template `P:n`, or over `B:n` and the fallback after it."""
    for part in [part for hidden in outermost(tree, "[hidden]") for part in (hidden, *hidden.select('[id*="S:"]'))]:
        if not (match := _STREAMED_ID.fullmatch(part.attr("id") or "")):
            continue
        boundary = templates.pop(f"{match[1]}B:{match[2]}", None)
        target = boundary or templates.pop(f"{match[1]}P:{match[2]}", None)
        ancestors = list(islice(target.ancestors, _MAX_DEPTH)) if target else []
        if target is None or part in ancestors or len(ancestors) == _MAX_DEPTH:
            if not match[1]:
                part.attrs.pop("hidden", None)
            continue
        if boundary:
            _remove_fallback(boundary, part)
        target.insert_before(*part)


def _remove_fallback(boundary: Element, part: Element) -> None:
    """Remove the fallback up to the comment `/$` that closes this boundary. Without one, remove nothing."""
    fallback: list[Node] = []
    open_boundaries = 1
    for node in islice(boundary.next_siblings, _MAX_FALLBACK_NODES):
        if node == part or (isinstance(node, Element) and node.tag == "template" and open_boundaries == 1):
            return
        if not isinstance(node, Element | Text):
            open_boundaries += {"<!--/$-->": -1, "<!--$-->": 1, "<!--$?-->": 1, "<!--$!-->": 1}.get(node.html, 0)
        if not open_boundaries:
            for shown in fallback:
                shown.extract()
            return
        fallback.append(node)


def _label_tab_panels(tree: Document, strips: list[Element], visibility: Visibility) -> None:
    """Move each tab's name from the strip to the top of its panel, where it says what the panel is."""
    if not strips:
        return
    by_id = {element.attr("id"): element for element in tree.select("[id]")}
    by_label = {panel.attr("aria-labelledby"): panel for panel in tree.select("[role=tabpanel][aria-labelledby]")}
    has_text: dict[Element, bool] = {}  # Many strips can name one panel.
    for strip in strips:
        if strip.select_one(_TAB_STRIPS) or (
            strip.matches(".tabs:not([role], .nav-tabs)") and strip.select_one("div, ul, pre, p")
        ):
            continue
        tabs = outermost(strip, "[role=tab]") or outermost(strip, "label, a, button")
        panels = [by_id.get(_target_of(tab)) or by_label.get(tab.attr("id")) for tab in tabs]
        if not all(panels):
            panels = [*_panels_after(strip)]
        if len(panels) != len(tabs):
            continue
        share_panels = len(panels) > len(set(panels))  # Then the tabs filter one list, and none names it.
        for tab, panel in zip(tabs, panels, strict=True):
            visibility.remove_hidden(tab)
            label = "" if visibility.hides(tab) else collapse_spaces(tab.text)
            if panel and len(label) <= _MAX_TAB_LABEL_CHARS and not tab.select_one("h1, h2, h3, h4, h5, h6, style"):
                tab.clear()
                if panel not in has_text:
                    panel.attrs["role"] = "tabpanel"
                    has_text[panel] = any(text.strip() for text in panel.strings)
                caption = Element("p", {"class": "tab-label"}, [Element("b", None, [Text(label)])])
                if panel.tag in ("pre", "code"):
                    panel.insert_before(caption)
                elif has_text[panel] and not share_panels:
                    panel.insert(0, caption)


def _target_of(tab: Element) -> str:
    reference = tab.attr("aria-controls") or tab.attr("data-bs-target") or tab.attr("href") or ""
    return reference.removeprefix("#")


def _panels_after(strip: Element) -> list[Element]:
    """Return the panels after a tab strip: its siblings, or else the children of its next sibling."""
    elements = (node for node in strip.next_siblings if isinstance(node, Element))
    siblings = list(takewhile(lambda node: not node.matches(_TAB_STRIPS), elements))
    children = [child for sibling in siblings[:1] for child in sibling if isinstance(child, Element)]
    is_panel = "[role=tabpanel], .tabbed-block, .tab-pane, .blocks > *"
    panels = [node for node in siblings if node.matches(is_panel)]
    return panels or [node for node in children if node.matches(is_panel)]


def remove_navigation(tree: Document, *, is_documentation: bool) -> int:
    """Remove what is certainly a menu, header or footer, and return the length of its text.

    This saves time, as menus are half of many pages. A page without prose may be only an index: a small
    one is left whole, and one without a `<main>` keeps its menus.
    """
    has_main = tree.select_one("main, [role=main]") is not None
    paragraphs = islice(tree.iter_elements("p"), _MAX_ELEMENTS_TRIED)
    prose = (p for p in paragraphs if not p.closest("nav, footer, header") and _is_prose(p))
    if len(list(islice(prose, _MIN_PARAGRAPHS))) == _MIN_PARAGRAPHS:
        candidates = _BOILERPLATE if is_documentation else f"{_BOILERPLATE}, {_LIKELY_BOILERPLATE}"
    elif next(islice(tree.iter_elements("div"), _MIN_LAYOUT_DIVS, None), None):
        candidates = _BOILERPLATE if has_main else "header, footer"
    else:
        return 0
    removed_chars, kept = 0, set[Node]()
    for element in tree.select(candidates)[:_MAX_ELEMENTS_TRIED]:
        if not element.closest("html") or element.closest(_CONTENT):
            continue  # It went with an ancestor, or it is content.
        if len(kept) > _MAX_NESTED_CANDIDATES and len(kept.intersection(element.ancestors)) > _MAX_NESTED_CANDIDATES:
            continue  # It has been searched often enough.
        if _is_only_boilerplate(element, has_main):
            removed_chars += len(collapse_spaces(element.extract().remove("script, style, svg, template").text))
        else:
            kept.add(element)
    return removed_chars


def _is_prose(paragraph: Element) -> bool:
    return not paragraph.select_one("p") and len(paragraph.text) >= _MIN_PARAGRAPH_CHARS


def _is_only_boilerplate(element: Element, has_main: bool) -> bool:
    if element.select_one(f"{_CONTENT}, pre, h1"):
        return False
    if not element.matches(_BOILERPLATE):
        links = [len(link.text.strip()) for link in outermost(element, "a")]
        is_mostly_links = len(links) > 3 and 2 * sum(links) > sum(map(len, element.text.split()))
        return is_mostly_links and not any(map(_is_prose, element.iter_elements("p")))
    if element.tag in ("header", "footer") and not has_main:  # It may belong to a section or a quotation.
        return element.select_one("nav, li a") is not None and not element.closest("section, blockquote, li")
    return True
