"""The one walk over the tree, which turns visible elements into a flow of pieces."""

import re
from collections.abc import Iterator

from turbohtml import Element, Node, Text

from nearfar.pages.html import code, elements, tables
from nearfar.pages.html.builder import Builder
from nearfar.pages.html.characters import one_line
from nearfar.pages.html.flow import PLAIN, Anchor, Box, Cell, Flow, Style
from nearfar.pages.html.formulas import count_formulas
from nearfar.pages.html.roles import Role, Roles
from nearfar.pages.html.visibility import Visibility

_TAGS = {
    "block": """
        address article aside blockquote body caption center dd details dir div dl dt fieldset figcaption figure footer
        form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol p search section summary tbody td tfoot th
        thead tr ul
    """,
    "unseen": """
        audio canvas datalist embed head iframe link map meta noembed noframes object option rp select source style svg
        template textarea title video
    """,
    "link": "a",
    "span": "span",
    "special": " ".join([*elements.READERS, "table", "dialog"]),
}
_KIND_OF_TAG = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}
_CODE_TAGS = frozenset({"code", "kbd", "samp", "tt"})
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~", "del": "~~", "strike": "~~"}
_OWN_LINE = re.compile(r"display:\s*(?:block|flex|grid|list-item)")
_SPECIAL_ROLES = frozenset({"furniture", "formula", "code", "signature", "block"})
_MAX_NAME_CHARS = 200


class Walker:
    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        self._roles = Roles(visibility.hidden_names)
        self._hidden_ids = {name[1:] for name in visibility.hidden_names if name[0] == "#"}

    def read(self, root: Node, *, is_cell: bool = False) -> Flow:
        """One loop with its own stack, since pages nest deeper than Python recurses, and most of the time goes here."""
        out, roles, hidden_ids = Builder(is_cell), self._roles, self._hidden_ids
        spans = out.spans
        stack: list[tuple[Iterator[Node], Style, Box | None, str, bool]] = []
        children, style, in_row = iter(root), PLAIN, False
        while True:
            for node in children:
                if type(node) is Text:
                    text = node.data
                    if spans or not text.isspace():
                        spans.append((text, style))
                    continue
                if type(node) is not Element:
                    continue
                tag = node.tag
                kind = _KIND_OF_TAG.get(tag)
                if kind == "unseen" or (tag == "script" and "math" not in (node.attr("type") or "")):
                    continue
                classes, css, name = node.attr("class"), node.attr("style"), node.attr("id")
                size = len(node)
                if not size and not name and not spans and (tag == "div" or tag == "span" or tag == "i"):
                    continue  # An icon or a spacer.
                role = roles[classes]
                may_hide = css or role == "hidden" or node.attr("hidden") is not None or name in hidden_ids
                if (may_hide or tag == "dialog") and self._is_hidden(node):
                    if css and "visibility" in css and (shown := node.select("[style*=visible]")):
                        stack.append((children, style, None, "", in_row))
                        children = iter(_outermost(shown))
                        break
                    continue
                if kind == "special" or css or role in _SPECIAL_ROLES:
                    if self._read_special(node, role, css, style, out):
                        continue
                    if tag in ("table", "dialog") or _has_own_line(node, role, css, out):
                        kind = "block" if kind != "link" else "block link"
                if in_row and spans:
                    spans.append((" ", PLAIN))

                box, closing, inner = None, "", style
                if kind == "block" or kind == "block link" or (kind is None and not spans and _is_component(node)):
                    box = _open_box(node, tag, role, classes or "", name, out)
                else:
                    if classes and not spans and len(out.names) < _MAX_NAME_CHARS:
                        out.names += " " + classes
                    if role or (kind != "span" and kind != "link"):
                        inner, closing = _open_inline(tag, role, style, out)
                if name:
                    out.add_anchor(name, box)
                if tag == "a":
                    if old_style_name := node.attr("name"):
                        out.add_anchor(old_style_name)
                    href = node.attr("href")
                    # A link on part of a code span would cut the code up.
                    if href is not None and (style.role != "code" or elements.is_only_child(node)):
                        inner = Style(style.emphasis, href, inner.role)
                        if "#" in href and not box and elements.is_permalink(node, href, out.box.kind != "text"):
                            continue
                if size == 1 and not closing and type(only := node[0]) is Text:  # Half of all elements.
                    text = only.data
                    if spans or not text.isspace():
                        spans.append((text, inner))
                    if box:
                        out.close_box()
                    continue
                stack.append((children, style, box, closing, in_row))
                children, style, in_row = iter(node), inner, role == "row"
                break
            else:
                if not stack:
                    out.close_box()
                    return out.flow
                children, style, box, closing, in_row = stack.pop()
                if box:
                    out.close_box()
                elif closing:
                    spans.append((closing, style))

    def _is_hidden(self, element: Element) -> bool:
        tag, css = element.tag, element.attr("style")
        hidden = (
            self._roles[element.attr("class")] == "hidden"
            or element.attr("hidden") is not None
            or (css and self._visibility.style_hides(css, element))
            or (self._hidden_ids and element.attr("id") in self._hidden_ids)
            or (tag == "dialog" and element.attr("open") is None)
        )
        return bool(hidden) and tag not in ("html", "body") and not self._visibility.is_reachable(element)

    def _read_special(self, element: Element, role: Role, css: str | None, style: Style, out: Builder) -> bool:
        """Deal with the whole of an element, if it needs that."""
        tag, flow = element.tag, out.flow
        position, anchors = len(flow.pieces) + bool(out.spans), len(flow.anchors)
        reader = elements.READERS.get(tag)
        if role == "furniture" and _is_only_furniture(element, out):
            done = True
        elif role == "formula" and tag not in ("pre", "code") and count_formulas(element) < 2:
            done = elements.read_mathematics(element, style, out) or bool(reader and reader(element, style, out))
        elif reader:
            done = reader(element, style, out)
        elif tag == "table":
            done = self._read_table(element, out)
        else:
            may_be_code = role == "code" or (css and "white-space" in css)
            done = bool(may_be_code and elements.is_code_without_pre(element, role == "code", css))
            done = done and elements.read_code_block(element, style, out)
        if done and tag != "script" and (name := element.attr("id")):
            if len(flow.pieces) > position:
                flow.anchors.insert(anchors, Anchor(name, position, None))
            else:
                out.add_anchor(name)
        return done

    def _read_table(self, table: Element, out: Builder) -> bool:
        if out.box.kind == "signature":
            return False
        rows = tables.rows_of(table, self._is_hidden)
        if cells := code.code_in_table(table, rows):
            elements.add_code(table, code.read_code_cells(cells), out)
            return True
        if out.is_cell or not tables.holds_data(table, rows):
            return False
        classes = table.attr("class") or ""
        out.open_box("table", classes, f"{classes} {table.attr('id', '')}")
        for caption in table:
            if type(caption) is Element and caption.tag == "caption" and (value := self._read_cell(caption)):
                out.add_piece("text", tables.text_of(value))
        elements.add_anchors_inside(table, out)
        grid = tables.lay_out(table, rows, self._read_cell)
        if values := [cell for row in grid for cell in row if cell]:
            piece = out.add_piece("table", " ".join(map(tables.text_of, values)))
            piece.rows = grid
            piece.link_chars = sum(part.link_chars for cell in values if type(cell) is list for part in cell)
        out.close_box()
        return True

    def _read_cell(self, cell: Element) -> Cell | None:
        if cell.attrs and self._is_hidden(cell):
            keeps_its_place = "display" not in (cell.attr("style") or "display").lower()
            return "" if keeps_its_place else None
        if len(cell) == 1 and type(only := cell[0]) is Text:
            return one_line(only.data)
        return self.read(cell, is_cell=True).pieces


