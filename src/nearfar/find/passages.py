"""Choosing the lines of a file to show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearfar.find.evidence import ROLE_WEIGHTS, Evidence
from nearfar.find.terms import Integers

WINDOW_LINES = 6
MAX_LINE_CHARS = 200
_NUMBERING_CHARS = 6
# Beside the share of the query that the window covers: for the share on its first line, and for a definition there.
_FIRST_LINE_BONUS = 0.5
_DEFINITION_BONUS = 1.0
_NAME_BONUS = 10.0


class Snippet(NamedTuple):
    path: str
    start_line: int
    end_line: int
    text: str
    """The file's own lines. One that is very long is cut, with `…` where text is left out."""


def best_line(evidence: Evidence, file: int) -> int:
    """Where to start, from 0: at the name's definition, or else where a few lines cover most of the query."""
    corpus = evidence.corpus
    first, count = corpus.first_lines[file], corpus.line_counts[file]

    def within(lines: Integers) -> slice:
        return slice(*lines.searchsorted([first, first + count]))

    scores = np.zeros(count)
    for weight, (lines, _, matches) in zip(evidence.weights, evidence.hits, strict=True):
        here, own = within(lines), np.zeros(count + WINDOW_LINES - 1)
        own[lines[here] - first] = matches[here] * np.minimum(1, ROLE_WEIGHTS[corpus.roles[lines[here]]])
        nearby = np.maximum.reduce([own[shift : shift + count] for shift in range(WINDOW_LINES)])
        scores += weight * (nearby + _FIRST_LINE_BONUS * own[:count])
    defined = np.flatnonzero(corpus.file_of_definition == file)
    fit = evidence.definition_fit[defined]
    # Even a slight fit counts for something, since a passage reads best from the start of a definition.
    scores[corpus.definitions["line"][defined] - first] += _DEFINITION_BONUS * np.sqrt(fit)
    if evidence.is_defined:
        found, files, strength = evidence.claims[0]
        is_here = files == file
        lines = corpus.definitions["line"][found[is_here]] - first
        scores[lines] = _NAME_BONUS * (1 + strength[is_here])
    return int(scores.argmax())


def snippet_at(path: str, text: str, start: int, room: int, stems: Sequence[str]) -> Snippet:
    """As many lines from `start` on as fit in `room` characters when numbered, and one at least."""
    lines = text.removesuffix("\n").split("\n")
    start = min(start, len(lines) - 1)  # The file may have shrunk since it was indexed.
    shown = [_shortened(lines[start], stems)]
    room -= len(shown[0]) + _NUMBERING_CHARS
    for line in lines[start + 1 :]:
        room -= len(line) + _NUMBERING_CHARS
        if room < 0:
            break
        shown.append(line)
    while len(shown) > 1 and not shown[-1].strip():
        shown.pop()
    return Snippet(path, start + 1, start + len(shown), "\n".join(shown))


def _shortened(line: str, stems: Sequence[str]) -> str:
    """A long line is shown around the longest of the query's words that it holds."""
    if len(line) <= MAX_LINE_CHARS:
        return line
    matches = (re.search(re.escape(stem), line, re.IGNORECASE) for stem in sorted(stems, key=len, reverse=True))
    start = max(0, next((match.start() for match in matches if match), 0) - MAX_LINE_CHARS // 3)
    end = start + MAX_LINE_CHARS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
