"""Filling a reply with the best passages that fit, each under its trail of headings."""

from typing import NamedTuple

from nearfar.pages.lookup.index import PassageIndex, text_of
from nearfar.pages.lookup.passages import Passage
from nearfar.pages.paging import page_end
from nearfar.pages.sections import TOP, Sections

_LEADING = 3
"""The best few passages bring along what they introduce, and are pointed to when they don't fit."""
_MAX_MISFITS = 25
_MAX_TRAIL_CHARS = 120


class Excerpt(NamedTuple):
    trail: list[str]
    start_index: int
    end_index: int
    text: str

    def shown(self) -> str:
        return f"{_label(self.trail, self.start_index)}{self.text}"


class Selection(NamedTuple):
    excerpts: list[Excerpt]
    too_long: list[Passage]
    """Good matches that did not fit."""
    left_out: int


def select(ranked: list[int], index: PassageIndex, sections: Sections, limit: int) -> Selection:
    """Excerpts, best first, that come to at most `limit` characters with a blank line between them."""
    packer = _Packer(index.passages, sections, limit)
    too_long, misfits = [], 0
    for place, number in enumerate(ranked):
        passage = index.passages[number]
        if not packer.add(number):
            if place < _LEADING:
                too_long.append(passage)
            if (misfits := misfits + 1) > _MAX_MISFITS:
                break
        elif place < _LEADING and packer.introduces_next(number):
            packer.add(number + 1)
    excerpts = packer.excerpts()
    if not excerpts and too_long and (opening := _opening(too_long[0], sections, limit)):
        excerpts = [opening]
    return Selection(excerpts, too_long, len(set(ranked) - set(packer.chosen)))


class _Packer:
    def __init__(self, passages: list[Passage], sections: Sections, limit: int) -> None:
        self.chosen: dict[int, int] = {}
        """Each passage with the order in which it was chosen."""
        self._passages, self._sections, self._text = passages, sections, sections.document.text
        self._room = limit + 2
        self._title: list[str] | None = None

    def add(self, number: int) -> bool:
        if number in self.chosen:
            return True
        passage = self._passages[number]
        cost = passage.end - passage.start
        if cost > self._room:
            return False
        is_first = not self.chosen
        after_chosen = number - 1 in self.chosen and self._continues(number)
        cost += self._gap(number) if after_chosen else self._heading_cost(number, whole_trail=is_first)
        if number + 1 in self.chosen and self._continues(number + 1):
            cost += self._gap(number + 1) - self._heading_cost(number + 1, whole_trail=False)
        if cost > self._room:
            return False
        self._room -= cost
        self.chosen[number] = len(self.chosen)
        return True

    def introduces_next(self, number: int) -> bool:
        passage = self._passages[number]
        return self._text[passage.start : passage.end].rstrip().endswith(":") and number + 1 < len(self._passages)

    def excerpts(self) -> list[Excerpt]:
        runs: list[list[int]] = []
        for number in sorted(self.chosen):
            if runs and runs[-1][-1] == number - 1 and self._continues(number):
                runs[-1].append(number)
            else:
                runs.append([number])
        runs.sort(key=lambda run: min(map(self.chosen.__getitem__, run)))
        excerpts = []
        for run in runs:
            whole = self._passages[run[0]]._replace(end=self._passages[run[-1]].end)
            trail = self._trail(run[0], whole=run is runs[0])
            excerpts.append(Excerpt(trail, whole.start, whole.end, text_of(whole, self._text).rstrip()))
        return excerpts

    def _continues(self, number: int) -> bool:
        """Whether a passage reads on from the one before, so that it needs no trail of its own."""
        before, passage = self._passages[number - 1], self._passages[number]
        return before.section == passage.section

    def _gap(self, number: int) -> int:
        return self._passages[number].start - self._passages[number - 1].end

    def _heading_cost(self, number: int, *, whole_trail: bool) -> int:
        passage = self._passages[number]
        header = passage.header[1] - passage.header[0] if passage.header else 0
        return len(_label(self._trail(number, whole=whole_trail), passage.start)) + header + 2

    def _trail(self, number: int, *, whole: bool) -> list[str]:
        """A heading over the whole document is named once, in the first excerpt."""
        sections, block = self._sections, self._passages[number].block
        trail = sections.trail(block)
        outermost = min(sections.ancestors(block), default=TOP)
        if not whole and len(trail) > 1 and outermost != TOP:
            start, end = sections.span(outermost)
            trail = trail[1:] if end - start > 0.9 * len(self._text) else trail
        while len(trail) > 2 and len(" > ".join(trail)) > _MAX_TRAIL_CHARS:
            trail = trail[1:]
        return trail


def _label(trail: list[str], start: int) -> str:
    return f"[{' > '.join(trail)}{' | ' if trail else ''}start_index={start}]\n\n"


def _opening(passage: Passage, sections: Sections, limit: int) -> Excerpt | None:
    """As much of a passage as a very small limit allows, unless that would split code or a row."""
    trail = sections.trail(passage.block)[-1:]
    room = limit - len(_label(trail, passage.start))
    if room < 1:
        return None
    end = page_end(sections, passage.start, passage.end, room)
    last = sections.document.blocks[sections.block_at(end - 1)]
    if last.kind in ("code", "table") and (end < last.end or passage.header):
        return None
    return Excerpt(trail, passage.start, end, sections.document.text[passage.start : end].rstrip())
