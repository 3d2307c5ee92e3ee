"""The exact text and the language of a code block, however a highlighter has marked it up."""

import re
from collections.abc import Iterator

from turbohtml import Element, Node, Text

from nearfar.pages.html.visibility import class_hides, style_hides

_FURNITURE_CLASS = re.compile(
    r"(?:^|\s)(?:linenos?|linenodiv|lnt?|line-?num(?:ber)?|line[_-]?no|line_number|line-numbers-(?:rows|wrapper)"
    r"|[\w-]*gutters?|gl|blob-num|hljs-ln-numbers|hljs-ln-n|crayon-nums|[\w-]*syntax-highlighter-line-number"
    r"|src-line-numbers|code-?line-?number\w*|code-line-no|ttc|tooltip-text|twoslash-popup-container|codemirror-measure"
    r"|codemirror-cursors|(?:[\w-]*[_-])?(?:copy|clipboard)(?:[_-]?(?:btn|button|code|icon|to-clipboard)[\w-]*)?"
    r"|toolbar|code-?(?:header|toolbar-item)|language-label)(?!\S)"
)
_LINE_CLASS = re.compile(r"(?:^|\s)(?:line|code-?line|token-line|ec-line|cm-line|view-line|giallo-l|hljs-line)(?!\S)")
_LINE_TAGS = frozenset({"div", "p", "li", "tr", "pre", "section"})
_SKIPPED_TAGS = frozenset({"button", "script", "style", "svg", "template", "select", "textarea", "clipboard-copy"})
_UNSELECTABLE = re.compile(r"user-select:\s*none|select-none")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_GUTTER_CELL = re.compile(r"line-?n|gutter|blob-num|lntd|ln-numbers|nums|^gl$|^ln$", re.IGNORECASE)
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-|brush:\s*|lang:|src-|sourceCode\s+"
    r"|syntax-|cm-lang-|code-lang-)(?!sourceCode|numberSource)([A-Za-z][\w+#.-]{0,29})"
)
_LANGUAGE_NAME = re.compile(r"[A-Za-z][\w+#.-]{0,29}")
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "undefined", "null", "auto", "nohighlight"})
_BARE_LANGUAGES = frozenset(
    "bash c cpp csharp css diff go haskell html ini java javascript js json kotlin lua perl php powershell python r "  # noqa: SIM905
    "ruby rust scala sh shell sql swift toml ts typescript xml yaml".split()
)
_LANGUAGE_ATTRIBUTES = ("data-language", "data-lang", "data-code-language", "data-tagsearch-lang", "language")
_WRAPPERS_TO_ASK = 4


def read_code(block: Element) -> str:
    """Line elements and `<br>` end lines; line numbers, buttons and hidden text are left out."""
    parts: list[str] = []
    at_line_start, just_ended_line = True, False
    stack: list[tuple[Iterator[Node], int | None, bool]] = []
    children, keeps_spaces = iter(block), block.tag != "table" and not _is_made_of_lines(block)
    roles: dict[str | None, str] = {None: ""}
    while True:
        for node in children:
            if type(node) is Text:
                text = node.data
                if not keeps_spaces and text.isspace() and "\xa0" not in text:
                    continue
                if just_ended_line:  # Many highlighters mark a line and also end it with a newline.
                    text, just_ended_line = text.removeprefix("\n"), False
                if text:
                    parts.append(text)
                    at_line_start = text[-1] == "\n"
            elif type(node) is Element:
                tag, classes = node.tag, node.attr("class")
                if tag == "br":
                    if not just_ended_line or node.previous_sibling is None:
                        parts.append("\n")
                    at_line_start, just_ended_line = True, False
                    continue
                if (role := roles.get(classes)) is None:
                    role = roles[classes] = _role_of(classes or "")
                if tag in _SKIPPED_TAGS or _is_furniture(node, role, at_line_start):
                    continue
                is_line = tag in _LINE_TAGS or (role == "line" and at_line_start)
                if is_line and not at_line_start:
                    parts.append("\n")
                    at_line_start = True
                is_line_itself = role == "line" or tag in ("li", "tr", "pre")
                stack.append((children, len(parts) if is_line else None, keeps_spaces))
                children = iter(node)
                if is_line or tag in ("table", "tbody", "td", "ol"):
                    keeps_spaces = tag == "pre" or (tag != "tr" and not _is_made_of_lines(node))
                    just_ended_line = just_ended_line and not is_line_itself
                break
        else:
            if not stack:
                break
            children, line_start, keeps_spaces = stack.pop()
            if line_start is not None and (not at_line_start or line_start == len(parts)):
                parts.append("\n")
                at_line_start = just_ended_line = True
    code = "".join(parts).replace("\xa0", " ").replace("\u200b", "").replace("\r\n", "\n").rstrip()
    first_line = code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1
    return code[first_line:]