def _open_box(element: Element, tag: str, role: Role, classes: str, name: str | None, out: Builder) -> Box:
    names = f"{classes} {name}" if name else classes
    if aria_role := element.attr("role"):
        names += f" role-{aria_role}"
    if item := element.attr("itemprop"):
        names += f" {item}"
    parent, box = out.box, out.open_box(tag, classes, names)
    if role == "callout" or aria_role == "note":
        box.is_callout = True
    is_signature = role == "signature" or (role == "signature title" and box.kind != "text")
    if is_signature and tag not in ("h2", "h3") and parent.kind != "signature":
        box.kind = "signature"
        box.depth -= parent.defines  # One of several that share a definition.
    elif aria_role == "heading" and box.kind != "heading":
        box.kind, box.level = "heading", min(max(_integer(element.attr("aria-level"), 2), 1), 6)
    if tag == "ol":
        box.number = _integer(element.attr("start"), 1)
    elif tag == "li" and parent.tag == "ol":
        box.number = _integer(element.attr("value"), parent.number or 0)
        parent.number = box.number + 1
    return box


def _open_inline(tag: str, role: Role, style: Style, out: Builder) -> tuple[Style, str]:
    """The style inside an inline element, and the text that closes it."""
    if tag in _CODE_TAGS or role == "literal":
        return Style(style.emphasis, style.href, "code"), ""
    if mark := _EMPHASIS.get(tag):
        is_outermost = not style.emphasis and style.href is None and style.role == "text"
        return Style(mark, style.href, style.role) if is_outermost or mark == "~~" else style, ""
    if tag in ("q", "rt"):
        out.spans.append(("“" if tag == "q" else "(", style))
        return style, "”" if tag == "q" else ")"
    return style, " " if tag == "label" or role == "block" else ""


def _has_own_line(element: Element, role: Role, css: str | None, out: Builder) -> bool:
    if css and _OWN_LINE.search(css):
        return True
    return role in ("block", "signature") and not out.spans and elements.ends_line(element)


def _is_component(element: Element) -> bool:
    """Custom elements that wrap other elements are nearly always styled as blocks."""
    return "-" in element.tag and any(type(child) is Element for child in element) and elements.ends_line(element)


def _is_only_furniture(element: Element, out: Builder) -> bool:
    """Some sites give the class of a permalink to a link around the whole heading."""
    if element.tag == "pre" or element.select_one("pre, h1, h2, h3, h4, h5, h6, p"):
        return False
    is_heading_link = out.box.kind == "heading" and element.tag == "a" and not out.spans
    return not (is_heading_link and elements.is_whole_of_parent(element) and any(map(str.isalnum, element.text)))


def _outermost(found: list[Element]) -> list[Node]:
    among = set(found)
    return [element for element in found if among.isdisjoint(element.ancestors)]


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 9 else default
