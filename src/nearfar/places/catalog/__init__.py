"""Opening `catalog:` paths. Each call has a visit of its own, and sees each repository at one commit."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.paths import readings_of, without_lines
from nearfar.files.tree import ScanQueue
from nearfar.files.unpacked import TooLarge
from nearfar.permissions.gate import Gate
from nearfar.permissions.policy import WITHIN, Mount
from nearfar.permissions.rules import CATALOG
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Cluster
from nearfar.places.catalog.entries import State
from nearfar.places.catalog.folder import LocalCopy
from nearfar.places.catalog.listing import PAGE_ENTRIES, EntryListing
from nearfar.places.catalog.records import NAME, Record, Records
from nearfar.places.catalog.reporting import listed, provenance_of
from nearfar.places.catalog.supply import MOUNTS, PREFIX, CatalogSupply
from nearfar.places.catalog.view import CatalogView, Limit
from nearfar.places.place import Place, Version
from nearfar.places.visit import (
    Found,
    PlaceKind,
    PlaceListing,
    PlaceVisit,
    Provenance,
    Shared,
    WrittenPath,
    found_in,
    leads_out,
    tidy,
)
from nearfar.runtime.threads import in_joined_thread
from nearfar.runtime.trees import Building, Built, Waiting, tree_key
from nearfar.text.printable import one_line
from nearfar.text.wording import did_you_mean

MAX_COPIED = Limit(50_000, 100_000_000)
"""The largest repository that is copied whole, for the tools that weigh all of its files."""
FETCHING_SHARE = 0.6
"""The share of a call's time that goes to fetching. The rest is for working on what was fetched."""


