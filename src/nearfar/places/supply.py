"""What a tool needs of a place, and the supply that puts those files into the place's folder."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nearfar.files.patterns import Pattern
from nearfar.files.ripgrep import Problem
from nearfar.files.tree import Tree
from nearfar.files.walking import Scope, TakePaths

if TYPE_CHECKING:
    from nearfar.ranking.query import QueryWord


class Needs(NamedTuple):
    """A file tool's use of its paths. Places and rules go by this, and never by the tool's name."""

    searches: bool = True
    """Whether the tool looks through files that were not named one by one. Then the rules for `search` bind it."""
    names_only: bool = False
    """Whether the tool opens no file."""
    lines: bool = False
    """Whether a path may name lines, as in `app.py:10-20`."""
    missing_files: bool = False
    """Whether a path may name a file that is gone."""
    history: bool = False
    whole_tree: bool = False
    """Whether the tool reads files beyond its paths."""
    ranks_files: bool = False
    """Whether the tool compares all the files in a folder, and can make do with a shortlist."""
    every_file: bool = False
    """Whether the tool reads all the files in a folder, and cannot make do with fewer."""
    finds_symbols: bool = False
    """Whether the tool looks for a definition among the files of a folder."""
    uses_index: bool = False
    """Whether the search index speeds the tool up."""
    levels: int = 0
    """The number of levels of entries that the tool lists from the disk."""


class FileSet(NamedTuple):
    """The files of one place that a call covers."""

    scope: Scope
    accepts: Callable[[str], bool]
    name_globs: Sequence[Sequence[str]] = ()
    """Lists of globs. Every accepted file matches one glob of each list, or lies in a folder that does."""
    type_flags: Sequence[str] = ()
    """ripgrep's flags for the first of those lists."""


class Shortlist(NamedTuple):
    """The files that are ranked, where there are too many to rank all."""

    paths: list[str]
    words: list[str]
    """The words that chose them."""
    matching_files: int
    is_complete: bool
    """Whether every file was considered."""


class Supply:
    """A writer of files into a place's folder, as a call needs them. This base class is for a complete folder."""

    is_complete = True
    has_projects = False
    """Whether each folder at the top is a project of its own, in which globs and missing paths are resolved."""

    async def provide(self, path: str, shown: str) -> None:
        """Write what the call needs of a path that the gate has just admitted."""

    async def gather(self, files: FileSet, pattern: Pattern) -> None:
        """Write every one of these files that the pattern could match."""

    async def walk(self, tree: Tree, files: FileSet, take: TakePaths, most: int | None) -> list[Problem]:
        """Hand `take` the paths, and write nothing. With `most`, so many accepted ones are enough."""
        return await tree.walk(files.scope, take, files.type_flags)

    async def surround(self, file_sets: Sequence[FileSet], names: Sequence[str]) -> list[str]:
        """Write the files with these names in the folders above those written so far. Return all written paths."""
        return []

    async def shortlist(
        self, file_sets: Sequence[FileSet], words: "Sequence[QueryWord]", names: Sequence[str]
    ) -> tuple[Shortlist, int] | None:
        """Write and return a query's best files, with the number to choose from. None if all files are on disk."""
        return None
