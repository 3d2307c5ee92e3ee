"""Office's equations as TeX. Letters and signs stay as the file has them, so that they can be searched for."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nearfar.documents.office.content import Look, Run
from nearfar.documents.office.package import is_on

_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar", "\u0307": "dot", "\u0308": "ddot"}
_ACCENTS |= {"\u20d7": "vec", "\u0301": "acute", "\u0300": "grave", "\u030c": "check", "\u0306": "breve"}
_SPECIAL = re.compile(r"[{}%$#&_]")


def equation(element: Element, look: Look) -> Run:
    """Convert an `oMath` or an `oMathPara`."""
    mark = "$$" if element.tag == "oMathPara" else "$"
    tex = " \\\\ ".join(filter(None, (_inside(each).strip() for each in element.iter("oMath"))))
    return Run(f"{mark}{tex}{mark}" if tex else "", look, is_literal=True)


def _inside(element: Element | None) -> str:
    return "" if element is None else "".join(map(_tex, element))


def _tex(node: Element) -> str:
    def part(name: str) -> str:
        return _inside(node.find(name))

    def each(name: str) -> Iterator[str]:
        return map(_inside, node.findall(name))

    def setting(name: str, default: str) -> str:
        found = node.find(f"{node.tag}Pr/{name}")
        return default if found is None else found.get("val", "")

    def scripts() -> str:
        return "".join(f"{mark}{{{text}}}" for mark, name in (("_", "sub"), ("^", "sup")) if (text := part(name)))

    match node.tag:
        case "t" | "delText":
            return _SPECIAL.sub(r"\\\g<0>", (node.text or "").replace("\\", "∖"))
        case "del" | "moveFrom":
            return f"\\cancel{{{_inside(node)}}}"
        case "f" if setting("type", "") == "noBar":
            return f"{{{part('num')} \\atop {part('den')}}}"
        case "f":
            return f"\\frac{{{part('num')}}}{{{part('den')}}}"
        case "sSup" | "sSub" | "sSubSup":
            return f"{base if len(base := part('e')) == 1 else f'{{{base}}}'}{scripts()}"
        case "sPre":
            return f"{{}}{scripts()}{part('e')}"
        case "rad":
            return f"\\sqrt{f'[{degree}]' if (degree := part('deg')) else ''}{{{part('e')}}}"
        case "nary":
            return f"{setting('chr', '∫')}{scripts()} {part('e')}"
        case "d":
            opening, closing = (_SPECIAL.sub(r"\\\g<0>", setting(*own)) for own in (("begChr", "("), ("endChr", ")")))
            return f"{opening}{setting('sepChr', '|').join(each('e'))}{closing}"
        case "func":
            return f" {part('fName')} {part('e')} "
        case "limLow" | "limUpp":
            return f"{{{part('e')}}}{'_' if node.tag == 'limLow' else '^'}{{{part('lim')}}}"
        case "acc":
            accent = setting("chr", "\u0302")
            return f"\\{_ACCENTS.get(accent) or f'overset{{{accent}}}'}{{{part('e')}}}"
        case "bar" | "groupChr":
            side = "over" if setting("pos", "") == "top" else "under"
            sign = "line" if node.tag == "bar" else f"set{{{setting('chr', '⏟')}}}"
            return f"\\{side}{sign}{{{part('e')}}}"
        case "m":
            rows = (" & ".join(map(_inside, row.findall("e"))) for row in node.findall("mr"))
            return "\\begin{matrix}" + " \\\\ ".join(rows) + "\\end{matrix}"
        case "eqArr":
            return "\\begin{aligned}" + " \\\\ ".join(each("e")).replace("\\&", "&") + "\\end{aligned}"
        case "r" if is_on(node.find("rPr/nor")):
            return f"\\text{{{_inside(node)}}}"
    return "" if node.tag.endswith("Pr") else _inside(node)


def mathml(node: Element) -> str:
    """Return the TeX for MathML, in which OpenDocument keeps its equations."""
    parts = [mathml(each) for each in node if not each.tag.startswith("annotation")]
    shape = _MATHML_SHAPES.get(node.tag, "")
    if shape and shape.count("%s") == len(parts):
        return shape % tuple(parts[::-1] if node.tag == "mroot" else parts)
    text = {"mtable": " \\\\ ", "mtr": " & "}.get(node.tag, " ").join(filter(None, [(node.text or "").strip(), *parts]))
    return {"msqrt": "\\sqrt{%s}", "mtable": "\\begin{matrix}%s\\end{matrix}"}.get(node.tag, "%s") % text


_MATHML_SHAPES = {"mfrac": "\\frac{%s}{%s}", "mroot": "\\sqrt[%s]{%s}", "msup": "{%s}^{%s}", "msub": "{%s}_{%s}"}
_MATHML_SHAPES |= {"mover": "{%s}^{%s}", "munder": "{%s}_{%s}"} | dict.fromkeys(
    ("msubsup", "munderover"), "{%s}_{%s}^{%s}"
)
