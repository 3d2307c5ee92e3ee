"""Bringing a repository in the catalog up to date, and removing one. Only these write to the cluster.

A sync claims a run number, sends the files that differ, publishes, and then deletes what no longer counts. Readers
see nothing of it before the third step, and the next sync finishes the fourth. So it can be killed anywhere, and
needs no lock: of two at once, the second to publish finds the record changed, and starts over.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.git.unpacking import TreeFile
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Cluster, ClusterError, Json
from nearfar.places.catalog.entries import FileEntry, State
from nearfar.places.catalog.exclusions import Exclusions, OwnRules
from nearfar.places.catalog.listing import PAGE_ENTRIES, EntryListing, pages_of
from nearfar.places.catalog.records import Record, Records
from nearfar.places.catalog.sending import delete_documents, refresh, send_files
from nearfar.places.catalog.sources import SourceCommit
from nearfar.runtime.threads import in_thread

MAX_TRIES = 10
MAX_WRITE_TRIES = 50

Progress = Callable[[int, int], None]
"""A function that is told how many files have been sent, and of how many."""


class Synced(NamedTuple):
    record: Record
    sent: int
    deleted: int
    """The number of files that the commit no longer has."""


class _Overtaken(Exception):
    """Another sync of the repository has published."""


class Syncer:
    def __init__(
        self, cluster: Cluster, own_rules: OwnRules, commit_of: Callable[[str], Awaitable[SourceCommit]]
    ) -> None:
        self._cluster, self._own_rules, self._commit_of = cluster, own_rules, commit_of
        self.records = Records(cluster)

    async def sync(self, name: str, new_source: str, progress: Progress) -> Synced:
        """Bring a repository up to date. Without a `new_source`, it must be in the catalog already."""
        for _ in range(MAX_TRIES):
            # The record is read before the commit is, so an older commit never replaces a newer one.
            base = await self.records.one(name)
            if not (source := new_source or base.source):
                raise ToolError("It is not in the catalog.")
            if base.commit and base.source != source:
                raise ToolError(f"It is in the catalog already, from {base.source}. To change that, remove it first.")
            try:
                synced = await self._sync(base, source, await self._commit_of(source), progress)
            except _Overtaken:
                await self._sweep(await self.records.one(name))
            else:
                await self._sweep(synced.record)
                return synced
        raise ToolError(f"Other syncs of it came first {MAX_TRIES} times.")

    async def remove(self, name: str) -> bool:
        """Remove a repository, and return whether there was anything to remove, even a killed removal's remains."""
        if not (before := await self.records.one(name)).position:
            return False
        removed = await self._write(before, Record.removed)
        return await self._sweep(removed) > 0 or bool(before.source)

    async def _sync(self, base: Record, source: str, commit: SourceCommit, progress: Progress) -> Synced:
        exclusions, started = Exclusions(self._own_rules, base.name, commit.folder), time.time()

        def unless_overtaken(record: Record) -> Record:
            if record.run != base.run:
                raise _Overtaken
            return record

        is_same = (base.commit, base.rules, base.claimed) == (commit.id, exclusions.digest, base.run)
        if is_same and await self._count(base.name) == base.files:
            return Synced(await self._write(base, lambda now: unless_overtaken(now)._replace(synced_at=started)), 0, 0)
        async with commit.open() as (objects, listed):
            may_send = await exclusions.filter_for(objects, listed)
            files = await in_thread(lambda: [file for file in listed if file.size >= 0 and may_send(file.path)])
            claim = await self._write(
                base, lambda now: unless_overtaken(now)._replace(claimed=now.claimed + 1, source=now.source or source)
            )
            held = [entry for entry in await self._entries(base.name) if base.counts(entry)]
            changed, retired, deleted = await in_thread(_difference, files, held)
            sent = 0

            def report(count: int) -> None:
                nonlocal sent
                progress(sent := sent + count, len(changed))

            await send_files(self._cluster, objects, base.name, claim.claimed, changed, report)
        await refresh(self._cluster, self._cluster.files)
        submodules = sum(file.size < 0 for file in listed)

        def publish(now: Record) -> Record:
            if now.counts_run(claim.claimed):  # A first try arrived, though its answer did not.
                return now
            return (
                unless_overtaken(now)
                .published(claim.claimed, retired)
                ._replace(
                    source=source,
                    commit=commit.id,
                    synced_at=started,
                    rules=exclusions.digest,
                    files=len(files),
                    size_bytes=sum(file.size for file in files),
                    left_out=len(listed) - submodules - len(files),
                    submodules=submodules,
                )
            )

        return Synced(await self._write(claim, publish), len(changed), deleted)

    async def _write(self, record: Record, change: Callable[[Record], Record]) -> Record:
        """Apply `change` to the record and write it. If another write came first, apply it to that one's record."""
        for tries in range(MAX_WRITE_TRIES):
            if written := await self.records.replace(change(record)):
                return written
            await asyncio.sleep(random.uniform(0, 0.02 * tries))
            record = await self.records.one(record.name)
        raise ToolError("Too many syncs of it are running at once.")

    async def _sweep(self, record: Record) -> int:
        """Delete the documents that will never count again. Returns their number."""
        ids = sorted(record.retired)
        if record.void:
            await refresh(self._cluster, self._cluster.files)
            void = queries.any_of({"range": {"run": {"gte": first, "lte": last}}} for first, last in record.void[-500:])
            ids += [entry.id for entry in await self._entries(record.name, void)]
        if not ids:
            return 0
        # Every reader must be able to see the new record before an old document goes.
        await refresh(self._cluster, self._cluster.records)
        await delete_documents(self._cluster, ids)
        await refresh(self._cluster, self._cluster.files)
        if record.retired:
            await self._write(record, lambda now: now._replace(retired=now.retired - record.retired))
        return len(ids)

    async def _count(self, name: str) -> int | None:
        body = {"query": queries.within([name]), "size": 0, "track_total_hits": True}
        _, reply, gap = await self._cluster.search(self._cluster.files, body)
        return None if gap else int(reply["hits"]["total"]["value"])

    async def _entries(self, name: str, query: Json | None = None) -> list[FileEntry]:
        entries: list[FileEntry] = []
        listing = EntryListing(queries.all_of([queries.within([name]), query]), first_page=PAGE_ENTRIES)
        async for page in pages_of(self._cluster, listing):
            if page.gap:
                raise ClusterError(f"Its files in the catalog could not be listed: {page.gap}. Try again later.")
            entries += page.entries
        return entries


def _difference(files: Sequence[TreeFile], held: Sequence[FileEntry]) -> tuple[list[TreeFile], set[str], int]:
    """Return the files to send, the ids of the documents to retire, and how many paths are gone.

    The commit is compared with what the cluster has, so no earlier commit is needed and a lost document comes back.
    """
    wanted, retired = {(file.path, file.id, file.is_link): file for file in files}, set()
    for entry in held:
        if not wanted.pop((entry.path.partition("/")[2], entry.blob, entry.state is State.LINK), None):
            retired.add(entry.id)
    gone = {entry.path.partition("/")[2] for entry in held} - {file.path for file in files}
    return list(wanted.values()), retired, len(gone)
