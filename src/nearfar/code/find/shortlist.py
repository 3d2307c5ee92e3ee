"""A tree too large to index: ripgrep looks for the rarest words of the query, and they choose the files to rank."""

import asyncio
import os
import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nearfar.code.find.corpus import are_copies
from nearfar.code.find.query import CodeQuery
from nearfar.code.find.report import PathMatcher, Report
from nearfar.code.find.selection import FileSelection
from nearfar.files.copies import altered_among, copies_of
from nearfar.files.ripgrep import Problem, argument_batches, run_ripgrep
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.kinds import FileKind, file_kind
from nearfar.languages.recognition import defining_hits
from nearfar.permissions.redaction import Redactor
from nearfar.places.supply import Shortlist
from nearfar.ranking import bm25
from nearfar.ranking.postings import Floats, index_lines
from nearfar.ranking.query import STOP_WORDS
from nearfar.ranking.words import path_text, split_words, stem_words
from nearfar.runtime.threads import checkpoint, in_thread

MAX_SHORTLIST_BYTES = 2_000_000
MAX_SHORTLIST_FILES = 200
MAX_PROBES = 16
"""The most words that one scan looks for. With more, ripgrep leaves its fastest method."""
MAX_TOKENS = 60
"""How many of a report's words are considered as probes."""
MAX_HIT_SHARE = 0.5
"""The share of the files that the probes may be expected to hit. They are added rarest first, up to this."""
MAX_OUTPUT_BYTES = 60_000_000
SAMPLE_FILES = 300
SAMPLE_CHARS = 12_000

_MAX_LINES_A_FILE = 200
_MAX_FILES_RECOGNISED = 10_000
"""The most files whose hits are examined for a definition of the name."""
_MIN_PROBE_CHARS = 3
_MAX_PROBE_CHARS = 80
_is_plain = re.compile("[A-Za-z](?:[\\w-]*[A-Za-z0-9])?", re.ASCII).fullmatch
_NOT_SOURCE = 0.5
"""A factor for the score of a test, a document, or a generated or copied file."""


class Probe(NamedTuple):
    """A text to look for."""

    word: str
    """The word as the query spells it."""
    spellings: tuple[str, ...]
    weight: float


class Scan(NamedTuple):
    hits: dict[bytes, bytes]
    """Each file's hits, a line each, by its path as ripgrep writes it."""
    problems: list[Problem]
    is_complete: bool


