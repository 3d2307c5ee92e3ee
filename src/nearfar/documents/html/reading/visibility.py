"""The one test of whether an element is hidden. One that a reader can open, such as a tab's panel, is not."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, cached_property
from itertools import islice

from turbohtml import Document, Element, Node, Text

from nearfar.documents.html.reading.selectors import outermost

_HIDING_CLASSES = {"hide", "d-none", "invisible", "displaynone", "display-none"}
_HIDING_CLASSES |= {f"{prefix}hidden" for prefix in ("", "is-", "u-", "tw-")}
_HINTS_OF_HIDING = ("hid", "none", "invis", "sr", "screen", "assistive")
# "sr-only", "u-visually-hidden", "screen-reader-text"
_SCREEN_READER_CLASS = re.compile(
    r"(?:^|[\s_-])(?:sr-?only|visually-?hidden|screen-?reader(?:-?text|-?only)?|show-for-sr|off-?screen"
    r"|element-invisible|assistive-text)(?![a-z])"
)
# Tailwind's "md:block" or Bootstrap's "d-lg-flex"
_SHOWN_ON_CONDITION = re.compile(
    r":(?:block|flex|grid|inline|table|contents|visible|not-sr-only)|\bd-(?:sm|md|lg|xl|xxl)-(?!none)"
)
# The rules that may hide, such as "display: none", "font-size: 0" and "left: -9999px". Others are spared a full parse.
_SUSPECT_RULE = re.compile(
    r";\s*+(?:display\s*:\s*none|(?:content-)?visibility|opacity\s*:\s*[-+0.]|"
    r"font(?:-size)?\s*:\s*[01.](?!\d)|clip|overflow(?:-y)?\s*:\s*[hc]|transform\s*:\s*scale"
    r"|(?:text-indent|margin-left|left|top|right)\s*:\s*-|color\s*:\s*(?:transparent|rgba|hsla|\w+\([^;]*/|#\w{3}0\b|#\w{6}00))"
)
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,5})\s?|(.))")  # "n\6f ne" spells "none".
_LENGTH = re.compile(r"([-+]?(?:\d+\.?\d*+|\.\d+))([a-z%]*)")  # "-1.5em"
_PIXELS_PER_UNIT = {"em": 16, "rem": 16, "%": 0.16, "vw": 10, "vh": 10, "in": 96, "cm": 38, "mm": 4, "pt": 1.3}
_OFF_SCREEN_PIXELS = -900
# "rect(1px, 1px, 1px, 1px)", "inset(50%)"
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")
_TRANSPARENT = re.compile(r"(?:rgb|hsl)a?\(.*[,/] ?0(?:\.0*)?%?\)|#[0-9a-f]{6}00|#[0-9a-f]{3}0")  # "rgba(9,9,9,0)"
_COLOUR_NAMES = {"white": "#ffffff", "black": "#000000", "#fff": "#ffffff", "#000": "#000000"}
# The class of a widget whose children open on a click ("tabs", "accordion"), and then of such a child ("read-more").
_WIDGET_NAME = re.compile(
    r"(?<![a-z])tab(?:s|bed|pane|panel|content|item)?(?![a-z])|accordion|collaps|spoiler|faq|code-?group"
)
_PANEL_NAME = re.compile(
    _WIDGET_NAME.pattern + r"|answer|expand|toggle|disclosure|read-?more|show-?more|full-?text|carousel|slide(?![a-z])"
    r"|(?:foot|side|margin)-?note"
)
_CONTROL_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "data-tab", "popovertarget")
_SIMPLE_SELECTORS = re.compile(r"(?:\A|,)\s*+[a-z0-9]*+([.#][\w-]++)\s*+(?=,|\Z)")  # "div.note, #note"
_SELECTOR_NAME = re.compile(r"[.#][\w-]+")
_MAY_SHOW = re.compile(
    r"display|visibility|opacity|font|height|width|clip|trans|anim|left|top|right|indent|overflow|all"
)
_MAX_LAYERS = 5
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre")
_MAX_OWN_SHEET_CHARS = 20_000
"""The most CSS in which to look for classes of code. More is a theme's, which keeps line breaks elsewhere too."""


