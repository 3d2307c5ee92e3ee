"""The `ls` tool: what is directly inside a folder, or a tree of several levels."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from nearfar.files.ripgrep import Problem
from nearfar.places.folder_tree import FolderTree, TreeEntry
from nearfar.places.listing import FolderEntry, list_folder
from nearfar.places.place import Place
from nearfar.places.supply import Needs
from nearfar.places.target import Target
from nearfar.replies import StyledText, plain, problem_notice, with_notices
from nearfar.replies.paging import Paging, Room, count_fitting
from nearfar.text.printable import one_line
from nearfar.text.wording import plural
from nearfar.tools.declaration import LIMIT_ALIASES, Arg, Call, tool

if TYPE_CHECKING:
    from nearfar.places.packages.chains import Chains

MAX_DEPTH = 50

_MARKS = {"folder": "/", "file": "", "link": " (link)", "other": " (not a regular file)"}


class Listing(NamedTuple):
    entries: list[FolderEntry]
    paging: Paging
    folder: str
    skipped: int
    """How many more entries the ignore rules leave out."""
    problems: list[Problem]
    chains: "Chains | None" = None
    """Why the package that is listed is there."""

    @property
    def found(self) -> bool:
        return bool(self.entries)

    @property
    def sources(self) -> list[str]:
        return [entry.path for entry in self.entries]

    def data(self) -> dict[str, Any]:
        entries = [entry._asdict() for entry in self.entries]
        return {
            "entries": entries,
            "total": self.paging.total,
            "next_offset": self.paging.next_offset,
            **self.reasons(),
        }

    def reasons(self) -> dict[str, Any]:
        return {"required_by": self.chains.chains, "dev_only": self.chains.is_dev_only} if self.chains else {}

    def render(self) -> StyledText:
        return with_notices(map(_show, self.entries), *self.notices())

    def notices(self) -> list[str]:
        notices = [self.paging.notice("entries")]
        if self.skipped:
            left_out = plural(self.skipped, "ignored or hidden entry", "ignored or hidden entries")
            notices.append(f"{left_out} not shown; set include_ignored=true to list all.")
        elif not self.paging.total:
            notices.append(f"The folder {self.folder} is empty, or the permission rules bar all that it holds.")
        return [*notices, problem_notice(self.problems), self.chains.notice() if self.chains else ""]


class TreeListing(NamedTuple):
    top: Listing
    """The first level, which alone is paged."""
    rows: list[TreeEntry]
    is_cut: bool
    is_reply_full: bool
    """Whether the reply's size cut the tree, so a higher limit would not show more."""

    @property
    def found(self) -> bool:
        return bool(self.rows)

    @property
    def sources(self) -> list[str]:
        return [row.entry.path for row in self.rows]

    def data(self) -> dict[str, Any]:
        entries = [
            row.entry._asdict() | ({"files": row.files} if row.entry.type == "folder" else {}) for row in self.rows
        ]
        total = self.top.paging.total + len(self.rows) - len(self.top.entries)
        return {"entries": entries, "total": total, "next_offset": self.top.paging.next_offset, **self.top.reasons()}

    def render(self) -> StyledText:
        advice = "name it as path" if self.is_reply_full else "name it as path, or raise limit"
        cut = f"Some folders are folded to fit; to open one, {advice}." if self.is_cut else ""
        return with_notices(map(_show_row, self.rows), cut, *self.top.notices())