class LargeTree:
    """A selection too large to index, with its paths' words and a sample of its text to tell rare words by."""

    def __init__(self, root: Path, selection: FileSelection, read: Callable[[str], str]) -> None:
        self._root = root
        self._paths = paths = sorted(selection.files)
        self._numbers = {os.fsencode(f"./{path}"): number for number, path in enumerate(paths)}
        self._sizes = np.array([selection.files[path].size for path in paths])
        is_source = np.array([file_kind(path) is FileKind.SOURCE for path in paths])
        self._factors = np.where(is_source & (are_copies(paths, selection.worktrees) == 0), 1, _NOT_SOURCE)
        self._by_path = index_lines(map(path_text, paths))[0]
        self._matcher = PathMatcher(paths)
        # Source comes first, in case the scan runs out of time.
        self._batches = [
            batch for kind in (is_source, ~is_source) for batch in argument_batches(np.array(paths, object)[kind])
        ]
        sample = sorted(self._numbers, key=zlib.crc32)[:SAMPLE_FILES]
        self._sample = [read(paths[self._numbers[name]])[:SAMPLE_CHARS] for name in sample]

    def probes(self, text: str, report: Report | None) -> list[Probe]:
        """Choose the rarest words and identifiers of a query that is not one name."""
        title = re.findall(r"\w+", report.title if report else text)
        weights = dict.fromkeys(title, 2.0)
        if report:
            functions = [mention.function for mention in report.mentions[:3] if mention.function]
            identifiers = [token for token in report.tokens if len(split_words(token)) > 1]
            weights = dict.fromkeys([*title, *functions, *report.names, *identifiers, *report.tokens], 1.0) | weights
        probes = {probe.spellings: probe for each in weights.items() if (probe := _probe(*each))}
        shares = {probe: self._share(probe) for probe in list(probes.values())[:MAX_TOKENS]}
        chosen, expected = list[Probe](), 0.0
        # A word of the title is taken before another that is ten times as rare.
        for probe in sorted(shares, key=lambda probe: (shares[probe] + 1 / SAMPLE_FILES) / probe.weight**3.3):
            if len(chosen) < MAX_PROBES and (not chosen or expected + shares[probe] <= MAX_HIT_SHARE):
                chosen.append(probe)
                expected += shares[probe]
        return chosen

    async def scan(self, probes: Sequence[Probe], name: str | None, seconds: float, redact: Redactor) -> Scan:
        if name:
            # `fooBar` also finds `foo_bar`. Word boundaries are much faster without Unicode.
            pattern = "[_-]?".join(map(re.escape, split_words(name))) if _is_plain(name) else re.escape(name)
            flags = ["--line-number", "--ignore-case", "--word-regexp", "--max-columns=300", f"--regexp={pattern}"]
            flags += ["--no-unicode"] if name.isascii() else []
        else:
            # Ignoring case would make ripgrep several times slower than listing the spellings does.
            spellings = sorted((each for probe in probes for each in probe.spellings), key=len, reverse=True)
            flags = ["--only-matching", "--fixed-strings", *(f"--regexp={each}" for each in spellings)]
        flags += ["--no-ignore", "--heading", "--with-filename", "--null", f"--max-count={_MAX_LINES_A_FILE}", "--"]
        outputs, problems, waiting = list[bytearray](), list[Problem](), deque(self._batches if name or probes else ())
        unfinished = len(waiting)

        def take(output: bytearray, data: bytes) -> bool:
            output.extend(data)
            return sum(map(len, outputs)) > MAX_OUTPUT_BYTES

        async def work() -> None:
            nonlocal unfinished
            while waiting:
                outputs.append(output := bytearray())
                found = await run_ripgrep(self._root, [*flags, *waiting.popleft()], partial(take, output))
                problems.extend(found.problems)
                if take(output, b"\n"):
                    return
                unfinished -= 1

        # Two run at once, since ripgrep uses one core while it reads its arguments.
        workers = [asyncio.create_task(work()) for _ in range(2)]
        try:
            for worker in (await asyncio.wait(workers, timeout=seconds))[0]:
                worker.result()
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        hits = await in_thread(_by_path, outputs)
        paths = [self._paths[self._numbers[path]] for path in hits if path in self._numbers]
        if altered := await altered_among(self._root, paths, redact, encodings=False):
            async with copies_of(self._root, altered, redact) as folder:
                await run_ripgrep(folder, ["--hidden", *flags, "./"], (output := bytearray()).extend)
            hits = {path: lines for path, lines in hits.items() if os.fsdecode(path[2:]) not in altered}
            hits |= _by_path([output])
        return Scan(hits, problems, is_complete=not unfinished)

    def shortlist(
        self, scan: Scan, probes: Sequence[Probe], query: CodeQuery, report: Report | None, at_least: int
    ) -> Shortlist:
        hits = {self._numbers[path]: lines for path, lines in scan.hits.items() if path in self._numbers}
        files, total = np.fromiter(hits, int, len(hits)), len(self._paths)
        counts = np.zeros((max(1, len(probes)), len(files)))
        scores, sure = np.zeros((2, total))
        if probes:
            rows = {spelling.encode(): row for row, probe in enumerate(probes) for spelling in probe.spellings}
            for column, lines in enumerate(hits.values()):
                checkpoint()
                for spelling, count in Counter(lines.split()).items():
                    counts[rows.get(spelling, 0), column] += count
        else:
            counts[0] = [lines.count(b"\n") + 1 for lines in hits.values()]
        weights = bm25.idf(np.count_nonzero(counts, axis=1), total) * ([probe.weight for probe in probes] or 1)
        lengths = self._sizes[files] / max(1, self._sizes.mean())
        scores[files] = bm25.weighted_sum(weights, bm25.saturate_relative(counts, np.sqrt(lengths), 3))
        for word in query.words:
            for _, in_path in self._by_path.occurrences([word.term]):
                scores[in_path] += bm25.idf(len(in_path), total) / (2 if report else 1)
        for mention in report.mentions if report else ():
            if named := self._matcher.files(mention.parts):
                sure[named] += 1 / len(named)
        if not probes:
            likeliest = files[np.argsort(-scores[files], kind="stable")[:_MAX_FILES_RECOGNISED]]
            sure += self._defining({file: hits[file] for file in likeliest.tolist()}, query)
        scores = (scores / (scores.max() or 1) + sure) * self._factors

        ranked = np.argsort(-scores, kind="stable")[: min(MAX_SHORTLIST_FILES, np.count_nonzero(scores))]
        count = max(at_least, int(self._sizes[ranked].cumsum().searchsorted(MAX_SHORTLIST_BYTES)))
        words = [probe.word for probe in probes] or [".".join(parts) for parts in query.names[:1]]
        paths = sorted(self._paths[file] for file in ranked[:count])
        return Shortlist(paths, words, int(np.count_nonzero(scores)), scan.is_complete)

    def _defining(self, hits: dict[int, bytes], query: CodeQuery) -> Floats:
        """Score, for each file, how surely one of its hits defines the name."""
        claims = np.zeros(len(self._paths))
        name = query.names[0][-1] if query.names else ""
        wanted = {name.lower(), "_".join(split_words(name)), "".join(split_words(name))}
        for file, lines in hits.items():
            checkpoint()
            for found in defining_hits(self._paths[file], lines, wanted, members=False):
                claim = (2 if found.kind < DefinitionKind.DECLARATION else 0.5) / (1 + (found.name != name))
                claims[file] = max(claims[file], claim + (found.kind is DefinitionKind.TYPE))
        return claims

    def _share(self, probe: Probe) -> float:
        checkpoint()
        return sum(probe.spellings[0] in text for text in self._sample) / len(self._sample)


def _by_path(outputs: Sequence[bytearray]) -> dict[bytes, bytes]:
    """Split ripgrep's output by file. For each it writes the path, a NUL, the hits a line each, and a blank line."""
    blocks = (block.partition(b"\0") for output in outputs for block in bytes(output).split(b"\n\n"))
    return {path: lines for path, _, lines in blocks}


def _probe(token: str, weight: float) -> Probe | None:
    """Make a word's probe, if it is worth one: an identifier as written, or a plain word's stem in two cases."""
    lower = token.lower()
    if lower in STOP_WORDS or token[0].isdigit() or not _MIN_PROBE_CHARS <= len(token.encode()) <= _MAX_PROBE_CHARS:
        return None
    if len(split_words(token)) > 1:
        return Probe(token, (token,), weight)
    stem = stem_words([lower])[0].removesuffix("i")  # The stem of `retry` is `retri`.
    stem = stem if len(stem) > _MIN_PROBE_CHARS and lower.startswith(stem) else lower
    return Probe(token, tuple(dict.fromkeys([stem, stem.upper() if token.isupper() else stem.capitalize()])), weight)
