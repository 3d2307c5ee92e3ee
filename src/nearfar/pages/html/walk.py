"""The one walk over the tree, which turns visible elements into a flow of pieces."""

import re
from collections.abc import Callable, Iterator

from turbohtml import Element, Node, Text

from nearfar.pages.html import code, tables
from nearfar.pages.html.builder import Builder
from nearfar.pages.html.flow import PLAIN, Anchor, Box, Cell, Flow, Piece, Style
from nearfar.pages.html.formulas import count_formulas, read_formula
from nearfar.pages.html.roles import Role, role_of
from nearfar.pages.html.visibility import Visibility, style_hides

_BLOCK_TAGS = frozenset(
    """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol p search section summary table tbody td
    tfoot th thead tr ul""".split()  # noqa: SIM905
)
_UNSEEN_TAGS = frozenset(
    """audio canvas datalist embed head iframe link map meta noembed noframes object option rp select source style svg
    template textarea title video""".split()  # noqa: SIM905
)
_CODE_TAGS = frozenset({"code", "kbd", "samp", "tt"})
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~", "del": "~~", "strike": "~~"}
_PERMALINK_TEXTS = frozenset({"", "¶", "#", "§", "🔗", "⚓", "∞", "◆", "↩", "link", "permalink", "anchor"})
_ASKS_FOR_SCRIPTS = re.compile(r"javascript|\bjs\b|scripts\b|browser", re.IGNORECASE)
_OWN_LINE = re.compile(r"display:\s*(?:block|flex|grid|list-item)")
_KEEPS_SPACES = re.compile(r"white-space:\s*(?:pre|break-spaces)")
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo", re.IGNORECASE)
_EXPONENT = re.compile(r"[-−+]?(?:\d+(?:\.\d+)?|[a-zA-Z])")
_MAX_NOTICE_CHARS = 400


