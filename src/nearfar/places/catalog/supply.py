"""`catalog:` for one call: a temporary folder that gets just the files which the call turns out to need."""

import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.files.full_tree import CommitTree
from nearfar.files.patterns import Pattern
from nearfar.files.ripgrep import Problem
from nearfar.files.tree import ScanQueue
from nearfar.files.walking import Scope, TakePaths, is_inside
from nearfar.permissions.policy import ANY_FOLDER, WITHIN, Mount
from nearfar.permissions.rules import CATALOG
from nearfar.places.areas import SearchArea
from nearfar.places.catalog import queries
from nearfar.places.catalog.cluster import Json
from nearfar.places.catalog.entries import FileEntry, State
from nearfar.places.catalog.folder import LocalCopy
from nearfar.places.catalog.listing import BY_SCORE, SOURCE_FIRST, EntryListing
from nearfar.places.catalog.view import MAX_EXAMINED, OUT_OF_TIME, CatalogView, EntrySelection, Limit
from nearfar.places.place import Place, Version
from nearfar.places.target import Target
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import in_joined_thread
from nearfar.text.decoding import decode
from nearfar.text.printable import one_line

if TYPE_CHECKING:
    from nearfar.code.find.query import CodeQuery
    from nearfar.code.find.report import Report
    from nearfar.code.find.shortlist import Shortlist

PREFIX = f"{CATALOG}:"
MOUNTS = (Mount(CATALOG), Mount(WITHIN, inner=ANY_FOLDER))
"""A rule such as `read(secrets/**)` holds in each repository."""
MAX_CANDIDATES = Limit(5_000, 50_000_000)
MAX_LISTED = Limit(100_000)
MAX_SHORTLIST = Limit(200, 6_000_000)
MAX_UNSEARCHED_COUNTED = 20

_PACKAGE_FILES = ("__init__.py", "index.js", "index.ts", "index.mjs", "lib.rs", "main.rs", "mod.rs")
"""They pass on names that they need not mention."""
_MAX_PATHS_A_QUERY = 50_000
_WHY_NO_CONTENT = {
    State.BINARY: "a binary file",
    State.DOCUMENT: "a PDF or Office file",
    State.LARGE: "over 1 MB",
}


class _CatalogTree(CommitTree):
    """A walk lists what the catalog has, and not what is on disk."""

    def __init__(self, root: Path, queue: ScanQueue, supply: "CatalogSupply") -> None:
        super().__init__(root, queue)
        self._supply = supply
        self.tops = []

    async def walk_at_once(self, scope: Scope, take: TakePaths, flags: Sequence[str] = ()) -> list[Problem]:
        take(await self._supply.paths_under(scope.path))
        return []


