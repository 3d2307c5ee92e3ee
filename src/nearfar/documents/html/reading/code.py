"""The exact text and the language of a code block, however a highlighter has marked it up."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from turbohtml import Element, Node, Text

from nearfar.documents.html.characters import visible_line, without_unseen_in_code

# A class of line numbers or of a control: "linenos", "cm-gutters", "copy-button", "code-header".
_NON_CODE_CLASS = re.compile(
    r"(?:^|\s)(?:linenos?|linenodiv|lnt?|line-?num(?:ber)?|line[_-]?no|line_number|line-numbers-(?:rows|wrapper)"
    r"|[\w-]*gutters?(?:-wrapper)?|line-numbers|gl|blob-num|hljs-ln-numbers|hljs-ln-n|crayon-nums|[\w-]*syntax-highlighter-line-number"
    r"|src-line-numbers|code-?line-?number\w*|code-line-no|ttc|tooltip-text|twoslash-popup-container|v-popper__popper|playground-link|codemirror-measure"
    r"|codemirror-cursors|(?:[\w-]*[_-])?(?:copy|clipboard)(?:[_-]?(?:btn|button|code|icon|to-clipboard)[\w-]{0,99})?"
    r"|toolbar|code(?:-?block)?[_-]{0,2}(?:header|toolbar-item|lang-label)|language-label)(?!\S)"
)
# A class of an element that is one line: "token-line".
_LINE_CLASS = re.compile(r"(?:^|\s)(?:line|code-?line|token-line|ec-line|cm-line|view-line|giallo-l|hljs-line)(?!\S)")
_LINE_TAGS = frozenset({"div", "p", "li", "tr", "pre", "section"})
_SKIPPED_TAGS = frozenset({"button", "script", "style", "svg", "template", "select", "textarea", "clipboard-copy"})
_LINE_HOLDERS = frozenset({"table", "tbody", "td", "ol", "code"})
_SPACES_AS_NBSP = re.compile(r"^ ?\xa0", re.MULTILINE)
# Editors put a zero-width space or a space in an empty line, to give it height.
_FILLER_LINE = re.compile(r"^\u200b$", re.MULTILINE)
_FILLER_OR_SPACE_LINE = re.compile(r"^[\u200b ]$", re.MULTILINE)
_OWN_LINE = re.compile(r"display:\s*(?:block|flex|table-row)")
_CONTROL_WORD = re.compile("copy|clip|tool|ttc|pop|playground|header|label|mirror")
_UNSELECTABLE = re.compile(r"user-select:\s*none|select-none|unselectable")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_GUTTER_CELL = re.compile(r"line-?n|gutter|blob-num|lntd|ln-numbers|nums|^gl$|^ln$", re.IGNORECASE)
_LANGUAGE_NAME = re.compile(r"[A-Za-z][\w+#.-]{0,29}")
# "language-c++", "highlight-python", "brush: js", "sourceCode haskell"
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-text-|highlight-|brush:\s*|lang:|src-|sourceCode\s+"
    rf"|syntax-|cm-lang-|code-lang-)(?!sourceCode|numberSource)({_LANGUAGE_NAME.pattern})"
)
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "undefined", "null", "auto", "nohighlight"})
_BARE_LANGUAGES = frozenset(
    "bash c cpp csharp css diff go haskell html ini java javascript js json kotlin lua perl php powershell python r "  # noqa: SIM905
    "ruby rust scala sh shell sql swift toml ts typescript xml yaml".split()
)
_LANGUAGE_ATTRIBUTES = ("data-language", "data-lang", "data-code-language", "data-tagsearch-lang", "language")
_LABEL_CLASS = re.compile(
    r"lang(?!uage-(?!name|label))|title|header|toolbar|caption|file-?name|badge|label", re.IGNORECASE
)
# "Python", "Code language: Python", "python Copy"
_LANGUAGE_LABEL = re.compile(r"(?:(?:code )?language: ?)?([\w+#.-]*?) ?(?:copy(?: code)?)?", re.IGNORECASE)
_LANGUAGE_ALIASES = frozenset({"py", "c++", "c#", "rb", "rs", "yml", "jsx", "tsx", "zsh", "text", "console", "code"})
_NAMES_CODE = re.compile(
    r"(?i)(?:^|[\s_-])(?:lang(?:uage)?(?!-(?!id|name|label))|label|header|file-?name|badge)|^(?:code-)?title$"
)
_FILE_NAME = re.compile(r"[\w./-]{1,70}\.\w{1,8}")
_MAX_LABEL_CHARS = 80
_MAX_PARTS = 9
_WRAPPERS_TO_ASK = 4
_MAX_GUTTER_DEPTH = 20
"""The deepest level in a block to test for line numbers and controls, since each test reads a whole element."""

_CodeRole = Literal["", "line", "control", "gutter", "unselectable", "word"]


def read_code(block: Element) -> str:
    """Return a code block's text, without line numbers and buttons. Line elements and `<br>` end lines."""
    lines = _CodeLines(is_flowed=block.tag != "pre" and "white-space" not in (block.attr("style") or ""))
    stack: list[tuple[Iterator[Node], int | None, bool, str]] = []
    children, keeps_spaces = iter(block), not _is_made_of_lines(block)
    roles: dict[tuple[str | None, str | None], _CodeRole] = {}
    while True:
        for node in children:
            if type(node) is Text:
                if keeps_spaces or node.data.strip(" \t\n"):
                    lines.add(node.data)
            elif type(node) is Element:
                tag, looks = node.tag, (node.attr("class"), node.attr("style"))
                if (role := roles.get(looks)) is None:
                    role = roles[looks] = _role_of(*looks)
                if tag == "br":
                    lines.add_break(stack[-1][1] if stack else None)
                elif tag not in _SKIPPED_TAGS and not _is_not_code(node, role, lines.at_start, len(stack)):
                    if lines.at_start and len(node) == 1 and _may_be_line_number(node):
                        lines.numbers.append(len(lines.parts))
                    is_line = (tag in _LINE_TAGS and role != "word") or (role == "line" and lines.at_start)
                    stack.append((children, lines.open() if is_line else None, keeps_spaces, tag))
                    children = iter(node)
                    if is_line or tag in _LINE_HOLDERS:
                        keeps_spaces = not _is_made_of_lines(node)
                    break
        else:
            if not stack:
                return _tidy(lines.text(), is_pre=block.tag == "pre")
            children, line_start, keeps_spaces, tag = stack.pop()
            if line_start is not None:
                lines.close(line_start, is_inline=tag not in _LINE_TAGS)


