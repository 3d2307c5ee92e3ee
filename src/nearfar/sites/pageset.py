"""Several pages as one: their passages ranked together, and packed into one reply with each one's address."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearfar.documents.lookup.excerpts import BETWEEN, LEADING, STEP, Packer, with_trail
from nearfar.documents.lookup.index import PassageMap, WordIndex, checksum, text_of, without_link_targets
from nearfar.documents.lookup.names import grade_passages, name_parts
from nearfar.documents.lookup.ranking import Mask, PassageRanker, Ranking, weighted
from nearfar.documents.reader.outline import Contents
from nearfar.documents.repeats import RepeatedLinks
from nearfar.documents.sections import Sections, size_of
from nearfar.ranking.bm25 import scale_to_best
from nearfar.ranking.postings import Floats, count_forms
from nearfar.ranking.query import parse_words
from nearfar.ranking.words import split_words
from nearfar.runtime.threads import in_thread

# `benchmarks/sites.py fit` gives these weights, and what each signal is worth. The first six are those of one page.
WEIGHTS = {
    "passage": 4.7,
    "neighbour": 0.4,
    "section": 1.1,
    "headings": 0.2,
    "code": -1.4,
    "name": 4.0,  # Not fitted, as few of the questions have a name among other words.
    "links": -2.3,  # How much of the passage is links, as in a table of contents.
    "opens page": 0.8,
    "leads": 1.3,  # How well the links to its page match the query.
    "history": -2.2,  # Its page is release notes, and the query does not ask for those.
}
OPENING_PASSAGES = 4
POINTED = 1.4
"""The grade of the section that most links with a name as their label lead to."""
GRADED_PAGES = 10
"""A name's definition is looked for in so many of the likeliest pages."""
FADING = 4
"""Another page may define the name better, so one definition must not fill the reply."""
OTHER_CASE = 0.6
"""A factor for the grades in a page that has the name only in another letter case."""
TIE_BREAK = 0.3
"""How much of a name's grade depends on how well the passage and its page match otherwise."""
LONG_CHARS = 1_500
"""The size past which a passage is code or a row, as those are never split."""
MAX_MISFITS = 6
MAX_CONSIDERED = 100
COPIED_SHARE = 0.8
"""A passage is a copy if the reply already has this share of its pairs of words, in one passage of another page."""
FAR_CHARS = 3_000
"""An excerpt this far past its fragment also shows its `start_index`."""
MAX_TITLE_CHARS = 80


class OpenPage:
    def __init__(self, url: str, sections: Sections, passages: PassageMap) -> None:
        self.url, self.sections, self.map = url, sections, passages

    @property
    def size_bytes(self) -> int:
        return 2 * size_of(self.sections)

    @cached_property
    def contents(self) -> Contents:
        return Contents(self.sections)


class PageExcerpt(NamedTuple):
    url: str
    """The page's address, with the fragment of the excerpt's section."""
    trail: list[str]
    start_index: int
    end_index: int
    text: str


class LabelledExcerpt(NamedTuple):
    page: int
    label: str
    excerpt: PageExcerpt
    is_redacted: bool

    def shown(self) -> str:
        return self.label + self.excerpt.text


class Pointer(NamedTuple):
    """Where links that have a name as their label lead."""

    page: int
    fragment: int
    """The fragment's checksum, or 0 without a fragment."""
    share: float
    """The number of such links, as a share of those to the commonest target."""


class PageHints(NamedTuple):
    """What a site's links and addresses tell about its pages."""

    signals: Mapping[str, Floats] = {}
    """The signals of WEIGHTS that are about a whole page, with a value for each page."""
    wanted: Mask | None = None
    pointers: Callable[[str], list[Pointer]] = lambda _: []


