"""Tracing denied files back to the names that they once had, on every branch: by ancestry and content, not by date."""

import asyncio
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from nearfar.errors import Refused
from nearfar.files.reading import read_start
from nearfar.files.stamps import regular_status
from nearfar.git.renames import Rename, is_empty, renames_from, renames_to, steps_of
from nearfar.git.repository import Objects, Repository
from nearfar.git.unpacking import small_contents
from nearfar.git.visibility import FormerNames
from nearfar.permissions.gate import Gate
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import checkpoint, in_thread

RECENT_COMMITS = 1_000
"""The number of newest commits in which added denied files are traced, beside those in HEAD and on disk."""
MAX_FOLDERS_LISTED = 2_000
MAX_FILES_COMPARED = 2_000
MAX_COMPARED_BYTES = 100_000
MAX_UNTRACKED_FILES = 50
TIME_SHARE = 0.8

_FORMAT = 1


class _Head(NamedTuple):
    id: str
    blobs: dict[str, str]
    """The id of each file's blob, by path."""
    names: dict[str, set[str]]
    """The file names in each folder of the root, the outermost folder first."""
    denied: list[str]


class _Disk(NamedTuple):
    untracked: dict[str, frozenset[bytes]]
    """The lines of each denied file that HEAD lacks."""
    missing: list[str]
    """HEAD's files that are gone."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            ascii(sorted((path, sorted(each)) for path, each in self.untracked.items())).encode()
        ).hexdigest()


class _Trace(NamedTuple):
    """The renames traced so far in one repository. A later call looks only at the commits that have come since."""

    tips: list[str]
    names: list[str]
    """The denied names that have been followed through all the commits up to those tips."""
    renames: list[Rename]
    disk: str
    twins: list[str]
    """Deleted files whose content a denied one has."""


class _Past(NamedTuple):
    reused_in: dict[str, frozenset[str]]


class Tracer:
    def __init__(
        self, objects: Objects, repository: Repository, permits: Callable[[str], bool], gate: Gate, cache: MemoryCache
    ) -> None:
        self._objects, self._repository, self._gate, self._cache = objects, repository, gate, cache
        self._permits = permits

    async def former_names(self, store: DiskStore, *, of_past: bool) -> FormerNames:
        """Find the names that denied files have had. Without `of_past`, only those that matter to HEAD's files.

        Raises Refused if there is not the time, as then any file could be one of them.
        """
        head_id = await self._repository.find_commit("HEAD") or ""
        key = (self._repository.folders, self._repository.root, self._permits, head_id)
        head = await self._cache.get_or_make(_Head, key, lambda: self._read_head(head_id))
        disk = await in_thread(self._read_disk, head)
        moved = frozenset(await self._alike_on_disk({head.blobs[path]: path for path in disk.missing}, disk))
        if not of_past:
            return FormerNames({}, moved)
        listed = await self._repository.ask("for-each-ref", "--format=%(objectname)") or ""
        tips = sorted({*listed.split(), head_id} - {""})

        async def make() -> tuple[_Past, int]:
            past = await self._ancestry(await self._trace(tips, head, disk, store), head)
            return past, sum(100 * (1 + len(commits)) for commits in past.reused_in.values())

        try:
            async with asyncio.timeout(min(TIME_SHARE * self._gate.seconds_left, 86_400)):
                digest = hashlib.sha256("".join([*tips, disk.digest]).encode()).digest()
                return FormerNames((await self._cache.get_or_make(_Past, (key, digest), make)).reused_in, moved)
        except TimeoutError:
            raise Refused(
                "The past is refused, since time ran out in checking which names the denied files once had. The user "
                "can run nearfar history once with a longer NEARFAR_TIMEOUT, and the result is then kept."
            ) from None

    def _is_denied(self, path: str) -> bool:
        checkpoint()
        return (inside := self._repository.path_in_root(path)) is not None and not self._permits(inside)

    async def _read_head(self, head: str) -> tuple[_Head, int]:
        listed = await self._objects.output("ls-tree", "-r", "-z", "--full-tree", head) if head else b""

        def parse() -> _Head:
            entries = (entry.partition("\t") for entry in os.fsdecode(listed).split("\0")[:-1])
            blobs = {path: about.rpartition(" ")[2] for about, _, path in entries}
            names = defaultdict[str, set[str]](set, {self._repository.root_prefix: set()})
            for path in (path for path in blobs if self._repository.path_in_root(path) is not None):
                folder, slash, name = path.rpartition("/")
                names[folder + slash].add(name)
            outermost = sorted(names, key=lambda folder: folder.count("/"))[:MAX_FOLDERS_LISTED]
            return _Head(head, blobs, {each: names[each] for each in outermost}, list(filter(self._is_denied, blobs)))

        return await in_thread(parse), 5 * len(listed)

    def _read_disk(self, head: _Head) -> _Disk:
        disk, top = _Disk({}, []), self._repository.folders.top
        for folder, names in head.names.items():
            found = set[str]()
            with suppress(OSError):
                found = set(os.listdir(f"{top}/{folder}"))
            disk.missing.extend(folder + name for name in sorted(names - found))
            for path in filter(self._is_denied, (folder + name for name in sorted(found - names))):
                status = regular_status(f"{top}/{path}")
                if status and status.st_size <= MAX_COMPARED_BYTES and len(disk.untracked) < MAX_UNTRACKED_FILES:
                    disk.untracked[path] = _lines_of(read_start(top / path))
        return disk

    async def _alike_on_disk(self, paths: Mapping[str, str], disk: _Disk) -> list[str]:
        """Pick the files, given by their blobs, that have most of their lines in a denied file which git lacks."""
        if not (paths and disk.untracked):
            return []
        blobs = list(paths)[:MAX_FILES_COMPARED]
        contents = await small_contents(self._objects, blobs, MAX_COMPARED_BYTES)

        def is_alike(blob: str) -> bool:
            checkpoint()
            lines = _lines_of(contents[blob])
            return any(2 * len(lines & each) > len(lines) for each in disk.untracked.values())

        return await in_thread(lambda: [paths[blob] for blob in contents if is_alike(blob)])

    async def _trace(self, tips: list[str], head: _Head, disk: _Disk, store: DiskStore) -> _Trace:
        repository = self._repository
        identity = (
            _FORMAT,
            repository.folders,
            self._repository.root,
            [*repository.cut_commits(), *self._objects.grafts],
            self._gate.denials(),
        )
        name, known = hashlib.sha256(ascii(identity).encode()).hexdigest(), _Trace([], [], [], "", [])
        if stored := await in_thread(store.read, "code", name):
            with suppress(ValueError, TypeError):
                read = _Trace._make(json.loads(stored[1]))
                known = read._replace(renames=list(map(Rename._make, read.renames)))
        denied, renames, twins = {*head.denied, *disk.untracked}, set(known.renames), set(known.twins)
        if tips == known.tips and disk.digest == known.disk and denied.issubset(known.names):
            return known
        since = [*tips, *(f"^{tip}" for tip in known.tips)] if tips else []
        # A file that has changed on disk is compared again with all the deleted ones.
        revisions, newest = since if disk.digest == known.disk else tips, f"--max-count={RECENT_COMMITS}"
        recent = await self._objects.output("rev-list", "--stdin", "--ignore-missing", newest, given=revisions)
        steps = await steps_of(self._objects, recent.decode().split(), (), "--no-walk", "--diff-filter=AD")
        changes = [change for step in steps for change in step.changes]
        added = await in_thread(lambda: [each for each in changes if each.status != "D" and self._is_denied(each.new)])
        denied.update(each.new for each in added)
        deleted = {each.old_id: each.old for each in changes if each.status == "D" and each.old not in head.blobs}
        twins.update(await self._alike_on_disk(deleted, disk))
        held = {*(each.new_id for each in added), *(head.blobs[path] for path in head.denied)}
        twins.update(path for blob, path in deleted.items() if blob in held and not is_empty(blob))
        renames |= await self._follow(set(known.names), since) | await self._follow(denied - set(known.names), tips)
        trace = _Trace(tips, sorted(denied.union(known.names)), sorted(renames), disk.digest, sorted(twins))
        await in_thread(store.write, "code", name, None, json.dumps(trace).encode())
        return trace

    async def _follow(self, wanted: set[str], revisions: Sequence[str]) -> set[Rename]:
        """Find the renames that gave files these names, then those that gave them their names before, and so on."""
        renames, seen = set[Rename](), set(wanted)
        while wanted:
            steps = await steps_of(self._objects, revisions, wanted, "--diff-filter=AM")
            renames |= (found := await renames_to(self._objects, steps, wanted))
            wanted, revisions = {each.old for each in found} - seen, sorted({each.commit for each in found})
            seen |= wanted
        return renames

    async def _ancestry(self, trace: _Trace, head: _Head) -> _Past:
        reused_in: dict[str, frozenset[str]] = {}
        later: dict[str, frozenset[str]] = {}
        for rename in await in_thread(lambda: list(self._leading_to_denied(trace.renames))):
            if rename.commit not in later:
                later[rename.commit] = await self._later_than(rename.commit, trace.tips)
            # If only another branch has made the rename, the file is here to be read as it is.
            if rename.old not in head.blobs or head.id in {rename.commit, *later[rename.commit]}:
                reused_in[rename.old] = later[rename.commit] & reused_in.get(rename.old, later[rename.commit])
        twins = set(trace.twins)
        if reused_in:  # Another branch may have given such a file yet another name.
            steps = await steps_of(self._objects, trace.tips, reused_in, "--diff-filter=D")
            onward = await renames_from(self._objects, steps, reused_in)
            twins.update(each.new for each in onward if each.commit not in reused_in[each.old])
        return _Past(dict.fromkeys(twins - head.blobs.keys(), frozenset[str]()) | reused_in)

    def _leading_to_denied(self, renames: list[Rename]) -> Iterator[Rename]:
        """Yield the renames by which a file came to a name that is denied now, less those from such a name."""
        names, seen = {each.new for each in renames if self._is_denied(each.new)}, set[str]()
        while names:
            seen |= names
            leading = [each for each in renames if each.new in names]
            yield from (each for each in leading if not self._is_denied(each.old))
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


def _lines_of(data: bytes) -> frozenset[bytes]:
    return frozenset(filter(None, map(bytes.strip, data.split(b"\n"))))
