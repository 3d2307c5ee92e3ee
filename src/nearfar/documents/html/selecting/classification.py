"""Turn the model's probabilities into the blocks to keep, with rules that keep related blocks together."""

from itertools import compress

import numpy as np

from nearfar.documents.html.flow import Flow, TextBlock
from nearfar.documents.html.reading.embedding import EMBED_LABEL
from nearfar.documents.html.reading.page import PageMetadata
from nearfar.documents.html.selecting import article
from nearfar.documents.html.selecting.features import BoxTree, PageFeatures
from nearfar.documents.html.selecting.landmarks import Landmarks
from nearfar.documents.html.selecting.lexicon import Array
from nearfar.documents.html.selecting.model import ContentModel, shipped_model

_THRESHOLD_FACTOR = 1.05
"""The threshold's multiplier, tuned by cross-validation. It is above 1 since the rules mostly add blocks."""
_TECHNICAL_FACTOR = 0.7
"""The threshold's multiplier on a page with code, where what looks like clutter is more often content."""
_MIN_LISTINGS = 2
_HOPELESS = 0.1
"""The probability below which nearby text does not bring a block back, except on technical pages and in threads."""
_THREAD_TYPES = frozenset({"DiscussionForumPosting", "QAPage", "Question"})
_MIN_KEPT_SHARE = 0.8
_LONG_BODY_SIZE = 30_000
_MIN_TECHNICAL_BLOCKS = 3
_BODY_SHARE = 0.9
_NEAR = 3
_MAX_CALLOUT_BLOCKS = 20
_MAX_BYLINE_BLOCKS = 30


def classify(flow: Flow, metadata: PageMetadata, landmarks: Landmarks, model: ContentModel | None) -> list[int]:
    features = PageFeatures(flow, metadata, landmarks)
    tree = features.tree
    probabilities = (model or shipped_model()).probabilities(features)
    for whole in landmarks.lists:
        part = slice(whole.start, whole.end)
        probabilities[part] = (probabilities[part] * tree.size[part]).sum() / tree.size[part].sum()
    is_technical = sum(block.kind in ("code", "signature", "formula") for block in flow.blocks) >= _MIN_LISTINGS
    threshold = _threshold(probabilities, tree.size) * (_TECHNICAL_FACTOR if is_technical else _THRESHOLD_FACTOR)
    kept: list[bool] = (probabilities >= threshold).tolist()
    for position in article.teasers(compress(range(len(kept)), kept), flow):
        kept[position] = False
    _keep_posts(kept, flow, landmarks)
    _fill_gaps(kept, flow, landmarks)
    article.keep_introduced_lists(kept, flow)
    article.keep_recipe(kept, flow, landmarks)
    article.keep_measured_runs(kept, flow)
    article.keep_step_labels(kept, flow)
    if any(name.endswith("NewsArticle") for name in metadata.types):
        article.drop_links_to_other_stories(kept, flow)
    is_thread = landmarks.post_bodies or not _THREAD_TYPES.isdisjoint(metadata.types)
    is_plausible: list[bool] = (probabilities >= (0 if is_technical or is_thread else _HOPELESS)).tolist()
    _match_headings_to_sections(kept, is_plausible, flow)
    article.keep_summary(kept, flow, landmarks, metadata.description)
    _keep_whole_body(kept, is_plausible, flow, tree, landmarks)
    if landmarks.title:
        kept[landmarks.title.start] = True
    return list(compress(range(len(kept)), kept))


def _threshold(probabilities: Array, sizes: Array) -> float:
    """Return the threshold that maximises the expected F1, which is half of that F1. It is lower on a harder page."""
    order = np.argsort(-probabilities)
    expected = (probabilities * sizes)[order].cumsum()
    return float((expected / (sizes[order].cumsum() + expected[-1])).max())


def _keep_posts(kept: list[bool], flow: Flow, landmarks: Landmarks) -> None:
    """Keep every post of a thread, as a short answer matters as much as a long question. Quotations may still go."""
    posts = landmarks.post_bodies
    if not any(any(kept[post.start : post.end]) for post in posts):
        return
    for post in posts:
        for position in range(post.start, post.end):
            box = flow.blocks[position].box
            kept[position] |= box is post or (box.parent is post and box.tag == "p") or box.tag in ("li", "pre")


