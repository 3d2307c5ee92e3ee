"""Keeping the signatures in step with the change feed, and answering from them only when they are."""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from nearfar.documents.formats import is_set_aside
from nearfar.documents.logs.recognition import is_log
from nearfar.errors import ToolError
from nearfar.files.patterns import Pattern
from nearfar.files.prefilter.literals import fold_file, requirement_of
from nearfar.files.reading import open_checked, starts_as_text, text_kind
from nearfar.files.stamps import Stamp
from nearfar.files.suspects import suspects_among
from nearfar.files.tree import Tree
from nearfar.files.walking import MAX_FILE_BYTES, MAX_TRACKED_BYTES, Scope, is_inside
from nearfar.files.watching.inotify import ScanNeeded
from nearfar.permissions.redaction import Redactor
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import LEGACY_ENCODINGS, decode, encoding_of, is_binary
from nearfar.text.terminal import ESCAPE, as_displayed

if TYPE_CHECKING:
    from nearfar.files.prefilter.signatures import Signatures

MIN_FILES = 1_000
MIN_BYTES = 16_000_000
"""The files or bytes from which a tree is indexed. Below both, a scan takes a few milliseconds."""
MAX_FILES_READ_ON_THE_LOOP = 50
MAX_BYTES_READ_ON_THE_LOOP = 500_000
FILES_A_BATCH = 10_000
MAX_CANDIDATE_SHARE = 0.6
"""The share of files beyond which naming the candidates costs ripgrep more than skipping the rest saves."""

_log = logging.getLogger(__name__)


def _check_worth_indexing(files: Mapping[str, Stamp]) -> None:
    if len(files) < MIN_FILES and sum(min(stamp.size, MAX_FILE_BYTES) for stamp in files.values()) < MIN_BYTES:
        raise ScanNeeded(f"a tree of {len(files)} files is scanned as quickly")


async def describe_index(root: Path) -> str:
    """Say whether a long-running toolkit would use the index for `root`, found by watching it for a moment."""
    feed = Tree(root).open_feed()
    try:
        if not await feed.refresh(wait=True):
            raise ScanNeeded(feed.scan_reason)
        _check_worth_indexing(feed.files)
    except ScanNeeded as reason:
        return f"Searches scan, because {reason}."
    finally:
        await feed.aclose()
    return f"Searches use an index of {len(feed.files):,} files, which inotify keeps fresh."


