"""Filling a reply with the best passages that fit, each under its trail of headings."""

from collections.abc import Sequence
from typing import NamedTuple

from nearfar.documents.lookup.index import PassageMap, text_of, without_link_targets
from nearfar.documents.lookup.passages import Passage
from nearfar.documents.reader.page_breaks import page_end
from nearfar.documents.repeats import RepeatedLinks
from nearfar.documents.sections import TOP, Sections

LEADING = 3
"""The number of best passages that bring along what they introduce, and are pointed to when they don't fit."""
MAX_MISFITS = 25
SHORT_CHARS = 350
_MAX_TRAIL_CHARS = 120
_ROOT_SHARE = 0.9
STEP = " > "
BETWEEN = "\n\n"


class Excerpt(NamedTuple):
    trail: list[str]
    start_index: int
    end_index: int
    text: str


class PackedExcerpts(NamedTuple):
    excerpts: list[Excerpt]
    too_long: list[Passage]
    """Good matches that did not fit."""
    left_out: int

    def shown(self) -> str:
        return BETWEEN.join(passage_label(each.trail, each.start_index) + each.text for each in self.excerpts)


def pack(ranked: list[int], index: PassageMap, sections: Sections, limit: int) -> PackedExcerpts:
    """Return excerpts, best first, that come to at most `limit` characters when shown."""
    packer = Packer(index.passages, sections, limit)
    too_long, misfits = [], 0
    for rank, number in enumerate(ranked):
        passage = index.passages[number]
        if packer.add(number):
            if rank < LEADING:
                packer.add_companions(number)
        elif not rank and (opening := _opening(passage, sections, limit)):
            return PackedExcerpts([opening], [passage], len(ranked) - 1)
        else:
            if not rank or (rank < LEADING and _cuts_code_or_row(passage.end - 1, sections)):
                too_long.append(passage)
            if (misfits := misfits + 1) > MAX_MISFITS:
                break
    return PackedExcerpts(packer.excerpts(), too_long, len(set(ranked) - set(packer.chosen)))


