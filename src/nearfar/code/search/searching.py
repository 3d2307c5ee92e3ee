"""One search: ripgrep over the files that the index picks, or over the whole scope."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nearfar.code.search.hits import LARGE_FILE_FLAGS, Collector
from nearfar.documents.formats import PACKED_SUFFIXES, is_packed, is_set_aside
from nearfar.documents.logs.recognition import GZIPPED_LOG_GLOBS
from nearfar.errors import ToolError
from nearfar.files.copies import altered_among, copies_of
from nearfar.files.git import TrackedFiles, stamp_tracked
from nearfar.files.patterns import Pattern
from nearfar.files.reading import (
    UNPACKED_SUFFIXES,
    binary_file_error,
    is_log_file,
    read_start,
    require_text,
    starts_as_text,
)
from nearfar.files.ripgrep import Diagnostics, Problem, RipgrepError, as_argument, run_in_batches
from nearfar.files.stamps import Stamp, stamp_files
from nearfar.files.walking import MAX_FILE_BYTES, MAX_LOG_BYTES, is_inside
from nearfar.permissions.redaction import Redactor
from nearfar.places.areas import SearchArea
from nearfar.runtime.processes import MAX_MESSAGE_BYTES, TooManyMessages
from nearfar.runtime.tasks import alongside
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.decoding import has_stray_nuls, is_binary
from nearfar.text.terminal import ESCAPE

if TYPE_CHECKING:
    from nearfar.files.prefilter.candidates import Prefilter

MIN_CANDIDATES_A_PROCESS = 100
MAX_AMBIGUOUS_CHARS = 2
"""The length up to which an ASCII text often matches the second byte of a character in Shift JIS or GBK."""

_SIZE_FLAG = f"--max-filesize={MAX_FILE_BYTES}"
_DOCUMENT_TYPE = [
    f"--type-add=document:*.{''.join(f'[{each}{each.upper()}]' for each in suffix[1:])}" for suffix in PACKED_SUFFIXES
] + [f"--type-add=document:{glob}" for glob in GZIPPED_LOG_GLOBS]


class SearchOutcome(NamedTuple):
    hits: Collector
    problems: list[Problem]
    large_files: list[str]
    """The text files in scope that were not searched, for their size."""
    skipped: set[str] | None = None
    """The ignored and hidden entries that the walk passed over, if the search learned that anyway."""
    documents: Sequence[tuple[SearchArea, str]] = ()
    """The PDFs, Office files and notebooks in scope. They are not searched here, as their text must be converted."""


async def search_areas(
    areas: Sequence[SearchArea], pattern: Pattern, redact: Redactor, *, counting: bool
) -> SearchOutcome:
    whole, *others = [await _Search(area, pattern, redact, counting).run() for area in areas]
    for other in others:
        whole.hits.absorb(other.hits)
        problems, large_files = whole.problems + other.problems, whole.large_files + other.large_files
        whole = SearchOutcome(
            whole.hits, list(dict.fromkeys(problems)), large_files, None, [*whole.documents, *other.documents]
        )
    return whole


async def covers_any_file(area: SearchArea) -> bool:
    found = False

    def take(paths: list[str]) -> bool:
        nonlocal found
        return (found := any(map(area.accepts, paths)))

    await area.walk(take, most=1)
    return found


class _Search:
    def __init__(self, area: SearchArea, pattern: Pattern, redact: Redactor, counting: bool) -> None:
        self._area = area
        self._target, self._scope, _, self._filter_flags, _, self._is_filtered, self._is_converted = area
        self._documents: set[str] = set()
        self._tree, self._root = self._target.tree, self._target.root
        self._pattern, self._redact, self._counting = pattern, redact, counting
        self._flags, self._large_flags = pattern.flags(), () if counting else LARGE_FILE_FLAGS
        self._altered: Collection[str] = ()
        """The files whose bytes are not to be searched, as copies of their text will be."""
        self._large: set[str] = set()
        self._damaged: list[Problem] = []
        self._hits = self._new_collector(reads_json=pattern.spans_lines)

    async def run(self) -> SearchOutcome:
        prefilter = self._target.place.prefilter
        try:
            if is_packed(self._target.relative) and self._target.absolute.is_file():
                self._documents, outcome = {self._target.relative}, SearchOutcome(self._hits, [], [])
            elif self._target.absolute.is_file():
                outcome = await self._tree.in_turn(self._search_file)
            else:
                if not (supply := self._target.place.supply).is_complete:
                    await self._search_named([])  # A bad regex fails before anything is fetched for it.
                await supply.gather(self._area.files, self._pattern)
                outcome = (prefilter and await self._search_candidates(prefilter)) or await self._tree.in_turn(
                    self._scan_texts
                )
                outcome = await self._with_gzipped_logs(outcome)
        except RipgrepError as error:
            if self._pattern.regex and ("regex" in str(error) or "not allowed" in str(error)):
                raise _regex_error(error) from None
            raise
        problems = self._target.reportable(outcome.problems, self._scope) + self._target.named(self._damaged)
        return outcome._replace(
            problems=problems,
            large_files=list(map(self._target.place.name, outcome.large_files)),
            documents=[(self._area, path) for path in sorted(self._documents) if self._area.accepts(path)],
        )

    def _accepts(self, path: str) -> bool:
        return self._area.accepts(path) and (self._is_converted or not is_packed(path)) and path not in self._altered

    def _new_collector(self, *, reads_json: bool) -> Collector:
        kind = Collector
        if reads_json:
            from nearfar.code.search.multiline import MultilineCollector as kind
        hits = kind(self._target.place, self._accepts, counting=self._counting)
        hits.large = self._large
        return hits

    async def _search_file(self) -> SearchOutcome:
        require_text(self._target.absolute, self._target.shown)
        is_encoded = self._target.relative.endswith(UNPACKED_SUFFIXES) and not starts_as_text(self._target.absolute)
        outcome = None if is_encoded else await self._search_file_in(self._root)
        may_match = (
            outcome is None or outcome.hits.total or not self._pattern.is_plain or is_log_file(self._target.absolute)
        )
        if may_match and (altered := await self._altered_among([self._target.relative])):
            async with self._copies(altered) as folder:
                outcome = await self._search_file_in(folder)
        if outcome is None:
            raise binary_file_error(self._target.absolute, self._target.shown)
        return outcome

    async def _search_file_in(self, folder: Path) -> SearchOutcome | None:
        """Search the target file under `folder`. Returns None if it has a match but turns out to be binary."""
        path = self._target.relative
        flags = [*self._flags, *self._large_flags, "--no-ignore", as_argument(path)]
        hits = self._new_collector(reads_json=self._pattern.spans_lines)
        hits.folder = folder
        ended = await hits.run(flags)
        if hits.met_binary:
            if not has_stray_nuls(await in_thread(read_start, folder / path, MAX_FILE_BYTES)):
                return None
            # Only in JSON can a hit hold a NUL, which in ripgrep's other output ends a path.
            hits = self._new_collector(reads_json=True)
            hits.folder = folder
            ended = await hits.run(["--text", *flags])
        return SearchOutcome(hits, ended.problems, [])

    async def _scan_texts(self) -> SearchOutcome:
        """Search the bytes of most files, and copies of those whose text is changed by decoding or redaction."""
        self._altered = ()
        if self._is_converted:
            return await self._scan()
        if not self._pattern.is_plain:
            from nearfar.code.search.probes import probe_for

            if probe := probe_for(self._pattern):
                return await self._scan_after(probe)
            await self._search_named([])  # A bad regex fails before the tree is read.
            self._altered = await self._all_altered()
            outcome = await self._scan()
        else:
            self._flags = _or_terminal_code(self._pattern).flags()
            outcome = await self._scan()
            self._flags = self._pattern.flags()
            self._altered = await self._altered_among(self._hits.paths)
            if not self._hits.discard(self._altered):
                outcome = await self._scan()
        await self._search_copies()
        return outcome

    async def _scan_after(self, probe: Pattern) -> SearchOutcome:
        """Search only the files that a probe finds."""
        first = _Search(self._area, _or_terminal_code(probe), self._redact, counting=True)
        outcome = await first._scan()
        self._documents, self._large = first._documents, first._large
        self._hits = self._new_collector(reads_json=self._pattern.spans_lines)
        self._altered = await self._altered_among(paths := outcome.hits.paths)
        problems = await self._search_named(paths - self._altered, has_large=True)
        await self._search_copies()
        return outcome._replace(hits=self._hits, problems=[*outcome.problems, *problems])

    async def _all_altered(self) -> set[str]:
        prefilter = self._target.place.prefilter
        if prefilter and (known := await prefilter.altered_in(self._scope)) is not None:
            large = await self._tree.covered_large(prefilter.sizes(prefilter.large_files), self._scope)
            known -= prefilter.large_files - large
            known |= await self._altered_among(prefilter.unindexed(large))
            return {path for path in known if is_inside(path, self._scope.path) and self._accepts(path)}
        every = _Search(self._area, Pattern(("",)), self._redact, counting=True)
        every._flags.append("--max-count=1")
        altered = await self._altered_among((await every._scan()).hits.paths)
        # ripgrep stopped at each file's first line, and so has not met a later NUL.
        return set(await in_thread(lambda: self._without_binaries(stamp_files(self._root, altered))))

    def _without_binaries(self, stamps: Mapping[str, Stamp]) -> list[str]:
        texts = []
        for path, stamp in stamps.items():
            checkpoint()
            if not is_binary(read_start(self._root / path, stamp.size)):
                texts.append(path)
        return texts

    async def _altered_among(self, paths: Collection[str]) -> set[str]:
        is_exact_in_any = self._pattern.is_plain and min(map(len, self._pattern.texts)) > MAX_AMBIGUOUS_CHARS
        return await altered_among(self._root, paths, self._redact, encodings=not is_exact_in_any)

    async def _with_gzipped_logs(self, outcome: SearchOutcome) -> SearchOutcome:
        if not (logs := {path for path in self._documents if not is_packed(path)}):
            return outcome
        self._documents -= logs
        sizes = {path: stamp.size for path, stamp in stamp_files(self._root, filter(self._area.accepts, logs)).items()}
        large = {
            path: size for path, size in sizes.items() if size > MAX_FILE_BYTES and not self._scope.include_ignored
        }
        left_out = large.keys() - await self._tree.covered_large(large, self._scope) if large else set()
        self._altered = sizes.keys() - left_out
        await self._search_copies()
        return outcome._replace(large_files=sorted({*outcome.large_files, *left_out}))

    def _copies(self, paths: Collection[str]) -> AbstractAsyncContextManager[Path]:
        from nearfar.code.search.probes import words_in_every_match

        return copies_of(self._root, paths, self._redact, words_in_every_match(self._pattern), self._damaged)

    async def _search_copies(self) -> None:
        altered, self._altered = self._altered, ()
        if altered:
            async with self._copies(altered) as self._hits.folder:
                flags = [*self._flags, *self._large_flags, "--no-ignore", "--hidden"]
                await self._hits.run([*flags, as_argument("")])

    async def _search_candidates(self, prefilter: "Prefilter") -> SearchOutcome | None:
        """Search the files that the index picks. Returns None if it cannot pick, or a file changed meanwhile."""
        if (candidates := await prefilter.candidates(self._pattern, self._scope, self._redact)) is None:
            return None
        large = [path for path in prefilter.large_files if is_inside(path, self._scope.path) and self._accepts(path)]
        documents = {path for path in prefilter.documents if is_inside(path, self._scope.path)}
        unindexed, altered = prefilter.unindexed(large), prefilter.altered.intersection(candidates)
        small = [path for path in candidates if path not in prefilter.large_files]
        covered = await self._tree.covered_large(prefilter.sizes(large), self._scope)
        candidates = [*small, *covered.intersection([*candidates, *unindexed])]
        self._large.update(() if self._tree.searches_large_files else covered)
        # Whatever goes wrong, a scan will either not meet it or report it in the usual words.
        with suppress(ToolError):
            altered = altered.intersection(candidates) | await self._altered_among(covered.intersection(unindexed))
            self._altered = set(filter(self._accepts, altered))
            wanted = list(filter(self._accepts, candidates)) if self._is_filtered or altered else candidates
            is_done = self._search_plainly(prefilter, wanted)
            problems = [] if is_done else await self._search_named(wanted, has_large=bool(covered))
            await self._search_copies()
            # ripgrep follows a link that it is given by name, so none may have replaced a candidate meanwhile.
            if not problems and not self._hits.met_binary and await prefilter.still_holds(candidates):
                self._documents = documents
                return SearchOutcome(self._hits, [], sorted(set(large) - covered))
        self._hits = self._new_collector(reads_json=self._pattern.spans_lines)
        return None

    def _search_plainly(self, prefilter: "Prefilter", paths: list[str]) -> bool:
        """Try to search the files without ripgrep, and return whether that could be done."""
        from nearfar.code.search.plain import MAX_FILES, plain_hits

        if len(paths) > MAX_FILES or (found := plain_hits(self._root, prefilter.sizes(paths), self._pattern)) is None:
            return False
        for path, lines in found.items():
            self._hits.add(path, len(lines), b"".join(lines), {})
        return True

    async def _search_named(self, paths: Iterable[str], *, has_large: bool = False) -> list[Problem]:
        paths, problems = list(paths), list[Problem]()
        # For named files, several one-thread processes are quicker than ripgrep's own threads.
        flags = [*self._flags, "--no-ignore", "--threads=1", *(self._large_flags if has_large else ())]

        async def search(batch: list[str]) -> None:
            problems.extend((await self._hits.run([*flags, *batch])).problems)

        if not paths and self._pattern.regex:  # ripgrep must still have its say on whether the regex is valid.
            await search([os.devnull])
        worth = 1 + len(paths) // MIN_CANDIDATES_A_PROCESS + len(self._large.intersection(paths))
        await run_in_batches(paths, worth, search)
        return problems

    async def _scan(self) -> SearchOutcome:
        if self._scope.include_ignored or self._tree.searches_large_files:
            async with alongside(self._list_documents()) as documents:
                diagnostics = await self._walk_and_search(self._large_flags)
                await documents
            return SearchOutcome(self._hits, diagnostics.problems, [])
        async with alongside(self._tree.tracked_files(self._scope)) as listing:
            logged, tracked = await self._scan_with_log(), await listing
        diagnostics = logged or await self._scan_and_list(tracked)
        unreached = sorted({path for entry in diagnostics.skipped for path in tracked.under(entry)})
        self._documents = diagnostics.of_unwanted_type | {*stamp_tracked(self._root, filter(is_set_aside, unreached))}
        texts, large = (
            await in_thread(self._sort_out, unreached, diagnostics.too_large)
            if unreached or diagnostics.too_large
            else ([], {})
        )
        covered = await self._tree.covered_large(large, self._scope)
        self._large.update(covered)
        problems = await self._search_named([*texts, *covered], has_large=bool(covered)) if texts or covered else []
        return SearchOutcome(
            self._hits,
            [*diagnostics.problems, *problems, *tracked.problems],
            sorted(large.keys() - covered),
            logged and logged.skipped,
        )

    async def _list_documents(self) -> None:
        if self._target.absolute.is_dir() and not self._is_converted:
            flags = [*_DOCUMENT_TYPE, "--type=document"]
            await self._tree.walker.list_files(self._scope, self._documents.update, flags)

    async def _scan_with_log(self) -> Diagnostics | None:
        """Search, and learn from ripgrep's log what it passed over. Returns None if the log is too long or unusable."""
        if not self._filter_flags:  # It would log every file of another type.
            with suppress(TooManyMessages):
                diagnostics = await self._walk_and_search([_SIZE_FLAG, "--debug"], MAX_LOG_BYTES)
                # The log has U+FFFD for bytes that are not UTF-8, and such a name matches no file.
                if not any("\ufffd" in path for path in chain(*diagnostics[1:])):
                    return diagnostics
        return None

    async def _scan_and_list(self, tracked: TrackedFiles) -> Diagnostics:
        """Search, and learn from a second walk what ripgrep passed over."""
        diagnostics = await self._walk_and_search([_SIZE_FLAG])
        listed: set[str] = set()
        await self._tree.walker.list_files(self._scope, listed.update, self._filter_flags)

        def compare() -> Diagnostics:
            sizes = stamp_files(self._root, listed)
            too_large = {path for path in sizes if sizes[path].size > MAX_FILE_BYTES}
            skipped = set(tracked.under(self._scope.path)) - listed
            return Diagnostics(diagnostics.problems, skipped, too_large, set(filter(is_set_aside, listed)))

        return await in_thread(compare)

    async def _walk_and_search(self, flags: Sequence[str], max_log_bytes: int = MAX_MESSAGE_BYTES) -> Diagnostics:
        async def attempt(walk_flags: list[str]) -> Diagnostics:
            self._hits = self._new_collector(reads_json=self._pattern.spans_lines)
            arguments = [*self._flags, *walk_flags, *self._filter_flags, *flags]
            arguments += [] if self._is_converted else [*_DOCUMENT_TYPE, "--type-not=document"]
            return await self._hits.run([*arguments, as_argument(self._scope.path)], max_log_bytes)

        return await self._tree.walker.run(self._scope, attempt)

    def _sort_out(self, tracked: list[str], too_large: set[str]) -> tuple[list[str], dict[str, int]]:
        """Return the small tracked files, and the large files with their sizes. A binary is neither."""
        found = stamp_tracked(self._root, filter(self._accepts, tracked))
        small = {path: stamp for path, stamp in found.items() if stamp.size <= MAX_FILE_BYTES}
        texts = self._without_binaries(small)
        large = [*filter(self._accepts, too_large), *(path for path in found if path not in small)]
        stamps = stamp_files(self._root, (path for path in large if starts_as_text(self._root / path)))
        return texts, {path: stamp.size for path, stamp in stamps.items()}


def _or_terminal_code(pattern: Pattern) -> Pattern:
    """Widen a pattern to the files with a colour code, which may stand inside the text that is sought."""
    # One byte alone would double ripgrep's time, but with the bracket a code ends inside a word.
    return pattern._replace(texts=(*pattern.texts, ESCAPE + ("" if pattern.word else "\\[" if pattern.regex else "[")))


def _regex_error(error: RipgrepError) -> ToolError:
    """Reword ripgrep's error for a bad regex, since its advice names flags that the tool does not have."""
    cause = str(error).removeprefix("ripgrep failed: ").partition("\n\nConsider")[0]
    return ToolError(
        f"Invalid regex: {cause}\nThe syntax is Rust's, without look-around or backreferences. "
        "Escape special characters, or leave regex off to match the text as it is."
    )
