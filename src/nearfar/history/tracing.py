"""Tracing denied files back through their renames, on every branch. Dates play no part, since they can be anything."""

import asyncio
import hashlib
import json
import os
import re
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from nearfar.errors import Refused
from nearfar.history.commits import LIST_CHANGES, changes_in
from nearfar.history.repository import Objects, Repository
from nearfar.history.visibility import FormerNames
from nearfar.permissions.gate import Gate
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.sources.place import Permits, Place
from nearfar.sources.reading import read_start
from nearfar.sources.ripgrep import argument_batches
from nearfar.sources.stamps import regular_status
from nearfar.sources.walking import MAX_FILE_BYTES

RECENT_COMMITS = 1_000
"""A denied file is traced if HEAD has it, or if one of so many of the newest commits of all branches added it."""
MAX_PATHSPECS = 100
TIME_SHARE = 0.8

_FORMAT = 1
_ADDITIONS = ("log", "--stdin", "--ignore-missing", "--format=%x01%H %P", "-c", "--name-only", "-z", "--diff-filter=A")
_COMMIT_LINE = re.compile(r"\n?\x01([0-9a-f ]+)")


class Rename(NamedTuple):
    old: str
    new: str
    commit: str


class _Trace(NamedTuple):
    """What is known of one repository. A later call looks only at the commits that have come since."""

    tips: list[str]
    names: list[str]
    """The denied names that have been followed through all the commits up to those tips."""
    renames: list[Rename]


class _Past(NamedTuple):
    reused_in: dict[str, frozenset[str]]


class _Head(NamedTuple):
    blobs: dict[str, str]
    """By path."""
    denied: list[str]


