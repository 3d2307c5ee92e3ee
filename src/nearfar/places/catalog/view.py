"""The catalog as one call sees it: each repository at one commit, whatever is synced meanwhile.

A sync deletes old documents only after it has published. So if a record is the same after a query as before, the
query saw every file that the record counts. A repository whose record did change is asked about again.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.files.git import stays_inside
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Cluster, Json
from nearfar.places.catalog.entries import FileEntry, content_of
from nearfar.places.catalog.listing import EntryListing, pages_of
from nearfar.places.catalog.records import Record, Records
from nearfar.places.visit import PlaceChanged
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_thread

MAX_EXAMINED = 200_000
"""The most entries that one listing looks at."""
MAX_ROUNDS = 5
BATCH_FILES = 500
BATCH_BYTES = 4_000_000
MAX_CACHED_BYTES = 10_000_000
"""The largest fetch that is cached. A larger one would only push all else out of the memory cache."""

OUT_OF_TIME = "time ran out before all files had come from the catalog"


class Limit(NamedTuple):
    files: int
    size_bytes: float = math.inf


class EntrySelection(NamedTuple):
    entries: list[FileEntry]
    is_cut: bool
    total: int
    """How many documents matched, if the listing counts them."""


class _Content(NamedTuple):
    data: bytes


class CatalogView:
    def __init__(
        self,
        cluster: Cluster,
        records: Records,
        cache: MemoryCache,
        give_up: float = math.inf,
        known: Record | None = None,
    ) -> None:
        """Make a view that gives partial results after the time `give_up`. `known` is a record already in use."""
        self._cluster, self._records, self._cache, self._give_up = cluster, records, cache, give_up
        self._all: Mapping[str, Record] | None = None
        self._own: dict[str, Record] = {known.name: known} if known else {}
        """The records that were looked up by name, or have changed since `_all` was read. They override it."""
        self.used = set(self._own)
        """The repositories whose files the call has been told of."""
        self.gaps: dict[str, None] = {}
        """Clauses on why something may be missing."""

    def record(self, name: str) -> Record:
        return self._own.get(name) or (self._all or {}).get(name) or Record(name)

    async def look_up(self, name: str) -> Record:
        if self._all is None and name not in self._own:
            self._own.setdefault(name, await self._records.one(name))
        return self.record(name)

    async def all(self) -> list[Record]:
        """Return the records of the repositories that have not been removed."""
        await self.prepare("")
        return [record for record in {**(self._all or {}), **self._own}.values() if record.source]

    async def prepare(self, folder: str) -> None:
        """Read the records that a query of `folder` needs. That must come before the query."""
        if folder:
            await self.look_up(folder.partition("/")[0])
        elif self._all is None:
            self._all = await self._records.all()

    async def select(
        self, folder: str, listing: EntryListing, wanted: Callable[[FileEntry], bool], limit: Limit
    ) -> EntrySelection:
        """List the entries at or under `folder` that count and are wanted, in order, up to the limit."""
        name = folder.partition("/")[0]
        await self.prepare(folder)
        selection = await self._scan([folder], listing, wanted, limit)
        moved: set[str] | None = None
        for _ in range(MAX_ROUNDS):
            if not (moved := await self._adopt_changes(name, moved)):
                self.used.update(entry.repository for entry in selection.entries)
                return selection
            again = await self._scan([folder] if name else sorted(moved), listing, wanted, limit)
            kept = [entry for entry in selection.entries if entry.repository not in moved]
            selection = EntrySelection([*kept, *again.entries], selection.is_cut or again.is_cut, selection.total)
        raise PlaceChanged("The catalog")

    async def glance(self, folder: str, listing: EntryListing, wanted: Callable[[FileEntry], bool]) -> EntrySelection:
        """List only the first page of entries, with no check for a sync. That is enough for a notice."""
        return await self._scan([folder], listing, wanted, None)

    async def contents(self, entries: Sequence[FileEntry]) -> AsyncIterator[list[tuple[FileEntry, bytes]]]:
        """Yield the files' contents in batches, so that memory is bounded. What cannot be fetched leaves a gap."""
        cached = {entry: self._cache.get(_Content, (entry.blob, entry.size)) for entry in entries}
        yield [(entry, known.data) for entry, known in cached.items() if known]
        missing = [entry for entry in entries if not cached[entry]]
        is_cached = sum(entry.size + 4_096 for entry in missing) <= MAX_CACHED_BYTES
        for batch in _batches(missing):
            if self._is_late():
                return
            fetched = await self._fetch(batch)
            for entry, data in fetched if is_cached else ():
                self._cache.put((entry.blob, entry.size), _Content(data), len(data))
            yield fetched

    async def _scan(
        self, folders: Sequence[str], listing: EntryListing, wanted: Callable[[FileEntry], bool], limit: Limit | None
    ) -> EntrySelection:
        query = {"bool": {"must": listing.query, "filter": list(filter(None, [queries.within(folders)]))}}
        entries, size_bytes, examined = list[FileEntry](), 0, 0

        def chosen(page: list[FileEntry]) -> list[FileEntry]:
            counted = (entry for entry in page if self.record(entry.repository).counts(entry))
            return [entry for entry in counted if stays_inside(entry.path) and wanted(entry)]

        async for page in pages_of(self._cluster, listing._replace(query=query)):
            self.gaps |= {page.gap: None} if page.gap else {}
            for entry in await in_thread(chosen, page.entries) if len(page.entries) > 200 else chosen(page.entries):
                size_bytes += entry.size
                if limit and (len(entries) == limit.files or size_bytes > limit.size_bytes):
                    return EntrySelection(entries, True, page.total)
                entries.append(entry)
            examined += len(page.entries)
            if not page.is_last and (not limit or examined >= MAX_EXAMINED or self._is_late()):
                break
        return EntrySelection(entries, not page.is_last, page.total)

    async def _adopt_changes(self, name: str, among: set[str] | None) -> set[str]:
        """Adopt the records of repositories whose files have changed, and return their names. Empty `name` is all."""
        if name:
            current: Mapping[str, Record] = {name: await self._records.one(name)}
        elif (current := await self._records.all()) is self._all and not self._own:
            return set()
        moved = {
            each
            for each in (current if among is None else among)
            if (new := current.get(each) or Record(each)).run != (old := self.record(each)).run
            or new.commit != old.commit
        }
        if moved & self.used:
            raise PlaceChanged("The catalog")
        self._own |= {each: current.get(each) or Record(each) for each in moved}
        return moved

    async def _fetch(self, entries: list[FileEntry]) -> list[tuple[FileEntry, bytes]]:
        waiting, fetched = {entry.id: entry for entry in entries}, list[tuple[FileEntry, bytes]]()
        for pause in (0, *self._cluster.pauses):
            await asyncio.sleep(pause)
            path = f"/{self._cluster.files}/_mget?realtime=false"
            documents: list[Json] = (await self._cluster.request("POST", path, {"ids": list(waiting)}))["docs"]
            if any(each.get("found") is False for each in documents):
                raise PlaceChanged("The catalog")
            fetched += [
                (waiting.pop(each["_id"]), content_of(each["_source"])) for each in documents if "_source" in each
            ]
            if not waiting:
                return fetched
        self.gaps["some files could not be fetched from the catalog, as their shards failed"] = None
        return fetched

    def require_whole(self) -> None:
        if self.gaps:
            raise ToolError(
                f"The catalog gave no whole answer: {'; '.join(self.gaps)}. Try again.", {"incomplete": list(self.gaps)}
            )

    def _is_late(self) -> bool:
        if is_late := time.monotonic() > self._give_up:
            self.gaps[OUT_OF_TIME] = None
        return is_late


def _batches(entries: Sequence[FileEntry]) -> Iterator[list[FileEntry]]:
    batch, size_bytes = list[FileEntry](), 0
    for entry in entries:
        if batch and (len(batch) == BATCH_FILES or size_bytes + entry.size > BATCH_BYTES):
            yield batch
            batch, size_bytes = [], 0
        batch.append(entry)
        size_bytes += entry.size
    if batch:
        yield batch