def _class_hides(classes: str) -> bool:
    """Whether a CSS framework hides an element with these lower-case classes at every screen size."""
    for hint in _HINTS_OF_HIDING:
        if hint in classes:
            hides = not _HIDING_CLASSES.isdisjoint(classes.split()) or _SCREEN_READER_CLASS.search(classes)
            return bool(hides) and not _SHOWN_ON_CONDITION.search(classes)
    return False


def _style_hides(style: str, element: Element | None = None) -> bool:
    lowered = style.lower()
    may_match_ground = "background" in lowered and lowered.count("color") > lowered.count("-color")
    if not (_SUSPECT_RULE.search(f";{lowered}") or may_match_ground or "\\" in style or "/*" in style):
        return False
    rules = _declarations(style)
    if rules.get("display") == "none" or rules.get("content-visibility") == "hidden":
        return True
    if rules.get("visibility") in ("hidden", "collapse") or ("opacity" in rules and _is_faded_out(rules, element)):
        return True
    size = _pixels(rules.get("font-size") or rules.get("font", "").partition("/")[0].partition(" ")[0])
    if size is not None and size <= 1 and not (element and element.select_one("[class], [style*=font i]")):
        return True  # A zero size on a wrapper only closes the gaps between children that set their own.
    return _is_moved_or_clipped(rules) or _has_invisible_colour(rules)


def _declarations(style: str) -> dict[str, str]:
    style = style.lower()
    if "/*" in style or "\\" in style:
        style = _CSS_ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)), _CSS_COMMENT.sub("", style))
    rules: dict[str, str] = {}
    important: dict[str, str] = {}
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        value, bang, _ = value.partition("!")
        (important if bang else rules)[name.strip()] = value.strip()
    return rules | important


def _pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value[:30])
    return float(length[1]) * _PIXELS_PER_UNIT.get(length[2], 1) if length else None


def _is_faded_out(rules: dict[str, str], element: Element | None) -> bool:
    """Check whether an element is transparent, and not the first frame of an animation that brings it in."""
    opacity = _pixels(rules["opacity"])
    if opacity is None or opacity > 0.05:
        return False
    animated = any(name.startswith(("trans", "animation", "will-change", "-webkit-trans", "filter")) for name in rules)
    return not animated and not (element and any(name.startswith("data-") for name in element.attrs))


def _is_moved_or_clipped(rules: dict[str, str]) -> bool:
    offsets = ["text-indent", "margin-left"]
    if rules.get("position") in ("absolute", "fixed", "relative"):
        offsets += ["left", "top", "right"]
    if any((_pixels(rules[name]) or 0) <= _OFF_SCREEN_PIXELS for name in offsets if name in rules):
        return True
    if rules.get("overflow", rules.get("overflow-y")) in ("hidden", "clip") and not any("padding" in n for n in rules):
        sizes = (_pixels(rules.get(name, "")) for name in ("height", "max-height", "width", "max-width"))
        if any(size is not None and size <= 1 for size in sizes):
            return True
    clip = rules.get("clip") or rules.get("clip-path") or ""
    return bool(_CLIPPED.fullmatch(clip[:60])) or rules.get("transform") in ("scale(0)", "scalex(0)", "scaley(0)")


def _has_invisible_colour(rules: dict[str, str]) -> bool:
    colour = rules.get("color", "")[:60]
    if not colour or colour in ("inherit", "initial", "unset", "revert") or any("clip" in name for name in rules):
        return False
    if colour == "transparent" or (_TRANSPARENT.fullmatch(colour) and colour.count(",") != 2):
        return True
    ground = rules.get("background-color") or rules.get("background", "")
    return _COLOUR_NAMES.get(colour, colour) == _COLOUR_NAMES.get(ground, ground)


