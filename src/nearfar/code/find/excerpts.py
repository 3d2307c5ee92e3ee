"""Choosing what a reply to a bug report shows: a few lines at each of the likeliest places, and why a file ranks."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearfar.code.find.line_ranking import LineRanker
from nearfar.code.find.report_ranking import ReportRanker, chances
from nearfar.code.find.snippets import MAX_LINE_CHARS, DefinedName, Snippet, shortened
from nearfar.languages.definition import DefinitionKind
from nearfar.languages.recognition import defining_lines
from nearfar.languages.roles import line_roles

EXCERPT_LINES = 4
FIRST_LINES = (6, 4, 4)
"""The length of the first excerpt of each of the best files. That of any other file has `TAIL_LINES`."""
TAIL_LINES = 1
MIN_CHANCE = 0.001
"""The chance below which a further excerpt is not worth its room."""
MAX_NAME_CHARS = 80

_WORD = re.compile(r"\w")
_NUMBERING_CHARS = 6
_HEADING_CHARS = 32
"""The usual length of the line before a further excerpt."""
_DISCOUNTS = ((3, 0.3), (15, 0.7))
"""What is left of a line's chance within so many lines of an excerpt, since one change often spans them both."""


class QuotedFile(NamedTuple):
    number: int
    name: str
    """Its path as the reply prints it."""
    text: str


class _LineWindow(NamedTuple):
    start: int
    end: int
    chance: float
    chars: int


def report_snippets(ranker: ReportRanker, quoted: Sequence[QuotedFile], room: int) -> list[Snippet]:
    """Give each file its best lines, and then spend what is left of `room` characters on the likeliest others."""
    numbers = np.array([each.number for each in quoted], int)
    lines, odds = LineRanker(ranker, numbers), chances(ranker.scores()[numbers])
    files = [_FileExcerpts(ranker, lines, each, chance) for each, chance in zip(quoted, odds, strict=True)]
    for rank, file in enumerate(files):
        room -= file.take_first(FIRST_LINES[rank] if rank < len(FIRST_LINES) else TAIL_LINES, 3 if rank < 2 else 2)
    offers = {file: file.best_window(EXCERPT_LINES) for file in files}
    while offers:
        file, window = max(offers.items(), key=lambda offer: offer[1].chance / offer[1].chars)
        if window.chance < MIN_CHANCE or window.chars > room:
            break
        room -= file.take(window)
        offers[file] = file.best_window(EXCERPT_LINES)
    return [file.snippet() for file in files]