def _keep_whole_body(
    kept: list[bool], is_plausible: list[bool], flow: Flow, tree: BoxTree, landmarks: Landmarks
) -> None:
    """Keep the rest of a long or technical text if the model keeps nearly all of it."""
    kept_size = tree.totals(tree.size * kept)
    body = np.flatnonzero(kept_size >= _BODY_SHARE * kept_size[0])[-1]
    start, end = int(tree.start[body]), int(tree.end[body])
    if kept_size[body] < _MIN_KEPT_SHARE * tree.size[start:end].sum() or landmarks.post_bodies:
        return
    technical = sum(block.kind in ("code", "term", "signature", "formula") for block in flow.blocks[start:end])
    if kept_size[body] > _LONG_BODY_SIZE or technical >= _MIN_TECHNICAL_BLOCKS:
        for position in landmarks.main_region:
            kept[position] |= start <= position < end and is_plausible[position]


def _fill_gaps(kept: list[bool], flow: Flow, landmarks: Landmarks) -> None:
    """Keep the code, tables, warnings and bare paragraphs that stand among kept text."""
    predicted = kept[:]

    def is_among_kept(start: int, end: int) -> bool:
        return any(predicted[max(0, start - _NEAR) : start]) and any(predicted[end : end + _NEAR])

    for callout in landmarks.callouts():
        if is_among_kept(callout.start, callout.end) and callout.end - callout.start < _MAX_CALLOUT_BLOCKS:
            kept[callout.start : callout.end] = [True] * (callout.end - callout.start)
    kept_boxes = (block.box for block in compress(flow.blocks, predicted))
    prose_parents = {box.parent for box in kept_boxes if box.tag == "p"}
    tab_labels = {box for box in flow.boxes if "tab-label" in box.names}
    for position, block in enumerate(flow.blocks):
        if block.kind in ("image", "rule"):
            kept[position] = 0 < position < len(kept) - 1 and predicted[position - 1] and predicted[position + 1]
        elif predicted[position]:
            continue
        elif block.kind in ("code", "formula", "signature"):
            kept[position] = any(kept[max(0, position - _NEAR) : position + _NEAR + 1])
        elif block.kind == "table" or (block.box.parent in prose_parents and _is_bare_paragraph(block)):
            kept[position] = 2 * block.link_chars < len(block.text) and is_among_kept(position, position + 1)
        elif block.link_chars and block.text.startswith(EMBED_LABEL):
            kept[position] = any(kept[max(0, position - 2) : position + 2])
        elif block.box in tab_labels:
            kept[position] = any(predicted[position + 1 : position + 2])


def _is_bare_paragraph(block: TextBlock) -> bool:
    return block.box.tag == "p" and not block.box.names


def _match_headings_to_sections(kept: list[bool], is_plausible: list[bool], flow: Flow) -> None:
    """Keep a heading if its section starts with kept text, and drop it if none of its section is kept."""
    next_kept, section_ends = len(kept), [len(kept)] * 7
    for position in range(len(kept) - 1, -1, -1):
        block = flow.blocks[position]
        if block.kind == "heading":
            level = block.box.level
            end = section_ends[level]
            if next_kept < end and _introduces(block, position, next_kept, len(kept)):
                kept[position] |= is_plausible[position] or next_kept == position + 1
            elif next_kept >= end > position + _NEAR and not block.link_chars:
                kept[position] = False
            section_ends[level:] = [position] * (7 - level)
        if kept[position]:
            next_kept = position


def _introduces(heading: TextBlock, position: int, next_kept: int, count: int) -> bool:
    """Whether kept text follows at once, or in the same small box, as a post follows its author's name and rank."""
    if next_kept < position + _NEAR:
        return True
    box = heading.box
    while box.parent and box.end <= next_kept:
        box = box.parent
    return next_kept < position + _MAX_BYLINE_BLOCKS and 2 * (box.end - box.start) < count