class Visibility:
    """The test of what one page hides by attributes, styles, its own style sheets and CSS frameworks' classes."""

    def __init__(self, tree: Document) -> None:
        self._tree = tree
        for_screen = (sheet for sheet in tree.iter_elements("style") if sheet.attr("media") in (None, "all", "screen"))
        self.sheets = _CSS_COMMENT.sub("", "".join(map(own_text, for_screen)))
        self._hidden_names, self.code_classes = _read_style_sheets(self.sheets)
        """The hidden selectors, such as `.name` and `#name`, and the classes that keep their lines as `<pre>` does."""
        self._hidden_names -= self._page_classes() if self._hidden_names else set()
        self._hiding_classes: dict[str | None, bool] = {None: False}
        self._harmless_styles: set[str] = set()
        self._is_widget: dict[Element, bool] = {}
        hints = ", ".join(f"[class*={hint} i]" for hint in _HINTS_OF_HIDING)
        self._suspects = f"[hidden], [style], dialog, {'[class], [id]' if self._hidden_names else hints}"

    def hides(self, element: Element) -> bool:
        """Whether no reader sees the element, whatever its ancestors do."""
        return self.is_not_shown(element) and element.tag not in ("html", "body") and not self._is_reachable(element)

    def is_not_shown(self, element: Element) -> bool:
        """Whether it is hidden as the page loads."""
        style, name = element.attr("style"), element.attr("id")
        return bool(
            self.class_hides(element.attr("class"))
            or element.attr("hidden") is not None
            or (style and self._style_hides(style, element))
            or (name and f"#{name}" in self._hidden_names)
            or (element.tag == "dialog" and element.attr("open") is None)
        )

    def class_hides(self, classes: str | None) -> bool:
        if (hides := self._hiding_classes.get(classes)) is None and classes is not None:
            by_sheet = self._hidden_names and any(f".{name}" in self._hidden_names for name in classes.split())
            hides = self._hiding_classes[classes] = bool(by_sheet) or _class_hides(classes.lower())
        return bool(hides)

    def is_for_screen_readers(self, element: Element) -> bool:
        """Whether a class for screen readers is all that hides an element."""
        classes = (element.attr("class") or "").split()
        others = [name for name in classes if not _SCREEN_READER_CLASS.search(name.lower())]
        is_plain = element.attr("hidden") is None and not element.attr("style") and not element.attr("id")
        return is_plain and len(others) < len(classes) and not self.class_hides(" ".join(others))

    def remove_hidden(self, holder: Element, keeps: Callable[[Element], object] | None = None) -> None:
        """Take what is hidden out of an element that is about to be read as a whole, and so holds no panel."""
        for element in holder.select(self._suspects):
            if self.is_not_shown(element) and not (keeps and keeps(element)):
                element.extract()

    def _style_hides(self, style: str, element: Element) -> bool:
        if style not in self._harmless_styles and not _style_hides(style):
            self._harmless_styles.add(style)
        return style not in self._harmless_styles and _style_hides(style, element)

    def _is_reachable(self, element: Element) -> bool:
        """Whether a hidden element is a panel that a reader can open."""
        if element.attr("hidden") == "until-found" or element.attr("role") == "tabpanel":
            return True
        if element.attr("role") == "region" and element.attr("aria-labelledby"):
            return True
        if element.attr("data-state") in ("closed", "inactive") or element.attr("x-show"):
            return True
        if element.tag not in ("span", "p") and (_follows_its_control(element) or _waits_for_animation(element)):
            return True
        name = element.attr("id")
        if (name and name in self._controlled) or (element in self._title_holders and element in self._page_wrappers):
            return True
        names = f"{element.attr('class', '')} {name or ''}".lower()
        if _SCREEN_READER_CLASS.search(names):
            return False
        if _PANEL_NAME.search(names):
            return True
        if not isinstance(parent := element.parent, Element) or element.tag in ("span", "p"):
            return False
        if parent not in self._is_widget:
            self._is_widget[parent] = bool(_WIDGET_NAME.search((parent.attr("class") or "").lower()))
        return self._is_widget[parent]

    @cached_property
    def _title_holders(self) -> dict[Node, None]:
        """The elements that hold every `<h1>`, or else all of `<main>`, from the inside out."""
        marks = list(self._tree.iter_elements("h1")) or list(self._tree.iter_elements("main"))
        if not marks:
            return {}
        around_last = {marks[-1], *marks[-1].ancestors}
        return dict.fromkeys(node for node in (marks[0], *marks[0].ancestors) if node in around_last)

    @cached_property
    def _page_wrappers(self) -> set[Node]:
        """The title holders that also hold most of the text. Some sites hide the whole page until scripts load."""
        holders, half = list(self._title_holders), _text_length(self._tree) / 2
        return set(holders[bisect_left(holders, True, key=lambda node: _text_length(node) > half) :])

    def _page_classes(self) -> set[str]:
        """Return a hiding class that covers the title and most of the text, as one does until scripts load."""
        around = (each for each in list(self._title_holders)[1:] if isinstance(each, Element))
        name = next((name for each in around for name in _class_selectors(each) if name in self._hidden_names), None)
        if name is None:
            return set()
        hidden_chars = sum(map(_text_length, outermost(self._tree, f'[class~="{name[1:]}"]')))
        return {name} if 2 * hidden_chars > _text_length(self._tree) else set()

    @cached_property
    def _controlled(self) -> set[str]:
        """The ids that buttons and links refer to, as in `aria-controls="faq"` or `onclick="show('#faq')"`."""
        controls = self._tree.select(", ".join(f"[{name}]" for name in (*_CONTROL_ATTRIBUTES, "onclick")))
        targets = " ".join(control.attr(name) or "" for control in controls for name in _CONTROL_ATTRIBUTES)
        links = self._tree.select('a[href^="#"]:is([data-toggle], [data-bs-toggle], [aria-expanded], [onclick])')
        targets += " " + " ".join(link.attr("href") or "" for link in links)
        handlers = " ".join(control.attr("onclick") or "" for control in controls)
        return {*targets.replace("#", " ").split(), *re.findall(r"""["']#?([\w-]+)["']""", handlers)}


