"""A place: a folder that file tools work in, with how replies and rules name its files.

A root is one. So are a package, a revision and a clone, which is all that the engines need to know of them.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nearfar.files.tree import Tree
from nearfar.permissions.gate import Outside
from nearfar.permissions.policy import FIRST_ROOT, Mount
from nearfar.places.supply import Supply

if TYPE_CHECKING:
    from nearfar.files.prefilter.candidates import Prefilter
    from nearfar.places.packages.package import Package

Permits = Callable[[str], bool]
"""A test for whether a call may show a path, which is relative to its place."""


class Version(NamedTuple):
    """The state of a package or repository that a place holds. Every reply about the place names it."""

    path: str
    number: str
    """A package's version, or a commit's id."""
    notice: str
    """The sentence that names the version. Empty if the reply names it in another way."""
    synced_at: str = ""


class Place:
    def __init__(
        self,
        tree: Tree,
        prefix: str = "",
        mounts: Sequence[Mount] = FIRST_ROOT,
        *,
        version: Version | None = None,
        holds: Permits | None = None,
        outside: Outside | None = None,
        is_untrusted: bool = False,
        is_redacted: bool = False,
        supply: Supply | None = None,
    ) -> None:
        self.tree = tree
        self.prefix = prefix
        """The text that replies put before its paths, such as `api:` or `pkg:express/`. Empty for the first root."""
        self.mounts = tuple(mounts)
        self.version = version
        self.holds = holds
        """The test for which of the folder's paths belong to it, if not all: packages share `site-packages`."""
        self.outside = outside
        self.is_untrusted = is_untrusted
        self.is_redacted = is_redacted
        """Whether secrets were taken out of its files before they were written to the folder."""
        self.supply = supply or Supply()
        self.checkout: Place | None = None if version else self
        """The root whose history it has."""
        self.commit = ""
        """The commit's id, if the place is a revision of that root."""
        self.package: Package | None = None
        """The package whose files it holds, if it holds one's."""
        self.archive = ""
        """The file in its folder that holds all its files, as a jar does for a package."""
        self.nesting = 0
        """The number of archives that it lies in, itself included."""
        self.searches = 0
        self.prefilter: Prefilter | None = None
        self._filters: dict[tuple[Permits, tuple[str, ...]], Permits] = {}

    @property
    def root(self) -> Path:
        return self.tree.root

    def name(self, path: str) -> str:
        """Spell one of its paths as replies print it and every file tool takes it."""
        return self.prefix + path if path else self.prefix.removesuffix("/")

    def narrowed(self, permits: Permits, without: Sequence[str] = ()) -> Permits:
        """Narrow `permits` to its own paths, less the folders `without`. The same arguments give the same function."""
        holds, folders = self.holds, tuple(f"{folder}/" for folder in without)
        if not (holds or folders):
            return permits

        def permits_here(path: str) -> bool:
            return (not holds or holds(path)) and not f"{path}/".startswith(folders) and permits(path)

        return self._filters.setdefault((permits, folders), permits_here)

    async def aclose(self) -> None:
        """End its index and its watches. It can still be used, and then starts them again."""
        prefilter, self.prefilter = self.prefilter, None
        if prefilter:
            await prefilter.aclose()
        await self.tree.aclose()
