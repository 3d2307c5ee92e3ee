"""`catalog:` for one call: a temporary folder that gets just the files which the call turns out to need."""

import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.patterns import Pattern
from nearfar.files.ripgrep import Problem
from nearfar.files.tree import ScanQueue, Tree
from nearfar.files.walking import Scope, TakePaths, is_inside
from nearfar.permissions.policy import ANY_FOLDER, WITHIN, Mount
from nearfar.permissions.rules import CATALOG
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Json
from nearfar.places.catalog.entries import FileEntry, State
from nearfar.places.catalog.folder import LocalCopy
from nearfar.places.catalog.listing import BY_SCORE, SOURCE_FIRST, EntryListing
from nearfar.places.catalog.view import MAX_EXAMINED, OUT_OF_TIME, CatalogView, EntrySelection, Limit
from nearfar.places.place import Place, Version
from nearfar.places.supply import FileSet, Needs, Shortlist, Supply
from nearfar.ranking.query import QueryWord
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import in_joined_thread
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line

PREFIX = f"{CATALOG}:"
MOUNTS = (Mount(CATALOG), Mount(WITHIN, inner=ANY_FOLDER))
"""The names that rules have for the catalog's files. A rule such as `read(secrets/**)` holds in each repository."""
MAX_CANDIDATES = Limit(5_000, 50_000_000)
MAX_LISTED = Limit(100_000)
MAX_SHORTLIST = Limit(200, 6_000_000)
MAX_UNSEARCHED_COUNTED = 20

_MAX_PATHS_A_QUERY = 50_000
_WHY_NO_CONTENT = {
    State.BINARY: "a binary file",
    State.DOCUMENT: "a PDF or Office file",
    State.LARGE: "over 1 MB",
}


class _CatalogTree(CommitTree):
    """A tree whose walk lists what the catalog has, and not what is on disk."""

    def __init__(self, root: Path, queue: ScanQueue, supply: "CatalogSupply") -> None:
        super().__init__(root, queue)
        self._supply = supply
        self.tops = []

    async def walk_at_once(self, scope: Scope, take: TakePaths, flags: Sequence[str] = ()) -> list[Problem]:
        take(await self._supply.paths_under(scope.path))
        return []