class Catalog(PlaceKind):
    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        if not (settings := shared.settings).catalog_url:
            raise ToolError("No catalog is set up. The user can set catalog_url to a team's OpenSearch cluster.")
        self._cluster, self._cache, self._queue = Cluster(settings, shared.services.network), shared.cache, shared.queue
        self._records = Records(self._cluster)
        self.max_copied = MAX_COPIED._replace(size_bytes=min(MAX_COPIED.size_bytes, settings.max_clone_bytes))

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        if visit.needs.history:
            raise ToolError("The catalog has one commit of each repository, and no history.")
        if not isinstance(own := visit.reporters.get(self), CatalogVisit):
            give_up = time.monotonic() + FETCHING_SHARE * visit.gate.seconds_left
            view = CatalogView(self._cluster, self._records, self._cache, give_up)
            own = visit.reporters[self] = CatalogVisit(self, view, self._queue, visit)
        return await own.open(path.rest)

    async def listing(self, visit: PlaceVisit) -> PlaceListing | None:
        if visit.needs.levels != 1:
            return None
        permits = await visit.gate.admit_path([""], PREFIX, MOUNTS)
        await self.check_format()
        records = await CatalogView(self._cluster, self._records, self._cache).all()
        entries = [listed(record) for record in sorted(records) if permits(record.name)]
        empty = [] if entries else ["The catalog is empty, or the permission rules bar all that it holds."]
        return PlaceListing("repositories", entries, empty)

    async def check_format(self) -> None:
        await self._records.check_format()

    async def copy_of(self, record: Record, folder: str, visit: PlaceVisit) -> Place:
        """Copy all the files under `folder` of a repository into the tree store. Raises TooLarge."""
        view = CatalogView(self._cluster, self._records, self._cache, known=record)

        async def build(building: Building) -> Built:
            building.stage, copy = "Downloading", LocalCopy(view, building.folder / "files", f"{record.name}/")
            listing = EntryListing(queries.all_of([]), first_page=PAGE_ENTRIES)
            entries, is_cut, _ = await view.select(folder, listing, bool, Limit(self.max_copied.files))
            texts = [entry for entry in entries if entry.state in (State.TEXT, State.STRAY_NULS)]
            if is_cut or (size := sum(entry.size for entry in texts)) > self.max_copied.size_bytes:
                raise TooLarge(int(self.max_copied.size_bytes))
            for start in range(0, len(texts), PAGE_ENTRIES // 10):
                await copy.fetch(batch := texts[start : start + PAGE_ENTRIES // 10])
                building.done_bytes += sum(entry.size for entry in batch)
            await in_joined_thread(lambda: copy.stand_in(each for each in entries if not each.state.has_content))
            view.require_whole()
            return Built(size, [])

        key, trees = (
            tree_key(self._cluster.identity(), folder, record.commit, record.rules),
            self._shared.services.trees,
        )
        waiting = Waiting(one_line(PREFIX + folder), visit.gate.seconds_left, visit.progress)
        tree = await trees.find(key, "", visit.held) or await trees.build(key, build, waiting, visit.held)
        prefix = f"{PREFIX}{record.name}/"
        mounts, version = (Mount(CATALOG, f"{record.name}/"), Mount(WITHIN)), Version(prefix[:-1], record.commit, "")
        return await self._shared.open_places.get(
            (prefix, tree.files, tree.made_at),
            lambda: Place(CommitTree(tree.files, self._queue), prefix, mounts, version=version, is_redacted=True),
        )


class CatalogVisit:
    """One call's view of the catalog, and the temporary folder for the files that it needs."""

    def __init__(self, catalog: Catalog, view: CatalogView, queue: ScanQueue, visit: PlaceVisit) -> None:
        self._catalog, self.view, self._visit = catalog, view, visit
        root = Path(os.path.realpath(tempfile.mkdtemp(prefix="nearfar-")))
        self.supply = CatalogSupply(view, root, queue, visit.needs)
        self.named: dict[str, None] = {}
        """The repositories that the call's paths lie in. An empty name is the whole catalog."""

    async def provenance(self, sources: Sequence[str] | None, *, has_failed: bool) -> Provenance:
        return await provenance_of(self.view, self.supply, self._visit.gate, self.named, sources, has_failed)

    async def aclose(self) -> None:
        # A plain thread, as this must also run when the call is cancelled.
        await asyncio.to_thread(shutil.rmtree, self.supply.place.root, ignore_errors=True)

    async def open(self, text: str) -> list[Found]:
        """Open what follows `catalog:` in a path."""
        visit, place, path = self._visit, self.supply.place, tidy(without_lines(text := text.lstrip("/")))
        if visit.gate.denies(path, MOUNTS):  # Refuse before the cluster is asked.
            await visit.gate.admit_path([path], one_line(PREFIX + path), MOUNTS)
        await self._catalog.check_format()
        for reading in dict.fromkeys(map(tidy, readings_of(text))):
            if NAME.fullmatch(reading.partition("/")[0]):
                await self.supply.locate(reading)
        if f"{path}/".startswith("../"):
            raise leads_out(place, text)
        found = found_in(place, text)
        for name in (each.location.relative.partition("/")[0] for each in found):
            await self._require(name, visit.gate)
            self.named[name] = None
        if visit.needs.whole_tree and found[0].location.absolute.is_file():
            self.named[""] = None  # The file defines the name, and any repository may use it.
        place.tree.tops = list(self.named)
        return [await self._copied(each, visit) or each for each in found]

    async def _require(self, name: str, gate: Gate) -> None:
        record = await self.view.look_up(name) if NAME.fullmatch(name) else Record(name)
        if record.commit or gate.denies(name, MOUNTS):
            return
        if record.source:
            raise ToolError(f"{PREFIX}{name} has no files yet, as its first sync has not finished.")
        known = list(filter(gate.unasked(MOUNTS), (each.name for each in await self.view.all())))
        if name:
            hint = did_you_mean(name, known)
            raise ToolError(f"The catalog has no repository {one_line(name[:100])}.{hint} ls with {PREFIX} lists them.")
        if not known:
            raise ToolError(
                "The catalog has no repository that may be shown. The user adds one with nearfar catalog add."
            )

    async def _copied(self, found: Found, visit: PlaceVisit) -> Found | None:
        """Find the same folder in a whole copy of its repository, if the tool needs that and it fits."""
        path, limit, needs = found.location.relative, self._catalog.max_copied, visit.needs
        weighs_all = needs.every_file or ((needs.ranks_files or needs.whole_tree) and visit.has_one_path)
        if not weighs_all or not found.location.absolute.is_dir() or visit.gate.denies(path, MOUNTS):
            return None
        name, _, inner = path.partition("/")
        record = self.view.record(name)
        fits = record.files <= limit.files and record.size_bytes <= limit.size_bytes
        if name and (fits or needs.every_file):
            try:
                return found_in(await self._catalog.copy_of(record, name if fits else path, visit), inner)[0]
            except TooLarge:
                pass
        if needs.every_file:
            raise ToolError(f"{one_line(PREFIX + path)} is too large to outline. Name a folder in it; ls lists them.")
        return None


KIND = Catalog
