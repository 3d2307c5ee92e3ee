"""One query over the pages that have been read of a site."""

from typing import NamedTuple

import numpy as np

from nearfar.documents.lookup.names import DECLARED
from nearfar.documents.lookup.ranking import Ranking
from nearfar.ranking.postings import Floats
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.sites.findings import unpack
from nearfar.sites.frontier import Frontier
from nearfar.sites.pageset import OpenPage, PageHints, PageSet, Pointer
from nearfar.sites.record import SiteRecord

RELEVANT_PASSAGES = 50
"""The pages of so many of the best passages lend promise to those that they link to."""


class SiteSearch(NamedTuple):
    pages: PageSet
    ranking: Ranking
    relevance: Floats
    """For each entry of the record, from 0 to 1."""
    is_defined: bool
    """A name in the query has been found where it is defined."""


async def search_site(
    record: SiteRecord, origin: str, query: str, frontier: Frontier, memory: MemoryCache
) -> SiteSearch:
    numbers = [number for number, _ in record.searched]

    async def open_page(place: int) -> OpenPage:
        url, packed = origin + record.entries[numbers[place]].target, record.packed[place]

        async def make() -> tuple[OpenPage, int]:
            page = await in_thread(unpack, packed, url)
            return page, page.size_bytes

        return await memory.get_or_make(OpenPage, (url, hash(packed)), make)

    def pointers(name: str) -> list[Pointer]:
        votes, places = record.pointed_at(name), {number: place for place, number in enumerate(numbers)}
        most = max(votes.values(), default=0)
        return [Pointer(places[page], part, count / most) for (page, part), count in votes.items() if page in places]

    signals = {"leads": frontier.labels[numbers], "history": frontier.history[numbers]}
    hints = PageHints(signals, record.is_page[numbers], pointers)
    pages = PageSet(record.words, [count for _, count in record.searched], open_page, hints)
    ranking, by_passage = await pages.rank(query)
    relevance = np.zeros(len(record.entries))
    for place, passage in reversed(list(enumerate(ranking.passages[:RELEVANT_PASSAGES]))):
        relevance[numbers[pages.page_of[passage]]] = 1 - place / RELEVANT_PASSAGES
    return SiteSearch(pages, ranking, relevance, bool(by_passage["name"].max(initial=0) >= DECLARED))