def is_named_listing(element: Element) -> bool:
    """Check whether `data-lang` or `data-language` names a programming language, not one such as German."""
    return (element.attr("data-lang") or element.attr("data-language")) in _BARE_LANGUAGES


class CodeLabels(NamedTuple):
    language: str
    titles: list[str]
    """The labels that say more than the language, such as a file's name."""


def take_labels(block: Element) -> CodeLabels:
    """Remove the bars and badges that stand inside the block, before its code or beside the element that holds it."""
    if labels := _take_first_label(block):
        return labels
    if language := _take_words_beside_code(block):
        return CodeLabels(language, [])
    parts = [block]
    for _ in range(_WRAPPERS_TO_ASK):
        if len(parts) != 1:
            break
        parts = _parts_of(parts[0])
    if not 1 < len(parts) <= 3:
        return CodeLabels("", [])
    bodies = [part for part in parts if part.tag == "code" or part.select_one("code")]
    is_marked = len(bodies) == 1
    body = bodies[0] if is_marked else max(parts, key=lambda part: len(part.text))
    if not is_marked and (bodies or body.tag != "div" or "\n" not in body.text.strip()):
        return CodeLabels("", [])
    language, titles = "", []
    for part in parts:
        text = visible_line(" ".join(child.text for child in part if type(child) is Text or _is_shown(child)))
        role = _role_of(part.attr("class"), part.attr("style"))
        if part is body or len(text) > _MAX_LABEL_CHARS or role in ("line", "gutter"):
            continue
        named = found[1].lower() if (found := _LANGUAGE_LABEL.fullmatch(text)) else None
        is_language = named in _BARE_LANGUAGES or named in _LANGUAGE_ALIASES or named == _named_language(body, True)
        is_bar = part.tag in ("header", "figcaption") or (
            is_marked and part.tag == "div" and not _NUMBERS.fullmatch(text)
        )
        if (
            is_bar
            or _LABEL_CLASS.search(part.attr("class") or "")
            or (is_language and (part.tag == "div" or "\n" in body.text))
        ):
            if is_language:
                language = language or (named if named in _BARE_LANGUAGES else "") or ""
            elif text:
                titles.append(text)
            part.extract()
    return CodeLabels(language, titles)


def _take_first_label(block: Element) -> CodeLabels | None:
    """Remove a language or a file's name that stands straight before bare code."""
    holder = block[0] if len(block) == 1 and type(block[0]) is Element and block[0].tag == "code" else block
    if len(holder) < 2 or type(first := holder[0]) is not Element or first.tag not in ("div", "span"):
        return None
    if not _NAMES_CODE.search(classes := first.attr("class") or "") or holder.select_one("code"):
        return None
    name = (text := visible_line(first.text)).lower()
    is_language = name in _BARE_LANGUAGES or name in _LANGUAGE_ALIASES
    if not (is_language or ((first.tag == "div" or "file" in classes) and _FILE_NAME.fullmatch(text))):
        return None
    first.extract()
    return CodeLabels(name * (name in _BARE_LANGUAGES), [] if is_language else [text])


