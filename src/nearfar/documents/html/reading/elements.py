"""Readers for elements that are more than a wrapper of text. Each returns True if it has read the children too."""

import re
from collections.abc import Callable
from itertools import islice

from turbohtml import Element, Node, Text

from nearfar.documents.html.characters import collapse_spaces, visible_line
from nearfar.documents.html.flow import PLAIN, InlineStyle
from nearfar.documents.html.reading import code, pictures
from nearfar.documents.html.reading.builder import FlowBuilder
from nearfar.documents.html.reading.diffs import read_with_signs
from nearfar.documents.html.reading.formulas import read_formula
from nearfar.documents.html.reading.selectors import select_within

_ASKS_FOR_SCRIPTS = re.compile(r"javascript|\bjs\b|scripts\b|browser", re.IGNORECASE)
_MAX_NOTICE_CHARS = 300
_SIMPLE_EXPONENT = re.compile(r"[-−+]?(?:\d++(?:\.\d++)?|[^\W\d])")  # "-3", "0.5" or "n"
# Also "n + 1" or "2k", but not the "st" of 1st or a trade mark.
_EXPONENT = re.compile(
    rf"{_SIMPLE_EXPONENT.pattern}(?: ?[-−+*/]? ?(?:\d++|[^\W\d]\b)){{0,4}}(?<!st|nd|rd|th|TM|SM|er|re)"
)
_KEEPS_SPACES = re.compile(r"white-space:\s*(?:pre(-)?|break-spaces)")
_MONOSPACE = re.compile(r"mono|courier|consolas|menlo", re.IGNORECASE)
_CODE_LINES = ".line, .cm-line, .view-line, .ace_line, .crayon-line, .code-line, .token-line, .react-file-line"
_AMBIGUOUS_NAMES = ".highlight, .fragment, .listing, .snippet"
_BLOCK_TAGS = "p, div, pre, ul, ol, dl, table, figcaption, figure, blockquote, section, button, h1, h2, h3, h4, h5, h6"
_LAYOUT_TAGS = frozenset({"", "body", "main", "article", "section", "div", "figure"})
_BLOCK_STYLE = re.compile(r"language-|hljs|(?<![\w-])(?:code-?)?block(?![\w-])|white-space:\s*pre")
_PERMALINK_SIGNS = frozenset({"", "¶", "#", "§", "🔗", "⚓", "∞", "◆", "↩", "\uf0c1"})
# "permanent link", "link to this heading", "section titled Tides"
_PERMALINK_WORDS = re.compile(r"(?:perma(?:nent )?|direct |copy |anchor )?link(?: to .*)?|anchor|section titled .*")


def ends_line(element: Element) -> bool:
    following = element.next_sibling
    return type(following) is not Text or following.data.isspace()


def is_permalink(link: Element, href: str, in_heading: bool) -> bool:
    if not in_heading and not href.startswith("#"):
        return False
    text = link.text.strip().strip("\u200b\ufe0e\ufe0f\xa0 ").lower()
    if text in _PERMALINK_SIGNS:
        return not link.select_one("[id], img")
    return in_heading and bool(_PERMALINK_WORDS.fullmatch(text)) and not is_whole_of_parent(link)


def is_whole_of_parent(element: Element) -> bool:
    siblings = (element.previous_sibling, element.next_sibling)
    return not any(sibling and has_words(sibling) for sibling in siblings)


def has_words(node: Node) -> bool:
    return any(any(map(str.isalnum, text)) for text in node.strings)


