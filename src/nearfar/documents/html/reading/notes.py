"""Notes that a page shows in its margin or on hover, but writes in the middle of a sentence."""

import re
from itertools import islice

from turbohtml import Element, Node

from nearfar.documents.html.reading.visibility import Visibility

NOTE_CLASS = re.compile(r"(?:side|margin|foot|hover)[-_]?note|note-margin|tooltip|(?<!\S)aside(?!\S)")
"""A class that makes an element worth testing."""

# "sidenote", "Sidenote_body__x1", "fn-text", "tooltiptext". A bare "tooltip" is the word that has one.
_NAME = re.compile(
    r"(?:side|margin|foot|hover)[-_]?note|note-margin|(?<!\S)(?:aside|note|doc-footnote)(?!\S)"
    r"|(?<![a-z])(?:tooltip|fn|ref|note)[-_]{0,2}(?:text|content|body)"
)
_MARKER_NAME = re.compile(r"ref(?![-_]*(?:text|content|body))|anchor|link|number|marker|toggle|sr-only|visually")
_WORDS = re.compile(r"[^\W\d]{2}\W{0,2}\s+\w|[\u3040-\u9fff]{3}")
_MAX_PARTS = 8


def is_note(element: Element, visibility: Visibility) -> bool:
    """Check whether an element is a note's text, and not a wrapper or a number that also has a note's class."""
    if not _is_named(element) and not (visibility.hides(element) and _is_opened_by_parent(element)):
        return False
    parts = (part for child in _children(element) for part in (child, *_children(child)))
    return _has_words(element) and not any(
        (visibility.is_not_shown(part) or _is_named(part)) and _has_words(part) for part in parts
    )


def _is_named(element: Element) -> bool:
    role, classes = element.attr("role") or "", (element.attr("class") or "")[:200].lower()
    return role == "tooltip" or bool(_NAME.search(f"{role} {classes}") and not _MARKER_NAME.search(classes))


def _is_opened_by_parent(element: Element) -> bool:
    parent = element.parent
    is_marker = isinstance(parent, Element) and parent.tag in ("span", "sup", "a") and len(parent) > 1
    classes = (parent.attr("class") or "")[:200].lower() if isinstance(parent, Element) and is_marker else ""
    return bool(NOTE_CLASS.search(classes)) and not _MARKER_NAME.search(element.attr("class") or "")


def _children(node: Node) -> list[Element]:
    return [child for child in islice(node, _MAX_PARTS) if isinstance(child, Element)]


def _has_words(element: Element) -> bool:
    return _WORDS.search("".join(text[:100] for text in islice(element.strings, _MAX_PARTS))) is not None