class PageSet:
    """Several pages that are searched as one. `index` covers them joined in order, and numbers their passages."""

    def __init__(
        self,
        index: WordIndex,
        passage_counts: Sequence[int],
        open_page: Callable[[int], Awaitable[OpenPage]],
        hints: PageHints | None = None,
    ) -> None:
        """Take `open_page`, so that only the few pages that a query needs are opened."""
        self._index, self._open, self._hints = index, open_page, hints or PageHints()
        self._firsts = np.cumsum([0, *passage_counts])
        self.page_of = np.repeat(np.arange(len(passage_counts)), passage_counts)

    async def rank(self, query: str) -> tuple[Ranking, dict[str, Floats]]:
        """Return the ranking, and the value of each signal for every passage."""
        wanted = self._hints.wanted
        inside = np.ones(len(self.page_of), bool) if wanted is None else wanted[self.page_of]
        ranker = await in_thread(PassageRanker, query, self._index)
        signals = await in_thread(self._signals, ranker)
        fits = scale_to_best(weighted(signals, WEIGHTS))
        for name in ranker.names:
            pointers = await in_thread(self._hints.pointers, name)
            likely = await in_thread(self._likely_to_define, name, fits, inside, pointers)
            pages = {number: await self._open(number) for number in likely}
            ranker.add_grades(name, await in_thread(self._grades, name, pages, fits, pointers))
        signals |= ranker.signals()
        return await in_thread(ranker.rank, inside, weighted(signals, WEIGHTS)), signals

    async def texts(self, numbers: Sequence[int]) -> list[str]:
        """Return each passage under its headings, for a reranker."""
        found = [await self._locate(number) for number in numbers]
        return [with_trail(page.map.passages[local], page.sections) for _, page, local in found]

    async def pack(self, ranked: list[int], limit: int) -> list[LabelledExcerpt]:
        """Return excerpts, best first, that come to at most `limit` characters when shown."""
        packers: dict[int, _PagePacker] = {}
        ranks: dict[tuple[int, int], int] = {}
        shown: list[tuple[int, set[tuple[str, str]]]] = []
        room, misfits = limit + len(BETWEEN), 0
        for number in ranked[:MAX_CONSIDERED]:
            owner, page, local = await self._locate(number)
            text = text_of(page.map.passages[local], page.sections.document.text)
            pairs = set(pairwise(split_words(without_link_targets(text))))
            if any(other != owner and len(pairs & seen) > COPIED_SHARE * len(pairs) for other, seen in shown):
                continue
            packer = packers[owner] = packers.get(owner) or _PagePacker(page)
            packer.room = room
            if packer.add(local):
                if len(shown) < LEADING:
                    packer.add_companions(local)
                ranks[owner, local] = len(shown)
                shown.append((owner, pairs))
            elif (misfits := misfits + 1) > MAX_MISFITS:
                break
            room = packer.room
        excerpts = []
        for owner, packer in packers.items():
            runs = packer.runs()
            # A page's excerpts keep their order, and take the ranks that its passages won.
            won = sorted(min(ranks.get((owner, local), len(shown)) for local in run) for run in runs)
            excerpts += [(rank, packer.labelled(owner, run)) for rank, run in zip(won, runs, strict=True)]
        return [excerpt for _, excerpt in sorted(excerpts, key=lambda each: each[0])]

    async def too_long(self, ranked: list[int], shown: list[LabelledExcerpt]) -> list[str]:
        """Say where to read those of the best few passages that their size kept out of a reply."""
        addresses = []
        for number in ranked[:LEADING]:
            owner, page, local = await self._locate(number)
            start, end, *_ = page.map.passages[local]
            spans = (range(each.excerpt.start_index, each.excerpt.end_index) for each in shown if each.page == owner)
            if (not shown or end - start > LONG_CHARS) and not any(start in span for span in spans):
                addresses.append(f"{page.url} with start_index={start} ({end - start} chars)")
        return addresses

    async def _locate(self, number: int) -> tuple[int, OpenPage, int]:
        owner = int(self.page_of[number])
        return owner, await self._open(owner), number - int(self._firsts[owner])

    def _signals(self, ranker: PassageRanker) -> dict[str, Floats]:
        page_of = self.page_of
        return {
            **dict.fromkeys(WEIGHTS, np.zeros(len(page_of))),
            **ranker.signals(),
            **{name: values[page_of] for name, values in self._hints.signals.items()},
            "links": self._index.link_shares,
            "opens page": (np.arange(len(page_of)) - self._firsts[page_of] < OPENING_PASSAGES).astype(float),
        }

    def _likely_to_define(self, name: str, fits: Floats, inside: Mask, pointers: list[Pointer]) -> list[int]:
        """Choose the pages that fit the query best, of those with the words of the name's last part in a passage."""
        index = self._index
        terms = [{word.term: 1.0} for word in parse_words(name_parts(name)[-1], is_name=True)]
        has_words = inside & count_forms(terms, index.by_passage, len(fits)).all(axis=0)
        is_titled = count_forms(terms, index.by_label, len(index.parent_of))[:, index.section_of].all(axis=0)
        merit = np.zeros(len(self._firsts) - 1)
        np.maximum.at(merit, self.page_of[has_words], (1 + fits + is_titled / 2)[has_words])
        for pointer in pointers:
            merit[pointer.page] += pointer.share
        best: list[int] = np.argsort(-merit, kind="stable")[: min(GRADED_PAGES, np.count_nonzero(merit))].tolist()
        return best

    def _grades(self, name: str, pages: dict[int, OpenPage], fits: Floats, pointers: list[Pointer]) -> Floats:
        grades, last = np.zeros(len(fits)), name_parts(name)[-1]
        for number, page in pages.items():
            own = slice(self._firsts[number], self._firsts[number + 1])
            pointed = _pointed_spans(page, last, [each for each in pointers if each.page == number])
            found = grade_passages(name, page.map, page.sections, pointed, FADING)
            is_exact = last in page.sections.document.text or last in page.map.titles
            # One factor for the whole page, so that its passages stay in the order that their grades give.
            fit = 1 - TIE_BREAK + TIE_BREAK * fits[own][found > 0].max(initial=0)
            grades[own] = found * fit * (1 if is_exact else OTHER_CASE)
        return grades


