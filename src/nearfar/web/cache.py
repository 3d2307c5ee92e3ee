"""The web cache: each answer in the memory cache, over the disk store that all of the user's processes share."""

from typing import NamedTuple

from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.limits import Lease
from nearfar.runtime.store import DiskStore, Revision
from nearfar.runtime.threads import in_thread
from nearfar.web.hop import Hop


class _CachedHop(NamedTuple):
    hop: Hop
    revision: Revision | None
    """The revision of the hop's file, if any, so that another process's refresh or `cache clear` is noticed."""


class WebCache:
    """A cache of hops in memory and on disk. Keys are SHA-256 digests in hexadecimal."""

    def __init__(self, memory: MemoryCache, disk: DiskStore) -> None:
        self._memory = memory
        self._disk = disk

    async def get(self, key: str, lease: Lease) -> Hop | None:
        known = self._memory.get(_CachedHop, key)
        if known and known.revision is None:
            return known.hop
        revision = self._disk.revision("web", key)
        if known and known.revision == revision:
            return known.hop
        self._memory.discard(_CachedHop, key)
        if not revision:
            return None
        await lease.take(revision.size_bytes)
        if not (entry := await in_thread(self._disk.read, "web", key)):
            return None
        header, body = entry
        self._remember(key, hop := Hop(**header, body=body), revision)
        return hop

    async def put(self, key: str, hop: Hop) -> None:
        self.discard(key)
        if hop.keep != "nowhere":
            self._remember(key, hop, None)
        if hop.keep == "disk":
            header = {name: value for name, value in hop._asdict().items() if name != "body"}
            self._remember(key, hop, await in_thread(self._disk.write, "web", key, header, hop.body))

    def discard(self, key: str) -> None:
        self._memory.discard(_CachedHop, key)
        self._disk.remove("web", key)

    def _remember(self, key: str, hop: Hop, revision: Revision | None) -> None:
        self._memory.put(key, _CachedHop(hop, revision), len(hop.body))
