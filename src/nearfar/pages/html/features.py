"""Describe each piece of a page by numbers from 0 to 31, for the model that tells content from clutter."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import repeat
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from nearfar.pages.html.flow import Flow, PieceKind
from nearfar.pages.html.landmarks import Landmarks

LEVELS = 32
PAGE_KINDS = (("forum",), ("article", "news"), ("collection", "listing"), ("product",), ("service",))
"""The groups of page types that the lexicon scores a whole page for."""

Numbers = NDArray[Any]

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}")
_PRICE = re.compile("[$€£¥₹]")
_KIND_NUMBERS = {kind: number for number, kind in enumerate(get_args(PieceKind))}
_ENDINGS = dict.fromkeys(".。।۔", 6) | dict.fromkeys('!！"”', 5) | dict.fromkeys("?？؟", 4) | dict.fromkeys(":：", 3)
_ENDINGS |= dict.fromkeys(")", 2) | dict.fromkeys("0123456789", 1) | dict.fromkeys("…]»›→", 7)
_TAG_GROUPS = (
    "p", "li", "h1", "h2", "h3 h4 h5 h6", "main", "article", "nav", "aside", "header", "footer", "form", "section",
    "figure figcaption", "blockquote", "td dl details",
)  # fmt: skip
_TAG_NUMBERS = {tag: number for number, group in enumerate(_TAG_GROUPS) for tag in group.split()}
_ANCESTORS = 4
_PROSE_SIZE = 80


class Lexicon(NamedTuple):
    """Learned weights of words."""

    names: Mapping[str, complex]
    """For class words: the real part says how much of such a box is content, the imaginary part how much of the
    content is in it. One number, so that one `sum` adds up both."""
    text: Mapping[str, float]
    page_rows: Mapping[str, int]
    page_weights: Numbers
    """For class words, a row with a column for each of `PAGE_KINDS`."""


class Words(NamedTuple):
    """The words that a lexicon weighs. Class words are listed once for each distinct set of names."""

    names: list[list[str]]
    box_names: Numbers
    piece_names: Numbers
    text: list[list[str]]


def words_of(flow: Flow) -> Words:
    distinct: dict[tuple[str, str], int] = {}
    boxes = [distinct.setdefault((box.tag, box.names), len(distinct)) for box in flow.boxes]
    pieces = [distinct.setdefault(("span", piece.names), len(distinct)) for piece in flow.pieces]
    names = [f"<{tag}> {' '.join(_NAME_WORD.findall(names, 0, 120))}".lower().split() for tag, names in distinct]
    return Words(names, np.array(boxes), np.array(pieces), [piece.text[:100].lower().split() for piece in flow.pieces])


class Layout:
    """A page's pieces, and its groups: boxes, with those that hold the same pieces counted as one."""

    def __init__(self, flow: Flow, title: str, landmarks: Landmarks) -> None:
        texts = [piece.text for piece in flow.pieces]
        self.count = len(texts)
        # Scripts with several bytes to a character say more with each.
        self.size = (
            np.array([len(t) if t.isascii() else (len(t) + len(t.encode("utf-8", "ignore"))) // 2 for t in texts]) + 1.0
        )
        self.linked = np.array([piece.link_chars / (len(piece.text) or 1) for piece in flow.pieces])
        self.kind = np.array([_KIND_NUMBERS[piece.kind] for piece in flow.pieces])
        self.is_heading = self.kind == _KIND_NUMBERS["heading"]
        self.ending = np.array([_ENDINGS.get(text[-1:], 0) for text in texts])
        self.commas = np.array([text.count(",") for text in texts])
        copies = Counter(texts)
        self.copies = np.array([copies[text] for text in texts])
        first_at = dict(zip(reversed(texts), range(self.count - 1, -1, -1), strict=True))
        self.since_copy = np.arange(self.count) - np.array([first_at[text] for text in texts])
        self.is_price = np.array([len(text) < 60 and bool(_PRICE.search(text)) for text in texts])
        self.in_title = np.array([len(text) / len(title) if text and text in title else 0 for text in texts])
        self.prose = self.size * (1 - self.linked) * np.where(self.size >= _PROSE_SIZE, 1, 0.1) + 0.01

        self.in_region, self.in_post = np.zeros((2, self.count))
        self.in_region[landmarks.main_region()] = 1
        for post in landmarks.post_bodies():
            self.in_post[post.start : post.end] = 1

        self.box = np.array([piece.box.index for piece in flow.pieces])
        self.box_start = np.array([box.start for box in flow.boxes])
        self.box_end = np.array([box.end for box in flow.boxes])
        self.box_tag = np.array([_TAG_NUMBERS.get(box.tag, len(_TAG_GROUPS)) for box in flow.boxes])
        box_parent = np.array([box.parent.index if box.parent else 0 for box in flow.boxes])
        is_first = np.ones(len(flow.boxes), bool)
        is_first[1:] = (self.box_start[1:] != self.box_start[:-1]) | (self.box_end[1:] != self.box_end[:-1])
        group_of_box = is_first.cumsum() - 1
        self.first_box = is_first.nonzero()[0]
        self.start, self.end = self.box_start[is_first], self.box_end[is_first]
        self.parent = group_of_box[box_parent[is_first]]
        self.group = group_of_box[self.box]
        chain = [np.where((self.end - self.start)[self.group] > 1, self.group, self.parent[self.group])]
        for _ in range(_ANCESTORS - 1):
            chain.append(self.parent[chain[-1]])
        self.group_size = self.totals(self.size)
        self.prose_share = self.totals(self.prose) / self.prose.sum()
        chain += [self.nearest(self.prose_share >= least) for least in (0.08, 0.4)]
        self.ancestors = np.array(chain)
        """For each piece: its nearest groups of several pieces, then the nearest with some and with much prose."""

        distinct: dict[tuple[str, str, str], int] = {}
        self.peers = np.array(
            [
                distinct.setdefault(
                    (p.box.tag, p.box.classes, p.box.parent.classes if p.box.parent else ""), len(distinct)
                )
                for p in flow.pieces
            ]
        )
        """A number shared by pieces whose boxes, and their parents, have the same classes."""

    def totals(self, values: Numbers) -> Numbers:
        """The sum over each group's pieces."""
        running = _running(values)
        return running[self.end] - running[self.start]  # type: ignore[no-any-return]

    def nearest(self, qualifies: Numbers) -> Numbers:
        """For each piece, the nearest enclosing group that qualifies, or else the page."""
        step = np.where(qualifies, np.arange(len(qualifies)), self.parent)
        for _ in range(5):
            step = step[step]
        return step[self.group]

    def lowest_above(self, values: Numbers) -> Numbers:
        """For each piece, the lowest value among its enclosing groups."""
        step = self.parent
        for _ in range(4):
            values, step = np.minimum(values, values[step]), step[step]
        return values[self.group]

    def around(self, values: Numbers, reach: int) -> tuple[Numbers, Numbers]:
        """The sums over the `reach` pieces before, and after, each piece."""
        running = _running(np.concatenate((np.zeros(reach), values, np.zeros(reach))))
        sums = running[reach:] - running[:-reach]
        return sums[: self.count], sums[reach + 1 :]

    def last_where(self, marked: Numbers) -> Numbers:
        return np.maximum.accumulate(np.where(marked, np.arange(self.count), 0))

    def next_where(self, marked: Numbers) -> Numbers:
        return np.minimum.accumulate(np.where(marked, np.arange(self.count), self.count - 1)[::-1])[::-1]


def describe(page: Layout, words: Words, lexicon: Lexicon) -> Numbers:
    """What can be said of each piece before any is judged. A row for each feature, and a column for each piece."""
    positions, ancestors = np.arange(page.count), page.ancestors
    by_names = np.array([sum(map(lexicon.names.get, names, repeat(0j))) for names in words.names])  # type: ignore[call-overload]
    by_text = np.array([sum(map(lexicon.text.get, text, repeat(0.0))) for text in words.text])  # type: ignore[call-overload]
    by_box = by_names[words.box_names]
    worst = np.minimum.reduceat(by_box.real, page.first_box)
    best = np.maximum.reduceat(by_box.real, page.first_box)
    holding = np.maximum.reduceat(by_box.imag, page.first_box)
    is_part = page.prose_share < 0.9  # The names of a wrapper around everything say nothing about its parts.
    rows = sorted({lexicon.page_rows.get(word, 0) for names in words.names for word in names})
    page_kinds = lexicon.page_weights[rows].sum(axis=0) / np.sqrt(len(rows))

    heading = page.last_where(page.is_heading)
    title = np.argmax(page.in_title * (1 + page.is_heading) + (page.box_tag[page.box] == _TAG_NUMBERS["h1"]))
    with_title = page.nearest((page.start <= title) & (title < page.end))
    own_prose = np.bincount(ancestors[0], page.prose, len(page.start))
    core = np.argmax(own_prose + np.bincount(page.parent, own_prose, len(page.start)) / 2)
    with_core = page.nearest((page.start <= page.start[core]) & (page.end[core] <= page.end))
    prose_before = page.prose.cumsum() / page.prose.sum()
    link_size = page.size * page.linked
    group_links = page.totals(link_size) / page.group_size
    group_pieces = page.end - page.start
    alike = page.peers
    marks = (page.since_copy > 0, page.is_price, page.is_heading, page.kind == _KIND_NUMBERS["image"])
    is_prose = page.prose >= _PROSE_SIZE

    shares = [
        page.linked, *_neighbours(page.linked), page.in_title, positions / page.count, prose_before,
        prose_before - prose_before[title], *np.sqrt(page.prose_share[ancestors]), *group_links[ancestors[[0, 1, 2, 4]]],
        page.prose_share[with_title], page.prose_share[with_core], with_core == core,
        (positions - page.start[ancestors[0]]) / group_pieces[ancestors[0]],
        (positions - page.start[ancestors[5]]) / group_pieces[ancestors[5]],
        np.sqrt(np.bincount(alike, page.prose)[alike] / page.prose.sum()),
        *(row for mark in marks for row in np.sqrt(page.totals(mark) / group_pieces)[ancestors[[0, 2, 5]]]),
        np.full(page.count, (page.prose * page.in_post).sum() / page.prose.sum()),
        np.full(page.count, link_size.sum() / page.size.sum()), np.full(page.count, own_prose[core] / page.prose.sum()),
    ]  # fmt: skip
    amounts = [
        page.size, *_neighbours(page.size), page.commas, page.copies, page.since_copy, *page.around(page.prose, 4),
        *group_pieces[ancestors[[0, 1, 2, 4]]], *(page.group_size / group_pieces)[ancestors[:3]],
        np.bincount(page.parent)[ancestors[1]], np.bincount(alike)[alike], positions - heading, positions - title,
        title - positions, positions - page.last_where(is_prose), page.next_where(is_prose) - positions,
        np.full(page.count, page.prose.sum() / 16),
    ]  # fmt: skip
    scores = [
        by_text, *_neighbours(by_text), by_text[heading], by_text[page.start[ancestors[1]]],
        *(page.totals(by_text * page.size) / page.group_size)[ancestors[[0, 1, 4]]],
        by_names[words.piece_names].real, worst[page.group], best[page.group], *worst[ancestors], *best[ancestors[:2]],
        *holding[ancestors[[0, 1, 4, 5]]], page.lowest_above(worst * is_part), -page.lowest_above(-best * is_part),
        -page.lowest_above(-holding * is_part), page.lowest_above(worst),
        _path_sums(page.start, page.end, (worst + best) * is_part, page.count) / 4,
        *np.repeat(page_kinds[:, None], page.count, axis=1),
    ]  # fmt: skip
    width = page.count + 1
    tags = _path_sums(
        page.box_tag * width + page.box_start, page.box_tag * width + page.box_end, None, width * (len(_TAG_GROUPS) + 1)
    )
    levels = [page.kind, page.ending, page.is_price, page.in_region, page.in_post, *tags.reshape(-1, width)[:, :-1]]
    return _quantised(shares, amounts, scores, levels)


def _running(values: Numbers) -> Numbers:
    return np.concatenate(([0], values.cumsum()))


def _neighbours(values: Numbers) -> tuple[Numbers, Numbers]:
    padded = np.concatenate(([0], values, [0]))
    return padded[:-2], padded[2:]


def _path_sums(starts: Numbers, ends: Numbers, values: Numbers | None, length: int) -> Numbers:
    """For each position, the sum of the values (or the number) of the ranges that cover it."""
    return (np.bincount(starts, values, length + 1) - np.bincount(ends, values, length + 1)).cumsum()[:-1]


def _quantised(shares: list[Numbers], amounts: list[Numbers], scores: list[Numbers], levels: list[Numbers]) -> Numbers:
    """Shares run from 0 to 1, amounts are taken on a log scale, and scores run from about -4 to 4."""
    table = np.array([*shares, *amounts, *scores, *levels], np.float32)
    by_share, by_amount, by_score, _ = np.split(table, np.cumsum([len(shares), len(amounts), len(scores)]))
    by_share *= LEVELS - 1
    by_amount[:] = np.log2(np.maximum(by_amount, 0) + 1) * 2.8
    by_score[:] = by_score * 4 + LEVELS / 2
    return (table + 0.5).clip(0, LEVELS - 1).astype(np.uint8)