class _FileExcerpts:
    """The lines of one file that have been chosen, and the chances of the rest. Lines count from 0."""

    def __init__(self, ranker: ReportRanker, lines: LineRanker, file: QuotedFile, chance: float) -> None:
        self._ranker, self._file = ranker, file
        self._lines = file.text.removesuffix("\n").split("\n")
        # The file may have changed since it was indexed.
        own, matches, has_reason = (each[: len(self._lines)] for each in lines.chances(file.number, file.text))
        self._lines = self._lines[: len(own)]
        self._first_chances, self._chances = own, chance * own * has_reason
        self._has_words = np.array([bool(_WORD.search(line)) for line in self._lines])
        self._interests = self._has_words * (1 + matches)
        """What each line is worth to a reader, beside its chance. A lone bracket is worth nothing."""
        self._is_shown = np.zeros(len(own), bool)
        self._chars = np.minimum([len(line) for line in self._lines], MAX_LINE_CHARS) + _NUMBERING_CHARS
        self._names = _qualified_names(ranker.corpus.paths[file.number], file.text)
        message = [ranker.message_lines[file.number]] if file.number in ranker.message_lines else []
        self._pointed = [each for each in [*lines.pointed_lines(file.number), *message] if each < len(own)]
        first = ranker.corpus.first_lines[file.number]
        self._chunks = ranker.layout.chunk_of_line[first : first + len(own)]
        self._tops, self._ends = (
            self._chunks.searchsorted(self._chunks),
            self._chunks.searchsorted(self._chunks, "right"),
        )
        self._owners = ranker.layout.defined_at[self._chunks] - first
        """The line of the definition that each line belongs to. Negative for none."""
        self._heading = Snippet(file.name, 0, 0, "", _reasons(ranker, file.number))

    def take_first(self, length: int, most_names: int) -> int:
        """Take the line that the report points to, or else the likeliest lines. Returns the characters used."""
        start = (
            self._pointed[0] if self._pointed else None if self._chances.any() else int(self._first_chances.argmax())
        )
        window = self.best_window(length, start)
        by_owner = np.bincount(np.maximum(0, self._owners + 1), self._chances)[1:]
        likeliest = np.argsort(-by_owner, kind="stable")[: np.count_nonzero(by_owner)][: 2 * most_names]
        owners = (
            each
            for each in dict.fromkeys([int(self._owners[window.start]), *likeliest.tolist()])
            if each in self._names
        )
        definitions = [DefinedName(self._names[line], line + 1) for line in owners][:most_names]
        self._heading = heading = self._heading._replace(start_line=window.start + 1, definitions=definitions)
        return self.take(window) + len(heading.path + "; ".join(heading.reasons) + heading.definitions_line) - 16

    def best_window(self, length: int, start: int | None = None) -> _LineWindow:
        """Find the likeliest run of lines within one definition, unless its `start` is given."""
        if start is None:
            starts = np.maximum(
                self._tops, np.minimum(np.arange(len(self._tops)) - (length - 1) // 2, self._ends - length)
            )
            totals = np.append(0.0, (self._chances * self._has_words).cumsum())
            gains = totals[np.minimum(starts + length, self._ends)] - totals[starts]
            start = int(starts[(gains * self._interests).argmax()])
        lines = slice(start, min(start + length, int(self._ends[start])))
        chars = int((self._chars * ~self._is_shown)[lines].sum()) + _HEADING_CHARS
        return _LineWindow(lines.start, lines.stop, float(self._chances[lines].sum()), chars)

    def take(self, window: _LineWindow) -> int:
        start, end = window.start, window.end
        is_joined = self._is_shown[max(0, start - 1) : end + 1].any()
        self._is_shown[start:end], self._chances[start:end], self._interests[start:end] = True, 0, 0
        for reach, left in _DISCOUNTS:
            self._chances[max(0, start - reach) : end + reach] *= left
        return window.chars - _HEADING_CHARS * bool(is_joined)

    def snippet(self) -> Snippet:
        """Return the first excerpt, with the others in the order of their lines."""
        first, others = self._heading.start_line - 1, []
        runs = np.where(self._is_shown, self._chunks, -1)
        for start, end in pairwise(np.flatnonzero(np.diff(runs, prepend=-2, append=-2)).tolist()):
            if not self._is_shown[start]:
                continue
            if start <= first < end:
                # A line that the report points to starts its excerpt.
                split = first if self._pointed else start
                others += [self._excerpt(start, split)] if start < split else []
                best = self._excerpt(split, end)
            else:
                others.append(self._excerpt(start, end))
        more = [each for each in others if _WORD.search(each.text)]
        return best._replace(reasons=self._heading.reasons, definitions=self._heading.definitions, more=more)

    def _excerpt(self, start: int, end: int) -> Snippet:
        while end - start > 1 and not self._has_words[end - 1]:
            end -= 1
        while end - start > 1 and not self._has_words[start] and start not in self._pointed:
            start += 1
        terms = [word.term for word in self._ranker.title.query.words]
        text = "\n".join(shortened(line, terms) for line in self._lines[start:end])
        owner = int(self._owners[start])
        definitions = [DefinedName(self._names[owner], owner + 1)] if owner in self._names else []
        return Snippet(self._file.name, start + 1, end, text, (), definitions)


def _reasons(ranker: ReportRanker, file: int) -> list[str]:
    reasons, file_of = [], ranker.corpus.by_definition.files
    if mentions := ranker.mentions.get(file):
        reasons.append("in the traceback" if mentions[0].is_frame else "named in the report")
    if file in ranker.message_lines:
        reasons.append("has the quoted message")
    telling = (name for name, found in ranker.names.items() if len(found) <= 3 or ranker.report.names[name])
    if names := [name for name in telling if file in file_of[ranker.names[name]]]:
        reasons.append(f"defines {', '.join(names[:2])}")
    return reasons or [_shared_words(ranker, file)]


def _shared_words(ranker: ReportRanker, file: int) -> str:
    """Name the rarest words of the title that the file has."""
    title = ranker.title
    rows = (
        row for row in np.argsort(-title.word_weights) if 1 in title.lines[row].weights[title.lines[row].files == file]
    )
    words = [title.query.words[row].text for row in rows][:3]
    return f"mentions {', '.join(words)}" if words else "shares words with the report"


def _qualified_names(path: str, text: str) -> dict[int, str]:
    """Map each defining line to its name, qualified by the type under which it is indented."""
    lines, names = text.split("\n"), {}
    types: list[tuple[int, str]] = []
    for line, name, kind, _ in defining_lines(path, text, line_roles(text)):
        indent = len(lines[line]) - len(lines[line].lstrip())
        while types and types[-1][0] >= indent:
            types.pop()
        names[line] = (f"{types[-1][1]}.{name}" if types else name)[:MAX_NAME_CHARS]
        types += [(indent, name)] if kind is DefinitionKind.TYPE else []
    return names
