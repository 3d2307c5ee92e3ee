"""What the engines ask of a place whose files are elsewhere, as the catalog's are.

Such a place has a folder for one call. The supply picks files and writes them there, and all else is done as usual.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from nearfar.code.find.query import CodeQuery
    from nearfar.code.find.report import Report
    from nearfar.code.find.shortlist import Shortlist
    from nearfar.files.patterns import Pattern
    from nearfar.files.walking import TakePaths
    from nearfar.places.areas import SearchArea
    from nearfar.places.target import Target


class Supply(Protocol):
    async def provide(self, target: "Target", tool: str) -> None:
        """Write what the tool needs of a path that the gate has just admitted."""

    async def gather(self, area: "SearchArea", pattern: "Pattern") -> None:
        """Write every file of the area that the pattern could match."""

    async def walk(self, area: "SearchArea", take: "TakePaths", most: int | None) -> None:
        """Hand `take` the area's paths, and write nothing. With `most`, so many accepted ones are enough."""

    async def surround(self, areas: Sequence["SearchArea"], manifests: Sequence[str]) -> list[str]:
        """Also write the files that say what imports mean, above those that are there. Returns the paths of all."""

    async def shortlist(
        self, targets: Sequence["Target"], query: "CodeQuery", report: "Report | None"
    ) -> "tuple[Shortlist, int]":
        """Write the files that are likeliest to answer. Returns them, and how many they were chosen from."""
