"""Describe each piece of a page by numbers from 0 to 31, for the model that tells content from clutter.

The model refers to features by position, so any change here needs `python -m training`.
"""

import re
from typing import NamedTuple, get_args

import numpy as np

from nearfar.pages.html.flow import Flow, PieceKind
from nearfar.pages.html.head import Head
from nearfar.pages.html.landmarks import Landmarks
from nearfar.pages.html.layout import PROSE_SIZE, Layout, Numbers
from nearfar.pages.html.lexicon import Lexicon, words_of

LEVELS = 32

_KINDS = {kind: number for number, kind in enumerate(get_args(PieceKind))}
_ENDINGS = {
    character: rank
    for rank, characters in enumerate(("0123456789", ")", ":：", "?？؟", '!！"”', ".。।۔", "…]»›→"), 1)
    for character in characters
}
_PRICE = re.compile("[$€£¥₹]")
_QUOTED_CHARS = 30


class _Surroundings(NamedTuple):
    """For each piece, some of the groups that enclose it."""

    near: Numbers
    """The smallest with several pieces."""
    middle: Numbers
    far: Numbers
    part: Numbers
    """The smallest with a twelfth of the page's prose."""
    region: Numbers
    """The smallest with two fifths of it."""


class Description:
    """What can be measured on a page without a lexicon, and the words for a lexicon to weigh."""

    def __init__(self, flow: Flow, head: Head, landmarks: Landmarks) -> None:
        self.layout = page = Layout(flow)
        self.words = words_of(flow, head)
        self._kind = np.array([_KINDS[piece.kind] for piece in flow.pieces])
        self._heading = page.last_where(self._kind == _KINDS["heading"])
        self._prose_share = page.totals(page.prose) / page.prose.sum()
        self._group_size = page.totals(page.size)
        near = np.where((page.end - page.start)[page.group] > 1, page.group, page.parent[page.group])
        middle = page.parent[near]
        part, region = page.nearest(self._prose_share >= 0.08), page.nearest(self._prose_share >= 0.4)
        self._within = _Surroundings(near, middle, page.parent[middle], part, region)
        self._fixed = [*self._text_features(head), *self._place_features(flow, landmarks)]

    def features(self, lexicon: Lexicon) -> Numbers:
        """A row for each feature, and a column for each piece."""
        table = np.array([*self._fixed, *self._word_features(lexicon)])
        return np.asarray((table + 0.5).clip(0, LEVELS - 1), np.uint8)

    def _text_features(self, head: Head) -> list[Numbers]:
        page, within, texts = self.layout, self._within, self.layout.texts
        first_seen: dict[str, int] = {}
        since_copy = page.positions - [first_seen.setdefault(text, at) for at, text in enumerate(texts)]
        summary = head.summary
        is_quoted = np.array([len(text) > _QUOTED_CHARS and text[:_QUOTED_CHARS] in summary for text in texts])
        is_price = np.array([len(text) < 60 and _PRICE.search(text) is not None for text in texts])
        pieces = page.end - page.start
        copies, prices, headings, images = (
            np.sqrt(page.totals(marked) / pieces)
            for marked in (since_copy > 0, is_price, self._kind == _KINDS["heading"], self._kind == _KINDS["image"])
        )
        links = page.totals(page.size * page.linked) / self._group_size
        quoted = np.sqrt(page.totals(page.size * is_quoted) / self._group_size)
        return [
            self._kind,
            np.array([_ENDINGS.get(text[-1:], 0) for text in texts]),
            *_amounts(page.size, since_copy, (self._group_size / pieces)[within.near], *page.around(page.prose, 4)),
            *_shares(page.linked, links[within.near], links[within.far], links[within.part], self._all(links[0])),
            *_shares(copies[within.near], copies[within.region], prices[within.far], prices[within.region]),
            *_shares(headings[within.region], images[within.region]),
            *_shares(is_quoted, quoted[within.near], quoted[within.far], quoted[within.part]),
        ]

    def _place_features(self, flow: Flow, landmarks: Landmarks) -> list[Numbers]:
        page, within, share, at = self.layout, self._within, self._prose_share, self.layout.positions
        in_main, in_post = np.zeros((2, page.count))
        in_main[landmarks.main_region] = 1
        for post in landmarks.post_bodies():
            in_post[post.start : post.end] = 1
        title = landmarks.title.start if landmarks.title else int(np.argmax(self._kind == _KINDS["heading"]))
        with_title = page.nearest((page.start <= title) & (title < page.end))
        # The core is the group with the most prose in its children and grandchildren, as in Readability.
        own_prose = np.bincount(within.near, page.prose, len(page.start)) / page.prose.sum()
        core = np.argmax(own_prose + np.bincount(page.parent, own_prose, len(page.start)) / 2)
        with_core = page.nearest((page.start <= page.start[core]) & (page.end[core] <= page.end))
        # Peers are marked up alike, as the posts of a thread or the cards of a listing are.
        styles: dict[tuple[str, str], int] = {}
        style = np.array([styles.setdefault((box.tag, box.classes), len(styles)) for box in flow.boxes])
        peers = np.unique(style[page.box] * len(styles) + style[page.box_parent[page.box]], return_inverse=True)[1]
        prose_before = page.prose.cumsum() / page.prose.sum()
        pieces = page.end - page.start
        place_in_region = (at - page.start[within.region]) / pieces[within.region]
        return [
            *_shares(in_main, in_post, at / page.count, prose_before, prose_before - prose_before[title]),
            *_shares(*np.sqrt(share[[within.near, within.middle, within.far, within.part]]), share[with_title]),
            *_shares(with_core == core, self._all(own_prose[core]), place_in_region),
            *_shares(np.sqrt(np.bincount(peers, page.prose)[peers] / page.prose.sum())),
            *_amounts(np.bincount(peers)[peers], pieces[within.middle], pieces[within.part]),
            *_amounts(self._all(page.prose.sum() / 16)),
            *_amounts(at - self._heading, at - title, title - at, page.next_where(page.prose >= PROSE_SIZE) - at),
        ]

    def _word_features(self, lexicon: Lexicon) -> Numbers:
        page, within, words = self.layout, self._within, self.words
        scores = lexicon.score(words)
        worst = np.minimum.reduceat(scores.purity[words.box_names], page.first_box)
        best = np.maximum.reduceat(scores.purity[words.box_names], page.first_box)
        holding = np.maximum.reduceat(scores.holding[words.box_names], page.first_box)
        is_part = self._prose_share < 0.9  # The names of a wrapper around everything say nothing about its parts.
        wording = page.totals(scores.openings * page.size) / self._group_size
        log_odds = [
            scores.openings, scores.openings[self._heading], *page.around(scores.openings / 2, 2),
            wording[within.near], wording[within.middle], wording[within.part],
            scores.purity[words.piece_names], worst[page.group], best[page.group],
            worst[within.near], worst[within.part],
            holding[within.part], holding[within.region], page.lowest_above(worst * is_part), page.lowest_above(worst),
            page.sum_above((worst + best) * is_part) / 4, *map(self._all, scores.page_kinds),
        ]  # fmt: skip
        return np.asarray(np.array(log_odds) * 4 + LEVELS / 2)

    def _all(self, value: float) -> Numbers:
        """A fact about the page, repeated for each piece."""
        return np.full(self.layout.count, value)


def _shares(*rows: Numbers) -> Numbers:
    """Levels for values from 0 to 1."""
    return np.asarray(np.array(rows, float) * (LEVELS - 1))


def _amounts(*rows: Numbers) -> Numbers:
    """Levels on a log scale, for values from 0 to about 2,000."""
    return np.asarray(np.log2(np.maximum(rows, 0) + 1) * 2.8)
