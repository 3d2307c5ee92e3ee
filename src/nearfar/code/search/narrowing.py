"""Keeping only the hits that lie in code, in comments or in strings, and in source or in tests."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from nearfar.code.search.hits import Collector, FileHits, by_interest
from nearfar.code.search.multiline import bytes_of, run_with_json
from nearfar.code.search.order import RawHit, hits_of
from nearfar.code.search.parsed import MAX_PARSED_FILE_BYTES, parse_each
from nearfar.files.copies import altered_among, copies_of
from nearfar.files.patterns import Pattern
from nearfar.files.reading import read_start
from nearfar.files.ripgrep import argument_batches
from nearfar.files.stamps import Stamp, stamp_files
from nearfar.languages.kinds import FileKind, file_kind, inline_tests
from nearfar.languages.regions import Regions, regions_of
from nearfar.languages.registry import UNKNOWN, language_of
from nearfar.permissions.redaction import Redactor
from nearfar.places.place import Place
from nearfar.runtime.cache import MemoryCache
from nearfar.runtime.threads import checkpoint, in_thread
from nearfar.runtime.workers import Workers
from nearfar.text.wording import counted, plural

MAX_HITS_ON_THE_LOOP = 1_000

_Spans = dict[int, list[tuple[int, bytes]]]
"""The byte in its line and the text of each match, by line."""


class RegionFilter:
    """The filter for one search's hits, and the record of what it took out."""

    def __init__(
        self, workers: Workers, cache: MemoryCache, redact: Redactor, wanted: Collection[str], deadline: float
    ) -> None:
        self._workers, self._cache, self._redact = workers, cache, redact
        self._wanted, self._deadline = frozenset(wanted), deadline
        self._left_out = Counter[str]()
        self._unparsed: list[FileHits] = []
        self._unreached: list[str] = []
        self._dropped_files = 0

    @property
    def noticed(self) -> list[str]:
        return [*(each.name for each in self._unparsed[:1]), *self._unreached[:1]]

    def notices(self) -> Iterator[str]:
        if counts := [f"{count} in {where}" for where, count in sorted(self._left_out.items())]:
            yield f"Not asked for: {', '.join(counts)}."
        if self._unparsed:
            hits = plural(sum(each.hit_count for each in self._unparsed), "hit")
            outcome = "All are listed" if "code" in self._wanted else "To list them, leave out only"
            files = counted([each.name for each in self._unparsed])
            yield f"No parser here tells code from comments and strings for {hits} in {files}. {outcome}."
        if count := len(self._unreached) + self._dropped_files:
            yield f"Too much to parse in one call: the hits in {plural(count, 'file')} are left out. Narrow with path."

    async def apply(self, hits: Collector, pattern: Pattern) -> Collector:
        files, kept = sorted(hits.files(), key=by_interest), list[FileHits]()
        self._dropped_files = hits.total_files - len(files)
        for place in dict.fromkeys(file.place for file in files):
            kept += await self._in_place(place, [file for file in files if file.place is place], pattern)
        return hits.holding(kept)

    async def _in_place(self, place: Place, files: list[FileHits], pattern: Pattern) -> list[FileHits]:
        async def off_the_loop(work: Callable[[], Any]) -> Any:
            return await in_thread(work) if sum(file.hit_count for file in files) > MAX_HITS_ON_THE_LOOP else work()

        # A script without an extension may still have a parser.
        paths = [
            file.path for file in files if language_of(file.path).is_parsed or "." not in file.path.rpartition("/")[2]
        ]
        regions = await self._regions(place, await off_the_loop(lambda: stamp_files(place.root, paths)))
        kept = [
            file
            for file in files
            if not regions.get(file.path)
            and self._keeps_unparsed(file, file.path in paths and file.path not in regions)
        ]
        parsed = [(file, own) for file in files if (own := regions.get(file.path))]
        spans: dict[str, _Spans | None] = await off_the_loop(
            lambda: {file.path: self._plain_spans(file, own, pattern) for file, own in parsed}
        )
        spans |= await _matches(place, pattern, {path for path in spans if spans[path] is None}, self._redact)

        def keeps(hit: RawHit, own: Regions) -> bool:
            matches = (spans[hit.path] or {}).get(hit.line, ())
            under = {each for column, text in matches for each in own.under(hit.line, column, text)}
            if is_out := under.isdisjoint(self._wanted):
                self._left_out[min(under, default="code")] += 1
            return not is_out

        return [
            *kept,
            *await off_the_loop(
                lambda: [
                    with_hits(file, [each.line for each in hits_of(file) if keeps(each, own)]) for file, own in parsed
                ]
            ),
        ]

    async def _regions(self, place: Place, stamps: dict[str, Stamp]) -> dict[str, Regions | None]:
        keys = {path: (place.root, path, stamp, self._redact.fingerprint) for path, stamp in stamps.items()}
        known = {path: found for path, key in keys.items() if (found := self._cache.get(Regions, key))}
        missing = {path: stamp for path, stamp in stamps.items() if path not in known}
        made = (
            await parse_each(self._workers, place.root, missing, self._redact, self._deadline, regions_of)
            if missing
            else {}
        )
        for path, each in made.items():
            if each:
                self._cache.put(keys[path], each, 5 * (len(each.starts) + len(each.line_starts)))
        return {**known, **made}

    def _keeps_unparsed(self, file: FileHits, is_unreached: bool) -> bool:
        language = language_of(file.path)
        if is_unreached:
            self._unreached.append(file.name)
        elif not language.rules or language.is_docs or (language is UNKNOWN and file.kind is FileKind.DOCS):
            self._left_out["documents and data"] += file.hit_count
        else:
            self._unparsed.append(file)
            return "code" in self._wanted
        return False

    def _plain_spans(self, file: FileHits, regions: Regions, pattern: Pattern) -> _Spans | None:
        """Find where the matches are, or enough of it, from the hits' lines. None if only ripgrep can tell."""
        checkpoint()
        spans: _Spans = {}
        for hit in hits_of(file):
            if hit.text is None or hit.end_line > hit.line or not hit.text.isascii():
                return None
            if len(regions.under(hit.line, 0, hit.text)) <= 1:
                spans[hit.line] = [(0, hit.text)]
            elif pattern.is_plain:
                choices = b"|".join(re.escape(each.encode()) for each in pattern.texts)
                literal = re.compile(
                    rb"(?<!\w)(?:%b)(?!\w)" % choices if pattern.word else choices,
                    re.NOFLAG if pattern.case_sensitive else re.IGNORECASE,
                )
                spans[hit.line] = [(each.start(), each[0]) for each in literal.finditer(hit.text)]
            else:
                return None
        return spans


