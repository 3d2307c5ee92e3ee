"""A page of hits as text. Context and long lines, which the search did not collect, are read from their files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nearfar.code.search.hits import LARGE_FILE_FLAGS, MAX_WHOLE_LINE_BYTES, Collector
from nearfar.code.search.order import RawHit
from nearfar.errors import ToolError
from nearfar.files.copies import altered_among, copies_of
from nearfar.files.patterns import Pattern
from nearfar.files.reading import MAX_LINE_CHARS, open_lines
from nearfar.files.ripgrep import argument_batches
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.text.decoding import UTF_8

EXCERPT_CHARS_BEFORE = 100
EXCERPT_CHARS = 300
MAX_MATCH_LINES = 20
"""The length of the longest match that is shown whole. Of a longer one, only the ends are."""
FIRST_LINES, LAST_LINES = 6, 3

Wanted = dict[str, dict[int, int]]
"""The lines to read from each file, each with the byte that its excerpt should show."""


class Match(NamedTuple):
    hit: RawHit
    path: str
    """The path as replies print it."""
    line: int
    end_line: int
    text: str
    """The matching lines, or for a long match its first lines, a note and its last lines."""
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    part: str = ""
    """The heading and the page, slide or cell, for a match in a document."""
    encoding: str = UTF_8

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Yield the lines of `text` with their numbers. A note has that of the first line which it stands for."""
        texts = self.text.split("\n") if self.end_line > self.line else [self.text]
        is_cut = self.end_line - self.line >= MAX_MATCH_LINES
        for position, text in enumerate(texts):
            yield (
                self.end_line + 1 - len(texts) + position
                if is_cut and position > FIRST_LINES
                else self.line + position,
                text,
            )


async def as_matches(pattern: Pattern, hits: list[RawHit], before: int, after: int, redact: Redactor) -> list[Match]:
    matches: dict[RawHit, Match] = {}
    for place in dict.fromkeys(hit.place for hit in hits):
        own = [hit for hit in hits if hit.place is place]
        matches.update(zip(own, await _as_matches(place, pattern, own, before, after, redact), strict=True))
    return [matches[hit] for hit in hits]


async def _as_matches(
    place: Place, pattern: Pattern, hits: list[RawHit], before: int, after: int, redact: Redactor
) -> list[Match]:
    wanted: Wanted = defaultdict(dict)
    for hit in hits:
        if before or after or not _is_whole(hit):
            numbers = (
                *range(max(1, hit.line - before), hit.line),
                *_shown(hit),
                *range(hit.end_line + 1, hit.end_line + after + 1),
            )
            wanted[hit.path].update(dict.fromkeys(numbers, 0))
    await _find_columns(place, pattern, {hit.path for hit in hits if hit.text is None}, wanted, redact)
    lines, encodings = await in_thread(_read_lines, place.root, wanted, redact) if wanted else ({}, {})

    def existing(path: str, numbers: Sequence[int]) -> list[str]:
        return [lines[path, number] for number in numbers if (path, number) in lines]

    def as_match(hit: RawHit) -> Match:
        path, line, raw, end_line, _ = hit
        own = [] if _is_whole(hit) else existing(path, _shown(hit))
        own = own or ["(unreadable)" if raw is None else raw.decode("utf-8", "replace")]
        if end_line - line >= MAX_MATCH_LINES and len(own) == FIRST_LINES + LAST_LINES:
            own.insert(FIRST_LINES, f"… (lines {line + FIRST_LINES}-{end_line - LAST_LINES} of the match are left out)")
        around = existing(path, range(line - before, line)), existing(path, range(end_line + 1, end_line + after + 1))
        return Match(hit, place.name(path), line, end_line, "\n".join(own), *around, "", encodings.get(path, UTF_8))

    return list(map(as_match, hits))


def _shown(hit: RawHit) -> Sequence[int]:
    lines = range(hit.line, hit.end_line + 1)
    return lines if len(lines) <= MAX_MATCH_LINES else [*lines[:FIRST_LINES], *lines[-LAST_LINES:]]


def _is_whole(hit: RawHit) -> bool:
    """Whether the search collected all that is shown of a hit. Beyond ASCII, that depends on the file's encoding."""
    return hit.text is not None and hit.text.isascii() and hit.end_line == hit.line


async def _find_columns(place: Place, pattern: Pattern, paths: set[str], wanted: Wanted, redact: Redactor) -> None:
    """Ask ripgrep at which byte each wanted line first matches."""
    collector = Collector(place, paths.__contains__, counting=False)

    async def search(paths: set[str]) -> None:
        flags = [*pattern.flags(), *LARGE_FILE_FLAGS, "--no-ignore", "--column", "--max-columns=1"]
        for batch in argument_batches(paths):
            await collector.run([*flags, *batch])

    altered = await altered_among(place.root, paths, redact, encodings=True)
    await search(paths - altered)
    if altered:
        async with copies_of(place.root, altered, redact) as collector.folder:
            await search(altered)
    for file in collector.files():
        for line in file.lines.split(b"\n")[: file.hit_count]:
            number, column, *_ = line.split(b":", 2)
            if int(number) in wanted[file.path] and column.isdigit():
                wanted[file.path][int(number)] = int(column) - 1


def _read_lines(root: Path, wanted: Wanted, redact: Redactor) -> tuple[dict[tuple[str, int], str], dict[str, str]]:
    """Return the lines by path and number, and the encoding of each file."""
    lines, encodings = {}, {}
    for path, columns in wanted.items():
        checkpoint()
        # A file that has gone since it matched still has its hits, only without context.
        with suppress(ToolError), open_lines(root / path, path, redact) as reader:
            for number in sorted(columns):
                reader.skip_to(number)
                if (line := reader.next_line()) is not None:
                    lines[path, number] = _excerpt(line, columns[number])
            encodings[path] = reader.encoding
    return lines, encodings


def _excerpt(line: str, match_byte: int) -> str:
    if len(line) <= MAX_WHOLE_LINE_BYTES:
        return line
    if match_byte > len(encoded := line.encode("utf-8", "replace")):
        return f"(the match is at byte {match_byte:,} of this line, past the {MAX_LINE_CHARS:,} characters read)"
    position = len(encoded[:match_byte].decode("utf-8", "ignore"))
    start = max(0, position - EXCERPT_CHARS_BEFORE)
    end = min(len(line), start + EXCERPT_CHARS)
    excerpt = ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
    return f"{excerpt} (columns {start + 1}-{end} of {len(line):,})"
