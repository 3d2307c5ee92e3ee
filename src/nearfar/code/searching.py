"""One search: ripgrep's hits in the permitted files, and a page of them with excerpts and context."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from nearfar.code.decoding import LATIN_1_FALLBACK
from nearfar.code.filters import FileFilter
from nearfar.code.hits import COUNT_FLAGS, LARGE_FILE_FLAGS, LINE_FLAGS, MAX_WHOLE_LINE_BYTES, Collector, Hit
from nearfar.code.patterns import Pattern
from nearfar.code.reading import MAX_LINE_CHARS, open_lines
from nearfar.code.ripgrep import Problem, RipgrepError, argument_batches, as_argument, run_ripgrep
from nearfar.code.root import Root
from nearfar.code.walking import MAX_FILE_BYTES, Scope, walk_flags
from nearfar.errors import ToolError

EXCERPT_CHARS_BEFORE = 100
EXCERPT_CHARS = 300
MIN_BYTES_FOR_THREADS = 4_000_000


class Match(NamedTuple):
    path: str
    line: int
    text: str
    before: Sequence[str] = ()
    after: Sequence[str] = ()


class Search:
    def __init__(self, root: Root, scope: Scope, pattern: Pattern, filters: Sequence[FileFilter]) -> None:
        self._root = root
        self._scope = scope
        self._pattern = pattern
        self._filters = filters
        # Two sets of type flags would add up, where the filters must both hold.
        self._filter_flags = next((each.flags for each in filters if each.flags), [])

    async def run(self, *, counting: bool) -> tuple[Collector, list[Problem]]:
        # With memory maps, which it uses for a few named files, ripgrep would judge binary files differently.
        flags = [*self._pattern.flags(), "--no-mmap", *(COUNT_FLAGS if counting else LINE_FLAGS)]
        try:
            if collector := await self._search_candidates(flags, counting):
                return collector, []
            collector = Collector(self._accepts, counting=counting)
            problems = await self._scan(flags, collector, counting)
        except RipgrepError as error:
            if self._pattern.regex and ("regex" in str(error) or "not allowed" in str(error)):
                raise _regex_error(error) from None
            raise
        return collector, [problem for problem in problems if self._root.permits(problem.path)]

    async def covers_any_file(self) -> bool:
        found = False

        def take(paths: list[str]) -> bool:
            nonlocal found
            return (found := any(map(self._accepts, paths)))

        await self._root.tree.walk(self._scope, take, self._filter_flags)
        return found

    async def matches(self, hits: list[Hit], context: int, redact: Callable[[str], str], seconds: float) -> list[Match]:
        """`hits` as text. Context and long lines, which ripgrep was not asked for, are read from their files."""
        wanted: dict[str, dict[int, int]] = defaultdict(dict)
        for hit in hits:
            if context or hit.text is None:
                wanted[hit.path].update(dict.fromkeys(range(max(1, hit.line - context), hit.line + context + 1), 0))
        await self._find_columns([hit for hit in hits if hit.text is None], wanted)
        lines = await asyncio.to_thread(self._read_lines, wanted, redact, seconds) if wanted else {}

        def read(path: str, numbers: range) -> list[str]:
            return [lines[path, number] for number in numbers if (path, number) in lines]

        return [
            Match(
                path,
                line,
                lines.get((path, line), "(this long line could not be read)")
                if text is None
                else text.decode("utf-8", LATIN_1_FALLBACK),
                read(path, range(line - context, line)),
                read(path, range(line + 1, line + context + 1)),
            )
            for path, line, text in hits
        ]

    def _accepts(self, path: str) -> bool:
        for each in self._filters:
            if not each.accepts(path):
                return False
        return self._root.permits(path)

    async def _scan(self, flags: list[str], collector: Collector, counting: bool) -> list[Problem]:
        root, scope = self._root.path, self._scope
        flags = [*flags, *walk_flags(root, scope.include_ignored), *self._filter_flags]
        if not scope.include_ignored:
            flags.append(f"--max-filesize={MAX_FILE_BYTES}")
        elif not counting:
            flags += LARGE_FILE_FLAGS
        with self._root.tree.scanning():
            outcome = await run_ripgrep(root, [*flags, as_argument(scope.path)], collector.feed)
        collector.end_of_run()
        return outcome.problems

    async def _search_candidates(self, flags: list[str], counting: bool) -> Collector | None:
        """Search only the files that the index picks. None if it can't, or if one changed under the search."""
        candidates = await self._root.tree.candidates(self._pattern, self._scope)
        if candidates is None:
            return None
        sizes = {path: stamp.size for path, stamp in candidates.items() if self._accepts(path)}
        collector = Collector(sizes.__contains__, counting=counting)
        if sum(sizes.values()) < MIN_BYTES_FOR_THREADS:
            flags = [*flags, "--threads=1"]
        # Even with no file to search, ripgrep must have its say on whether a regex is valid.
        for batch in argument_batches(sizes) or ([[os.devnull]] if self._pattern.regex else []):
            outcome = await run_ripgrep(self._root.path, [*flags, "--no-ignore", *batch], collector.feed)
            collector.end_of_run()
            if outcome.problems or collector.met_binary:
                return None
        # ripgrep follows a link that it is given by name, so none may have replaced a candidate meanwhile.
        return collector if await self._root.tree.still_holds(candidates) else None

    async def _find_columns(self, hits: list[Hit], columns: dict[str, dict[int, int]]) -> None:
        """Ask ripgrep at which byte each of these lines first matches."""
        flags = [*self._pattern.flags(), *LINE_FLAGS, *LARGE_FILE_FLAGS, "--column", "--max-columns=1"]
        for batch in argument_batches({hit.path for hit in hits}):
            collector = Collector(columns.__contains__, counting=False)
            await run_ripgrep(self._root.path, [*flags, *batch], collector.feed)
            collector.end_of_run()
            for file in collector.files():
                for line in file.lines.split(b"\n")[:-1]:
                    number, column, *_ = line.split(b":", 2)
                    if int(number) in columns[file.path] and column.isdigit():
                        columns[file.path][int(number)] = int(column) - 1

    def _read_lines(
        self, wanted: dict[str, dict[int, int]], redact: Callable[[str], str], seconds: float
    ) -> dict[tuple[str, int], str]:
        lines = {}
        for path, columns in wanted.items():
            # A file that has gone since it matched still has its hits, only without context.
            with suppress(ToolError), open_lines(self._root.path / path, path, seconds) as reader:
                for number in sorted(columns):
                    reader.skip_to(number)
                    if (line := reader.next_line()) is not None:
                        lines[path, number] = _excerpt(line, columns[number], redact)
        return lines


def _excerpt(line: str, match_byte: int, redact: Callable[[str], str]) -> str:
    if len(line) <= MAX_WHOLE_LINE_BYTES:
        return line
    encoded = line.encode()
    if match_byte > len(encoded):
        return f"(the match is at byte {match_byte:,} of this line, past the {MAX_LINE_CHARS:,} characters read)"
    position = len(redact(encoded[:match_byte].decode("utf-8", "ignore")))
    line = redact(line)
    start = max(0, position - EXCERPT_CHARS_BEFORE)
    end = min(len(line), start + EXCERPT_CHARS)
    excerpt = ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
    return f"{excerpt} (columns {start + 1}-{end} of {len(line):,})"


def _regex_error(error: RipgrepError) -> ToolError:
    """ripgrep's own advice names flags that the tool does not have."""
    cause = str(error).removeprefix("ripgrep failed: ").partition("\n\nConsider")[0]
    return ToolError(
        f"Invalid regex: {cause}\nThe syntax is Rust's, within one line and without look-around or backreferences. "
        "Escape special characters, or leave regex off to match the text as it is."
    )