@tool(
    policy="allow",
    command="ls",
    positional=("path",),
    needs=lambda arguments: Needs(names_only=True, levels=arguments["depth"]),
    lists_from=0,
)
async def ls(
    call: Call,
    *,
    path: Annotated[
        Sequence[Target], Arg("Folder or archive. pkg: lists packages; pkg:NAME says why it is there.")
    ] = (),
    depth: Annotated[int, Arg("Levels, as a tree.", minimum=1, short="-L", aliases="max_depth")] = 1,
    include_ignored: Annotated[bool, Arg("Also ignored and hidden.", short="-a")] = False,
    limit: Annotated[int, Arg("Most entries.", minimum=1, maximum=10_000, short="-n", aliases=LIMIT_ALIASES)] = 200,
    offset: Annotated[int, Arg("Entries to skip.", minimum=0)] = 0,
) -> Listing | TreeListing:
    """List a folder's entries."""
    if "path" not in call.given and (further := [each.place.prefix for each in path[1:]]):
        call.notes.append(f"Further roots: {' '.join(further)}")
    listed = [await list_folder(folder, include_ignored) for folder in path]
    owned = [(folder, entry) for folder, (own, _) in zip(path, listed, strict=True) for entry in own]
    skipped, total, owned = sum(count for _, count in listed), len(owned), owned[offset : offset + limit]
    page = [_named(entry, folder.place) for folder, entry in owned]
    shown = count_fitting(map(_show, page), call.settings)
    names = ", ".join(folder.shown for folder in path)
    unapplied = (each.named(each.tree.walker.ignore_files_passed_over()) for each in path if not include_ignored)
    problems = list(dict.fromkeys(problem for own in unapplied for problem in own))
    listing = Listing(page[:shown], Paging(offset, shown, total), names, skipped, problems)
    package = path[0].place.package
    is_whole = package and all(
        each.place.package == package and each.relative in ("", *package.modules) for each in path
    )
    if package and is_whole and not offset:
        packages = call.services.places.packages
        listing = listing._replace(chains=await packages.chains_to(package, call.gate))
        call.notes.extend(await packages.why_other_versions(package, call.gate))
    if depth == 1 or not page:
        return listing
    trees = {folder: FolderTree(folder, await folder.scope(include_ignored)) for folder in path}
    owners = [(trees[folder], entry) for folder, entry in owned[:shown]]
    return await _as_tree(call, listing, owners, min(depth, MAX_DEPTH), limit)


async def _as_tree(
    call: Call, top: Listing, owners: list[tuple[FolderTree, FolderEntry]], depth: int, limit: int
) -> TreeListing:
    """Unfold a listing to several levels. `owners` has each of the entries in `top`, as its tree knows it."""
    problems = [problem for tree in dict(owners) for problem in await tree.count_files()]
    room, entries_left, is_reply_full = Room(call.settings), limit, False

    def take(place: Place, rows: Sequence[TreeEntry]) -> bool:
        nonlocal entries_left, is_reply_full
        # Whether a folder will have entries folded is not known yet, so each gets the room to say so.
        longest = (
            plain(_show_row(row._replace(entry=_named(row.entry, place), folded=10 * row.files))) for row in rows
        )
        if fits := len(rows) <= entries_left and room.take_all(longest):
            entries_left -= len(rows)
        else:
            is_reply_full |= len(rows) <= entries_left
        return fits

    pages: dict[FolderTree, list[FolderEntry]] = {}
    for tree, entry in owners:
        if not take(tree.place, [tree.entry(entry, 0)]) and pages:
            break
        pages.setdefault(tree, []).append(entry)
    for tree, page in pages.items():
        await tree.unfold(page, depth, entries_left, partial(take, tree.place))
    shown = sum(map(len, pages.values()))
    top = top._replace(
        entries=top.entries[:shown],
        paging=top.paging._replace(shown=shown),
        skipped=top.skipped + sum(tree.ignored for tree in pages),
        problems=list(dict.fromkeys([*top.problems, *problems])),
    )
    rows = [
        row._replace(entry=_named(row.entry, tree.place)) for tree, page in pages.items() for row in tree.rows(page)
    ]
    return TreeListing(top, rows, any(tree.is_cut for tree in pages), is_reply_full)


def _named(entry: FolderEntry, place: Place) -> FolderEntry:
    return entry._replace(path=place.name(entry.path))


def _show_row(row: TreeEntry) -> StyledText:
    """Show a folder with its whole path, and a file below it by its name alone."""
    indent = "  " * row.level
    if row.entry.type != "folder":
        return [(indent, ""), *_show(row.entry._replace(path=row.entry.name) if row.level else row.entry)]
    folded = f", {row.folded} here folded" if 0 < row.folded != row.files else ""
    return [(indent, ""), *_show(row.entry), (f" ({plural(row.files, 'file')}{folded})", "")]


def _show(entry: FolderEntry) -> StyledText:
    return [(one_line(entry.path) + _MARKS[entry.type], "folder" if entry.type == "folder" else "")]
