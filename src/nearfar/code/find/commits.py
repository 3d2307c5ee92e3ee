"""A root's newest commits as evidence: which files change now, which change together, and what was said of them."""

import asyncio
import hashlib
import io
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nearfar.errors import ToolError
from nearfar.git.checkout import git_folders
from nearfar.git.commits import Commit, read_log
from nearfar.git.repository import Repository, open_repository
from nearfar.permissions.gate import Gate
from nearfar.permissions.redaction import Redactor
from nearfar.places.target import Target
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, Integers, Postings, index_lines
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread

MAX_COMMITS = 2_000
MAX_SECONDS = 3
"""The time after which the commits that have been read must do."""
MAX_FILES_A_COMMIT = 30
"""A commit that changed more is a sweep, and says nothing of any one file."""
MAX_MESSAGE_CHARS = 600
RECENT_COMMITS = 30
"""The age, in commits, at which a change counts half as recent."""
SIMILAR_COMMITS = 50

_FORMAT = 1


class CommitIndex(NamedTuple):
    """Commits, numbered from the newest. Paths are kept only as checksums, since some may be denied."""

    lengths: Integers
    """The number of terms in each commit's message."""
    commits: Integers
    """For each change, its commit."""
    checksums: Integers
    """For each change, the checksum of its path in the root."""
    words: Postings

    @classmethod
    def of(cls, commits: Sequence[tuple[str, Sequence[str]]]) -> "CommitIndex":
        """Index each commit's message and paths."""
        words, lengths = index_lines(message[:MAX_MESSAGE_CHARS].replace("\n", " ") for message, _ in commits)
        numbers = np.repeat(np.arange(len(commits)), np.array([len(paths) for _, paths in commits], int))
        return cls(lengths, numbers, _checksums(path for _, paths in commits for path in paths), words)


async def commit_index(
    target: Target, gate: Gate, redact: Redactor, cache: MemoryCache, store: DiskStore
) -> CommitIndex | None:
    """Index the newest commits of a root. None if it has none, or if the call may not read them."""
    place = target.place
    if place.checkout is not place:
        return None
    try:
        if not await in_thread(git_folders, place.root):
            return None
        await gate.admit_past(target.relative, place.mounts)
        repository = await open_repository(place.root, "", gate, "")
        if not (head := await repository.find_commit("HEAD")):
            return None
        key = hashlib.sha256(ascii((_FORMAT, "commits", place.root, head, redact.fingerprint)).encode()).hexdigest()

        async def make() -> tuple[CommitIndex, int]:
            if not (stored := await in_thread(store.read, "code", key)):
                stored = None, await in_thread(_packed, await _read(repository, head, redact))
                await in_thread(store.write, "code", key, *stored)
            file = io.BytesIO(stored[1])
            arrays = [np.load(file) for _ in range(6)]
            return CommitIndex(arrays[0], arrays[1], arrays[2], Postings(*arrays[3:])), len(stored[1])

        return await cache.get_or_make(CommitIndex, key, make)
    except ToolError:
        return None


async def _read(repository: Repository, head: str, redact: Redactor) -> list[tuple[str, list[str]]]:
    commits = []

    def take(commit: Commit, rest: bytes) -> None:
        paths = os.fsdecode(rest.lstrip(b"\0\n")).split("\0")[:-1]
        inside = filter(None, map(repository.path_in_root, paths if len(paths) <= MAX_FILES_A_COMMIT else ()))
        commits.append((commit.message, list(inside)))

    async with repository.objects(head, redact) as objects:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_SECONDS):
                options = ["--no-merges", "--no-renames", "--name-only", "-z", f"--max-count={MAX_COMMITS}"]
                await read_log(objects, [*options, head], take)
    return commits


def _packed(commits: Sequence[tuple[str, Sequence[str]]]) -> bytes:
    index, file = CommitIndex.of(commits), io.BytesIO()
    for array in (index.lengths, index.commits, index.checksums, *index.words):
        np.save(file, array)
    return file.getvalue()


def _checksums(paths: Iterable[str]) -> Integers:
    return np.array([zlib.crc32(os.fsencode(path)) for path in paths], np.int64)


class CommitEvidence:
    """The commits of one root, with their changes matched to a corpus's files. The others have no part in anything."""

    def __init__(self, index: CommitIndex, paths: Sequence[str], folder: str, is_source: np.ndarray) -> None:
        """Match the changes to those of `paths` that start with `folder`."""
        own = [file for file, path in enumerate(paths) if path.startswith(folder)]
        by_checksum = dict(zip(_checksums(paths[file][len(folder) :] for file in own).tolist(), own, strict=True))
        files = np.array([by_checksum.get(each, -1) for each in index.checksums.tolist()], int)
        self._index, self._is_source = index, is_source
        self._commits, self._files = index.commits[files >= 0], files[files >= 0]
        self._is_known = np.bincount(self._commits, minlength=len(index.lengths)) > 0
        self._sizes = np.maximum(1, np.bincount(self._commits, is_source[self._files], len(index.lengths)))

    def signals(self, terms: Mapping[str, float]) -> dict[str, Floats]:
        """Score each file by its commits. `terms` are the report's, each with its weight."""
        changes, ages = 1 / np.sqrt(self._sizes), np.arange(len(self._sizes)) / RECENT_COMMITS
        recent, ever = (
            bm25.scale_to_best(self._by_file(each), self._is_source) for each in (changes / (1 + ages), changes)
        )
        return {
            "recent": np.log1p(30 * recent) / 3,
            "churn": np.log1p(30 * ever) / 3,
            "similar_commits": np.log1p(3 * self._by_file(self._likeness(terms) ** 3 / self._sizes)),
        }

    def changed_with(self, file: int) -> Floats:
        """Work out, for each other file, the share of this one's commits that changed it too."""
        has_file = np.bincount(self._commits[self._files == file], minlength=len(self._sizes)).astype(float)
        shares: Floats = self._by_file(has_file) / (has_file.sum() + 2)
        shares[file] = 0
        return shares

    def _by_file(self, by_commit: Floats) -> Floats:
        return np.bincount(self._files, by_commit[self._commits], len(self._is_source)).astype(float)

    def _likeness(self, terms: Mapping[str, float]) -> Floats:
        """Score the messages with BM25, and keep the best."""
        scores, weights, is_known = np.zeros(len(self._sizes)), list(terms.values()), self._is_known
        lengths = bm25.relative_lengths(self._index.lengths, is_known)
        for position, found in self._index.words.occurrences(terms):
            commits, counts = np.unique(found[is_known[found]], return_counts=True)
            weight = weights[position] * bm25.idf(len(commits), int(is_known.sum()))
            scores[commits] += weight * bm25.saturate_relative(counts.astype(float), lengths[commits], 1.2)
        scores[np.argsort(-scores, kind="stable")[SIMILAR_COMMITS:]] = 0
        return bm25.scale_to_best(scores)
