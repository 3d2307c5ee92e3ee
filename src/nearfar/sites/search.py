"""Running one query over the pages of a site that have been read."""

import re
from typing import NamedTuple

from nearfar.documents.lookup.names import DECLARED
from nearfar.documents.lookup.ranking import Ranking
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread
from nearfar.sites.frontier import Frontier
from nearfar.sites.outcomes import unpack
from nearfar.sites.pageset import OpenPage, PageHints, PageSet, Pointer
from nearfar.sites.record import SiteRecord

_ASKS_FOR_HISTORY = re.compile(r"(?i)\b(?:releas|change ?log|changes|changed|deprecat|version|new in|v?\d+\.\d)")


class SiteSearch(NamedTuple):
    pages: PageSet
    ranking: Ranking
    is_defined: bool
    """Whether the definition of a name in the query has been found."""


async def search_site(
    record: SiteRecord, origin: str, query: str, frontier: Frontier, memory: MemoryCache
) -> SiteSearch:
    numbers = [number for number, _ in record.searched]

    async def open_page(position: int) -> OpenPage:
        url, packed = origin + record.entries[numbers[position]].target, record.packed[position]

        async def make() -> tuple[OpenPage, int]:
            page = await in_thread(unpack, packed, url)
            return page, page.size_bytes

        return await memory.get_or_make(OpenPage, (url, hash(packed)), make)

    def pointers(name: str) -> list[Pointer]:
        votes, positions = record.pointed_at(name), {number: position for position, number in enumerate(numbers)}
        most = max(votes.values(), default=0)
        return [
            Pointer(positions[page], part, count / most) for (page, part), count in votes.items() if page in positions
        ]

    history = record.is_history[numbers] * float(not _ASKS_FOR_HISTORY.search(query))
    signals = {"leads": frontier.labels[numbers], "history": history}
    hints = PageHints(signals, record.is_page[numbers], pointers)
    pages = PageSet(record.words, [count for _, count in record.searched], open_page, hints)
    ranking, by_passage = await pages.rank(query)
    return SiteSearch(pages, ranking, bool(by_passage["name"].max(initial=0) >= DECLARED))