class CatalogSupply:
    def __init__(self, view: CatalogView, root: Path, queue: ScanQueue, listed_levels: int) -> None:
        """`listed_levels` is how far below its paths the call lists entries from the disk, as `ls` does."""
        self._view, self._copy, self._listed_levels = view, LocalCopy(view, root), listed_levels
        self.place = Place(
            _CatalogTree(root, queue, self),
            PREFIX,
            MOUNTS,
            version=Version(PREFIX, "", ""),
            supply=self,
            is_redacted=True,
        )
        self._found: dict[str, FileEntry | None] = {}
        self._listed: dict[str, list[FileEntry]] = {}
        self.has_no_literal = False
        """A pattern gave the engine nothing to narrow by."""
        self.unsearched: dict[str, FileEntry] = {}
        """Files in a search's scope whose text the catalog lacks."""
        self.has_more_unsearched = False

    async def locate(self, path: str) -> FileEntry | None:
        """Make it exist on disk if the catalog has it. Returns its entry if it is a file."""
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

    async def provide(self, target: Target, tool: str) -> None:
        file = await self.locate(target.relative)
        if not file and self._listed_levels and target.absolute.is_dir():
            await self._lay_out(target)
        if not file or tool in ("ls", "glob"):
            return
        if not file.state.has_content:
            raise ToolError(
                f"{target.shown} is {_WHY_NO_CONTENT[file.state]} ({file.size:,} bytes), "
                "so the catalog has only its name. Read it from the repository itself."
            )
        await self._copy.fetch([file])
        if file.path not in self._copy.files:
            self._view.require_whole()
        if file.state is State.LINK:
            leads_to = one_line(decode(target.absolute.read_bytes()))
            raise ToolError(f"{target.shown} is a link to {leads_to}, and the catalog follows no links.")

    async def gather(self, area: SearchArea, pattern: Pattern) -> None:
        folder, named, literals = area.scope.path, _named(area), queries.may_match(pattern)
        self.has_no_literal |= literals is None
        candidates = EntryListing(queries.all_of([literals, *named, queries.in_state(State.TEXT)]), SOURCE_FIRST)
        lacking = queries.all_of([*named, queries.in_state(State.LARGE, State.DOCUMENT)])

        def wanted(entry: FileEntry) -> bool:
            return area.accepts(entry.path)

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

    async def walk(self, area: SearchArea, take: TakePaths, most: int | None) -> None:
        # A glob may want folders, which are known by the files in them.
        wants_folders = most is None and bool(area.globs and area.globs.folder_filter())
        accepts = area.target.permits if wants_folders else area.accepts

        def wanted(entry: FileEntry) -> bool:
            return entry.state is not State.LINK and accepts(entry.path)

        listing = EntryListing(queries.all_of(_named(area)))
        listing, limit = (listing._replace(first_page=10), Limit(most)) if most else (listing, MAX_LISTED)
        selection = await self._view.select(area.scope.path, listing, wanted, limit)
        if not most:
            self._note_cut(selection, _LISTING_CUT)
        take([entry.path for entry in selection.entries])

    async def paths_under(self, folder: str) -> list[str]:
        return [entry.path for entry in await self._entries_under(folder) if entry.state is not State.LINK]

    async def surround(self, areas: Sequence[SearchArea], manifests: Sequence[str]) -> list[str]:
        folders = {""}
        for path in self._copy.files:
            while (path := posixpath.dirname(path)) not in folders:
                folders.add(path)

        def is_accepted(path: str) -> bool:
            return any(is_inside(path, area.scope.path) and area.accepts(path) for area in areas)

        paths = [
            f"{folder}/{name}" for folder in sorted(folders - {""}, key=len) for name in (*manifests, *_PACKAGE_FILES)
        ]
        listing = EntryListing(queries.all_of([queries.at(paths[:_MAX_PATHS_A_QUERY]), queries.in_state(State.TEXT)]))
        selection = await self._view.select("", listing, lambda entry: is_accepted(entry.path), MAX_CANDIDATES)
        await self._copy.fetch(selection.entries)
        return sorted(filter(is_accepted, self._copy.files))

    async def shortlist(
        self, targets: Sequence[Target], query: "CodeQuery", report: "Report | None"
    ) -> "tuple[Shortlist, int]":
        from nearfar.code.find.shortlist import Shortlist
        from nearfar.ranking.query import parse_words

        words, names = query.words, [parts[-1] for parts in query.names]
        if report:
            names += filter(None, [*(mention.function for mention in report.mentions), *report.names])
            mentioned = (posixpath.splitext(mention.parts[-1])[0] for mention in report.mentions)
            words = parse_words(" ".join([report.title, *mentioned, *names, *report.tokens]))
        folders = [target.relative for target in targets]
        scored = {
            "bool": {"must": queries.about(words, names[:20]), "filter": queries.all_of([queries.within(folders)])}
        }

        def wanted(entry: FileEntry) -> bool:
            return any(is_inside(entry.path, each.relative) and each.permits(entry.path) for each in targets)

        listing = EntryListing(scored, BY_SCORE, MAX_SHORTLIST.files + 20)
        entries, is_cut, total = await self._view.select("", listing, wanted, MAX_SHORTLIST)
        await self._copy.fetch(entries)
        paths = sorted(entry.path for entry in entries if entry.path in self._copy.files)
        repositories = {folder.partition("/")[0] for folder in folders}
        searched = sum(each.files for each in await self._view.all() if repositories & {"", each.name})
        return Shortlist(paths, [word.text for word in words], total if is_cut else len(paths), True), searched

    async def _entries_under(self, folder: str, skips_below: int = 0) -> list[FileEntry]:
        if folder not in self._listed:
            listing = EntryListing(queries.all_of([]), skips_below=skips_below)
            selection = await self._view.select(folder, listing, bool, MAX_LISTED)
            self._note_cut(selection, _LISTING_CUT)
            self._listed[folder] = selection.entries
        return self._listed[folder]

    async def _lay_out(self, folder: Target) -> None:
        """Only a tree counts the files in its folders. For one level, it is enough to have met each."""
        depth = folder.relative.count("/") + bool(folder.relative) + self._listed_levels
        entries = await self._entries_under(folder.relative, depth if self._listed_levels == 1 else 0)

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


def _named(area: SearchArea) -> list[Json | None]:
    return [queries.may_be_named(globs) for globs in area.name_globs()]
