"""Keeping the records of sites: in the memory cache, over the disk store that all of the user's processes share."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore, Revision
from nearfar.runtime.threads import in_thread
from nearfar.sites.outcomes import ReadOutcome
from nearfar.sites.record import SiteRecord

KEPT_SECONDS = 24 * 60 * 60


class _Kept(NamedTuple):
    record: SiteRecord
    revision: Revision | None
    """The file's revision when this process last used it, so that another's crawl or `cache clear` is noticed."""


class SiteCache:
    """Stores site records in memory and on disk. Keys are SHA-256 digests in hexadecimal."""

    def __init__(self, memory: MemoryCache, disk: DiskStore) -> None:
        self._memory, self._disk = memory, disk

    async def get(self, key: str) -> SiteRecord | None:
        kept, revision = self._memory.get(_Kept, key), self._disk.revision("web", key)
        record = kept.record if kept and kept.revision == revision else await in_thread(self._read, key)
        if not record or not 0 <= time.time() - record.begun_at < KEPT_SECONDS:
            return None
        self._memory.put(key, _Kept(record, revision), record.size_bytes)
        return record

    async def put(self, key: str, record: SiteRecord, outcomes: Sequence[ReadOutcome]) -> None:
        """Keep a record, which has had `outcomes` added since `get`."""
        kept, revision = self._memory.get(_Kept, key), self._disk.revision("web", key)
        is_overtaken = revision != (kept and kept.revision)
        self._memory.put(key, _Kept(record, revision), record.size_bytes)
        stored = record
        if is_overtaken or not record.is_storable:
            # The file gets what it lacks, so that neither another process's pages are lost nor a private page written.
            if not (public := [each for each in outcomes if each.is_storable]):
                return
            old = await in_thread(self._read, key) or SiteRecord(record.folder, record.begun_at)
            stored = await in_thread(old.including, public)
            record = stored if record.is_storable else record
        revision = await in_thread(lambda: self._disk.write("web", key, *stored.to_stored()))
        self._memory.put(key, _Kept(record, revision or self._disk.revision("web", key)), record.size_bytes)

    def discard(self, key: str) -> None:
        self._memory.discard(_Kept, key)
        self._disk.remove("web", key)

    def _read(self, key: str) -> SiteRecord | None:
        entry = self._disk.read("web", key)
        return SiteRecord.from_stored(*entry) if entry else None
