"""Turn the model's chances into a choice of pieces that hangs together."""

from itertools import compress

import numpy as np

from nearfar.pages.html.features import Description
from nearfar.pages.html.flow import Flow, Piece
from nearfar.pages.html.head import Head
from nearfar.pages.html.landmarks import Landmarks
from nearfar.pages.html.layout import Layout, Numbers
from nearfar.pages.html.model import Model, shipped_model

_STRICTNESS = 1.1
"""Tuned by cross-validation: the rules here add pieces, so the model may start with slightly fewer."""
_SOLID_SHARE = 0.8
_LONG_BODY_SIZE = 30_000
_MIN_TECHNICAL_PIECES = 3
_BODY_SHARE = 0.9
_NEAR = 3
_MAX_CALLOUT_PIECES = 20
_MAX_BYLINE_PIECES = 30


def judge(flow: Flow, head: Head, landmarks: Landmarks, model: Model | None) -> list[int]:
    description = Description(flow, head, landmarks)
    page = description.layout
    chances = (model or shipped_model()).chances(description)
    for whole in landmarks.lists():
        part = slice(whole.start, whole.end)
        chances[part] = (chances[part] * page.size[part]).sum() / page.size[part].sum()
    kept: list[bool] = (chances >= _threshold(chances, page.size)).tolist()
    _keep_posts(kept, flow, landmarks)
    _fill_gaps(kept, flow, landmarks)
    _match_headings_to_sections(kept, flow)
    _keep_solid_body(kept, flow, page, landmarks)
    if landmarks.title:
        kept[landmarks.title.start] = True
    return [position for position, is_kept in enumerate(kept) if is_kept]


def _threshold(chances: Numbers, sizes: Numbers) -> float:
    """The cut that gives the best expected F1 is half that F1, so it is lower on a page that is hard to judge."""
    order = np.argsort(-chances)
    expected = (chances * sizes)[order].cumsum()
    return float((expected / (sizes[order].cumsum() + expected[-1])).max()) * _STRICTNESS


def _keep_posts(kept: list[bool], flow: Flow, landmarks: Landmarks) -> None:
    """In a thread, a short answer matters as much as a long question. Quotations in it may still go."""
    posts = landmarks.post_bodies()
    if not any(any(kept[post.start : post.end]) for post in posts):
        return
    for post in posts:
        for position in range(post.start, post.end):
            box = flow.pieces[position].box
            kept[position] |= box is post or (box.parent is post and box.tag == "p") or box.tag in ("li", "pre")


def _keep_solid_body(kept: list[bool], flow: Flow, page: Layout, landmarks: Landmarks) -> None:
    """A long or technical text that the model keeps nearly all of is kept whole: its odd parts are content too."""
    kept_size = page.totals(page.size * kept)
    body = np.flatnonzero(kept_size >= _BODY_SHARE * kept_size[0])[-1]
    start, end = int(page.start[body]), int(page.end[body])
    if kept_size[body] < _SOLID_SHARE * page.size[start:end].sum() or landmarks.post_bodies():
        return
    technical = sum(piece.kind in ("code", "term", "signature", "formula") for piece in flow.pieces[start:end])
    if kept_size[body] > _LONG_BODY_SIZE or technical >= _MIN_TECHNICAL_PIECES:
        for position in landmarks.main_region:
            kept[position] |= start <= position < end


def _fill_gaps(kept: list[bool], flow: Flow, landmarks: Landmarks) -> None:
    """Keep the code, tables, warnings and bare paragraphs that stand among kept text."""
    judged = kept[:]

    def is_among_kept(start: int, end: int) -> bool:
        return any(judged[max(0, start - _NEAR) : start]) and any(judged[end : end + _NEAR])

    for callout in landmarks.callouts():
        if is_among_kept(callout.start, callout.end) and callout.end - callout.start < _MAX_CALLOUT_PIECES:
            kept[callout.start : callout.end] = [True] * (callout.end - callout.start)
    kept_boxes = (piece.box for piece in compress(flow.pieces, judged))
    holders_of_prose = {box.parent for box in kept_boxes if box.tag == "p"}
    for position, piece in enumerate(flow.pieces):
        if piece.kind in ("image", "rule"):
            kept[position] = 0 < position < len(kept) - 1 and judged[position - 1] and judged[position + 1]
        elif judged[position]:
            continue
        elif piece.kind in ("code", "formula", "signature"):
            kept[position] = any(kept[max(0, position - _NEAR) : position + _NEAR + 1])
        elif piece.kind == "table" or (piece.box.parent in holders_of_prose and _is_bare_paragraph(piece)):
            kept[position] = 2 * piece.link_chars < len(piece.text) and is_among_kept(position, position + 1)
        elif "tab-label" in piece.box.names:
            kept[position] = any(judged[position + 1 : position + 2])


def _is_bare_paragraph(piece: Piece) -> bool:
    return piece.box.tag == "p" and not piece.box.names


def _match_headings_to_sections(kept: list[bool], flow: Flow) -> None:
    """A heading stays if its section starts with kept text, and goes if none of its section stays."""
    next_kept, section_ends = len(kept), [len(kept)] * 7
    for position in range(len(kept) - 1, -1, -1):
        piece = flow.pieces[position]
        if piece.kind == "heading":
            level = piece.box.level
            end = section_ends[level]
            if next_kept < end and _introduces(piece, position, next_kept, len(kept)):
                kept[position] = True
            elif next_kept >= end > position + _NEAR and not piece.link_chars:
                kept[position] = False
            section_ends[level:] = [position] * (7 - level)
        if kept[position]:
            next_kept = position


def _introduces(heading: Piece, position: int, next_kept: int, count: int) -> bool:
    """Whether kept text follows at once, or in the same small box, as a post follows its author's name and rank."""
    if next_kept < position + _NEAR:
        return True
    box = heading.box
    while box.parent and box.end <= next_kept:
        box = box.parent
    return next_kept < position + _MAX_BYLINE_PIECES and 2 * (box.end - box.start) < count