class Walker:
    """Reads one page."""

    def __init__(self, visibility: Visibility) -> None:
        self._visibility = visibility
        self._roles: dict[str | None, Role] = {None: Role.NONE}
        self._out = Builder()
        self._in_cell = False
        self.asks_for_scripts = False
        # Each reader returns whether it has dealt with the element and all inside it.
        self._readers: dict[str, Callable[[Element, Style], bool]] = {
            "br": self._read_break,
            "button": self._read_button,
            "hr": self._read_rule,
            "img": self._read_image,
            "input": self._read_input,
            "noscript": self._read_noscript,
            "script": self._read_script,
            "sup": self._read_superscript,
            "table": self._read_table,
            "code": self._read_lone_code,
            **dict.fromkeys(("math", "mjx-container"), self._read_formula),
            **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), self._read_code),
        }

    def read(self, root: Node) -> Flow:
        """A loop with its own stack, since pages nest deeper than Python recurses."""
        out, roles, readers, hidden_names = self._out, self._roles, self._readers, self._visibility.hidden_names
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
                if type(node) is not Element or (tag := node.tag) in _UNSEEN_TAGS:
                    continue
                attr = node.attr
                classes, css, name = attr("class"), attr("style"), attr("id")
                if (role := roles.get(classes)) is None:
                    role = roles[classes] = role_of(classes or "", hidden_names)
                may_hide = css or role is Role.HIDDEN or attr("hidden") is not None or (name and hidden_names)
                if (may_hide or tag == "dialog") and self._is_hidden(node):
                    if css and "visibility" in css and (shown := node.select("[style*=visible]")):
                        stack.append((children, style, None, "", in_row))
                        children = iter(_outermost(shown))
                        break
                    continue
                if (tag in readers or role is not Role.NONE or css) and self._read_special(node, role, css, style):
                    continue
                if in_row and spans:
                    spans.append((" ", PLAIN))
                box, closing, inner = None, "", style
                if tag in _BLOCK_TAGS or (not spans and _stands_alone(node, role)) or (css and _OWN_LINE.search(css)):
                    box = self._open_box(node, role, classes or "", name)
                else:
                    if classes and not spans:
                        out.names += " " + classes[:200]
                    if tag == "a":
                        if legacy_name := attr("name"):
                            out.add_anchor(legacy_name)
                    elif tag != "span" or role is not Role.NONE:
                        inner, closing = self._open_inline(tag, role, style)
                if name:
                    out.add_anchor(name, box)
                if tag == "a" and (href := attr("href")) is not None:
                    if "#" in href and _is_permalink(node, href, out.box.kind != "text"):
                        stack.append((children, style, box, "", in_row))
                        children = iter(())
                        break
                    inner = Style(style.emphasis, href, style.role)
                stack.append((children, style, box, closing, in_row))
                children, style, in_row = iter(node), inner, role is Role.ROW
                break
            else:
                if not stack:
                    out.close_box()
                    return out.flow
                children, style, box, closing, in_row = stack.pop()
                if box:
                    out.close_box()
                    if box.kind == "signature":
                        _define_what_follows(box)
                elif closing:
                    spans.append((closing, style))

    def _is_hidden(self, element: Element) -> bool:
        if element.tag in ("html", "body"):
            return False
        classes, css, hidden_names = element.attr("class"), element.attr("style"), self._visibility.hidden_names
        if (role := self._roles.get(classes)) is None:
            role = self._roles[classes] = role_of(classes or "", hidden_names)
        hidden = (
            role is Role.HIDDEN
            or element.attr("hidden") is not None
            or (css and style_hides(css, element))
            or (hidden_names and f"#{element.attr('id')}" in hidden_names)
            or (element.tag == "dialog" and element.attr("open") is None)
        )
        return bool(hidden) and not self._visibility.is_reachable(element)

    def _open_box(self, element: Element, role: Role, classes: str, name: str | None) -> Box:
        names = f"{classes} {name}" if name else classes
        tag, parent = element.tag, self._out.box
        if aria_role := element.attr("role"):
            names += f" role-{aria_role}"
        if item := element.attr("itemprop"):
            names += f" {item}"
        box = self._out.open_box(tag, classes, names)
        if role is Role.SIGNATURE and tag not in ("h2", "h3") and parent.kind != "signature":
            box.kind = "signature"
            box.depth -= parent.defines  # One of several that share a definition.
        elif aria_role == "heading":
            box.kind, box.level = "heading", min(max(_integer(element.attr("aria-level"), 2), 1), 6)
        if tag == "ol":
            box.number = _integer(element.attr("start"), 1)
        elif tag == "li" and parent.tag == "ol":
            box.number = _integer(element.attr("value"), parent.number or 0)
            parent.number = box.number + 1
        return box

    def _open_inline(self, tag: str, role: Role, style: Style) -> tuple[Style, str]:
        """The style inside an inline element, and the text that closes it."""
        if tag in _CODE_TAGS or role is Role.INLINE_CODE:
            return Style(style.emphasis, style.href, "code"), ""
        if mark := _EMPHASIS.get(tag):
            is_outermost = not style.emphasis and style.href is None and style.role == "text"
            return Style(mark, style.href, style.role) if is_outermost or mark == "~~" else style, ""
        if tag in ("q", "rt"):
            self._out.spans.append(("“" if tag == "q" else "(", style))
            return style, "”" if tag == "q" else ")"
        return style, " " if tag in ("label", "button") or role is Role.BLOCK else ""

    def _read_special(self, element: Element, role: Role, css: str | None, style: Style) -> bool:
        out = self._out
        position, anchors, in_paragraph = len(out.flow.pieces), len(out.flow.anchors), bool(out.spans)
        reader = self._readers.get(element.tag)
        if role is Role.FURNITURE and not element.select_one("pre, h1, h2, h3, h4, p") and element.tag != "pre":
            done = out.box.kind != "heading" or len(element.text.strip()) < 30 or not _is_only_child(element)
        elif role is Role.FORMULA and element.tag not in ("pre", "code") and count_formulas(element) < 2:
            done = self._read_formula(element, style) or bool(reader and reader(element, style))
        elif reader:
            done = reader(element, style)
        else:
            done = _is_code_without_pre(element, role, css) and self._read_code(element, style)
        if done and (name := element.attr("id")):
            if len(out.flow.pieces) > position:
                out.flow.anchors.insert(anchors, Anchor(name, position + in_paragraph, None))
            else:
                out.add_anchor(name)
        return done

    def _read_break(self, _element: Element, _style: Style) -> bool:
        self._out.break_line()
        return True

    def _read_rule(self, _element: Element, _style: Style) -> bool:
        self._out.add_piece("rule", "")
        return True

    def _read_button(self, element: Element, _style: Style) -> bool:
        """A button is content in a sentence, as a heading, or as the question of an accordion."""
        out, label = self._out, element.text.strip()
        if out.box.kind != "text":
            return bool(out.spans) and len(label) < 20
        if out.spans and out.box.tag in ("p", "li"):
            return label.lower().startswith("copy")
        opens_panel = element.attr("aria-expanded") or element.attr("aria-controls") or element.attr("role") == "tab"
        return not (opens_panel or label.endswith("?") or element.select_one("h2, h3, h4, h5, p"))

    def _read_input(self, element: Element, _style: Style) -> bool:
        out = self._out
        in_item = out.box.tag == "li" or (out.box.tag == "p" and out.box.parent and out.box.parent.tag == "li")
        if in_item and not out.spans and element.attr("type") == "checkbox" and element.attr("disabled") is not None:
            out.spans.append(("[ ] " if element.attr("checked") is None else "[x] ", PLAIN))
        return True

    def _read_image(self, element: Element, style: Style) -> bool:
        """Only an image that is described is of use to a reader of text."""
        description = (element.attr("alt") or "").strip()
        if description and "emoji" in (element.attr("class") or ""):
            self._out.spans.append((description, style))
        elif description and element.attr("width") not in ("0", "1"):
            source = element.attr("data-src") or element.attr("data-lazy-src") or element.attr("src") or ""
            span = (description, Style(style.emphasis, style.href, "image", source))
            if not any(text == description and seen.role == "image" for text, seen in self._out.spans[-2:]):
                self._out.spans.append(span)  # A lazy image often has a copy in <noscript>.
        return True

    def _read_noscript(self, element: Element, _style: Style) -> bool:
        text = " ".join(element.text.split())
        is_notice = len(text) < _MAX_NOTICE_CHARS and bool(_ASKS_FOR_SCRIPTS.search(text))
        self.asks_for_scripts |= is_notice
        return is_notice and not element.select_one("pre, table, li, p + p + p")

    def _read_script(self, element: Element, style: Style) -> bool:
        if (element.attr("type") or "").startswith("math/tex"):
            self._read_formula(element, style)
        return True

    def _read_superscript(self, element: Element, style: Style) -> bool:
        """Without a mark, 10³ would read as 103."""
        spans = self._out.spans
        if spans and spans[-1][0][-1:].isalnum() and _EXPONENT.fullmatch(element.text) and not element.select_one("a"):
            spans.append(("^", style))
        return False

    def _read_formula(self, element: Element, style: Style) -> bool:
        if (formula := read_formula(element)) is None:
            return False
        if formula.tex and formula.display and not self._in_cell and self._out.box.kind == "text":
            self._out.add_piece("formula", formula.tex)
        elif formula.tex:
            self._out.spans.append((f"${formula.tex}$", Style(style.emphasis, style.href, "formula")))
        return True

    def _read_lone_code(self, element: Element, style: Style) -> bool:
        """A `<code>` with several lines and no sentence around it is a block."""
        if not self._out.spans or element.attr("style"):
            has_lines = element.select_one("br, div, .line") or (
                "\n" in element.text.strip()
                and (self._out.box.tag == "div" or element.attr("style") or element.attr("class"))
            )
            if has_lines and self._out.box.kind == "text" and not self._in_cell and _ends_line(element):
                return self._read_code(element, style)
        return False

    def _read_code(self, element: Element, _style: Style) -> bool:
        if not code.is_gutter(element):
            self._add_code(element, code.read_code(element))
        return True

    def _add_code(self, element: Element, text: str) -> None:
        out = self._out
        classes = element.attr("class") or ""
        out.open_box("pre", classes, classes)
        self._add_anchors_inside(element)
        if text:
            out.add_piece("code", text).language = code.language_of(element)
        out.close_box()

    def _add_anchors_inside(self, element: Element) -> None:
        for target in element.select("[id], a[name]"):
            for name in (target.attr("id"), target.attr("name") if target.tag == "a" else None):
                if name:
                    self._out.add_anchor(name)

    def _read_table(self, table: Element, _style: Style) -> bool:
        out = self._out
        if self._in_cell or out.box.kind == "signature":
            return False
        rows = tables.rows_of(table, self._is_hidden)
        if cells := code.code_in_table(table, rows):
            self._add_code(table, code.read_code_cells(cells))
            return True
        if not tables.holds_data(table, rows):
            return False
        classes = table.attr("class") or ""
        out.open_box("table", classes, f"{classes} {table.attr('id', '')}")
        for caption in table:
            if type(caption) is Element and caption.tag == "caption" and (value := self._read_cell(caption)):
                out.add_piece("text", tables.text_of(value))
        self._add_anchors_inside(table)
        grid = tables.lay_out(table, rows, self._read_cell)
        values = [cell for row in grid for cell in row if cell]
        if values:
            piece = out.add_piece("table", " ".join(map(tables.text_of, values)))
            piece.rows = grid
            piece.link_chars = sum(part.link_chars for cell in values if type(cell) is list for part in cell)
        out.close_box()
        return True

    def _read_cell(self, cell: Element) -> Cell | None:
        if cell.attrs and self._is_hidden(cell):
            return None
        if len(cell) == 1 and type(only := cell[0]) is Text:
            return " ".join(only.data.split())
        page, self._out, self._in_cell = self._out, Builder(), True
        pieces: list[Piece] = self.read(cell).pieces
        self._out, self._in_cell = page, False
        return pieces


