"""Choose the blocks that are a page's main content: by structure where that is enough, and else with the model."""

import re
from typing import TYPE_CHECKING

from nearfar.documents.html.flow import Flow
from nearfar.documents.html.reading.page import PageMetadata
from nearfar.documents.html.selecting.article import teasers
from nearfar.documents.html.selecting.landmarks import Landmarks

if TYPE_CHECKING:
    from nearfar.documents.html.selecting.model import ContentModel

MAX_CLASSIFIED_BLOCKS = 5000
"""The most blocks to give the model. A longer page is a book or a listing, with negligible clutter."""
_MAX_LABEL_CHARS = 40
# "Copy", "Copy code to clipboard", "CopyCopied!"
_COPY_LABEL = re.compile(
    r"(?i)(?: ?(?:click to |code |snippet )?cop(?:y|ied)(?: code| snippet| command)?(?: to clipboard)?[!.]?)+"
)
_MARGIN_NAMES = ("sidenote", "side-note", "marginnote", "margin-note")
_MAX_NOTE_BLOCKS = 10
_MAX_FOOTNOTES = 500
_MIN_NOTE_LETTERS = 10
_MAX_PLAIN_CLASSES = 8
_MAX_SIMPLE_PAGE_CLASSES = 12
"""The most distinct classes that a plain page may have if it is short or has no scripts."""
_MAX_SIMPLE_MANUAL_CLASSES = 24
"""The higher limit for a short or scriptless page with code or definitions."""
_MAX_SHORT_PAGE_BLOCKS = 25


def select_main_content(flow: Flow, metadata: PageMetadata, model: "ContentModel | None" = None) -> list[int]:
    """Return the indexes of the blocks to keep."""
    landmarks = Landmarks(flow)
    # Documentation must lose nothing.
    if metadata.is_documentation or len(flow.blocks) > MAX_CLASSIFIED_BLOCKS or landmarks.has_documentation_body():
        kept = landmarks.main_region
    elif _is_plain(flow, metadata, landmarks):
        kept = sorted(set(landmarks.main_region) - teasers(landmarks.main_region, flow))
    else:
        from nearfar.documents.html.selecting.classification import classify  # Loads numpy.

        kept = classify(flow, metadata, landmarks, model)
    if labels := _code_labels(flow) | _repeated_notes(flow, kept, landmarks):
        kept = [position for position in kept if position not in labels]
    return kept or list(range(len(flow.blocks)))


def _is_plain(flow: Flow, metadata: PageMetadata, landmarks: Landmarks) -> bool:
    """Check whether a page has few distinct classes, and so little clutter to lose."""
    if metadata.has_scripts and len(flow.blocks) > _MAX_SHORT_PAGE_BLOCKS:
        return landmarks.distinct_classes <= _MAX_PLAIN_CLASSES
    is_manual = any(block.kind in ("code", "term", "signature") for block in flow.blocks)
    return landmarks.distinct_classes <= (_MAX_SIMPLE_MANUAL_CLASSES if is_manual else _MAX_SIMPLE_PAGE_CLASSES)


def _repeated_notes(flow: Flow, kept: list[int], landmarks: Landmarks) -> set[int]:
    """Return the indexes of footnotes that the page has already given in its margin."""
    margins = landmarks.named_with(_MARGIN_NAMES)
    if not (flow.notes or margins):
        return set()
    shown = set(kept)
    in_margin = {at for box in margins if box.end - box.start < _MAX_NOTE_BLOCKS for at in range(box.start, box.end)}
    notes = {_letters(text) for text in (*flow.notes, *(flow.blocks[at].text for at in in_margin & shown))}
    last = (at for at in kept[-_MAX_FOOTNOTES:] if at not in in_margin and flow.blocks[at].kind == "text")
    return {at for at in last if len(key := _letters(flow.blocks[at].text)) >= _MIN_NOTE_LETTERS and key in notes}


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text)


def _code_labels(flow: Flow) -> set[int]:
    """Return the indexes of copy buttons that are not marked as buttons, and of badges that repeat a language."""
    blocks, labels = flow.blocks, set()
    for position, code in enumerate(blocks):
        if code.kind != "code":
            continue
        for at in range(max(0, position - 2), min(position + 3, len(blocks))):
            label = blocks[at]
            if label.kind != "text" or len(label.text) > _MAX_LABEL_CHARS:
                continue
            is_badge = at < position and label.box.tag == "div" and label.text.lower() in code.language.split()
            if is_badge or _COPY_LABEL.fullmatch(label.text):
                labels.add(at)
    return labels
