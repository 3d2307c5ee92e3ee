"""Choose the pieces that are a page's main content: by structure where that is enough, and else with the model."""

import re
from typing import TYPE_CHECKING

from nearfar.pages.html.flow import Flow
from nearfar.pages.html.head import Head
from nearfar.pages.html.landmarks import Landmarks

if TYPE_CHECKING:
    from nearfar.pages.html.model import Model

MAX_JUDGED_PIECES = 5000
"""A longer page is a book or a listing, of which clutter is a negligible part."""
_MAX_LABEL_CHARS = 40
_COPY_LABEL = re.compile(
    r"(?: ?(?:click to |code |snippet )?cop(?:y|ied)(?: code| snippet| command)?(?: to clipboard)?[!.]?)+",
    re.IGNORECASE,
)
_MAX_PLAIN_CLASSES = 8
_MAX_MODEST_PAGE_CLASSES = 24
_MAX_SHORT_PAGE_PIECES = 25


def select_main_content(flow: Flow, head: Head, model: "Model | None" = None) -> list[int]:
    """The indexes of the pieces to keep. `model` replaces the shipped one, for cross-validation."""
    landmarks = Landmarks(flow)
    if _needs_model(flow, head, landmarks):
        from nearfar.pages.html.judging import judge  # Loads numpy.

        kept = judge(flow, head, landmarks, model)
    else:
        kept = landmarks.main_region
    if labels := _code_labels(flow):
        kept = [position for position in kept if position not in labels]
    return kept or list(range(len(flow.pieces)))


def _needs_model(flow: Flow, head: Head, landmarks: Landmarks) -> bool:
    """A manual must lose nothing, and a page with few different classes has little clutter to lose."""
    is_modest = not head.has_scripts or len(flow.pieces) <= _MAX_SHORT_PAGE_PIECES
    most_classes = _MAX_MODEST_PAGE_CLASSES if is_modest else _MAX_PLAIN_CLASSES
    if landmarks.distinct_classes <= most_classes or len(flow.pieces) > MAX_JUDGED_PIECES:
        return False
    return not (head.is_manual or landmarks.has_manual_body())


def _code_labels(flow: Flow) -> set[int]:
    """The texts of copy buttons that are not marked as buttons, and badges that repeat a block's language."""
    pieces, labels = flow.pieces, set()
    for position, code in enumerate(pieces):
        if code.kind != "code":
            continue
        for at in range(max(0, position - 2), min(position + 3, len(pieces))):
            label = pieces[at]
            if label.kind != "text" or len(label.text) > _MAX_LABEL_CHARS:
                continue
            is_badge = at < position and label.box.tag == "div" and label.text.lower() == code.language
            if is_badge or _COPY_LABEL.fullmatch(label.text):
                labels.add(at)
    return labels
