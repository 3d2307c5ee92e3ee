"""Paging through the entries that a query matches, whichever run they are of.

It keeps no scroll or point in time open, as those die with their node and need more than the right to search.
"""

from collections.abc import AsyncIterator
from typing import NamedTuple

from nearfar.places.catalog.cluster import Cluster, Json
from nearfar.places.catalog.entries import FileEntry, as_term

FIRST_PAGE_ENTRIES = 1_000
PAGE_ENTRIES = 5_000

BY_PATH = ("path", "run")
SOURCE_FIRST = ("kind", "path", "run")
BY_SCORE = ("_score", "path", "run")


class EntryListing(NamedTuple):
    query: Json
    order: tuple[str, ...] = BY_PATH
    first_page: int = FIRST_PAGE_ENTRIES
    skips_below: int = 0
    """The depth of the folders whose rest is skipped once a page has ended in one. For the order of paths only."""


class EntryPage(NamedTuple):
    entries: list[FileEntry]
    is_last: bool
    total: int
    """The number of entries on all pages. Counted only in the order of scores."""
    gap: str


async def pages_of(cluster: Cluster, listing: EntryListing) -> AsyncIterator[EntryPage]:
    body: Json = {
        "query": listing.query,
        "size": listing.first_page,
        "sort": listing.order,
        "track_total_hits": listing.order == BY_SCORE,
        "stored_fields": "_none_",
        "docvalue_fields": ["path", "about"],
    }
    while True:
        hits, reply, gap = await cluster.search(cluster.files, body)
        entries, is_last = list(map(FileEntry.of_hit, hits)), len(hits) < body["size"]
        yield EntryPage(entries, is_last, reply["hits"].get("total", {}).get("value", 0), gap)
        if is_last:
            return
        if 0 < listing.skips_below < len(names := entries[-1].path.split("/")):
            # `0` is the character after `/`.
            body["search_after"] = [f"{as_term('/'.join(names[: listing.skips_below]))}0", 0]
        else:
            body["search_after"] = hits[-1]["sort"]
        body["size"] = listing.first_page if listing.skips_below else min(PAGE_ENTRIES, 5 * body["size"])