def _take_words_beside_code(block: Element) -> str:
    """Remove the link or the language that stands beside a block's one `<code>`, and return the language."""
    codes, language = block.select("code") if block.tag == "pre" else [], ""
    if len(codes) != 1 or not (holder := codes[0].parent) or not 1 < len(holder) <= _MAX_PARTS:
        return ""
    for node in [each for each in holder if each != codes[0]]:
        name = visible_line(node.text[: 2 * _MAX_LABEL_CHARS]).lower()
        is_last_link = type(node) is Element and node.tag in ("a", "small") and node.previous_sibling == codes[0]
        if name in _BARE_LANGUAGES and "\n" in codes[0].text.strip():
            language = name
            node.extract()
        elif is_last_link and len(name) < _MAX_LABEL_CHARS:
            node.extract()
    return language


def _parts_of(holder: Element) -> list[Element]:
    """Return an element's shown children, or none if there are many or text stands between them."""
    if len(holder) > _MAX_PARTS or any(type(child) is Text and not child.data.isspace() for child in holder):
        return []
    return [child for child in holder if type(child) is Element and _is_shown(child)]


def _is_shown(node: Node) -> bool:
    return type(node) is Element and node.tag not in _SKIPPED_TAGS


class _CodeLines:
    """The code read so far. A line element followed by a newline or `<br>` ends one line, not two."""

    def __init__(self, *, is_flowed: bool) -> None:
        """Start with no lines. With `is_flowed`, unlike in a `<pre>`, a newline after `<br>` is not shown."""
        self._is_flowed = is_flowed
        self.parts: list[str] = []
        self.numbers: list[int] = []
        """The indexes of the parts that may be line numbers."""
        self.at_start = True
        self._absorbs_newline = self._absorbs_break = False

    def add(self, text: str) -> None:
        if self._absorbs_newline:
            text = text.removeprefix("\n")
        self._absorbs_newline = self._absorbs_break = False
        if text:
            self.parts.append(text)
            self.at_start = text[-1] == "\n"

    def text(self) -> str:
        """Return the code without unmarked line numbers, which start every line, count up by one and touch a letter."""
        text, numbers = "".join(self.parts), [self.parts[at] for at in self.numbers if at < len(self.parts)]
        if len(numbers) < 2 or len(numbers) != text.strip("\n").count("\n") + 1 or not all(map(_is_count, numbers)):
            return text
        counts_up = all(int(after) == int(before) + 1 for before, after in pairwise(numbers))
        if not counts_up or not any(part[:1].isalpha() for at in self.numbers for part in self.parts[at + 1 : at + 2]):
            return text
        gutter = set(self.numbers)
        return "".join(part for at, part in enumerate(self.parts) if at not in gutter)

    def add_break(self, line_start: int | None) -> None:
        ends_blank_line = line_start == len(self.parts) - 1 and self.parts[-1] == "\n"
        if not self._absorbs_break and not ends_blank_line:
            self.parts.append("\n")
        self.at_start, self._absorbs_newline, self._absorbs_break = True, self._is_flowed, False

    def open(self) -> int:
        self._absorbs_newline = self._absorbs_break = False
        if not self.at_start:
            self.add("\n")
        return len(self.parts)

    def close(self, start: int, *, is_inline: bool) -> None:
        if not self.at_start or start == len(self.parts):
            self.parts.append("\n")
            self.at_start, self._absorbs_newline, self._absorbs_break = True, True, is_inline


def _tidy(code: str, *, is_pre: bool) -> str:
    """Trim the code. No-break spaces become spaces, unless a `<pre>` has ordinary spaces and none indents a line."""
    code = without_unseen_in_code(code)
    if not is_pre or " " not in code or _SPACES_AS_NBSP.search(code):
        code = code.replace("\xa0", " ")
    code = (_FILLER_LINE if is_pre else _FILLER_OR_SPACE_LINE).sub("", code).rstrip()
    return code[code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1 :]


def _is_made_of_lines(element: Element) -> bool:
    """Whether it holds only block elements, so that the white space between them is not code."""
    found = False
    for child in element:
        if type(child) is Element:
            if child.tag not in _LINE_TAGS and child.tag not in ("table", "tbody", "td", "ol"):
                return False
            found = True
        elif type(child) is Text and not child.data.isspace():
            return False
    return found