def _stands_alone(element: Element, role: Role) -> bool:
    """Custom elements that wrap other elements are nearly always styled as blocks."""
    if role is Role.BLOCK or role is Role.SIGNATURE:
        return _ends_line(element)
    return "-" in element.tag and any(type(child) is Element for child in element) and _ends_line(element)


def _ends_line(element: Element) -> bool:
    following = element.next_sibling
    return type(following) is not Text or following.data.isspace()


def _is_only_child(element: Element) -> bool:
    return element.previous_sibling is None and element.next_sibling is None


def _is_code_without_pre(element: Element, role: Role, css: str | None) -> bool:
    if role is Role.CODE and element.tag == "div":
        if element.has_class("CodeMirror-code"):
            return True
        is_plain_wrapper = element.select_one("pre, table, p, h1, h2, h3, h4, ul, code:not(.line *)")
        lines = ".line, .cm-line, .view-line, .ace_line, .crayon-line, .code-line, .token-line, .react-file-line"
        is_named_code = not (element.has_class("highlight") or element.has_class("fragment"))
        return not is_plain_wrapper and bool(element.select_one(lines) or (is_named_code and element.select_one("br")))
    is_preformatted = css and element.tag == "div" and _KEEPS_SPACES.search(css) and _MONOSPACE.search(css)
    return bool(is_preformatted) and not element.select_one("pre")


def _is_permalink(link: Element, href: str, in_heading: bool) -> bool:
    if not in_heading and not href.startswith("#"):
        return False
    text = link.text.strip().strip("\u200b\ufe0e\ufe0f\xa0 ").lower()
    if text.isalpha() and not in_heading:
        return False
    return text in _PERMALINK_TEXTS and not (text.isalpha() and _is_only_child(link)) and not link.select_one("[id]")


def _outermost(elements: list[Element]) -> list[Node]:
    found = set(elements)
    return [element for element in elements if found.isdisjoint(element.ancestors)]


def _define_what_follows(signature: Box) -> None:
    """Outside a `<dl>`, a signature's definition is the rest of the element that holds it."""
    holder = signature.parent
    if signature.tag == "dt" or holder is None or holder.kind == "signature":
        return
    if holder.parent and holder.parent.tag == "summary":  # rustdoc
        holder = holder.parent.parent or holder
    if not holder.defines:
        holder.defines = True
        holder.depth += 1


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 9 else default