def is_code_without_pre(element: Element, is_named_code: bool, css: str | None) -> bool:
    """Check whether an element is a code block made of `<div>` lines or `<br>`, or whose lines CSS keeps."""
    if element.tag != "div":
        return element.tag == "p" and is_named_code and _is_preformatted(element)
    if element.has_class("CodeMirror-code"):
        return True
    if css and (spaces := _KEEPS_SPACES.search(css)):
        if is_named_code or _MONOSPACE.search(css):
            return not element.select_one("pre")
        return not spaces[1] and _is_preformatted(element)
    if not is_named_code or element.select_one("pre, table, p, h1, h2, h3, h4, ul, button"):
        return False
    if len(element.select("code")) > len(select_within(element, ".line", "code")) and not element.has_class("line"):
        return False
    has_language = any(map(element.attr, ("data-lang", "data-language")))
    if has_language and not element.select_one("div, br"):
        return True
    if not element.matches(_AMBIGUOUS_NAMES) or element.matches("[class*=language-]"):
        return bool(element.select_one(f"{_CODE_LINES}, br")) or _is_preformatted(element)
    return bool(element.select_one(_CODE_LINES))


def _is_preformatted(element: Element) -> bool:
    """Check for several lines of text, no blocks, and not all lines indented, as wrapped page source would be."""
    if element.select_one("div, p, pre, ul, ol, table, img, input"):
        return False
    lines = [line for line in element.text.split("\n") if line.strip()]
    return len(lines) > 1 and not all(line[0].isspace() for line in lines)


def add_code(element: Element, text: str, out: FlowBuilder, language: str = "") -> None:
    classes = element.attr("class") or ""
    out.open_box("pre", classes, classes)
    add_anchors_inside(element, out)
    if text:
        out.add_block("code", text).language = out.wrappers.language_of(element) or language
    out.close_box()


def add_anchors_inside(element: Element, out: FlowBuilder) -> None:
    for target in element.select("[id], a[name]"):
        for name in (target.attr("id"), target.attr("name") if target.tag == "a" else None):
            if name:
                out.add_anchor(name)


