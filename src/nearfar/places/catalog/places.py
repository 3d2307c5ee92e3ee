"""Opening `catalog:` paths. Each call has a visit of its own, and sees each repository at one commit."""

import asyncio
import os
import posixpath
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.paths import without_lines
from nearfar.files.tree import ScanQueue
from nearfar.git.unpacking import TooLarge
from nearfar.permissions.gate import Gate
from nearfar.permissions.policy import WITHIN, Mount
from nearfar.permissions.rules import CATALOG, READ
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Cluster
from nearfar.places.catalog.entries import State
from nearfar.places.catalog.folder import LocalCopy
from nearfar.places.catalog.listing import PAGE_ENTRIES, EntryListing
from nearfar.places.catalog.records import NAME, Record, Records
from nearfar.places.catalog.supply import MOUNTS, PREFIX, CatalogSupply
from nearfar.places.catalog.view import CatalogView, Limit
from nearfar.places.opening import Found, OpenPlaces, PathRequest, found_in, leads_out
from nearfar.places.place import Place, Version
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import in_joined_thread
from nearfar.runtime.trees import Building, Built, TreeStore, Waiting, tree_key
from nearfar.settings import Settings
from nearfar.text.printable import one_line, unescape
from nearfar.text.similar import did_you_mean

MAX_COPIED = Limit(50_000, 100_000_000)
"""A repository up to this size is copied whole for the tools that weigh all of its files."""
FETCHING_SHARE = 0.6
"""Of a call's time. The rest is for working on what was fetched."""


class Catalog:
    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        cache: MemoryCache,
        trees: Callable[[], TreeStore],
        open_places: OpenPlaces,
        queue: ScanQueue,
    ) -> None:
        self._cluster, self._records, self._cache = cluster, Records(cluster), cache
        self._trees, self._open_places, self._queue = trees, open_places, queue
        self.max_copied = MAX_COPIED._replace(size_bytes=min(MAX_COPIED.size_bytes, settings.max_clone_bytes))

    @asynccontextmanager
    async def visit(self, tool: str, arguments: Mapping[str, Any], gate: Gate) -> AsyncIterator["CatalogVisit"]:
        view = CatalogView(
            self._cluster, self._records, self._cache, time.monotonic() + FETCHING_SHARE * gate.seconds_left
        )
        root = Path(os.path.realpath(tempfile.mkdtemp(prefix="nearfar-")))
        supply = CatalogSupply(view, root, self._queue, arguments["depth"] if tool == "ls" else 0)
        try:
            yield CatalogVisit(self, view, supply, tool, arguments)
        finally:
            # A plain thread, as this must also run when the call is cancelled.
            await asyncio.to_thread(shutil.rmtree, root, ignore_errors=True)

    async def check_format(self) -> None:
        await self._records.check_format()

    async def copy_of(self, record: Record, folder: str, request: PathRequest) -> Place:
        """A repository's place in the tree store, with all the files under `folder`. Raises TooLarge."""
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

        key, trees = tree_key(self._cluster.identity(), folder, record.commit, record.rules), self._trees()
        waiting = Waiting(one_line(PREFIX + folder), request.gate.seconds_left, request.progress)
        tree = await trees.find(key, "", request.held) or await trees.build(key, build, waiting, request.held)
        prefix = f"{PREFIX}{record.name}/"
        mounts, version = (Mount(CATALOG, f"{record.name}/"), Mount(WITHIN)), Version(prefix[:-1], record.commit, "")
        return await self._open_places.get(
            (prefix, tree.files, tree.made_at),
            lambda: Place(CommitTree(tree.files, self._queue), prefix, mounts, version=version, is_redacted=True),
        )


class CatalogVisit:
    def __init__(
        self, catalog: Catalog, view: CatalogView, supply: CatalogSupply, tool: str, arguments: Mapping[str, Any]
    ) -> None:
        self._catalog, self.view, self.supply, self._tool = catalog, view, supply, tool
        self._is_outline = tool == READ and arguments["outline"]
        self._has_one_path = len(arguments["path"]) == 1 and "," not in arguments["path"][0]
        self.named: dict[str, None] = {}
        """The repositories that the call's paths lie in. An empty name is the whole catalog."""

    async def open(self, text: str, request: PathRequest) -> list[Found]:
        """`text` is what follows `catalog:`."""
        if self._tool == "history":
            raise ToolError("The catalog has one commit of each repository, and no history.")
        place, path = self.supply.place, _tidy(without_lines(text := text.lstrip("/")))
        if request.gate.denies(path, MOUNTS):  # Refuse before the cluster is asked.
            await request.gate.admit_path([path], one_line(PREFIX + path), MOUNTS)
        await self._catalog.check_format()
        # Whether a comma, a colon or a backslash is part of a name depends on what exists.
        for piece in dict.fromkeys([text, *map(str.strip, text.split(",")[:50])]):
            for spelling in {piece, without_lines(piece)}:
                for reading in {_tidy(each) for each in (spelling, spelling.replace("\\", "/"), unescape(spelling))}:
                    if NAME.fullmatch(reading.partition("/")[0]):
                        await self.supply.locate(reading)
        if f"{path}/".startswith("../"):
            raise leads_out(place, text)
        found = found_in(place, text)
        for name in (each.location.relative.partition("/")[0] for each in found):
            await self._require(name, request.gate)
            self.named[name] = None
        if self._tool == "references" and found[0].location.absolute.is_file():
            self.named[""] = None  # The file defines the name, and any repository may use it.
        place.tree.tops = list(self.named)
        return [await self._copied(each, request) or each for each in found]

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

    async def _copied(self, found: Found, request: PathRequest) -> Found | None:
        """The same folder in a whole copy of its repository, if the tool needs that and it fits."""
        path, limit = found.location.relative, self._catalog.max_copied
        weighs_all = self._is_outline or (self._tool in ("find_code", "references") and self._has_one_path)
        if not weighs_all or not found.location.absolute.is_dir() or request.gate.denies(path, MOUNTS):
            return None
        name, _, inner = path.partition("/")
        record = self.view.record(name)
        fits = record.files <= limit.files and record.size_bytes <= limit.size_bytes
        if name and (fits or self._is_outline):
            try:
                return found_in(await self._catalog.copy_of(record, name if fits else path, request), inner)[0]
            except TooLarge:
                pass
        if self._is_outline:
            raise ToolError(f"{one_line(PREFIX + path)} is too large to outline. Name a folder in it; ls lists them.")
        return None


def _tidy(path: str) -> str:
    return "" if (tidy := posixpath.normpath(path)) == "." else tidy