class CatalogSupply(Supply):
    is_complete, has_projects = False, True

    def __init__(self, view: CatalogView, root: Path, queue: ScanQueue, needs: Needs) -> None:
        self._view, self._copy, self._needs = view, LocalCopy(view, root), needs
        self.place = Place(
            _CatalogTree(root, queue, self),
            PREFIX,
            MOUNTS,
            version=Version(PREFIX, "", ""),
            supply=self,
            is_redacted=True,
        )
        self._found: dict[str, FileEntry | None] = {}
        self._listed: dict[tuple[str, int], list[FileEntry]] = {}
        self.has_no_literal = False
        """Whether a pattern gave the engine nothing to narrow by."""
        self.unsearched: dict[str, FileEntry] = {}
        """Files in a search's scope whose text the catalog lacks."""
        self.has_more_unsearched = False

    async def locate(self, path: str) -> FileEntry | None:
        """Create a path on disk if the catalog has it. Returns its entry if it is a file."""
        if path not in self._found:
            if "/" not in path:
                self._found[path] = None
                if not path or (await self._view.look_up(path)).commit:
                    self._copy.add_folder(path)
                return None
            found = await self._view.select(path, EntryListing(queries.all_of([]), first_page=5), bool, Limit(1))
            self._found[path] = file = next((entry for entry in found.entries if entry.path == path), None)
            if file:
                self._copy.stand_in([file])
            elif found.entries:
                self._copy.add_folder(path)
            else:
                self._view.require_whole()
        return self._found[path]

    async def provide(self, path: str, shown: str) -> None:
        file, on_disk = await self.locate(path), self.place.root / path
        if not file and self._needs.levels and on_disk.is_dir():
            await self._lay_out(path)
        if not file or self._needs.names_only:
            return
        if not file.state.has_content:
            raise ToolError(
                f"{shown} is {_WHY_NO_CONTENT[file.state]} ({file.size:,} bytes), "
                "so the catalog has only its name. Read it from the repository itself."
            )
        await self._copy.fetch([file])
        if file.path not in self._copy.files:
            self._view.require_whole()
        if file.state is State.LINK:
            leads_to = one_line(decode(on_disk.read_bytes()))
            raise ToolError(f"{shown} is a link to {leads_to}, and the catalog follows no links.")

    async def gather(self, files: FileSet, pattern: Pattern) -> None:
        folder, named, literals = files.scope.path, _named(files), queries.may_match(pattern)
        self.has_no_literal |= literals is None
        candidates = EntryListing(queries.all_of([literals, *named, queries.in_state(State.TEXT)]), SOURCE_FIRST)
        lacking = queries.all_of([*named, queries.in_state(State.LARGE, State.DOCUMENT)])

        def wanted(entry: FileEntry) -> bool:
            return files.accepts(entry.path)

        await self._view.prepare(folder)
        listing = EntryListing(lacking, first_page=MAX_UNSEARCHED_COUNTED)
        async with alongside(self._view.glance(folder, listing, wanted)) as glance:
            selection = await self._view.select(folder, candidates, wanted, MAX_CANDIDATES)
            await self._copy.fetch(selection.entries)
            unsearched = await glance
        self.unsearched |= {entry.path: entry for entry in unsearched.entries}
        self.has_more_unsearched |= unsearched.is_cut
        self._note_cut(
            selection,
            f"only the first {len(selection.entries):,} candidate files were searched, source files first, "
            f"as the cap is {MAX_CANDIDATES.files:,} files or {MAX_CANDIDATES.size_bytes / 1e6:g} MB",
        )

    async def walk(self, tree: Tree, files: FileSet, take: TakePaths, most: int | None) -> list[Problem]:
        def wanted(entry: FileEntry) -> bool:
            return entry.state is not State.LINK and files.accepts(entry.path)

        listing = EntryListing(queries.all_of(_named(files)))
        listing, limit = (listing._replace(first_page=10), Limit(most)) if most else (listing, MAX_LISTED)
        selection = await self._view.select(files.scope.path, listing, wanted, limit)
        if not most:
            self._note_cut(selection, _LISTING_CUT)
        take([entry.path for entry in selection.entries])
        return []

    async def paths_under(self, folder: str) -> list[str]:
        return [entry.path for entry in await self._entries_under(folder) if entry.state is not State.LINK]

    async def surround(self, file_sets: Sequence[FileSet], names: Sequence[str]) -> list[str]:
        folders = {""}
        for path in self._copy.files:
            while (path := posixpath.dirname(path)) not in folders:
                folders.add(path)

        is_accepted = partial(_is_among, file_sets)
        paths = [f"{folder}/{name}" for folder in sorted(folders - {""}, key=len) for name in names]
        listing = EntryListing(queries.all_of([queries.at(paths[:_MAX_PATHS_A_QUERY]), queries.in_state(State.TEXT)]))
        selection = await self._view.select("", listing, lambda entry: is_accepted(entry.path), MAX_CANDIDATES)
        await self._copy.fetch(selection.entries)
        return sorted(filter(is_accepted, self._copy.files))

    async def shortlist(
        self, file_sets: Sequence[FileSet], words: Sequence[QueryWord], names: Sequence[str]
    ) -> tuple[Shortlist, int]:
        folders = [files.scope.path for files in file_sets]
        scored = {
            "bool": {"must": queries.about(words, names[:20]), "filter": queries.all_of([queries.within(folders)])}
        }

        def wanted(entry: FileEntry) -> bool:
            return _is_among(file_sets, entry.path)

        listing = EntryListing(scored, BY_SCORE, MAX_SHORTLIST.files + 20)
        entries, is_cut, total = await self._view.select("", listing, wanted, MAX_SHORTLIST)
        await self._copy.fetch(entries)
        paths = sorted(entry.path for entry in entries if entry.path in self._copy.files)
        repositories = {folder.partition("/")[0] for folder in folders}
        searched = sum(each.files for each in await self._view.all() if repositories & {"", each.name})
        return Shortlist(paths, [word.text for word in words], total if is_cut else len(paths), True), searched

    async def _entries_under(self, folder: str, skips_below: int = 0) -> list[FileEntry]:
        if (key := (folder, skips_below)) not in self._listed:
            listing = EntryListing(queries.all_of([]), skips_below=skips_below)
            selection = await self._view.select(folder, listing, bool, MAX_LISTED)
            self._note_cut(selection, _LISTING_CUT)
            self._listed[key] = selection.entries
        return self._listed[key]

    async def _lay_out(self, folder: str) -> None:
        """Write a folder's entries as empty files. At depth 1, one file from each subfolder is enough."""
        depth = folder.count("/") + bool(folder) + self._needs.levels
        entries = await self._entries_under(folder, depth if self._needs.levels == 1 else 0)

        def write() -> None:
            files = [entry for entry in entries if entry.path.count("/") < depth]
            for path in {"/".join(entry.path.split("/")[:-1][:depth]) for entry in entries}:
                self._copy.add_folder(path)
            self._copy.stand_in(files)
            self._copy.stand_in_links(files)

        await in_joined_thread(write)

    def _note_cut(self, selection: EntrySelection, gap: str) -> None:
        if selection.is_cut and OUT_OF_TIME not in self._view.gaps:
            self._view.gaps[gap] = None


_LISTING_CUT = f"a listing stops at {MAX_LISTED.files:,} files, or when it has looked at {MAX_EXAMINED:,}"


def _is_among(file_sets: Sequence[FileSet], path: str) -> bool:
    return any(is_inside(path, files.scope.path) and files.accepts(path) for files in file_sets)


def _named(files: FileSet) -> list[Json | None]:
    return [queries.may_be_named(globs) for globs in files.name_globs]
