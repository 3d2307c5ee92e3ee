"""One toolkit's ranked search: bring the index up to date, rank the files, and quote the best."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nearfar.find.corpus import Corpus
from nearfar.find.index import SegmentIndex, read_text
from nearfar.find.query import CodeQuery, parse_query
from nearfar.find.ranking import FileRanker
from nearfar.find.selection import FileSelection, Listing, check_size, select
from nearfar.find.snippets import Snippet, best_line, snippet_at
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.sources.ripgrep import Problem
from nearfar.sources.stamps import Snapshot
from nearfar.sources.target import Target

PROGRESS_INTERVAL_SECONDS = 0.1
REPLY_CHARS = 3_900
"""For ten files. Each file past the tenth gets the same share of the reply as the tenth."""
_FILES_PER_REPLY = 10
_LEADERS_SHARES = (2.5, 1.6, 1.3)
"""The first files are the likeliest answers, so they get more lines than the others, whose share is 1."""
_MAX_SNIPPET_CHARS = 1_200
_HEADING_CHARS = 12


class FindRequest(NamedTuple):
    query: str
    limit: int
    redact: Callable[[str], str]
    progress: Callable[[float, float | None, str], None]


class Findings(NamedTuple):
    snippets: list[Snippet]
    query: CodeQuery
    matching_files: int
    searched_files: int
    large_files: int
    """Those left out for their size."""
    absent_words: list[str]
    is_undefined: bool
    """The query is a name, and no definition of it was recognised."""
    problems: list[Problem]


class Finder:
    def __init__(self, root: Path, store: DiskStore) -> None:
        self._root = root
        self._index = SegmentIndex(root, store)
        self._selected: tuple[object, FileSelection] | None = None
        self._current: tuple[FileSelection, Corpus] | None = None
        # Calls wait their turn on the loop, where they hold no thread. The second lock makes the next one wait for the
        # thread of a cancelled call, which runs on to its next checkpoint.
        self._turn = asyncio.Lock()
        self._working = threading.Lock()

    async def find(self, targets: Sequence[Target], request: FindRequest) -> Findings:
        snapshots = [await target.snapshot() for target in targets]
        async with self._turn:
            return await in_thread(self._find, targets, snapshots, request)

    def _find(self, targets: Sequence[Target], snapshots: Sequence[Snapshot], request: FindRequest) -> Findings:
        with self._working:
            selection = self._select(targets, snapshots)
            corpus, problems = self._corpus(selection, _reporter(request))
        query = parse_query(request.query)
        ranker = FileRanker(corpus, query)
        ranked = ranker.ranked_files().tolist()
        snippets = []
        terms = [word.term for word in query.words]
        for file, room in zip(ranked, _snippet_sizes(min(request.limit, len(ranked))), strict=False):
            path = corpus.paths[file]
            try:
                text = request.redact(read_text(self._root, path) or "")
            except OSError as error:
                problems.append(Problem(path, error.strerror or str(error)))
            else:
                snippets.append(snippet_at(path, text, best_line(ranker, file), room - len(path), terms))
        return Findings(
            snippets,
            query,
            matching_files=len(ranked),
            searched_files=len(corpus.paths),
            large_files=selection.large_files,
            absent_words=ranker.absent_words,
            is_undefined=ranker.wants_definition and not ranker.is_defined,
            problems=[*dict.fromkeys(each for snapshot in snapshots for each in snapshot.problems), *problems],
        )

    def _select(self, targets: Sequence[Target], snapshots: Sequence[Snapshot]) -> FileSelection:
        listings = [Listing(t.relative, each.files, t.permits) for t, each in zip(targets, snapshots, strict=True)]
        key = (listings, targets[0].tree.worktrees())
        if not self._selected or self._selected[0] != key:
            self._selected = (key, select(*key))
        return self._selected[1]

    def _corpus(self, selection: FileSelection, report: Callable[[int, int], None]) -> tuple[Corpus, list[Problem]]:
        if self._current and self._current[0] == selection:
            return self._current[1], []
        check_size(selection)
        self._current = None
        corpus, problems = self._index.update(selection, report)
        # A file that could not be read is tried again by the next call.
        self._current = None if problems else (selection, corpus)
        return corpus, problems


def _reporter(request: FindRequest) -> Callable[[int, int], None]:
    """Passes on progress now and then, so that quick work reports none."""
    due = time.monotonic() + PROGRESS_INTERVAL_SECONDS

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_INTERVAL_SECONDS
            request.progress(done, total, "Indexing files")

    return report


def _snippet_sizes(count: int) -> Iterator[int]:
    """How many characters each of `count` snippets may take, from the first to the last."""
    shares = [*_LEADERS_SHARES, *[1.0] * count][:count]
    for share in shares:
        yield min(_MAX_SNIPPET_CHARS, int(REPLY_CHARS * share / sum(shares[:_FILES_PER_REPLY]))) - _HEADING_CHARS
