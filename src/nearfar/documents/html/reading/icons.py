"""Text for a table cell that shows only an icon."""

import re
from itertools import chain

from turbohtml import Element

from nearfar.documents.html.characters import visible_line

MAX_LABEL_CHARS = 30
"""The longest label to use. No sighted reader sees a label, so it must be too short for instructions."""

_MAX_ELEMENTS = 12
_ICONS = "svg, i, img, [class*=icon], [role=img], :is([class], [title], [aria-label]):empty"
_NAMING_ATTRIBUTES = ("class", "src", "href", "xlink:href", "data-icon", "data-testid", "name")
# "fa-check", "#icon-close", "bi-x-lg" or "cross.svg", but not the "no" of "no-wrap" or the "x" of "gap-x-2"
_SIGN = re.compile(
    r"(?<![a-z])(?:(check(?:mark|icon)?|tick|yes|done)|cross|xmark|times|close(?:icon)?|cancel"
    r"|no(?![\w-])|(?<=icon-)no|(?:(?<=bi-)|(?<=icon-)|(?<=lucide-))x)(?![a-z])"
)


def icon_label(cell: Element) -> str:
    """Return the icon's label for screen readers if that is short, else a tick or a cross if its name says so."""
    if not (icons := cell.select(_ICONS)[:_MAX_ELEMENTS]):
        return ""
    holders = [*cell.select("*")[:_MAX_ELEMENTS], cell]
    ligature = " ".join(icon.text for icon in icons if "material" in (icon.attr("class") or ""))
    shown = (each for each in holders[:-1] if len(each) == 1 and each.tag not in ("script", "style"))
    texts = (each.text for each in shown if not ligature and not each.select_one("script, style"))
    attributes = (each.attr(name) or "" for each in holders for name in ("aria-label", "title"))
    if (label := next(filter(None, map(visible_line, chain(texts, attributes))), "")) and len(label) <= MAX_LABEL_CHARS:
        return label
    names = (each.attr(name) or "" for each in holders for name in _NAMING_ATTRIBUTES)
    sign = _SIGN.search(" ".join((ligature, *(name.rpartition("/")[2][:200] for name in names))).lower())
    return "" if not sign else "✓" if sign[1] else "✗"
