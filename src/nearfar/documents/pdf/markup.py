"""Applying what is drawn over a page's words: a bar that strikes them out, a second copy, or a reviewer's remark."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from nearfar.documents.pdf.page import BROKEN, Line, Rectangle, Word

_NEAR_POINTS = 1.5

Centres = Callable[[Word], Sequence[float]]
"""A function that gives the horizontal centre of each of a word's characters, or nothing if they are not known."""


class Overprints:
    """A test for words that were drawn before on the same spot, which is a way to make them bold or shadowed."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], list[Word]] = defaultdict(list)

    def is_repeat(self, word: Word) -> bool:
        band = round(word.top) >> 3
        for key in (band - 1, band + 1, band):
            for other in self._seen.get((word.text, key), ())[-200:]:
                reach = min(_NEAR_POINTS, (word.right - word.left) / 2)
                if abs(other.left - word.left) < reach and abs(other.top - word.top) < min(
                    _NEAR_POINTS, word.height / 4
                ):
                    return True
        self._seen[word.text, band].append(word)
        return False


class WordFinder:
    """A page's words, by where they stand."""

    def __init__(self, lines: Iterable[Line], centres: Centres) -> None:
        self._words = sorted(chain(*lines), key=lambda word: word.middle)
        self._middles, self._centres = [word.middle for word in self._words], centres
        self._struck: dict[Word, list[Rectangle]] = defaultdict(list)

    def under(self, box: Rectangle) -> list[Word]:
        level = self._words[bisect_left(self._middles, box.top) : bisect_right(self._middles, box.bottom)]
        inside = (word for word in level if word.left < box.right - 1 and word.right > box.left + 1)
        return sorted(inside, key=lambda word: word.left)

    def nearest(self, box: Rectangle) -> Word | None:
        """Return the word beside a note, or else the one just above it."""
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        at = bisect_right(self._middles, y)
        near = self._words[max(0, at - 100) : at + 100]
        return min(near, key=lambda word: 10 * abs(word.middle - y) + abs(word.right - x), default=None)

    def strike(self, box: Rectangle) -> None:
        for word in self.under(box):
            self._struck[word].append(box)

    def without_strikes(self, rules: list[Rectangle]) -> list[Rectangle]:
        """Strike the words that a bar of about their own length runs through, and return the other lines."""
        bars: dict[int, dict[Rectangle, list[Word]]] = defaultdict(dict)
        for rule in rules:
            if (length := rule.right - rule.left) > 2 * (rule.bottom - rule.top) > 0:
                y = (rule.top + rule.bottom) / 2
                near = self.under(rule._replace(top=y - 8, bottom=y + 4))
                words = [word for word in near if 0.47 < (y - word.top) / (word.height or 1) < 0.68]
                covered = sum(min(word.right, rule.right) - max(word.left, rule.left) for word in words)
                fits = words and covered > 0.6 * length - 3 and rule.bottom - rule.top < 0.25 * words[0].height
                fits = fits and length > 0.35 * words[0].height  # A shorter one is a stroke of a drawn letter.
                fits = fits and max(words[0].left - rule.left, rule.right - words[-1].right) < words[0].height
                bars[round(y)][rule] = words if fits else []
        strikes = set()
        for level in bars.values():
            if 2 * sum(map(bool, level.values())) >= len(level):  # Or else it is a dashed line.
                for rule, words in level.items():
                    for word in words:
                        self._struck[word].append(rule)
                        strikes.add(rule)
        return [rule for rule in rules if rule not in strikes]

    def mark_struck(self) -> None:
        """Put `~~` around the characters that are struck."""
        for word, bars in self._struck.items():
            centres = self._centres(word) or [(word.left + word.right) / 2] * len(word.text)
            text, is_open = "", False
            for character, centre in zip(word.text, centres, strict=False):
                is_struck = any(bar.left < centre < bar.right for bar in bars)
                text += "~~" * (is_struck != is_open) + ("-" if is_struck and character == BROKEN else character)
                is_open = is_struck
            word.text = text + "~~" * is_open + word.text[len(centres) :]
