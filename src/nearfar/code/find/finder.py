"""One toolkit's ranked search: bring the index up to date, rank the files, and quote the best."""

import asyncio
import posixpath
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from nearfar.code.find.commits import CommitEvidence, CommitIndex
from nearfar.code.find.corpus import Corpus, SegmentPart
from nearfar.code.find.excerpts import QuotedFile, report_snippets
from nearfar.code.find.index import SegmentIndex, read_text
from nearfar.code.find.layout import Layout
from nearfar.code.find.query import CodeQuery, parse_query
from nearfar.code.find.ranking import FileRanker
from nearfar.code.find.report import MAX_TERMS, Report, is_report, parse_report
from nearfar.code.find.report_ranking import ReportRanker
from nearfar.code.find.selection import MAX_INDEXED_FILES, FileSelection, FolderFiles, select
from nearfar.code.find.shortlist import LargeTree
from nearfar.code.find.snippets import Snippet, best_line, snippet_at
from nearfar.files.ripgrep import Problem
from nearfar.files.stamps import Snapshot, stamp_files
from nearfar.files.walking import Scope
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place
from nearfar.places.supply import FileSet, Shortlist
from nearfar.places.target import Target, by_place
from nearfar.ranking.query import QueryWord, parse_words
from nearfar.runtime.store import DiskStore
from nearfar.runtime.threads import in_thread
from nearfar.text.decoding import UTF_8

PROGRESS_INTERVAL_SECONDS = 0.1
REPLY_CHARS = 3_900
"""The size of a reply of ten files. Each file past the tenth gets as much room as the tenth."""
REPORT_CHARS = 5_100
"""The room for a reply of ten files to a report. Its parts are counted generously, so it takes about 4,700."""
MAX_IDLE_PLACES = 4
"""How many places keep their index in memory, besides the places of the last call."""
_FILES_PER_REPLY = 10
_LEADERS_SHARES = (2.5, 1.6, 1.3)
"""The shares of the reply for the first files, which are the likeliest answers. Any other file's share is 1."""
_MAX_SNIPPET_CHARS = 1_200
_HEADING_CHARS = 12
_FURTHER_FILE_CHARS = 250
_SCAN_SHARE = 0.75
"""The share of the timeout at which the scan of a large tree stops, to leave time for ranking."""

Value = TypeVar("Value")


class FindRequest(NamedTuple):
    query: str
    limit: int
    timeout: float
    redact: Redactor
    progress: Callable[[float, float | None, str], None]
    encodings: dict[str, str]
    """A dict that receives the codec of each quoted file."""
    max_chars: int
    commits: Callable[[Target], Awaitable[CommitIndex | None]]
    """A function that gives the newest commits of a path's root, if the call may read them."""


class CodeMatches(NamedTuple):
    snippets: list[Snippet]
    matching_files: int
    searched_files: int
    large_files: int
    """The number of files left out for their size."""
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
    """The parsed query, or the parsed title of a report."""
    report: Report | None
    words: list[QueryWord]
    names: list[str]
    """The names in the query. A supply chooses files by these and by `words`."""


class _Indexed(NamedTuple):
    parts: list[SegmentPart]
    problems: list[Problem]


class _PlaceIndex:
    """The index of one place, for the files that the last call there covered."""

    def __init__(self, root: Path, store: DiskStore, redact: Redactor) -> None:
        self.root = root
        self.segments = SegmentIndex(root, store, redact)
        self._selected: tuple[object, FileSelection] | None = None
        self._current: tuple[FileSelection, _Indexed | LargeTree] | None = None

    def prepare(
        self, targets: Sequence[Target], snapshots: Sequence[Snapshot], report: Callable[[int, int], None]
    ) -> tuple[FileSelection, _Indexed | LargeTree]:
        listed = [FolderFiles(t.relative, each.files, t.permits) for t, each in zip(targets, snapshots, strict=True)]
        key = (listed, targets[0].tree.worktrees())
        if not self._selected or self._selected[0] != key:
            self._selected = (key, select(*key))
        selection = self._selected[1]
        if self._current and _serves(*self._current, selection):
            return selection, self._current[1]
        self._current = None
        if selection.is_too_large:
            self._current = (
                selection,
                LargeTree(self.root, selection, partial(_read, self.root, self.segments.redact)),
            )
        else:
            self._current = (selection, _Indexed(*self.segments.update(selection, report)))
        return self._current