def _role_of(classes: str | None, style: str | None) -> _CodeRole:
    classes = (classes or "").lower()
    if _LINE_CLASS.search(classes):
        return "line"
    if match := _NON_CODE_CLASS.search(classes):
        return "control" if _CONTROL_WORD.search(match[0]) else "gutter"
    if "twoslash-hover" in classes:
        return "word"
    if _UNSELECTABLE.search(f"{classes} {style}"):
        return "unselectable"
    return "line" if style and _OWN_LINE.search(style) else ""


def _is_not_code(element: Element, role: _CodeRole, at_line_start: bool, depth: int) -> bool:
    if depth > _MAX_GUTTER_DEPTH:
        return False
    if role == "control":
        return element.tag not in ("code", "pre") and (element.tag == "span" or not element.select_one("code, pre"))
    if role == "gutter":
        return element.tag != "code" and bool(_NUMBERS.fullmatch(element.text))
    if not at_line_start or role == "line" or len(element) != 1 or not _is_count(element[0].text):
        return False
    # An unnamed number is a gutter if it can't be copied, or if the line's code is in a box beside it.
    beside = element.next_sibling
    return (
        role == "unselectable"
        or element.matches("[aria-hidden=true], [data-nosnippet], [unselectable]")
        or (type(beside) is Element and beside.next_sibling is None and _holds_line(element, beside))
    )


def _may_be_line_number(element: Element) -> bool:
    return element.tag not in _LINE_TAGS and type(only := element[0]) is Text and _is_count(only.data)


def _is_count(text: str) -> bool:
    return len(text) < 9 and text.strip().isdecimal()


def _holds_line(number: Element, beside: Element) -> bool:
    if number.tag in _LINE_TAGS and beside.attr("class") == number.attr("class"):
        return False  # Both are lines.
    return beside.tag in ("div", "td") or "content" in (beside.attr("class") or "")


def code_in_table(table: Element, rows: list[list[Element]]) -> list[Element] | None:
    """Return the cells that hold the code if the table is only line numbers beside code, else None."""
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
    blocks = (inner[0] if len(inner := cell.select("pre")) == 1 else cell for cell in cells)
    return "\n".join(map(read_code, blocks)).strip("\n")


class CodeWrappers:
    """A cache of what the elements around code blocks say about them, so that each is read only once."""

    def __init__(self) -> None:
        self._gutter_kind = cache(_gutter_kind)
        self._named_language = cache(_named_language)

    def is_gutter(self, block: Element) -> bool:
        """Check whether a `<pre>` is line numbers before the code, or an editor's sample for measuring its font."""
        for holder in (block, block.parent):
            kind = self._gutter_kind(holder) if isinstance(holder, Element) else ""
            if kind == "measure" or (kind and _NUMBERS.fullmatch(block.text)):
                return kind != "alone"
        return False

    def language_of(self, block: Element) -> str:
        """Return the language that the block, the code inside it or a close wrapper names."""
        holders = [holder for holder in (block.select_one("code"), block.select_one("pre"), block) if holder]
        own = len(holders)
        wrapper = block.parent
        while (
            isinstance(wrapper, Element) and wrapper.tag in ("div", "figure") and len(holders) < own + _WRAPPERS_TO_ASK
        ):
            holders.append(wrapper)
            wrapper = wrapper.parent
        names = (self._named_language(holder, position <= own) for position, holder in enumerate(holders))
        name = next(filter(None, names), "")
        return "" if name in _NO_LANGUAGE else name


def _gutter_kind(holder: Element) -> Literal["", "measure", "before code", "alone"]:
    if (classes := holder.attr("class")) == "CodeMirror-measure":
        return "measure"
    if not classes or _role_of(classes, None) != "gutter":
        return ""
    beside = next((node for node in holder.next_siblings if isinstance(node, Element)), None)
    return "before code" if beside and (beside.tag == "pre" or beside.select_one("pre")) else "alone"


def _named_language(holder: Element, is_near: bool) -> str:
    """Return the language that an element's attributes name. A bare `class="python"` counts only if `is_near`."""
    classes = holder.attr("class") or ""
    names = [holder.attr(name) for name in _LANGUAGE_ATTRIBUTES] + _LANGUAGE_CLASS.findall(classes)
    if is_near:
        names += [name for name in (*classes.split(), holder.attr("lang")) if name in _BARE_LANGUAGES]
    for name in names:
        if name and _LANGUAGE_NAME.fullmatch(name) and not name.startswith(("highlight", "wrap", "line", "block")):
            return name.lower()
    return ""
