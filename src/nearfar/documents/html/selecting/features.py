"""The features of each block, from which the model tells content from boilerplate.

A feature is a whole number from 0 to 31, and its name starts with its family. After any change here, rebuild the model
with `python -m training`.
"""

from typing import NamedTuple, get_args

import numpy as np

from nearfar.documents.html.flow import Box, Flow, TextBlock, TextBlockKind
from nearfar.documents.html.reading.page import PageMetadata
from nearfar.documents.html.selecting.landmarks import Landmarks
from nearfar.documents.html.selecting.lexicon import PAGE_TYPES, Array, Lexicon, WordScores, words_of
from nearfar.ranking.forest import LEVELS

PROSE_SIZE = 80
"""The size from which a block is a sentence rather than a label."""

_KINDS = {kind: number for number, kind in enumerate(get_args(TextBlockKind))}
# A block's last character as a number: 1 for a digit, 6 for a full stop, 0 for any not listed.
_ENDINGS = {
    character: rank
    for rank, characters in enumerate(("0123456789", ")", ":：", "?？؟", '!！"”', ".。।۔", "…]»›→"), 1)
    for character in characters
}

_Features = dict[str, tuple[tuple[float, float, bool], Array | float]]
"""Features by name: how to scale each (a factor, an offset, and whether to take the logarithm first), and its value for
each block, or for the whole page. All are scaled at once, which is faster."""


class BoxTree:
    """Blocks and boxes as arrays. Nested boxes that hold the same blocks are one group; group 0 is the page."""

    def __init__(self, flow: Flow) -> None:
        self.texts = texts = [block.text for block in flow.blocks]
        self.count = len(texts)
        self.positions = np.arange(self.count)
        lengths = np.array([len(text) for text in texts]) + 1.0
        # The mean of characters and UTF-8 bytes, since a Chinese character says more than a Latin one.
        self.size = (lengths + [len(text.encode("utf-8", "ignore")) + 1 for text in texts]) / 2
        self.linked = np.array([block.link_chars for block in flow.blocks]) / lengths
        # Text outside links. That of a short block counts for a tenth.
        self.prose = self.size * (1 - self.linked) * np.where(self.size >= PROSE_SIZE, 1, 0.1) + 0.01

        self.box = np.array([block.box.index for block in flow.blocks])
        self.box_start = np.array([box.start for box in flow.boxes])
        self.box_end = np.array([box.end for box in flow.boxes])
        self.box_parent = np.array([box.parent.index if box.parent else 0 for box in flow.boxes])
        starts_group = np.ones(len(flow.boxes), bool)
        starts_group[1:] = (self.box_start[1:] != self.box_start[:-1]) | (self.box_end[1:] != self.box_end[:-1])
        group_of_box = starts_group.cumsum() - 1
        self.first_box = starts_group.nonzero()[0]
        self.start, self.end = self.box_start[starts_group], self.box_end[starts_group]
        self.parent = group_of_box[self.box_parent[starts_group]]
        self.group = group_of_box[self.box]

    def totals(self, values: Array) -> Array:
        """Return the sum of `values` over each group's blocks."""
        running = np.zeros(self.count + 1)
        values.cumsum(out=running[1:])
        return np.asarray(running[self.end] - running[self.start])

    def nearest(self, qualifies: Array) -> Array:
        """Return, for each block, the nearest enclosing group that qualifies, within 32 levels."""
        step = np.where(qualifies, np.arange(len(qualifies)), self.parent)
        for _ in range(5):
            step = step[step]
        return np.asarray(step[self.group])

    def lowest_above(self, values: Array) -> Array:
        """Return, for each block, the lowest value among its 16 nearest groups."""
        step = self.parent
        for _ in range(4):
            values, step = np.minimum(values, values[step]), step[step]
        return np.asarray(values[self.group])

    def sum_above(self, values: Array) -> Array:
        """Return, for each block, the sum of the values of the groups that enclose it."""
        length = self.count + 1
        return (np.bincount(self.start, values, length) - np.bincount(self.end, values, length)).cumsum()[:-1]

    def sum_after(self, values: Array, reach: int) -> Array:
        """Return, for each block, the sum over the `reach` blocks after it."""
        running = np.concatenate((values, np.zeros(reach))).cumsum()
        return np.asarray(running[reach:] - running[:-reach])

    def last_where(self, marked: Array) -> Array:
        return np.maximum.accumulate(self.positions * marked)

    def next_where(self, marked: Array) -> Array:
        return np.minimum.accumulate(np.where(marked, self.positions, self.count - 1)[::-1])[::-1]


