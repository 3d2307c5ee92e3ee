"""Labelled pages as the converter sees them."""

from typing import NamedTuple

import numpy as np

from nearfar.pages.html.reading.page import read_page
from nearfar.pages.html.selecting.features import PageFeatures
from nearfar.pages.html.selecting.landmarks import Landmarks
from training import labels
from training.datasets import LabelledPage

MIN_LABEL_FOUND = 0.6
NEWS_WEIGHT = 3


class Example(NamedTuple):
    page: LabelledPage
    features: PageFeatures
    labels: np.ndarray
    weights: np.ndarray
    """What a wrong verdict on each block costs the page's F1, roughly."""


def example_of(page: LabelledPage) -> Example | None:
    """None for a page whose labelled text is mostly not in its HTML."""
    read = read_page(page.html(), page.url, None)
    texts = [block.text for block in read.flow.blocks]
    shares = labels.label_blocks(texts, page.content)
    word_counts = np.array([len(labels.words_of(text)) for text in texts])
    if not (word_counts * shares).sum() > MIN_LABEL_FOUND * len(labels.words_of(page.content)):
        return None
    sizes = (word_counts + 2) ** 0.85
    costs = sizes / ((sizes * shares).sum() + 60) * (NEWS_WEIGHT if page.kind == "news" else 1)
    weights = np.minimum(costs, 0.15) / max(1, costs.sum() / 4)
    return Example(page, PageFeatures(read.flow, read.metadata, Landmarks(read.flow)), shares, weights)
