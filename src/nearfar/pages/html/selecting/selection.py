"""Choose the blocks that are a page's main content: by structure where that is enough, and else with the model."""

import re
from typing import TYPE_CHECKING

from nearfar.pages.html.flow import Flow
from nearfar.pages.html.reading.page import PageMetadata
from nearfar.pages.html.selecting.landmarks import Landmarks

if TYPE_CHECKING:
    from nearfar.pages.html.selecting.model import ContentModel

MAX_CLASSIFIED_BLOCKS = 5000
"""A longer page is a book or a listing, of which clutter is a negligible part."""
_MAX_LABEL_CHARS = 40
# "Copy", "Copy code to clipboard", "CopyCopied!"
_COPY_LABEL = re.compile(
    r"(?i)(?: ?(?:click to |code |snippet )?cop(?:y|ied)(?: code| snippet| command)?(?: to clipboard)?[!.]?)+"
)
_MAX_PLAIN_CLASSES = 8
_MAX_SIMPLE_PAGE_CLASSES = 24
"""For a page that is short or has no scripts."""
_MAX_SHORT_PAGE_BLOCKS = 25


def select_main_content(flow: Flow, metadata: PageMetadata, model: "ContentModel | None" = None) -> list[int]:
    """The indexes of the blocks to keep."""
    landmarks = Landmarks(flow)
    if _needs_model(flow, metadata, landmarks):
        from nearfar.pages.html.selecting.classification import classify  # Loads numpy.

        kept = classify(flow, metadata, landmarks, model)
    else:
        kept = landmarks.main_region
    if labels := _code_labels(flow):
        kept = [position for position in kept if position not in labels]
    return kept or list(range(len(flow.blocks)))


def _needs_model(flow: Flow, metadata: PageMetadata, landmarks: Landmarks) -> bool:
    """Documentation must lose nothing, and a page with few different classes has little clutter to lose."""
    is_simple = not metadata.has_scripts or len(flow.blocks) <= _MAX_SHORT_PAGE_BLOCKS
    most_classes = _MAX_SIMPLE_PAGE_CLASSES if is_simple else _MAX_PLAIN_CLASSES
    if landmarks.distinct_classes <= most_classes or len(flow.blocks) > MAX_CLASSIFIED_BLOCKS:
        return False
    return not (metadata.is_documentation or landmarks.has_documentation_body())


def _code_labels(flow: Flow) -> set[int]:
    """The texts of copy buttons that are not marked as buttons, and badges that repeat a block's language."""
    blocks, labels = flow.blocks, set()
    for position, code in enumerate(blocks):
        if code.kind != "code":
            continue
        for at in range(max(0, position - 2), min(position + 3, len(blocks))):
            label = blocks[at]
            if label.kind != "text" or len(label.text) > _MAX_LABEL_CHARS:
                continue
            is_badge = at < position and label.box.tag == "div" and label.text.lower() == code.language
            if is_badge or _COPY_LABEL.fullmatch(label.text):
                labels.add(at)
    return labels
