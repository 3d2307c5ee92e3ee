"""A page's pieces and their nesting as arrays, with the sums and searches that features are made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearfar.pages.html.flow import Flow

Numbers = NDArray[Any]

PROSE_SIZE = 80
"""A piece of this size or more is a sentence rather than a label."""


class Layout:
    """A group is a box, or several nested boxes that hold the same pieces. Group 0 is the page."""

    def __init__(self, flow: Flow) -> None:
        self.texts = texts = [piece.text for piece in flow.pieces]
        self.count = len(texts)
        self.positions = np.arange(self.count)
        lengths = np.array([len(text) for text in texts]) + 1.0
        # Scripts with several bytes to a character say more with each.
        self.size = (lengths + [len(text.encode("utf-8", "ignore")) + 1 for text in texts]) / 2
        self.linked = np.array([piece.link_chars for piece in flow.pieces]) / lengths
        self.prose = self.size * (1 - self.linked) * np.where(self.size >= PROSE_SIZE, 1, 0.1) + 0.01

        self.box = np.array([piece.box.index for piece in flow.pieces])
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

    def totals(self, values: Numbers) -> Numbers:
        """The sum over each group's pieces."""
        running = np.zeros(self.count + 1)
        values.cumsum(out=running[1:])
        return np.asarray(running[self.end] - running[self.start])

    def nearest(self, qualifies: Numbers) -> Numbers:
        """For each piece, the nearest enclosing group that qualifies, within 32 levels."""
        step = np.where(qualifies, np.arange(len(qualifies)), self.parent)
        for _ in range(5):
            step = step[step]
        return np.asarray(step[self.group])

    def lowest_above(self, values: Numbers) -> Numbers:
        """For each piece, the lowest value among its 16 nearest groups."""
        step = self.parent
        for _ in range(4):
            values, step = np.minimum(values, values[step]), step[step]
        return np.asarray(values[self.group])

    def sum_above(self, values: Numbers) -> Numbers:
        """For each piece, the sum of the values of the groups that enclose it."""
        length = self.count + 1
        return (np.bincount(self.start, values, length) - np.bincount(self.end, values, length)).cumsum()[:-1]

    def around(self, values: Numbers, reach: int) -> tuple[Numbers, Numbers]:
        """The sums over the `reach` pieces before, and after, each piece."""
        running = np.concatenate((np.zeros(reach + 1), values, np.zeros(reach))).cumsum()
        sums = running[reach:] - running[:-reach]
        return sums[: self.count], sums[reach + 1 :]

    def last_where(self, marked: Numbers) -> Numbers:
        return np.maximum.accumulate(self.positions * marked)

    def next_where(self, marked: Numbers) -> Numbers:
        return np.minimum.accumulate(np.where(marked, self.positions, self.count - 1)[::-1])[::-1]
