"""An image's real address, and whether its description is a formula."""

import re
from urllib.parse import unquote, unquote_plus

from turbohtml import Element

from nearfar.documents.html.characters import visible_line

_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-orig-src")
_PLACEHOLDER = re.compile(
    r"\A(?:data:|about:|\Z)|(?<![a-z])(?:blank|spacer|placeholder|spinner|pixel|lazy|loading|loader|1x1|transparent)"
    r"[^/]{0,40}\Z",
    re.IGNORECASE,
)
_IMAGE_ADDRESS = re.compile(
    r"\s*+((?!data:)[^\s{\[\"]+?\.(?:png|jpe?g|gif|webp|avif|svg)\b(?:\S*[^\s,])?)", re.IGNORECASE
)
_COMMANDS = (
    "alpha beta gamma delta epsilon theta lambda mu pi sigma phi omega Delta Sigma Omega cdot times div pm le leq ge "
    "geq ne neq approx in to infty sqrt sum int partial left sin cos log ln displaystyle"
)
# \frac{a}{b}, x^{2}, \(a\), $a_i$ or a \le b, but not C:\in or "$5 and $6"
_TEX = re.compile(
    rf"(?<![\w:\\])\\[a-z]{{2,12}}[{{_^]|[\^_]\{{|\A\\[(\[]|\A\$[^$]*[^$\s]\$\Z|\A\$\$"
    rf"|(?<![:\\])(?<!\w\w\w)\\(?:{'|'.join(_COMMANDS.split())})(?![a-zA-Z.])"
)
# latex.php?latex=x%5E2, chart?cht=tx&chl=x, or with the whole query as TeX, svg.latex?x^2 and mimetex.cgi?x^2
_RENDERED_TEX = re.compile(
    r"(?:[?&](?:latex|tex|math|formula|eq)|cht=tx&(?:[^&]*&){0,3}chl)=([^&]+)"
    r"|(?:\.latex|tex\.cgi|(?:svg|png|gif)\.image)\?(.+)"
)
_FORMULA_CLASS = re.compile(r"(?i)(?<![\w-])(?:math|latex|tex|equation|formula(?:inl|dsp)?)(?![\w-])")
_FORMULA_FILE = re.compile(r"(?:^|/)(?:(?:math|eqn?|equations?|formulas?|latex)/[^/]+|(?:form_|eqn?[-_]?)\d+\.\w+)\Z")


def is_tex(description: str) -> bool:
    return ("\\" in description or "{" in description or description[0] == "$") and bool(_TEX.search(description))


def tex_of(image: Element) -> str:
    """Return the formula of an image without a description, from another attribute or from a renderer's address."""
    if tex := next(filter(None, map(image.attr, ("data-tex", "data-latex", "data-formula", "data-equation"))), ""):
        return visible_line(tex)
    if (title := image.attr("title") or image.attr("aria-label")) and (is_tex(title) or is_formula(image)):
        return visible_line(title)
    address = (image.attr("data-src") or image.attr("src") or "")[:2000]
    if "?" in address and (found := _RENDERED_TEX.search(address)):
        return visible_line(unquote_plus(found[1]) if found[1] else unquote(found[2]).replace("&space;", " "))
    return ""


def is_formula(image: Element) -> bool:
    """Check whether an image's class, its wrapper's class or its folder says that it is a formula."""
    holders = [each for each in (image, image.parent) if type(each) is Element and len(each) < 4]
    names = " ".join(each.attr("class") or "" for each in holders)
    return bool(_FORMULA_CLASS.search(names[:300]) or _FORMULA_FILE.search((image.attr("src") or "")[:300]))


def lazy_address(image: Element) -> str:
    """Return the address that a lazy loader would swap for the placeholder, or "" if there is none."""
    for name in _LAZY_SOURCES:
        if (address := image.attr(name)) and ("/" in address or "." in address):
            return address
    if not _PLACEHOLDER.search((image.attr("src") or "")[:300]):
        return ""
    holders = [image]
    if (
        isinstance(parent := image.parent, Element)
        and parent.tag == "picture"
        and (source := parent.select_one("source"))
    ):
        holders.append(source)
    if (
        isinstance(after := image.next_sibling, Element)
        and after.tag == "noscript"
        and (copy := after.select_one("img"))
    ):
        holders.append(copy)
    names = ((holder, name) for holder in holders for name in holder.attrs if name.startswith(("data-", "src")))
    values = ((holder.attr(name) or "")[:2000] for holder, name in names if name != "src" or holder is not image)
    return next((found[1] for value in values if (found := _IMAGE_ADDRESS.match(value))), "")