class _Files:
    """The files of a call's places as one corpus. If there are several, each is a folder in it, named by its number."""

    def __init__(self, indexed: Mapping[Place, _Indexed], redact: Redactor) -> None:
        self.indexed, self._places, self._redact = indexed, list(indexed), redact
        self._folders = {place: f"{number}/" if len(indexed) > 1 else "" for number, place in enumerate(indexed)}
        self._evidence: dict[Place, tuple[CommitIndex, CommitEvidence]] = {}
        placed = [(folder, place) for place, folder in self._folders.items()]
        parts = [part._replace(folder=folder) for folder, place in placed for part in indexed[place].parts]
        self.corpus = Corpus(parts, tuple(folder + each for folder, place in placed for each in place.tree.worktrees()))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.corpus)

    def evidence(self, place: Place, commits: CommitIndex) -> CommitEvidence:
        if not (known := self._evidence.get(place)) or known[0] is not commits:
            known = commits, CommitEvidence(commits, self.corpus.paths, self._folders[place], self.layout.is_source)
        self._evidence[place] = known
        return known[1]

    def locate(self, path: str) -> tuple[Place, str]:
        number, _, inside = path.partition("/")
        return (self._places[int(number)], inside) if len(self._places) > 1 else (self._places[0], path)

    def read(self, path: str) -> str:
        place, inside = self.locate(path)
        return _read(place.root, self._redact, inside)


class Finder:
    def __init__(self, store: DiskStore) -> None:
        self._store = store
        self._indexes: dict[Place, _PlaceIndex] = {}
        self._files: _Files | None = None
        # Calls wait their turn on the loop, where they hold no thread. The second lock makes the next one wait for the
        # thread of a cancelled call, which runs on to its next checkpoint.
        self._turn = asyncio.Lock()
        self._working = threading.Lock()

    async def find(self, targets: Sequence[Target], request: FindRequest) -> CodeMatches:
        scan_deadline = time.monotonic() + request.timeout * _SCAN_SHARE
        groups, query = by_place(targets), await in_thread(_parse, request.query)
        snapshots = {
            place: [await each.snapshot() for each in own] for place, own in groups.items() if place.supply.is_complete
        }
        problems = [problem for own in snapshots.values() for snapshot in own for problem in snapshot.problems]
        indexed, selections, shortlists = dict[Place, _Indexed](), list[FileSelection](), list[Shortlist]()
        searched = 0
        for place, own in groups.items():
            file_sets = [FileSet(Scope(each.relative, False), each.permits) for each in own]
            if supplied := await place.supply.shortlist(file_sets, query.words, query.names):
                shortlist, chosen_from = supplied
                indexed[place] = await in_thread(self._index_once, place.root, shortlist.paths, request.redact)
                shortlists.append(shortlist)
                searched += chosen_from
        pasts: dict[Place, CommitIndex] = {}
        for place, listings in snapshots.items() if query.report else ():
            is_small = sum(len(each.files) for each in listings) <= MAX_INDEXED_FILES
            if is_small and (commits := await request.commits(groups[place][0])):
                pasts[place] = commits
        async with self._turn:
            for place, index in self._indexes_of(list(snapshots), request.redact).items():
                prepare = partial(index.prepare, groups[place], snapshots[place], _reporter(request))
                selection, files = await in_thread(self._alone, prepare)
                if isinstance(files, LargeTree):
                    name = query.code.names[0][-1] if query.code.is_name and not query.report else None
                    probes = [] if name else await in_thread(files.probes, request.query, query.report)
                    with place.tree.throttle.scanning():
                        scan = await files.scan(probes, name, scan_deadline - time.monotonic(), request.redact)
                    shortlists.append(
                        await in_thread(files.shortlist, scan, probes, query.code, query.report, request.limit)
                    )
                    files = _Indexed(*await in_thread(index.segments.transient, selection, shortlists[-1].paths))
                    problems += groups[place][0].named(scan.problems)
                indexed[place] = files
                selections.append(selection)
                problems += groups[place][0].named(files.problems)
            if not self._files or not _are_same(self._files.indexed, indexed):
                self._files = None
                self._files = await in_thread(_Files, indexed, request.redact)
            matches = await in_thread(_rank, self._files, query, request, pasts)
        if shortlists:
            shortlist = _merged(shortlists)
            unranked = max(0, shortlist.matching_files - len(shortlist.paths))
            matches = matches._replace(
                matching_files=matches.matching_files + unranked if len(groups) > 1 else shortlist.matching_files,
                searched_files=searched + sum(len(each.files) for each in selections),
                absent_words=[],
                shortlist=shortlist,
            )
        return matches._replace(
            large_files=sum(each.large_files for each in selections),
            problems=list(dict.fromkeys([*problems, *matches.problems])),
        )

    def _indexes_of(self, places: list[Place], redact: Redactor) -> dict[Place, _PlaceIndex]:
        if any(index.segments.redact.fingerprint != redact.fingerprint for index in self._indexes.values()):
            self._indexes = {}
        wanted = {place: self._indexes.get(place) or _PlaceIndex(place.root, self._store, redact) for place in places}
        idle = [each for each in self._indexes.items() if each[0] not in wanted]
        self._indexes = dict(idle[-MAX_IDLE_PLACES:]) | wanted
        return wanted

    def _index_once(self, root: Path, paths: list[str], redact: Redactor) -> _Indexed:
        selection = select([FolderFiles("", stamp_files(root, paths), bool)])
        return _Indexed(*SegmentIndex(root, self._store, redact).transient(selection, sorted(selection.files)))

    def _alone(self, work: Callable[[], Value]) -> Value:
        with self._working:
            return work()