def with_hits(file: FileHits, lines: Collection[int]) -> FileHits:
    """Return the file with only its hits on these lines."""
    wanted = {b"%d" % each for each in lines}
    kept = [each + b"\n" for each in file.lines.split(b"\n")[: file.hit_count] if each.partition(b":")[0] in wanted]
    return file._replace(hit_count=len(kept), lines=b"".join(kept))


def split_by_kind(files: Sequence[FileHits], kinds: Collection[FileKind]) -> tuple[list[FileHits], Counter[FileKind]]:
    """Keep the hits of these kinds, and count the others. A test inside a source file counts as a test."""
    kept, others = list[FileHits](), Counter[FileKind]()
    for file in files:
        checkpoint()
        parts = {file_kind(file.path): file}
        if file.path.endswith(".rs") and FileKind.SOURCE in parts:
            tests = inline_tests(file.path, read_start(file.place.root / file.path, MAX_PARSED_FILE_BYTES))
            lines = {hit.line for hit in hits_of(file)}
            in_tests = {line for line in lines if any(line in each for each in tests)}
            if len({FileKind.SOURCE, FileKind.TEST}.intersection(kinds)) == 1:
                parts = {FileKind.SOURCE: with_hits(file, lines - in_tests), FileKind.TEST: with_hits(file, in_tests)}
        kept += (part for kind, part in parts.items() if kind in kinds)
        others.update({kind: part.hit_count for kind, part in parts.items() if kind not in kinds})
    return kept, others


async def _matches(place: Place, pattern: Pattern, paths: set[str], redact: Redactor) -> dict[str, _Spans]:
    """Ask ripgrep where in their lines the matches are."""
    spans: dict[str, _Spans] = {}

    def take(path: str, event: dict[str, Any]) -> None:
        if event["type"] == "match":
            text, own = bytes_of(event["data"]["lines"]), spans.setdefault(path, {})
            line, position = event["data"]["line_number"], 0
            for start, end in ((each["start"], each["end"]) for each in event["data"]["submatches"]):
                line, position = line + text.count(b"\n", position, start), start
                own.setdefault(line, []).append(
                    (start - text.rfind(b"\n", 0, start) - 1, text[start:end].replace(b"\r\n", b"\n"))
                )

    altered = await altered_among(place.root, paths, redact, encodings=True) if paths else set()
    for batch in argument_batches(paths - altered):
        await run_with_json(place.root, [*pattern.flags(), "--no-ignore", *batch], take)
    if altered:
        async with copies_of(place.root, altered, redact) as folder:
            for batch in argument_batches(altered):
                await run_with_json(folder, [*pattern.flags(), "--no-ignore", *batch], take)
    return spans