def read_code_block(element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    if not out.wrappers.is_gutter(element):
        labels = code.take_labels(element)
        for title in labels.titles:
            out.add_block("text", title)
        text, is_diff = read_with_signs(element, code.read_code)
        add_code(element, text, out, labels.language)
        if is_diff and text:
            block = out.flow.blocks[-1]
            block.language = f"diff {block.language.removeprefix('diff')}".strip()
    return True


def read_mathematics(element: Element, style: InlineStyle, out: FlowBuilder) -> bool:
    if (formula := read_formula(element)) is None:
        return False
    if formula.tex and formula.display and not out.is_cell and out.box.kind == "text":
        out.add_block("formula", formula.tex)
    elif formula.tex:
        out.spans.append((f"${formula.tex}$", InlineStyle(style.emphasis, style.href, "formula")))
    return True


def _read_lone_code(element: Element, style: InlineStyle, out: FlowBuilder) -> bool:
    """Read a `<code>` as a block if it has several lines and no sentence around it."""
    if out.box.kind != "text" or out.is_cell:
        return False
    if out.box.tag in _LAYOUT_TAGS and _is_listing(element, has_words_before=bool(out.spans)):
        return read_code_block(element, style, out)
    if out.spans and not element.attr("style"):
        return False
    keeps_newlines = (
        ((out.box.tag == "div" or _stands_alone(element)) and not element.select_one("a"))
        or element.attr("style")
        or "language-" in (element.attr("class") or "")
    )
    has_lines = (keeps_newlines and "\n" in element.text.strip()) or element.select_one("br, div, .line")
    return bool(has_lines) and ends_line(element) and read_code_block(element, style, out)


def _is_listing(element: Element, *, has_words_before: bool) -> bool:
    """Check for several lines as only code has them, or one that is styled as a block and stands alone."""
    if element.text.strip().count("\n") > 1 and _is_preformatted(element):
        return True
    is_styled = _BLOCK_STYLE.search(f"{element.attr('class')} {element.attr('style')}")
    return bool(is_styled) and not has_words_before and ends_line(element) and _stands_alone(element)


def _stands_alone(element: Element) -> bool:
    for node in islice(element.next_siblings, 3):
        if isinstance(node, Element):
            return node.matches(_BLOCK_TAGS)
    return True


def _read_break(_element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    out.break_line()
    return True


def _read_rule(_element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    out.add_block("rule", "")
    return True


def _read_button(element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    """Skip a button, unless it is content: in a sentence, as a heading, or as the question of an accordion."""
    if not (label := element.text.strip()) or label.lower().startswith("copy"):
        return True
    if out.box.kind != "text":
        return bool(out.spans) and len(label) < 20
    if out.spans and out.box.tag in ("p", "li"):
        return False
    opens_panel = element.attr("aria-expanded") or element.attr("aria-controls") or element.attr("role") == "tab"
    return not (opens_panel or label.endswith("?") or element.select_one("h2, h3, h4, h5, p"))


def _read_input(element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    """Write a task list's checkbox as `[ ]` or `[x]`, and skip every other input."""
    if element.attr("disabled") is not None and element.attr("type") == "checkbox" and not out.spans:
        out.spans.append(("[ ] " if element.attr("checked") is None else "[x] ", PLAIN))
    return True


def _read_image(element: Element, style: InlineStyle, out: FlowBuilder) -> bool:
    """Add an image by its `alt` text. One without any is dropped, unless it is a formula."""
    if not (description := (element.attr("alt") or "").strip()):
        if tex := pictures.tex_of(element):
            out.spans.append((f"${tex}$", InlineStyle(style.emphasis, style.href, "formula")))
        elif pictures.is_formula(element):
            out.spans.append(("formula", InlineStyle(style.emphasis, style.href, "image", element.attr("src") or "")))
        return True
    address = pictures.lazy_address(element)
    if not address and element.attr("width") in ("0", "1"):
        return True
    if pictures.is_tex(description) and read_mathematics(element, style, out):
        return True
    if "emoji" in (element.attr("class") or ""):
        out.spans.append((description, style))
    elif not (out.spans and any(text == description for text, _ in out.spans[-2:])):  # Lazy loaders add a second copy.
        source = address or element.attr("src") or ""
        out.spans.append((description, InlineStyle(style.emphasis, style.href, "image", source)))
    return True


def _read_frame(element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    """Add a link to a frame's page, since a frameset has no text of its own."""
    if source := element.attr("src"):
        out.spans += [
            ("Frame: ", PLAIN),
            (element.attr("title") or element.attr("name") or source, InlineStyle(href=source)),
        ]
        out.end_paragraph()
    return True


def _read_noscript(element: Element, _style: InlineStyle, out: FlowBuilder) -> bool:
    """Skip a `<noscript>` that only asks the reader to turn JavaScript on. Any other is content."""
    text = collapse_spaces(element.text)
    if len(text) > _MAX_NOTICE_CHARS or not _ASKS_FOR_SCRIPTS.search(text):
        return False
    if element.select_one("pre, table, li, p + p + p"):
        return False
    out.flow.asks_for_scripts = True
    return True


def _read_script(element: Element, style: InlineStyle, out: FlowBuilder) -> bool:
    if (element.attr("type") or "").startswith("math/tex"):
        read_mathematics(element, style, out)
    return True


def _read_superscript(element: Element, style: InlineStyle, out: FlowBuilder) -> bool:
    """Write an exponent with `^`. Without it, 10³ would read as 103."""
    follows_base = out.spans and (out.spans[-1][0][-1:].isalnum() or out.spans[-1][0].endswith(")"))
    text = visible_line(element.text)
    if not follows_base or style.href is not None or not _EXPONENT.fullmatch(text) or element.select_one("a"):
        return False
    out.spans.append((f"^{text}" if _SIMPLE_EXPONENT.fullmatch(text) else f"^({text})", style))
    return True


READERS: dict[str, Callable[[Element, InlineStyle, FlowBuilder], bool]] = {
    "br": _read_break,
    "button": _read_button,
    "code": _read_lone_code,
    "frame": _read_frame,
    "hr": _read_rule,
    "img": _read_image,
    "input": _read_input,
    "noscript": _read_noscript,
    "script": _read_script,
    "sup": _read_superscript,
    **dict.fromkeys(("math", "mjx-container"), read_mathematics),
    **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), read_code_block),
}