class Prefilter:
    def __init__(self, tree: Tree, redact: Redactor) -> None:
        self._tree, self._redact = tree, redact
        self._prefix = os.path.join(tree.root, "")
        self._throttle = tree.throttle
        self._feed = tree.open_feed()
        self._feed.listeners.append(self._note_changes)
        self._files = self._feed.files
        self._signatures: Signatures | None = None
        self._stale = set(self._files)
        self._unreadable: set[str] = set()
        self.large_files: set[str] = set()
        """The text files over MAX_FILE_BYTES. Valid straight after `candidates` has given a list."""
        self.documents: set[str] = set()
        """The PDFs, Office files and notebooks. Valid when `large_files` is."""
        self.altered: set[str] = set()
        """The indexed files that hold a secret, or are in a legacy encoding. Valid when `large_files` is."""
        self._large_to_index: set[str] = set()
        self._build: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Begin to list and index the tree in the background."""
        await self._feed.refresh(wait=False)

    async def candidates(self, pattern: Pattern, scope: Scope, redact: Redactor) -> list[str] | None:
        """List every file in `scope` that a scan could find a hit in, or None if the index cannot tell."""
        if not scope.is_part_of_root:
            return None
        if redact.fingerprint != self._redact.fingerprint:
            self._redact, self._stale = redact, self._stale | self._files.keys()
        try:
            if not await self._feed.refresh(wait=False):
                raise ScanNeeded(self._feed.scan_reason or "the files are being listed")
            paths = self._matching_files(pattern)
        except ScanNeeded as reason:
            _log.debug("This search scans, because %s.", reason)
            return None
        _log.debug("The index chose %d of %d files.", len(paths), len(self._files))
        return [path for path in paths if is_inside(path, scope.path)] if scope.path else paths

    async def altered_in(self, scope: Scope) -> set[str] | None:
        """Return a copy of `altered` if it covers the scope as that is now. Call `candidates` first."""
        is_current = scope.is_part_of_root and await self._feed.refresh(wait=False) and not self._stale
        return set(self.altered) if is_current and self._signatures and not self._is_building() else None

    def sizes(self, candidates: Iterable[str]) -> dict[str, int]:
        return {path: self._files[path].size for path in candidates}

    def unindexed(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if self._signatures is None or path not in self._signatures]

    async def still_holds(self, paths: Iterable[str]) -> bool:
        """Whether these are all still regular files that a scan would reach."""
        return await self._feed.refresh(wait=False) and all(map(self._files.__contains__, paths))

    async def aclose(self) -> None:
        self._feed.listeners.remove(self._note_changes)
        if self._build and self._build.cancel():
            await asyncio.wait([self._build])

    def _note_changes(self, paths: set[str]) -> None:
        self._stale |= paths
        if self._stale and not self._is_building() and not self._is_quick_to_update():
            self._build = asyncio.create_task(self._update_in_background())

    def _matching_files(self, pattern: Pattern) -> list[str]:
        """List the files that could match, given a current feed. Raises ScanNeeded where only a scan will do."""
        if self._signatures is None:
            _check_worth_indexing(self._files)
        self._note_changes(set())
        if self._is_building() or self._signatures is None:
            raise ScanNeeded("the index is being built")
        sizes = self._discard_stale()
        self._signatures.reserve(sizes.values())
        for path, size in sizes.items():
            self._add(path, size, is_suspect=True)
        if self._unreadable:
            raise ScanNeeded("a file cannot be read, which only a scan reports")
        if (requirement := requirement_of(pattern)) is None:
            raise ScanNeeded("the pattern requires no literal text of four bytes or more")
        candidates = self._signatures.candidates(requirement)
        if len(candidates) > MAX_CANDIDATE_SHARE * len(self._signatures):
            raise ScanNeeded("most files could match")
        return candidates

    def _is_building(self) -> bool:
        return self._build is not None and not self._build.done()

    def _is_quick_to_update(self) -> bool:
        if self._signatures is None or len(self._stale) > MAX_FILES_READ_ON_THE_LOOP:
            return False
        return sum(self._sizes_to_index().values()) <= MAX_BYTES_READ_ON_THE_LOOP

    def _sizes_to_index(self) -> dict[str, int]:
        large = self._large_to_index
        present = ((path, self._files[path].size) for path in self._stale if path in self._files)
        return {
            path: size for path, size in present if size <= (MAX_TRACKED_BYTES if path in large else MAX_FILE_BYTES)
        }

    def _discard_stale(self) -> dict[str, int]:
        """Drop the changed files from the index, and return the sizes of those that must be read again."""
        assert self._signatures is not None
        sizes = self._sizes_to_index()
        for path in self._stale:
            self._signatures.discard(path)
        self._unreadable -= self._stale
        self.altered -= self._stale
        self.large_files -= self._stale
        large = (path for path in self._stale if path in self._files and self._files[path].size > MAX_FILE_BYTES)
        self.large_files.update(path for path in large if starts_as_text(self._prefix + path))
        self.documents -= self._stale
        self.documents.update(path for path in self._stale if is_set_aside(path) and path in self._files)
        self._stale = set()
        return sizes

    async def _update_in_background(self) -> None:
        if self._signatures is None:
            try:
                _check_worth_indexing(self._files)
            except ScanNeeded:
                self._stale = set(self._files)
                return
            self._signatures = await in_thread(_new_signatures)
        while not self._is_quick_to_update():
            large = {path: stamp.size for path, stamp in self._files.items() if stamp.size > MAX_FILE_BYTES}
            self._large_to_index = await self._tree.covered_large(large, Scope("", include_ignored=False))
            sizes = self._discard_stale()
            try:
                await self._add_all(sizes)
            except BaseException:
                self._stale.update(sizes)
                raise
        _log.debug("The index is ready, with %d files.", len(self._signatures))

    async def _add_all(self, sizes: Mapping[str, int]) -> None:
        assert self._signatures is not None
        self._signatures.reserve(sizes.values())
        paths = sorted(sizes)
        for start in range(0, len(paths), FILES_A_BATCH):
            suspects = set(batch := paths[start : start + FILES_A_BATCH])
            await self._throttle.wait_for_quiet()
            with suppress(ToolError):
                suspects = await suspects_among(self._tree.root, batch, self._redact, encodings=False)
            files = [(path, sizes[path], path in suspects) for path in batch]
            await self._throttle.for_each(files, lambda file: self._add(*file))

    def _add(self, path: str, size: int, is_suspect: bool) -> None:
        assert self._signatures is not None
        try:
            with open_checked(self._prefix + path) as opened:
                # If it has grown since, the feed is about to say so.
                data = opened.read(size)
        except OSError:
            self._unreadable.add(path)
            return
        if is_binary(data):
            return
        if is_suspect and ESCAPE.encode() in data:
            self.altered.add(path)
        if is_suspect and is_log(path, data):
            self.altered.add(path)
            data = as_displayed(decode(data)).encode()
        if is_suspect and (redacted := self._redact.in_bytes(data, text_kind(path))) is not data:
            self.altered.add(path)
            data = redacted
        if not data.isascii() and encoding_of(data) in LEGACY_ENCODINGS:
            self.altered.add(path)
        self._signatures.put(path, size, fold_file(data))


def _new_signatures() -> "Signatures":
    """Import numpy and make an empty index. The import would delay a call, so run this in a thread."""
    from nearfar.files.prefilter.signatures import Signatures

    return Signatures()
