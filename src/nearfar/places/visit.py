"""The types that all kinds of place share: a parsed path, the state of one call, and where a reply is from."""

import posixpath
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from nearfar.errors import Refused, ToolError
from nearfar.files.paths import LineRange, Location, OutsideRoot, read_paths
from nearfar.files.roots import Root, mounts_of
from nearfar.files.tree import ScanQueue, Tree
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place, Version
from nearfar.places.supply import Needs
from nearfar.runtime.cache import MemoryCache
from nearfar.settings import Settings
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.runtime.store import DiskStore
    from nearfar.runtime.trees import TreeStore
    from nearfar.web.git_remotes import GitRemotes
    from nearfar.web.network import Network

MAX_OPEN_PLACES = 64
MAX_INDEXED_PLACES = 4
"""How many open places keep their search index and their watches."""


class PlaceChanged(Exception):
    """A place changed under a call, which must start over. The message names the place."""


class WrittenPath(NamedTuple):
    """A `path` argument, split at its prefix."""

    text: str
    kind: str
    """The module in `places/` that opens it. Empty for a path in a root."""
    rest: str
    """The text after the prefix."""
    root: Place | None = None
    """The root that it names, if any."""


class Found(NamedTuple):
    """A path that the gate has yet to admit."""

    place: Place
    location: Location
    lines: LineRange | None


class Provenance(NamedTuple):
    """Where a reply's content is from, whether that can be trusted, and what was out of reach."""

    versions: Sequence[Version] = ()
    notices: Sequence[str] = ()
    is_untrusted: bool = False
    gaps: Sequence[str] = ()
    """Clauses on why something may be missing."""
    too_wide: str = ""
    """A sentence on why the call had so many files to look at."""
    large_files: int = 0
    documents: int = 0
    """The number of documents that a search covered only by their names, as it did the `large_files`."""


class ListedPlace(NamedTuple):
    """An entry in the list of a kind's places."""

    data: Mapping[str, Any]
    label: str
    version: str
    about: str


class PlaceListing(NamedTuple):
    noun: str
    entries: Sequence[ListedPlace]
    notices: Sequence[str]


class Reporter(Protocol):
    """The part of a call's state that one kind of place keeps."""

    async def provenance(self, sources: Sequence[str] | None, *, has_failed: bool) -> Provenance:
        """Say where these paths are from. Without them, the reply may hold anything that the call has met."""

    async def aclose(self) -> None: ...


class PlaceVisit:
    """One call's use of places, from opening its paths to saying where its reply is from."""

    def __init__(
        self,
        needs: Needs,
        gate: Gate,
        redact: Redactor,
        notes: list[str],
        progress: Callable[[float, float | None, str], None],
    ) -> None:
        self.needs, self.gate, self.redact, self.notes, self.progress = needs, gate, redact, notes, progress
        self.has_one_path = False
        self.opened: list[Place] = []
        """The places that the gate has admitted so far, so that even an error can name their versions."""
        self.held = ExitStack()
        """The locks that keep the call's trees from being evicted until it ends."""
        self.reporters: dict[object, Reporter] = {}

    async def provenance(self, sources: Sequence[str] | None, *, has_failed: bool = False) -> Provenance | None:
        """Say where a reply that names `sources` is from. None if the call has used only roots."""
        for place in self.opened:
            # Another process can clear the cache, or remove a package, in the middle of a search.
            if place.version and not place.root.is_dir():
                raise ToolError(f"{place.version.path} was removed from the disk during the call. Call again.")
        versions = list(dict.fromkeys(each.version for each in self.opened if each.version and each.version.notice))
        parts = [await each.provenance(sources, has_failed=has_failed) for each in self.reporters.values()]
        if not (versions or parts):
            return None
        return Provenance(
            [*versions, *(version for part in parts for version in part.versions)],
            [*(notice for part in parts for notice in part.notices), *(each.notice for each in versions)],
            any(each.is_untrusted for each in self.opened) or any(part.is_untrusted for part in parts),
            [gap for part in parts for gap in part.gaps],
            " ".join(part.too_wide for part in parts).strip(),
            sum(part.large_files for part in parts),
            sum(part.documents for part in parts),
        )

    async def aclose(self) -> None:
        with self.held:
            for reporter in self.reporters.values():
                await reporter.aclose()


def found_in(place: Place, text: str) -> list[Found]:
    try:
        return [Found(place, *each) for each in read_paths(place.root, text or ".")]
    except OutsideRoot:
        if not place.version:
            raise
        raise leads_out(place, text) from None


def leads_out(place: Place, path: str) -> Refused:
    whole = place.version.path if place.version else place.prefix
    return Refused(one_line(f"{place.name(path)} is not part of {whole}, or is a link that leads out of it."))


class OpenPlaces:
    """An LRU cache of open packages, revisions and clones, with their indexes."""

    def __init__(self) -> None:
        self._places: dict[Hashable, Place] = {}

    async def get(self, key: Hashable, make: Callable[[], Place]) -> Place:
        self._places[key] = place = self._places.pop(key) if key in self._places else make()
        idle = list(self._places.values())[:-MAX_INDEXED_PLACES]
        self._places = dict(list(self._places.items())[-MAX_OPEN_PLACES:])
        for each in idle:
            await each.aclose()
        return place

    async def aclose(self) -> None:
        while self._places:
            await self._places.popitem()[1].aclose()


class LazyServices(Protocol):
    """The services that only some kinds of place use. Each is built on first use."""

    @property
    def store(self) -> "DiskStore": ...

    @property
    def trees(self) -> "TreeStore": ...

    @property
    def network(self) -> "Network": ...

    @property
    def remotes(self) -> "GitRemotes": ...


class Shared:
    """The roots, settings, caches and services that the places of one toolkit share."""

    def __init__(
        self,
        roots: Sequence[Root],
        settings: Settings,
        cache: MemoryCache,
        denies_file: Callable[[Path], bool],
        services: LazyServices,
    ) -> None:
        self.roots, self.settings, self.cache, self.services = roots, settings, cache, services
        self.denies_file = denies_file
        self.queue, self.open_places = ScanQueue(), OpenPlaces()
        self.root_places = [
            Place(Tree(root.folder, self.queue), root.place and f"{root.place}:", mounts_of(root.folder, roots))
            for root in roots
        ]
        self.named_roots = {
            name: place for root, place in zip(roots, self.root_places, strict=True) for name in root.names
        }


class PlaceKind:
    """The opener of paths with one prefix. Its module gives it as `KIND`, and is imported on first use."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared

    async def open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        raise NotImplementedError

    async def listing(self, visit: PlaceVisit) -> PlaceListing | None:
        """List the places of this kind, for a path that is only the prefix. None to open that path instead."""
        return None


def tidy(path: str) -> str:
    """Normalize a path that is not on disk yet. The top is empty."""
    return "" if (tidied := posixpath.normpath(path)) == "." else tidied
