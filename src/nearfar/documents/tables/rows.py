"""Finding the rows that a query asks for. A row is left out if another has all of its words of the query, and more."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nearfar.documents.sections import Sections
from nearfar.ranking.query import STOP_WORDS
from nearfar.ranking.words import stem_words
from nearfar.runtime.threads import checkpoint

MAX_TERMS = 12

_SLICE_CHARS = 500_000
_TERM = re.compile(r"(?:[^\s,;|=\"]|(?<=\d),(?=\d))++")
_MIN_PART_CHARS = 3


class MatchingRows(NamedTuple):
    spans: list[tuple[int, int]]
    """The rows, and the lines outside tables, best first."""
    absent: list[str]
    """The query's words that the document lacks."""
    weaker: int
    """The number of rows that were left out for having fewer of the words."""
    is_partial: bool
    """Whether no row has all the words that the document has."""


def matching_rows(sections: Sections, query: str, start: int, end: int) -> MatchingRows:
    """Match the lines of `text[start:end]`. A word of a table's header or its sheet's name counts for all its rows."""
    written = [each.strip("?!.:'`()[]“”‘’") or each for each in _TERM.findall(query)]
    terms = [each for each in written if each.lower() not in STOP_WORDS or each.isupper()] or written
    terms = list(dict.fromkeys(map(_lower, terms)))[:MAX_TERMS]
    text, finder = sections.document.text, _RowFinder(sections, start, end)
    masks: dict[int, int] = defaultdict(int)
    weights, absent = [0.0] * 2 * len(terms), []
    for bit, term in enumerate(terms):
        found = finder.lines_with(_whole(term)) or (finder.lines_with(part) if (part := _part(term)) else set())
        absent += [] if found else [term]
        weights[bit] = 1 / math.log(2 + len(found))
        for offset in found:
            masks[offset] |= 1 << bit
    # Words that are neighbours in the query, as in "New York", count once more where they are so in the row.
    for bit, pair in enumerate(pairwise(terms)):
        phrase = re.compile(" ".join(map(_whole, pair)))
        for number, offset in enumerate(each for each, mask in masks.items() if mask >> bit & 3 == 3):
            if not number % 1000:
                checkpoint()
            masks[offset] |= bool(phrase.search(_lower(text[offset : finder.end_of(offset)]))) << len(terms) + bit
        weights[len(terms) + bit] = 1
    masks = finder.with_headers_shared(masks)
    counts = Counter(masks.values())
    best: list[int] = []
    for mask in sorted(counts, key=int.bit_count, reverse=True):
        best += [] if any(mask & each == mask for each in best) else [mask]
    scores = {mask: sum(weight for bit, weight in enumerate(weights) if mask >> bit & 1) for mask in best}
    ranked = sorted((each for each in sorted(masks) if masks[each] in scores), key=lambda each: -scores[masks[each]])
    spans = [(offset, finder.end_of(offset)) for offset in ranked]
    return MatchingRows(spans, absent, len(masks) - len(spans), len(best) > 1 and len(terms) > 1)


class _RowFinder:
    """A finder of the rows in part of a document. A row goes by the offset of its start."""

    def __init__(self, sections: Sections, start: int, end: int) -> None:
        self._sections, self._text, self._start, self._end = sections, sections.document.text, start, end
        self._first_lines: dict[int, int] = {}
        """For each line that goes on with a row of a CSV file, the start of that row."""
        for table in sections.document.tables:
            offset = first = sections.document.blocks[table.block].start
            for line in range(1, max(table.continued, default=0) + 1):
                offset = self._text.find("\n", offset) + 1
                if line in table.continued:
                    self._first_lines[offset] = first
                else:
                    first = offset

    def end_of(self, offset: int) -> int:
        while (end := self._text.find("\n", offset)) + 1 in self._first_lines:
            offset = end + 1
        return len(self._text) if end < 0 else end

    def lines_with(self, pattern: str) -> set[int]:
        search, found = re.compile(f"{pattern}.*+"), set[int]()
        for start, text in self._slices():
            starts = (start + text.rfind("\n", 0, each.start()) + 1 for each in search.finditer(text))
            found.update(self._first_lines.get(each, each) for each in starts)
        return found

    def with_headers_shared(self, masks: dict[int, int]) -> dict[int, int]:
        """Give each row the words of its header and heading. Those lines stay only if no row of their table matches."""
        sections, offsets, shared = self._sections, sorted(masks), dict(masks)
        for table in sections.document.tables:
            block, body = sections.document.blocks[table.block], sections.body_start(table)
            above = [sections.document.blocks[each].start for each in sections.ancestors(table.block)]
            above += [block.start] * bool(table.header_lines)
            rows = offsets[bisect_right(offsets, body - 1) : bisect_right(offsets, block.end)]
            common = 0
            for offset in above if rows else ():
                common |= masks.get(offset, 0)
                shared.pop(offset, None)
            shared.update((each, masks[each] | common) for each in rows)
        return shared

    def _slices(self) -> Iterator[tuple[int, str]]:
        start = self._start
        while start < self._end:
            checkpoint()
            end = self._text.find("\n", start + _SLICE_CHARS, self._end) + 1 or self._end
            yield start, _lower(self._text[start:end])
            start = end


def _lower(text: str) -> str:
    """Return a text in lower case, and of the same length."""
    return text.replace("İ", "i").lower()


def _whole(term: str) -> str:
    """Return a regex for a term as a whole word. 4214 also matches `4,214.00`."""
    if number := re.fullmatch(r"([1-9][\d,]*)(\.\d+)?", term):
        digits = number[1].replace(",", "")
        grouped = "".join(
            each + ",?" * (len(digits) % 3 == (at + 1) % 3 and at + 1 < len(digits)) for at, each in enumerate(digits)
        )
        ending = f"{re.escape(number[2])}0*+" if number[2] else r"(?:\.0++)?"
        # What must not come before is tested after the first character, which can then be sought quickly.
        return rf"{grouped[0]}(?<!\w.)(?<!\d\..){grouped[1:]}{ending}(?!\w|\.\d)"
    rest = "".join(each if each.isalnum() else rf"\\?{re.escape(each)}" for each in term[1:])
    return re.escape(term[0]) + r"(?<!\w.)" * term[0].isalnum() + rest + r"(?!\w)" * term[-1].isalnum()


def _part(term: str) -> str:
    """Return a regex for what to seek if a term is nowhere a whole word: its stem, or its start, anywhere."""
    if term.isascii() and (len(term) < _MIN_PART_CHARS or not any(map(str.isalpha, term))):
        return ""
    stem = stem_words([term])[0].removesuffix("i") if term.isalpha() else term
    return re.escape(stem if len(stem) >= _MIN_PART_CHARS and term.startswith(stem) else term)
