"""One search: ripgrep over the files that the index picks, or over the whole scope."""

import asyncio
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nearfar.errors import ToolError
from nearfar.search.filters import FileFilter
from nearfar.search.hits import LARGE_FILE_FLAGS, Collector
from nearfar.search.patterns import Pattern
from nearfar.sources.ripgrep import Problem, RipgrepError, argument_batches, as_argument
from nearfar.sources.target import Target
from nearfar.sources.walking import MAX_FILE_BYTES, NEVER_HIDDEN, Scope, is_hidden, walk_flags

if TYPE_CHECKING:
    from nearfar.search.prefilter.candidates import Prefilter

MIN_CANDIDATES_A_PROCESS = 100
MAX_PROCESSES = 8


class Search:
    def __init__(
        self,
        target: Target,
        scope: Scope,
        pattern: Pattern,
        filters: Sequence[FileFilter],
        prefilter: "Prefilter | None",
    ) -> None:
        self._target = target
        self._prefilter = prefilter
        self._scope = scope
        self._pattern = pattern
        self._filters = filters
        # Two sets of type flags would add up, where the filters must both hold.
        self._filter_flags = next((each.flags for each in filters if each.flags), [])

    async def run(self, *, counting: bool) -> tuple[Collector, list[Problem]]:
        try:
            if collector := await self._search_candidates(counting):
                return collector, self._target.reportable([], self._scope)
            return await self._scan(counting)
        except RipgrepError as error:
            if self._pattern.regex and ("regex" in str(error) or "not allowed" in str(error)):
                raise _regex_error(error) from None
            raise

    async def covers_any_file(self) -> bool:
        found = False

        def take(paths: list[str]) -> bool:
            nonlocal found
            return (found := any(map(self._accepts, paths)))

        await self._target.tree.walk(self._scope, take, self._filter_flags)
        return found

    def _accepts(self, path: str) -> bool:
        for each in self._filters:
            if not each.accepts(path):
                return False
        return self._target.permits(path) and (self._scope.include_ignored or not is_hidden(path))

    async def _scan(self, counting: bool) -> tuple[Collector, list[Problem]]:
        root, scope, collector = self._target.root, self._scope, Collector(self._accepts, counting=counting)
        flags = [*self._pattern.flags(), *walk_flags(root, scope.include_ignored), *self._filter_flags]
        if not scope.include_ignored:
            flags.append(f"--max-filesize={MAX_FILE_BYTES}")
            # It would slow the scan by a twentieth, and `_accepts` drops the few hidden files that get through.
            flags.remove(NEVER_HIDDEN)
        elif not counting:
            flags += LARGE_FILE_FLAGS
        async with self._target.tree.scanning():
            problems = await collector.run(root, [*flags, as_argument(scope.path)])
        if not scope.include_ignored:
            problems = [each for each in problems if not is_hidden(each.path) or each.cause.startswith("line ")]
        return collector, self._target.reportable(problems, scope)

    async def _search_candidates(self, counting: bool) -> Collector | None:
        """None if the index cannot pick the files, or if one of them changed under the search."""
        if not self._prefilter or (candidates := await self._prefilter.candidates(self._pattern, self._scope)) is None:
            return None
        collector = Collector(self._accepts, counting=counting)
        # For named files, several one-thread processes are quicker than ripgrep's own threads.
        processes = min(1 + len(candidates) // MIN_CANDIDATES_A_PROCESS, os.cpu_count() or 1, MAX_PROCESSES)
        batches = argument_batches(filter(self._accepts, candidates) if self._filters else candidates, processes)
        if not batches and self._pattern.regex:
            batches = [[os.devnull]]  # ripgrep must still have its say on whether the regex is valid.
        flags = [*self._pattern.flags(), "--no-ignore", "--threads=1"]
        runs = [collector.run(self._target.root, [*flags, *batch]) for batch in batches]
        # Whatever went wrong, a scan will either not meet it or report it in the usual words.
        if any(await asyncio.gather(*runs, return_exceptions=True)) or collector.met_binary:
            return None
        # ripgrep follows a link that it is given by name, so none may have replaced a candidate meanwhile.
        return collector if await self._prefilter.still_holds(candidates) else None


def _regex_error(error: RipgrepError) -> ToolError:
    """ripgrep's own advice names flags that the tool does not have."""
    cause = str(error).removeprefix("ripgrep failed: ").partition("\n\nConsider")[0]
    return ToolError(
        f"Invalid regex: {cause}\nThe syntax is Rust's, within one line and without look-around or backreferences. "
        "Escape special characters, or leave regex off to match the text as it is."
    )
