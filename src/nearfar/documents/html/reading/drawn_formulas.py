"""Rebuilding MathML from what KaTeX and MathJax drew, for pages that kept neither the TeX nor the MathML.

The drawing's own text is another formula, or none: KaTeX gives "2h+l" for (h+l)/2, and MathJax has only glyph numbers.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from turbohtml import Element, Text

_MAX_DEPTH = 100
_EMS = r":\s*(-?\d+(?:\.\d+)?)em"
_TOP, _HEIGHT = re.compile(f"top{_EMS}"), re.compile(f"height{_EMS}")
_GLYPH = re.compile(r"(?:mjx-c)?([0-9A-F]{2,5})\b")  # class="mjx-c1D465 TEX-I", or data-c="1D465"
_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
# Where the parts of each MathML element are, in the order in which MathJax draws them.
_SVG_ORDER = {"msubsup": (0, 2, 1), "mroot": (0, 1)}
_HTML_ORDER = {"msubsup": (0, 2, 1), "mroot": (2, 0), "mover": (1, 0), "munderover": (1, 2, 0)}
_NODES = frozenset(
    {*_TOKENS, "math", "mrow", "mstyle", "texatom", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "mphantom"}
    | {"munder", "mover", "munderover", "mtable", "mtr", "mtd", "mpadded", "menclose"}
)


def as_mathml(formula: Element) -> Element | None:
    if drawing := formula.select_one(".katex-html"):
        return _node("math", _from_katex(drawing, 0))
    if drawing := formula.select_one("mjx-math, [data-mml-node=math]"):
        return _node("math", _from_mathjax(drawing, 0))
    return None


def _node(tag: str, children: Iterable[Element] | str, attributes: dict[str, str] | None = None) -> Element:
    return Element(tag, attributes, [Text(children)] if isinstance(children, str) else list(children))


def _children(element: Element) -> list[Element]:
    return [child for child in element if isinstance(child, Element)]


def _from_katex(element: Element, depth: int) -> list[Element]:
    parts: list[Element] = []
    for child in element:
        if isinstance(child, Text) and (text := child.data.strip("\u200b ").replace("\ue020", "\\not")):
            parts.append(_node("mi" if element.has_class("mop") else "mo", text))
        elif isinstance(child, Element) and child.has_class("msupsub"):
            base, parts = _node("mrow", parts) if len(parts) != 1 else parts[0], []
            parts.append(_with_scripts(base, _stack(child, depth)))
        elif isinstance(child, Element):
            parts += _katex_part(child, depth + 1)
    return parts


def _katex_part(element: Element, depth: int) -> list[Element]:
    names = set((element.attr("class") or "").split())
    if depth > _MAX_DEPTH or "text" in names:
        return [_node("mtext", element.text.replace("\u200b", ""))]
    if "mult" in names and element.select_one("svg"):
        return [_node("mtext", "[bracket]")]  # It is drawn as a shape, and nothing says which.
    if "mtable" in names:
        columns = [_stack(column, depth) for column in _children(element) if column.select_one(".vlist")]
        heights = sorted({height for column in columns for height, _ in column}, reverse=True)
        cells = [dict(column) for column in columns]
        if len(heights) * len(cells) <= 4 * sum(map(len, cells)):
            rows = (_node("mtr", (cell.get(height) or _node("mrow", "") for cell in cells)) for height in heights)
            return [_node("mtable", rows)]
        return [part for column in columns for _, part in column]
    if names.isdisjoint(("mfrac", "sqrt", "op-limits", "munder", "mover", "accent", "overline")) or not (
        stack := _stack(element, depth)
    ):
        return _from_katex(element, depth)
    lowest, highest = stack[0][1], stack[-1][1]
    if "mfrac" in names:
        return [_node("mfrac", (highest, lowest), None if len(stack) > 2 else {"linethickness": "0"})]
    if "sqrt" in names:
        index = [part for root in _children(element) if root.has_class("root") for part in _from_katex(root, depth)]
        return [_node("mroot", (lowest, _node("mrow", index))) if index else _node("msqrt", [lowest])]
    if names.isdisjoint(("accent", "overline")):
        base = min(stack, key=lambda row: abs(row[0]))
        return [_with_scripts(base[1], [row for row in stack if row is not base])]
    mark = "¯" if "overline" in names else "→" if element.select_one(".overlay") else highest.text
    return [_node("mover", (lowest, _node("mo", mark)))]


def _stack(element: Element, depth: int) -> list[tuple[float, Element]]:
    """Return the rows that KaTeX stacked in an element, from the bottom, each with its height over the baseline."""
    table = next((child for child in _children(element) if child.has_class("vlist-t")), None)
    pile = table.select_one(".vlist") if table else None
    rows: list[tuple[float, Element]] = []
    for row in _children(pile) if pile else ():
        strut = next(iter(_children(row)), row)
        top, height = _TOP.search(row.attr("style") or ""), _HEIGHT.search(strut.attr("style") or "")
        raised = round(-float(top[1]) - (float(height[1]) if height else 2.7), 2) if top else len(rows)
        parts = _from_katex(row, depth + 1)
        rows.append((raised, parts[0] if len(parts) == 1 else _node("mrow", parts)))
    return rows


def _with_scripts(base: Element, scripts: list[tuple[float, Element]]) -> Element:
    tag = "mrow" if not scripts else "msubsup" if len(scripts) > 1 else "msup" if scripts[0][0] > 0 else "msub"
    return _node(tag, (base, *(script for _, script in scripts)))


def _from_mathjax(element: Element, depth: int) -> Iterator[Element]:
    """Yield the MathML elements below this one, looking through the boxes that only position them."""
    for child in _children(element) if depth < _MAX_DEPTH else ():
        is_svg = not child.tag.startswith("mjx-")
        name = (child.attr("data-mml-node") or child.tag.removeprefix("mjx-")).lower()
        if name in _TOKENS:
            yield _node(name, child.text or _glyphs(child))
        elif name not in _NODES or (name == "munder" and element.tag == "mjx-box" and _is_limits(element.parent)):
            yield from _from_mathjax(child, depth + 1)
        else:
            parts = list(_from_mathjax(child, depth + 1))
            if (order := (_SVG_ORDER if is_svg else _HTML_ORDER).get(name)) and max(order) < len(parts):
                parts = [parts[at] for at in order]
            elif name == "msqrt":
                parts = parts[:-1] if is_svg else parts[1:]  # Less the radical sign.
            has_line = name != "mfrac" or any(each.tag == "rect" for each in _children(child))
            has_line = has_line if is_svg else all(each.attr("atop") is None for each in _children(child))
            yield _node(name, parts, None if has_line else {"linethickness": "0"})


def _is_limits(element: object) -> bool:
    return isinstance(element, Element) and element.tag == "mjx-munderover"


def _glyphs(token: Element) -> str:
    """Return the text that a token's glyph numbers spell, with mathematical italic letters made ordinary."""
    names = (each.attr("data-c") or each.attr("class") or "" for each in token.select("[data-c], [class^=mjx-c]"))
    codes = [int(glyph[1], 16) for name in names if (glyph := _GLYPH.match(name))]
    text = "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    return "".join(unicodedata.normalize("NFKC", each) if each > "\uffff" or each == "ℎ" else each for each in text)
