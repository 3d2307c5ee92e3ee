"""Mathematics as TeX, from MathML and from what KaTeX, MathJax and MediaWiki leave in a page."""

import re
from typing import NamedTuple

from turbohtml import Element, Text

from nearfar.documents.html.characters import visible_line
from nearfar.documents.html.reading.drawn_formulas import as_mathml

# \(x\), \[x\], $$x$$, $x$ or \begin{align}x\end{align}. The second, third and fifth are displayed.
_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*})", re.DOTALL)
_COMMENT = re.compile(r"(?<!\\)%")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style\s(.*)}", re.DOTALL)  # {\displaystyle x^2}
_TEX_ATTRIBUTES = ("data-tex", "data-latex", "data-math", "alttext")
_WRAPPER_ATTRIBUTES = (*_TEX_ATTRIBUTES, "data-formula", "data-value", "data-expr", "data-equation", "data-katex")
_MAX_WRAPPERS = 4
_DISPLAY_MARKS = "[display=block], [display=true], [class*=display i], [class*=math-block]"
_NO_LINE = re.compile(r" *0(?:\.0+)?[a-z%]{0,2} *")  # "0" or "0.0pt"
_MAX_MATHML_DEPTH = 60
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    **dict.fromkeys(("msup", "mover"), "%s^{%s}"),
    **dict.fromkeys(("msub", "munder"), "%s_{%s}"),
    **dict.fromkeys(("msubsup", "munderover"), "%s_{%s}^{%s}"),
}
_ACCENTS = {
    "^": "hat",
    "ˆ": "hat",
    "¯": "bar",
    "–": "bar",
    "‾": "bar",
    "→": "vec",
    "\u20d7": "vec",
    "~": "tilde",
    "˙": "dot",
}
_SYMBOLS = str.maketrans(
    {"−": "-", "{": r"\{", "}": r"\}", "%": r"\%", "$": r"\$", "\u2061": " ", "\u2062": "", "\u2063": "", "\u2064": ""}
)


class Formula(NamedTuple):
    tex: str
    display: bool


def read_formula(element: Element) -> Formula | None:
    """Return the formula that an element holds in one or more copies, or None if it is not a formula."""
    if element.tag == "script":
        return Formula(_tidy(element.text), "display" in (element.attr("type") or ""))
    if _is_followed_by_source(element):
        return Formula("", False)
    mathml = element if element.tag == "math" else element.select_one("math")
    display = element.matches(_DISPLAY_MARKS) or bool(mathml and mathml.attr("display") == "block")
    if tex := _stated_tex(element, mathml):
        return Formula(_tidy(tex), display)
    if not mathml and (script := element.select_one('script[type^="math/tex"]')):
        return read_formula(script)
    if not mathml and len(element.select(".katex, mjx-container")) > 1:
        return None
    if mathml := mathml or as_mathml(element):
        return Formula(_tidy(_translate(mathml, 0)), display)
    text = element.text.strip()
    if image := element if element.tag == "img" else None if text else element.select_one("img[alt]"):
        text = (image.attr("alt") or "").strip()
        display = display or element.tag == "div"
    if delimited := _DELIMITED.fullmatch(text):
        tex = delimited[delimited.lastindex or 0]
        return Formula(_tidy(tex), delimited.lastindex in (2, 3, 5)) if "\\)" not in tex else None
    return Formula(_tidy(text), display) if image and text else None


def _is_followed_by_source(element: Element) -> bool:
    """Check for a MathJax 2 preview or rendering, which comes before the script that holds the TeX."""
    if "MathJax" not in (element.attr("class") or ""):
        return False
    node = element.next_sibling
    for _ in range(4):
        if isinstance(node, Element) and node.tag == "script":
            return (node.attr("type") or "").startswith("math/tex")
        if node is None or (
            "MathJax" not in (node.attr("class") or "") if isinstance(node, Element) else node.text.strip()
        ):
            break
        node = node.next_sibling
    return element.has_class("MathJax_Preview") and not element.text.strip()


def _stated_tex(element: Element, mathml: Element | None) -> str | None:
    if annotation := element.select_one("annotation[encoding*=tex i]:not([encoding^=text i])"):
        return annotation.text
    holders = [element, mathml, element.select_one("mjx-math, [data-mml-node=math]")]
    if tex := next(
        (tex for holder in holders if holder for name in _TEX_ATTRIBUTES if (tex := holder.attr(name))), None
    ):
        return tex
    # An editor keeps the source on an element around what KaTeX drew.
    wrapper = element
    for _ in range(_MAX_WRAPPERS if mathml is None and element.select_one(".katex-html") else 0):
        if tex := next(filter(None, map(wrapper.attr, _WRAPPER_ATTRIBUTES)), None):
            return tex
        if not isinstance(parent := wrapper.parent, Element) or len(parent) > 3:
            break
        if any(child != wrapper and any(map(str.isalnum, child.text)) for child in parent):
            break
        wrapper = parent
    return None


def _tidy(tex: str) -> str:
    """Put TeX on one line and drop its comments, since a `%` would now hide all that follows it."""
    *lines, last = tex.split("\n")
    tex = visible_line(" ".join([*(_COMMENT.split(line, 1)[0] for line in lines), last]))
    wrapped = _STYLE_WRAPPER.fullmatch(tex)
    return wrapped[1].strip() if wrapped else tex


def _translate(element: Element, depth: int) -> str:
    """Translate presentation MathML to TeX."""
    tag = element.tag
    children = [child for child in element if isinstance(child, Element)]
    has_bare_text = any(isinstance(child, Text) and child.data.strip() for child in element)
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if not children or has_bare_text or depth > _MAX_MATHML_DEPTH:
        text = element.text.strip().translate(_SYMBOLS)
        if tag == "mtext" and text:
            return rf"\text{{{element.text.translate(_SYMBOLS)}}}"
        return rf"\mathrm{{{text}}}" if tag == "mi" and len(text) > 1 and text.isalpha() else text
    parts = [_translate(child, depth + 1) for child in children]
    if tag == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if tag == "mfrac" and len(parts) == 2 and _NO_LINE.fullmatch(element.attr("linethickness") or ""):
        return rf"{{{parts[0]} \atop {parts[1]}}}"  # In brackets, this is "n choose k".
    if (layout := _LAYOUTS.get(tag)) and layout.count("%s") == len(parts):
        if tag != "mfrac" and len(parts[0]) > 1 and children[0].tag not in ("mi", "mn", "mo"):
            parts[0] = f"{{{parts[0]}}}"
        return layout % tuple(parts)
    match tag:
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mroot":
            return rf"\sqrt[{''.join(parts[1:])}]{{{parts[0]}}}"
        case "mfenced":
            return f"{element.attr('open', '(')}{','.join(parts)}{element.attr('close', ')')}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
    return "".join(parts)