class _Ancestors(NamedTuple):
    """Five of the groups that enclose each block. A feature's name ends in the one that it is measured over."""

    parent: Array
    """The smallest group with several blocks."""
    grandparent: Array
    great_grandparent: Array
    section: Array
    """The smallest group with a twelfth of the page's prose."""
    region: Array
    """The smallest group with two fifths of the page's prose."""


class PageFeatures:
    """The features that need no lexicon, and the words from which a lexicon gives the rest."""

    def __init__(self, flow: Flow, metadata: PageMetadata, landmarks: Landmarks) -> None:
        self.tree = tree = BoxTree(flow)
        self.words = words_of(flow, metadata)
        self._kind = np.array([_KINDS[block.kind] for block in flow.blocks])
        self._heading = tree.last_where(self._kind == _KINDS["heading"])
        self._prose_share = tree.totals(tree.prose) / tree.prose.sum()
        self._group_size = tree.totals(tree.size)
        parent = np.where((tree.end - tree.start)[tree.group] > 1, tree.group, tree.parent[tree.group])
        section, region = tree.nearest(self._prose_share >= 0.08), tree.nearest(self._prose_share >= 0.4)
        self._ancestors = _Ancestors(parent, tree.parent[parent], tree.parent[tree.parent[parent]], section, region)
        self._fixed = self._text_features() | self._structure_features(flow, landmarks)

    def named(self, scores: WordScores) -> _Features:
        return self._fixed | self._word_features(scores)

    def matrix(self, lexicon: Lexicon) -> Array:
        """Return the features as a matrix, with a row for each feature and a column for each block."""
        features = self.named(lexicon.score(self.words)).values()
        table, scales = np.empty((len(features), self.tree.count), np.float32), [scale for scale, _ in features]
        for row, (_, values) in zip(table, features, strict=True):
            row[:] = values
        factors, offsets, logarithmic = np.array(scales, np.float32).T
        amounts = logarithmic.nonzero()[0]
        table[amounts] = np.log2(np.maximum(table[amounts], 0) + 1)
        return np.asarray((table * factors[:, None] + offsets[:, None] + 0.5).clip(0, LEVELS - 1), np.uint8)

    def _text_features(self) -> _Features:
        tree, texts = self.tree, self.tree.texts
        parent, *_, section, region = self._ancestors
        first_seen: dict[str, int] = {}
        since_copy = tree.positions - [first_seen.setdefault(text, at) for at, text in enumerate(texts)]
        blocks, is_image = tree.end - tree.start, self._kind == _KINDS["image"]
        copies, images = (np.sqrt(tree.totals(marked) / blocks) for marked in (since_copy > 0, is_image))
        links = tree.totals(tree.size * tree.linked) / self._group_size
        return {
            **_levels(text_kind=self._kind, text_ending=np.array([_ENDINGS.get(text[-1:], 0) for text in texts])),
            **_amounts(text_size=tree.size, text_blocks_since_copy=since_copy),
            **_amounts(prose_just_after=tree.sum_after(tree.prose, 4)),
            **_shares(links_block=tree.linked, links_parent=links[parent], links_section=links[section]),
            **_shares(text_copies_parent=copies[parent], text_copies_region=copies[region]),
            **_shares(text_images_region=images[region]),
        }

    def _structure_features(self, flow: Flow, landmarks: Landmarks) -> _Features:
        tree, share, at, total = self.tree, self._prose_share, self.tree.positions, self.tree.prose.sum()
        parent, grandparent, great_grandparent, section, region = self._ancestors
        in_main = np.zeros(tree.count)
        in_main[landmarks.main_region] = 1
        title = landmarks.title.start if landmarks.title else int(np.argmax(self._kind == _KINDS["heading"]))
        # The top candidate is the group with the most prose in its children and grandchildren, as in Readability.
        own_prose = np.bincount(parent, tree.prose, len(tree.start)) / total
        top = np.argmax(own_prose + np.bincount(tree.parent, own_prose, len(tree.start)) / 2)
        with_top = tree.nearest((tree.start <= tree.start[top]) & (tree.end[top] <= tree.end))
        # Peers are marked up alike, as the posts of a thread or the cards of a listing are.
        styles: dict[tuple[str, str], int] = {}
        style = np.array([styles.setdefault((box.tag, box.classes), len(styles)) for box in flow.boxes])
        peers = np.unique(style[tree.box] * len(styles) + style[tree.box_parent[tree.box]], return_inverse=True)[1]
        so_far, root, blocks = tree.prose.cumsum() / total, np.sqrt(share), tree.end - tree.start
        return {
            **_shares(place_in_main=in_main, place_page=at / tree.count),
            **_shares(place_prose_so_far=so_far, place_prose_since_title=so_far - so_far[title]),
            **_shares(prose_parent=root[parent], prose_grandparent=root[grandparent]),
            **_shares(prose_great_grandparent=root[great_grandparent], prose_section=root[section]),
            **_shares(place_in_top_candidate=with_top == top),
            **_shares(prose_top_candidate=own_prose[top]),
            **_shares(place_region=(at - tree.start[region]) / blocks[region]),
            **_shares(prose_peers=np.sqrt(np.bincount(peers, tree.prose)[peers] / total)),
            **_amounts(text_peers=np.bincount(peers)[peers]),
            **_amounts(place_before_parent_end=tree.end[parent] - at - 1),
            **_amounts(prose_page=total / 16, place_after_heading=at - self._heading),
            **_amounts(place_after_title=at - title, place_before_title=title - at),
            **_amounts(place_before_prose=tree.next_where(tree.prose >= PROSE_SIZE) - at),
        }

    def _word_features(self, scores: WordScores) -> _Features:
        tree, words, openings = self.tree, self.words, scores.openings
        parent, *_, section, region = self._ancestors
        # A group has a score for each of its boxes' names.
        worst = np.minimum.reduceat(scores.precision[words.box_names], tree.first_box)
        best = np.maximum.reduceat(scores.precision[words.box_names], tree.first_box)
        recall = np.maximum.reduceat(scores.recall[words.box_names], tree.first_box)
        is_part = self._prose_share < 0.9  # The names of a wrapper around everything say nothing about its parts.
        mean = tree.totals(openings * tree.size) / self._group_size
        types = zip(PAGE_TYPES, scores.page_types, strict=True)
        return {
            **_log_odds(words_block=openings, words_heading=openings[self._heading]),
            **_log_odds(words_just_after=tree.sum_after(openings / 2, 2), words_parent=mean[parent]),
            **_log_odds(classes_inline=scores.precision[words.block_names]),
            **_log_odds(classes_worst_block=worst[tree.group], classes_worst_parent=worst[parent]),
            **_log_odds(classes_recall_section=recall[section], classes_recall_region=recall[region]),
            **_log_odds(classes_worst_part_above=tree.lowest_above(worst * is_part)),
            **_log_odds(classes_worst_above=tree.lowest_above(worst)),
            **_log_odds(classes_sum_above=tree.sum_above((worst + best) * is_part) / 4),
            **_log_odds(**{f"classes_suggest_{names[0]}": score for names, score in types}),
        }


def feature_names() -> list[str]:
    """Return the names of the matrix's rows. They are read off a page of one block, so that each is declared once."""
    box = Box("", "", "", None, 0, 0, 1)
    flow = Flow([TextBlock("text", box, "")], [box])
    features = PageFeatures(flow, PageMetadata("", "", False, False, "", "", []), Landmarks(flow))
    return list(features.named(WordScores(np.zeros(2), np.zeros(2), np.zeros(1), np.zeros(len(PAGE_TYPES)))))


def _levels(**features: Array) -> _Features:
    """Declare features whose values are levels already."""
    return {name: ((1, 0, False), values) for name, values in features.items()}


def _shares(**features: Array | float) -> _Features:
    """Declare features whose values run from 0 to 1."""
    return {name: ((LEVELS - 1, 0, False), values) for name, values in features.items()}


def _amounts(**features: Array | float) -> _Features:
    """Declare features whose values run from 0 to about 2,000, on a log scale."""
    return {name: ((2.8, 0, True), values) for name, values in features.items()}


def _log_odds(**features: Array | float) -> _Features:
    """Declare features whose values run from -4 to 4."""
    return {name: ((4, LEVELS / 2, False), values) for name, values in features.items()}