def _is_made_of_lines(element: Element) -> bool:
    """Whether it holds only block elements, so that the white space between them is not code."""
    found = False
    for child in element:
        if type(child) is Element:
            if child.tag not in _LINE_TAGS and child.tag not in ("table", "tbody", "td"):
                return False
            found = True
        elif type(child) is Text and not child.data.isspace():
            return False
    return found


def _role_of(classes: str) -> str:
    classes = classes.lower()
    if _LINE_CLASS.search(classes):
        return "line"
    if class_hides(classes):
        return "hidden"
    if match := _FURNITURE_CLASS.search(classes):
        return "control" if re.search("copy|clip|tool|ttc|popup|header|label|mirror", match[0]) else "gutter"
    return "gutter" if "select-none" in classes else ""


def _is_furniture(element: Element, role: str, at_line_start: bool) -> bool:
    if role == "hidden" or element.attr("hidden") is not None:
        return True
    if role == "control":
        return element.tag not in ("code", "pre") and not element.select_one("code, pre")
    style = element.attr("style")
    if style and ("color:" not in style or ";" in style.rstrip("; ")) and style_hides(style):
        return True
    if role == "gutter" or (at_line_start and (_UNSELECTABLE.search(style or "") or element.attr("aria-hidden"))):
        text = element.text
        return bool(_NUMBERS.fullmatch(text)) and (role == "gutter" or not text.isspace())
    return False


def code_in_table(table: Element, rows: list[list[Element]]) -> list[Element] | None:
    """The cells that hold the code, if the table is only a gutter of line numbers beside it."""
    if not rows or not all(len(row) == 2 and _NUMBERS.fullmatch(row[0].text) for row in rows):
        return None
    gutter, code = rows[0]
    is_marked = _GUTTER_CELL.search(gutter.attr("class") or "") or gutter.attr("data-line-number")
    is_numbered_block = len(rows) == 1 and gutter.text.strip() and code.select_one("pre, code")
    is_numbered_lines = gutter.tag == "td" and all(row[1].select_one("pre") and row[0].text.strip() for row in rows)
    if is_marked or is_numbered_block or (is_numbered_lines and not table.select_one("p")):
        return [row[1] for row in rows]
    return None


def read_code_cells(cells: list[Element]) -> str:
    if len(cells) == 1:
        blocks = cells[0].select("pre")
        return read_code(blocks[0] if len(blocks) == 1 else cells[0])
    return "\n".join(read_code(cell) for cell in cells).strip("\n")


def is_gutter(block: Element) -> bool:
    """A `<pre>` of line numbers that stands beside the code."""
    holders = (block, block.parent)
    marked = any(_role_of(holder.attr("class") or "") == "gutter" for holder in holders if isinstance(holder, Element))
    return marked and bool(_NUMBERS.fullmatch(block.text))


def language_of(block: Element) -> str:
    """The language that the block, the code inside it or a close wrapper names."""
    holders = [holder for holder in (block.select_one("code"), block.select_one("pre"), block) if holder]
    own = len(holders)
    wrapper = block.parent
    while isinstance(wrapper, Element) and wrapper.tag in ("div", "figure") and len(holders) < own + _WRAPPERS_TO_ASK:
        holders.append(wrapper)
        wrapper = wrapper.parent
    for position, holder in enumerate(holders):
        classes = holder.attr("class") or ""
        names = [holder.attr(name) for name in _LANGUAGE_ATTRIBUTES] + _LANGUAGE_CLASS.findall(classes)
        if position <= own:
            names += [name for name in (*classes.split(), holder.attr("lang")) if name in _BARE_LANGUAGES]
        for name in names:
            if name and _LANGUAGE_NAME.fullmatch(name) and not name.startswith(("highlight", "wrap", "line", "block")):
                return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""
