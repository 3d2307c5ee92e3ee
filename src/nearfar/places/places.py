"""From a call's `path` arguments to the targets that the gate has admitted, in whichever places they lie.

Each kind of place beyond the roots is imported when a path first names one.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.errors import Refused, ToolError
from nearfar.files.paths import OutsideRoot, locate, without_lines
from nearfar.files.roots import Root, mounts_of
from nearfar.files.tree import ScanQueue, Tree
from nearfar.permissions.rules import CATALOG, PACKAGES, REVISIONS
from nearfar.places.opening import Found, OpenPlaces, PathRequest, found_in, leads_out
from nearfar.places.place import Place
from nearfar.places.target import Target
from nearfar.runtime.cache import MemoryCache
from nearfar.settings import Settings
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.places.packages.places import Packages
    from nearfar.places.remotes import Remotes
    from nearfar.places.revisions import Revisions
    from nearfar.runtime.store import DiskStore
    from nearfar.runtime.trees import TreeStore
    from nearfar.web.git_remotes import GitRemotes

MAX_TARGETS = 50

# Neither a drive's letter nor a file's name, as in `app.py:main`, comes before the colon.
_UNKNOWN_PREFIX = re.compile(r"(?:[\w/~^-]|\.(?=\d)){2,}:(?!:)")
_OTHER_PLACES = (PACKAGES, REVISIONS, CATALOG, "http", "https")
_OTHER_REMOTE = re.compile(r"(?:ssh|git|git\+\w+|ftps?)://|git@[\w.-]+:", re.IGNORECASE)
_PACKAGE_FOLDER = re.compile(r"[/\\](?:(?:site|dist)-packages|node_modules)[/\\]")


class Places:
    def __init__(
        self,
        roots: Sequence[Root],
        settings: Settings,
        denies_file: Callable[[Path], bool],
        cache: MemoryCache,
        trees: Callable[[], "TreeStore"],
        store: Callable[[], "DiskStore"],
        git_remotes: Callable[[], "GitRemotes"],
    ) -> None:
        self._roots, self._settings, self._denies_file, self._cache = roots, settings, denies_file, cache
        self._trees, self._store, self._git_remotes = trees, store, git_remotes
        self.queue, self.open_places = ScanQueue(), OpenPlaces()
        self.roots = [
            Place(Tree(root.folder, self.queue), root.place and f"{root.place}:", mounts_of(root.folder, roots))
            for root in roots
        ]
        self._named = {name: place for root, place in zip(roots, self.roots, strict=True) for name in root.names}

    @property
    def first(self) -> Place:
        return self.roots[0]

    @cached_property
    def packages(self) -> "Packages":
        from nearfar.places.packages.places import Packages

        return Packages(self._roots, self._settings, self._denies_file, self.open_places, self.queue)

    async def start_indexing(self) -> None:
        for place in map(self._indexed, self.roots):
            if place.prefilter:
                await place.prefilter.start()

    async def aclose(self) -> None:
        await self.open_places.aclose()
        for root in self.roots:
            await root.aclose()

    def place_named(self, text: str) -> str:
        """What a path has before its colon, if that names a place. A file that really has such a name wins."""
        name, colon, _ = text.partition(":")
        name = name if name in self._named else name.lower()
        if not colon or name not in (*self._named, *_OTHER_PLACES):
            return ""
        spellings = (each for each in (text, without_lines(text)) if ":" in each)
        return "" if any(os.path.lexists(self.first.root / each) for each in spellings) else name

    def names_catalog(self, written: Sequence[str]) -> bool:
        return any(self.place_named(piece) == CATALOG for text in written for piece in self._pieces(text))

    async def admit(self, written: Sequence[str], request: PathRequest) -> list[Target]:
        """The files and folders that a call's paths name; every root if it has none."""
        if not written:
            return await self._admit_roots(request)
        pieces = [piece for text in written for piece in self._pieces(text)]
        _check_count(len(pieces))
        named = [await self._open(piece, request) for piece in pieces]
        # A package may have any number of modules, which count as the one path that named them.
        _check_count(sum(len(found) if "," in piece else 1 for piece, found in zip(pieces, named, strict=True)))
        return [
            await self._admit_existing(each, request)
            for each in dict.fromkeys(each for found in named for each in found)
        ]

    async def _admit_roots(self, request: PathRequest) -> list[Target]:
        targets = []
        for place in self.roots:
            try:
                target = await self._admit_existing(found_in(place, ".")[0], request)
            except ToolError as error:
                if place is self.first:
                    raise
                request.notes.append(f"The root {place.prefix} was left out. {error}")
                continue
            # A root inside this one has a target of its own.
            target.permits = place.narrowed(target.permits, [each.inner[:-1] for each in place.mounts if each.inner])
            targets.append(target)
        return targets

    def _pieces(self, text: str) -> list[str]:
        """A comma before a place starts a new path. Any other is left to the place, where a file may have it."""
        names = "|".join(map(re.escape, (*self._named, *_OTHER_PLACES)))
        is_one = "," not in text or os.path.lexists(self.first.root / text)
        return [text] if is_one else re.split(rf",\s*(?=(?:{names}):)", text)

    async def _open(self, text: str, request: PathRequest) -> list[Found]:
        name, rest = self.place_named(text), text.partition(":")[2]
        if name == PACKAGES:
            if not rest.strip("/"):
                raise ToolError("Name one package, as in pkg:requests. To list them, use ls with only pkg: as path.")
            return await self.packages.open(rest)
        if name == CATALOG and request.open_catalog:
            return await request.open_catalog(rest, request)
        if name == REVISIONS:
            ref, path = _ref_and_path(rest)
            root, colon, inner = path.partition(":")
            place, path = (self._named[root], inner) if colon and root in self._named else (self.first, path)
            return await self._revisions.open(place, ref, path, request)
        if name in self._named:
            if rest.startswith(f"{REVISIONS}:") and not os.path.lexists(self._named[name].root / rest):
                return await self._revisions.open(self._named[name], *_ref_and_path(rest[4:]), request)
            return found_in(self._named[name], rest)
        if name and rest.startswith("//"):
            return await self._remotes.open(text, request)
        if _OTHER_REMOTE.match(text) and not os.path.lexists(self.first.root / text):
            raise ToolError("A remote repository is fetched over http or https only. Give its https:// address.")
        return await self._open_file(text, request)

    async def _open_file(self, text: str, request: PathRequest) -> list[Found]:
        """A path with no place may still lie in a further root or in a package, as one from a stack trace does."""
        if text.startswith("file:///") and not os.path.lexists(self.first.root / "file:"):
            from urllib.request import url2pathname

            text = url2pathname(text.removeprefix("file://"))
        whole = os.path.join(self.first.root, os.path.expanduser(text))
        try:
            found = found_in(self.first, text)
        except OutsideRoot:
            if len(pieces := [piece.strip() for piece in text.split(",")]) > 1 and all(pieces):
                _check_count(len(pieces))
                return [found for piece in pieces for found in await self._open(piece, request)]
            for place in self.roots[1:]:
                with suppress(OutsideRoot):
                    return found_in(place, whole)
            if not (found := await self.packages.open_absolute(whole)):
                raise
            return found
        if os.path.isabs(text) and _PACKAGE_FOLDER.search(text[len(str(self.first.root)) :]):
            with suppress(ToolError):
                versions = [each.place.version for each in await self.packages.open_absolute(whole)]
                request.notes.extend(version.notice for version in versions if version)
        return found

    async def _admit_existing(self, found: Found, request: PathRequest) -> Target:
        target = await self._admit(found, request)
        if not target.exists() and request.tool != "history":  # A file that is gone has a history.
            if other := self._in_further_root(found, request):
                raise ToolError(one_line(f"No file or folder {target.shown}. Did you mean {other}?"))
            try:
                location = locate(found.place.root, await target.completed())
            except ToolError as error:
                if hint := self._prefix_hint(found):
                    raise ToolError(f"{error} {hint}") from None
                raise
            meant = await self._admit(found._replace(location=location), request)
            request.notes.append(f"{target.shown} was taken to be {meant.shown}.")
            (target := meant).exists()
        return target

    def _prefix_hint(self, missing: Found) -> str:
        """For git's own `HEAD~1:app.py`, or a root's name misspelt."""
        if missing.place is not self.first or not _UNKNOWN_PREFIX.match(path := missing.location.names[0]):
            return ""
        roots = f" Further roots: {' '.join(each.prefix for each in self.roots[1:])}" if self.roots[1:] else ""
        return one_line(f"For a revision, write {REVISIONS}:{path[:200]}.{roots}")

    def _in_further_root(self, missing: Found, request: PathRequest) -> str:
        """What `src/app.py` or `api/src/app.py` may mean, if the first root lacks it."""
        if missing.place is not self.first:
            return ""
        path = missing.location.names[0]
        name, _, rest = path.partition("/")
        guesses = [(self._named[name], rest)] if name in self._named else []
        for place, guess in (*guesses, *((each, path) for each in self.roots[1:])):
            with suppress(Refused):
                location = locate(place.root, guess or ".")
                if all(map(request.gate.unasked(place.mounts), location.names)) and os.path.exists(location.absolute):
                    return place.name(guess) or "."
        return ""

    async def _admit(self, found: Found, request: PathRequest) -> Target:
        place, location, lines = found
        if place.holds and not all(map(place.holds, location.names)):
            raise leads_out(place, location.names[0])
        shown = one_line(place.name(location.names[0]) or ".")
        permits = await request.gate.admit_path(location.names, shown, place.mounts, place.outside)
        request.opened.append(place)
        target = Target(place, location, place.narrowed(permits), lines)
        if place.supply:
            await place.supply.provide(target, request.tool)
            return target
        place.searches += request.tool in ("search", "references")
        # Many packages and revisions are looked at only once, which an index would not repay.
        if not place.version or place.searches > 1:
            self._indexed(place)
        return target

    def _indexed(self, place: Place) -> Place:
        if self._settings.index and not place.prefilter:
            from nearfar.files.prefilter.candidates import Prefilter

            place.prefilter = Prefilter(place.tree, self._settings.redactor())
        return place

    @cached_property
    def _revisions(self) -> "Revisions":
        from nearfar.places.revisions import Revisions

        return Revisions(self._trees(), self._store(), self._cache, self.open_places, self.queue)

    @cached_property
    def _remotes(self) -> "Remotes":
        from nearfar.places.remotes import Remotes

        return Remotes(self._git_remotes(), self._trees(), self.open_places, self.queue)


def _ref_and_path(text: str) -> tuple[str, str]:
    """The colon in `main@{2024-05-01 10:00}` is part of the ref."""
    end = text.find(":", braced.end() if (braced := re.match(r"[^:{]*\{[^}]*\}", text)) else 0)
    return (text, "") if end < 0 else (text[:end], text[end + 1 :])


def _check_count(count: int) -> None:
    if count > MAX_TARGETS:
        raise ToolError(f"There are {count} paths, and the most is {MAX_TARGETS}. Name a folder, or use a glob.")
