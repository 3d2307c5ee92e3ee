"""Labelled pages as the converter sees them."""

from typing import NamedTuple

import numpy as np

from nearfar.documents.html.reading.page import ParsedPage, read_page
from nearfar.documents.html.selecting.features import PageFeatures
from nearfar.documents.html.selecting.landmarks import Landmarks
from training import labels
from training.datasets import LabelledPage

MIN_LABEL_FOUND = 0.4
NEWS_WEIGHT = 3
STRING_WEIGHT = 0.12
INFERRED_WEIGHT = 0.3


class Example(NamedTuple):
    page: LabelledPage
    features: PageFeatures
    labels: np.ndarray
    weights: np.ndarray
    """What a wrong verdict on each block costs the page's F1, roughly."""
    is_known: np.ndarray
    """Whether each block has a label."""


def example_of(page: LabelledPage) -> Example | None:
    """None for a page whose labelled text is mostly not in its HTML."""
    read = read_page(page.html(), page.url, None)
    texts = [block.text for block in read.flow.blocks]
    word_counts = np.array([len(labels.words_of(text)) for text in texts])
    sizes = (word_counts + 2) ** 0.85
    if page.kind == "strings":
        shares, certainty = labels.label_by_strings(read.flow, page.wanted, page.unwanted)
        if not certainty.any():
            return None
        inferred = sizes * (certainty > 0)
        weights = np.where(certainty == 1, STRING_WEIGHT, INFERRED_WEIGHT * inferred / (inferred.sum() + 60))
        return Example(page, _features_of(read), shares, weights, certainty > 0)
    shares = labels.label_blocks(texts, page.content)
    if not (word_counts * shares).sum() > MIN_LABEL_FOUND * len(labels.words_of(page.content)):
        return None
    costs = sizes / ((sizes * shares).sum() + 60) * (NEWS_WEIGHT if page.kind == "news" else 1)
    weights = np.minimum(costs, 0.15) / max(1, costs.sum() / 4)
    return Example(page, _features_of(read), shares, weights, np.ones(len(texts), bool))


def _features_of(page: ParsedPage) -> PageFeatures:
    return PageFeatures(page.flow, page.metadata, Landmarks(page.flow))
