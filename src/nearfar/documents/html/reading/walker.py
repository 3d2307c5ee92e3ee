"""The one walk over the tree, which turns visible elements into a flow of blocks."""

import re
from collections.abc import Iterator
from typing import Literal

from turbohtml import Element, Node, Text

from nearfar.documents.html.characters import visible_line
from nearfar.documents.html.flow import PLAIN, Anchor, Box, Cell, Flow, InlineStyle
from nearfar.documents.html.reading import code, elements, icons, notes, tables
from nearfar.documents.html.reading.builder import FlowBuilder
from nearfar.documents.html.reading.selectors import outermost
from nearfar.documents.html.reading.visibility import Visibility

_ClassRole = Literal[
    "",
    "hidden",
    "control",
    "formula",
    "code",
    "literal",
    "callout",
    "signature",
    "signature title",
    "block",
    "row",
    "note",
]

# What class names say about how to read an element, in order of precedence.
_CLASSES: dict[_ClassRole, str] = {
    # Permalinks, icon ligatures, copy buttons and gutters, which are never content.
    "control": """
        headerlink hash-link anchorjs-link mw-editsection viewcode-link viewcode-back copybtn copy-button copy-btn
        code-copy copy-code-button clipboard-button copy-tooltip material-icons material-icons-outlined
        material-symbols-outlined material-symbols-rounded line-numbers-wrapper line-numbers-rows codemirror-gutters
        cm-gutters crayon-toolbar crayon-plain-wrap enlighter-toolbar doc-anchor mw-cite-backlink
        toolbar-item ttc react-line-numbers main-menu-btn
    """,
    "formula": """
        katex katex-display mathjax mathjax_display mathjax_preview mathjax_svg mathjax_svg_display mathjax_chtml
        mjxc-display mwe-math-element math arithmatex stemblock formulainl formuladsp latex tex math-container
        mwe-math-fallback-image-inline mwe-math-fallback-image-display js-inline-math js-display-math
    """,
    # A code block, if it has no <pre> inside.
    "code": """
        codemirror-code cm-content view-lines fragment ace_text-layer crayon-pre w3-code react-code-lines code-block
        codeblock highlight sourcecode programlisting hljs prism-code code prettyprint listing snippet terminal
        code-sample code-snippet code-example code-listing codebox code-box whitespace-pre
    """,
    "literal": "literal",
    "signature": "member-signature type-signature func_signature memproto doc-signature method-heading",
    # A signature only on a term or a heading. Elsewhere, `sig` is a forum signature and `code-header` a file name.
    "signature title": "sig sig-object code-header",
    "callout": """
        note tip hint notice warning caution important danger alert callout admonition admonitionblock notecard
        markdown-alert theme-admonition custom-block starlight-aside
    """,
    # An inline element that is shown on a line of its own.
    "block": "block d-block",
    # Its children are shown with gaps between them, so their texts need spaces.
    "row": "flex d-flex inline-flex grid row",
}
_ROLES = {name: role for role, names in _CLASSES.items() for name in names.split()}
_PRECEDENCE = list(_CLASSES)
_TAGS = {
    "block": """
        address article aside blockquote body caption center dd details dir div dl dt fieldset figcaption figure footer
        form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol p search section summary tbody td tfoot th
        thead tr ul
    """,
    "skipped": """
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
_SPECIAL_ROLES = frozenset({"control", "formula", "code", "signature", "block"})
_FORMULAS_AND_PROSE = 'math, p, script[type^="math/tex"]'  # With two of these, `class="math"` is not one formula.
_FORMULA_SOURCES = "math, annotation, script, img"
_NOTE_TAGS = frozenset({"span", "small"})
_SENTENCE_TAGS = frozenset({"p", "td", "dd", "blockquote"})
"""The tags in which a hidden note is kept. Elsewhere, what opens on hover explains a control."""
# "list-style-type: lower-alpha", or Sphinx's and AsciiDoc's class "upperroman"
_NUMERALS = re.compile(r"(lower|upper)-?(?:(alpha|latin)|roman)")
_MAX_NAME_CHARS = 200
_MAX_NOTE_CHARS = 2_000
# To read one of these, all that it holds is searched first. Its children may then be walked and searched in their turn.
_SEARCHED_TAGS = frozenset({"table", "button", "code", "noscript", "sup", "math", "mjx-container"})
_SEARCHED_ROLES = frozenset({"control", "formula", "code"})

MAX_NESTED_SEARCHES = 20
"""The most searched ancestors. Deeper, only the innermost element of each tag is searched, so time stays linear."""


class _ClassRoles(dict[str | None, _ClassRole]):
    """The role of each `class` attribute, worked out on first use."""

    def __init__(self, visibility: Visibility) -> None:
        super().__init__({None: ""})
        self._class_hides = visibility.class_hides
        self._code_classes = visibility.code_classes

    def __missing__(self, classes: str) -> _ClassRole:
        lowered = classes.lower()
        role: _ClassRole = ""
        if known := _ROLES.keys() & lowered.split():
            role = min([_ROLES[name] for name in known], key=_PRECEDENCE.index)
        elif "language-" in lowered or (self._code_classes and not self._code_classes.isdisjoint(classes.split())):
            role = "code"
        elif ("note" in lowered or "tooltip" in lowered or "aside" in lowered) and notes.NOTE_CLASS.search(lowered):
            role = "note"
        elif "ingredient" in lowered:
            role = "row"
        self[classes] = role = "hidden" if self._class_hides(classes) else role
        return role


class TreeWalker:
    def __init__(self, tree: Node, visibility: Visibility) -> None:
        self._attributed = set(
            tree.select("[id], [style], [hidden], [role], [itemprop], div[data-lang], div[data-language]")
        )
        """The elements with any of these attributes. Most have none, and one search is faster than asking each."""
        self._visibility = visibility
        self._roles = _ClassRoles(visibility)
        self._wrappers = code.CodeWrappers()
        self.is_too_deep = False
        """Whether MAX_NESTED_SEARCHES kept any element from being searched."""

    def read(self, root: Node, *, is_cell: bool = False) -> Flow:
        """Walk a tree into a flow, with an explicit stack since pages nest deeply. It is one long loop for speed."""
        out, roles, visibility = FlowBuilder(self._wrappers, is_cell), self._roles, self._visibility
        spans, attributed = out.spans, self._attributed
        stack: list[tuple[Iterator[Node], InlineStyle, Box | None, str, bool, int]] = []
        # An entry restores these four when an element ends, and has the box to close or the text that closes it.
        children, style, in_row, searches = iter(root), PLAIN, False, 0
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
                if kind == "skipped" or (tag == "script" and "math" not in (node.attr("type") or "")):
                    continue
                classes, size = node.attr("class"), len(node)
                css, name = (
                    (node.attr("style"), node.attr("id")) if (is_attributed := node in attributed) else (None, None)
                )
                if not size and not name and not spans and (tag == "div" or tag == "span" or tag == "i"):
                    continue  # An icon or a spacer.
                role = roles[classes]
                if is_attributed and not role and tag == "div" and code.is_named_listing(node):
                    role = "code"
                may_hide = role == "hidden" or (is_attributed and (css or name or "hidden" in node.attrs))
                is_hidden = (may_hide or tag == "dialog") and visibility.hides(node)
                may_be_note = spans and (may_hide or role == "note" or (is_attributed and node.attr("role")))
                if (
                    may_be_note
                    and tag in _NOTE_TAGS
                    and notes.is_note(node, visibility)
                    and (not is_hidden or out.box.tag in _SENTENCE_TAGS)
                ):
                    spans.append((" (", style))
                    out.flow.notes.append(node.text[:_MAX_NOTE_CHARS])
                    if name:
                        out.add_anchor(name)
                    stack.append((children, style, None, ")", in_row, searches))
                    children, in_row = iter(node), False
                    break
                if is_hidden:
                    if css and "visibility" in css and self._may_search(searches):  # A descendant can undo that.
                        stack.append((children, style, None, "", in_row, searches))
                        children, searches = iter(outermost(node, "[style*=visible]")), searches + 1
                        break
                    continue
                inner_searches = searches
                if kind == "special" or css or role in _SPECIAL_ROLES:
                    is_searched = tag in _SEARCHED_TAGS or role in _SEARCHED_ROLES or "white-space" in (css or "")
                    if not is_searched or self._may_search(searches, node):
                        if self._read_special(node, role, css, style, out):
                            continue
                    elif tag not in _SEARCHED_TAGS and self._read_special(node, "", None, style, out):
                        continue
                    inner_searches += is_searched
                    if tag in ("table", "dialog") or _has_own_line(node, role, css, out):
                        kind = "block" if kind != "link" else "block link"
                if in_row and spans:
                    spans.append((" ", PLAIN))

                box, closing, inner = None, "", style
                if kind == "block" or kind == "block link" or (kind is None and not spans and _is_component(node)):
                    if is_attributed or role or tag == "ol" or out.box.tag == "ol":
                        box = _open_box(node, tag, role, classes or "", name, out)
                    else:
                        box = out.open_box(tag, classes or "", classes or "")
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
                    # A link on part of a code span is dropped, since it would split the span.
                    if href is not None and (style.role != "code" or not (node.previous_sibling or node.next_sibling)):
                        inner = InlineStyle(style.emphasis, href, inner.role)
                        if "#" in href and not box and self._may_search(searches, node):
                            if elements.is_permalink(node, href, out.box.kind != "text"):
                                continue
                            inner_searches += 1
                # A shortcut for half of all elements. The child may have been removed as hidden.
                if size == 1 and not closing and len(node) and type(only := node[0]) is Text:
                    text = only.data
                    if spans or not text.isspace():
                        spans.append((text, inner))
                    if box:
                        out.close_box()
                    continue
                stack.append((children, style, box, closing, in_row, searches))
                children, style, in_row, searches = iter(node), inner, role == "row", inner_searches
                break
            else:
                if not stack:
                    out.close_box()
                    return out.flow
                children, style, box, closing, in_row, searches = stack.pop()
                if box:
                    out.close_box()
                elif closing:
                    spans.append((closing, style))

    def _may_search(self, searches: int, element: Element | None = None) -> bool:
        """Whether an element may be searched when `searches` of its ancestors have been."""
        if searches < MAX_NESTED_SEARCHES:
            return True
        is_innermost = element and element.tag in _KIND_OF_TAG and not element.select_one(element.tag)
        self.is_too_deep |= not is_innermost
        return bool(is_innermost)

    def _read_special(
        self, element: Element, role: _ClassRole, css: str | None, style: InlineStyle, out: FlowBuilder
    ) -> bool:
        """Read code, a formula, a table or a control as a whole. False means that its children are still to be read."""
        tag, flow = element.tag, out.flow
        position, anchors = len(flow.blocks) + bool(out.spans), len(flow.anchors)
        reader = elements.READERS.get(tag)
        if role == "control" and _is_only_control(element, out):
            done = True
        elif role == "formula" and tag not in ("pre", "code") and len(element.select(_FORMULAS_AND_PROSE)) < 2:
            self._visibility.remove_hidden(element, _holds_formula)
            done = elements.read_mathematics(element, style, out) or bool(reader and reader(element, style, out))
        elif reader:
            if len(element) and tag not in ("button", "noscript"):  # Their children are walked like any others.
                self._visibility.remove_hidden(element, _holds_formula if reader is elements.read_mathematics else None)
            done = reader(element, style, out)
        elif tag == "table":
            done = self._read_table(element, out)
        else:
            may_be_code = role == "code" or (css and "white-space" in css)
            done = bool(may_be_code and elements.is_code_without_pre(element, role == "code", css))
            if done:
                self._visibility.remove_hidden(element)
            done = done and elements.read_code_block(element, style, out)
        if done and tag != "script" and (name := element.attr("id")):
            if len(flow.blocks) > position:
                flow.anchors.insert(anchors, Anchor(name, position, None))
            else:
                out.add_anchor(name)
        return done

    def _read_table(self, table: Element, out: FlowBuilder) -> bool:
        if out.box.kind == "signature":
            return False
        rows = tables.rows_of(table, self._visibility.hides)
        has_title = len(rows) == 2 and len(rows[0]) == 1 and rows[0][0].tag == "th"
        if cells := code.code_in_table(table, rows[has_title:]):
            self._visibility.remove_hidden(table)
            if has_title and (title := visible_line(rows[0][0].text)):
                out.add_block("text", title)
            shown = [cell for cell in cells if not self._visibility.hides(cell)]
            elements.add_code(table, code.read_code_cells(shown), out)
            return True
        if out.is_cell or not tables.holds_data(table, rows):
            return False
        classes = table.attr("class") or ""
        out.open_box("table", classes, f"{classes} {table.attr('id', '')}")
        for caption in table:
            if type(caption) is Element and caption.tag == "caption" and (value := self._read_cell(caption)):
                out.add_block("text", tables.text_of(value))
        elements.add_anchors_inside(table, out)
        grid = tables.lay_out(table, rows, self._read_cell)
        if values := [cell for row in grid for cell in row if cell]:
            block = out.add_block("table", " ".join(map(tables.text_of, values)))
            block.rows = grid
            block.link_chars = sum(part.link_chars for cell in values if type(cell) is list for part in cell)
        out.close_box()
        return True

    def _read_cell(self, cell: Element) -> Cell | None:
        if cell.attrs and self._visibility.hides(cell):
            keeps_its_column = "display" not in (cell.attr("style") or "display").lower()
            return "" if keeps_its_column else None
        if len(cell) == 1 and type(only := cell[0]) is Text:
            return visible_line(only.data)
        if blocks := self.read(cell, is_cell=True).blocks:
            return blocks
        self._visibility.remove_hidden(cell, self._visibility.is_for_screen_readers)
        return icons.icon_label(cell)


def _holds_formula(element: Element) -> bool:
    """Check whether an element is or holds a formula's source, which is hidden but must be kept."""
    return element.matches(_FORMULA_SOURCES) or element.select_one(_FORMULA_SOURCES) is not None


def _open_box(element: Element, tag: str, role: _ClassRole, classes: str, name: str | None, out: FlowBuilder) -> Box:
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
        box.depth -= parent.defines  # Signatures in a row share one definition, and so one depth.
    elif aria_role == "heading" and box.kind != "heading":
        box.kind, box.level = "heading", min(max(_integer(element.attr("aria-level"), 2), 1), 6)
    if tag == "ol":
        box.step = 1 if element.attr("reversed") is None else -1
        first = 1 if box.step > 0 else sum(type(item) is Element and item.tag == "li" for item in element)
        box.number, box.numerals = _integer(element.attr("start"), first), element.attr("type") or ""
        if styled := _NUMERALS.search(f"{element.attr('style')} {classes}"):
            letter = "a" if styled[2] else "i"
            box.numerals = letter.upper() if styled[1] == "upper" else letter
    elif tag == "li" and parent.tag == "ol":
        box.number = _integer(element.attr("value"), parent.number or 0)
        parent.number = box.number + parent.step
    return box


def _open_inline(tag: str, role: _ClassRole, style: InlineStyle, out: FlowBuilder) -> tuple[InlineStyle, str]:
    """Return the style inside an inline element, and the text that closes it."""
    if tag in _CODE_TAGS or role == "literal":
        return InlineStyle(style.emphasis, style.href, "code"), ""
    if mark := _EMPHASIS.get(tag):
        is_outermost = not style.emphasis and style.href is None and style.role == "text"
        return InlineStyle(mark, style.href, style.role) if is_outermost or mark == "~~" else style, ""
    if tag in ("q", "rt"):
        out.spans.append(("“" if tag == "q" else "(", style))
        return style, "”" if tag == "q" else ")"
    return style, " " if tag == "label" or role == "block" else ""


def _has_own_line(element: Element, role: _ClassRole, css: str | None, out: FlowBuilder) -> bool:
    if css and _OWN_LINE.search(css):
        return True
    return role in ("block", "signature") and not out.spans and elements.ends_line(element)


def _is_component(element: Element) -> bool:
    """Check for a custom element that wraps other elements, which is nearly always styled as a block."""
    return "-" in element.tag and any(type(child) is Element for child in element) and elements.ends_line(element)


def _is_only_control(element: Element, out: FlowBuilder) -> bool:
    """Whether a control holds no content. Some sites give a permalink's class to a link around the whole heading."""
    if element.tag == "pre" or element.select_one("pre, h1, h2, h3, h4, h5, h6, p"):
        return False
    is_heading_link = out.box.kind == "heading" and element.tag == "a" and not out.spans
    return not (is_heading_link and elements.has_words(element) and elements.is_whole_of_parent(element))


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 9 else default
