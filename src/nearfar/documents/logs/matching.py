"""The lines of a log, or of any long text, that best match a query. It is read once, in bounded memory."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise

from nearfar.documents.logs.excerpts import MAX_LINES, LogLine, LogView, fitting, gaps_among
from nearfar.documents.logs.signs import FAILURES, Sign, shape_of, signs_of, without_stamp
from nearfar.permissions.redaction import RedactedStream
from nearfar.ranking.query import parse_words
from nearfar.text.printable import one_line
from nearfar.text.wording import plural

MAX_WORDS = 12
MAX_EXAMINED = 200_000
"""The number of matching lines after which only a few of each block's are examined."""
MAX_TRACE_LINES = 15
MIN_SHARE = 0.6
"""The share of the best line's score that a line needs to be shown."""

_FEW_A_BLOCK = 3
_KEPT_AT_EACH_END = 40
_MAX_KEPT = 5_000
_LINES_READ_AFTER = MAX_TRACE_LINES + 1
_TRACE = Sign.FRAME | Sign.DETAIL | Sign.INDENT

Held = tuple[bool, ...]
"""Which of the query's words a line holds."""


class _LineGroup:
    """The lines that hold the same words: the first and the last few shapes, each with the lines after it."""

    def __init__(self) -> None:
        self.count = 0
        self.repeats: dict[str, int] = {}
        self.first: list[tuple[str, list[LogLine]]] = []
        self.last: deque[tuple[str, list[LogLine]]] = deque()

    def add(self, lines: list[LogLine], shape: str) -> None:
        self.repeats[shape] = 0
        (self.first if len(self.first) < _KEPT_AT_EACH_END else self.last).append((shape, lines))
        if len(self.last) > _KEPT_AT_EACH_END:
            del self.repeats[self.last.popleft()[0]]

    def hits(self) -> Iterator[list[LogLine]]:
        """Yield them with their counts, from both ends in turn, since a log's end matters as much as its start."""
        hits = deque([*self.first, *self.last])
        while hits:
            shape, (line, *rest) = hits.pop() if len(hits) % 2 else hits.popleft()
            yield [line._replace(more=self.repeats[shape]), *rest]


class _LineMatcher:
    def __init__(self, words: Sequence[str], redact: RedactedStream) -> None:
        self.groups: dict[Held, _LineGroup] = defaultdict(_LineGroup)
        self.lines_read = self.examined = self.kept = 0
        self.is_sampled = False
        self._words, self._redact = words, redact

    def read(self, block: str) -> None:
        count, folded = block.count("\n") + (not block.endswith("\n")), block.lower()
        saved = folded.split("\n") if (present := [word for word in self._words if word in folded]) else []
        places = self._candidates(saved, present)
        wanted = sorted({each for place in places for each in range(place, min(count, place + _LINES_READ_AFTER))})
        lines = dict(zip(wanted, self._redact.some_lines(block, wanted), strict=True))
        # A word must be there before redaction and after it, so that no reply depends on a secret's characters.
        for place in places:
            text = lines[place].lower()
            if any(held := tuple([word in text and word in saved[place] for word in self._words])):
                self._add(self.groups[held], place, text.find(max(compress(self._words, held), key=len)), lines)
        self.examined, self.lines_read = self.examined + len(places), self.lines_read + count

    def _candidates(self, lines: list[str], words: list[str]) -> list[int]:
        columns = [[word in line for line in lines] for word in words]
        places = list(compress(range(len(lines)), map(any, rows := list(zip(*columns, strict=True)))))
        if self.examined < MAX_EXAMINED:
            return places
        alike = defaultdict(list)
        for place in places:
            alike[rows[place]].append(place)
        few = sorted({place for each in alike.values() for place in (*each[: _FEW_A_BLOCK - 1], each[-1])})
        self.is_sampled |= len(few) < len(places)
        return few

    def _add(self, group: _LineGroup, place: int, column: int, lines: dict[int, str]) -> None:
        group.count += 1
        line = LogLine.of(self.lines_read + 1 + place, lines[place], column)
        if (shape := shape_of(line.text)) in group.repeats:
            group.repeats[shape] += 1
        elif self.kept < _MAX_KEPT or not group.first or len(group.last) == _KEPT_AT_EACH_END:
            self.kept += len(group.last) < _KEPT_AT_EACH_END
            below = (each for each in range(place + 1, place + _LINES_READ_AFTER) if each in lines)
            group.add([line, *(LogLine.of(self.lines_read + 1 + each, lines[each]) for each in below)], shape)


def match_lines(blocks: Iterable[str], query: str, redact: RedactedStream, most_lines: int, most_chars: int) -> LogView:
    """Show the lines with the most of the query's rarer words, each with the trace below it."""
    # A word counts wherever its stem's letters stand, so "failing" finds FAILED. The query as written counts too.
    stems = {
        word.term if word.term in word.text else word.term[:-1]: word.text for word in parse_words(query)[:MAX_WORDS]
    }
    stems = {stem: word for stem, word in stems.items() if len(stem) > 1}
    matcher = _LineMatcher(words := list(dict.fromkeys([*stems, " ".join(query.lower().split())])), redact)
    for block in blocks:
        matcher.read(block)
    groups, size = matcher.groups, plural(matcher.lines_read, "line")
    if not groups:
        nothing = f'None of the {size} matches "{one_line(query[:100])}". Try other words, or outline=true.'
        return LogView([], frozenset(), [nothing])
    holding = Counter[str]()
    for held, group in groups.items():
        holding.update(dict.fromkeys(compress(words, held), group.count))
    scores = {
        held: sum(math.log1p(matcher.lines_read / holding[each]) for each in compress(words, held)) for held in groups
    }
    least = MIN_SHARE * max(scores.values())
    best = [groups[held] for held in sorted(scores, key=scores.__getitem__, reverse=True) if scores[held] >= least]
    hits = [list(_with_trace(hit)) for group in best[:MAX_LINES] for hit in group.hits()]
    counted = {hit[0].number: hit[0] for hit in hits}
    ranked = (counted.get(line.number, line) for hit in hits for line in hit if line.text)
    lines = fitting(ranked, min(most_lines, MAX_LINES), most_chars)
    following = {a.number: b.number for hit in hits for a, b in pairwise(line for line in hit if line.text)}
    left_out = sum(group.count for group in best) - sum(1 + line.more for line in lines if line.number in counted)
    notices = [f"The best matches in {size}."]
    notices += [f"{plural(left_out, 'more line')} matched; add a word, or use search."] * (left_out > 0)
    notices += ["A word is so common that only some of its lines were examined and counted."] * matcher.is_sampled
    if absent := [word for stem, word in stems.items() if not holding[stem]]:
        notices.append(f"Not in it: {one_line(', '.join(absent))[:80]}.")
    return LogView(lines, gaps_among(lines, following), notices)


def _with_trace(lines: list[LogLine]) -> Iterator[LogLine]:
    """Yield a line, and those below it that are deeper or, after a failure, look like its trace."""
    yield lines[0]
    is_failure, depth = signs_of(shape_of(lines[0].text)) & FAILURES, _indent(lines[0].text)
    for line in lines[1:]:
        signs = signs_of(shape_of(line.text))
        is_trace = is_failure and (signs & (_TRACE | Sign.EXCEPTION) or not line.text)
        if not (is_trace or _indent(line.text) > depth):
            return
        yield line


def _indent(line: str) -> int:
    return len(text := without_stamp(line)) - len(text.lstrip())
