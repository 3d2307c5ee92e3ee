"""Reading a log of any size once, in bounded memory, and keeping the lines that may explain a failure."""

import re
from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

from nearfar.documents.logs.excerpts import LogLine
from nearfar.documents.logs.signs import FAILURES, shape_of, signs_of
from nearfar.permissions.redaction import RedactedStream

MAX_WHOLE_CHARS, MAX_WHOLE_LINES = 4_000_000, 40_000
"""The end of a log that is kept whole. Of what comes before, only the lines around each new failure are."""
MAX_FAILURES = 400
MAX_FAILURES_OF_A_KIND = 5
LINES_BEFORE, LINES_AFTER = 8, 45

_MAX_JUDGED_A_WORD = 12
"""The most new lines with one word that are judged in a block. A log may have millions, each with an id of its own."""
_MAX_COUNTED = 50_000
_KEY_BYTES = 200
_WORDS = (b"fatal", b"panic", b"traceback", b"segmentation", b"not ok", b"exit", b"exception", b"fail", b"err")
_CROSSES = ("✗", "✘", "✕", "✖", "●")
_LOWER_CASE = bytes(range(256)).lower()


class Skimmed(NamedTuple):
    lines: list[LogLine]
    """The lines that are not blank. `more` counts repeats in the part that was not kept."""
    gaps: set[int]
    """The numbers of the lines before which some were not kept."""
    total_lines: int
    whole_from: int
    """The number of the line from which all were kept."""
    is_overfull: bool
    """Whether some failures were not kept, as there were too many."""


def skim(blocks: Iterable[str], redact: RedactedStream) -> Skimmed:
    """Skim a log that comes in blocks of whole lines."""
    skimmer, held, chars, lines = _Skimmer(redact), deque[tuple[str, int]](), 0, 0
    for block in blocks:
        held.append((block, count := block.count("\n")))
        chars, lines = chars + len(block), lines + count
        while len(held) > 1 and (chars > MAX_WHOLE_CHARS or lines > MAX_WHOLE_LINES):
            block, count = held.popleft()
            chars, lines = chars - len(block), lines - count
            skimmer.keep_failures(block, count)
    whole_from = skimmer.lines_read + 1
    for block, _ in held:
        skimmer.keep_all(block)
    kept = [line._replace(more=skimmer.repeats(line.number)) for line in skimmer.kept]
    return Skimmed(kept, skimmer.gaps, skimmer.lines_read, whole_from, skimmer.is_overfull)


class _Skimmer:
    def __init__(self, redact: RedactedStream) -> None:
        self.kept: list[LogLine] = []
        self.gaps: set[int] = set()
        self.lines_read, self.is_overfull = 0, False
        self._redact = redact
        self._last_kept = self._wanted_until = 0
        self._counts, self._kinds = Counter[bytes](), Counter[bytes]()
        self._keys: dict[int, bytes] = {}
        """The key of each failure that was kept, by its line's number."""
        self._kept_counts = Counter[bytes]()

    def repeats(self, number: int) -> int:
        return max(0, self._counts[key] - self._kept_counts[key]) if (key := self._keys.get(number)) else 0

    def keep_all(self, block: str) -> None:
        lines = self._redact(block).removesuffix("\n").split("\n")
        self._keep(enumerate(lines))
        self.lines_read += len(lines)

    def keep_failures(self, block: str, count: int) -> None:
        # A line's key is in lower case and has no digits, so that its repeats have the same one.
        folded = block.encode("utf-8", "replace").translate(_LOWER_CASE, b"0123456789")
        words = [word for word in _WORDS if word in folded]
        words += [] if block.isascii() else [each.encode() for each in _CROSSES if each in block]
        keys = folded.split(b"\n") if words else []
        wanted = set(range(min(self._wanted_until - self.lines_read, count)))
        for place in self._new_failures(block, keys, words) if words else ():
            self._keys[self.lines_read + 1 + place] = keys[place][:_KEY_BYTES]
            self._wanted_until = max(self._wanted_until, self.lines_read + 1 + place + LINES_AFTER)
            wanted.update(range(max(0, place - LINES_BEFORE), min(count, place + 1 + LINES_AFTER)))
        places = sorted(wanted)
        self._kept_counts.update(keys[place][:_KEY_BYTES] for place in places if keys)
        self._keep(zip(places, self._redact.some_lines(block, places), strict=True))
        self.lines_read += count

    def _new_failures(self, block: str, keys: list[bytes], words: list[bytes]) -> list[int]:
        here, new = Counter(keys), list[bytes]()
        # Searching one text is many times faster than asking each key.
        distinct = b"\n".join([b"", *here, b""])
        counted: set[bytes] = set()
        for word in words:
            judged = position = 0
            while judged < _MAX_JUDGED_A_WORD and (position := distinct.find(word, position)) >= 0:
                start, position = distinct.rfind(b"\n", 0, position) + 1, distinct.find(b"\n", position)
                if (key := distinct[start:position]) not in counted:
                    counted.add(key)
                    is_new = key[:_KEY_BYTES] not in self._counts
                    new += [key] * is_new
                    judged += is_new
                    if not is_new or len(self._counts) < _MAX_COUNTED:
                        self._counts[key[:_KEY_BYTES]] += here[key]
        lines = block.split("\n") if new else []
        return [place for place in sorted(map(keys.index, new)) if self._admits(lines[place], keys[place])]

    def _admits(self, line: str, key: bytes) -> bool:
        if not signs_of(shape_of(line)) & FAILURES:
            return False
        kind = b" ".join(re.findall(rb"[a-z]{3,}", key[:_KEY_BYTES])[:3])
        if len(self._keys) >= MAX_FAILURES or self._kinds[kind] >= MAX_FAILURES_OF_A_KIND:
            self.is_overfull = True
            return False
        self._kinds[kind] += 1
        return True

    def _keep(self, lines: Iterable[tuple[int, str]]) -> None:
        follows_gap = False
        for place, text in lines:
            number = self.lines_read + 1 + place
            follows_gap, self._last_kept = follows_gap or number != self._last_kept + 1, number
            if (line := LogLine.of(number, text)).text:
                self.kept.append(line)
                self.gaps.update([number] * follows_gap)
                follows_gap = False