def title_of(sections: Sections) -> str:
    return sections.document.title or (sections.label(sections.headings[0]) if sections.headings else "")


def _pointed_spans(page: OpenPage, name: str, pointers: list[Pointer]) -> Iterator[tuple[int, int, float]]:
    document = page.sections.document
    blocks = {checksum(fragment): block for fragment, block in page.sections.fragments.items()} if pointers else {}
    for _, fragment, share in pointers:
        if fragment in blocks:
            yield *page.sections.span(blocks[fragment]), POINTED * share**0.5
        elif not fragment and name in f"{document.title} {page.url.rstrip('/').rpartition('/')[2]}":
            yield 0, len(document.text), POINTED * share**0.5


class _PagePacker(Packer):
    def __init__(self, page: OpenPage) -> None:
        super().__init__(page.map.passages, page.sections, 0)
        self._page, self._links = page, RepeatedLinks(page.sections.document)

    def label(self, number: int) -> str:
        url, section_start = self._address(number)
        start = self._passages[number].start
        far = f"start_index={start}" if start - section_start > FAR_CHARS else ""
        return f"[{' | '.join(filter(None, (STEP.join(self._whole_trail(number)), url, far)))}]\n\n"

    def labelled(self, owner: int, run: list[int]) -> LabelledExcerpt:
        _, start, end, text = self.excerpt(run, self._links, with_root=True)
        excerpt = PageExcerpt(self._address(run[0])[0], self._whole_trail(run[0]), start, end, text)
        return LabelledExcerpt(owner, self.label(run[0]), excerpt, self._sections.document.is_redacted)

    def _whole_trail(self, number: int) -> list[str]:
        title = title_of(self._sections)[:MAX_TITLE_CHARS]
        return self._trail(number, with_root=True) or ([title] if title else [])

    def _address(self, number: int) -> tuple[str, int]:
        passage, contents = self._passages[number], self._page.contents
        fragment, start = contents.fragment_of(passage.section)
        if passage.start - start > FAR_CHARS:  # Some manuals mark their entries by anchors alone.
            fragment, start = contents.anchor_before(passage.block, start) or (fragment, start)
        return self._page.url + (fragment and f"#{fragment}"), start
