"""From a call's `path` arguments to the targets that the gate has admitted, in whichever places they lie."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from nearfar.errors import ToolError
from nearfar.permissions.gate import Gate
from nearfar.settings import Settings
from nearfar.sources.paths import LineRange, Location, OutsideRoot, locate, read_paths, without_lines
from nearfar.sources.place import Place
from nearfar.sources.roots import Root, mounts_of
from nearfar.sources.target import Target
from nearfar.sources.tree import ScanQueue, Tree
from nearfar.text.printable import one_line

MAX_TARGETS = 50


class PathRequest(NamedTuple):
    tool: str
    gate: Gate
    notes: list[str]
    progress: Callable[[float, float | None, str], None]


class Places:
    def __init__(self, roots: Sequence[Root], settings: Settings) -> None:
        self._settings, self._queue = settings, ScanQueue()
        self.roots = [
            Place(Tree(root.folder, self._queue), root.place and f"{root.place}:", mounts_of(root.folder, roots))
            for root in roots
        ]
        self._named = {name: place for root, place in zip(roots, self.roots, strict=True) for name in root.names}

    @property
    def first(self) -> Place:
        return self.roots[0]

    async def start_indexing(self) -> None:
        for place in map(self._indexed, self.roots):
            if place.prefilter:
                await place.prefilter.start()

    async def aclose(self) -> None:
        for place in self.roots:
            await place.aclose()

    async def admit(self, written: Sequence[str], request: PathRequest) -> list[Target]:
        """The files and folders that a call's paths name; every root if it has none."""
        if not written:
            return await self._admit_roots(request)
        named = [each for text in written for piece in self._pieces(text) for each in await self._open(piece, request)]
        if len(named) > MAX_TARGETS:
            raise ToolError(
                f"There are {len(named)} paths, and the most is {MAX_TARGETS}. Name a folder, or use a glob."
            )
        return [await self._admit_existing(*each, request) for each in dict.fromkeys(named)]

    async def _admit_roots(self, request: PathRequest) -> list[Target]:
        targets = []
        for place in self.roots:
            try:
                target = await self._admit_existing(place, locate(place.root, "."), None, request)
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
        return re.split(rf",\s*(?=(?:{'|'.join(map(re.escape, self._named))}):)", text) if self._named else [text]

    async def _open(self, text: str, request: PathRequest) -> list[tuple[Place, Location, LineRange | None]]:
        name, colon, rest = text.partition(":")
        if colon and name in self._named and not self._is_file_name(text):
            return _within(self._named[name], rest or ".")
        for place in self.roots:
            with suppress(OutsideRoot):
                return _within(place, text if place is self.first else os.path.join(self.first.root, text))
        return _within(self.first, text)

    def _is_file_name(self, text: str) -> bool:
        return any(os.path.lexists(self.first.root / each) for each in (text, without_lines(text)) if ":" in each)

    async def _admit_existing(
        self, place: Place, location: Location, lines: LineRange | None, request: PathRequest
    ) -> Target:
        target = await self._admit_one(place, location, lines, request.gate)
        if not target.exists():
            found = await self._admit_one(place, locate(place.root, await target.completed()), lines, request.gate)
            request.notes.append(f"{target.shown} was taken to be {found.shown}.")
            (target := found).exists()
        return target

    async def _admit_one(self, place: Place, location: Location, lines: LineRange | None, gate: Gate) -> Target:
        shown = one_line(place.name(location.names[0]) or ".")
        permits = await gate.admit_path(location.names, shown, place.mounts, place.outside)
        return Target(self._indexed(place), location, place.narrowed(permits), lines)

    def _indexed(self, place: Place) -> Place:
        if self._settings.index and not place.prefilter:
            from nearfar.search.prefilter.candidates import Prefilter

            place.prefilter = Prefilter(place.tree)
        return place


def _within(place: Place, text: str) -> list[tuple[Place, Location, LineRange | None]]:
    return [(place, *each) for each in read_paths(place.root, text)]