class Tracer:
    def __init__(self, objects: Objects, repository: Repository, root: Place, gate: Gate, cache: MemoryCache) -> None:
        self._objects, self._repository, self._root, self._gate, self._cache = objects, repository, root, gate, cache
        self._permits: Permits = gate.unasked(root.mounts)

    async def former_names(self, store: DiskStore, *, of_past: bool) -> FormerNames:
        """Find the names that denied files have had. Without `of_past`, only those that matter to HEAD's files.

        Raises Refused if there is not the time, as then any file could be one of them.
        """
        key = (self._repository.folders, self._root.root, self._permits, await self._repository.find_commit("HEAD"))
        head = await self._cache.get_or_make(_Head, key, lambda: self._read_head(key[-1]))
        moved = await in_thread(self._moved_on_disk, head)
        if not of_past:
            return FormerNames({}, moved)
        listed = await self._repository.ask("for-each-ref", "--format=%(objectname)") or ""
        tips = sorted({*listed.split(), *filter(None, key[-1:])})

        async def make() -> tuple[_Past, int]:
            past = await self._ancestry(await self._renames(tips, head, store), tips, head, key[-1] or "")
            return past, sum(100 * (1 + len(commits)) for commits in past.reused_in.values())

        try:
            async with asyncio.timeout(min(TIME_SHARE * self._gate.seconds_left, 86_400)):
                digest = hashlib.sha256("".join(tips).encode()).digest()
                return FormerNames((await self._cache.get_or_make(_Past, (key, digest), make)).reused_in, moved)
        except TimeoutError:
            raise Refused(
                "The past is refused, since time ran out in checking which names the denied files once had. The user "
                "can run nearfar history once with a longer NEARFAR_TIMEOUT, and the result is then kept."
            ) from None

    def _is_denied(self, path: str) -> bool:
        checkpoint()
        return (inside := self._repository.path_in_root(path)) is not None and not self._permits(inside)

    async def _read_head(self, head: str | None) -> tuple[_Head, int]:
        listed = await self._objects.output("ls-tree", "-r", "-z", "--full-tree", head) if head else b""

        def parse() -> _Head:
            entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0")[:-1])
            blobs = {path: about.rpartition(" ")[2] for about, _, path in entries}
            return _Head(blobs, list(filter(self._is_denied, blobs)))

        return await in_thread(parse), 3 * len(listed)

    def _moved_on_disk(self, head: _Head) -> frozenset[str]:
        """Find HEAD's files that are gone, and whose very content a denied file at the top of the root now has."""
        top, ids = self._repository.folders.top, set[str]()
        with suppress(OSError):
            for name in (name for name in os.listdir(self._root.root) if not self._permits(name)):
                file = self._root.root / name
                if (status := regular_status(str(file))) and 0 < status.st_size <= MAX_FILE_BYTES:
                    blob = b"blob %d\0%b" % (len(data := read_start(file, MAX_FILE_BYTES)), data)
                    ids |= {hashlib.sha1(blob, usedforsecurity=False).hexdigest(), hashlib.sha256(blob).hexdigest()}
        same = (path for path, blob in head.blobs.items() if blob in ids) if ids else ()
        return frozenset(path for path in same if not os.path.lexists(top / path))

    async def _renames(self, tips: list[str], head: _Head, store: DiskStore) -> list[Rename]:
        repository = self._repository
        identity = (_FORMAT, repository.folders, self._root.root, repository.cut_commits(), self._gate.denials())
        name, known = hashlib.sha256(ascii(identity).encode()).hexdigest(), _Trace([], [], [])
        if stored := await in_thread(store.read, "code", name):
            old_tips, names, renames = json.loads(stored[1])
            known = _Trace(old_tips, names, list(map(Rename._make, renames)))
        since, renames = [*tips, *(f"^{tip}" for tip in known.tips)], set(known.renames)
        denied, is_current = set(head.denied), tips == known.tips
        if tips and not is_current:
            recent = await self._additions(since, [], f"--max-count={RECENT_COMMITS}")
            denied |= await in_thread(lambda: {path for _, paths in recent for path in paths if self._is_denied(path)})
            renames |= await self._follow(set(known.names), since)
        if untraced := denied.difference(known.names):
            renames |= await self._follow(untraced, tips)
        if untraced or not is_current:
            trace = _Trace(tips, sorted(denied.union(known.names)), sorted(renames))
            await in_thread(store.write, "code", name, None, json.dumps(trace).encode())
        return sorted(renames)

    async def _follow(self, wanted: set[str], revisions: Sequence[str]) -> set[Rename]:
        """Find the renames that gave files these names, then those that gave them their names before, and so on."""
        renames, seen = set[Rename](), set(wanted)
        while wanted:
            found = set[Rename]()
            for commits, paths in await self._additions(revisions, _shortened(wanted), "--full-history"):
                for parent in commits[1:] if (added := wanted.intersection(paths)) else ():
                    found.update([each async for each in self._renames_to(added, parent, commits[0])])
            renames |= found
            wanted, revisions = {each.old for each in found} - seen, sorted({each.commit for each in found})
            seen |= wanted
        return renames

    async def _additions(
        self, revisions: Sequence[str], paths: Sequence[str], option: str
    ) -> list[tuple[list[str], list[str]]]:
        """List the commits that added files. Each is its id and its parents', with the paths that no parent had."""
        given = [*revisions, "--", *paths] if paths else revisions
        output = await self._objects.output(*_ADDITIONS, "--no-renames", option, given=given)

        def parse() -> list[tuple[list[str], list[str]]]:
            commits: list[tuple[list[str], list[str]]] = []
            for field in filter(None, os.fsdecode(output).split("\0")):
                if line := _COMMIT_LINE.fullmatch(field):
                    commits.append((line[1].split(), []))
                else:
                    commits[-1][1].append(field if commits[-1][1] else field.removeprefix("\n"))
            return commits

        return await in_thread(parse)

    async def _renames_to(self, added: Collection[str], parent: str, commit: str) -> AsyncIterator[Rename]:
        """git gives up on renames in a large commit, so it is asked about these files and the deleted ones alone."""
        compare = ["diff-tree", "-r", *LIST_CHANGES, parent, commit]
        gone = [each.old for each in changes_in(await self._objects.output(*compare, "--diff-filter=D"))]
        if self._objects.is_partial:  # Without their contents, any of them may have become the denied file.
            for old in gone:
                yield Rename(old, min(added), commit)
            return
        for olds, news in product(argument_batches(gone), argument_batches(added)):
            paths = (path[2:] for path in (*olds, *news))
            for change in changes_in(await self._objects.output(*compare, "--find-renames", "-l0", "--", *paths)):
                if change.status == "R" and change.new in added:
                    yield Rename(change.old, change.new, commit)

    async def _ancestry(self, renames: list[Rename], tips: list[str], head: _Head, head_id: str) -> _Past:
        reused_in: dict[str, frozenset[str]] = {}
        later: dict[str, frozenset[str]] = {}
        for rename in await in_thread(lambda: list(self._leading_to_denied(renames))):
            if rename.commit not in later:
                later[rename.commit] = await self._later_than(rename.commit, tips)
            # If only another branch has made the rename, the file is here to be read as it is.
            if rename.old not in head.blobs or head_id in later[rename.commit]:
                reused_in[rename.old] = later[rename.commit] & reused_in.get(rename.old, later[rename.commit])
        return _Past(reused_in)

    def _leading_to_denied(self, renames: list[Rename]) -> Iterator[Rename]:
        """Yield the renames by which a file came to a name that is denied now, less those from such a name."""
        names, seen = {each.new for each in renames if self._is_denied(each.new)}, set[str]()
        while names:
            seen |= names
            leading = [each for each in renames if each.new in names and not self._is_denied(each.old)]
            yield from leading
            names = {each.old for each in leading} - seen

    async def _later_than(self, commit: str, tips: list[str]) -> frozenset[str]:
        """Find the commits whose every parent is this one or descends from it."""
        command = ("rev-list", "--stdin", "--ignore-missing", "--parents", "--ancestry-path")
        listed = await self._objects.output(*command, given=[*tips, f"^{commit}"])

        def parse() -> frozenset[str]:
            rows = [line.split() for line in listed.decode().splitlines()]
            descendants = {commit, *(row[0] for row in rows)}
            return frozenset(row[0] for row in rows if descendants.issuperset(row))

        return await in_thread(parse)


def _shortened(paths: set[str]) -> list[str]:
    """git compares every file with every path that it is given, so many files are named by their folders."""
    paths = {path.partition("\n")[0].rpartition("/")[0] or "." if "\n" in path else path for path in paths}
    while len(paths) > MAX_PATHSPECS and any("/" in path for path in paths):
        paths = {path.rpartition("/")[0] or path for path in paths}
    return sorted(paths)