class Packer:
    """A collector of passages in ranked order. Neighbours that read on from each other share one label."""

    def __init__(self, passages: list[Passage], sections: Sections, limit: int) -> None:
        self.chosen: dict[int, int] = {}
        """Each passage with the order in which it was chosen."""
        self._passages, self._sections, self._text = passages, sections, sections.document.text
        self._joined: set[int] = set()
        """The passages that are shown straight after the one before them."""
        # A heading over the whole document is named only once, in the first excerpt.
        self._root = next(iter(sections.headings), TOP)
        if self._root != TOP and len(range(*sections.span(self._root))) < _ROOT_SHARE * len(self._text):
            self._root = TOP
        self.room = limit + len(BETWEEN) - (0 if self._root == TOP else len(sections.label(self._root) + STEP))

    def add(self, number: int) -> bool:
        if number in self.chosen:
            return True
        passage = self._passages[number]
        cost = passage.end - passage.start
        if cost > self.room:
            return False
        joins = {number} if number - 1 in self.chosen and self._reads_on(number) else set()
        cost += self._gap(number) if joins else self._label_cost(number)
        # A section that was chosen for itself keeps its label, so that a definition never starts with a mention.
        following = self._passages[number + 1] if number + 1 in self.chosen else None
        if following and following.block not in self._sections.stops and self._reads_on(number + 1):
            joins.add(number + 1)
            cost += self._gap(number + 1) - self._label_cost(number + 1)
        if cost > self.room:
            return False
        self.room -= cost
        self._joined |= joins
        self.chosen[number] = len(self.chosen)
        return True

    def add_companions(self, number: int) -> None:
        """Add the next passage too if this one leads up to it.

        It does if it ends in a colon or comma, or if it is short, as a signature or a row of attributes is.
        """
        if number + 1 == len(self._passages):
            return
        passage, following = self._passages[number : number + 2]
        are_short = passage.end - passage.start < SHORT_CHARS and following.end - following.start < 2 * SHORT_CHARS
        introduces = self._text[passage.start : passage.end].rstrip().endswith((":", ","))
        if introduces or (are_short and following.section == passage.section):
            self.add(number + 1)

    def excerpts(self) -> list[Excerpt]:
        links = RepeatedLinks(self._sections.document)
        return [self.excerpt(run, links, with_root=not rank) for rank, run in enumerate(self.runs())]

    def runs(self) -> list[list[int]]:
        """Return the chosen passages, best first, in runs that share a label."""
        runs: list[list[int]] = []
        for number in sorted(self.chosen):
            if number in self._joined:
                runs[-1].append(number)
            else:
                runs.append([number])
        # The parts of one definition stay together and in order, where its best part belongs.
        best_rank: dict[tuple[str, int], int] = {}
        for run in runs:
            group = self._group(run[0])
            best_rank[group] = min(best_rank.get(group, len(self.chosen)), *map(self.chosen.__getitem__, run))
        return sorted(runs, key=lambda run: best_rank[self._group(run[0])])

    def excerpt(self, run: list[int], links: RepeatedLinks, *, with_root: bool) -> Excerpt:
        whole = self._passages[run[0]]._replace(end=self._passages[run[-1]].end)
        text = (links.text(*whole.header) if whole.header else "") + links.text(whole.start, whole.end)
        return Excerpt(self._trail(run[0], with_root=with_root), whole.start, whole.end, text.rstrip())

    def label(self, number: int) -> str:
        """Return the label above an excerpt that starts with this passage."""
        return passage_label(self._trail(number, with_root=False), self._passages[number].start)

    def _group(self, number: int) -> tuple[str, int]:
        section = self._passages[number].section
        is_term = section != TOP and self._sections.document.blocks[section].kind == "term"
        return ("term", section) if is_term else ("passage", number)

    def _reads_on(self, number: int) -> bool:
        """Whether a passage is in the section of the one before, or opens a section in or beside that one."""
        before, parents = self._passages[number - 1], self._sections.parents
        parent = parents[self._passages[number].block]
        opens = self._passages[number].block in self._sections.stops
        return parent == before.section or (opens and before.section != TOP and parent == parents[before.section])

    def _gap(self, number: int) -> int:
        return self._passages[number].start - self._passages[number - 1].end

    def _label_cost(self, number: int) -> int:
        passage = self._passages[number]
        header = len(range(*passage.header)) if passage.header else 0
        return len(self.label(number)) + header + len(BETWEEN)

    def _trail(self, number: int, *, with_root: bool) -> list[str]:
        block = self._passages[number].block
        trail = self._sections.trail(block)
        root = [trail.pop(0)] if len(trail) > 1 and self._root in self._sections.ancestors(block) else []
        while len(trail) > 2 and len(STEP.join(trail)) > _MAX_TRAIL_CHARS:
            del trail[0]
        return root + trail if with_root else trail


def too_long_notice(where: Sequence[str]) -> str:
    """Say where the first good matches are that did not fit. Empty if there are none."""
    return f"Too long to fit whole: {', '.join(where[:2])}." if where else ""


def with_trail(passage: Passage, sections: Sections) -> str:
    """Return a passage's text under its trail of headings, for a reranker to read."""
    text = without_link_targets(text_of(passage, sections.document.text))
    return f"{STEP.join(sections.trail(passage.block))}\n{text}"


def passage_label(trail: list[str], start: int) -> str:
    return f"[{STEP.join(trail)}{' | ' if trail else ''}start_index={start}]\n\n"


def _opening(passage: Passage, sections: Sections, limit: int) -> Excerpt | None:
    """Return as much of a passage as a very small limit allows, or None if that would split code or a row."""
    trail = sections.trail(passage.block)[-1:]
    room = limit - len(passage_label(trail, passage.start))
    if room < 1:
        return None
    end = page_end(sections, passage.start, passage.end, room)
    if passage.header or _cuts_code_or_row(end, sections):
        return None
    return Excerpt(trail, passage.start, end, RepeatedLinks(sections.document).text(passage.start, end).rstrip())


def _cuts_code_or_row(end: int, sections: Sections) -> bool:
    block = sections.document.blocks[sections.block_at(end - 1)]
    return block.kind in ("code", "table") and end < block.end