def own_text(element: Element) -> str:
    """Return a script's or style sheet's own text. In `<svg>` these can nest, and `.text` would reread inner ones."""
    return "".join(child.data for child in element if isinstance(child, Text))


def _follows_its_control(element: Element) -> bool:
    before = next((node for node in islice(element.previous_siblings, 2) if isinstance(node, Element)), None)
    is_list = element.tag in ("ul", "ol", "nav")  # A menu.
    return before is not None and before.attr("aria-expanded") == "false" and not is_list


def _waits_for_animation(element: Element) -> bool:
    """Check whether a data attribute names an animation. Page builders hide such a block until it scrolls into view."""
    return any(name.startswith("data-") and "animation" in f"{name}{value}" for name, value in element.attrs.items())


def _class_selectors(element: Element) -> list[str]:
    return [f".{name}" for name in (element.attr("class") or "").split()]


def _text_length(node: Node) -> int:
    return len(node.text) - sum(len(own_text(source)) for source in node.iter_elements(("script", "style")))


def _read_style_sheets(sheets: str) -> tuple[set[str], set[str]]:
    """Return the classes and ids that an unconditional rule hides and no other may show, and the classes of code."""
    hidden, code_classes, open_rules, others = set[str](), set[str](), list[str](), list[tuple[str, str]]()
    hides = cache(_style_hides)
    for rule in sheets.split("}"):
        *preludes, body = rule.split("{")
        if not preludes:
            del open_rules[-1:]
            continue
        open_rules += preludes[:-1]
        selectors = preludes[-1].rpartition(";")[2]
        is_unconditional = not open_rules or (
            len(open_rules) < _MAX_LAYERS and all("@layer" in each for each in open_rules)
        )
        if is_unconditional and hides(body):
            hidden.update(_SIMPLE_SELECTORS.findall(selectors))
        else:
            others.append((selectors, body))
        if "white-space" in body and _PREFORMATTED.search(body) and ("mono" in body or "pre-" not in body):
            code_classes.update(name[1:] for name in _SIMPLE_SELECTORS.findall(selectors))
    if hidden:
        may_show = cache(_MAY_SHOW.search)
        hidden -= {*_SELECTOR_NAME.findall(" ".join([selectors for selectors, body in others if may_show(body)]))}
    return hidden, code_classes if len(sheets) <= _MAX_OWN_SHEET_CHARS else set()
