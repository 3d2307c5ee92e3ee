"""An archive as a folder: `lib/x.jar/com/a/B.class` is a file in a place of its own, written out in the cache."""

import os
from functools import partial

from nearfar.documents.formats import is_archive
from nearfar.errors import ToolError
from nearfar.files.extracting import WantedMembers, extract
from nearfar.files.full_tree import ArchiveTree
from nearfar.files.stamps import file_stamp
from nearfar.files.unpacked import TooLarge
from nearfar.permissions.policy import WITHIN, Mount, spellings
from nearfar.places.place import Place, Version
from nearfar.places.target import Target
from nearfar.places.visit import PlaceVisit, Shared
from nearfar.runtime.threads import in_thread
from nearfar.runtime.trees import StoredTree, Waiting, tree_key
from nearfar.text.printable import one_line
from nearfar.text.wording import some_of

MAX_NESTING = 3

_NAMES, _WHOLE = WantedMembers("", names_only=True), WantedMembers("", names_only=False)


class Archive:
    """One call's view of an archive, which the gate has admitted as a file."""

    def __init__(self, shared: Shared, file: Target, visit: PlaceVisit) -> None:
        self._shared, self._file, self._visit = shared, file, visit
        outer = file.place
        if outer.nesting >= MAX_NESTING:
            raise ToolError(f"Cannot open {file.shown}: archives are opened only {MAX_NESTING} deep.")
        self._is_whole_place = file.relative == outer.archive
        self._prefix = outer.prefix if self._is_whole_place else f"{file.name}/"
        own = (Mount(place, f"{path}/") for name in file.names for place, path in spellings(name, outer.mounts))
        self._mounts = tuple(dict.fromkeys([*(outer.mounts if self._is_whole_place else ()), *own, Mount(WITHIN)]))

    async def open(self, path: str) -> Place:
        """Return a place with what the call needs of a path in the archive. If that is missing, it has names alone."""
        needs, shown = self._visit.needs, one_line(self._prefix + path)
        if self._visit.gate.denies(path, self._mounts):  # The gate will say why, and nothing need be read for that.
            await self._visit.gate.admit_path([path], shown, self._mounts)
        # A further archive on the way is written out whole, whatever is wanted of it.
        parts = path.split("/")
        for inner in ("/".join(parts[:count]) for count, name in enumerate(parts, 1) if is_archive(name)):
            if os.path.isfile((tree := await self._tree(WantedMembers(inner, names_only=False))).files / inner):
                return await self._place_of(tree)
        # A folder that is only to be read is an error, whatever it holds.
        is_listed = needs.names_only or not (path or needs.searches or needs.every_file or needs.finds_symbols)
        selection = _NAMES if is_listed else _WHOLE if needs.whole_tree else WantedMembers(path, names_only=False)
        tree = (not is_listed and await self._find(_WHOLE)) or await self._tree(selection)
        if not is_listed and not os.path.lexists(tree.files / path):  # Alone, it may have no rival for its name.
            tree = await self._tree(WantedMembers(path, names_only=False))
        if not os.path.lexists(tree.files / path):
            if not is_listed and tree.notices:
                raise ToolError(f"Cannot open {shown}. {' '.join(tree.notices)}")
            return await self._place_of(await self._tree(_NAMES))
        if os.path.isdir(tree.files / path):
            said = [*tree.notices, *(await in_thread(self._unopened, tree, path) if not is_listed else ())]
            self._visit.notes.extend(each for each in said if each not in self._visit.notes)
        return await self._place_of(tree)

    async def _place_of(self, tree: StoredTree) -> Place:
        return await self._shared.open_places.get((self._prefix, tree.files, tree.made_at), partial(self._place, tree))

    def _unopened(self, tree: StoredTree, path: str) -> list[str]:
        walk = os.walk(tree.files / path)
        inner = (
            os.path.relpath(os.path.join(top, name), tree.files)
            for top, _, names in walk
            for name in names
            if is_archive(name)
        )
        named = sorted(
            self._prefix + each.replace(os.sep, "/") for each in inner if self._visit.gate.unasked(self._mounts)(each)
        )
        return [f"Archives inside are opened only as a path: {some_of(named, 3)[:300]}."] * bool(named)

    def _place(self, tree: StoredTree) -> Place:
        outer, files = self._file.place, ArchiveTree(tree.files, self._shared.queue)
        version = Version(self._prefix.removesuffix("/"), "", "")
        place = Place(files, self._prefix, self._mounts, version=version, is_untrusted=outer.is_untrusted)
        place.is_redacted, place.nesting, place.outside = tree.is_redacted, outer.nesting + 1, outer.outside
        place.package = outer.package if self._is_whole_place else None
        return place

    def _key(self, selection: WantedMembers) -> str:
        file = str(self._file.absolute)
        return tree_key("archive", file, file_stamp(file), self._mounts, self._visit.gate.denials(), selection)

    async def _find(self, selection: WantedMembers) -> StoredTree | None:
        return await self._shared.services.trees.find(
            self._key(selection), self._visit.redact.fingerprint, self._visit.held
        )

    async def _tree(self, selection: WantedMembers) -> StoredTree:
        if tree := await self._find(selection):
            return tree
        visit = self._visit
        denies = partial(visit.gate.denies, mounts=self._mounts)
        build = partial(extract, self._file.absolute, selection, denies, visit.redact)
        waiting = Waiting(self._file.shown, visit.gate.seconds_left, visit.progress)
        try:
            return await self._shared.services.trees.build(self._key(selection), build, waiting, visit.held)
        except ToolError as error:
            advice = " A file or folder in it may fit." * isinstance(error, TooLarge)
            raise ToolError(f"Cannot open {one_line(self._prefix[:-1])}. {error}{advice}") from None
