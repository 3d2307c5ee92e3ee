"""One toolkit's ranked search: bring the index up to date, rank the files, and quote the best."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from nearfar.find.corpus import Corpus
from nearfar.find.index import SegmentIndex, read_text
from nearfar.find.query import CodeQuery, parse_query
from nearfar.find.ranking import FileRanker
from nearfar.find.report import MAX_TERMS, Report, is_report, parse_report
from nearfar.find.report_ranking import Layout, ReportRanker
from nearfar.find.selection import FileSelection, FolderFiles, select
from nearfar.find.shortlist import LargeTree, Shortlist
from nearfar.find.snippets import Snippet, best_line, report_snippet, snippet_at
from nearfar.permissions.redaction import MARK, Redactor, holds_npm_tokens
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
_SCAN_SHARE = 0.75
"""The scan of a large tree stops at this share of the timeout, to leave time for ranking what it has found."""


class FindRequest(NamedTuple):
    query: str
    limit: int
    timeout: float
    redact: Redactor
    progress: Callable[[float, float | None, str], None]


class CodeMatches(NamedTuple):
    snippets: list[Snippet]
    matching_files: int
    searched_files: int
    large_files: int
    """Those left out for their size."""
    absent_words: list[str]
    undefined_name: str | None
    """The query, if it is a name of which no definition was recognised."""
    words_used: int | None
    """How many of the query's words were used, if not all."""
    shortlist: Shortlist | None
    """The only files that were ranked, if the tree is too large to index."""
    problems: list[Problem]


class _PreparedQuery(NamedTuple):
    code: CodeQuery
    """For a report, its title."""
    report: Report | None


class _Indexed:
    def __init__(self, corpus: Corpus, problems: list[Problem]) -> None:
        self.corpus, self.problems = corpus, problems

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.corpus)


class Finder:
    def __init__(self, root: Path, store: DiskStore) -> None:
        self._root = root
        self._index = SegmentIndex(root, store)
        self._selected: tuple[object, FileSelection] | None = None
        self._current: tuple[FileSelection, _Indexed | LargeTree] | None = None
        # Calls wait their turn on the loop, where they hold no thread. The second lock makes the next one wait for the
        # thread of a cancelled call, which runs on to its next checkpoint.
        self._turn = asyncio.Lock()
        self._working = threading.Lock()

    async def find(self, targets: Sequence[Target], request: FindRequest) -> CodeMatches:
        scan_deadline = time.monotonic() + request.timeout * _SCAN_SHARE
        snapshots = [await target.snapshot() for target in targets]
        problems, shortlist = [problem for snapshot in snapshots for problem in snapshot.problems], None
        async with self._turn:
            query = await in_thread(_parse, request.query)
            selection, files = await in_thread(self._prepare, targets, snapshots, _reporter(request))
            if isinstance(files, LargeTree):
                name = query.code.names[0][-1] if query.code.is_name and not query.report else None
                probes = [] if name else await in_thread(files.probes, request.query, query.report)
                with targets[0].tree.throttle.scanning():
                    scan = await files.scan(probes, name, scan_deadline - time.monotonic())
                shortlist = await in_thread(files.shortlist, scan, probes, *query, request.limit)
                files = _Indexed(*await in_thread(self._index.transient, selection, shortlist.paths))
                problems += scan.problems
            matches = await in_thread(self._rank, selection, files, query, request)
        if shortlist:
            matches = matches._replace(
                matching_files=shortlist.matching_files,
                searched_files=len(selection.files),
                absent_words=[],
                shortlist=shortlist,
            )
        return matches._replace(problems=list(dict.fromkeys([*problems, *files.problems, *matches.problems])))

    def _prepare(
        self, targets: Sequence[Target], snapshots: Sequence[Snapshot], report: Callable[[int, int], None]
    ) -> tuple[FileSelection, _Indexed | LargeTree]:
        with self._working:
            listed = [
                FolderFiles(t.relative, each.files, t.permits) for t, each in zip(targets, snapshots, strict=True)
            ]
            key = (listed, targets[0].tree.worktrees())
            if not self._selected or self._selected[0] != key:
                self._selected = (key, select(*key))
            selection = self._selected[1]
            if self._current and _serves(*self._current, selection):
                return selection, self._current[1]
            self._current = None
            if selection.is_too_large:
                self._current = (selection, LargeTree(self._root, selection, self._read))
            else:
                self._current = (selection, _Indexed(*self._index.update(selection, report)))
            return self._current

    def _rank(
        self, selection: FileSelection, files: _Indexed, query: _PreparedQuery, request: FindRequest
    ) -> CodeMatches:
        corpus, snippets, problems = files.corpus, [], []
        ranker: FileRanker | ReportRanker
        if query.report:
            ranker = ReportRanker(corpus, files.layout, query.report, self._read)
            absent_words, undefined, words_used = [], None, MAX_TERMS if query.report.is_cut else None
        else:
            ranker = FileRanker(corpus, query.code)
            undefined = ".".join(query.code.names[0]) if ranker.wants_definition and not ranker.is_defined else None
            absent_words, words_used = ranker.absent_words, None
        ranked, terms = ranker.ranked_files().tolist(), [word.term for word in query.code.words]
        for file, room in zip(ranked, _snippet_sizes(min(request.limit, len(ranked))), strict=False):
            path = corpus.paths[file]
            try:
                text = request.redact(read_text(self._root, path) or "")
            except OSError as error:
                problems.append(Problem(path, error.strerror or str(error)))
                continue
            request.redact.has_redacted |= holds_npm_tokens(path) and MARK in text  # `read_text` hid those.
            if isinstance(ranker, ReportRanker):
                snippets.append(report_snippet(ranker, file, text, room - len(path)))
            else:
                snippets.append(snippet_at(path, text, best_line(ranker, file), room - len(path), terms))
        counts = len(ranked), len(corpus.paths), selection.large_files
        return CodeMatches(snippets, *counts, absent_words, undefined, words_used, None, problems)

    def _read(self, path: str) -> str:
        """For a text that only adds to a score. A file that is to be shown and cannot be read is reported then."""
        with suppress(OSError):
            return read_text(self._root, path) or ""
        return ""


def _parse(text: str) -> _PreparedQuery:
    report = parse_report(text) if is_report(text) else None
    return _PreparedQuery(parse_query(report.title if report else text), report)


def _serves(prepared_for: FileSelection, files: _Indexed | LargeTree, selection: FileSelection) -> bool:
    """Edits do not outdate a large tree, which each query reads afresh. A file that was unreadable is tried again."""
    if isinstance(files, LargeTree):
        same_paths = prepared_for.files is selection.files or prepared_for.files.keys() == selection.files.keys()
        return same_paths and prepared_for.worktrees == selection.worktrees
    return prepared_for == selection and not files.problems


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
