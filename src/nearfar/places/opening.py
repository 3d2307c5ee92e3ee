"""What every kind of place needs in order to open a path: the call's side of it, and the places already open."""

from collections.abc import Awaitable, Callable, Hashable
from contextlib import ExitStack
from typing import NamedTuple

from nearfar.errors import Refused
from nearfar.files.paths import LineRange, Location, OutsideRoot, read_paths
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place
from nearfar.text.printable import one_line

MAX_OPEN_PLACES = 64
MAX_INDEXED_PLACES = 4
"""Of those, how many keep their search index and their watches."""


class PathRequest(NamedTuple):
    tool: str
    gate: Gate
    redact: Redactor
    notes: list[str]
    progress: Callable[[float, float | None, str], None]
    opened: list[Place]
    """Each place is added once the gate has admitted it, so that even an error can name its version."""
    held: ExitStack
    """Keeps the trees that the call uses from being evicted, until it ends."""
    open_catalog: "OpenCatalog | None" = None
    """If the call has a `catalog:` path."""


class Found(NamedTuple):
    """A path that the gate has yet to admit."""

    place: Place
    location: Location
    lines: LineRange | None


OpenCatalog = Callable[[str, PathRequest], Awaitable[list[Found]]]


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
    """Those beside the roots that calls have used of late. What is known of a place is kept with it."""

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
