"""Parsing a call's `path` arguments, opening each in its kind of place, and having the gate admit it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, cast

from nearfar.documents.formats import is_archive
from nearfar.errors import Refused, ToolError
from nearfar.files.paths import OutsideRoot, locate, without_lines
from nearfar.permissions.rules import PACKAGES, PLACE_KINDS, REVISIONS
from nearfar.places.place import Place
from nearfar.places.target import Target
from nearfar.places.visit import (
    Found,
    PlaceKind,
    PlaceListing,
    PlaceVisit,
    Shared,
    WrittenPath,
    found_in,
    leads_out,
    tidy,
)
from nearfar.text import lazy_regex
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.places.packages import Packages

MAX_TARGETS = 50

# Neither a drive's letter nor a file's name, as in `app.py:main`, comes before the colon.
_UNKNOWN_PREFIX = lazy_regex(r"(?:[\w/~^-]|\.(?=\d)){2,}:(?!:)")
_KINDS = PLACE_KINDS | {"http": "remotes", "https": "remotes"}
_OTHER_REMOTE = lazy_regex(r"(?:ssh|git|git\+\w+|ftps?)://|git@[\w.-]+:", re.IGNORECASE)
_GIT_SCHEME = lazy_regex(r"\Agit(?:\+|::)(?=https?://)")  # As pip, Cargo and Terraform write it
_PACKAGE_FOLDER = lazy_regex(r"[/\\](?:(?:site|dist)-packages|node_modules)[/\\]")


class Places:
    def __init__(self, shared: Shared) -> None:
        self._shared, self.roots, self._named = shared, shared.root_places, shared.named_roots
        self._kinds: dict[str, PlaceKind] = {}

    @property
    def first(self) -> Place:
        return self.roots[0]

    @property
    def packages(self) -> "Packages":
        return cast("Packages", self._kind(PLACE_KINDS[PACKAGES]))

    async def start_indexing(self) -> None:
        for place in map(self._indexed, self.roots):
            if place.prefilter:
                await place.prefilter.start()

    async def aclose(self) -> None:
        await self._shared.open_places.aclose()
        for root in self.roots:
            await root.aclose()

    def parse(self, text: str) -> WrittenPath:
        """Split one path at its prefix. A file that really has such a name wins."""
        name, colon, rest = _GIT_SCHEME.sub("", text).partition(":")
        spellings = (each for each in (text, without_lines(text)) if ":" in each)
        is_prefix = colon and (name in self._named or name.lower() in _KINDS)
        if not is_prefix or any(os.path.lexists(self.first.root / each) for each in spellings):
            return WrittenPath(text, "", text)
        if root := self._named.get(name):
            if rest.startswith(f"{REVISIONS}:") and not os.path.lexists(root.root / rest):
                return WrittenPath(text, _KINDS[REVISIONS], rest.partition(":")[2], root)
            return WrittenPath(text, "", rest, root)
        if name.lower() in PLACE_KINDS or rest.startswith("//"):
            return WrittenPath(text, _KINDS[name.lower()], rest)
        return WrittenPath(text, "", text)

    def parse_all(self, written: Sequence[str]) -> list[WrittenPath]:
        paths = [self.parse(piece) for text in written for piece in self._pieces(text)]
        _check_count(len(paths))
        return paths

    async def listing(self, paths: Sequence[WrittenPath], visit: PlaceVisit) -> PlaceListing | None:
        """List the places of a kind, if the only path is its bare prefix and it has such a list."""
        is_bare = len(paths) == 1 and paths[0].kind and not paths[0].rest.rstrip("/.")
        return await self._kind(paths[0].kind).listing(visit) if is_bare else None

    async def admit(self, paths: Sequence[WrittenPath], visit: PlaceVisit) -> list[Target]:
        """Find the files and folders that a call's paths name, and admit them. No path names every root."""
        if not paths:
            return await self._admit_roots(visit)
        visit.has_one_path = len(paths) == 1 and "," not in paths[0].text
        named = [await self._open(path, visit) for path in paths]
        # A package may have any number of modules, which count as the one path that named them.
        _check_count(sum(len(found) if "," in path.text else 1 for path, found in zip(paths, named, strict=True)))
        return [
            await self._admit_existing(each, visit) for each in dict.fromkeys(each for found in named for each in found)
        ]

    def _kind(self, module: str) -> PlaceKind:
        if module not in self._kinds:
            self._kinds[module] = import_module(f"{__package__}.{module}").KIND(self._shared)
        return self._kinds[module]

    async def _admit_roots(self, visit: PlaceVisit) -> list[Target]:
        targets = []
        for place in self.roots:
            try:
                target = await self._admit_existing(found_in(place, ".")[0], visit)
            except ToolError as error:
                if place is self.first:
                    raise
                visit.notes.append(f"The root {place.prefix} was left out. {error}")
                continue
            # A root inside this one has a target of its own.
            target.permits = place.narrowed(target.permits, [each.inner[:-1] for each in place.mounts if each.inner])
            targets.append(target)
        return targets

    def _pieces(self, text: str) -> list[str]:
        """Split a list of paths at each comma before a prefix. Any other comma may be part of a file's name."""
        names = "|".join(map(re.escape, (*self._named, *_KINDS)))
        is_one = "," not in text or os.path.lexists(self.first.root / text)
        return [text] if is_one else re.split(rf",\s*(?=(?:{names}):)", text)

    async def _open(self, path: WrittenPath, visit: PlaceVisit) -> list[Found]:
        if path.kind:
            return await self._kind(path.kind).open(path, visit)
        if path.root:
            return found_in(path.root, path.rest)
        if _OTHER_REMOTE.match(path.text) and not os.path.lexists(self.first.root / path.text):
            raise ToolError("A remote repository is fetched over http or https only. Give its https:// address.")
        return await self._open_file(path.text, visit)

    async def _open_file(self, text: str, visit: PlaceVisit) -> list[Found]:
        """Open a path with no prefix. It may still lie in a further root or a package, as a stack trace's does."""
        if text.startswith("file:///") and not os.path.lexists(self.first.root / "file:"):
            from urllib.request import url2pathname

            text = url2pathname(text.removeprefix("file://"))
        whole = os.path.join(self.first.root, os.path.expanduser(text))
        try:
            found = found_in(self.first, text)
        except OutsideRoot:
            if len(pieces := [piece.strip() for piece in text.split(",")]) > 1 and all(pieces):
                _check_count(len(pieces))
                return [found for piece in pieces for found in await self._open(self.parse(piece), visit)]
            for place in self.roots[1:]:
                with suppress(OutsideRoot):
                    return found_in(place, whole)
            if not (found := await self.packages.open_absolute(whole)):
                raise
            return found
        if os.path.isabs(text) and _PACKAGE_FOLDER.search(text[len(str(self.first.root)) :]):
            with suppress(ToolError):
                versions = [each.place.version for each in await self.packages.open_absolute(whole)]
                visit.notes.extend(version.notice for version in versions if version)
        return found

    async def _admit_existing(self, found: Found, visit: PlaceVisit) -> Target:
        if not visit.needs.history and (split := _at_archive(found)):
            return await self._admit_member(*split, visit)
        target = await self._admit(found, visit)
        if not target.exists() and not visit.needs.missing_files:
            if other := self._in_further_root(found, visit):
                raise ToolError(one_line(f"No file or folder {target.shown}. Did you mean {other}?"))
            try:
                location = locate(found.place.root, await target.completed())
            except ToolError as error:
                if hint := self._prefix_hint(found):
                    raise ToolError(f"{error} {hint}") from None
                raise
            meant = await self._admit(found._replace(location=location), visit)
            visit.notes.append(f"{target.shown} was taken to be {meant.shown}.")
            (target := meant).exists()
            if not visit.needs.history and (split := _at_archive(found._replace(location=location))):
                return await self._admit_member(*split, visit)
        return target

    async def _admit_member(self, archive: Found, path: str, visit: PlaceVisit) -> Target:
        from nearfar.places.archives import Archive

        opened = Archive(self._shared, await self._admit(archive._replace(lines=None), visit), visit)
        place = await opened.open(path)
        found = Found(place, locate(place.root, path or "."), archive.lines)
        if not os.path.lexists(found.location.absolute) and not _at_archive(found):
            missing = await self._admit(found, visit)
            visit.notes.append(
                f"{missing.shown} was taken to be {one_line(place.name(path := await missing.completed()))}."
            )
            place = await opened.open(path)
            found = Found(place, locate(place.root, path), archive.lines)
        return await self._admit_existing(found, visit)

    def _prefix_hint(self, missing: Found) -> str:
        """Return a hint for git's own `HEAD~1:app.py`, or a root's name misspelt."""
        if missing.place is not self.first or not _UNKNOWN_PREFIX.match(path := missing.location.names[0]):
            return ""
        roots = f" Further roots: {' '.join(each.prefix for each in self.roots[1:])}" if self.roots[1:] else ""
        return one_line(f"For a revision, write {REVISIONS}:{path[:200]}.{roots}")

    def _in_further_root(self, missing: Found, visit: PlaceVisit) -> str:
        """Guess what `src/app.py` or `api/src/app.py` may mean, if the first root lacks it."""
        if missing.place is not self.first:
            return ""
        path = missing.location.names[0]
        name, _, rest = path.partition("/")
        guesses = [(self._named[name], rest)] if name in self._named else []
        for place, guess in (*guesses, *((each, path) for each in self.roots[1:])):
            with suppress(Refused):
                location = locate(place.root, guess or ".")
                if all(map(visit.gate.unasked(place.mounts), location.names)) and os.path.exists(location.absolute):
                    return place.name(guess) or "."
        return ""

    async def _admit(self, found: Found, visit: PlaceVisit) -> Target:
        place, location, lines = found
        if place.holds and not all(map(place.holds, location.names)):
            raise leads_out(place, location.names[0])
        shown = one_line(place.name(location.names[0]) or ".")
        permits = await visit.gate.admit_path(location.names, shown, place.mounts, place.outside)
        visit.opened.append(place)
        target = Target(place, location, place.narrowed(permits), lines)
        await place.supply.provide(target.relative, target.shown)
        visit.redact.has_redacted |= place.is_redacted
        place.searches += visit.needs.uses_index
        # Many packages and revisions are looked at only once, which an index would not repay.
        if place.supply.is_complete and (not place.version or place.searches > 1):
            self._indexed(place)
        return target

    def _indexed(self, place: Place) -> Place:
        if self._shared.settings.index and not place.prefilter:
            from nearfar.files.prefilter.candidates import Prefilter

            place.prefilter = Prefilter(place.tree, self._shared.settings.redactor())
        return place


def _at_archive(found: Found) -> tuple[Found, str] | None:
    """Split a path at the first archive on its way, into that file and the path inside it."""
    place, location, _ = found
    if place.archive:
        return found._replace(location=locate(place.root, place.archive)), location.relative
    parts = location.names[0].replace("\\", "/").split("/")
    for count in (count for count, name in enumerate(parts, 1) if is_archive(name)):
        file = locate(place.root, "/".join(parts[:count]))
        if place.supply.is_complete and os.path.isfile(file.absolute):
            return found._replace(location=file), tidy("/".join(parts[count:]) or ".")
    return None


def _check_count(count: int) -> None:
    if count > MAX_TARGETS:
        raise ToolError(f"There are {count} paths, and the most is {MAX_TARGETS}. Name a folder, or use a glob.")