def _rank(
    files: _Files, query: _PreparedQuery, request: FindRequest, pasts: Mapping[Place, CommitIndex]
) -> CodeMatches:
    corpus = files.corpus
    if query.report:
        evidence = [files.evidence(*each) for each in pasts.items()]
        by_report = ReportRanker(corpus, files.layout, query.report, files.read, evidence)
        quoted, problems = _quote(files, (ranked := by_report.ranked_files().tolist())[: request.limit], request)
        room = min(REPORT_CHARS + _FURTHER_FILE_CHARS * (len(quoted) - _FILES_PER_REPLY), request.max_chars)
        snippets, words_used = report_snippets(by_report, quoted, room), MAX_TERMS if query.report.is_cut else None
        return CodeMatches(snippets, len(ranked), len(corpus.paths), 0, [], None, words_used, None, problems)
    ranker, terms = FileRanker(corpus, query.code), [word.term for word in query.code.words]
    quoted, problems = _quote(files, (ranked := ranker.ranked_files().tolist())[: request.limit], request)
    snippets = [
        snippet_at(name, text, best_line(ranker, file), room - len(name), terms)
        for (file, name, text), room in zip(quoted, _snippet_sizes(len(quoted)), strict=True)
    ]
    undefined = ".".join(query.code.names[0]) if ranker.wants_definition and not ranker.is_defined else None
    return CodeMatches(
        snippets, len(ranked), len(corpus.paths), 0, ranker.absent_words, undefined, None, None, problems
    )


def _quote(files: _Files, numbers: Sequence[int], request: FindRequest) -> tuple[list[QuotedFile], list[Problem]]:
    """Read the files that a reply shows, and say which could not be read."""
    quoted, problems = [], []
    for number in numbers:
        place, path = files.locate(files.corpus.paths[number])
        name = place.name(path)
        try:
            text, request.encodings[name] = read_text(place.root, path, request.redact) or ("", UTF_8)
            quoted.append(QuotedFile(number, name, text))
        except OSError as error:
            problems.append(Problem(name, error.strerror or str(error)))
    return quoted, problems


def _read(root: Path, redact: Redactor, path: str) -> str:
    """Read a file for scoring, ignoring errors. If the file is quoted later, the error is reported then."""
    with suppress(OSError):
        return file.text if (file := read_text(root, path, redact)) else ""
    return ""


def _are_same(first: Mapping[Place, _Indexed], second: Mapping[Place, _Indexed]) -> bool:
    return list(first) == list(second) and all(first[place] is second[place] for place in first)


def _merged(shortlists: Sequence[Shortlist]) -> Shortlist:
    return Shortlist(
        [path for each in shortlists for path in each.paths],
        list(dict.fromkeys(word for each in shortlists for word in each.words)),
        sum(each.matching_files for each in shortlists),
        all(each.is_complete for each in shortlists),
    )


def _parse(text: str) -> _PreparedQuery:
    report = parse_report(text) if is_report(text) else None
    code = parse_query(report.title if report else text)
    words, names = code.words, [parts[-1] for parts in code.names]
    if report:
        names += filter(None, [*(mention.function for mention in report.mentions), *report.names])
        mentioned = (posixpath.splitext(mention.parts[-1])[0] for mention in report.mentions)
        words = parse_words(" ".join([report.title, *mentioned, *names, *report.tokens]))
    return _PreparedQuery(code, report, words, names)


def _serves(prepared_for: FileSelection, files: _Indexed | LargeTree, selection: FileSelection) -> bool:
    """Whether `files` can be reused: a large tree even after edits, an index only if all its files were readable."""
    if isinstance(files, LargeTree):
        same_paths = prepared_for.files is selection.files or prepared_for.files.keys() == selection.files.keys()
        return same_paths and prepared_for.worktrees == selection.worktrees
    return prepared_for == selection and not files.problems


def _reporter(request: FindRequest) -> Callable[[int, int], None]:
    """Return a callback that reports progress only now and then, so that quick work reports none."""
    due = time.monotonic() + PROGRESS_INTERVAL_SECONDS

    def report(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_INTERVAL_SECONDS
            request.progress(done, total, "Indexing files")

    return report


def _snippet_sizes(count: int) -> Iterator[int]:
    """Yield how many characters each of `count` snippets may take, from the first to the last."""
    shares = [*_LEADERS_SHARES, *[1.0] * count][:count]
    for share in shares:
        yield min(_MAX_SNIPPET_CHARS, int(REPLY_CHARS * share / sum(shares[:_FILES_PER_REPLY]))) - _HEADING_CHARS
