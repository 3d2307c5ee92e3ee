"""The catalog's record of each repository, which alone decides which of its files' documents count.

The engine has no transactions, but it can replace one document on the condition that it has not changed. So a sync
first sends its files under a new run number, where no reader counts them, and then publishes all by one such write.
"""

import re
import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple, Self

from nearfar.places.catalog.cluster import Cluster, ClusterError, Json
from nearfar.places.catalog.entries import FileEntry
from nearfar.places.catalog.schema import FORMAT, existing_indexes, require_format

NAME = re.compile(r"[A-Za-z0-9_](?:[\w.+-]{0,98}[\w+-])?", re.ASCII)
PAGE_RECORDS = 5_000
MAX_PAGES = 100


class Record(NamedTuple):
    name: str
    source: str = ""
    """The repository's folder or URL. Empty once removed: the record stays, so that no run number is used twice."""
    commit: str = ""
    """The id of the synced commit. Empty until the first sync has finished."""
    synced_at: float = 0
    rules: str = ""
    """A digest of the rules that chose its files."""
    files: int = 0
    size_bytes: int = 0
    left_out: int = 0
    """The number of files that the rules bar, or whose names are unsafe."""
    submodules: int = 0
    claimed: int = 0
    """The last run number that a sync has taken."""
    run: int = 0
    """The last run whose documents count. So do earlier ones, except those in `void` and `retired`."""
    void: tuple[tuple[int, int], ...] = ()
    """The ranges of runs, with both ends, that were killed or overtaken."""
    retired: frozenset[str] = frozenset()
    """The ids of documents that were replaced, until they have been deleted."""
    stamp: int = 0
    """A random number that is new with each write."""
    position: tuple[int, int] | None = None
    """The engine's sequence number and primary term for that write."""

    @classmethod
    def of_hit(cls, cluster: Cluster, hit: Json) -> Self:
        require_format(cluster, (source := hit["_source"]).pop("format", None))
        source |= {"void": tuple(map(tuple, source["void"])), "retired": frozenset(source["retired"])}
        return cls(**source, position=(hit["_seq_no"], hit["_primary_term"]))

    @property
    def is_from_url(self) -> bool:
        return is_url(self.source)

    @property
    def synced_at_iso(self) -> str:
        return datetime.fromtimestamp(self.synced_at, UTC).isoformat(timespec="seconds") if self.commit else ""

    def counts_run(self, run: int) -> bool:
        return run <= self.run and not any(first <= run <= last for first, last in self.void)

    def counts(self, entry: FileEntry) -> bool:
        return self.counts_run(entry.run) and not (self.retired and entry.id in self.retired)

    def published(self, run: int, retired: Iterable[str]) -> Self:
        """Return the record with `run` counted. Other runs under way become void, as they began from the old files."""
        void = list(self.void)
        for first, last in ((self.run + 1, run - 1), (run + 1, self.claimed)):
            if first <= last:
                void.append((void.pop()[0] if void and void[-1][1] + 1 == first else first, last))
        return self._replace(run=self.claimed, void=tuple(void), retired=self.retired.union(retired))

    def removed(self) -> "Record":
        run = self.claimed + 1
        return Record(self.name, claimed=run, run=run, void=((1, run),), position=self.position)


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


class _Known(NamedTuple):
    records: Mapping[str, Record]
    last_sequence_number: int
    stamps: int


_NOTHING = _Known({}, -1, 0)


class Records:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._known = _NOTHING
        self._has_checked_format = False

    async def check_format(self) -> bool:
        """Raise ClusterError if the catalog has another format. Return False if it has no indexes yet.

        Credentials that may only search cannot read a mapping. For them, each record gives the format too.
        """
        if not self._has_checked_format:
            try:
                self._has_checked_format = bool(await existing_indexes(self._cluster))
            except ClusterError as error:
                if error.status != 403:
                    raise
                self._has_checked_format = True
        return self._has_checked_format

    async def one(self, name: str) -> Record:
        """Fetch a repository's current record. A name that was never added has an empty one."""
        reply = await self._cluster.request("POST", f"/{self._cluster.records}/_mget", {"ids": [name]})
        if "error" in (hit := reply.get("docs", [{"error": ""}])[0]):
            # A search meets the same fault, and waits for a shard that is only moving.
            return (await self.all()).get(name) or Record(name)
        return Record.of_hit(self._cluster, hit) if hit["found"] else Record(name)

    async def all(self) -> Mapping[str, Record]:
        """Return all current records. Only changes are fetched, and if there are none, the same object is returned.

        A write can become visible after one with a higher sequence number. The sum of the stamps shows that.
        """
        known = self._known
        for _ in range(MAX_PAGES):
            body = {
                "size": PAGE_RECORDS,
                "post_filter": {"range": {"_seq_no": {"gt": known.last_sequence_number}}},
                "sort": ["_seq_no"],
                "seq_no_primary_term": True,
                "aggs": {"stamps": {"sum": {"field": "stamp"}}},
            }
            hits, reply, gap = await self._cluster.search(self._cluster.records, body)
            if gap:
                raise ClusterError(f"The list of the catalog's repositories could not be read: {gap}. Try again.")
            if hits:
                records = {**known.records, **{hit["_id"]: Record.of_hit(self._cluster, hit) for hit in hits}}
                known = _Known(records, hits[-1]["_seq_no"], sum(each.stamp for each in records.values()))
            if len(hits) < PAGE_RECORDS:
                if known.stamps == reply["aggregations"]["stamps"]["value"]:
                    self._known = known
                    return known.records
                known = _NOTHING
        raise ClusterError(
            f"The catalog has over {PAGE_RECORDS * MAX_PAGES:,} repositories, or a damaged list of them."
        )

    async def replace(self, record: Record) -> Record | None:
        """Write a record and return it. None if another write came first, or if a first try of this one did."""
        record = record._replace(stamp=secrets.randbits(32))
        body = record._asdict() | {"format": FORMAT, "retired": sorted(record.retired)}
        position = record.position
        del body["position"]
        condition = f"if_seq_no={position[0]}&if_primary_term={position[1]}" if position else "op_type=create"
        path = f"/{self._cluster.records}/_doc/{record.name.replace('+', '%2B')}?refresh=true&{condition}"
        reply = await self._cluster.request("PUT", path, body, none_for=[409])
        return record._replace(position=(reply["_seq_no"], reply["_primary_term"])) if reply else None


def age_of(record: Record, now: float) -> str:
    for unit, seconds in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if (count := int((now - record.synced_at) // seconds)) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "under a minute ago"
