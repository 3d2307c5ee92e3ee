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
_MAX_PLAIN_CLASSES_WITHOUT_SCRIPTS = 24


def select_main_content(flow: Flow, head: Head, model: "Model | None" = None) -> list[int]:
    """The indexes of the pieces to keep. `model` replaces the shipped one, for cross-validation."""
    landmarks = Landmarks(flow)
    if needs_model(flow, head, landmarks):
        from nearfar.pages.html.judging import judge  # Loads numpy.

        kept = judge(flow, head, landmarks, model)
    else:
        kept = landmarks.main_region
    if labels := _copy_labels(flow):
        kept = [position for position in kept if position not in labels]
    return kept or list(range(len(flow.pieces)))


def needs_model(flow: Flow, head: Head, landmarks: Landmarks) -> bool:
    """A manual must lose nothing, and a page with few different classes has little clutter to lose."""
    most_classes = _MAX_PLAIN_CLASSES if head.has_scripts else _MAX_PLAIN_CLASSES_WITHOUT_SCRIPTS
    if landmarks.distinct_classes <= most_classes or len(flow.pieces) > MAX_JUDGED_PIECES:
        return False
    return not (head.is_manual or landmarks.has_manual_body())


def _copy_labels(flow: Flow) -> set[int]:
    """The texts of copy buttons that are not marked as buttons."""
    pieces = flow.pieces
    blocks = [position for position, piece in enumerate(pieces) if piece.kind == "code"]
    near = {at for block in blocks for at in range(max(0, block - 2), min(block + 3, len(pieces)))}
    return {
        at for at in near if pieces[at].kind == "text" and _COPY_LABEL.fullmatch(pieces[at].text[:_MAX_LABEL_CHARS])
    }
