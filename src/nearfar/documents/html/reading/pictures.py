"""An image's real address, and whether its description is a formula."""

import re

from turbohtml import Element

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


def is_tex(description: str) -> bool:
    return ("\\" in description or "{" in description or description[0] == "$") and bool(_TEX.search(description))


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
