"""One search: ripgrep over the files that the index picks, or over the whole scope."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from nearfar.errors import ToolError
from nearfar.runtime.limits import usable_cores
from nearfar.runtime.processes import MAX_MESSAGE_BYTES, TooManyMessages
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.search.filters import FileFilter
from nearfar.search.hits import LARGE_FILE_FLAGS, Collector
from nearfar.search.patterns import Pattern
from nearfar.sources.git import TrackedFiles, stamp_tracked
from nearfar.sources.reading import read_start, starts_as_text
from nearfar.sources.ripgrep import Diagnostics, Problem, RipgrepError, argument_batches, as_argument
from nearfar.sources.stamps import stamp_files
from nearfar.sources.target import Target
from nearfar.sources.walking import MAX_FILE_BYTES, Scope, is_inside, require_skip_reports
from nearfar.text.decoding import is_binary

if TYPE_CHECKING:
    from nearfar.search.prefilter.candidates import Prefilter

MIN_CANDIDATES_A_PROCESS = 100
MAX_PROCESSES = 8
MAX_LOG_BYTES = 1_000_000
"""About 4,000 lines. Logging that it skips a file costs ripgrep more than searching one."""

_SIZE_FLAG = f"--max-filesize={MAX_FILE_BYTES}"


class SearchOutcome(NamedTuple):
    hits: Collector
    problems: list[Problem]
    large_files: list[str]
    """The text files in scope that were not searched, for their size."""


class Search:
    def __init__(
        self, target: Target, scope: Scope, pattern: Pattern, filters: Sequence[FileFilter], *, counting: bool
    ) -> None:
        self._target, self._tree, self._root = target, target.tree, target.root
        self._scope, self._pattern, self._filters, self._counting = scope, pattern, filters, counting
        # Two sets of type flags would add up, where the filters must both hold.
        self._filter_flags = next((each.flags for each in filters if each.flags), [])
        self._hits = Collector(self._accepts, counting=counting)

    async def run(self, prefilter: "Prefilter | None") -> SearchOutcome:
        try:
            outcome = (prefilter and await self._search_candidates(prefilter)) or await self._tree.in_turn(self._scan)
        except RipgrepError as error:
            if self._pattern.regex and ("regex" in str(error) or "not allowed" in str(error)):
                raise _regex_error(error) from None
            raise
        return outcome._replace(problems=self._target.reportable(outcome.problems, self._scope))

    async def covers_any_file(self) -> bool:
        found = False

        def take(paths: list[str]) -> bool:
            nonlocal found
            return (found := any(map(self._accepts, paths)))

        await self._tree.walk(self._scope, take, self._filter_flags)
        return found

    def _accepts(self, path: str) -> bool:
        for each in self._filters:
            if not each.accepts(path):
                return False
        return self._target.permits(path)

    async def _search_candidates(self, prefilter: "Prefilter") -> SearchOutcome | None:
        """None if the index cannot pick the files, or if one of them changed under the search."""
        if (candidates := await prefilter.candidates(self._pattern, self._scope)) is None:
            return None
        large = [path for path in prefilter.large_files if is_inside(path, self._scope.path) and self._accepts(path)]
        # Whatever goes wrong, a scan will either not meet it or report it in the usual words.
        with suppress(ToolError):
            problems = await self._search_named(filter(self._accepts, candidates) if self._filters else candidates)
            # ripgrep follows a link that it is given by name, so none may have replaced a candidate meanwhile.
            if not problems and not self._hits.met_binary and await prefilter.still_holds(candidates):
                return SearchOutcome(self._hits, [], sorted(large))
        return None

    async def _search_named(self, paths: Iterable[str]) -> list[Problem]:
        paths = list(paths)
        # For named files, several one-thread processes are quicker than ripgrep's own threads.
        processes = min(1 + len(paths) // MIN_CANDIDATES_A_PROCESS, usable_cores(), MAX_PROCESSES)
        # With no file, ripgrep must still have its say on whether a regex is valid.
        batches = argument_batches(paths, processes) or ([[os.devnull]] if self._pattern.regex else [])
        flags = [*self._pattern.flags(), "--no-ignore", "--threads=1"]
        runs = (self._hits.run(self._root, [*flags, *batch]) for batch in batches)
        problems = []
        for ended in await asyncio.gather(*runs, return_exceptions=True):
            if isinstance(ended, BaseException):
                raise ended
            problems += ended.problems
        return problems

    async def _scan(self) -> SearchOutcome:
        if self._scope.include_ignored:
            diagnostics = await self._walk_and_search([] if self._counting else LARGE_FILE_FLAGS)
            return SearchOutcome(self._hits, diagnostics.problems, [])
        tracked = await self._tree.checkout.tracked_files()
        diagnostics = await self._scan_with_log() or await self._scan_and_list(tracked)
        unreached = sorted({path for entry in diagnostics.skipped for path in tracked.under(entry)})
        texts, large = await in_thread(self._sort_out, unreached, diagnostics.too_large)
        problems = await self._search_named(texts) if texts else []
        return SearchOutcome(self._hits, [*diagnostics.problems, *problems, *tracked.problems], large)

    async def _scan_with_log(self) -> Diagnostics | None:
        """ripgrep's log tells what it passed over, at no cost unless that is many files. Then this returns None."""
        if not self._filter_flags:  # It would log every file of another type.
            with suppress(TooManyMessages):
                diagnostics = await self._walk_and_search([_SIZE_FLAG, "--debug"], MAX_LOG_BYTES)
                if not diagnostics.skipped:
                    await require_skip_reports()
                # The log has U+FFFD for bytes that are not UTF-8, and such a name matches no file.
                if not any("\ufffd" in path for path in diagnostics.skipped | diagnostics.too_large):
                    return diagnostics
        return None

    async def _scan_and_list(self, tracked: TrackedFiles) -> Diagnostics:
        """The same as the log would tell, from a second walk."""
        diagnostics = await self._walk_and_search([_SIZE_FLAG])
        listed: set[str] = set()
        await self._tree.walker.list_files(self._scope, listed.update, self._filter_flags)

        def compare() -> Diagnostics:
            sizes = stamp_files(self._root, listed)
            too_large = {path for path in sizes if sizes[path].size > MAX_FILE_BYTES}
            return diagnostics._replace(skipped=set(tracked.under(self._scope.path)) - listed, too_large=too_large)

        return await in_thread(compare)

    async def _walk_and_search(self, flags: Sequence[str], max_log_bytes: int = MAX_MESSAGE_BYTES) -> Diagnostics:
        async def attempt(walk_flags: list[str]) -> Diagnostics:
            self._hits = Collector(self._accepts, counting=self._counting)
            arguments = [*self._pattern.flags(), *walk_flags, *self._filter_flags, *flags]
            return await self._hits.run(self._root, [*arguments, as_argument(self._scope.path)], max_log_bytes)

        return await self._tree.walker.run(self._scope, attempt)

    def _sort_out(self, tracked: list[str], too_large: set[str]) -> tuple[list[str], list[str]]:
        """The tracked files to search, and the large ones to mention. A binary is neither."""
        texts, large = [], list(filter(self._accepts, too_large))
        for path, stamp in stamp_tracked(self._root, filter(self._accepts, tracked)).items():
            checkpoint()
            if stamp.size > MAX_FILE_BYTES:
                large.append(path)
            elif not is_binary(read_start(self._root / path, stamp.size)):
                texts.append(path)
        return texts, sorted(path for path in large if starts_as_text(self._root / path))


def _regex_error(error: RipgrepError) -> ToolError:
    """ripgrep's own advice names flags that the tool does not have."""
    cause = str(error).removeprefix("ripgrep failed: ").partition("\n\nConsider")[0]
    return ToolError(
        f"Invalid regex: {cause}\nThe syntax is Rust's, within one line and without look-around or backreferences. "
        "Escape special characters, or leave regex off to match the text as it is."
    )
